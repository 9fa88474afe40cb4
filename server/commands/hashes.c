/* Redis's commands on hashes. Where a request has several faults, they are checked in Redis's
 * order, so that the error is the same. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/parse.h"
#include "server/commands/elements.h"
#include "server/commands/floats.h"
#include "server/commands/handlers.h"

/* Returns whether the field is new. */
static bool put_field(struct hf_call *call, struct hf_collection *hash, struct hf_slice field,
                      struct hf_slice value)
{
    return hf_check_name_size(call, field) && hf_check_value_size(call, value.size) &&
           hf_collection_put(hash, (struct hf_element){field, value});
}

static void close_hash(struct hf_call *call, struct hf_collection *hash, const char *event)
{
    hf_collection_close(hash);
    hf_notify(call, HF_NOTIFY_HASH, event, hf_word(call, 1));
}

/* Returns how many fields are new. */
static int64_t put_pairs(struct hf_call *call, const char *command)
{
    struct hf_collection hash;
    if (call->words.count % 2 != 0)
        hf_reply_arity_error(call->reply, command);
    if (hf_call_failed(call) || !hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        return 0;
    int64_t count = 0;
    for (size_t at = 3; hf_call_goes_on(call, at); at += 2)
        count += put_field(call, &hash, hf_word(call, at - 1), hf_word(call, at));
    close_hash(call, &hash, "hset");
    return count;
}

void hf_run_hset(struct hf_call *call)
{
    hf_reply_integer(call->reply, put_pairs(call, "hset"));
}

void hf_run_hmset(struct hf_call *call)
{
    put_pairs(call, "hmset");
    hf_reply_simple(call->reply, "OK");
}

/* Sets the field at word 2. */
static void put_one(struct hf_call *call, struct hf_collection *hash, struct hf_slice value,
                    const char *event)
{
    put_field(call, hash, hf_word(call, 2), value);
    close_hash(call, hash, event);
}

void hf_run_hsetnx(struct hf_call *call)
{
    struct hf_collection hash;
    if (!hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        return;
    bool is_new = !hf_collection_get(&hash, hf_word(call, 2), NULL);
    if (is_new)
        put_one(call, &hash, hf_word(call, 3), "hset");
    hf_reply_integer(call->reply, is_new);
}

void hf_run_hincrby(struct hf_call *call)
{
    int64_t delta;
    struct hf_collection hash;
    if (!hf_read_integer(call, hf_word(call, 3), &delta) ||
        !hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        return;
    int64_t number = 0;
    struct hf_slice old;
    if (hf_collection_get(&hash, hf_word(call, 2), &old) && !hf_parse_i64(old, &number)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR hash value is not an integer");
        return;
    }
    if (__builtin_add_overflow(number, delta, &number)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR increment or decrement would overflow");
        return;
    }
    char text[sizeof("-9223372036854775808")];
    put_one(call, &hash, hf_slice_of(text, snprintf(text, sizeof(text), "%" PRId64, number)),
            "hincrby");
    hf_reply_integer(call->reply, number);
}

void hf_run_hincrbyfloat(struct hf_call *call)
{
    long double amount = 0;
    if (!hf_parse_float(hf_word(call, 3), &amount))
        hf_reply_error(call->reply, HF_INVALID, "ERR value is not a valid float");
    else if (isinf(amount))
        hf_reply_error(call->reply, HF_INVALID, "ERR value is NaN or Infinity");
    struct hf_collection hash;
    if (hf_call_failed(call) || !hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        return;
    long double number = 0;
    struct hf_slice old;
    struct hf_float_text sum;
    if (hf_collection_get(&hash, hf_word(call, 2), &old) && !hf_parse_float(old, &number)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR hash value is not a float");
    } else if (hf_add_floats(call, number, amount, &sum)) {
        put_one(call, &hash, hf_slice_of(sum.bytes, sum.size), "hincrbyfloat");
        hf_reply_bulk(call->reply, hf_slice_of(sum.bytes, sum.size));
    }
}

void hf_run_hdel(struct hf_call *call)
{
    hf_remove_elements(call, HF_TYPE_HASH, "hdel");
}

static void reply_field(struct hf_call *call, const struct hf_collection *hash, size_t at)
{
    struct hf_slice value;
    if (hf_collection_get(hash, hf_word(call, at), &value))
        hf_reply_bulk(call->reply, value);
    else
        hf_reply_null(call->reply);
}

void hf_run_hget(struct hf_call *call)
{
    struct hf_collection hash;
    if (hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        reply_field(call, &hash, 2);
}

void hf_run_hmget(struct hf_call *call)
{
    struct hf_collection hash;
    if (!hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        return;
    hf_reply_array(call->reply, call->words.count - 2);
    for (size_t at = 2; hf_call_goes_on(call, at); at++)
        reply_field(call, &hash, at);
}

void hf_run_hstrlen(struct hf_call *call)
{
    struct hf_collection hash;
    struct hf_slice value;
    if (hf_call_open(call, 1, HF_TYPE_HASH, &hash))
        hf_reply_integer(call->reply, hf_collection_get(&hash, hf_word(call, 2), &value)
                                          ? (int64_t)value.size
                                          : 0);
}

void hf_run_hexists(struct hf_call *call)
{
    hf_test_element(call, HF_TYPE_HASH);
}

void hf_run_hlen(struct hf_call *call)
{
    hf_count_elements(call, HF_TYPE_HASH);
}

static void reply_all(struct hf_call *call, bool with_fields, bool with_values)
{
    struct hf_collection hash;
    struct hf_gathering all = {0};
    if (hf_call_open(call, 1, HF_TYPE_HASH, &hash) &&
        hf_gather_all(call, &hash, with_values, &all)) {
        (with_fields && with_values ? hf_reply_map : hf_reply_array)(call->reply, all.count);
        hf_reply_elements(call->reply, &all, with_fields, with_values);
    }
    hf_gathering_free(&all);
}

void hf_run_hgetall(struct hf_call *call)
{
    reply_all(call, true, true);
}

void hf_run_hkeys(struct hf_call *call)
{
    reply_all(call, true, false);
}

void hf_run_hvals(struct hf_call *call)
{
    reply_all(call, false, true);
}
