/* The family `limit`. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/units.h"

static const struct tool_option option_rate = {"--rate", "RATE",
                                               "like 10/s, 20/hour, 100/5m or 1GB/d"};
static const struct tool_option option_cost = {"--cost", "N",
                                               "how much to take, like 5 or 25MB (default 1)"};
static const struct tool_option option_smooth = {"--smooth", NULL,
                                                 "room comes back evenly, not a window later"};
static const struct tool_option option_burst = {
    "--burst", "N", "with --smooth: most at once (default: the rate's)"};

/* Each key has its own of these. */
static const struct tool_option *const key_options[] = {&option_rate, &option_cost, &option_smooth,
                                                        &option_burst};

static size_t key_index_of(const struct given_option *given)
{
    return given->operands_before == 0 ? 0 : given->operands_before - 1;
}

/* The job with only those options that follow one key, or that come before the first. */
static struct job narrow_to_key(const struct job *job, size_t index)
{
    struct job part = {.given = job->given};
    for (size_t i = 0; i < job->given_count; i++) {
        part.given += key_index_of(&job->given[i]) < index;
        part.given_count += key_index_of(&job->given[i]) == index;
    }
    return part;
}

/* Elsewhere the last value counts, but here that would silently drop a limit. */
static enum hf_status refuse_repeats(const struct job *part, struct hf_error *err)
{
    for (size_t i = 0; i < HF_COUNT_OF(key_options); i++) {
        size_t count = 0;
        for (size_t at = 0; at < part->given_count; at++)
            count += part->given[at].option == key_options[i];
        if (count > 1)
            return hf_fail(err, HF_INVALID,
                           "%s is given twice: start each limit with its key, as in `ada --rate "
                           "10/s ada --rate 100/m`",
                           key_options[i]->name);
    }
    return HF_OK;
}

static enum hf_status read_amount(const struct job *part, const struct tool_option *option,
                                  uint64_t *amount, struct hf_error *err)
{
    if (!has(part, option) ||
        hf_amount_from_text(hf_text(value_of(part, option)), amount, err) == HF_OK)
        return HF_OK;
    hf_error_wrap(err, "%s", option->name);
    return HF_INVALID;
}

static enum hf_status read_terms(const struct job *part, struct hf_rate_limit *limit,
                                 struct hf_error *err)
{
    if (!has(part, &option_rate))
        return hf_fail(err, HF_INVALID,
                       "--rate is missing: put one after each key, like --rate 10/s");
    if (hf_rate_from_text(hf_text(value_of(part, &option_rate)), limit, err) != HF_OK) {
        hf_error_wrap(err, "--rate");
        return HF_INVALID;
    }
    if (read_amount(part, &option_cost, &limit->cost, err) != HF_OK ||
        read_amount(part, &option_burst, &limit->burst, err) != HF_OK)
        return HF_INVALID;
    if (has(part, &option_cost) && limit->cost == 0)
        limit->cost = HF_NO_COST;
    limit->smooth = has(part, &option_smooth);
    if (has(part, &option_burst) && !limit->smooth)
        return hf_fail(err, HF_INVALID, "--burst needs --smooth: give both");
    if (has(part, &option_burst) && limit->burst == 0)
        return hf_fail(err, HF_INVALID, "--burst is 0: give at least 1, or leave it out");
    return HF_OK;
}

/* There is a limit for each operand. */
static enum hf_status read_limits(struct job *job, struct hf_rate_limit **limits,
                                  struct hf_error *err)
{
    *limits = hf_arena_alloc(&job->arena, job->operand_count * sizeof(**limits));
    for (size_t i = 0; i < job->operand_count; i++) {
        struct hf_rate_limit *limit = &(*limits)[i];
        struct job part = narrow_to_key(job, i);
        *limit = (struct hf_rate_limit){0};
        if (read_key(job, i, &limit->key, err) != HF_OK || refuse_repeats(&part, err) != HF_OK ||
            read_terms(&part, limit, err) != HF_OK) {
            if (job->operand_count > 1)
                hf_error_wrap(err, "limit %zu", i + 1);
            return HF_INVALID;
        }
    }
    return HF_OK;
}

static void print_answer_json(const struct hf_limit_answer *answer, struct hf_slice key)
{
    json_t *object = json_pack("{s:b}", "allowed", answer->allowed);
    set_bytes(object, "key", key);
    set_count(object, "limit", answer->limit);
    set_count(object, "remaining", answer->remaining);
    json_object_set_new(object, "retry_after_ms",
                        answer->retry_after_ms == HF_NEVER
                            ? json_null()
                            : json_integer((json_int_t)answer->retry_after_ms));
    set_count(object, "reset_ms", answer->reset_ms);
    set_count(object, "which", answer->which);
    print_json(object, "\n");
}

