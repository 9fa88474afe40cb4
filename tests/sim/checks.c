#include "checks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "branch.h"
#include "group_checks.h"
#include "member.h"
#include "trace.h"
#include "vote_checks.h"

/* Far more than drift adds to group time, and far less than the jumps of wall clocks. */
#define TIME_SLACK_MS UINT64_C(60000)

/* One process's time as primary. */
struct reign {
    const struct sim_branch *branch;
    uint64_t epoch;
    const struct sim_member *member;
    uint64_t boot_count;
    const struct sim_entry *acknowledged; /* The newest. */
    struct reign *earlier;
};

struct lost_disk {
    struct sim_disk disk;
    struct lost_disk *earlier;
};

/* A write that was acknowledged before it was committed, and whose fate is open. */
struct early_write {
    const struct sim_entry *entry;
};

struct sim_checks {
    uint64_t group_id;
    uint64_t trusted_error_ms; /* Of wall clocks that nobody could vouch for. */
    struct reign *reigns;
    struct lost_disk *lost_disks;
    struct hf_buffer early_writes;
};

struct sim_checks *checks_create(void)
{
    return hf_alloc(sizeof(struct sim_checks));
}

void checks_free(struct sim_checks *checks)
{
    hf_buffer_free(&checks->early_writes);
    free(checks);
}

struct sim_entry *checks_committed(const struct sim *sim)
{
    return branch_newest(sim)->committed;
}

void checks_remember_disk(struct sim *sim, const struct sim_disk *disk)
{
    struct lost_disk *lost = hf_arena_alloc(&sim->arena, sizeof(*lost));
    *lost = (struct lost_disk){.disk = *disk, .earlier = sim->checks->lost_disks};
    lost->disk.queue = (struct hf_buffer){0};
    sim->checks->lost_disks = lost;
}

static const struct sim_disk *disk_of(struct sim *sim, const struct hf_seat *seat)
{
    SIM_FOR_EACH (member, sim) {
        if (member->disk.incarnation == seat->incarnation)
            return &member->disk;
    }
    for (const struct lost_disk *lost = sim->checks->lost_disks; lost; lost = lost->earlier) {
        if (lost->disk.incarnation == seat->incarnation)
            return &lost->disk;
    }
    sim_fail(sim, "the seat of %s belongs to no data directory", seat->member.text);
}

static bool is_held_by(struct sim *sim, const struct hf_group *group, const struct sim_entry *entry,
                       bool (*are_enough)(const struct hf_group *, const bool[HF_SEAT_LIMIT]))
{
    bool holds[HF_SEAT_LIMIT] = {0};
    for (size_t place = 0; place < group->seat_count; place++) {
        const struct hf_seat *seat = &group->seats[place];
        holds[place] = seat->tenure != HF_TENURE_VOTELESS && disk_holds(disk_of(sim, seat), entry);
    }
    return are_enough(group, holds);
}

static struct reign *find_reign(const struct sim *sim, const struct sim_branch *branch,
                                uint64_t epoch)
{
    struct reign *reign = sim->checks->reigns;
    while (reign != NULL && (reign->epoch != epoch || reign->branch != branch))
        reign = reign->earlier;
    return reign;
}

/* It has no second clock to go by, as the docs admit. */
static bool starts_alone(const struct sim_member *member)
{
    return !member->said.has_followed && hf_id_equal(&member->view->group->tie_break, &member->id);
}

static struct reign *check_sole_primary(struct sim *sim, const struct sim_member *member)
{
    struct sim_checks *checks = sim->checks;
    struct sim_branch *branch = member->branch;
    uint64_t epoch = member->view->epoch;
    struct reign *reign = find_reign(sim, branch, epoch);
    if (reign == NULL) {
        reign = hf_arena_alloc(&sim->arena, sizeof(*reign));
        *reign =
            (struct reign){branch, epoch, member, member->boot_count, sim->origin, checks->reigns};
        checks->reigns = reign;
        branch->newest_reign_epoch = hf_max(branch->newest_reign_epoch, epoch);
        if (starts_alone(member))
            checks->trusted_error_ms =
                hf_max(checks->trusted_error_ms, (uint64_t)member->highest_wall_error_ms);
    }
    if (reign->member != member || reign->boot_count != member->boot_count)
        sim_fail(sim, "epoch %" PRIu64 " has two primaries: %s, and now %s", epoch,
                 reign->member->id.text, member->id.text);
    return reign;
}

