/* CL.THROTTLE key max_burst count seconds [quantity], as in redis-cell. That counts in nanoseconds,
 * so here a drop is one, and a key's state means the same at any rate. */
#include <inttypes.h>

#include "base/parse.h"
#include "server/commands/limits/limit.h"
#include "server/commands/limits/limits.h"

#define NS_PER_MS UINT64_C(1000000)
#define MS_PER_S 1000

static bool read_between(struct hf_call *call, size_t at, const char *name, int64_t least,
                         int64_t most, int64_t *number)
{
    if (hf_parse_i64(hf_word(call, at), number) && *number >= least && *number <= most)
        return true;
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR %s must be a whole number from %" PRId64 " to %" PRId64
                   ", as in CL.THROTTLE user123 15 30 60 1",
                   name, least, most);
    return false;
}

static struct hf_limit throttle_named(const struct hf_call *call, struct hf_slice key)
{
    return (struct hf_limit){.kind = HF_LIMIT_THROTTLE, .scope = call->database, .key = key};
}

static bool load_throttle(struct hf_call *call, struct hf_limit *limit)
{
    if (call->words.count > 6) {
        hf_reply_arity_error(call->reply, "cl.throttle");
        return false;
    }
    *limit = throttle_named(call, hf_word(call, 1));
    limit->cost = 1;
    int64_t max_burst;
    int64_t seconds;
    if (!read_between(call, 2, "max_burst", -1, INT64_MAX - 1, &max_burst) ||
        !read_between(call, 4, "the period", 1, HF_WINDOW_LIMIT_MS / MS_PER_S, &seconds))
        return false;
    int64_t period_ns = seconds * MS_PER_S * (int64_t)NS_PER_MS;
    int64_t count;
    if (!read_between(call, 3, "the count", 1, period_ns, &count) ||
        (call->words.count == 6 &&
         !read_between(call, 5, "the quantity", INT64_MIN, INT64_MAX, &limit->cost)))
        return false;
    limit->capacity = max_burst + 1;
    limit->drops_per_unit = period_ns / count;
    limit->drops_per_ms = NS_PER_MS;
    return hf_limit_check(call, limit) && hf_limit_load(call, limit);
}

static int64_t whole_seconds(uint64_t ms)
{
    return (int64_t)((ms + MS_PER_S - 1) / MS_PER_S);
}

static void answer(struct hf_call *call, const struct hf_limit *limit, uint64_t wait_ms)
{
    hf_reply_array(call->reply, 5);
    hf_reply_integer(call->reply, wait_ms > 0);
    hf_reply_integer(call->reply, (int64_t)limit->capacity);
    hf_reply_integer(call->reply, (int64_t)hf_limit_remaining(limit));
    hf_reply_integer(call->reply,
                     wait_ms == 0 || wait_ms == HF_NEVER_MS ? -1 : whole_seconds(wait_ms));
    hf_reply_integer(call->reply, whole_seconds(limit->reset_ms));
}

void hf_run_cl_throttle(struct hf_call *call)
{
    struct hf_limit limit;
    if (!load_throttle(call, &limit))
        return;
    call->has_declined = limit.wait_ms > 0;
    if (!call->has_declined)
        hf_limit_charge(call, &limit);
    answer(call, &limit, limit.wait_ms);
}

void hf_run_cl_throttled(struct hf_call *call)
{
    struct hf_limit limit;
    if (load_throttle(call, &limit))
        answer(call, &limit, hf_max(limit.wait_ms, 1));
}

bool hf_throttle_forget(struct hf_call *call, struct hf_slice key)
{
    struct hf_limit limit = throttle_named(call, key);
    return key.size <= HF_LIMIT_KEY_LIMIT && hf_limit_forget(call, &limit);
}
