#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "server/member/pool.h"
#include "server/member/state.h"

#define SAVE_RETRY_US UINT64_C(10000000)

struct hf_contacts_save {
    uv_work_t work;
    struct hf_member *member;
    int dir_fd;
    struct hf_contacts contacts;
    enum hf_status status;
    struct hf_error err;
};

enum hf_status hf_membership_load(struct hf_member *member, int dir_fd, struct hf_error *err)
{
    struct hf_membership *membership = &member->membership;
    struct hf_contacts *contacts = &membership->contacts;
    membership->dir_fd = dir_fd;
    enum hf_status status = hf_contacts_load(dir_fd, contacts, err);
    if (status != HF_OK && status != HF_NOT_FOUND && status != HF_CORRUPT)
        return status;
    if (status == HF_CORRUPT)
        hf_log_warning("%s: it will be made again from the log", err->message);
    membership->may_found =
        status == HF_NOT_FOUND && !member->repair.is_refilling && !member->config->join_given;
    if (contacts->is_removed)
        return hf_fail(err, HF_INVALID, HF_REMOVED_TEXT, member->config->id.text);

    contacts->own.id = member->config->id;
    contacts->is_sole_copy =
        contacts->is_sole_copy && contacts->own.incarnation == member->incarnation;
    membership->remembered = member->config->founding;
    if (contacts->group_id != 0)
        hf_contacts_list(contacts, &membership->remembered);
    return HF_OK;
}

static struct hf_milestone milestone_at(const struct hf_member *member, uint64_t index)
{
    return (struct hf_milestone){member->view->group->fork.epoch,
                                 {hf_replica_epoch_at(member->replica, index), index}};
}

/* A log that is being refilled tells of members that are long gone. */
static bool log_is_current(const struct hf_member *member)
{
    return member->view->group->id != 0 &&
           !hf_milestone_is_before(milestone_at(member, member->view->last.index),
                                   member->membership.contacts.as_of);
}

static void warn_of_kind(const struct hf_member *member)
{
    const struct hf_seat *seat = hf_group_find(member->view->group, &member->config->id);
    if (seat != NULL && member->config->kind != HF_SEAT_VOTER && seat->kind != member->config->kind)
        hf_log_warning("this member stays what it joined as: --witness and --non-voting apply "
                       "only to an empty data directory");
}

static void warn_of_strangers(const struct hf_member *member)
{
    const struct hf_group *list = &member->config->founding;
    for (size_t i = 0; i < list->seat_count; i++) {
        if (hf_contacts_find(&member->membership.contacts, &list->seats[i].member) == NULL)
            hf_log_info("--members lists %s, which is not a member as far as this one knows: a "
                        "new member starts with --join",
                        list->seats[i].member.text);
    }
}

enum hf_status hf_membership_start(struct hf_member *member, struct hf_error *err)
{
    struct hf_membership *membership = &member->membership;
    struct hf_contacts *contacts = &membership->contacts;
    if (log_is_current(member))
        hf_contacts_learn(contacts, member->view->group);
    enum hf_status status = hf_contacts_apply_flags(contacts, member->config, err);
    if (status == HF_OK && member->config->join_given && contacts->group_id == 0)
        status = hf_member_join(member, err);
    if (status != HF_OK)
        return status;
    if (!membership->may_found && member->view->group->id == 0 && contacts->peer_count == 0)
        return hf_fail(err, HF_INVALID,
                       "%.200s has lost its data, and knows of no member to refill from: put back "
                       "a whole copy of it, or empty it",
                       member->config->data_path);
    warn_of_kind(member);
    warn_of_strangers(member);

    member->links = hf_links_create(member->loop, &member->credentials, &(struct hf_group){0},
                                    hf_member_link_handlers(member));
    hf_membership_update_links(member);
    hf_membership_note_change(member, member->view->last.index);
    return HF_OK;
}

void hf_membership_note_change(struct hf_member *member, uint64_t index)
{
    member->membership.changed_index = index;
    member->membership.must_learn = member->membership.must_settle = true;
}

static void drop_peer(struct hf_member *member, size_t peer)
{
    hf_copy_end_outgoing(member, peer);
    hf_links_remove_peer(member->links, peer);
    member->outgoing[peer] = (struct hf_outgoing_copy){0};
    member->cursors[peer] = (struct hf_wal_cursor){0};
    member->membership.is_guest[peer] = false;
}

