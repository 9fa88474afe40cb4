#include "replication/core/primary.h"

#include "replication/core/group_time.h"
#include "replication/core/handover.h"
#include "replication/core/membership.h"
#include "replication/core/pair.h"
#include "replication/core/stream.h"

#define NEAR_US UINT64_C(500000)

enum {
    NEAR_ENTRIES = 4096
};

bool hf_primary_hears(const struct hf_replica *replica, const struct hf_peer *peer)
{
    return hf_is_recent(replica, peer->marks[HF_MARK_HEARD_US], HF_SILENCE_MIN_US);
}

bool hf_primary_can_rely_on(const struct hf_replica *replica, const struct hf_peer *peer)
{
    return hf_primary_hears(replica, peer) && peer->spoke_us != 0 &&
           hf_peer_seat(replica, peer) != NULL && peer->health != HF_HEALTH_STALLED &&
           !peer->stopping;
}

bool hf_primary_is_near(const struct hf_replica *replica, const struct hf_peer *peer)
{
    uint64_t synced_index = peer->marks[HF_MARK_SYNCED];
    return synced_index >= replica->primary.first_index &&
           synced_index + NEAR_ENTRIES >= replica->view.commit_index;
}

bool hf_primary_keeps_up(const struct hf_replica *replica, const struct hf_peer *peer)
{
    return hf_primary_is_near(replica, peer) && hf_peer_lag_us(replica, peer) < NEAR_US;
}

static void update_lags(struct hf_replica *replica)
{
    uint64_t last_index = replica->history.last.index;
    uint64_t now_us = replica->now.us;
    struct hf_lag *commit_lag = &replica->primary.commit_lag;
    hf_lag_update(commit_lag, replica->view.commit_index, last_index, now_us);
    replica->view.lagging = now_us - commit_lag->covered_us > replica->max_lag_us;
    HF_FOR_EACH_PEER (peer, replica)
        hf_lag_update(&peer->lag, peer->marks[HF_MARK_SYNCED], last_index, now_us);
}

void hf_primary_send_heartbeats(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    view->round++;
    replica->primary.heartbeat_at_us = replica->now.us + HF_HEARTBEAT_US;
    HF_FOR_EACH_PEER (peer, replica)
        hf_send(replica, &peer->id,
                (struct hf_message){.kind = HF_MESSAGE_HEARTBEAT,
                                    .round = view->round,
                                    .sent_us = replica->now.us,
                                    .commit_index = view->commit_index,
                                    .everywhere_index = view->everywhere_index,
                                    .dismissed = hf_pair_can_spare(replica, peer),
                                    .time_ms = hf_replica_time_ms(replica, replica->now.us)});
}

void hf_primary_take_office(struct hf_replica *replica)
{
    replica->view.role = HF_ROLE_PRIMARY;
    replica->view.primary = replica->id;
    replica->election.failures = 0;
    replica->primary.elected_us = replica->now.us;
    replica->primary.first_index = replica->history.last.index + 1;
    replica->primary.commit_lag = hf_lag_begin(replica->primary.first_index, replica->now.us);
    replica->election.ordered_until_us = replica->election.patron_until_us = 0;
    hf_time_take_office(replica);

    HF_FOR_EACH_PEER (peer, replica) {
        memset(peer->marks, 0, sizeof(peer->marks));
        peer->met_round = 0;
        peer->health = HF_HEALTH_GOOD;
        peer->stopping = false;
        hf_stream_begin(replica, peer);
    }
    hf_append(replica, HF_ENTRY_EPOCH, (struct hf_slice){0});
    hf_primary_send_heartbeats(replica);
    hf_announce(replica, HF_NEWS_ELECTED, NULL);
}

uint64_t hf_primary_next_tick_us(const struct hf_replica *replica)
{
    bool drained = replica->view.draining && replica->primary.step_down_at_us != 0;
    uint64_t due_us = drained ? replica->primary.step_down_at_us : replica->primary.heartbeat_at_us;
    for (size_t i = 0; i < replica->peer_count; i++)
        due_us = hf_min(due_us, hf_stream_next_tick_us(replica, &replica->peers[i]));
    return due_us;
}

