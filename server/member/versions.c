#include "server/member/versions.h"

#include <stdio.h>

#include "base/log.h"
#include "proto/frame.h"
#include "server/member/state.h"

const struct hf_member_version *hf_member_version(const struct hf_member *member,
                                                  const struct hf_id *id)
{
    static const struct hf_member_version own = {.protocol = HF_PEER_PROTOCOL_NEWEST,
                                                 .release = HF_RELEASE};
    static const struct hf_member_version unheard;
    if (hf_id_equal(id, &member->config->id))
        return &own;
    size_t peer;
    bool is_heard =
        hf_links_find(member->links, id, &peer) && hf_id_equal(&member->versions[peer].id, id);
    return is_heard ? &member->versions[peer] : &unheard;
}

uint32_t hf_member_protocol(const struct hf_member *member)
{
    const struct hf_group *group = hf_member_group(member);
    uint64_t agreed = HF_PEER_PROTOCOL_NEWEST;
    for (size_t i = 0; i < group->seat_count; i++)
        agreed = hf_min(agreed, hf_member_version(member, &group->seats[i].member)->protocol);
    return (uint32_t)agreed;
}

enum hf_status hf_member_check_raise(const struct hf_member *member, struct hf_error *err)
{
    const struct hf_group *group = hf_member_group(member);
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_id *id = &group->seats[i].member;
        uint32_t protocol = hf_member_version(member, id)->protocol;
        if (protocol != 0 && protocol < HF_PEER_PROTOCOL_NEWER_STORE)
            return hf_fail(err, HF_INCOMPATIBLE,
                           "a member is too old for this, so nothing changed: upgrade or remove %s",
                           id->text);
    }
    return HF_OK;
}

enum hf_status hf_member_check_version(const struct hf_member *member, const struct hf_id *id,
                                       uint32_t protocol, struct hf_error *err)
{
    if (protocol >= HF_PEER_PROTOCOL_NEWER_STORE ||
        hf_store_summary(member->store)->format != HF_STORE_FORMAT_NEWER)
        return HF_OK;
    return hf_fail(err, HF_INCOMPATIBLE,
                   "%s speaks up to version %u of the peer protocol, and the group's data needs "
                   "%d: upgrade %s",
                   id->text, protocol, HF_PEER_PROTOCOL_NEWER_STORE, id->text);
}

void hf_member_hear_version(struct hf_member *member, const struct hf_id *id, uint32_t protocol,
                            const char *release)
{
    size_t peer;
    if (!hf_links_find(member->links, id, &peer))
        return;
    struct hf_member_version *version = &member->versions[peer];
    *version = (struct hf_member_version){*id, protocol, ""};
    snprintf(version->release, sizeof(version->release), "%s", release);
    hf_make_printable(version->release);
}
