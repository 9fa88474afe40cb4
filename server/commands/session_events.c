/* SESSION.EVENTS. A position is written "ORIGIN-EPOCH-SEQUENCE", which clients take as opaque. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "server/commands/handlers.h"
#include "server/commands/session_call.h"
#include "server/commands/users/permits.h"
#include "server/sessions/feed.h"

enum {
    DEFAULT_COUNT = 100,
    PAGE_PAIR_COUNT = 3,
    EVENT_PAIR_COUNT = 6,
};

static const struct {
    const char *event;
    const char *reason;
} causes[HF_CAUSE_END] = {
    [HF_CAUSE_CREATED] = {"created", ""},      [HF_CAUSE_LOGOUT] = {"ended", "logout"},
    [HF_CAUSE_REVOKED] = {"ended", "revoked"}, [HF_CAUSE_CAP] = {"ended", "cap"},
    [HF_CAUSE_IDLE] = {"expired", "idle"},     [HF_CAUSE_ABSOLUTE] = {"expired", "absolute"},
    [HF_CAUSE_EVICTED] = {"ended", "evicted"},
};

struct query {
    enum {
        FROM_OLDEST,
        FROM_NOW,
        FROM_POSITION
    } start;
    struct hf_feed_position position;
    uint64_t count;
    uint64_t wait_ms;
};

/* Takes a number and the dash after it. */
static bool take_part(struct hf_slice *text, uint64_t *number)
{
    const char *dash = text->size == 0 ? NULL : memchr(text->data, '-', text->size);
    if (dash == NULL)
        return false;
    struct hf_slice digits = hf_slice_of(text->data, dash - text->data);
    *text = hf_slice_skip(*text, digits.size + 1);
    return hf_parse_u64(digits, number);
}

static bool parse_position(struct hf_slice text, struct hf_feed_position *position)
{
    return take_part(&text, &position->origin_ms) && take_part(&text, &position->epoch) &&
           hf_parse_u64(text, &position->sequence);
}

static void reply_position(struct hf_reply *reply, const char *key,
                           struct hf_feed_position position)
{
    char text[3 * sizeof("18446744073709551615")];
    snprintf(text, sizeof(text), "%" PRIu64 "-%" PRIu64 "-%" PRIu64, position.origin_ms,
             position.epoch, position.sequence);
    hf_reply_string(reply, key);
    hf_reply_string(reply, text);
}

static void take_start(struct hf_arguments *arguments, struct query *query)
{
    struct hf_slice word = hf_take_word(arguments);
    if (word.size == 0)
        query->start = FROM_OLDEST;
    else if (hf_slice_is_word(word, "now"))
        query->start = FROM_NOW;
    else if (parse_position(word, &query->position))
        query->start = FROM_POSITION;
    else
        hf_reply_error(arguments->call->reply, HF_INVALID,
                       "ERR invalid position: expected one that the feed gave, or 'now'");
}

static bool take_query(struct hf_arguments *arguments, struct query *query)
{
    for (bool has_start = false; hf_arguments_go_on(arguments);) {
        if (!has_start && hf_take_keyword(arguments, "from", 1)) {
            has_start = true;
            take_start(arguments, query);
        } else if (query->count == 0 && hf_take_keyword(arguments, "count", 1)) {
            hf_take_amount(arguments, "COUNT", 1, HF_EVENT_PAGE_LIMIT, &query->count);
        } else {
            break;
        }
    }
    if (query->count == 0)
        query->count = DEFAULT_COUNT;
    return hf_read_wait(arguments->call, arguments->at, &query->wait_ms);
}

static enum hf_status seek(struct hf_txn *txn, const struct query *query,
                           struct hf_feed_cursor *cursor, struct hf_error *err)
{
    if (query->start == FROM_NOW)
        return hf_feed_seek_end(txn, cursor, err);
    return hf_feed_seek(txn, query->start == FROM_POSITION ? &query->position : NULL, cursor, err);
}

static void reply_event(struct hf_call *call, const struct hf_feed_event *event)
{
    struct hf_reply *reply = call->reply;
    hf_reply_map(reply, EVENT_PAIR_COUNT);
    reply_position(reply, "position", event->position);
    hf_reply_string(reply, "event");
    hf_reply_string(reply, causes[event->cause].event);
    hf_reply_string(reply, "reason");
    hf_reply_string(reply, causes[event->cause].reason);
    hf_reply_handle(reply, &event->handle);
    hf_reply_user(reply, event->user);
    hf_reply_number(reply, "time_ms", hf_wall_ms_of(call, event->time_ms));
}

static bool is_at_end(const struct hf_feed_cursor *cursor)
{
    return cursor->position.sequence == cursor->newest.sequence;
}

/* Passes over the events that are not the caller's. Returns how many it gave. */
static size_t reply_page(struct hf_call *call, struct hf_feed_cursor *cursor, size_t most)
{
    const struct hf_rights *rights = hf_call_rights(call);
    most = hf_min(most, cursor->newest.sequence - cursor->position.sequence);
    struct hf_feed_event *events = hf_alloc(most * sizeof(*events));
    struct hf_error err;
    enum hf_status status = HF_OK;
    size_t count = 0;
    for (size_t read = 0;
         read < HF_EVENT_PAGE_LIMIT && count < most && !is_at_end(cursor) && status == HF_OK;
         read++) {
        status = hf_feed_next(call->txn, cursor, &events[count], &err);
        count += status == HF_OK && hf_rights_cover(rights, events[count].user);
    }

    if (hf_call_check(call, status, &err)) {
        hf_reply_map(call->reply, PAGE_PAIR_COUNT);
        reply_position(call->reply, "next", cursor->position);
        hf_reply_number(call->reply, "gap", cursor->gap);
        hf_reply_string(call->reply, "events");
        hf_reply_array(call->reply, count);
        for (size_t i = 0; i < count; i++)
            reply_event(call, &events[i]);
    }
    free(events);
    return count;
}

/* SESSION.EVENTS [FROM position|now] [COUNT n] [WAIT ms] */
void hf_run_session_events(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 1);
    struct query query = {0};
    struct hf_feed_cursor cursor;
    struct hf_error err;
    if (!take_query(&arguments, &query) ||
        !hf_call_check(call, seek(call->txn, &query, &cursor, &err), &err))
        return;

    bool has_news = reply_page(call, &cursor, query.count) > 0 || !is_at_end(&cursor) || cursor.gap;
    /* "now" cannot wait: when it ran again it would be past the event that woke it. */
    if (!has_news && !hf_call_failed(call) && query.wait_ms > 0 && query.start != FROM_NOW)
        call->hope.topic = hf_feed_topic();
}
