/* One limit, of any kind, and its record on HF_SHELF_LIMITS. Private to this folder.
 * A function that returns false has written the error. Threads: the event loop's. */
#pragma once

#include "server/commands/call.h"
#include "server/commands/limits/bucket.h"
#include "server/commands/limits/window.h"

#define HF_LIMIT_KEY_LIMIT (4 * HF_KIB)
#define HF_NEVER_MS UINT64_MAX

/* The numbers are in files. */
enum hf_limit_kind {
    HF_LIMIT_STRICT = 1,
    HF_LIMIT_SMOOTH = 2,
    HF_LIMIT_THROTTLE = 3, /* Smooth too, with redis-cell's names and arithmetic. */
};

/* What a command asks of a limit. */
struct hf_limit {
    /* These three name it. */
    enum hf_limit_kind kind;
    uint64_t scope; /* The window, in milliseconds; for a throttle, the database. */
    struct hf_slice key;

    uint64_t capacity; /* At most INT64_MAX. */
    int64_t cost;      /* Only a throttle's may be negative. */
    /* Unless it is strict; see struct hf_bucket. */
    uint64_t drops_per_unit;
    uint64_t drops_per_ms;

    /* What has been taken, from hf_limit_load() on. */
    union {
        struct hf_window window;
        struct hf_bucket bucket;
    };
    uint64_t used;
    uint64_t reset_ms; /* Until nothing is used. */
    uint64_t wait_ms;  /* Until the cost fits: 0 if it does, or HF_NEVER_MS. */
};

/* That its key and its burst are within bounds. The functions below require it. */
bool hf_limit_check(struct hf_call *call, const struct hf_limit *limit);

bool hf_limit_load(struct hf_call *call, struct hf_limit *limit);

/* Takes the cost, which must fit, and brings `used` and `reset_ms` up to date. */
void hf_limit_charge(struct hf_call *call, struct hf_limit *limit);

/* Returns whether it was in use. That is no error. */
bool hf_limit_forget(struct hf_call *call, const struct hf_limit *limit);

static inline uint64_t hf_limit_remaining(const struct hf_limit *limit)
{
    return limit->capacity - hf_min(limit->used, limit->capacity);
}
