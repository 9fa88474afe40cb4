#include "server/commands/steps.h"

#include "base/clock.h"
#include "server/commands/call.h"
#include "server/commands/table.h"

struct hf_steps hf_steps_begin(struct hf_call *call, enum hf_steps_kind kind)
{
    (void)hf_call_stop_at_us(call);
    return (struct hf_steps){call, kind, {.authenticated = true, .database = call->database}};
}

bool hf_steps_have_time(struct hf_steps *steps)
{
    if (hf_clock_us() < hf_call_stop_at_us(steps->call))
        return true;
    hf_reply_out_of_time(steps->call,
                         steps->kind == HF_STEPS_TRANSACTION ? "the transaction" : "the script",
                         "nothing changed, so do less at a time or raise the limit");
    return false;
}

/* Only the member that a client is connected to may see an id, and a step cannot be parked. */
static bool needs_a_request_of_its_own(const struct hf_command *command, struct hf_words words)
{
    size_t place = 0;
    return command->id_word != 0 || command->issues_id ||
           hf_command_next_id(command, words, &place) != 0 ||
           hf_command_wait_ms(command, words) > 0;
}

bool hf_check_transaction_step(const struct hf_command *command, struct hf_words words,
                               struct hf_reply *reply)
{
    if (!command->not_in_transactions && !needs_a_request_of_its_own(command, words))
        return true;
    hf_reply_error(reply, HF_INVALID, "ERR Command not allowed inside a transaction");
    return false;
}

static bool runs_on_primary(const struct hf_command *command)
{
    return command->access != HF_ACCESS_CONNECTION || command->in_steps;
}

static const struct hf_command *admit_to_transaction(struct hf_words words, struct hf_reply *reply)
{
    const struct hf_command *command = hf_command_admit(words, true, reply);
    if (command == NULL || !hf_check_transaction_step(command, words, reply))
        return NULL;
    if (runs_on_primary(command))
        return command;
    hf_reply_error(reply, HF_INVALID, "ERR the primary cannot run '%s' for another member",
                   command->name);
    return NULL;
}

static const struct hf_command *admit_to_script(enum hf_steps_kind kind, struct hf_words words,
                                                struct hf_reply *reply)
{
    const struct hf_command *command = hf_command_of(words);
    const char *refusal = NULL;
    if (command == NULL)
        refusal = "Unknown Redis command called from script";
    else if (!hf_command_takes(command, words.count))
        refusal = "Wrong number of args calling Redis command from script";
    else if (command->not_in_scripts || !runs_on_primary(command) ||
             needs_a_request_of_its_own(command, words))
        refusal = "This Redis command is not allowed from script";
    else if (kind == HF_STEPS_READING_SCRIPT && command->access == HF_ACCESS_WRITE)
        refusal = "Write commands are not allowed from read-only scripts.";
    else
        return hf_command_admit(words, true, reply);
    hf_reply_error(reply, HF_INVALID, "ERR %s", refusal);
    return NULL;
}

/* Returns whether it failed in a way that ends the request. */
static bool run(struct hf_steps *steps, const struct hf_command *command, struct hf_words words,
                struct hf_reply *reply)
{
    struct hf_txn_mark mark;
    hf_txn_mark(steps->call->txn, &mark);
    steps->login.dialect = reply->dialect;

    struct hf_call step = *steps->call;
    step.words = words;
    step.reply = reply;
    step.login = &steps->login;
    step.database = steps->login.database;
    step.keeps_changes = false;
    step.mark = &mark;
    hf_command_run(command, &step);
    return step.fails_whole;
}

/* Makes a step's error the request's own. */
static void fail_whole(struct hf_steps *steps, const struct hf_command *command,
                       struct hf_words words, const struct hf_reply *failure)
{
    struct hf_call *call = steps->call;
    if (failure->encoder == call->reply->encoder) {
        call->reply->status = failure->status;
        hf_buffer_clear(call->reply->out);
        hf_buffer_append(call->reply->out, hf_buffer_view(failure->out));
    } else {
        /* A script's step changed nothing, so it fails again, in the request's encoding. */
        run(steps, command, words, call->reply);
    }
    HF_ASSERT(hf_call_failed(call));
    call->fails_whole = true;
}

bool hf_step_run(struct hf_steps *steps, struct hf_words words, struct hf_reply *reply)
{
    const struct hf_command *command = steps->kind == HF_STEPS_TRANSACTION
                                           ? admit_to_transaction(words, reply)
                                           : admit_to_script(steps->kind, words, reply);
    if (command != NULL && run(steps, command, words, reply)) {
        fail_whole(steps, command, words, reply);
        return false;
    }
    return hf_check_txn(steps->call) && hf_steps_have_time(steps);
}
