#include "replication/core/handover.h"

#include "replication/core/primary.h"

#define CATCH_UP_US UINT64_C(5000000)   /* Writes go on. */
#define DRAIN_US UINT64_C(1000000)      /* Writes wait. */
#define HASTY_DRAIN_US UINT64_C(250000) /* Likewise, behind a stalled disk. */
#define RETRY_US UINT64_C(2000000)      /* After a failure, before one that nobody asked for. */

enum {
    RETRY_DOUBLINGS = 5
};

/* The office only ever moves to a member that is strictly fitter, so it comes to rest. */
static unsigned unfitness(const struct hf_seat *seat, enum hf_health health, bool stopping)
{
    bool departs = stopping || seat->tenure == HF_TENURE_LEAVING;
    return 2 * (departs ? HF_HEALTH_STALLED : health) + (seat->kind == HF_SEAT_WITNESS);
}

/* A stalled disk can commit nothing and save no vote, so the heir must do without both. */
static bool must_hurry(const struct hf_replica *replica)
{
    if (replica->view.health != HF_HEALTH_STALLED)
        return false;
    const struct hf_group *group = &replica->history.group;
    uint64_t works[HF_SEAT_LIMIT] = {0};
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_peer *peer = hf_find_peer(replica, &group->seats[i].member);
        works[i] = peer != NULL && peer->incarnation == group->seats[i].incarnation &&
                   hf_primary_can_rely_on(replica, peer);
    }
    return hf_group_quorum(group, works) == 1;
}

static void allow(struct hf_replica *replica, uint64_t stage_us)
{
    replica->primary.handover_until_us =
        hf_min(replica->now.us + stage_us, replica->primary.handover_limit_us);
}

static void begin(struct hf_replica *replica, const struct hf_id *heir, uint64_t limit_us)
{
    replica->view.handing_over = true;
    replica->primary.heir = *heir;
    replica->primary.step_down_at_us = 0;
    replica->primary.heir_goal_index = replica->view.commit_index;
    replica->primary.handover_limit_us = limit_us;
    allow(replica, CATCH_UP_US);
}

void hf_handover_on_request(struct hf_replica *replica, const struct hf_id *heir, uint64_t limit_us)
{
    if (replica->view.serving && !replica->view.handing_over)
        begin(replica, heir, limit_us != 0 ? limit_us : UINT64_MAX);
}

static bool could_inherit(const struct hf_replica *replica, const struct hf_peer *peer)
{
    if (!hf_primary_can_rely_on(replica, peer) ||
        hf_peer_seat(replica, peer)->tenure == HF_TENURE_LEAVING)
        return false;
    bool is_urgent = replica->view.stopping || replica->view.health == HF_HEALTH_STALLED;
    return is_urgent || hf_primary_keeps_up(replica, peer);
}

/* The fittest that is fitter than `limit` and, among equals, the furthest; or NULL. */
static const struct hf_peer *choose_heir(struct hf_replica *replica, unsigned limit)
{
    const struct hf_peer *best = NULL;
    HF_FOR_EACH_PEER (peer, replica) {
        if (!could_inherit(replica, peer))
            continue;
        unsigned own = unfitness(hf_peer_seat(replica, peer), peer->health, peer->stopping);
        if (own < limit || (own == limit && best != NULL &&
                            peer->marks[HF_MARK_SYNCED] > best->marks[HF_MARK_SYNCED])) {
            best = peer;
            limit = own;
        }
    }
    return best;
}

static void make_way_if_unfit(struct hf_replica *replica)
{
    const struct hf_seat *seat = hf_own_seat(replica);
    unsigned own = unfitness(seat, replica->view.health, replica->view.stopping);
    bool is_pinned =
        replica->history.group.failover == HF_FAILOVER_MANUAL && seat->tenure != HF_TENURE_LEAVING;
    if (own == 0 || is_pinned || replica->now.us < replica->making_way.at_us)
        return;
    if (!(replica->view.serving && hf_group_is_committed(replica)) && !must_hurry(replica))
        return;
    const struct hf_peer *heir = choose_heir(replica, own);
    if (heir == NULL)
        return;
    hf_announce(replica, HF_NEWS_MAKING_WAY, &heir->id);
    begin(replica, &heir->id, UINT64_MAX);
}