/* One that was removed dials again, and is told so in the handshake. */
void hf_membership_update_links(struct hf_member *member)
{
    struct hf_membership *membership = &member->membership;
    const struct hf_contacts *contacts = &membership->contacts;
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++) {
        const struct hf_link *link = hf_links_get(member->links, peer, HF_LANE_CONTROL, HF_DIALLED);
        if (hf_contacts_find(contacts, hf_link_name(link)->id) != NULL)
            membership->is_guest[peer] = false;
        else if (!membership->is_guest[peer])
            drop_peer(member, peer);
    }
    for (size_t i = 0; i < contacts->peer_count; i++)
        hf_links_set_peer(member->links, &contacts->peers[i].id, &contacts->peers[i].address);
    membership->revision++;
    membership->unsaved = true;
}

static void drop_departed_guests(struct hf_member *member)
{
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++) {
        if (member->membership.is_guest[peer] &&
            !hf_link_is_up(hf_links_get(member->links, peer, HF_LANE_CONTROL, HF_ACCEPTED)))
            drop_peer(member, peer);
    }
}

static void follow_log(struct hf_member *member)
{
    struct hf_membership *membership = &member->membership;
    const struct hf_replica_view *view = member->view;
    bool committed = view->commit_index >= membership->changed_index;
    if (!membership->must_settle || !log_is_current(member) ||
        (!membership->must_learn && !committed))
        return;
    struct hf_milestone settled = milestone_at(member, view->commit_index);
    hf_contacts_learn(&membership->contacts, view->group);
    hf_contacts_weigh_own_copy(&membership->contacts, view->group, member->incarnation, committed);
    membership->must_learn = false;
    if (committed && !hf_milestone_is_before(settled, membership->contacts.as_of)) {
        hf_contacts_settle(&membership->contacts, view->group, settled, member->incarnation);
        membership->must_settle = false;
    } else if (committed) {
        membership->changed_index = view->commit_index + 1; /* Not yet as far as we had known. */
    }
    hf_membership_update_links(member);
}

static void save_in_pool(uv_work_t *work)
{
    struct hf_contacts_save *save = HF_CONTAINER_OF(work, struct hf_contacts_save, work);
    save->status = hf_contacts_save(save->dir_fd, &save->contacts, &save->err);
}

static void on_saved(uv_work_t *work, int status)
{
    (void)status; /* It is never cancelled. */
    struct hf_contacts_save *save = HF_CONTAINER_OF(work, struct hf_contacts_save, work);
    struct hf_membership *membership = &save->member->membership;
    if (save->status != HF_OK) {
        hf_log_warning("the list of members is not saved yet: %s", save->err.message);
        membership->unsaved = true;
        membership->save_at_us = save->member->now.us + SAVE_RETRY_US;
    }
    membership->save = NULL;
    free(save);
}

/* A founding that has not committed binds nobody. */
static bool needs_saving(const struct hf_membership *membership)
{
    return membership->unsaved && membership->contacts.as_of.position.index != 0;
}

void hf_membership_poll(struct hf_member *member)
{
    struct hf_membership *membership = &member->membership;
    drop_departed_guests(member);
    follow_log(member);
    hf_member_log_moves(member);
    if (!needs_saving(membership) || membership->save != NULL ||
        member->now.us < membership->save_at_us)
        return;
    struct hf_contacts_save *save = membership->save = hf_alloc(sizeof(*save));
    save->member = member;
    save->dir_fd = membership->dir_fd;
    save->contacts = membership->contacts;
    membership->unsaved = false;
    (void)hf_queue_work(member->loop, &save->work, save_in_pool, on_saved);
}

enum hf_status hf_membership_bequeath(struct hf_member *member, struct hf_error *err)
{
    struct hf_membership *membership = &member->membership;
    struct hf_contacts *contacts = &membership->contacts;
    if (contacts->as_of.position.index == 0 && member->view->group->id != 0)
        contacts->as_of = milestone_at(member, member->view->last.index);
    if (!needs_saving(membership))
        return HF_OK;
    enum hf_status status = hf_contacts_save(membership->dir_fd, contacts, err);
    membership->unsaved = status != HF_OK;
    return status;
}

void hf_membership_close(struct hf_member *member)
{
    const struct hf_membership *membership = &member->membership;
    struct hf_error err;
    if (needs_saving(membership) &&
        hf_contacts_save(membership->dir_fd, &membership->contacts, &err) != HF_OK)
        hf_log_warning("the list of members is not saved: %s", err.message);
}
