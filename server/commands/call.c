#include "server/commands/call.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/glob.h"
#include "server/commands/table.h"

enum {
    STEPS_PER_CLOCK_READING = 64
};

uint64_t hf_call_stop_at_us(struct hf_call *call)
{
    if (call->stop_at_us == 0)
        call->stop_at_us = hf_clock_us() + call->host->run_limit_ms * HF_US_PER_MS;
    return call->stop_at_us;
}

void hf_reply_out_of_time(struct hf_call *call, const char *what, const char *remedy)
{
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR %s was stopped at its limit of %" PRIu64 " ms (--max-run-time): %s", what,
                   call->host->run_limit_ms, remedy);
}

bool hf_call_is_late(struct hf_call *call, size_t step)
{
    /* An odd step, because a loop over pairs of words visits no others. */
    return step % STEPS_PER_CLOCK_READING == STEPS_PER_CLOCK_READING - 1 &&
           hf_clock_us() >= hf_call_stop_at_us(call);
}

bool hf_call_goes_on(struct hf_call *call, size_t at)
{
    if (at >= call->words.count || hf_call_failed(call))
        return false;
    if (!hf_call_is_late(call, at))
        return true;
    hf_reply_out_of_time(call, "the request", "send fewer keys at a time");
    return false;
}

bool hf_call_delete(struct hf_call *call, struct hf_slice key)
{
    if (!hf_txn_delete(call->txn, call->database, key))
        return false;
    hf_txn_note(call->txn, HF_DEED_DISMISS, call->database, key);
    hf_notify(call, HF_NOTIFY_GENERIC, "del", key);
    return true;
}

struct hf_position hf_call_set(struct hf_call *call, struct hf_slice key, struct hf_slice value,
                               uint64_t deadline_ms, bool is_given)
{
    struct hf_position version = hf_txn_put(call->txn, call->database, key, value, deadline_ms);
    hf_notify(call, HF_NOTIFY_STRING, "set", key);
    if (is_given)
        hf_notify(call, HF_NOTIFY_GENERIC, "expire", key);
    return version;
}

enum hf_status hf_words_wait(struct hf_words words, size_t at, uint64_t *wait_ms)
{
    *wait_ms = 0;
    uint64_t asked_ms;
    if (at + 2 != words.count || !hf_slice_is_word(words.at[at], "wait"))
        return HF_NOT_FOUND;
    if (!hf_parse_u64(words.at[at + 1], &asked_ms))
        return HF_INVALID;
    if (asked_ms > HF_WAIT_LIMIT_MS)
        return HF_TOO_LARGE;
    *wait_ms = asked_ms;
    return HF_OK;
}

bool hf_read_wait(struct hf_call *call, size_t at, uint64_t *wait_ms)
{
    enum hf_status status = hf_words_wait(call->words, at, wait_ms);
    if (hf_call_failed(call) || at == call->words.count)
        return !hf_call_failed(call);
    if (status == HF_NOT_FOUND)
        hf_reply_syntax_error(call->reply);
    else if (status != HF_OK)
        hf_reply_error(call->reply, status,
                       "ERR WAIT, in milliseconds, must be a whole number from 0 to %" PRIu64,
                       HF_WAIT_LIMIT_MS);
    return status == HF_OK;
}

bool hf_name_matches(struct hf_slice pattern, const char *name)
{
    char folded[HF_PATTERN_LIMIT];
    for (size_t i = 0; i < pattern.size; i++)
        folded[i] = hf_lower_case(pattern.data[i]);
    return hf_glob_matches(hf_slice_of(folded, pattern.size), hf_slice_of_text(name));
}

bool hf_read_integer(struct hf_call *call, struct hf_slice text, int64_t *integer)
{
    if (hf_parse_i64(text, integer))
        return true;
    hf_reply_error(call->reply, HF_INVALID, "ERR value is not an integer or out of range");
    return false;
}

bool hf_read_integer_between(struct hf_call *call, struct hf_slice text, int64_t least,
                             int64_t most, int64_t *integer)
{
    if (!hf_read_integer(call, text, integer))
        return false;
    if (*integer >= least && *integer <= most)
        return true;
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR value is out of range, value must between %" PRId64 " and %" PRId64, least,
                   most);
    return false;
}

bool hf_read_database(struct hf_call *call, struct hf_slice text, unsigned *database)
{
    int64_t number;
    if (!hf_read_integer_between(call, text, INT32_MIN, INT32_MAX, &number))
        return false;
    if (number < 0 || number >= HF_DATABASE_COUNT) {
        hf_reply_error(call->reply, HF_INVALID, "ERR DB index is out of range");
        return false;
    }
    *database = (unsigned)number;
    return true;
}

