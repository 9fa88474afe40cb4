#include "base/log.h"
#include "server/member/state.h"

#define REVIEW_INTERVAL_US UINT64_C(250000)

void hf_member_give_up(struct hf_member *member, const char *reason, uint64_t shared_index)
{
    struct hf_error err;
    if (!member->failed)
        member->repair.shared_index = shared_index;
    hf_member_fail_as(member, hf_fail(&err, HF_CONFLICT, "%s", reason), &err);
}

static bool holds_tie_break(const struct hf_member *member)
{
    const struct hf_group *group = member->view->group;
    return hf_id_equal(&group->tie_break, &member->config->id) ||
           hf_id_equal(&group->old_tie_break, &member->config->id);
}

enum hf_status hf_member_conclude(struct hf_member *member, struct hf_error *err)
{
    /* Without these files the pair would have no quorum, and only a force would bring it back. */
    if (member->repair.is_leaving && holds_tie_break(member))
        hf_member_fail(
            member, &(struct hf_error){.message = "it could not hand back the pair's "
                                                  "tie-break in order to refill: start it again"});
    else if (member->repair.is_leaving)
        hf_member_fail_as(member, HF_CORRUPT, &member->repair.damage);
    if (!member->failed)
        return HF_OK;
    bool gives_up = member->failure_status == HF_CONFLICT;
    if (gives_up && member->wal != NULL)
        hf_lost_save_history(member, member->repair.shared_index);
    hf_wal_close(member->wal);
    member->wal = NULL;
    const char *what = "its lost writes";
    enum hf_status saving = gives_up ? hf_lost_save_rest(member, err) : HF_OK;
    if (gives_up && saving == HF_OK) {
        what = "its list of members";
        saving = hf_membership_bequeath(member, err);
    }
    if (saving == HF_OK)
        return hf_fail(err, member->failure_status, "%s", member->failure.message);
    hf_error_wrap(err, "%s, but %s could not be saved", member->failure.message, what);
    return saving == HF_FULL ? HF_REFUSED : HF_IO;
}

static bool is_seated(const struct hf_member *member, const struct hf_group *group)
{
    const struct hf_seat *seat = hf_group_find(group, &member->config->id);
    return seat != NULL && !hf_group_is_joint(group) &&
           (seat->kind == HF_SEAT_NON_VOTING || seat->incarnation == member->incarnation);
}

/* Goes by the checkpoint, which nothing can undo. */
static void watch_refill(struct hf_member *member)
{
    const struct hf_checkpoint *checkpoint = hf_store_checkpoint(member->store);
    if (!member->repair.is_refilling || checkpoint->position.index == member->repair.unseated_index)
        return;
    member->repair.unseated_index = checkpoint->position.index;
    struct hf_group group;
    if (!hf_group_decode(checkpoint->group, &group) || !is_seated(member, &group))
        return;
    member->repair.is_refilling = false;
    hf_data_dir_end_refill(member->dir);
    hf_log_info("this member has refilled, and has its seat again");
}

void hf_repair_note_damage(struct hf_member *member, const struct hf_error *damage)
{
    struct hf_repair *repair = &member->repair;
    if (repair->is_damaged)
        return;
    repair->is_damaged = true;
    repair->damage = *damage;
    hf_log_error("%s; this member serves what is sound, and %s", damage->message,
                 hf_data_dir_can_refill(member->config, member->dir)
                     ? "refills once the group can spare it"
                     : "stops if it has to read what is not");
}

/* A new log fills up to a checkpoint's worth before any of it is released. */
static uint64_t room_to_refill(const struct hf_member *member)
{
    return hf_store_room_to_refill(member->store) + member->checkpoint_size;
}

bool hf_repair_can_refill(const struct hf_member *member)
{
    return member->config->repairs_itself &&
           hf_store_room(member->store).free_size >= room_to_refill(member);
}

/* `use` continues "has no room to". */
static bool check_room(struct hf_member *member, uint64_t needed, const char *use)
{
    bool lacks_room = hf_store_room(member->store).free_size < needed;
    if (lacks_room && !member->repair.lacks_room)
        hf_log_warning("this member has no room to %s: that needs %" PRIu64 " MiB free on its disk",
                       use, needed / HF_MIB + 1);
    member->repair.lacks_room = lacks_room;
    return !lacks_room;
}

