#include "base/clock.h"
#include "base/log.h"
#include "base/pulse.h"
#include "server/member/state.h"

#define LOG_BACKLOG_LIMIT (32 * HF_MIB)

/* The loop sleeps no longer than this. A longer gap means that the process was not running, which
 * says nothing about its disk. */
#define LONGEST_GAP_US (300 * HF_US_PER_MS)
#define LOOK_EVERY_US HF_US_PER_MS

static bool is_stalled(const struct hf_watch *watch)
{
    return watch->stuck_us >= HF_STALL_US;
}

static void observe(struct hf_watch *watch, uint64_t reading, bool is_stuck, uint64_t gap_us)
{
    *watch = (struct hf_watch){reading, is_stuck ? watch->stuck_us + gap_us : 0};
}

static void watch_threads(struct hf_member *member, uint64_t gap_us)
{
    struct hf_watch *log = &member->monitor.log;
    uint64_t pulse = hf_wal_pulse(member->wal);
    observe(log, pulse, hf_pulse_is_stuck(log->reading, pulse), gap_us);

    struct hf_watch *checkpoint = &member->monitor.checkpoint;
    pulse = hf_store_pulse(member->store);
    bool is_blocked = hf_store_room(member->store).is_blocked;
    observe(checkpoint, pulse, is_blocked || hf_pulse_is_stuck(checkpoint->reading, pulse), gap_us);
}

static void watch_room(struct hf_member *member)
{
    struct hf_monitor *monitor = &member->monitor;
    struct hf_store_room room = hf_store_room(member->store);
    bool is_short = room.is_short || monitor->log_is_short;
    if (is_short && !monitor->is_short)
        hf_log_warning("the disk is nearly full, with %zu MiB free: as primary, this member would "
                       "refuse new data; free some space, or remove data",
                       (size_t)(room.free_size / HF_MIB));
    else if (!is_short && monitor->is_short)
        hf_log_info("the disk has room again");
    bool has_run_short = is_short && !monitor->is_short;
    monitor->is_short = is_short;

    hf_wal_economise(member->wal, is_short || room.free_size < 2 * member->checkpoint_size);
    /* At a start, that is before the layer takes an entry which the log may have no room for. */
    if (has_run_short || monitor->log_is_short)
        hf_store_hurry(member->store);
}

static void judge(struct hf_member *member)
{
    struct hf_monitor *monitor = &member->monitor;
    enum hf_health health = monitor->is_short ? HF_HEALTH_SHORT_OF_ROOM : HF_HEALTH_GOOD;
    if (is_stalled(&monitor->log) || is_stalled(&monitor->checkpoint))
        health = HF_HEALTH_STALLED;
    if (health == monitor->health)
        return;
    if (health == HF_HEALTH_STALLED)
        hf_log_warning("the disk has stalled: the %s has made no progress for %" PRIu64 " ms",
                       is_stalled(&monitor->log) ? "log" : "checkpoint",
                       HF_STALL_US / HF_US_PER_MS);
    else if (monitor->health == HF_HEALTH_STALLED)
        hf_log_info("the disk is moving again");
    monitor->health = health;
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_HEALTH, .health = health});
}

/* One that is down, or is getting a copy, has been reported as that. */
static void watch_stream(struct hf_member *member, size_t peer, const struct hf_id *id,
                         const struct hf_peer_view *view, uint64_t gap_us)
{
    struct hf_watch *watch = &member->monitor.streams[peer];
    bool was_stalled = is_stalled(watch);
    bool has_moved = view->synced_index != watch->reading;
    bool is_behind = view->up && view->synced_index < member->view->last.index &&
                     (member->outgoing[peer].step == HF_OUTGOING_NONE ||
                      member->outgoing[peer].step == HF_OUTGOING_CATCHING_UP);
    observe(watch, view->synced_index, is_behind && !has_moved, gap_us);
    if (is_stalled(watch) && !was_stalled)
        hf_log_warning("the stream to member %s has stalled after entry %" PRIu64
                       ": check its disk",
                       id->text, view->synced_index);
    else if (was_stalled && has_moved)
        hf_log_info("the stream to member %s is moving again", id->text);
}

/* New data would use up the reserves of members that commits need, and then even logouts would
 * wait. A pair's primary can go on alone instead. */
static void watch_peers(struct hf_member *member, uint64_t gap_us)
{
    size_t voter_count = 1;
    size_t fit_count = 1;
    size_t short_count = 0;
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++) {
        const struct hf_id *id =
            hf_link_name(hf_links_get(member->links, peer, HF_LANE_STREAM, HF_DIALLED))->id;
        struct hf_peer_view view;
        if (member->view->role != HF_ROLE_PRIMARY || !hf_replica_peer(member->replica, id, &view)) {
            member->monitor.streams[peer] = (struct hf_watch){0};
            continue;
        }
        watch_stream(member, peer, id, &view, gap_us);
        const struct hf_seat *seat = hf_group_find(member->view->group, id);
        if (seat == NULL || seat->tenure == HF_TENURE_VOTELESS)
            continue;
        voter_count++;
        fit_count += view.up && view.health == HF_HEALTH_GOOD;
        short_count += view.up && view.health == HF_HEALTH_SHORT_OF_ROOM;
    }
    member->monitor.group_is_short =
        voter_count > 2 && short_count > 0 && 2 * fit_count <= voter_count;
}

void hf_monitor_look(struct hf_member *member)
{
    uint64_t gap_us = member->now.us - member->monitor.looked_us;
    if (gap_us < LOOK_EVERY_US)
        return;
    member->monitor.looked_us = member->now.us;
    gap_us = hf_min(gap_us, LONGEST_GAP_US);
    watch_threads(member, gap_us);
    watch_room(member);
    judge(member);
    watch_peers(member, gap_us);
}

/* A segment is kept if at all possible: without it, a secondary that is a moment behind would need
 * a full copy, for which there is no room either. */
uint64_t hf_monitor_retention(const struct hf_member *member, uint64_t wanted)
{
    struct hf_store_room room = hf_store_room(member->store);
    if (member->monitor.log_is_short)
        return 0;
    return hf_min(wanted, hf_max(room.is_short ? 0 : room.free_size / 2, member->segment_size));
}

/* Entries that the log has no room for would hold up the very checkpoint that could make some. */
size_t hf_monitor_backlog_limit(const struct hf_member *member)
{
    uint64_t affordable = hf_store_room(member->store).free_size / 8;
    return hf_min(LOG_BACKLOG_LIMIT, hf_max(affordable, member->segment_size / 2));
}

enum hf_shortage hf_member_shortage(const struct hf_member *member)
{
    if (member->monitor.is_short)
        return HF_SHORTAGE_HERE;
    return member->monitor.group_is_short ? HF_SHORTAGE_ELSEWHERE : HF_SHORTAGE_NONE;
}
