/* Reads the operands and options that several commands have. Each failure is HF_INVALID, but
 * for those of standard input. */
#pragma once

#include "client/cli/tool.h"

#define DAY_MS UINT64_C(86400000)

extern const struct tool_option option_key_base64;

/* The --wait of commands that move much data, and its default. */
extern const struct tool_option option_outage_wait;
#define OUTAGE_WAIT_MS 30000

/* An operand that names a key or a prefix, as --key-base64 says. One that is left out is empty. */
enum hf_status read_key(struct job *job, size_t operand, struct hf_slice *key,
                        struct hf_error *err);

/* The operands from `first` on, in the job's arena. */
struct hf_slice *slices_of_operands(struct job *job, size_t first);

/* Refuses --raw with --json. */
enum hf_status check_raw(const struct job *job, const struct tool_option *raw,
                         struct hf_error *err);

/* The next four leave the result alone if the option is absent. */
enum hf_status read_count(const struct job *job, const struct tool_option *option, uint64_t most,
                          uint64_t *count, struct hf_error *err);
enum hf_status read_duration(const struct job *job, const struct tool_option *option,
                             uint64_t least_ms, uint64_t most_ms, uint64_t *duration_ms,
                             struct hf_error *err);
/* Refuses empty text, which an unset shell variable gives and the library takes for none. */
enum hf_status read_text(const struct job *job, const struct tool_option *option,
                         struct hf_slice *text, struct hf_error *err);
/* The same, without the white space around it. */
enum hf_status read_word(const struct job *job, const struct tool_option *option,
                         struct hf_slice *word, struct hf_error *err);

enum setting_kind {
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_DURATION
};

/* One that the group stores: HF_OFF for 0, "off" or "none", and left alone if it is absent. */
enum hf_status read_setting(const struct job *job, const struct tool_option *option,
                            enum setting_kind kind, uint64_t *setting, struct hf_error *err);

enum hf_status read_version(const char *text, struct hf_version *version, struct hf_error *err);
enum hf_status read_delta(const char *text, int64_t *delta, struct hf_error *err);
enum hf_status read_token(const char *text, uint64_t *token, struct hf_error *err);

/* *input lasts as long as the job. `what` names it in the message of HF_TOO_LARGE. */
enum hf_status read_standard_input(struct job *job, const char *what, size_t limit,
                                   struct hf_slice *input, struct hf_error *err);
