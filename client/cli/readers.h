/* Reads the operands and options that several commands have. Each failure is HF_INVALID. */
#pragma once

#include "client/cli/tool.h"

static inline bool has(const struct job *job, enum option_id option)
{
    return job->invocation->options[option] != NULL;
}

/* Refuses --raw with --json. */
enum hf_status check_raw(const struct job *job, struct hf_error *err);

/* The next three leave the result alone if the option is absent. */
enum hf_status read_duration(const struct job *job, enum option_id option, uint64_t least_ms,
                             uint64_t most_ms, uint64_t *duration_ms, struct hf_error *err);
/* Refuses empty text, which an unset shell variable gives and the library takes for none. */
enum hf_status read_text(const struct job *job, enum option_id option, struct hf_slice *text,
                         struct hf_error *err);
/* The same, without the white space around it. */
enum hf_status read_word(const struct job *job, enum option_id option, struct hf_slice *word,
                         struct hf_error *err);

enum hf_status read_version(const char *text, struct hf_version *version, struct hf_error *err);
enum hf_status read_delta(const char *text, int64_t *delta, struct hf_error *err);
enum hf_status read_token(const char *text, uint64_t *token, struct hf_error *err);
