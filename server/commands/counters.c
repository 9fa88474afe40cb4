/* Values that are 64-bit decimal integers. */
#include <inttypes.h>
#include <stdio.h>

#include "server/commands/call.h"
#include "server/commands/deadline.h"
#include "server/commands/handlers.h"

/* A missing key starts at 0 with `first_deadline_ms`. One that exists keeps its deadline. */
static void add(struct hf_call *call, int64_t delta, uint64_t first_deadline_ms)
{
    struct hf_item item;
    int64_t number = 0;
    if (!hf_call_get(call, hf_word(call, 1), &item))
        item.deadline_ms = first_deadline_ms;
    else
        hf_read_integer(call, item.value, &number);
    if (hf_call_failed(call))
        return;
    if (__builtin_add_overflow(number, delta, &number)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR increment or decrement would overflow");
        return;
    }

    char text[sizeof("-9223372036854775808")];
    struct hf_slice value = hf_slice_of(text, snprintf(text, sizeof(text), "%" PRId64, number));
    if (!hf_check_value_size(call, value.size))
        return;
    hf_txn_put(call->txn, call->database, hf_word(call, 1), value, item.deadline_ms);
    hf_notify(call, HF_NOTIFY_STRING, "incrby", hf_word(call, 1));
    hf_reply_integer(call->reply, number);
}

void hf_run_incr(struct hf_call *call)
{
    add(call, 1, HF_NO_DEADLINE);
}

void hf_run_decr(struct hf_call *call)
{
    add(call, -1, HF_NO_DEADLINE);
}

void hf_run_incrby(struct hf_call *call)
{
    int64_t delta;
    if (hf_read_integer(call, hf_word(call, 2), &delta))
        add(call, delta, HF_NO_DEADLINE);
}

void hf_run_decrby(struct hf_call *call)
{
    int64_t delta;
    if (!hf_read_integer(call, hf_word(call, 2), &delta))
        return;
    if (delta == INT64_MIN)
        hf_reply_error(call->reply, HF_INVALID, "ERR decrement would overflow");
    else
        add(call, -delta, HF_NO_DEADLINE);
}

/* HF.INCR key delta [PX ms] */
void hf_run_hf_incr(struct hf_call *call)
{
    int64_t delta;
    int64_t ttl_ms;
    if (call->words.count == 3)
        hf_run_incrby(call);
    else if (call->words.count != 5 || !hf_word_is(call, 3, "px"))
        hf_reply_syntax_error(call->reply);
    else if (hf_read_integer(call, hf_word(call, 2), &delta) &&
             hf_read_positive_ttl(call, 4, HF_TIME_PX, &ttl_ms))
        add(call, delta, hf_deadline_after(call, ttl_ms));
}
