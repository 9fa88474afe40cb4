#include "client/cli/readers.h"

#include <inttypes.h>

#include "base/parse.h"
#include "client/cli/encoding.h"

#define HOUR_MS UINT64_C(3600000)

const struct tool_option option_key_base64 = {"--key-base64", NULL,
                                              "the key or prefix is given in base64"};
const struct tool_option option_outage_wait = {"--wait", "DURATION",
                                               "for an outage to end (default 30s)"};

enum hf_status read_key(struct job *job, size_t operand, struct hf_slice *key, struct hf_error *err)
{
    *key = hf_text(operand < job->operand_count ? job->operands[operand] : "");
    if (has(job, &option_key_base64) && !decode_base64(*key, &job->arena, key))
        return hf_fail(err, HF_INVALID, "the key is not base64: give it as --json prints it");
    return HF_OK;
}

struct hf_slice *slices_of_operands(struct job *job, size_t first)
{
    struct hf_slice *slices =
        hf_arena_alloc(&job->arena, (job->operand_count + 1) * sizeof(*slices));
    for (size_t i = first; i < job->operand_count; i++)
        slices[i - first] = hf_text(job->operands[i]);
    return slices;
}

enum hf_status check_raw(const struct job *job, const struct tool_option *raw, struct hf_error *err)
{
    if (job->json && has(job, raw))
        return hf_fail(err, HF_INVALID, "--raw and --json exclude each other: give only one");
    return HF_OK;
}

enum hf_status read_count(const struct job *job, const struct tool_option *option, uint64_t most,
                          uint64_t *count, struct hf_error *err)
{
    const char *text = value_of(job, option);
    if (text == NULL ||
        (hf_parse_u64(hf_slice_trim(hf_text(text)), count) && *count >= 1 && *count <= most))
        return HF_OK;
    return hf_fail(err, HF_INVALID, "%s is '%.64s': give a whole number from 1 to %" PRIu64,
                   option->name, text, most);
}

enum hf_status read_duration(const struct job *job, const struct tool_option *option,
                             uint64_t least_ms, uint64_t most_ms, uint64_t *duration_ms,
                             struct hf_error *err)
{
    const char *name = option->name;
    if (!has(job, option))
        return HF_OK;
    if (hf_parse_duration(value_of(job, option), duration_ms, err) != HF_OK) {
        hf_error_wrap(err, "%s", name);
        return HF_INVALID;
    }
    if (*duration_ms >= least_ms && *duration_ms <= most_ms)
        return HF_OK;
    uint64_t hours = most_ms / HOUR_MS;
    return hf_fail(err, HF_INVALID, "%s is out of range: give %" PRIu64 "ms to %" PRIu64 "%c", name,
                   least_ms, hours > 24 ? hours / 24 : hours, hours > 24 ? 'd' : 'h');
}

static enum hf_status refuse_empty(const struct tool_option *option, struct hf_slice text,
                                   struct hf_error *err)
{
    if (text.size == 0)
        return hf_fail(err, HF_INVALID, "%s is empty: write %s %s", option->name, option->name,
                       option->argument);
    return HF_OK;
}

enum hf_status read_text(const struct job *job, const struct tool_option *option,
                         struct hf_slice *text, struct hf_error *err)
{
    if (!has(job, option))
        return HF_OK;
    *text = hf_text(value_of(job, option));
    return refuse_empty(option, *text, err);
}

enum hf_status read_word(const struct job *job, const struct tool_option *option,
                         struct hf_slice *word, struct hf_error *err)
{
    if (!has(job, option))
        return HF_OK;
    *word = hf_slice_trim(hf_text(value_of(job, option)));
    return refuse_empty(option, *word, err);
}

static enum hf_status parse_setting(struct hf_slice text, enum setting_kind kind, uint64_t *setting,
                                    struct hf_error *err)
{
    *setting = 0;
    if (hf_slice_is_word(text, "off") || hf_slice_is_word(text, "none"))
        return HF_OK;
    switch (kind) {
    case SETTING_SIZE: return hf_parse_size_slice(text, setting, err);
    case SETTING_DURATION: return hf_parse_duration_slice(text, setting, err);
    case SETTING_COUNT: break;
    }
    if (hf_parse_u64(text, setting) && *setting <= INT64_MAX)
        return HF_OK;
    return hf_fail(err, HF_INVALID, "'%.*s' is not a count: write it like 5 or 100000",
                   (int)hf_min(text.size, 64), text.data);
}

enum hf_status read_setting(const struct job *job, const struct tool_option *option,
                            enum setting_kind kind, uint64_t *setting, struct hf_error *err)
{
    if (!has(job, option))
        return HF_OK;
    if (parse_setting(hf_slice_trim(hf_text(value_of(job, option))), kind, setting, err) != HF_OK) {
        hf_error_wrap(err, "%s", option->name);
        return HF_INVALID;
    }
    if (*setting == 0)
        *setting = HF_OFF;
    return HF_OK;
}

enum hf_status read_version(const char *text, struct hf_version *version, struct hf_error *err)
{
    if (!hf_version_from_text(hf_slice_trim(hf_text(text)), version))
        return hf_fail(err, HF_INVALID,
                       "'%.64s' is not a version: give one from `get --json`, like 3.1042", text);
    return HF_OK;
}

enum hf_status read_delta(const char *text, int64_t *delta, struct hf_error *err)
{
    struct hf_slice digits = hf_slice_trim(hf_text(text));
    if (digits.size > 1 && digits.data[0] == '+' && digits.data[1] != '-')
        digits = hf_slice_skip(digits, 1);
    if (!hf_parse_i64(digits, delta))
        return hf_fail(err, HF_INVALID, "'%.64s' is not a 64-bit integer: write it like 5 or -5",
                       text);
    return HF_OK;
}

enum hf_status read_token(const char *text, uint64_t *token, struct hf_error *err)
{
    if (!hf_parse_u64(hf_slice_trim(hf_text(text)), token) || *token == 0 || *token > INT64_MAX)
        return hf_fail(err, HF_INVALID,
                       "'%.64s' is not a token: give the number that taking the lock printed",
                       text);
    return HF_OK;
}

enum hf_status read_standard_input(struct job *job, const char *what, size_t limit,
                                   struct hf_slice *input, struct hf_error *err)
{
    const size_t step = 64 * HF_KIB;
    while (!feof(stdin)) {
        hf_buffer_commit(&job->input, fread(hf_buffer_reserve(&job->input, step), 1, step, stdin));
        if (ferror(stdin))
            return hf_fail_errno(err, HF_IO, "read standard input");
        if (hf_buffer_size(&job->input) > limit)
            return hf_fail(err, HF_TOO_LARGE, "%s is too large: keep it to %zu bytes", what, limit);
    }
    *input = hf_buffer_view(&job->input);
    return HF_OK;
}
