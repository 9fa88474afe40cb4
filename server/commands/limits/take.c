/* LIMIT.TAKE, LIMIT.PEEK and LIMIT.RESET. The words of each are one or more of
 *     key rate [COST amount] [SMOOTH] [BURST amount]
 * with AND between them. */
#include "base/parse.h"
#include "server/commands/arguments.h"
#include "server/commands/limits/limit.h"
#include "server/commands/limits/limits.h"

enum {
    MOST_AT_ONCE = 16
};

struct limits {
    size_t count;
    struct hf_limit at[MOST_AT_ONCE];
};

struct options {
    uint64_t cost;
    uint64_t burst;
    bool has_burst;
    bool is_smooth;
};

static bool take_amount(struct hf_arguments *arguments, uint64_t *amount)
{
    struct hf_error err;
    return hf_check_parsed(arguments->call, hf_parse_amount(hf_take_word(arguments), amount, &err),
                           &err);
}

static bool take_options(struct hf_arguments *arguments, struct options *options)
{
    struct hf_call *call = arguments->call;
    *options = (struct options){.cost = 1};
    while (hf_arguments_go_on(arguments) && !hf_word_is(call, arguments->at, "and")) {
        if (hf_take_keyword(arguments, "cost", 1))
            (void)take_amount(arguments, &options->cost);
        else if (hf_take_keyword(arguments, "burst", 1))
            options->has_burst = take_amount(arguments, &options->burst);
        else if (hf_take_keyword(arguments, "smooth", 0))
            options->is_smooth = true;
        else
            hf_reply_error(call->reply, HF_INVALID,
                           "ERR syntax error at '%.*s': a rate may be followed by COST amount, "
                           "SMOOTH, BURST amount, or AND and another limit",
                           HF_QUOTE(hf_word(call, arguments->at)));
    }
    if (hf_call_failed(call))
        return false;
    if (options->has_burst && !options->is_smooth)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR BURST needs SMOOTH: a strict limit allows its whole amount at once");
    else if (options->has_burst && options->burst == 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR a BURST of 0 allows nothing: give 1 or more");
    return !hf_call_failed(call);
}

static bool take_limit(struct hf_arguments *arguments, struct hf_limit *limit)
{
    struct hf_slice key = hf_take_word(arguments);
    uint64_t amount;
    uint64_t window_ms;
    struct options options;
    struct hf_error err;
    if (!hf_check_parsed(arguments->call,
                         hf_parse_rate(hf_take_word(arguments), &amount, &window_ms, &err), &err) ||
        !take_options(arguments, &options))
        return false;
    *limit = (struct hf_limit){
        .kind = options.is_smooth ? HF_LIMIT_SMOOTH : HF_LIMIT_STRICT,
        .scope = window_ms,
        .key = key,
        .capacity = options.has_burst ? options.burst : amount,
        .cost = (int64_t)options.cost,
        .drops_per_unit = window_ms,
        .drops_per_ms = amount,
    };
    return hf_limit_check(arguments->call, limit);
}

/* Each is judged alone, so one that came twice could be taken past its capacity. */
static bool check_last_is_new(struct hf_call *call, const struct limits *limits)
{
    const struct hf_limit *last = &limits->at[limits->count - 1];
    for (size_t i = 0; i + 1 < limits->count; i++) {
        const struct hf_limit *other = &limits->at[i];
        if (other->kind == last->kind && other->scope == last->scope &&
            hf_slice_equal(other->key, last->key)) {
            hf_reply_error(call->reply, HF_INVALID,
                           "ERR limits %zu and %zu are the same: name a key once for each window, "
                           "with the sum of the costs",
                           i + 1, limits->count);
            return false;
        }
    }
    return true;
}

static bool read_limits(struct hf_call *call, struct limits *limits)
{
    struct hf_arguments arguments = hf_arguments_from(call, 1);
    limits->count = 0;
    do {
        if (limits->count == MOST_AT_ONCE) {
            hf_reply_error(call->reply, HF_TOO_LARGE, "ERR one command takes at most %d limits",
                           MOST_AT_ONCE);
            return false;
        }
        if (!take_limit(&arguments, &limits->at[limits->count++]) ||
            !check_last_is_new(call, limits))
            return false;
    } while (hf_take_keyword(&arguments, "and", 2));
    if (hf_arguments_go_on(&arguments))
        hf_reply_error(call->reply, HF_INVALID, "ERR AND must be followed by a key and a rate");
    return !hf_call_failed(call);
}

static bool load_limits(struct hf_call *call, struct limits *limits)
{
    bool ok = read_limits(call, limits);
    for (size_t i = 0; ok && i < limits->count; i++)
        ok = hf_limit_load(call, &limits->at[i]);
    return ok;
}

static uint64_t takes_left(const struct hf_limit *limit)
{
    return hf_limit_remaining(limit) / hf_max(limit->cost, 1);
}

static size_t tightest(const struct limits *limits)
{
    size_t found = 0;
    for (size_t i = 1; i < limits->count; i++) {
        const struct hf_limit *limit = &limits->at[i];
        const struct hf_limit *best = &limits->at[found];
        if (limit->wait_ms > best->wait_ms ||
            (limit->wait_ms == best->wait_ms && takes_left(limit) < takes_left(best)))
            found = i;
    }
    return found;
}

static void answer(struct hf_call *call, const struct limits *limits, uint64_t least_wait_ms)
{
    size_t which = tightest(limits);
    const struct hf_limit *limit = &limits->at[which];
    uint64_t wait_ms = hf_max(limit->wait_ms, least_wait_ms);
    hf_reply_array(call->reply, 6);
    hf_reply_integer(call->reply, wait_ms == 0);
    hf_reply_integer(call->reply, (int64_t)limit->capacity);
    hf_reply_integer(call->reply, (int64_t)hf_limit_remaining(limit));
    hf_reply_integer(call->reply, wait_ms == HF_NEVER_MS ? -1 : (int64_t)wait_ms);
    hf_reply_integer(call->reply, (int64_t)limit->reset_ms);
    hf_reply_integer(call->reply, (int64_t)which);
}

void hf_run_limit_take(struct hf_call *call)
{
    struct limits limits;
    if (!load_limits(call, &limits))
        return;
    call->has_declined = limits.at[tightest(&limits)].wait_ms > 0;
    for (size_t i = 0; i < limits.count && !call->has_declined; i++)
        hf_limit_charge(call, &limits.at[i]);
    answer(call, &limits, 0);
}

void hf_run_limit_peek(struct hf_call *call)
{
    struct limits limits;
    if (load_limits(call, &limits))
        answer(call, &limits, 0);
}

void hf_run_limit_denied(struct hf_call *call)
{
    struct limits limits;
    if (load_limits(call, &limits))
        answer(call, &limits, 1);
}

void hf_run_limit_reset(struct hf_call *call)
{
    struct limits limits;
    if (!read_limits(call, &limits))
        return;
    int64_t count = 0;
    for (size_t i = 0; i < limits.count; i++)
        count += hf_limit_forget(call, &limits.at[i]);
    hf_reply_integer(call->reply, count);
}
