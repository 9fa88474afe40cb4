/* Carrying out what the core decides. */
#include "base/log.h"
#include "replication/links/envelope.h"
#include "server/member/state.h"

/* Requests go on the links that we dialled, and replies on those that their requests came by. */
static struct hf_link *link_for(struct hf_member *member, const struct hf_message *message)
{
    size_t peer;
    if (!hf_links_find(member->links, &message->peer, &peer))
        return NULL;
    switch (message->kind) {
    case HF_MESSAGE_APPEND: return hf_links_get(member->links, peer, HF_LANE_STREAM, HF_DIALLED);
    case HF_MESSAGE_APPEND_REPLY:
        return hf_links_get(member->links, peer, HF_LANE_STREAM, HF_ACCEPTED);
    case HF_MESSAGE_ROLL_CALL:
    case HF_MESSAGE_PRE_VOTE:
    case HF_MESSAGE_VOTE:
    case HF_MESSAGE_HEARTBEAT:
    case HF_MESSAGE_TAKE_OVER:
    case HF_MESSAGE_ENQUIRY: return hf_links_get(member->links, peer, HF_LANE_CONTROL, HF_DIALLED);
    case HF_MESSAGE_ROLL_CALL_REPLY:
    case HF_MESSAGE_PRE_VOTE_REPLY:
    case HF_MESSAGE_VOTE_REPLY:
    case HF_MESSAGE_HEARTBEAT_REPLY:
    case HF_MESSAGE_ENQUIRY_REPLY:
    case HF_MESSAGE_NEWER_HISTORY:
        return hf_links_get(member->links, peer, HF_LANE_CONTROL, HF_ACCEPTED);
    }
    return NULL;
}

/* The core expects losses, so a link that is down or clogged just drops the message. */
static void send_message(struct hf_member *member, const struct hf_message *message)
{
    struct hf_link *link = link_for(member, message);
    if (link == NULL || hf_link_backlog(link) >= HF_LINK_BACKLOG_LIMIT)
        return;
    Hf__ReplicaMessage wire = hf_message_to_wire(message);
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_REPLICA;
    envelope.replica = &wire;
    Hf__Condition condition;
    hf_condition_attach(member, message, &condition, &envelope);
    Hf__Election election;
    hf_elections_attach(member, message, &election, &envelope);
    hf_link_send(link, &envelope, message->entries);
}

static enum hf_status apply_entry(struct hf_member *member, const struct hf_entry *entry,
                                  struct hf_error *err)
{
    struct hf_change change = {.position = entry->position, .time_ms = entry->time_ms};
    if (entry->kind == HF_ENTRY_GROUP) {
        change.group = entry->payload;
        hf_membership_note_change(member, entry->position.index);
    }
    struct hf_payload payload = {0};
    if (entry->kind == HF_ENTRY_DATA) {
        if (!hf_payload_read(entry->payload, &payload))
            return hf_fail(err, HF_INCOMPATIBLE, "it is malformed, or from a newer holdfast");
        change.effects = payload.effects;
        if (payload.tag.boot_id == member->boot_id)
            member->observer.on_receipt(member->observer.context, &payload, entry);
    }
    enum hf_status status = hf_store_apply(member->store, &change, err);
    /* Nobody waits for a check from before this member started, which is when it gets its links. */
    if (status == HF_OK && payload.is_marker && member->links != NULL)
        hf_store_mark(member->store);
    return status;
}

static void apply_run(struct hf_member *member, struct hf_slice run)
{
    struct hf_error err;
    for (struct hf_entry entry; !member->failed && hf_entry_take(&run, &entry);) {
        enum hf_status status = apply_entry(member, &entry, &err);
        if (status != HF_OK) {
            hf_error_wrap(&err, "apply log entry %" PRIu64, entry.position.index);
            hf_member_fail_as(member, status, &err);
        }
    }
}

/* The front of a run whose first entry is *index, up to `last_index`. Moves *index past it. */
static struct hf_slice take_through(struct hf_slice run, uint64_t *index, uint64_t last_index)
{
    struct hf_slice rest = run;
    for (struct hf_entry entry; *index <= last_index && hf_entry_take(&rest, &entry);)
        ++*index;
    return hf_slice_of(run.data, run.size - rest.size);
}

static void replay_through(struct hf_member *member, uint64_t index, uint64_t last_index,
                           bool recovering)
{
    struct hf_wal_cursor cursor = {0};
    while (!member->failed && index <= last_index) {
        struct hf_slice run;
        struct hf_error err;
        enum hf_status status = hf_wal_read(member->wal, &cursor, index, HF_MIB, &run, &err);
        if (status != HF_OK) {
            hf_member_fail_as(member, status, &err);
            return;
        }
        run = take_through(run, &index, last_index);
        if (recovering)
            (void)hf_replica_step(
                member->replica,
                &(struct hf_event){.kind = HF_EVENT_RECOVERED, .now = member->now, .entries = run});
        apply_run(member, run);
    }
}

void hf_member_replay(struct hf_member *member, uint64_t first_index, bool recovering)
{
    replay_through(member, first_index, hf_wal_last_index(member->wal), recovering);
}

void hf_member_update_room(struct hf_member *member)
{
    member->has_room = !hf_store_is_full(member->store) &&
                       hf_wal_backlog(member->wal) < hf_monitor_backlog_limit(member);
}

static void append(struct hf_member *member, struct hf_slice run)
{
    hf_copy_abandon_incoming(member); /* A primary has found that the log will do. */
    hf_wal_append(member->wal, run);
    apply_run(member, run);
    hf_member_update_room(member);
}

static void cut(struct hf_member *member, struct hf_position last_kept)
{
    hf_log_info("dropping log entries %" PRIu64 " to %" PRIu64 ", which never committed",
                last_kept.index + 1, hf_wal_last_index(member->wal));
    uint64_t applied_index = hf_store_roll_back(member->store, last_kept.index);
    replay_through(member, applied_index + 1, last_kept.index, false);
    hf_lost_save_cut(member, last_kept.index);
    hf_wal_cut(member->wal, last_kept);
    hf_membership_note_change(member, last_kept.index);
}

static void save_vote(struct hf_member *member, const struct hf_vote *vote)
{
    struct hf_wal_vote saved = {.epoch = vote->epoch};
    memcpy(saved.member, vote->member.text, sizeof(saved.member));
    hf_wal_save_vote(member->wal, &saved);
}

void hf_member_step(struct hf_member *member, struct hf_event event)
{
    if (member->failed)
        return;
    event.now = member->now;
    struct hf_actions actions = hf_replica_step(member->replica, &event);
    hf_lost_follow(&member->lost, member->view);
    for (size_t i = 0; i < actions.count && !member->failed; i++) {
        const struct hf_action *action = &actions.at[i];
        switch (action->kind) {
        case HF_ACTION_SEND: send_message(member, &action->message); break;
        case HF_ACTION_APPEND: append(member, action->entries); break;
        case HF_ACTION_CUT: cut(member, action->position); break;
        case HF_ACTION_RESTART: hf_wal_restart(member->wal, action->position); break;
        case HF_ACTION_SAVE_VOTE: save_vote(member, &action->vote); break;
        case HF_ACTION_SEND_COPY: hf_copy_request(member, &action->peer); break;
        case HF_ACTION_GIVE_UP:
            hf_member_give_up(member, "the group has been forced onto a newer history",
                              action->index);
            break;
        case HF_ACTION_ANNOUNCE:
            hf_report_news(&action->news);
            hf_elections_note(member, &action->news);
            break;
        }
    }
}
