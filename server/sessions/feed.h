/* The feed of sessions' starts and ends. Events are numbered from 1, and the newest are kept.
 * sessions.h has the rules for this layer. */
#pragma once

#include "base/bytes.h"
#include "server/sessions/handle.h"
#include "server/storage/txn.h"

#define HF_FEED_LENGTH_LIMIT (UINT64_C(1) << 20)
#define HF_FEED_AGE_LIMIT_MS (UINT64_C(7) * 24 * 3600000)

/* The numbers are stored. */
enum hf_cause {
    HF_CAUSE_CREATED = 1,
    HF_CAUSE_LOGOUT = 2,
    HF_CAUSE_REVOKED = 3,
    HF_CAUSE_CAP = 4,
    HF_CAUSE_IDLE = 5,
    HF_CAUSE_ABSOLUTE = 6,
    HF_CAUSE_EVICTED = 7,
    HF_CAUSE_END
};

/* The place after one event; all zero before the first. An async failover may lose events and give
 * their numbers to others, but those then have a later epoch. */
struct hf_feed_position {
    uint64_t origin_ms; /* When the feed had its first event, which tells it from another's. */
    uint64_t epoch;
    uint64_t sequence;
};

struct hf_feed_event {
    struct hf_feed_position position;
    enum hf_cause cause;
    struct hf_handle handle;
    struct hf_slice user; /* Borrowed until the transaction ends. */
    uint64_t time_ms;     /* Group time. */
};

/* Reads what an event's record holds after its format: of the position, only the epoch. Returns
 * false for an unknown cause. */
bool hf_feed_event_take(struct hf_reader *reader, struct hf_feed_event *event,
                        uint64_t *previous_epoch);

/* If it fails it has changed nothing. */
enum hf_status hf_feed_append(struct hf_txn *txn, enum hf_cause cause,
                              const struct hf_handle *handle, struct hf_slice user,
                              struct hf_error *err);

/* Where a consumer goes on. Every event after `position`, up to `newest`, is kept. */
struct hf_feed_cursor {
    struct hf_feed_position position;
    struct hf_feed_position newest;
    bool gap;
};

/* `from` may be any numbers, or NULL for the oldest event that is kept. If events after it are
 * gone, or it is no place in this feed, that is a gap, and the cursor is put before every kept
 * event that whoever held `from` may not have seen. */
enum hf_status hf_feed_seek(struct hf_txn *txn, const struct hf_feed_position *from,
                            struct hf_feed_cursor *cursor, struct hf_error *err);
enum hf_status hf_feed_seek_end(struct hf_txn *txn, struct hf_feed_cursor *cursor,
                                struct hf_error *err);

/* Reads the event after a cursor that is short of the newest, and moves the cursor past it. */
enum hf_status hf_feed_next(struct hf_txn *txn, struct hf_feed_cursor *cursor,
                            struct hf_feed_event *event, struct hf_error *err);

/* It changes with every new event. */
uint64_t hf_feed_topic(void);
