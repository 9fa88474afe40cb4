/* Taking in a full copy. */
#include "base/log.h"
#include "server/member/state.h"

static void answer(struct hf_link *link, uint64_t id, bool installed)
{
    Hf__CopyOutcome outcome = HF__COPY_OUTCOME__INIT;
    outcome.copy = id;
    outcome.installed = installed;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_COPY_OUTCOME;
    envelope.copy_outcome = &outcome;
    hf_link_send(link, &envelope, (struct hf_slice){0});
}

static void finish(struct hf_member *member, bool installed)
{
    answer(member->incoming.link, member->incoming.id, installed);
    member->incoming = (struct hf_incoming_copy){0};
}

bool hf_copy_is_installing(const struct hf_member *member)
{
    return member->incoming.link != NULL && member->incoming.offset == member->incoming.size;
}

void hf_copy_abandon_incoming(struct hf_member *member)
{
    if (member->incoming.link == NULL || hf_copy_is_installing(member))
        return;
    hf_log_warning("abandoned an incomplete full copy");
    hf_store_receive_abandon(member->store);
    finish(member, false);
}

static void begin(struct hf_member *member, struct hf_link *link, const Hf__CopyPart *part)
{
    hf_copy_abandon_incoming(member);
    hf_log_info("receiving a full copy of %" PRIu64 " bytes from member %s", part->size,
                hf_link_name(link)->id->text);
    member->incoming =
        (struct hf_incoming_copy){.link = link, .id = part->copy, .size = part->size};
    hf_lost_save_before_copy(member);
    hf_store_receive_begin(member->store, part->size);
}

enum hf_verdict hf_copy_on_part(struct hf_member *member, struct hf_link *link,
                                const Hf__CopyPart *part, struct hf_slice bytes)
{
    if (bytes.size == 0 || part->offset > part->size || bytes.size > part->size - part->offset)
        return HF_VERDICT_MALFORMED;
    if (hf_copy_is_installing(member) || hf_store_is_full(member->store))
        return HF_VERDICT_LATER;

    /* Only the primary that we follow may replace our data. Between its heartbeats we may follow
     * nobody for a moment, which ends no copy; but only a secondary installs one. */
    const struct hf_replica_view *view = member->view;
    struct hf_incoming_copy *copy = &member->incoming;
    bool is_current = part->epoch == view->epoch && view->role != HF_ROLE_PRIMARY;
    if (is_current && !hf_id_equal(&view->primary, hf_link_name(link)->id))
        return HF_VERDICT_LATER;
    if (is_current && part->offset == 0 && (copy->link != link || copy->id != part->copy))
        begin(member, link, part);
    if (hf_lost_is_saving(&member->lost))
        return HF_VERDICT_LATER;

    if (copy->link != link || copy->id != part->copy) {
        answer(link, part->copy, false);
    } else if (!is_current || part->offset != copy->offset || part->size != copy->size) {
        hf_copy_abandon_incoming(member);
    } else {
        hf_store_receive(member->store, bytes);
        copy->offset += bytes.size;
    }
    return HF_VERDICT_TAKEN;
}

static void adopt_installed(struct hf_member *member)
{
    const struct hf_checkpoint *checkpoint = hf_store_checkpoint(member->store);
    struct hf_group group;
    if (!hf_group_decode(checkpoint->group, &group)) {
        hf_member_fail(
            member, &(struct hf_error){.message = "the full copy's list of members is malformed"});
        return;
    }
    hf_log_info("installed a full copy that reaches entry %" PRIu64, checkpoint->position.index);
    hf_member_step(member,
                   (struct hf_event){
                       .kind = HF_EVENT_COPY_INSTALLED,
                       .copy = {checkpoint->position, checkpoint->time_ms, checkpoint->group},
                   });
    hf_membership_note_change(member, member->view->last.index);
    member->scrub.is_outdated = true;
    hf_member_replay(member, checkpoint->position.index + 1, false);
    member->observer.on_copy_installed(member->observer.context);
}

void hf_copy_poll_incoming(struct hf_member *member)
{
    if (member->incoming.link == NULL)
        return;
    struct hf_error err;
    enum hf_copy_state state = hf_store_receive_poll(member->store, &err);
    if (state == HF_COPY_DONE) {
        adopt_installed(member);
        finish(member, true);
    } else if (state == HF_COPY_FAILED) {
        hf_log_warning("refused a full copy: %s", err.message);
        finish(member, false);
    }
}
