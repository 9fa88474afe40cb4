/* Reading and moving the deadline of a key. */
#include "server/commands/call.h"
#include "server/commands/deadline.h"
#include "server/commands/handlers.h"

struct conditions {
    bool if_none;    /* NX */
    bool if_any;     /* XX */
    bool if_later;   /* GT */
    bool if_earlier; /* LT */
};

static bool read_conditions(struct hf_call *call, struct conditions *only)
{
    for (size_t at = 3; at < call->words.count; at++) {
        if (hf_word_is(call, at, "nx")) {
            only->if_none = true;
        } else if (hf_word_is(call, at, "xx")) {
            only->if_any = true;
        } else if (hf_word_is(call, at, "gt")) {
            only->if_later = true;
        } else if (hf_word_is(call, at, "lt")) {
            only->if_earlier = true;
        } else {
            hf_reply_error(call->reply, HF_INVALID, "ERR Unsupported option %.*s",
                           HF_QUOTE(hf_word(call, at)));
            return false;
        }
    }
    if (only->if_none && (only->if_any || only->if_later || only->if_earlier))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR NX and XX, GT or LT options at the same time are not compatible");
    else if (only->if_later && only->if_earlier)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR GT and LT options at the same time are not compatible");
    return !hf_call_failed(call);
}

/* No deadline, an `old_ms` of -1, counts as later than any. */
static bool conditions_hold(struct conditions only, int64_t old_ms, int64_t new_ms)
{
    if (old_ms == -1)
        return !only.if_any && !only.if_later;
    return !only.if_none && (!only.if_later || new_ms > old_ms) &&
           (!only.if_earlier || new_ms < old_ms);
}

static void expire(struct hf_call *call, enum hf_time_form form)
{
    struct conditions only = {0};
    int64_t ttl_ms;
    if (!read_conditions(call, &only) || !hf_read_ttl(call, 2, form, &ttl_ms))
        return;

    struct hf_item item;
    bool applies = hf_call_peek(call, hf_word(call, 1), &item) &&
                   conditions_hold(only, hf_ttl_of(call, &item), ttl_ms);
    if (applies)
        hf_expire_after(call, hf_word(call, 1), ttl_ms);
    hf_reply_integer(call->reply, applies);
}

void hf_run_expire(struct hf_call *call)
{
    expire(call, HF_TIME_EX);
}

void hf_run_pexpire(struct hf_call *call)
{
    expire(call, HF_TIME_PX);
}

void hf_run_expireat(struct hf_call *call)
{
    expire(call, HF_TIME_EXAT);
}

void hf_run_pexpireat(struct hf_call *call)
{
    expire(call, HF_TIME_PXAT);
}

void hf_run_persist(struct hf_call *call)
{
    struct hf_item item;
    bool applies =
        hf_call_peek(call, hf_word(call, 1), &item) && item.deadline_ms != HF_NO_DEADLINE;
    if (applies)
        hf_persist(call, hf_word(call, 1));
    hf_reply_integer(call->reply, applies);
}

/* -2 for a missing key. */
static int64_t find_ttl_ms(struct hf_call *call)
{
    struct hf_item item;
    return hf_call_peek(call, hf_word(call, 1), &item) ? hf_ttl_of(call, &item) : -2;
}

void hf_run_pttl(struct hf_call *call)
{
    hf_reply_integer(call->reply, find_ttl_ms(call));
}

/* To the nearest. A negative number is a code, and stays. */
static int64_t seconds_of(int64_t ms)
{
    return ms < 0 ? ms : ms / 1000 + (ms % 1000 >= 500);
}

void hf_run_ttl(struct hf_call *call)
{
    hf_reply_integer(call->reply, seconds_of(find_ttl_ms(call)));
}

static int64_t find_deadline_ms(struct hf_call *call)
{
    int64_t ttl_ms = find_ttl_ms(call);
    return ttl_ms < 0 ? ttl_ms : (int64_t)hf_min(call->wall_ms + (uint64_t)ttl_ms, INT64_MAX);
}

void hf_run_pexpiretime(struct hf_call *call)
{
    hf_reply_integer(call->reply, find_deadline_ms(call));
}

void hf_run_expiretime(struct hf_call *call)
{
    hf_reply_integer(call->reply, seconds_of(find_deadline_ms(call)));
}
