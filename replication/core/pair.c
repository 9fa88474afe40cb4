#include "replication/core/pair.h"

#include "replication/core/membership.h"
#include "replication/core/primary.h"

static struct hf_peer *find_partner(struct hf_replica *replica)
{
    HF_FOR_EACH_PEER (peer, replica) {
        if (hf_group_find(&replica->history.group, &peer->id)->tenure != HF_TENURE_VOTELESS)
            return peer;
    }
    return NULL;
}

/* What it said before our election counts, so that taking over from the dead costs no more time. */
static bool is_lost(const struct hf_replica *replica, const struct hf_peer *partner)
{
    uint64_t answered_us = hf_max(partner->marks[HF_MARK_HEARD_US], replica->primary.elected_us);
    return !hf_is_recent(replica, hf_min(partner->spoke_us, answered_us), HF_SILENCE_MIN_US) ||
           hf_peer_seat(replica, partner) == NULL || partner->stopping ||
           partner->health == HF_HEALTH_STALLED || hf_peer_lag_us(replica, partner) > HF_STALL_US;
}

static bool deserves_tie_break(const struct hf_replica *replica, const struct hf_peer *partner)
{
    return !partner->stopping &&
           (partner->health <= replica->view.health || replica->view.stopping);
}

static void change(struct hf_replica *replica, const struct hf_peer *partner,
                   const struct hf_id *holder, bool degraded)
{
    struct hf_group group = replica->history.group;
    if (degraded != group.degraded)
        hf_announce(replica, degraded ? HF_NEWS_DEGRADED : HF_NEWS_RESTORED, &partner->id);
    if (!hf_id_equal(holder, &group.tie_break))
        hf_announce(replica, HF_NEWS_MOVING_TIE_BREAK, holder);
    group.tie_break = *holder;
    group.degraded = degraded;
    hf_primary_change_group(replica, &group);
}

/* Moving the tie-break takes both disks, and until it has arrived neither member can go on alone.
 * So it moves only while the partner keeps up. */
static bool can_move_tie_break(const struct hf_replica *replica, const struct hf_peer *partner)
{
    return !replica->view.handing_over && hf_primary_hears(replica, partner) &&
           partner->spoke_us != 0 && hf_peer_seat(replica, partner) != NULL &&
           partner->health != HF_HEALTH_STALLED && hf_primary_keeps_up(replica, partner);
}

bool hf_pair_advance(struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    if (hf_group_voter_count(group) != 2)
        return false;
    const struct hf_peer *partner = find_partner(replica);
    if (hf_id_equal(&group->tie_break, &replica->id) && is_lost(replica, partner)) {
        if (group->degraded)
            return false;
        change(replica, partner, &replica->id, true);
        return true;
    }
    const struct hf_id *holder = deserves_tie_break(replica, partner) ? &partner->id : &replica->id;
    bool is_due = group->degraded || !hf_id_equal(holder, &group->tie_break);
    if (!is_due || !can_move_tie_break(replica, partner))
        return false;
    change(replica, partner, holder, false);
    return true;
}

static uint64_t needed_by(const struct hf_replica *replica, const struct hf_group *group)
{
    if (!hf_group_is_pair(group) || group->degraded)
        return UINT64_MAX;
    return hf_majority(replica, group, HF_MARK_SYNCED, replica->view.synced_index);
}

/* Degraded holds from its entry's commit, and its end from the append. */
uint64_t hf_pair_acknowledgeable_index(const struct hf_replica *replica)
{
    uint64_t index = needed_by(replica, &replica->history.group);
    if (!hf_group_is_committed(replica))
        index = hf_min(index, needed_by(replica, &replica->history.committed_group));
    return index;
}

bool hf_pair_can_spare(const struct hf_replica *replica, const struct hf_peer *peer)
{
    const struct hf_group *group = &replica->history.group;
    return peer->stopping && !hf_membership_is_changing(replica) &&
           (!hf_group_is_pair(group) || group->degraded);
}
