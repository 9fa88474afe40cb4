#include "trace.h"

static const char *const message_names[] = {
    [HF_MESSAGE_ROLL_CALL] = "roll-call",
    [HF_MESSAGE_ROLL_CALL_REPLY] = "roll-call-reply",
    [HF_MESSAGE_PRE_VOTE] = "pre-vote",
    [HF_MESSAGE_PRE_VOTE_REPLY] = "pre-vote-reply",
    [HF_MESSAGE_VOTE] = "vote",
    [HF_MESSAGE_VOTE_REPLY] = "vote-reply",
    [HF_MESSAGE_HEARTBEAT] = "heartbeat",
    [HF_MESSAGE_HEARTBEAT_REPLY] = "heartbeat-reply",
    [HF_MESSAGE_APPEND] = "append",
    [HF_MESSAGE_APPEND_REPLY] = "append-reply",
    [HF_MESSAGE_TAKE_OVER] = "take-over",
    [HF_MESSAGE_ENQUIRY] = "enquiry",
    [HF_MESSAGE_ENQUIRY_REPLY] = "enquiry-reply",
    [HF_MESSAGE_NEWER_HISTORY] = "newer-history",
};

static const char *const news_names[] = {
    [HF_NEWS_FOUNDED] = "founded the group",
    [HF_NEWS_STANDING_AFTER_SILENCE] = "standing after silence",
    [HF_NEWS_STANDING_AFTER_REFUSAL] = "standing after a refusal",
    [HF_NEWS_STANDING_AFTER_HANDOVER] = "standing after a handover",
    [HF_NEWS_ELECTED] = "elected",
    [HF_NEWS_FOLLOWING] = "following",
    [HF_NEWS_DEPOSED] = "deposed",
    [HF_NEWS_LOST_MAJORITY] = "lost its majority",
    [HF_NEWS_HANDED_OVER] = "handed over to",
    [HF_NEWS_HANDOVER_FAILED] = "could not hand over to",
    [HF_NEWS_READMITTING] = "readmitting",
    [HF_NEWS_ADDING] = "adding",
    [HF_NEWS_PROMOTING] = "promoting",
    [HF_NEWS_REMOVING] = "removing",
    [HF_NEWS_READDRESSING] = "readdressing",
    [HF_NEWS_STANDING_BY_ORDER] = "standing by order",
    [HF_NEWS_STANDING_AS_REGENT] = "standing as regent for",
    [HF_NEWS_MAKING_WAY] = "making way for",
    [HF_NEWS_DEGRADED] = "degraded without",
    [HF_NEWS_RESTORED] = "whole again with",
    [HF_NEWS_MOVING_TIE_BREAK] = "moving the tie-break to",
    [HF_NEWS_FORCED] = "forced",
    [HF_NEWS_OUTDATED] = "outdated, says",
};
_Static_assert(HF_COUNT_OF(news_names) == HF_NEWS_LAST_KIND + 1, "every kind needs a name");

static const char *const amendment_names[] = {
    [HF_AMEND_ADD] = "add",
    [HF_AMEND_REMOVE] = "remove",
    [HF_AMEND_ADDRESS] = "readdress",
    [HF_AMEND_FAILOVER] = "set the failover",
};

static const char *const role_names[] = {
    [HF_ROLE_SECONDARY] = "secondary",
    [HF_ROLE_SOUNDING] = "sounding",
    [HF_ROLE_CANDIDATE] = "candidate",
    [HF_ROLE_PRIMARY] = "primary",
};

/* Returns the stream on which to finish the line, or NULL. */
static FILE *begin_line(const struct sim *sim, const struct sim_member *member)
{
    FILE *out = sim->options.trace;
    if (out != NULL)
        fprintf(out, "%10.6f %s ", (double)sim->now_us / SECOND,
                member == NULL ? "*" : member->id.text);
    return out;
}