/* A primary that is elected late, after its successor, need not know what that one committed. */
static void check_primary_is_complete(struct sim *sim, const struct sim_member *member)
{
    const struct sim_entry *entry = member->branch->committed;
    while (entry->committed_in_epoch > member->view->epoch)
        entry = entry->previous;
    if (!history_includes(member->disk.current.last, entry))
        sim_fail(sim, "%s was elected without committed entry " POSITION_FORMAT, member->id.text,
                 POSITION_OF(entry));
}

static void check_leases(struct sim *sim)
{
    SIM_FOR_EACH (member, sim) {
        if (member_has_lease(sim, member) &&
            (member->view->role != HF_ROLE_PRIMARY ||
             member->view->epoch < member->branch->newest_reign_epoch))
            sim_fail(sim, "%s holds a lease, but is not the newest primary", member->id.text);
    }
}

static void settle_early_writes(struct sim *sim, const struct sim_entry *committed)
{
    struct sim_checks *checks = sim->checks;
    struct early_write write;
    while (hf_buffer_size(&checks->early_writes) > 0) {
        memcpy(&write, hf_buffer_data(&checks->early_writes), sizeof(write));
        bool kept = write.entry->committed_in_epoch != 0;
        if (!kept && epoch_of(write.entry) >= epoch_of(committed))
            return;
        sim->totals.of[TALLY_ASYNC_WRITES_LOST] += !kept;
        hf_buffer_consume(&checks->early_writes, sizeof(write));
    }
}

static void check_commit(struct sim *sim, const struct sim_member *member)
{
    struct sim_branch *branch = member->branch;
    struct sim_entry *last = member->disk.current.last;
    struct sim_entry *entry = history_at(last, member->view->commit_index);
    if (history_includes(branch->committed, entry))
        return;
    if (!history_includes(entry, branch->committed))
        sim_fail(sim,
                 "%s committed " POSITION_FORMAT ", which rules out committed " POSITION_FORMAT,
                 member->id.text, POSITION_OF(entry), POSITION_OF(branch->committed));
    if (epoch_of(entry) != member->view->epoch)
        sim_fail(sim, "%s committed " POSITION_FORMAT ", which a later primary may still replace",
                 member->id.text, POSITION_OF(entry));
    /* The same step may have gone on to append another group than the one that decided. */
    if (!is_held_by(sim, last->group, entry, checks_quorum) &&
        !is_held_by(sim, entry->group, entry, checks_quorum))
        sim_fail(sim, "%s committed " POSITION_FORMAT ", which is not on a quorum of disks",
                 member->id.text, POSITION_OF(entry));

    for (struct sim_entry *older = entry; older != branch->committed; older = older->previous) {
        if (older->committed_in_epoch == 0)
            older->committed_in_epoch = member->view->epoch;
    }
    sim->totals.of[TALLY_COMMITS] += index_of(entry) - index_of(branch->committed);
    branch->committed = entry;
    settle_early_writes(sim, entry);
}

/* Whatever is lost later is newer than the oldest entry that is uncommitted now, so this bounds
 * the loss. */
static void check_early_acknowledgement(struct sim *sim, const struct sim_member *member,
                                        struct sim_entry *entry)
{
    const char *name = member->id.text;
    const struct sim_entry *committed = member->branch->committed;
    if (committed == sim->origin || committed->group->mode != HF_MODE_ASYNC ||
        entry->group->mode != HF_MODE_ASYNC)
        sim_fail(sim, "%s acknowledged uncommitted " POSITION_FORMAT " in sync mode", name,
                 POSITION_OF(entry));
    if (!member_has_lease(sim, member))
        sim_fail(sim, "%s acknowledged uncommitted writes without a lease", name);
    if (index_of(entry) > disk_report(&member->disk).written_index)
        sim_fail(sim, "%s acknowledged a write that is not in its log file", name);
    uint64_t lag_us = sim->now_us - history_at(entry, index_of(committed) + 1)->created_us;
    if (lag_us * (SIM_TRUE_RATE - SIM_DRIFT_LIMIT) > sim->options.max_lag_us * SIM_TRUE_RATE)
        sim_fail(sim, "%s acknowledged a write with %" PRIu64 " us of lag", name, lag_us);
}

