/* Who may connect as a peer, and what members tell each other about themselves as they do. */
#include "base/log.h"
#include "server/member/state.h"

static void introduce(void *context, Hf__Hello *hello)
{
    const struct hf_member *member = context;
    const struct hf_contacts *contacts = &member->membership.contacts;
    hello->address = (char *)contacts->own.address.text;
    hello->has_moved = contacts->own.has_moved;
    hello->advertised = (char *)member->config->advertise.text;
    hello->incarnation = member->incarnation;
    hello->is_seated = contacts->own.incarnation == member->incarnation;
    if (contacts->was_seated) {
        hello->as_of_history = contacts->as_of.history;
        hello->as_of_epoch = contacts->as_of.position.epoch;
        hello->as_of_index = contacts->as_of.position.index;
    }
}

/* It knows that it was a member at one committed entry, and we that it was not at a later one. */
static bool is_dismissed(const struct hf_contacts *contacts, const struct hf_contact *contact,
                         const Hf__Hello *hello)
{
    struct hf_milestone as_of = {hello->as_of_history, {hello->as_of_epoch, hello->as_of_index}};
    if (as_of.position.index == 0 || !hf_milestone_is_before(as_of, contacts->as_of))
        return false;
    if (hello->is_seated && as_of.history < contacts->as_of.history)
        return false; /* Not before it has heard of the force, and saved the writes that it drops.
                       */
    return contact == NULL || (hello->is_seated && contact->incarnation != 0 &&
                               contact->incarnation != hello->incarnation);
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
    if (hello->join != NULL)
        return hf_member_judge_join(member, id, hello, welcome, err);
    if (contact == &contacts->own || (contact == NULL && (hello->group_id == 0 || !has_address)))
        return hf_fail(err, HF_DENIED,
                       "%s is not a member of the group of %s: correct --id or --members, or "
                       "start it with --join",
                       id->text, contacts->own.id.text);
    welcome->dismissed = is_dismissed(contacts, contact, hello);
    if (welcome->dismissed)
        return hf_fail(err, HF_DENIED, "%s %s", id->text,
                       contact == NULL ? "was removed from the group"
                                       : "was replaced by another data directory");
    if (contact == NULL)
        return admit_guest(member, id, &address, err);
    if (hello->has_moved && has_address)
        follow_move(member, contact, &address);
    return HF_OK;
}

static void heed(void *context, const Hf__Welcome *welcome)
{
    struct hf_membership *membership = &((struct hf_member *)context)->membership;
    if (welcome->dismissed)
        membership->unsaved = membership->contacts.is_removed = true;
}

struct hf_doorkeeper hf_member_doorkeeper(struct hf_member *member)
{
    return (struct hf_doorkeeper){introduce, judge, heed, member};
}