bool hf_check_value_size(struct hf_call *call, size_t size)
{
    if (size <= call->host->value_limit)
        return true;
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR string exceeds maximum allowed size (%zu bytes; --max-value is %zu)", size,
                   call->host->value_limit);
    return false;
}

bool hf_check_key_size(struct hf_reply *reply, struct hf_slice key)
{
    if (key.size <= HF_KEY_LIMIT)
        return true;
    hf_reply_error(reply, HF_TOO_LARGE,
                   "ERR key exceeds maximum allowed size (%zu bytes; the limit is %zu)", key.size,
                   HF_KEY_LIMIT);
    return false;
}

bool hf_check_channel_size(struct hf_reply *reply, struct hf_slice channel)
{
    if (channel.size <= HF_CHANNEL_LIMIT)
        return true;
    hf_reply_error(reply, HF_TOO_LARGE,
                   "ERR channel exceeds maximum allowed size (%zu bytes; the limit is %zu)",
                   channel.size, HF_CHANNEL_LIMIT);
    return false;
}

bool hf_check_pattern_size(struct hf_reply *reply, struct hf_slice pattern)
{
    if (pattern.size <= HF_PATTERN_LIMIT)
        return true;
    hf_reply_error(reply, HF_TOO_LARGE,
                   "ERR pattern exceeds maximum allowed size (%zu bytes; the limit is %d)",
                   pattern.size, HF_PATTERN_LIMIT);
    return false;
}

bool hf_check_txn(struct hf_call *call)
{
    struct hf_error err;
    enum hf_status status = hf_txn_status(call->txn, &err);
    if (status == HF_OK)
        return true;
    if (status == HF_INCOMPATIBLE)
        hf_reply_error(call->reply, status, "ERR %s", err.message);
    else /* Or the store is damaged, and then no reply leaves. */
        hf_reply_error(call->reply, HF_TOO_LARGE, "ERR %s: split it", err.message);
    return false;
}

void hf_reply_wrong_type(struct hf_reply *reply)
{
    hf_reply_error(reply, HF_INVALID,
                   "WRONGTYPE Operation against a key holding the wrong kind of value");
}

void hf_reply_syntax_error(struct hf_reply *reply)
{
    hf_reply_error(reply, HF_INVALID, "ERR syntax error");
}

void hf_reply_arity_error(struct hf_reply *reply, const char *command)
{
    hf_reply_error(reply, HF_INVALID, "ERR wrong number of arguments for '%s' command", command);
}

void hf_reply_string(struct hf_reply *reply, const char *text)
{
    hf_reply_bulk(reply, hf_slice_of_text(text));
}

void hf_reply_number(struct hf_reply *reply, const char *key, uint64_t number)
{
    hf_reply_string(reply, key);
    hf_reply_integer(reply, (int64_t)hf_min(number, INT64_MAX));
}

void hf_reply_field(struct hf_reply *reply, const char *key, const char *text)
{
    hf_reply_string(reply, key);
    hf_reply_string(reply, text);
}

void hf_reply_decimal(struct hf_reply *reply, uint64_t number)
{
    char text[sizeof("18446744073709551615")];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    hf_reply_string(reply, text);
}

bool hf_check_resp(struct hf_call *call, const char *remedy)
{
    if (call->reply->dialect != HF_DIALECT_NATIVE)
        return true;
    hf_reply_error(call->reply, HF_INVALID, "ERR '%s' is for Redis clients only: %s",
                   hf_command_of(call->words)->name, remedy);
    return false;
}

struct hf_slice *hf_call_hand_on(struct hf_call *call, const char *name, size_t count)
{
    struct hf_slice *words = hf_arena_alloc(call->arena, count * sizeof(*words));
    words[0] = hf_slice_of_text(name);
    call->handed_on = (struct hf_words){words, count};
    return words;
}

struct hf_slice hf_call_decimal(struct hf_call *call, uint64_t number)
{
    char text[sizeof("18446744073709551615")];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    return hf_arena_copy(call->arena, hf_slice_of_text(text));
}

bool hf_read_numbers(struct hf_call *call, size_t at, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!hf_parse_u64(hf_word(call, at + i), &numbers[i])) {
            hf_reply_syntax_error(call->reply);
            return false;
        }
    }
    return true;
}
