#include "replication/core/replica.h"

#include <stdlib.h>

#include "base/memory.h"
#include "replication/core/election.h"
#include "replication/core/fork.h"
#include "replication/core/founding.h"
#include "replication/core/group_time.h"
#include "replication/core/handover.h"
#include "replication/core/membership.h"
#include "replication/core/primary.h"
#include "replication/core/secondary.h"
#include "replication/core/stream.h"

static void recover_history(struct hf_history *history, const struct hf_replica_options *options,
                            const struct hf_group *group)
{
    hf_history_restart(history, options->base, group);
    for (size_t i = 0; i < options->epoch_count; i++) {
        if (options->epochs[i].index <= options->checkpoint.index)
            hf_history_extend(history, options->epochs[i]);
    }
    HF_ASSERT(history->last.epoch == options->checkpoint.epoch);
    hf_history_extend(history, options->checkpoint);
}

struct hf_replica *hf_replica_create(const struct hf_replica_options *options)
{
    struct hf_group group = {0};
    if (options->checkpoint_group.size > 0 && !hf_group_decode(options->checkpoint_group, &group))
        return NULL;

    struct hf_replica *replica = hf_alloc(sizeof(*replica));
    replica->id = options->id;
    replica->incarnation = options->incarnation;
    replica->max_lag_us = options->max_lag_us;
    replica->random = options->seed;
    replica->founding = *options->founding;
    replica->joining = options->joining;
    replica->now = options->now;
    replica->started_us = options->now.us;
    replica->recovered_commit_index = hf_max(options->committed_index, options->checkpoint.index);
    replica->vote_saved = true;
    if (options->vote.epoch >= options->checkpoint.epoch)
        replica->voted_for = options->vote.member;
    replica->written_index = options->checkpoint.index;
    replica->view = (struct hf_replica_view){
        .role = HF_ROLE_SECONDARY,
        .epoch = hf_max(options->vote.epoch, options->checkpoint.epoch),
        .group = &replica->history.group,
        .last = options->checkpoint,
        .commit_index = options->checkpoint.index,
        .synced_index = options->checkpoint.index,
        .last_time_ms = options->checkpoint_time_ms,
    };
    recover_history(&replica->history, options, &group);
    hf_update_peers(replica);
    hf_time_follow(replica, options->checkpoint_time_ms);
    hf_election_start(replica);
    hf_fork_start(replica);
    return replica;
}

void hf_replica_free(struct hf_replica *replica)
{
    if (replica == NULL)
        return;
    hf_history_free(&replica->history);
    hf_buffer_free(&replica->own_entry);
    free(replica);
}

static bool is_primary(const struct hf_replica *replica)
{
    return replica->view.role == HF_ROLE_PRIMARY;
}

static void on_recovered(struct hf_replica *replica, struct hf_slice run)
{
    for (struct hf_entry entry; hf_entry_take(&run, &entry);)
        hf_note_entry(replica, &entry);
    struct hf_position last = replica->history.last;
    replica->written_index = replica->view.synced_index = last.index;
    replica->view.commit_index = hf_min(replica->recovered_commit_index, last.index);
    /* Nobody else can replace its entries. On a full disk it must checkpoint them to have room for
     * the entry that would commit them. */
    if (hf_is_sole_voter(replica) && hf_group_is_committed(replica))
        replica->view.commit_index = replica->recovered_commit_index = last.index;
    if (last.epoch > replica->view.epoch) /* A founder stopped before it saved its vote. */
        hf_become_secondary(replica, last.epoch);
    hf_election_start(replica);
    hf_fork_start(replica);
}

/* Whatever an earlier data directory of the peer told us says nothing about this one. */
static void meet(struct hf_replica *replica, struct hf_peer *peer, uint64_t incarnation)
{
    bool replaced = peer->incarnation != 0;
    peer->incarnation = incarnation;
    peer->met_round = replica->view.round;
    memset(peer->marks, 0, sizeof(peer->marks));
    peer->health = HF_HEALTH_GOOD;
    peer->stopping = false;
    if (replaced && is_primary(replica))
        hf_stream_reset(replica, peer);
}

