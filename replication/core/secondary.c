#include "replication/core/secondary.h"

#include "replication/core/group_time.h"
#include "replication/core/handover.h"

static void follow(struct hf_replica *replica, const struct hf_id *primary)
{
    if (!hf_id_equal(&replica->view.primary, primary)) {
        hf_become_secondary(replica, replica->view.epoch);
        replica->view.primary = *primary;
        replica->election.failures = 0;
        hf_handover_on_following(replica);
        hf_announce(replica, HF_NEWS_FOLLOWING, primary);
    }
    replica->secondary.heard_us = replica->now.us;
    replica->election.patron_until_us = 0; /* Its claim may not outlive this primary's. */
    hf_await_silence(replica);
}

/* A checkpoint must not hold what an epoch committed while a crash could still forget the epoch. */
static void learn_commit(struct hf_replica *replica, uint64_t index)
{
    if (replica->vote_saved)
        replica->view.commit_index =
            hf_max(replica->view.commit_index, hf_min(index, replica->secondary.matched_index));
}

static uint64_t matched_on_disk(const struct hf_replica *replica)
{
    return hf_min(replica->secondary.matched_index, replica->view.synced_index);
}

void hf_secondary_on_heartbeat(struct hf_replica *replica, const struct hf_message *message)
{
    follow(replica, &message->peer);
    replica->election.promised_until_us = replica->now.us + HF_LEASE_US;
    learn_commit(replica, message->commit_index);
    if (message->round > replica->secondary.round) {
        replica->secondary.round = message->round;
        replica->view.everywhere_index = message->everywhere_index;
        replica->secondary.dismissed = message->dismissed && replica->view.stopping;
        replica->time_is_kept = true;
        hf_time_follow(replica, message->time_ms);
    }
    hf_send(replica, &message->peer,
            (struct hf_message){.kind = HF_MESSAGE_HEARTBEAT_REPLY,
                                .round = message->round,
                                .sent_us = message->sent_us,
                                .synced_index = matched_on_disk(replica),
                                .health = replica->view.health,
                                .stopping = replica->view.stopping});
}

static void accept_append(struct hf_replica *replica)
{
    replica->secondary.reported_index = matched_on_disk(replica);
    hf_send(replica, &replica->view.primary,
            (struct hf_message){.kind = HF_MESSAGE_APPEND_REPLY,
                                .accepted = true,
                                .synced_index = replica->secondary.reported_index,
                                .received_index = replica->secondary.matched_index});
}

static void refuse_append(struct hf_replica *replica, struct hf_position previous)
{
    struct hf_position hint = replica->history.base;
    (void)hf_history_find_match(&replica->history, previous, &hint);
    hf_send(replica, &replica->view.primary,
            (struct hf_message){.kind = HF_MESSAGE_APPEND_REPLY,
                                .position = hint,
                                .received_index = previous.index});
}

/* The index of the run's last entry, or of the one before it if it is empty. */
static uint64_t last_index_of(const struct hf_message *message)
{
    struct hf_slice run = message->entries;
    uint64_t index = message->position.index;
    for (struct hf_entry entry; hf_entry_take(&run, &entry);)
        index++;
    return index;
}

/* Drops from the front of the run the entries that the log has, or has released. */
static struct hf_slice skip_known(const struct hf_history *history, struct hf_slice run)
{
    struct hf_slice rest = run;
    for (struct hf_entry entry; hf_entry_take(&rest, &entry); run = rest) {
        if (entry.position.index >= history->base.index &&
            !hf_history_holds(history, entry.position))
            break;
    }
    return run;
}

static void cut(struct hf_replica *replica, uint64_t last_kept_index)
{
    hf_history_cut(&replica->history, last_kept_index);
    hf_update_peers(replica);
    replica->written_index = hf_min(replica->written_index, last_kept_index);
    replica->view.synced_index = hf_min(replica->view.synced_index, last_kept_index);
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_CUT, .position = replica->history.last});
}

/* Returns false, changing nothing, for a run that no rightful primary sends. */
static bool append_new(struct hf_replica *replica, struct hf_slice run)
{
    const struct hf_history *history = &replica->history;
    struct hf_slice rest = run;
    struct hf_entry entry;
    bool taken = hf_entry_take(&rest, &entry);
    HF_ASSERT(taken);

    uint64_t kept_index = entry.position.index - 1;
    uint64_t certain_index =
        hf_max(hf_max(replica->view.commit_index, history->committed_group_index),
               replica->secondary.matched_index);
    if (kept_index < certain_index ||
        entry.position.epoch < hf_history_epoch_at(history, kept_index))
        return false;
    if (kept_index < history->last.index)
        cut(replica, kept_index);
    do
        hf_note_entry(replica, &entry);
    while (hf_entry_take(&rest, &entry));
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_APPEND, .entries = run});
    return true;
}

void hf_secondary_on_append(struct hf_replica *replica, const struct hf_message *message)
{
    const struct hf_history *history = &replica->history;
    follow(replica, &message->peer);

    /* What has been released was committed, so every later primary has it too. */
    if (message->position.index >= history->base.index &&
        !hf_history_holds(history, message->position)) {
        refuse_append(replica, message->position);
        return;
    }
    struct hf_slice unknown = skip_known(history, message->entries);
    if (unknown.size > 0 && !append_new(replica, unknown))
        return;
    replica->secondary.matched_index = hf_max(replica->secondary.matched_index,
                                              hf_max(last_index_of(message), history->base.index));
    learn_commit(replica, message->commit_index);
    if (unknown.size == 0) /* Otherwise the sync will answer. */
        accept_append(replica);
}

void hf_secondary_on_synced(struct hf_replica *replica)
{
    if (replica->view.primary.text[0] != '\0' &&
        matched_on_disk(replica) > replica->secondary.reported_index)
        accept_append(replica);
}

void hf_secondary_on_copy(struct hf_replica *replica, const struct hf_installed_copy *copy)
{
    struct hf_history *history = &replica->history;
    HF_ASSERT(copy->position.index >= history->base.index);
    replica->view.commit_index = hf_max(replica->view.commit_index, copy->position.index);
    if (hf_history_holds(history, copy->position))
        return; /* What follows it in the log may have been acknowledged. */

    struct hf_group group;
    bool decoded = hf_group_decode(copy->group, &group);
    HF_ASSERT(decoded && replica->view.role != HF_ROLE_PRIMARY);
    hf_history_restart(history, copy->position, &group);
    hf_update_peers(replica);
    hf_time_note_entry(replica, copy->time_ms);
    replica->written_index = replica->view.synced_index = copy->position.index;
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_RESTART, .position = copy->position});
}