void hf_repair_on_spared(struct hf_member *member)
{
    struct hf_repair *repair = &member->repair;
    if (!repair->is_damaged || repair->is_leaving || member->view->stopping ||
        !hf_repair_can_refill(member))
        return;
    repair->is_leaving = true;
    hf_member_take_leave(member); /* A pair needs notice. */
}

/* Whether that member has a vote, is there to cast it, and is not known to be about to go. */
static bool is_dependable(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_peer_view peer;
    return hf_id_equal(id, &member->config->id) ||
           (hf_replica_peer(member->replica, id, &peer) && peer.answering && peer.admitted &&
            !peer.stopping && peer.health == HF_HEALTH_GOOD && hf_links_reach(member->links, id));
}

static bool is_known_damaged(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_condition condition;
    return hf_member_condition(member, id, &condition) && condition.is_damaged;
}

static bool awaits_refill(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_condition condition;
    return hf_member_condition(member, id, &condition) && condition.is_damaged &&
           !condition.cannot_refill;
}

/* By the time that it asks, the log may no longer reach back to the beginning. */
static bool can_send_copy(struct hf_member *member)
{
    return check_room(member, hf_store_room_to_send(member->store),
                      "make a copy for a damaged one");
}

static bool can_spare(const struct hf_member *member, const struct hf_id *id)
{
    const struct hf_group *group = member->view->group;
    uint64_t stays[HF_SEAT_LIMIT] = {0};
    for (size_t i = 0; i < group->seat_count; i++)
        stays[i] = !hf_id_equal(&group->seats[i].member, id) &&
                   is_dependable(member, &group->seats[i].member);
    /* A pair's secondary must be well enough to hand back the tie-break. */
    return hf_group_is_pair(group) ? is_dependable(member, id)
                                   : hf_group_majority(group, stays) == 1;
}

static void choose_spared(struct hf_member *member)
{
    const struct hf_group *group = member->view->group;
    struct hf_id *spared = &member->repair.spared;
    if (awaits_refill(member, spared) && can_spare(member, spared) && can_send_copy(member))
        return;
    /* One that was let go may have heard so, and is counted out by the next review. */
    bool was_chosen = !hf_id_is_empty(spared);
    *spared = (struct hf_id){0};
    for (size_t i = 0; i < group->seat_count && !was_chosen && !member->view->changing; i++) {
        const struct hf_id *id = &group->seats[i].member;
        if (awaits_refill(member, id) && can_spare(member, id) && can_send_copy(member))
            *spared = *id;
    }
}

static void make_way(struct hf_member *member)
{
    const struct hf_group *group = member->view->group;
    member->repair.spared = (struct hf_id){0}; /* It could not be refilled from here. */
    for (size_t i = 0; i < group->seat_count && group->failover == HF_FAILOVER_AUTOMATIC; i++) {
        struct hf_seat seat = group->seats[i];
        if (seat.kind == HF_SEAT_VOTER && is_dependable(member, &seat.member) &&
            !is_known_damaged(member, &seat.member)) {
            if (!member->view->handing_over)
                member->elections.parting = HF_CAUSE_DAMAGE;
            hf_member_hand_over(member, &seat.member, 0);
            return;
        }
    }
}

static void review(struct hf_member *member)
{
    struct hf_repair *repair = &member->repair;
    if (!member->view->serving) {
        repair->spared = (struct hf_id){0};
    } else if (member->now.us >= repair->next_review_us) {
        repair->next_review_us = member->now.us + REVIEW_INTERVAL_US;
        (repair->is_damaged ? make_way : choose_spared)(member);
    }
}

void hf_repair_poll(struct hf_member *member)
{
    if (hf_store_finding(member->store) != NULL)
        hf_repair_note_damage(member, hf_store_finding(member->store));
    if (member->repair.is_damaged && member->config->repairs_itself && !member->view->serving)
        (void)check_room(member, room_to_refill(member), "refill beside its damaged files");
    review(member);
    watch_refill(member);
    hf_lost_poll(member);
}
