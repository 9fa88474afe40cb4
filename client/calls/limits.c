#include <holdfast/limit.h>

#include <inttypes.h>
#include <stdio.h>

#include "base/parse.h"
#include "client/op/decoders.h"

#define MS_PER_S 1000
#define NEVER_ALLOWED (-1)

_Static_assert(sizeof(struct hf_rate_limit) == 40 + sizeof(struct hf_slice), "no padding");

enum hf_status hf_rate_from_text(struct hf_slice text, struct hf_rate_limit *limit,
                                 struct hf_error *err)
{
    return hf_parse_rate(text, &limit->amount, &limit->window_ms, err);
}

enum hf_status hf_amount_from_text(struct hf_slice text, uint64_t *amount, struct hf_error *err)
{
    return hf_parse_amount(text, amount, err);
}

/* ---- Calls ---- */

static void add_limit(struct hf_op *op, const struct hf_rate_limit *limit)
{
    if (limit->amount == 0 || limit->window_ms == 0)
        hf_op_refuse(op, HF_INVALID,
                     "a limit's amount or window_ms is 0: give both, such as 10 and 1000");
    if (limit->burst != 0 && !limit->smooth)
        hf_op_refuse(op, HF_INVALID, "a strict limit takes no burst: set `smooth`, or leave it 0");
    if (limit->reserved != 0)
        hf_op_refuse(op, HF_INVALID, "a limit's `reserved` is %u: leave it 0", limit->reserved);

    char rate[sizeof("18446744073709551615/18446744073709551615ms")];
    snprintf(rate, sizeof(rate), "%" PRIu64 "/%" PRIu64 "ms", limit->amount, limit->window_ms);
    hf_op_add(op, limit->key);
    hf_op_add_text(op, rate);
    if (limit->cost != 0) {
        hf_op_add_text(op, "COST");
        hf_op_add_u64(op, limit->cost == HF_NO_COST ? 0 : limit->cost);
    }
    if (limit->smooth)
        hf_op_add_text(op, "SMOOTH");
    hf_op_add_option(op, "BURST", limit->burst);
}

static struct hf_op *spell(struct hf_op *op, const char *command,
                           const struct hf_rate_limit *limits, size_t count,
                           const struct hf_call_options *options)
{
    hf_op_take_options(op, options);
    hf_op_changes_nothing_cached(op);
    if (count == 0)
        hf_op_refuse(op, HF_INVALID, "count is 0: give a limit");
    for (size_t i = 0; i < count && op->refusal == HF_OK; i++) {
        hf_op_add_text(op, i == 0 ? command : "AND");
        add_limit(op, &limits[i]);
    }
    return op;
}

struct question {
    struct hf_limit_answer *answer;
    size_t count;
};

static enum hf_status decode_answer(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct question *question = op->state;
    struct hf_values *values = &reply->values;
    struct hf_limit_answer answer = {0};
    hf_values_take_array_of(values, 6);
    answer.allowed = hf_values_take_integer(values, 0, 1) == 1;
    answer.limit = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
    answer.remaining = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
    int64_t retry_after_ms = hf_values_take_integer(values, NEVER_ALLOWED, INT64_MAX);
    answer.retry_after_ms = retry_after_ms == NEVER_ALLOWED ? HF_NEVER : (uint64_t)retry_after_ms;
    answer.reset_ms = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
    answer.which = (uint32_t)hf_values_take_integer(values, 0, (int64_t)question->count - 1);
    if (!hf_values_end(values))
        return HF_CORRUPT;
    *question->answer = answer;
    return HF_OK;
}

static struct hf_op *ask(const struct hf_op_type *type, struct question question)
{
    *question.answer = (struct hf_limit_answer){0};
    return hf_op_create(type, &question, sizeof(question));
}

struct hf_op *hf_limit_take_op(const struct hf_rate_limit *limits, size_t count,
                               const struct hf_call_options *options,
                               struct hf_limit_answer *answer)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_answer};
    struct hf_op *op = ask(&type, (struct question){answer, count});
    return spell(op, "LIMIT.TAKE", limits, count, options);
}

struct hf_op *hf_limit_peek_op(const struct hf_rate_limit *limits, size_t count,
                               const struct hf_call_options *options,
                               struct hf_limit_answer *answer)
{
    static const struct hf_op_type type = {.decode = decode_answer};
    struct hf_op *op = ask(&type, (struct question){answer, count});
    return spell(op, "LIMIT.PEEK", limits, count, options);
}

struct hf_op *hf_limit_reset_op(const struct hf_rate_limit *limits, size_t count,
                                const struct hf_call_options *options, uint64_t *in_use)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_count};
    struct hf_op *op = hf_op_create(&type, &in_use, sizeof(in_use));
    return spell(op, "LIMIT.RESET", limits, count, options);
}

enum hf_status hf_limit_take(struct hf_client *client, const struct hf_rate_limit *limits,
                             size_t count, const struct hf_call_options *options,
                             struct hf_limit_answer *answer, struct hf_error *err)
{
    return hf_op_run(client, hf_limit_take_op(limits, count, options, answer), err);
}

enum hf_status hf_limit_peek(struct hf_client *client, const struct hf_rate_limit *limits,
                             size_t count, const struct hf_call_options *options,
                             struct hf_limit_answer *answer, struct hf_error *err)
{
    return hf_op_run(client, hf_limit_peek_op(limits, count, options, answer), err);
}

enum hf_status hf_limit_reset(struct hf_client *client, const struct hf_rate_limit *limits,
                              size_t count, const struct hf_call_options *options, uint64_t *in_use,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_limit_reset_op(limits, count, options, in_use), err);
}

/* ---- HTTP ---- */

bool hf_limit_retry_after(const struct hf_limit_answer *answer, char text[HF_RETRY_AFTER_TEXT_SIZE])
{
    text[0] = '\0';
    if (answer->allowed || answer->retry_after_ms == HF_NEVER)
        return false;
    uint64_t seconds = (hf_max(answer->retry_after_ms, 1) - 1) / MS_PER_S + 1;
    snprintf(text, HF_RETRY_AFTER_TEXT_SIZE, "%" PRIu64, seconds);
    return true;
}

size_t hf_limit_format_429(const struct hf_limit_answer *answer, char text[HF_429_TEXT_SIZE])
{
    text[0] = '\0';
    if (answer->allowed)
        return 0;
    char seconds[HF_RETRY_AFTER_TEXT_SIZE];
    char header[sizeof("Retry-After: \r\n") + sizeof(seconds)] = "";
    const char *body = "This request is larger than the limit allows.\n";
    if (hf_limit_retry_after(answer, seconds)) {
        snprintf(header, sizeof(header), "Retry-After: %s\r\n", seconds);
        body = "Too many requests. Try again later.\n";
    }
    return (size_t)snprintf(text, HF_429_TEXT_SIZE,
                            "HTTP/1.1 429 Too Many Requests\r\n%s"
                            "Content-Type: text/plain\r\nContent-Length: %zu\r\n\r\n%s",
                            header, strlen(body), body);
}