void trace(const struct sim *sim, const struct sim_member *member, const char *format, ...)
{
    FILE *out = begin_line(sim, member);
    if (out == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
}

static void put_number(FILE *out, const char *name, uint64_t value)
{
    if (value != 0)
        fprintf(out, " %s=%" PRIu64, name, value);
}

static void put_position(FILE *out, const char *before, struct hf_position position)
{
    fprintf(out, "%s" POSITION_FORMAT, before, position.epoch, position.index);
}

static void put_run(FILE *out, const char *before, struct hf_slice run)
{
    struct hf_entry entry;
    if (!hf_entry_take(&run, &entry))
        return;
    put_position(out, before, entry.position);
    struct hf_position last = {0};
    while (hf_entry_take(&run, &entry))
        last = entry.position;
    if (last.index != 0)
        put_position(out, " to ", last);
}

static void put_message(FILE *out, const char *direction, const struct hf_message *message)
{
    bool known = message->kind >= HF_MESSAGE_ROLL_CALL && message->kind <= HF_MESSAGE_LAST_KIND;
    fprintf(out, "%s %s %s%s%s", direction, message->peer.text,
            known ? message_names[message->kind] : "unknown", message->accepted ? " yes" : "",
            message->handed_over ? " handed-over" : "");
    put_number(out, "epoch", message->epoch);
    if (message->position.index != 0)
        put_position(out, " at=", message->position);
    put_number(out, "round", message->round);
    put_number(out, "commit", message->commit_index);
    put_number(out, "synced", message->synced_index);
    put_number(out, "received", message->received_index);
    put_number(out, "history", message->fork.epoch);
    put_number(out, "health", message->health);
    put_number(out, "stopping", message->stopping);
    put_number(out, "dismissed", message->dismissed);
    put_run(out, " entries=", message->entries);
}

static void put_disk(FILE *out, const struct hf_disk_report *disk)
{
    fprintf(out, "disk written=%" PRIu64 " synced=%" PRIu64 "%s", disk->written_index,
            disk->synced_index, disk->vote_saved ? "" : " vote-pending");
}

void trace_event(const struct sim *sim, const struct sim_member *member,
                 const struct hf_event *event)
{
    FILE *out = begin_line(sim, member);
    if (out == NULL)
        return;
    switch (event->kind) {
    case HF_EVENT_RECOVERED: put_run(out, "recovered ", event->entries); break;
    case HF_EVENT_TICK: fputs("tick", out); break;
    case HF_EVENT_MESSAGE: put_message(out, "from", event->message); break;
    case HF_EVENT_PROPOSE: fputs("propose", out); break;
    case HF_EVENT_STREAM: fprintf(out, "room for %s", event->peer->text); break;
    case HF_EVENT_DISK: put_disk(out, &event->disk); break;
    case HF_EVENT_RELEASED: put_position(out, "released up to ", event->position); break;
    case HF_EVENT_RECONNECTED: fprintf(out, "connected to %s", event->peer->text); break;
    case HF_EVENT_REFUSED: fprintf(out, "refused by %s", event->peer->text); break;
    case HF_EVENT_CONFIRM: fputs("confirm", out); break;
    case HF_EVENT_HAND_OVER: fprintf(out, "hand over to %s", event->peer->text); break;
    case HF_EVENT_SET_MODE: fputs(event->mode == HF_MODE_SYNC ? "go sync" : "go async", out); break;
    case HF_EVENT_COPY_ENDED: fprintf(out, "copy to %s ended", event->peer->text); break;
    case HF_EVENT_COPY_INSTALLED: put_position(out, "installed ", event->copy.position); break;
    case HF_EVENT_AMEND:
        fprintf(out, "%s %s", amendment_names[event->amendment->kind],
                event->amendment->member.text);
        break;
    case HF_EVENT_STAND: fputs("stand", out); break;
    case HF_EVENT_HEALTH: fprintf(out, "health=%d", event->health); break;
    case HF_EVENT_STOP: fputs("stop", out); break;
    case HF_EVENT_FORCE: fputs("force", out); break;
    case HF_EVENT_LEAP: fprintf(out, "leap to epoch %" PRIu64, event->epoch); break;
    }
    fputc('\n', out);
}

void trace_action(const struct sim *sim, const struct sim_member *member,
                  const struct hf_action *action)
{
    FILE *out = begin_line(sim, member);
    if (out == NULL)
        return;
    switch (action->kind) {
    case HF_ACTION_SEND: put_message(out, "    to", &action->message); break;
    case HF_ACTION_APPEND: put_run(out, "    append ", action->entries); break;
    case HF_ACTION_CUT: put_position(out, "    cut after ", action->position); break;
    case HF_ACTION_RESTART: put_position(out, "    restart the log at ", action->position); break;
    case HF_ACTION_SAVE_VOTE:
        fprintf(out, "    save epoch=%" PRIu64 " vote=%s", action->vote.epoch,
                action->vote.member.text);
        break;
    case HF_ACTION_SEND_COPY: fprintf(out, "    copy to %s", action->peer.text); break;
    case HF_ACTION_GIVE_UP:
        fprintf(out, "    give up, saving after %" PRIu64, action->index);
        break;
    case HF_ACTION_ANNOUNCE:
        fprintf(out, "    NEWS of epoch %" PRIu64 ": %s %s", action->news.epoch,
                news_names[action->news.kind], action->news.peer.text);
        break;
    }
    fputc('\n', out);
}

void trace_view(const struct sim *sim, const struct sim_member *member)
{
    const struct hf_replica_view *view = member->view;
    trace(sim, member, "    now %s epoch=%" PRIu64 " last=" POSITION_FORMAT " commit=%" PRIu64,
          role_names[view->role], view->epoch, view->last.epoch, view->last.index,
          view->commit_index);
}

void trace_group(const struct sim *sim, const struct sim_member *author,
                 const struct hf_group *group)
{
    static const char *const tenures[] = {"", "(entering)", "(leaving)", "(voteless)"};
    static const char *const kinds[] = {"", "(witness)", "(non-voting)"};
    FILE *out = begin_line(sim, author);
    if (out == NULL)
        return;
    fputs("    GROUP", out);
    for (const struct hf_seat *seat = group->seats; seat < group->seats + group->seat_count; seat++)
        fprintf(out, " %s%s%s", seat->member.text, kinds[seat->kind], tenures[seat->tenure]);
    if (hf_group_is_pair(group))
        fprintf(out, " tie-break=%s>%s", group->old_tie_break.text, group->tie_break.text);
    if (group->failover == HF_FAILOVER_MANUAL)
        fprintf(out, " appointed=%s", group->appointed.text);
    fprintf(out, "%s%s\n", group->degraded ? " degraded" : "",
            group->mode == HF_MODE_ASYNC ? " async" : "");
}

void trace_options(const struct sim *sim)
{
    const struct sim_options *options = &sim->options;
    const struct sim_weather *weather = &options->weather;
    trace(sim, NULL, "seed %" PRIu64 ": %zu members, %s, max lag %" PRIu64 " ms", options->seed,
          options->size, options->mode == HF_MODE_SYNC ? "sync" : "async",
          options->max_lag_us / MS);
    trace(sim, NULL, "messages take up to %" PRIu64 " us, and syncs %" PRIu64 " us",
          weather->delay_us, weather->sync_us);
    trace(sim, NULL,
          "of 1000 messages, %" PRIu64 " are lost, %" PRIu64 " repeated and %" PRIu64 " late",
          weather->loss_chance, weather->repeat_chance, weather->late_chance);
}
