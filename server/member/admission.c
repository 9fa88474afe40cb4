/* Changes of the membership that members ask for themselves: joining, from both sides, and moves.
 */
#include "base/log.h"
#include "proto/frame.h"
#include "replication/links/join.h"
#include "server/member/state.h"

/* A member that has just frozen counts as up until it has been silent for a while. */
#define STILL_UP_PATIENCE_MS 1500

enum hf_status hf_member_join(struct hf_member *member, struct hf_error *err)
{
    const struct hf_config *config = member->config;
    struct hf_contacts *contacts = &member->membership.contacts;
    struct hf_join_request request = {member->loop, &member->credentials, &config->join,
                                      &contacts->own.address, config->kind};
    struct hf_admission admission;
    enum hf_status status = hf_join(&request, &admission, err);
    if (status != HF_OK)
        return status;

    hf_contacts_learn(contacts, &admission.group);
    hf_contacts_settle(contacts, &admission.group,
                       (struct hf_milestone){admission.group.fork.epoch, admission.as_of},
                       member->incarnation);
    /* It may stand in for a machine that the others' --members still names. */
    contacts->has_joined = contacts->was_seated = contacts->own.has_moved = true;
    member->credentials.remembered_group_id = contacts->group_id;
    hf_contacts_list(contacts, &member->membership.remembered);
    hf_log_info("joined group %s through %s", config->group_name.text, config->join.text);
    return hf_contacts_save(member->membership.dir_fd, contacts, err);
}

static bool is_up(struct hf_member *member, const struct hf_id *id)
{
    struct hf_peer_view view;
    return hf_replica_peer(member->replica, id, &view) && view.up &&
           hf_links_reach(member->links, id);
}

static enum hf_status refer_to_primary(const struct hf_member *member, Hf__Welcome *welcome,
                                       struct hf_error *err)
{
    const struct hf_contact *primary =
        hf_contacts_find(&member->membership.contacts, &member->view->primary);
    welcome->patience_ms = HF_JOIN_PATIENCE_MS;
    if (primary == NULL)
        return hf_fail(err, HF_NOT_FOUND, "the group has no primary: see `holdfast status`");
    welcome->primary_address = (char *)primary->address.text;
    return hf_fail(err, HF_NOT_FOUND, "the primary is member %s", primary->id.text);
}

static enum hf_status check_newcomer(struct hf_member *member, const struct hf_id *id,
                                     Hf__Welcome *welcome, struct hf_error *err)
{
    const struct hf_contact *own = &member->membership.contacts.own;
    if (hf_id_equal(id, &own->id) || is_up(member, id)) {
        welcome->patience_ms = STILL_UP_PATIENCE_MS;
        return hf_fail(err, HF_DENIED,
                       "member %s is up: choose another --id, or stop that member to replace it",
                       id->text);
    }
    if (hf_address_is_wildcard(&own->address))
        return hf_fail(err, HF_DENIED,
                       "member %s listens on %s, which others cannot dial: restart it with "
                       "--advertise",
                       own->id.text, own->address.text);
    return HF_OK;
}

ProtobufCBinaryData hf_member_group_field(struct hf_member *member)
{
    hf_buffer_clear(&member->payload);
    hf_group_encode(member->view->group, &member->payload);
    return hf_field_of(hf_buffer_view(&member->payload));
}

static void send_group(struct hf_member *member, Hf__Welcome *welcome)
{
    welcome->group = hf_member_group_field(member);
    welcome->as_of_epoch = member->membership.contacts.as_of.position.epoch;
    welcome->as_of_index = member->membership.contacts.as_of.position.index;
}