/* Degraded holds from its entry's commit, and its end from the append. */
static bool needs_both_disks(const struct sim_member *member)
{
    struct sim_entry *last = member->disk.current.last;
    const struct hf_group *committed = history_at(last, member->view->commit_index)->group;
    bool is_async = last->group->mode == HF_MODE_ASYNC && committed->mode == HF_MODE_ASYNC;
    return !is_async && !hf_id_is_empty(&last->group->tie_break) &&
           !(last->group->degraded && committed->degraded);
}

static void check_acknowledgement(struct sim *sim, const struct sim_member *member,
                                  struct sim_entry *entry)
{
    if (!branch_has_committed(member->branch, entry))
        check_early_acknowledgement(sim, member, entry);
    if (needs_both_disks(member) &&
        !is_held_by(sim, member->disk.current.last->group, entry, checks_majority))
        sim_fail(sim, "%s acknowledged " POSITION_FORMAT " on one disk of a pair that is whole",
                 member->id.text, POSITION_OF(entry));
}

static void check_two_copies(struct sim *sim, const struct sim_member *member)
{
    struct sim_entry *entry = history_at(member->disk.current.last, member->view->two_copies_index);
    size_t copies = 0;
    SIM_FOR_EACH (holder, sim)
        copies += disk_holds(&holder->disk, entry);
    for (const struct lost_disk *lost = sim->checks->lost_disks; lost; lost = lost->earlier)
        copies += disk_holds(&lost->disk, entry);
    if (copies < 2 || !branch_has_committed(member->branch, entry))
        sim_fail(sim, "%s takes " POSITION_FORMAT " for committed on two disks", member->id.text,
                 POSITION_OF(entry));
}

static void check_primary(struct sim *sim, const struct sim_member *member,
                          const struct hf_replica_view *before)
{
    const struct hf_replica_view *view = member->view;
    struct reign *reign = check_sole_primary(sim, member);
    if (before->role != HF_ROLE_PRIMARY)
        check_primary_is_complete(sim, member);
    if (view->serving)
        check_may_serve(sim, member);
    if (view->two_copies_index != before->two_copies_index)
        check_two_copies(sim, member);
    if (view->acknowledged_index <= index_of(reign->acknowledged))
        return;
    struct sim_entry *entry = history_at(member->disk.current.last, view->acknowledged_index);
    check_acknowledgement(sim, member, entry);
    reign->acknowledged = entry;
}

static void check_view(struct sim *sim, const struct sim_member *member,
                       const struct hf_replica_view *before)
{
    const struct hf_replica_view *view = member->view;
    struct sim_entry *last = member->disk.current.last;
    const char *name = member->id.text;
    if (!hf_position_equal(view->last, last->fields.position) ||
        hf_max(view->commit_index, hf_max(view->synced_index, view->acknowledged_index)) >
            index_of(last))
        sim_fail(sim, "%s is wrong about the end of its log", name);
    if (view->epoch < before->epoch || view->commit_index < before->commit_index)
        sim_fail(sim, "the epoch or the commit index of %s ran backwards", name);
    if (view->synced_index != before->synced_index &&
        !disk_holds(&member->disk, history_at(last, view->synced_index)))
        sim_fail(sim, "%s takes entry %" PRIu64 " for synced", name, view->synced_index);
    if (last->group != NULL &&
        (view->group->id != last->group->id || view->group->mode != last->group->mode ||
         view->group->seat_count != last->group->seat_count))
        sim_fail(sim, "the group of %s is not the newest in its log", name);
}

void check_step(struct sim *sim, struct sim_member *member, const struct hf_replica_view *before)
{
    check_view(sim, member, before);
    check_commit(sim, member);
    if (member->view->role == HF_ROLE_PRIMARY)
        check_primary(sim, member, before);
    if (member->view->lease_until_us != before->lease_until_us || member->view->changing)
        check_lease_is_backed(sim, member);
    check_leases(sim);
}

static bool majority_has_been_ahead(struct sim *sim, uint64_t by_ms)
{
    size_t count = 0;
    SIM_FOR_EACH (member, sim)
        count += member->highest_wall_error_ms >= (int64_t)by_ms;
    return 2 * count > sim->options.size;
}