static void enter_epoch(struct hf_replica *replica, const struct hf_message *message)
{
    if (is_primary(replica))
        hf_announce(replica, HF_NEWS_DEPOSED, NULL);
    hf_become_secondary(replica, message->epoch);
    if (message->kind == HF_MESSAGE_VOTE && hf_election_would_vote(replica, message))
        replica->voted_for = message->peer; /* One sync saves both. */
    hf_save_vote(replica);
}

static void on_current_message(struct hf_replica *replica, struct hf_peer *peer,
                               const struct hf_message *message)
{
    if (is_primary(replica)) {
        if (message->kind == HF_MESSAGE_HEARTBEAT_REPLY)
            hf_primary_on_heartbeat_reply(replica, peer, message);
        else if (message->kind == HF_MESSAGE_APPEND_REPLY)
            hf_stream_on_reply(replica, peer, message);
        return;
    }
    switch (message->kind) {
    case HF_MESSAGE_VOTE: hf_election_on_vote(replica, message); break;
    case HF_MESSAGE_VOTE_REPLY: hf_election_on_vote_reply(replica, peer, message); break;
    case HF_MESSAGE_TAKE_OVER: hf_election_on_take_over(replica); break;
    case HF_MESSAGE_HEARTBEAT: hf_secondary_on_heartbeat(replica, message); break;
    case HF_MESSAGE_APPEND: hf_secondary_on_append(replica, message); break;
    default: break;
    }
}

/* Roll calls, soundings and enquiries change nobody's epoch. Returns false for other messages. */
static bool on_poll(struct hf_replica *replica, struct hf_peer *peer,
                    const struct hf_message *message)
{
    switch (message->kind) {
    case HF_MESSAGE_ROLL_CALL: hf_founding_on_roll_call(replica, message); return true;
    case HF_MESSAGE_ROLL_CALL_REPLY: hf_founding_on_reply(replica, peer, message); return true;
    case HF_MESSAGE_ENQUIRY: hf_election_on_enquiry(replica, message); return true;
    case HF_MESSAGE_ENQUIRY_REPLY:
        hf_election_on_enquiry_reply(replica, peer, message);
        return true;
    case HF_MESSAGE_NEWER_HISTORY: return true;
    case HF_MESSAGE_PRE_VOTE: hf_election_on_pre_vote(replica, message); return true;
    case HF_MESSAGE_PRE_VOTE_REPLY:
        hf_election_on_pre_vote_reply(replica, peer, message);
        return message->epoch <= replica->view.epoch;
    default: return false;
    }
}

/* A primary or a candidate may be one that our log has yet to list, and answering it takes no
 * record of it. Only replies do, and we ask nobody who is not listed. */
static bool is_addressed_to_us(const struct hf_replica *replica, const struct hf_peer *peer,
                               const struct hf_message *message)
{
    uint64_t group_id = replica->history.group.id;
    bool foreign = group_id != 0 && message->group_id != 0 && message->group_id != group_id;
    return !foreign && !hf_id_equal(&message->peer, &replica->id) &&
           !hf_id_is_empty(&message->peer) && (peer != NULL || !hf_message_is_reply(message));
}

static void hear(struct hf_replica *replica, struct hf_peer *peer, const struct hf_message *message)
{
    if (peer->incarnation != message->incarnation)
        meet(replica, peer, message->incarnation);
    peer->spoke_us = replica->now.us;
    if (replica->view.serving)
        return;
    hf_time_note_wall(replica, peer, message->wall_ms);
    /* The readings that it took office with may be old, or too few. */
    if (is_primary(replica))
        (void)hf_time_agree(replica);
}

