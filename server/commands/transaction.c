#include "server/commands/transaction.h"

#include "base/clock.h"
#include "server/commands/call.h"
#include "server/commands/steps.h"
#include "server/commands/table.h"
#include "server/commands/users/permits.h"

#define NATIVE_REMEDY "use HF.BATCH and versions"

static void drop_queue(struct hf_transaction *transaction)
{
    hf_buffer_free(&transaction->steps);
    hf_buffer_free(&transaction->own_steps);
    transaction->gap_count = 0;
    transaction->has_spent_watches = false;
}

static void leave_multi(struct hf_transaction *transaction)
{
    transaction->is_open = transaction->is_doomed = transaction->writes = false;
    transaction->command_count = transaction->word_count = 0;
}

static void unwatch(struct hf_transaction *transaction)
{
    if (transaction->watch_count > 0)
        transaction->abandoned_round = transaction->watch_round;
    transaction->watch_count = 0;
}

void hf_transaction_discard(struct hf_transaction *transaction)
{
    drop_queue(transaction);
    leave_multi(transaction);
    unwatch(transaction);
}

static void doom(struct hf_transaction *transaction)
{
    transaction->is_doomed = true;
    drop_queue(transaction);
}

/* Returns how many came before it. EXEC succeeds only if the primary has had them all. */
static uint64_t count_watch(struct hf_transaction *transaction)
{
    transaction->watch_round += transaction->watch_count == 0;
    return transaction->watch_count++;
}

void hf_transaction_on_refusal(struct hf_call *call)
{
    struct hf_transaction *transaction = &call->login->transaction;
    if (hf_word_is(call, 0, "exec") && call->words.count > 1) {
        hf_transaction_discard(transaction);
        hf_reply_error(call->reply, HF_INVALID,
                       "EXECABORT Transaction discarded because of: wrong number of arguments for "
                       "'exec' command");
    } else if (transaction->is_open) {
        doom(transaction);
    } else if (hf_word_is(call, 0, "watch") && call->words.count > 1) {
        count_watch(transaction); /* It was refused, so none of its keys is watched. */
    }
}

/* A transaction has the limits of one request. */
static bool check_room(const struct hf_transaction *transaction, struct hf_call *call)
{
    size_t size = hf_buffer_size(&transaction->steps) + hf_buffer_size(&transaction->own_steps);
    for (size_t at = 0; at < call->words.count; at++)
        size += sizeof(uint32_t) + hf_word(call, at).size;
    if (size <= HF_REQUEST_LIMIT && transaction->word_count + call->words.count <= HF_WORD_LIMIT)
        return true;
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR a transaction may have at most %zu MiB and %zu words: split it",
                   HF_REQUEST_LIMIT / HF_MIB, HF_WORD_LIMIT);
    return false;
}

static void add_step(struct hf_transaction *transaction, const struct hf_command *command,
                     struct hf_words words)
{
    bool leaves_gap = command->access == HF_ACCESS_CONNECTION && !command->in_steps;
    hf_words_put(&transaction->steps, leaves_gap ? (struct hf_words){0} : words);
    /* SELECT runs twice: for the steps after it, and for the connection. */
    if (leaves_gap || command->run == hf_run_select)
        hf_words_put(&transaction->own_steps, words);
    transaction->gap_count += leaves_gap;
    transaction->writes |= command->access == HF_ACCESS_WRITE;
    transaction->command_count++;
    transaction->word_count += words.count;
}

void hf_transaction_queue(const struct hf_command *command, struct hf_call *call)
{
    struct hf_transaction *transaction = &call->login->transaction;
    if (!hf_check_transaction_step(command, call->words, call->reply) ||
        !check_room(transaction, call)) {
        doom(transaction);
        return;
    }
    if (!transaction->is_doomed)
        add_step(transaction, command, call->words);
    hf_reply_simple(call->reply, "QUEUED");
}

void hf_run_multi(struct hf_call *call)
{
    struct hf_transaction *transaction = &call->login->transaction;
    if (transaction->is_open) {
        hf_reply_error(call->reply, HF_INVALID, "ERR MULTI calls can not be nested");
    } else if (hf_check_resp(call, NATIVE_REMEDY)) {
        transaction->is_open = true;
        hf_reply_simple(call->reply, "OK");
    }
}

void hf_run_discard(struct hf_call *call)
{
    if (!call->login->transaction.is_open) {
        hf_reply_error(call->reply, HF_INVALID, "ERR DISCARD without MULTI");
        return;
    }
    hf_transaction_discard(&call->login->transaction);
    hf_reply_simple(call->reply, "OK");
}

void hf_run_watch(struct hf_call *call)
{
    struct hf_transaction *transaction = &call->login->transaction;
    if (transaction->is_open) {
        hf_reply_error(call->reply, HF_INVALID, "ERR WATCH inside MULTI is not allowed");
        return;
    }
    if (!hf_check_resp(call, NATIVE_REMEDY))
        return;
    uint64_t earlier_count = count_watch(transaction);
    size_t key_count = call->words.count - 1;
    struct hf_slice *words = hf_call_hand_on(call, HF_INTERNAL_WATCH, 3 + key_count);
    words[1] = hf_call_decimal(call, transaction->watch_round);
    words[2] = hf_call_decimal(call, earlier_count);
    memcpy(words + 3, call->words.at + 1, key_count * sizeof(*words));
}

