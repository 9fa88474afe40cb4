#include "replication/core/stream.h"

#define PROBE_US UINT64_C(100000)
#define PACE_US UINT64_C(5000)

enum {
    WINDOW_ENTRIES = 65536
};

static void send_append(struct hf_replica *replica, struct hf_peer *peer, struct hf_slice run)
{
    hf_send(replica, &peer->id,
            (struct hf_message){
                .kind = HF_MESSAGE_APPEND,
                .position = hf_history_position_at(&replica->history, peer->next_index - 1),
                .commit_index = replica->view.commit_index,
                .entries = run,
            });
}

static bool is_released(const struct hf_replica *replica, const struct hf_peer *peer)
{
    return peer->next_index <= replica->history.base.index;
}

static void probe(struct hf_replica *replica, struct hf_peer *peer, uint64_t index)
{
    peer->flow = HF_FLOW_PROBING;
    peer->next_index = index + 1;
    peer->probe_at_us = replica->now.us + PROBE_US;
    send_append(replica, peer, (struct hf_slice){0});
}

void hf_stream_begin(const struct hf_replica *replica, struct hf_peer *peer)
{
    peer->flow = HF_FLOW_STREAMING;
    peer->next_index = replica->history.last.index + 1;
    peer->probe_at_us = replica->now.us + PROBE_US;
    peer->due_us = 0;
    peer->lag = hf_lag_begin(peer->next_index, replica->now.us);
}

void hf_stream_reset(struct hf_replica *replica, struct hf_peer *peer)
{
    if (peer->flow != HF_FLOW_COPYING)
        probe(replica, peer, replica->history.last.index);
}

void hf_stream_on_copy_ended(struct hf_replica *replica, struct hf_peer *peer)
{
    if (peer->flow == HF_FLOW_COPYING)
        probe(replica, peer, replica->history.last.index);
}

static bool is_ahead(const struct hf_peer *peer, const struct hf_peer *other)
{
    if (peer->marks[HF_MARK_SYNCED] != other->marks[HF_MARK_SYNCED])
        return peer->marks[HF_MARK_SYNCED] > other->marks[HF_MARK_SYNCED];
    return peer->synced_us != other->synced_us ? peer->synced_us < other->synced_us : peer < other;
}

/* Sync replies wait for the majority whose disks are furthest. If one of those falls behind, the
 * next paced batch puts another in its place. */
static bool is_awaited(const struct hf_replica *replica, const struct hf_peer *peer)
{
    const struct hf_replica_view *view = &replica->view;
    if (!view->serving || view->changing || view->handing_over || view->lagging)
        return true;
    if (view->group->mode == HF_MODE_ASYNC || hf_peer_seat(replica, peer) == NULL)
        return false;
    size_t ahead_count = 0;
    for (size_t i = 0; i < replica->peer_count; i++) {
        const struct hf_peer *other = &replica->peers[i];
        ahead_count += is_ahead(other, peer) && hf_peer_seat(replica, other) != NULL;
    }
    return ahead_count < hf_group_voter_count(view->group) / 2;
}

uint64_t hf_stream_wanted_index(const struct hf_replica *replica, const struct hf_peer *peer)
{
    /* Until the peer has answered, the window opens where this epoch began. */
    uint64_t synced_index = peer->marks[HF_MARK_SYNCED];
    uint64_t window_from = synced_index != 0 ? synced_index : replica->primary.first_index;
    bool wanted = peer->flow == HF_FLOW_STREAMING && !is_released(replica, peer) &&
                  peer->next_index <= replica->history.last.index &&
                  peer->next_index <= window_from + WINDOW_ENTRIES &&
                  (replica->now.us >= peer->due_us || is_awaited(replica, peer));
    return wanted ? peer->next_index : 0;
}

uint64_t hf_stream_next_tick_us(const struct hf_replica *replica, const struct hf_peer *peer)
{
    bool is_paced =
        peer->due_us > replica->now.us && peer->next_index <= replica->history.last.index;
    return is_paced ? peer->due_us : UINT64_MAX;
}

void hf_stream_send(struct hf_replica *replica, struct hf_peer *peer, struct hf_slice run)
{
    HF_ASSERT(hf_stream_wanted_index(replica, peer) != 0);
    send_append(replica, peer, run);
    for (struct hf_entry entry; hf_entry_take(&run, &entry); peer->next_index++)
        HF_ASSERT(entry.position.index == peer->next_index);
    HF_ASSERT(run.size == 0 && peer->next_index <= replica->history.last.index + 1);
    if (peer->next_index > replica->history.last.index)
        peer->due_us = replica->now.us + PACE_US;
}

/* An empty append after what was sent is refused if any of that was lost, and costs nothing if the
 * peer's disk is merely slow. */
void hf_stream_on_tick(struct hf_replica *replica, struct hf_peer *peer)
{
    if (peer->flow == HF_FLOW_COPYING || replica->now.us < peer->probe_at_us)
        return;
    peer->probe_at_us = replica->now.us + PROBE_US;
    if (is_released(replica, peer))
        hf_stream_reset(replica, peer);
    else if (peer->flow == HF_FLOW_PROBING || peer->marks[HF_MARK_SYNCED] + 1 < peer->next_index)
        send_append(replica, peer, (struct hf_slice){0});
}

void hf_stream_note_synced(const struct hf_replica *replica, struct hf_peer *peer, uint64_t index)
{
    if (index <= peer->marks[HF_MARK_SYNCED] || index > replica->history.last.index)
        return;
    peer->marks[HF_MARK_SYNCED] = index;
    peer->synced_us = replica->now.us;
    peer->next_index = hf_max(peer->next_index, index + 1);
    peer->probe_at_us = replica->now.us + PROBE_US;
}

static void on_refusal(struct hf_replica *replica, struct hf_peer *peer,
                       const struct hf_message *message)
{
    bool outdated = peer->flow == HF_FLOW_PROBING
                        ? message->received_index != peer->next_index - 1
                        : message->received_index <= peer->marks[HF_MARK_SYNCED];
    if (outdated)
        return;
    struct hf_position match;
    if (hf_history_find_match(&replica->history, message->position, &match)) {
        probe(replica, peer, hf_max(match.index, peer->marks[HF_MARK_SYNCED]));
    } else {
        peer->flow = HF_FLOW_COPYING;
        hf_act(replica, (struct hf_action){.kind = HF_ACTION_SEND_COPY, .peer = peer->id});
    }
}

void hf_stream_on_reply(struct hf_replica *replica, struct hf_peer *peer,
                        const struct hf_message *message)
{
    if (peer->flow == HF_FLOW_COPYING || message->received_index > replica->history.last.index)
        return;
    if (!message->accepted) {
        on_refusal(replica, peer, message);
        return;
    }
    hf_stream_note_synced(replica, peer, message->synced_index);
    if (peer->flow == HF_FLOW_PROBING && message->received_index + 1 >= peer->next_index) {
        peer->flow = HF_FLOW_STREAMING;
        peer->next_index = message->received_index + 1;
    }
}