static void on_message(struct hf_replica *replica, const struct hf_message *message)
{
    struct hf_peer *peer = hf_find_peer(replica, &message->peer);
    if (!is_addressed_to_us(replica, peer, message) || !hf_message_is_well_formed(message))
        return;
    replica->highest_epoch = hf_max(replica->highest_epoch, message->epoch);
    if (!hf_fork_admits(replica, message))
        return;
    if (peer != NULL)
        hear(replica, peer, message);
    if (on_poll(replica, peer, message))
        return;
    if (message->kind == HF_MESSAGE_VOTE && hf_election_must_ignore(replica, message))
        return;

    if (message->epoch < replica->view.epoch) {
        if (message->kind == HF_MESSAGE_HEARTBEAT) /* Our epoch tells it that it is deposed. */
            hf_send(replica, &message->peer,
                    (struct hf_message){.kind = HF_MESSAGE_HEARTBEAT_REPLY});
        return;
    }
    if (message->epoch > replica->view.epoch)
        enter_epoch(replica, message);
    on_current_message(replica, peer, message);
}

static void on_refused(struct hf_replica *replica, const struct hf_id *id)
{
    struct hf_peer *peer = hf_find_peer(replica, id);
    if (peer != NULL)
        peer->spoke_us = peer->marks[HF_MARK_POLLED_US] = 0;
    hf_election_on_refused(replica, id);
}

static void on_disk(struct hf_replica *replica, const struct hf_disk_report *disk)
{
    HF_ASSERT(disk->synced_index <= disk->written_index &&
              disk->written_index <= replica->history.last.index);
    replica->written_index = disk->written_index;
    replica->view.synced_index = disk->synced_index;
    if (disk->vote_saved && !replica->vote_saved) {
        replica->vote_saved = true;
        hf_election_on_vote_saved(replica);
    }
    if (!is_primary(replica))
        hf_secondary_on_synced(replica);
}

static void on_primary_event(struct hf_replica *replica, const struct hf_event *event)
{
    struct hf_peer *peer = event->peer != NULL ? hf_find_peer(replica, event->peer) : NULL;
    if (event->kind == HF_EVENT_CONFIRM)
        hf_primary_send_heartbeats(replica);
    else if (event->kind == HF_EVENT_SET_MODE)
        hf_membership_set_mode(replica, event->mode);
    else if (event->kind == HF_EVENT_AMEND)
        hf_membership_amend(replica, event->amendment);
    else if (event->kind == HF_EVENT_LEAP)
        hf_election_leap(replica, event->epoch);
    else if (peer == NULL)
        return;
    else if (event->kind == HF_EVENT_STREAM)
        hf_stream_send(replica, peer, event->entries);
    else if (event->kind == HF_EVENT_RECONNECTED)
        hf_stream_reset(replica, peer);
    else if (event->kind == HF_EVENT_COPY_ENDED)
        hf_stream_on_copy_ended(replica, peer);
    else if (event->kind == HF_EVENT_HAND_OVER)
        hf_handover_on_request(replica, event->peer, event->limit_us);
}

static void dispatch(struct hf_replica *replica, const struct hf_event *event)
{
    switch (event->kind) {
    case HF_EVENT_RECOVERED: on_recovered(replica, event->entries); break;
    case HF_EVENT_MESSAGE: on_message(replica, event->message); break;
    case HF_EVENT_PROPOSE: hf_primary_propose(replica, event->payload); break;
    case HF_EVENT_DISK: on_disk(replica, &event->disk); break;
    case HF_EVENT_RELEASED: hf_history_release(&replica->history, event->position); break;
    case HF_EVENT_REFUSED: on_refused(replica, event->peer); break;
    case HF_EVENT_COPY_INSTALLED: hf_secondary_on_copy(replica, &event->copy); break;
    case HF_EVENT_STAND: hf_election_on_order(replica); break;
    case HF_EVENT_HEALTH: hf_handover_on_health(replica, event->health); break;
    case HF_EVENT_STOP: hf_handover_on_stop(replica); break;
    case HF_EVENT_FORCE: hf_fork_force(replica); break;
    case HF_EVENT_TICK:
        if (is_primary(replica))
            hf_primary_on_tick(replica);
        else
            hf_election_on_tick(replica);
        break;
    case HF_EVENT_STREAM:
    case HF_EVENT_RECONNECTED:
    case HF_EVENT_CONFIRM:
    case HF_EVENT_HAND_OVER:
    case HF_EVENT_SET_MODE:
    case HF_EVENT_AMEND:
    case HF_EVENT_LEAP:
    case HF_EVENT_COPY_ENDED:
        if (is_primary(replica))
            on_primary_event(replica, event);
        break;
    }
}

