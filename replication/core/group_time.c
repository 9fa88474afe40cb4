#include "replication/core/group_time.h"

#include "base/clock.h"

/* A new group's time counts from 0 until it first steps to a wall clock, which is decades ahead. */
#define UNSET_TIME_LIMIT_MS (UINT64_C(365) * 24 * 3600 * 1000)

/* Closer than this, group time and the wall clock count as one, so that an absolute deadline reads
 * back exactly as it was given. */
enum {
    SAME_TIME_MS = 250
};

uint64_t hf_replica_time_ms(const struct hf_replica *replica, uint64_t now_us)
{
    return replica->time_origin_ms + now_us / HF_US_PER_MS;
}

uint64_t hf_replica_wall_ms(const struct hf_replica *replica, uint64_t now_us)
{
    uint64_t time_ms = hf_replica_time_ms(replica, now_us);
    uint64_t wall_ms = replica->wall_origin_ms + now_us / HF_US_PER_MS;
    return hf_max(time_ms, wall_ms) - hf_min(time_ms, wall_ms) < SAME_TIME_MS ? time_ms : wall_ms;
}

void hf_time_follow(struct hf_replica *replica, uint64_t time_ms)
{
    /* The origin may wrap around; it wraps back when the clock is added. */
    replica->time_origin_ms =
        hf_max(time_ms, replica->view.last_time_ms) - replica->now.us / HF_US_PER_MS;
}

void hf_time_note_entry(struct hf_replica *replica, uint64_t time_ms)
{
    replica->view.last_time_ms = hf_max(replica->view.last_time_ms, time_ms);
    hf_time_follow(replica, hf_replica_time_ms(replica, replica->now.us));
}

static uint64_t origin_of(const struct hf_replica *replica, uint64_t wall_ms)
{
    return wall_ms - hf_min(wall_ms, replica->now.us / HF_US_PER_MS);
}

void hf_time_note_wall(const struct hf_replica *replica, struct hf_peer *peer, uint64_t wall_ms)
{
    peer->marks[HF_MARK_WALL] = origin_of(replica, wall_ms);
}

static void adopt_wall(struct hf_replica *replica, uint64_t origin_ms, bool may_step)
{
    replica->wall_origin_ms = origin_ms;
    uint64_t wall_ms = origin_ms + replica->now.us / HF_US_PER_MS;
    if (may_step && wall_ms > hf_replica_time_ms(replica, replica->now.us))
        hf_time_follow(replica, wall_ms);
}

bool hf_time_agree(struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    HF_FOR_EACH_PEER (peer, replica) {
        if (!hf_is_recent(replica, peer->spoke_us, HF_SILENCE_MIN_US))
            peer->marks[HF_MARK_WALL] = 0;
    }
    uint64_t origin_ms =
        hf_majority(replica, group, HF_MARK_WALL, origin_of(replica, replica->now.wall_ms));
    /* A lone voter has nobody to vouch for a jump of its clock. */
    if (origin_ms != 0)
        adopt_wall(replica, origin_ms, hf_group_voter_count(group) > 1 || !replica->time_is_kept);
    return origin_ms != 0;
}

void hf_time_take_office(struct hf_replica *replica)
{
    if (hf_replica_time_ms(replica, replica->now.us) < UNSET_TIME_LIMIT_MS)
        replica->time_is_kept = false;
    if (!hf_time_agree(replica)) {
        bool trusts_own =
            !replica->time_is_kept && hf_id_equal(&replica->history.group.tie_break, &replica->id);
        adopt_wall(replica,
                   trusts_own ? origin_of(replica, replica->now.wall_ms) : replica->time_origin_ms,
                   true);
    }
    replica->time_is_kept = true;
}
