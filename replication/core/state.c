#include "replication/core/state.h"

#include "base/random.h"
#include "replication/core/group_time.h"

void hf_act(struct hf_replica *replica, struct hf_action action)
{
    HF_ASSERT(replica->action_count < HF_ACTION_LIMIT);
    replica->actions[replica->action_count++] = action;
}

void hf_announce(struct hf_replica *replica, enum hf_news_kind kind, const struct hf_id *peer)
{
    struct hf_news news = {.kind = kind, .epoch = replica->view.epoch};
    if (peer != NULL)
        news.peer = *peer;
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_ANNOUNCE, .news = news});
}

void hf_send(struct hf_replica *replica, const struct hf_id *to, struct hf_message message)
{
    message.peer = *to;
    message.incarnation = replica->incarnation;
    message.group_id = replica->history.group.id;
    message.fork = replica->fork;
    message.epoch = replica->view.epoch;
    message.wall_ms = replica->now.wall_ms;
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_SEND, .message = message});
}

struct hf_peer *hf_find_peer(const struct hf_replica *replica, const struct hf_id *id)
{
    for (size_t i = 0; i < replica->peer_count; i++) {
        if (hf_id_equal(&replica->peers[i].id, id))
            return (struct hf_peer *)&replica->peers[i];
    }
    return NULL;
}

void hf_update_peers(struct hf_replica *replica)
{
    const struct hf_group *group =
        replica->history.group.id != 0 ? &replica->history.group : &replica->founding;
    struct hf_peer peers[HF_SEAT_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_id *id = &group->seats[i].member;
        bool listed = count > 0 && hf_id_equal(id, &peers[count - 1].id);
        if (listed || hf_id_equal(id, &replica->id))
            continue;
        const struct hf_peer *known = hf_find_peer(replica, id);
        peers[count++] = known != NULL ? *known : (struct hf_peer){.id = *id};
    }
    memcpy(replica->peers, peers, count * sizeof(*peers));
    replica->peer_count = count;
    if (hf_fork_is_newer(&group->fork, &replica->fork))
        replica->fork = group->fork;
}

void hf_clear_mark(struct hf_replica *replica, enum hf_mark mark)
{
    HF_FOR_EACH_PEER (peer, replica)
        peer->marks[mark] = 0;
}

const struct hf_seat *hf_own_seat(const struct hf_replica *replica)
{
    return hf_group_seat(&replica->history.group, &replica->id, replica->incarnation);
}

const struct hf_seat *hf_peer_seat(const struct hf_replica *replica, const struct hf_peer *peer)
{
    return hf_group_seat(&replica->history.group, &peer->id, peer->incarnation);
}

uint64_t hf_rank(const struct hf_replica *replica)
{
    uint64_t lower = 0;
    for (size_t i = 0; i < replica->peer_count; i++)
        lower += strcmp(replica->peers[i].id.text, replica->id.text) < 0;
    return lower;
}

uint64_t hf_peer_lag_us(const struct hf_replica *replica, const struct hf_peer *peer)
{
    bool has_all = peer->marks[HF_MARK_SYNCED] >= replica->history.last.index;
    return has_all ? 0 : replica->now.us - peer->lag.covered_us;
}

static void gather(const struct hf_replica *replica, const struct hf_group *group,
                   enum hf_mark mark, uint64_t own, uint64_t values[HF_SEAT_LIMIT])
{
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        const struct hf_peer *peer = hf_find_peer(replica, &seat->member);
        uint64_t incarnation = peer != NULL ? peer->incarnation : replica->incarnation;
        if (incarnation == seat->incarnation)
            values[i] = peer != NULL ? peer->marks[mark] : own;
    }
}

uint64_t hf_quorum(const struct hf_replica *replica, enum hf_mark mark, uint64_t own)
{
    uint64_t values[HF_SEAT_LIMIT] = {0};
    gather(replica, &replica->history.group, mark, own, values);
    return hf_group_quorum(&replica->history.group, values);
}

uint64_t hf_majority(const struct hf_replica *replica, const struct hf_group *group,
                     enum hf_mark mark, uint64_t own)
{
    uint64_t values[HF_SEAT_LIMIT] = {0};
    gather(replica, group, mark, own, values);
    return hf_group_majority(group, values);
}

void hf_note_entry(struct hf_replica *replica, const struct hf_entry *entry)
{
    HF_ASSERT(entry->position.index == replica->history.last.index + 1);
    hf_history_extend(&replica->history, entry->position);
    hf_time_note_entry(replica, entry->time_ms);
    if (entry->kind == HF_ENTRY_GROUP) {
        struct hf_group group;
        bool decoded = hf_group_decode(entry->payload, &group);
        HF_ASSERT(decoded);
        hf_history_set_group(&replica->history, &group);
        hf_update_peers(replica);
    }
}

void hf_append(struct hf_replica *replica, enum hf_entry_kind kind, struct hf_slice payload)
{
    HF_ASSERT(hf_buffer_size(&replica->own_entry) == 0);
    struct hf_entry entry = {
        .kind = kind,
        .position = {replica->view.epoch, replica->history.last.index + 1},
        .time_ms = hf_replica_time_ms(replica, replica->now.us),
        .payload = payload,
    };
    hf_entry_put(&replica->own_entry, &entry);
    hf_note_entry(replica, &entry);
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_APPEND,
                                       .entries = hf_buffer_view(&replica->own_entry)});
}

void hf_append_group(struct hf_replica *replica, const struct hf_group *group)
{
    struct hf_buffer payload = {0};
    hf_group_encode(group, &payload);
    hf_append(replica, HF_ENTRY_GROUP, hf_buffer_view(&payload));
    hf_buffer_free(&payload);
}

void hf_save_vote(struct hf_replica *replica)
{
    replica->vote_saved = false;
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_SAVE_VOTE,
                                       .vote = {replica->view.epoch, replica->voted_for}});
}

void hf_await_silence(struct hf_replica *replica)
{
    replica->election.reason = HF_NEWS_STANDING_AFTER_SILENCE;
    replica->election.yielding_until_us = 0;
    replica->election.has_held_back = false;
    replica->election.stand_at_us =
        replica->now.us + hf_prng_between(&replica->random, HF_SILENCE_MIN_US, HF_SILENCE_MAX_US);
}

void hf_become_secondary(struct hf_replica *replica, uint64_t epoch)
{
    struct hf_replica_view *view = &replica->view;
    HF_ASSERT(epoch >= view->epoch);
    if (epoch > view->epoch) {
        replica->voted_for = (struct hf_id){0};
        replica->election.reply_owed = false;
        memset(&replica->secondary, 0, sizeof(replica->secondary));
    }
    *view = (struct hf_replica_view){
        .role = HF_ROLE_SECONDARY,
        .epoch = epoch,
        .group = view->group,
        .commit_index = view->commit_index,
        .synced_index = view->synced_index,
        .everywhere_index = view->everywhere_index,
        .last_time_ms = view->last_time_ms,
        .health = view->health,
        .stopping = view->stopping,
        .may_exit = view->may_exit,
    };
    hf_await_silence(replica);
}
