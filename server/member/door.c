/* Who may connect as a peer, and what members tell each other about themselves as they do. */
#include "base/log.h"
#include "proto/frame.h"
#include "server/member/state.h"

static void claim_seat(Hf__Hello *hello, struct hf_milestone as_of, bool is_seated)
{
    hello->as_of_history = as_of.history;
    hello->as_of_epoch = as_of.position.epoch;
    hello->as_of_index = as_of.position.index;
    hello->is_seated = is_seated;
}

/* A member that was killed just after it got its seat has only its log to show for it. */
static void tell_of_seat(const struct hf_member *member, Hf__Hello *hello)
{
    const struct hf_contacts *contacts = &member->membership.contacts;
    const struct hf_replica_view *view = member->view;
    const struct hf_seat *seat = hf_group_seat(view->group, &contacts->own.id, member->incarnation);
    bool is_settled = contacts->own.incarnation == member->incarnation;
    if (seat != NULL && !is_settled)
        claim_seat(hello, (struct hf_milestone){view->group->fork.epoch, view->last},
                   seat->tenure != HF_TENURE_ENTERING);
    else if (contacts->was_seated)
        claim_seat(hello, contacts->as_of, is_settled);
}

static void introduce(void *context, Hf__Hello *hello)
{
    struct hf_member *member = context;
    const struct hf_contacts *contacts = &member->membership.contacts;
    hello->address = (char *)contacts->own.address.text;
    hello->has_moved = contacts->own.has_moved;
    hello->advertised = (char *)member->config->advertise.text;
    hello->incarnation = member->incarnation;
    tell_of_seat(member, hello);
    if (member->view->group->fork.id != 0)
        hello->forced_group = hf_member_group_field(member);
}

/* It knows that it was a member at one entry, and we that it was not at a later, committed one. */
static bool is_dismissed(const struct hf_member *member, const struct hf_contact *contact,
                         const Hf__Hello *hello)
{
    const struct hf_contacts *contacts = &member->membership.contacts;
    struct hf_milestone as_of = {hello->as_of_history, {hello->as_of_epoch, hello->as_of_index}};
    if (as_of.position.index == 0 || !hf_milestone_is_before(as_of, contacts->as_of))
        return false;
    /* Not before it has heard of the force, and saved the writes that it drops. */
    if (hello->is_seated && as_of.history < contacts->as_of.history)
        return false;
    if (contact == NULL)
        return true;
    return hello->is_seated && contact->incarnation != 0 &&
           contact->incarnation != hello->incarnation &&
           hf_group_seat(member->view->group, &contact->id, hello->incarnation) == NULL;
}

/* The author is stopped only by a history that is alive: ours may be one that was rightly given
 * up for lost. */
static enum hf_status check_history(const struct hf_member *member, const struct hf_id *id,
                                    const Hf__Hello *hello, Hf__Welcome *welcome,
                                    struct hf_error *err)
{
    struct hf_group group;
    if (!hf_group_decode(hf_slice_of_field(hello->forced_group), &group) ||
        !hf_replica_disowns(member->replica, &group.fork))
        return HF_OK;
    welcome->dismissed = hf_id_equal(id, &group.fork.author) &&
                         !hf_id_is_empty(&member->view->primary) &&
                         hf_group_seat(member->view->group, id, hello->incarnation) == NULL;
    return hf_fail(err, HF_DENIED,
                   "the data of %s comes from a force of member %s, which the group of %s has "
                   "removed or replaced: empty the data directories on the side that is not wanted",
                   id->text, group.fork.author.text, member->config->id.text);
}

static enum hf_status admit_guest(struct hf_member *member, const struct hf_id *id,
                                  const struct hf_address *address, struct hf_error *err)
{
    bool *is_guest = member->membership.is_guest;
    size_t count = 0;
    for (size_t peer = 0; peer < HF_PEER_LIMIT; peer++)
        count += is_guest[peer];
    size_t peer;
    if (count == HF_MEMBER_LIMIT && !hf_links_find(member->links, id, &peer))
        return hf_fail(err, HF_REFUSED,
                       "%s already has links to %d peers that its log does not list",
                       member->config->id.text, HF_MEMBER_LIMIT);
    is_guest[hf_links_set_peer(member->links, id, address)] = true;
    return HF_OK;
}

static void follow_move(struct hf_member *member, struct hf_contact *contact,
                        const struct hf_address *address)
{
    if (contact->has_moved && hf_address_equal(&contact->address, address))
        return;
    if (!hf_address_equal(&contact->address, address))
        hf_log_info("member %s has moved to %s", contact->id.text, address->text);
    contact->address = *address;
    contact->has_moved = true;
    hf_membership_update_links(member);
}

static enum hf_status judge(void *context, const struct hf_id *id, const Hf__Hello *hello,
                            Hf__Welcome *welcome, struct hf_error *err)
{
    struct hf_member *member = context;
    struct hf_contacts *contacts = &member->membership.contacts;
    struct hf_contact *contact = hf_contacts_find(contacts, id);
    struct hf_address address;
    bool has_address = hf_address_parse(hf_slice_of_text(hello->address), &address, NULL) == HF_OK;
    hf_member_read_clock(member);
    uint32_t protocol = hf_hello_protocols(hello).newest;
    if (hello->join != NULL)
        return hf_member_check_version(member, id, protocol, err) != HF_OK
                   ? HF_INCOMPATIBLE
                   : hf_member_judge_join(member, id, hello, welcome, err);
    if (contact == &contacts->own || (contact == NULL && (hello->group_id == 0 || !has_address)))
        return hf_fail(err, HF_DENIED,
                       "%s is not a member of the group of %s: correct --id or --members, or "
                       "start it with --join",
                       id->text, contacts->own.id.text);
    if (check_history(member, id, hello, welcome, err) != HF_OK)
        return HF_DENIED;
    welcome->dismissed = is_dismissed(member, contact, hello);
    if (welcome->dismissed)
        return hf_fail(err, HF_DENIED, "%s %s", id->text,
                       contact == NULL ? "was removed from the group"
                                       : "was replaced by another data directory");
    if (contact == NULL && admit_guest(member, id, &address, err) != HF_OK)
        return HF_REFUSED;
    if (contact != NULL && hello->has_moved && has_address)
        follow_move(member, contact, &address);
    hf_member_hear_version(member, id, protocol, hello->release);
    return hf_member_check_version(member, id, protocol, err);
}

static void heed(void *context, const Hf__Welcome *welcome)
{
    struct hf_membership *membership = &((struct hf_member *)context)->membership;
    if (welcome->dismissed)
        membership->unsaved = membership->contacts.is_removed = true;
}

/* The log and copies travel on links that the primary dials, so refusing a peer's own is not enough
 * to keep it out. */
static enum hf_status approve(void *context, const struct hf_id *id, const Hf__Welcome *welcome,
                              struct hf_error *err)
{
    struct hf_member *member = context;
    uint32_t protocol = hf_welcome_protocol(welcome);
    hf_member_hear_version(member, id, protocol, welcome->release);
    return hf_member_check_version(member, id, protocol, err);
}

struct hf_doorkeeper hf_member_doorkeeper(struct hf_member *member)
{
    return (struct hf_doorkeeper){introduce, judge, heed, approve, member};
}