static void check_group_id(struct sim *sim, const struct sim_member *member, uint64_t id)
{
    if (sim->checks->group_id == 0)
        sim->checks->group_id = id;
    if (id != 0 && id != sim->checks->group_id)
        sim_fail(sim, "%s belongs to a second group", member->id.text);
}

static void check_force(struct sim *sim, struct sim_member *author, struct sim_entry *entry)
{
    if (!hf_fork_is_newer(fork_of(entry), &author->branch->fork) ||
        fork_of(entry)->epoch != epoch_of(entry) ||
        epoch_of(entry) < epoch_of(entry->previous) + 1000)
        sim_fail(sim, "%s forced a history that does not leave its own far behind",
                 author->id.text);
    author->branch = branch_begin(sim, entry, history_at(entry, author->view->commit_index));
}

void check_new_entry(struct sim *sim, struct sim_member *author, struct sim_entry *entry)
{
    const char *name = author->id.text;
    if (entry->fields.kind == HF_ENTRY_GROUP)
        trace_group(sim, author, entry->group);
    sim->has_been_manual |= entry->group->failover == HF_FAILOVER_MANUAL;
    if (index_of(entry) == 1 && author->node == NODE_A && author->view->role == HF_ROLE_CANDIDATE)
        return; /* The founder writes the group down, and then asks to be its primary. */
    if (fork_of(entry)->id != fork_of(entry->previous)->id) {
        check_force(sim, author, entry);
        return;
    }
    if (author->view->role != HF_ROLE_PRIMARY || author->view->epoch != epoch_of(entry))
        sim_fail(sim, "%s put " POSITION_FORMAT " after an entry that it never followed", name,
                 POSITION_OF(entry));
    check_sole_primary(sim, author);
    check_group_id(sim, author, entry->group->id);
    if (entry->fields.kind == HF_ENTRY_GROUP)
        check_group_change(sim, author, entry);

    uint64_t time_ms = entry->fields.time_ms;
    uint64_t latest_ms = true_wall_ms(sim->now_us) + TIME_SLACK_MS + sim->checks->trusted_error_ms;
    if (time_ms < entry->previous->fields.time_ms)
        sim_fail(sim, "group time ran backwards at " POSITION_FORMAT, POSITION_OF(entry));
    if (time_ms > latest_ms && !majority_has_been_ahead(sim, time_ms - latest_ms))
        sim_fail(sim, "a minority's wall clock moved group time at " POSITION_FORMAT,
                 POSITION_OF(entry));
}

/* A deposed primary may still overwrite a copy of a committed entry that was never counted. */
void check_drop(struct sim *sim, const struct sim_member *member, struct sim_entry *new_last)
{
    const struct sim_entry *entry = member->disk.current.last;
    for (; !history_includes(new_last, entry); entry = entry->previous) {
        if (branch_has_committed(member->branch, entry) &&
            entry->committed_in_epoch <= member->view->epoch)
            sim_fail(sim, "%s dropped committed entry " POSITION_FORMAT, member->id.text,
                     POSITION_OF(entry));
    }
}

void check_message(struct sim *sim, const struct sim_member *from, const struct hf_message *message)
{
    check_group_id(sim, from, message->group_id);
    if (message->kind != HF_MESSAGE_TAKE_OVER)
        return;
    check_commit(sim, from); /* This very step may have committed the last of them. */
    const struct reign *reign = find_reign(sim, from->branch, message->epoch);
    check_may_hand_over(sim, from, sim_member_named(sim, &message->peer));
    if (reign == NULL || reign->member != from ||
        (!branch_has_committed(from->branch, reign->acknowledged) &&
         from->view->health != HF_HEALTH_STALLED))
        sim_fail(sim, "%s handed over before its writes were committed", from->id.text);
}

void check_reply(struct sim *sim, const struct sim_member *member,
                 const struct sim_request *request, const struct sim_entry *entry)
{
    /* A newer primary commits an entry before it acknowledges any, so this covers async writes. */
    if (!history_includes(request->log, request->committed))
        sim_fail(sim, "%s answered from stale data: " POSITION_FORMAT " was committed before",
                 member->id.text, POSITION_OF(request->committed));
    if (request->operation == SIM_WRITE && entry->committed_in_epoch == 0)
        hf_buffer_append(&sim->checks->early_writes,
                         hf_slice_of(&(struct early_write){entry}, sizeof(struct early_write)));
}
