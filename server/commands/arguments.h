/* Reading a command's words in turn. Private to this folder and those in it.
 *
 * A function that fails has written the reply. No error of its own quotes a word, which may be a
 * session's id or a password that is out of place. Threads: the event loop's. */
#pragma once

#include "server/commands/call.h"

/* The words from `at` up to `end`, which a handler takes from the front. */
struct hf_arguments {
    struct hf_call *call;
    size_t at;
    size_t end;
};

static inline struct hf_arguments hf_arguments_from(struct hf_call *call, size_t at)
{
    return (struct hf_arguments){call, at, call->words.count};
}

/* Whether words are left, and nothing has failed. */
static inline bool hf_arguments_go_on(const struct hf_arguments *arguments)
{
    return arguments->at < arguments->end && !hf_call_failed(arguments->call);
}

/* Takes the next word if it is `keyword` and at least `operand_count` more follow. Never fails. */
bool hf_take_keyword(struct hf_arguments *arguments, const char *keyword, size_t operand_count);

/* These take a word that the caller knows is there. */
struct hf_slice hf_take_word(struct hf_arguments *arguments);
bool hf_take_amount(struct hf_arguments *arguments, const char *name, uint64_t least, uint64_t most,
                    uint64_t *amount);

/* Takes the outcome of parsing a word, and answers a failure. */
bool hf_check_parsed(struct hf_call *call, enum hf_status status, const struct hf_error *err);

/* A syntax error if words are left. False too if the call has failed before. */
bool hf_arguments_finish(struct hf_arguments *arguments);