static void print_answer_text(const struct hf_limit_answer *answer, struct hf_slice key)
{
    fputs(answer->allowed ? "allowed key=" : "denied key=", stdout);
    print_word(key);
    printf(" limit=%" PRIu64 " remaining=%" PRIu64 " reset=%s", answer->limit, answer->remaining,
           format_duration(answer->reset_ms).text);
    if (answer->retry_after_ms == HF_NEVER)
        fputs(" retry-after=never", stdout);
    else if (!answer->allowed)
        printf(" retry-after=%s", format_duration(answer->retry_after_ms).text);
    putchar('\n');
}

typedef enum hf_status ask_fn(struct hf_client *client, const struct hf_rate_limit *limits,
                              size_t count, const struct hf_call_options *options,
                              struct hf_limit_answer *answer, struct hf_error *err);

static enum hf_status ask_and_print(struct job *job, ask_fn *ask, struct hf_error *err)
{
    struct hf_rate_limit *limits;
    if (read_limits(job, &limits, err) != HF_OK)
        return HF_INVALID;

    struct hf_limit_answer answer;
    enum hf_status status = ask(use_client(job), limits, job->operand_count, NULL, &answer, err);
    if (status != HF_OK)
        return status;
    if (answer.which >= job->operand_count)
        return hf_fail(err, HF_CORRUPT, "the answer is about a limit that was not named");
    (job->json ? print_answer_json : print_answer_text)(&answer, limits[answer.which].key);
    if (answer.allowed)
        return HF_OK;
    if (answer.retry_after_ms == HF_NEVER)
        return hf_fail(err, HF_NOT_FOUND,
                       "denied for good: the cost is above the limit of %" PRIu64, answer.limit);
    return hf_fail(err, HF_NOT_FOUND, "denied: try again in %s",
                   format_duration(answer.retry_after_ms).text);
}

static enum hf_status run_limit_take(struct job *job, struct hf_error *err)
{
    return ask_and_print(job, hf_limit_take, err);
}

static const struct command limit_take_command = {
    .name = "limit take",
    .operands = "KEY --rate RATE ...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options =
        OPTIONS(&option_rate, &option_cost, &option_smooth, &option_burst, &option_key_base64),
    .summary = "Take from limits, if all have room",
    .details = "Exits 0 if it is allowed, and 1 if it is denied. To take several together, all\n"
               "or none, follow each key with its own options:\n"
               "  holdfast limit take ada --rate 1GB/d --cost 25MB 203.0.113.9 --rate 10/s",
    .run = run_limit_take,
};

static enum hf_status run_limit_peek(struct job *job, struct hf_error *err)
{
    return ask_and_print(job, hf_limit_peek, err);
}

static const struct command limit_peek_command = {
    .name = "limit peek",
    .operands = "KEY --rate RATE ...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options =
        OPTIONS(&option_rate, &option_cost, &option_smooth, &option_burst, &option_key_base64),
    .summary = "Say whether a take would be allowed",
    .details = "Takes nothing. Exits 1 if it would be denied.",
    .run = run_limit_peek,
};

static enum hf_status run_limit_reset(struct job *job, struct hf_error *err)
{
    struct hf_rate_limit *limits;
    if (read_limits(job, &limits, err) != HF_OK)
        return HF_INVALID;

    uint64_t in_use;
    enum hf_status status =
        hf_limit_reset(use_client(job), limits, job->operand_count, NULL, &in_use, err);
    if (status == HF_OK)
        print_count(job, "reset", in_use);
    return status;
}

static const struct command limit_reset_command = {
    .name = "limit reset",
    .operands = "KEY --rate RATE ...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_rate, &option_smooth, &option_key_base64),
    .summary = "Forget what was taken",
    .details = "Prints how many of the limits were in use, which may be 0.",
    .run = run_limit_reset,
};

const struct command limit_command = {
    .name = "limit",
    .operands = "COMMAND",
    .summary = "Take from rate limits",
    .details = "A limit needs no setting up. It is known by its key, its rate's window and\n"
               "whether it is smooth. Unless smooth, it never allows more than N in any window.",
    .family = COMMANDS(&limit_take_command, &limit_peek_command, &limit_reset_command),
};