void hf_run_unwatch(struct hf_call *call)
{
    unwatch(&call->login->transaction);
    hf_reply_simple(call->reply, "OK");
}

static void hand_on(struct hf_transaction *transaction, struct hf_call *call)
{
    struct hf_slice *words =
        hf_call_hand_on(call, transaction->writes ? HF_INTERNAL_EXEC : HF_INTERNAL_EXEC_READING, 4);
    words[1] = hf_call_decimal(call, transaction->watch_round);
    words[2] = hf_call_decimal(call, transaction->watch_count);
    words[3] = hf_arena_copy(call->arena, hf_buffer_view(&transaction->steps));
    hf_buffer_free(&transaction->steps);
    transaction->has_spent_watches = transaction->watch_count > 0;
    transaction->watch_count = 0;
    leave_multi(transaction);
}

void hf_run_exec(struct hf_call *call)
{
    struct hf_transaction *transaction = &call->login->transaction;
    if (!transaction->is_open) {
        hf_reply_error(call->reply, HF_INVALID, "ERR EXEC without MULTI");
    } else if (transaction->is_doomed) {
        hf_transaction_discard(transaction);
        hf_reply_error(call->reply, HF_INVALID,
                       "EXECABORT Transaction discarded because of previous errors.");
    } else {
        hand_on(transaction, call);
    }
}

/* The primary's array, from which the part before each gap is taken in turn. */
struct array {
    struct hf_slice rest;
    struct hf_reader gaps;
};

static void copy_up_to_gap(struct array *array, struct hf_reply *reply)
{
    size_t size = hf_min(hf_take_u32(&array->gaps), array->rest.size);
    hf_reply_encoded(reply, hf_slice_of(array->rest.data, size));
    array->rest = hf_slice_skip(array->rest, size);
}

static void run_own_step(const struct hf_command *command, struct hf_call *step)
{
    /* The others' changes are made, so running out of time cannot stop the transaction now. */
    if (command->run != hf_run_select && hf_clock_us() >= step->stop_at_us)
        hf_reply_out_of_time(step, "the transaction", "this command did not run");
    else
        hf_run_if_permitted(command, step);
    if (step->handed_on.count > 0)
        hf_reply_error(step->reply, HF_INVALID, "ERR Command not allowed inside a transaction");
}

static void run_own_steps(struct hf_call *call, struct hf_slice steps, struct array array)
{
    struct hf_buffer out = {0};
    (void)hf_call_stop_at_us(call);
    for (struct hf_reader reader = {.rest = steps}; reader.rest.size > 0;) {
        struct hf_reply reply = {call->reply->encoder, call->login->dialect, .out = &out};
        struct hf_call step = *call;
        step.reply = &reply;
        bool taken = hf_words_take(&reader, call->arena, &step.words);
        HF_ASSERT(taken);
        const struct hf_command *command = hf_command_of(step.words);
        hf_buffer_clear(&out);
        run_own_step(command, &step);
        if (!command->in_steps) {
            copy_up_to_gap(&array, call->reply);
            hf_reply_encoded(call->reply, hf_buffer_view(&out));
        }
    }
    hf_reply_encoded(call->reply, array.rest);
    hf_buffer_free(&out);
}

static bool invites_retry(struct hf_slice reply)
{
    return hf_slice_starts_with(reply, HF_LITERAL("-MASTERDOWN ")) ||
           hf_slice_starts_with(reply, HF_LITERAL("-TRYAGAIN "));
}

void hf_transaction_finish(struct hf_call *call, struct hf_slice primary_reply)
{
    struct hf_transaction *transaction = &call->login->transaction;
    size_t gaps_size = transaction->gap_count * sizeof(uint32_t);
    bool has_run = hf_slice_starts_with(primary_reply, HF_LITERAL("*")) &&
                   !hf_slice_starts_with(primary_reply, HF_LITERAL("*-")) &&
                   primary_reply.size > gaps_size;
    if (has_run) {
        size_t size = primary_reply.size - gaps_size;
        struct array array = {hf_slice_of(primary_reply.data, size),
                              {.rest = hf_slice_skip(primary_reply, size)}};
        run_own_steps(call, hf_buffer_view(&transaction->own_steps), array);
        if (hf_call_failed(call))
            hf_reply_error(call->reply, HF_TOO_LARGE,
                           "ERR the transaction was applied, but its reply is larger than %zu MiB",
                           HF_REPLY_LIMIT / HF_MIB);
    } else if (transaction->has_spent_watches && invites_retry(primary_reply)) {
        /* Sent again as it was, the transaction would run with nothing watched. */
        hf_reply_error(call->reply, HF_REFUSED, "EXECABORT Transaction discarded because of: %.*s",
                       (int)(primary_reply.size - strlen("-\r\n")), primary_reply.data + 1);
    } else {
        hf_reply_encoded(call->reply, primary_reply);
    }
    drop_queue(transaction);
}