/* Judged before the clock moves, so that an amendment fares just as its caller was told. */
static bool is_heeded(const struct hf_replica *replica, const struct hf_event *event)
{
    if (event->kind == HF_EVENT_AMEND)
        return hf_replica_judge_amendment(replica, event->amendment) == HF_RULING_ALLOWED;
    if (event->kind == HF_EVENT_FORCE)
        return hf_replica_judge_force(replica) == HF_RULING_ALLOWED;
    return !replica->view.outdated || event->kind == HF_EVENT_STOP;
}

struct hf_actions hf_replica_step(struct hf_replica *replica, const struct hf_event *event)
{
    HF_ASSERT(event->now.us >= replica->now.us);
    bool heeded = is_heeded(replica, event);
    replica->now = event->now;
    replica->action_count = 0;
    hf_buffer_clear(&replica->own_entry);
    hf_buffer_shrink(&replica->own_entry, HF_MIB);

    if (heeded)
        dispatch(replica, event);
    /* A new entry, or sending one, commits nothing; these two are most of all events. */
    if (is_primary(replica) && event->kind != HF_EVENT_PROPOSE && event->kind != HF_EVENT_STREAM)
        hf_primary_advance(replica);
    hf_fork_check_refill(replica);
    hf_handover_judge_exit(replica);

    replica->view.last = replica->history.last;
    HF_ASSERT(replica->view.commit_index <= replica->view.last.index);
    return (struct hf_actions){replica->actions, replica->action_count};
}

const struct hf_replica_view *hf_replica_view(const struct hf_replica *replica)
{
    return &replica->view;
}

uint64_t hf_replica_next_tick_us(const struct hf_replica *replica)
{
    if (replica->view.outdated)
        return UINT64_MAX;
    uint64_t due_us =
        is_primary(replica) ? hf_primary_next_tick_us(replica) : replica->election.stand_at_us;
    bool awaits_exit = replica->view.stopping && !replica->view.may_exit;
    return awaits_exit ? hf_min(due_us, replica->stop.exit_by_us) : due_us;
}

uint64_t hf_replica_epoch_at(const struct hf_replica *replica, uint64_t index)
{
    return hf_history_epoch_at(&replica->history, index);
}

uint64_t hf_replica_wanted_index(const struct hf_replica *replica, const struct hf_id *peer)
{
    const struct hf_peer *found = is_primary(replica) ? hf_find_peer(replica, peer) : NULL;
    return found != NULL ? hf_stream_wanted_index(replica, found) : 0;
}

bool hf_replica_peer(const struct hf_replica *replica, const struct hf_id *peer,
                     struct hf_peer_view *view)
{
    const struct hf_peer *found = hf_find_peer(replica, peer);
    if (found == NULL)
        return false;
    const struct hf_seat *seat = hf_peer_seat(replica, found);
    bool polled = hf_id_is_empty(&replica->view.primary) &&
                  hf_is_recent(replica, found->marks[HF_MARK_POLLED_US], HF_POLL_LIFE_US);
    *view = (struct hf_peer_view){
        .up = is_primary(replica) ? hf_primary_hears(replica, found) : polled,
        .answering = hf_is_recent(replica, found->marks[HF_MARK_HEARD_US], HF_ANSWERING_US),
        .admitted = seat != NULL && seat->tenure == HF_TENURE_STAYING,
        .stopping = found->stopping,
        .health = found->health,
        .synced_index = found->marks[HF_MARK_SYNCED],
        .lag_us = hf_peer_lag_us(replica, found),
        .last = polled ? found->last : (struct hf_position){0},
    };
    return true;
}

bool hf_replica_hears_quorum(const struct hf_replica *replica)
{
    return !hf_id_is_empty(&replica->view.primary) ||
           hf_is_recent(replica, hf_quorum(replica, HF_MARK_POLLED_US, replica->now.us),
                        HF_POLL_LIFE_US);
}