void hf_primary_on_tick(struct hf_replica *replica)
{
    uint64_t now_us = replica->now.us;
    uint64_t heard_us = hf_quorum(replica, HF_MARK_HEARD_US, now_us);
    if (now_us - hf_max(heard_us, replica->primary.elected_us) > HF_SILENCE_MAX_US) {
        hf_announce(replica, HF_NEWS_LOST_MAJORITY, NULL);
        hf_become_secondary(replica, replica->view.epoch);
        return;
    }
    if (now_us >= replica->primary.heartbeat_at_us)
        hf_primary_send_heartbeats(replica);

    HF_FOR_EACH_PEER (peer, replica)
        hf_stream_on_tick(replica, peer);
    (void)hf_time_agree(replica);
}

void hf_primary_on_heartbeat_reply(struct hf_replica *replica, struct hf_peer *peer,
                                   const struct hf_message *message)
{
    if (message->round > replica->view.round || message->sent_us > replica->now.us)
        return;
    peer->marks[HF_MARK_HEARD_US] = replica->now.us;
    if (message->round > peer->marks[HF_MARK_ROUND]) {
        peer->marks[HF_MARK_ROUND] = message->round;
        peer->marks[HF_MARK_LEASE_US] = message->sent_us;
        peer->health = message->health;
        peer->stopping = message->stopping;
        hf_time_note_wall(replica, peer, message->wall_ms);
    }
    hf_stream_note_synced(replica, peer, message->synced_index);
}

void hf_primary_propose(struct hf_replica *replica, struct hf_slice payload)
{
    HF_ASSERT(replica->view.serving && !replica->view.draining);
    update_lags(replica);
    hf_append(replica, HF_ENTRY_DATA, payload);
}

void hf_primary_change_group(struct hf_replica *replica, const struct hf_group *group)
{
    HF_ASSERT(replica->view.serving && hf_group_is_committed(replica));
    update_lags(replica);
    hf_append_group(replica, group);
}

/* A quorum's disks, ours among them. An entry of an earlier epoch may still be replaced, however
 * many disks have it, until one of ours commits after it. */
static void advance_commit(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    uint64_t index =
        hf_min(hf_quorum(replica, HF_MARK_SYNCED, view->synced_index), view->synced_index);
    if (index >= replica->primary.first_index) {
        view->commit_index = hf_max(view->commit_index, index);
        view->serving = !replica->election.as_regent;
    }
    view->everywhere_index = view->synced_index;
    HF_FOR_EACH_PEER (peer, replica)
        view->everywhere_index = hf_min(view->everywhere_index, peer->marks[HF_MARK_SYNCED]);
}

/* The lease runs from when a heartbeat was sent: nobody who answered it votes until a whole lease
 * after it arrived. It is worked out afresh for the newest group, so one that we granted ourselves
 * ends with the entry that ends our sole quorum. */
static void advance_lease(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    uint64_t from_us = hf_quorum(replica, HF_MARK_LEASE_US, replica->now.us);
    view->lease_until_us = from_us == 0 ? 0 : from_us + HF_LEASE_US - HF_LEASE_MARGIN_US;
    view->confirmed_round =
        hf_max(view->confirmed_round, hf_quorum(replica, HF_MARK_ROUND, view->round));
}

/* Async holds from its entry's commit, sync from its append. */
static bool is_async(const struct hf_replica *replica)
{
    const struct hf_history *history = &replica->history;
    return history->group.mode == HF_MODE_ASYNC &&
           (hf_group_is_committed(replica) || history->committed_group.mode == HF_MODE_ASYNC);
}

static void advance_acknowledgement(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    if (!view->serving)
        return;
    bool early = is_async(replica) && replica->now.us < view->lease_until_us && !view->lagging;
    uint64_t safe_index = hf_min(view->commit_index, hf_pair_acknowledgeable_index(replica));
    uint64_t index = hf_max(safe_index, early ? replica->written_index : 0);
    view->acknowledged_index = hf_max(view->acknowledged_index, index);
}

static void count_copies(struct hf_replica *replica)
{
    struct hf_replica_view *view = &replica->view;
    view->single_copy = view->group->degraded || hf_group_voter_count(view->group) == 1;
    HF_FOR_EACH_PEER (peer, replica) {
        uint64_t index = hf_min(peer->marks[HF_MARK_SYNCED], view->commit_index);
        if (index > view->two_copies_index && view->serving && hf_peer_seat(replica, peer) != NULL)
            view->two_copies_index = index;
    }
}

void hf_primary_advance(struct hf_replica *replica)
{
    advance_commit(replica);
    update_lags(replica);
    hf_membership_advance(replica);
    replica->view.changing = hf_membership_is_changing(replica);
    advance_lease(replica);
    advance_acknowledgement(replica);
    count_copies(replica);
    hf_handover_advance(replica);
}