static void fail(struct hf_replica *replica, const struct hf_id *heir)
{
    replica->view.handing_over = replica->view.draining = false;
    replica->making_way.at_us = replica->now.us + RETRY_US;
    if (replica->election.as_regent)
        hf_become_secondary(replica, replica->view.epoch);
    else
        hf_announce(replica, HF_NEWS_HANDOVER_FAILED, heir);
}

/* A regent holds the office only to bring its patron up to date. */
static void serve_patron(struct hf_replica *replica)
{
    const struct hf_id *id = &replica->election.patron;
    const struct hf_peer *patron = hf_find_peer(replica, id);
    if (patron != NULL && hf_primary_hears(replica, patron))
        begin(replica, id, UINT64_MAX);
    else if (replica->now.us - replica->primary.elected_us > HF_SILENCE_MAX_US)
        fail(replica, id);
}

/* Not in the instant in which the last write commits: its reply can leave only while we serve.
 * Stepping down gives up the lease, which is what lets the heir's voters skip their wait. */
static void step_down_for_heir(struct hf_replica *replica)
{
    if (replica->primary.step_down_at_us == 0)
        replica->primary.step_down_at_us = replica->now.us + 1;
    if (replica->now.us < replica->primary.step_down_at_us)
        return;
    hf_announce(replica, HF_NEWS_HANDED_OVER, &replica->primary.heir);
    hf_become_secondary(replica, replica->view.epoch);
    replica->making_way.at_us =
        replica->now.us + (RETRY_US << hf_min(replica->making_way.tries++, RETRY_DOUBLINGS));
    replica->stop.heir_due_us = replica->now.us + HF_SILENCE_MIN_US;
    hf_send(replica, &replica->primary.heir, (struct hf_message){.kind = HF_MESSAGE_TAKE_OVER});
}

/* Writes stop only once the heir is close behind. */
static void pursue(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    const struct hf_peer *heir = hf_find_peer(replica, &replica->primary.heir);
    bool hurries = must_hurry(replica);
    bool is_late = replica->now.us >= replica->primary.handover_until_us;
    if (heir == NULL || !hf_primary_can_rely_on(replica, heir) ||
        (is_late && !(hurries && view->draining))) {
        fail(replica, &replica->primary.heir);
        return;
    }
    uint64_t synced_index = heir->marks[HF_MARK_SYNCED];
    if (!view->draining && synced_index >= replica->primary.heir_goal_index) {
        view->draining = true;
        allow(replica, hurries ? HASTY_DRAIN_US : DRAIN_US);
    }
    uint64_t drained_index = hurries ? synced_index : hf_min(synced_index, view->commit_index);
    if (view->draining && (is_late || drained_index == replica->history.last.index))
        step_down_for_heir(replica);
    else
        replica->primary.step_down_at_us = 0;
}

void hf_handover_advance(struct hf_replica *replica)
{
    if (!replica->view.handing_over) {
        if (replica->election.as_regent)
            serve_patron(replica);
        else
            make_way_if_unfit(replica);
    }
    if (replica->view.handing_over)
        pursue(replica);
}

void hf_handover_on_following(struct hf_replica *replica)
{
    if (hf_id_equal(&replica->view.primary, &replica->primary.heir))
        memset(&replica->making_way, 0, sizeof(replica->making_way));
}

void hf_handover_on_health(struct hf_replica *replica, enum hf_health health)
{
    if (health > replica->view.health)
        replica->making_way.at_us = 0;
    replica->view.health = health;
}

void hf_handover_on_stop(struct hf_replica *replica)
{
    if (!replica->view.stopping)
        replica->stop.exit_by_us = replica->now.us + HF_STOP_US;
    replica->view.stopping = true;
    replica->making_way.at_us = 0;
}

static bool is_needed(const struct hf_replica *replica)
{
    const struct hf_replica_view *view = &replica->view;
    if (view->role == HF_ROLE_PRIMARY)
        return replica->peer_count > 0 &&
               (!view->serving || view->handing_over || !hf_group_is_committed(replica));
    if (view->outdated || hf_own_seat(replica) == NULL)
        return false;
    if (hf_id_is_empty(&view->primary))
        return replica->now.us < replica->stop.heir_due_us; /* The heir may need our vote. */
    return hf_group_is_pair(view->group) && !replica->secondary.dismissed;
}

void hf_handover_judge_exit(struct hf_replica *replica)
{
    if (replica->view.stopping &&
        (replica->now.us >= replica->stop.exit_by_us || !is_needed(replica)))
        replica->view.may_exit = true;
}