enum hf_status hf_member_judge_join(struct hf_member *member, const struct hf_id *id,
                                    const Hf__Hello *hello, Hf__Welcome *welcome,
                                    struct hf_error *err)
{
    struct hf_amendment amendment = {
        .kind = HF_AMEND_ADD, .member = *id, .seat_kind = (enum hf_seat_kind)hello->join->kind};
    if (hello->join->kind > HF_SEAT_NON_VOTING ||
        hf_address_parse(hf_slice_of_text(hello->address), &amendment.address, NULL) != HF_OK)
        return hf_fail(err, HF_INVALID, "the request to join is malformed: is the newcomer newer?");
    if (member->view->role != HF_ROLE_PRIMARY)
        return refer_to_primary(member, welcome, err);
    if (check_newcomer(member, id, welcome, err) != HF_OK)
        return HF_DENIED;
    /* A forgotten flag must not give a remote site a vote. */
    const struct hf_seat *seat = hf_group_find(member->view->group, id);
    if (seat != NULL && amendment.seat_kind == HF_SEAT_VOTER)
        amendment.seat_kind = seat->kind;

    enum hf_ruling ruling = hf_member_amend(member, &amendment, err);
    if (ruling == HF_RULING_NEEDLESS && !member->membership.must_settle) {
        send_group(member, welcome);
        return HF_OK;
    }
    if (ruling != HF_RULING_ALLOWED && ruling != HF_RULING_NEEDLESS && ruling != HF_RULING_BUSY)
        return HF_DENIED;
    welcome->patience_ms = HF_JOIN_PATIENCE_MS;
    welcome->primary_address = (char *)member->membership.contacts.own.address.text;
    return hf_fail(err, HF_NOT_FOUND, "the change has not committed: see `holdfast status`");
}

static void explain(enum hf_ruling ruling, const struct hf_amendment *amendment,
                    struct hf_error *err)
{
    const char *id = amendment->member.text;
    switch (ruling) {
    case HF_RULING_NOT_LISTED:
        hf_error_set(err, "no member has that id: see `holdfast member list`");
        break;
    case HF_RULING_FULL:
        hf_error_set(err, "the group has %d members, which is the limit: remove one first",
                     HF_MEMBER_LIMIT);
        break;
    case HF_RULING_ADDRESS_TAKEN:
        hf_error_set(err, "another member is at %s: take its --id, or remove it first",
                     amendment->address.text);
        break;
    case HF_RULING_HAS_VOTE:
        hf_error_set(err, "member %s has a vote: remove it before it joins as --non-voting", id);
        break;
    case HF_RULING_NO_MAJORITY:
        hf_error_set(err,
                     "without %s, no majority of the members with a vote would be up: start or "
                     "remove those that are down, or add another",
                     id);
        break;
    default: hf_error_set(err, "unavailable: another change is under way; try again");
    }
}

enum hf_ruling hf_member_amend(struct hf_member *member, const struct hf_amendment *amendment,
                               struct hf_error *err)
{
    enum hf_ruling ruling = hf_replica_judge_amendment(member->replica, amendment);
    if (ruling == HF_RULING_ALLOWED)
        hf_member_step(member, (struct hf_event){.kind = HF_EVENT_AMEND, .amendment = amendment});
    else
        explain(ruling, amendment, err);
    return ruling;
}

static void log_move(struct hf_member *member, const struct hf_contact *contact)
{
    if (!hf_address_equal(&contact->address, &contact->logged))
        (void)hf_member_amend(member,
                              &(struct hf_amendment){.kind = HF_AMEND_ADDRESS,
                                                     .member = contact->id,
                                                     .address = contact->address},
                              NULL);
}

/* What --members says of a peer may be true only from here, so only its own word is logged. */
void hf_member_log_moves(struct hf_member *member)
{
    const struct hf_contacts *contacts = &member->membership.contacts;
    if (!member->view->serving || member->membership.must_settle)
        return;
    if (contacts->own.has_moved || contacts->peer_count == 0)
        log_move(member, &contacts->own);
    for (size_t i = 0; i < contacts->peer_count; i++) {
        if (contacts->peers[i].has_moved)
            log_move(member, &contacts->peers[i]);
    }
}
