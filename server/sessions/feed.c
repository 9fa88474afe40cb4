/* An event goes when HF_FEED_LENGTH_LIMIT have followed it, or when its key's deadline passes.
 * Neither epochs nor group time fall along the log, so the kept events are always one unbroken run
 * up to the newest, and a binary search finds its start or an epoch's. */
#include "server/sessions/feed.h"

#include "proto/topic.h"
#include "server/sessions/format.h"

#define NEWEST_KEY HF_LITERAL("events")

struct stored_event {
    struct hf_feed_event event;
    uint64_t previous_epoch; /* So that the place before the oldest kept event can be checked. */
};

uint64_t hf_feed_topic(void)
{
    return hf_topic_of(HF_SHELF_COUNTERS, NEWEST_KEY);
}

/* Big-endian, so that LMDB appends them. */
static struct hf_slice key_of(uint64_t sequence, uint64_t *room)
{
    *room = htobe64(sequence);
    return hf_slice_of(room, sizeof(*room));
}

static enum hf_status load_newest(struct hf_txn *txn, struct hf_feed_position *newest,
                                  struct hf_error *err)
{
    *newest = (struct hf_feed_position){0};
    struct hf_opened opened;
    enum hf_status status =
        hf_format_open(txn, HF_SHELF_COUNTERS, NEWEST_KEY, "the feed", &opened, err);
    if (status != HF_OK)
        return status == HF_NOT_FOUND ? HF_OK : status;
    newest->origin_ms = hf_take_u64(&opened.reader);
    newest->epoch = hf_take_u64(&opened.reader);
    newest->sequence = hf_take_u64(&opened.reader);
    return hf_format_close(&opened, newest->sequence < INT64_MAX, err);
}

static void save_newest(struct hf_txn *txn, struct hf_feed_position newest)
{
    struct hf_buffer record = hf_format_begin();
    hf_put_u64(&record, newest.origin_ms);
    hf_put_u64(&record, newest.epoch);
    hf_put_u64(&record, newest.sequence);
    hf_format_put(txn, HF_SHELF_COUNTERS, NEWEST_KEY, &record, HF_NO_DEADLINE);
}

enum hf_status hf_feed_append(struct hf_txn *txn, enum hf_cause cause,
                              const struct hf_handle *handle, struct hf_slice user,
                              struct hf_error *err)
{
    struct hf_feed_position previous;
    enum hf_status status = load_newest(txn, &previous, err);
    if (status != HF_OK)
        return status;
    uint64_t now_ms = hf_txn_now_ms(txn);
    struct hf_feed_position newest = {
        .origin_ms = previous.sequence == 0 ? now_ms : previous.origin_ms,
        .epoch = hf_txn_position(txn).epoch,
        .sequence = previous.sequence + 1,
    };
    save_newest(txn, newest);

    struct hf_buffer record = hf_format_begin();
    hf_put_u8(&record, (uint8_t)cause);
    hf_put_u64(&record, newest.epoch);
    hf_put_u64(&record, previous.epoch);
    hf_put_u64(&record, now_ms);
    hf_buffer_append(&record, hf_handle_view(handle));
    hf_put_sized(&record, user);
    uint64_t room;
    hf_format_put(txn, HF_SHELF_EVENTS, key_of(newest.sequence, &room), &record,
                  now_ms + HF_FEED_AGE_LIMIT_MS);
    if (newest.sequence > HF_FEED_LENGTH_LIMIT)
        hf_txn_delete(txn, HF_SHELF_EVENTS, key_of(newest.sequence - HF_FEED_LENGTH_LIMIT, &room));
    return HF_OK;
}

bool hf_feed_event_take(struct hf_reader *reader, struct hf_feed_event *event,
                        uint64_t *previous_epoch)
{
    event->cause = (enum hf_cause)hf_take_u8(reader);
    event->position.epoch = hf_take_u64(reader);
    *previous_epoch = hf_take_u64(reader);
    event->time_ms = hf_take_u64(reader);
    hf_take_into(reader, event->handle.bytes, HF_HANDLE_SIZE);
    event->user = hf_take_sized(reader);
    return event->cause >= HF_CAUSE_CREATED && event->cause < HF_CAUSE_END;
}

static enum hf_status load_event(struct hf_txn *txn, const struct hf_feed_cursor *cursor,
                                 uint64_t sequence, struct stored_event *stored,
                                 struct hf_error *err)
{
    uint64_t room;
    struct hf_opened opened;
    enum hf_status status =
        hf_format_open(txn, HF_SHELF_EVENTS, key_of(sequence, &room), "an event", &opened, err);
    if (status != HF_OK)
        return status;

