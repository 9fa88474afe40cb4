/* Commands as the steps of a larger request on the primary: a transaction, or a script.
 *
 * Each step has its own reply, and sees the changes of those before it. One that fails takes back
 * only its own, unless its row says `fails_whole`. They share the request's limits on time and
 * effects, and passing one of those ends the request. Private to this folder. */
#pragma once

#include "server/commands/command.h"

enum hf_steps_kind {
    HF_STEPS_TRANSACTION,
    HF_STEPS_SCRIPT,
    HF_STEPS_READING_SCRIPT, /* Its steps may not write. */
};

/* It owns nothing. */
struct hf_steps {
    struct hf_call *call;
    enum hf_steps_kind kind;
    struct hf_login login; /* A step's SELECT lasts for the steps after it. */
};

/* Starts the request's clock, unless that is running. */
struct hf_steps hf_steps_begin(struct hf_call *call, enum hf_steps_kind kind);

/* Checks and runs `words`, which are not empty, and answers into `reply`: an empty one of any
 * encoder and dialect. Returns false if the request is past a limit, or fails whole: its own reply
 * is then that error, which undoes every step, and its handler must return without setting
 * `keeps_changes`. */
bool hf_step_run(struct hf_steps *steps, struct hf_words words, struct hf_reply *reply);

/* Returns false, as above, if the request's time is up. It reads the clock. */
bool hf_steps_have_time(struct hf_steps *steps);

/* Whether a command that was admitted may be queued for EXEC. If not, it writes the error. */
bool hf_check_transaction_step(const struct hf_command *command, struct hf_words words,
                               struct hf_reply *reply);