    stored->event.position = (struct hf_feed_position){cursor->newest.origin_ms, 0, sequence};
    bool makes_sense = hf_feed_event_take(&opened.reader, &stored->event, &stored->previous_epoch);
    return hf_format_close(&opened, makes_sense, err);
}

static struct hf_feed_position place_before(const struct stored_event *stored)
{
    struct hf_feed_position after = stored->event.position;
    if (after.sequence == 1)
        return (struct hf_feed_position){0};
    return (struct hf_feed_position){after.origin_ms, stored->previous_epoch, after.sequence - 1};
}

static bool is_same(struct hf_feed_position a, struct hf_feed_position b)
{
    return a.origin_ms == b.origin_ms && a.epoch == b.epoch && a.sequence == b.sequence;
}

/* Moves a cursor from the end to before the first kept event whose epoch is above `epoch`. */
static enum hf_status seek_after_epoch(struct hf_txn *txn, uint64_t epoch,
                                       struct hf_feed_cursor *cursor, struct hf_error *err)
{
    for (uint64_t low = 0; low < cursor->position.sequence;) {
        uint64_t middle = low + (cursor->position.sequence - low + 1) / 2;
        struct stored_event stored;
        enum hf_status status = load_event(txn, cursor, middle, &stored, err);
        if (status == HF_OK && stored.event.position.epoch > epoch)
            cursor->position = place_before(&stored);
        else if (status == HF_OK || status == HF_NOT_FOUND)
            low = middle;
        else
            return status;
    }
    return HF_OK;
}

/* HF_NOT_FOUND unless `from` is a place in this feed, and all that follows it is kept. */
static enum hf_status check_place(struct hf_txn *txn, const struct hf_feed_cursor *cursor,
                                  struct hf_feed_position from, struct hf_error *err)
{
    if (from.sequence >= cursor->newest.sequence)
        return is_same(from, cursor->newest) ? HF_OK : HF_NOT_FOUND;
    struct stored_event next;
    enum hf_status status = load_event(txn, cursor, from.sequence + 1, &next, err);
    if (status != HF_OK)
        return status;
    return is_same(from, place_before(&next)) ? HF_OK : HF_NOT_FOUND;
}

/* The last epoch all of whose surviving events the holder of an unusable place has seen, or 0.
 *
 * A primary serves only once all before its epoch is committed. So if a failover lost the event at
 * `from`, what is left of its epoch and of earlier ones came before it. */
static enum hf_status find_seen_epoch(struct hf_txn *txn, const struct hf_feed_cursor *end,
                                      struct hf_feed_position from, uint64_t *epoch,
                                      struct hf_error *err)
{
    *epoch = 0;
    if (from.origin_ms != end->newest.origin_ms || from.epoch >= hf_txn_position(txn).epoch)
        return HF_OK;
    struct hf_feed_cursor probe = *end;
    enum hf_status status = seek_after_epoch(txn, from.epoch, &probe, err);
    if (probe.position.sequence < from.sequence)
        *epoch = from.epoch;
    return status;
}

enum hf_status hf_feed_seek_end(struct hf_txn *txn, struct hf_feed_cursor *cursor,
                                struct hf_error *err)
{
    enum hf_status status = load_newest(txn, &cursor->newest, err);
    cursor->position = cursor->newest;
    cursor->gap = false;
    return status;
}

enum hf_status hf_feed_seek(struct hf_txn *txn, const struct hf_feed_position *from,
                            struct hf_feed_cursor *cursor, struct hf_error *err)
{
    enum hf_status status = hf_feed_seek_end(txn, cursor, err);
    if (status != HF_OK)
        return status;
    if (from == NULL)
        return seek_after_epoch(txn, 0, cursor, err);

    status = check_place(txn, cursor, *from, err);
    if (status == HF_OK)
        cursor->position = *from;
    if (status != HF_NOT_FOUND)
        return status;

    cursor->gap = true;
    uint64_t seen_epoch;
    status = find_seen_epoch(txn, cursor, *from, &seen_epoch, err);
    return status == HF_OK ? seek_after_epoch(txn, seen_epoch, cursor, err) : status;
}

enum hf_status hf_feed_next(struct hf_txn *txn, struct hf_feed_cursor *cursor,
                            struct hf_feed_event *event, struct hf_error *err)
{
    HF_ASSERT(cursor->position.sequence < cursor->newest.sequence);
    struct stored_event stored;
    enum hf_status status = load_event(txn, cursor, cursor->position.sequence + 1, &stored, err);
    if (status == HF_NOT_FOUND)
        return hf_fail(err, HF_INCOMPATIBLE, "the record of an event is missing");
    if (status != HF_OK)
        return status;
    *event = stored.event;
    cursor->position = event->position;
    return HF_OK;
}
