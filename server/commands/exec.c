/* WATCH and EXEC on the primary, as a client's member hands them on (docs/protocols.md). */
#include "server/commands/call.h"
#include "server/commands/steps.h"
#include "server/commands/table.h"
#include "server/commands/watches.h"

static bool read_round(struct hf_call *call, struct hf_watch_round *round)
{
    uint64_t numbers[2];
    if (!hf_read_numbers(call, 1, numbers, HF_COUNT_OF(numbers)))
        return false;
    *round = (struct hf_watch_round){call->caller, numbers[0], numbers[1]};
    return true;
}

static void watch_key(struct hf_call *call, struct hf_slice key)
{
    struct hf_item item;
    bool exists = hf_txn_peek(call->txn, call->database, key, &item);
    enum hf_status status = hf_watches_add(call->host->watches, call->caller, call->database, key,
                                           exists ? &item : NULL);
    if (status == HF_TOO_LARGE)
        hf_reply_error(call->reply, status, "ERR a connection may watch at most %d keys",
                       HF_CONNECTION_WATCH_LIMIT);
    else if (status != HF_OK)
        hf_reply_error(call->reply, status,
                       "TRYAGAIN refused: the group's clients are watching %d keys, which is the "
                       "limit",
                       HF_WATCH_LIMIT);
}

/* hf:watch round earlier-watches key... */
void hf_run_internal_watch(struct hf_call *call)
{
    struct hf_watch_round round;
    if (!read_round(call, &round))
        return;
    hf_watches_continue(call->host->watches, round);
    for (size_t at = 3; hf_call_goes_on(call, at); at++)
        watch_key(call, hf_word(call, at));
    if (hf_call_failed(call))
        hf_watches_release(call->host->watches, call->caller, round.number);
    hf_reply_simple(call->reply, "OK");
}

static bool is_write(struct hf_words words)
{
    const struct hf_command *command = words.count > 0 ? hf_command_of(words) : NULL;
    return command != NULL && command->access == HF_ACCESS_WRITE;
}

/* Returns false if they are not what a member sends. */
static bool count_steps(struct hf_slice steps, bool may_write, struct hf_arena *arena,
                        size_t *count)
{
    *count = 0;
    for (struct hf_reader reader = {.rest = steps}; reader.rest.size > 0; ++*count) {
        struct hf_words words;
        hf_arena_reset(arena);
        if (!hf_words_take(&reader, arena, &words) || (!may_write && is_write(words)))
            return false;
    }
    return true;
}

/* A step with no words leaves a gap. After the array comes a u32 for each: how many bytes lie
 * between it and the gap before, or the start. */
static void run_steps(struct hf_call *call, struct hf_reader queue, struct hf_arena *arena)
{
    struct hf_steps steps = hf_steps_begin(call, HF_STEPS_TRANSACTION);
    struct hf_buffer out = {0};
    struct hf_buffer gaps = {0};
    size_t last_gap = 0;
    struct hf_words words;
    while (!hf_call_failed(call) && hf_words_take(&queue, arena, &words)) {
        struct hf_reply reply = {call->reply->encoder, call->reply->dialect, .out = &out};
        if (words.count == 0) {
            hf_put_u32(&gaps, (uint32_t)(hf_buffer_size(call->reply->out) - last_gap));
            last_gap = hf_buffer_size(call->reply->out);
        } else if (hf_step_run(&steps, words, &reply)) {
            hf_reply_encoded(call->reply, hf_buffer_view(&out));
        }
        hf_buffer_clear(&out);
        hf_arena_reset(arena);
    }
    hf_reply_encoded(call->reply, hf_buffer_view(&gaps));
    hf_buffer_free(&gaps);
    hf_buffer_free(&out);
}

/* hf:exec round watches steps */
static void exec(struct hf_call *call, bool may_write)
{
    struct hf_watch_round round;
    if (!read_round(call, &round))
        return;
    struct hf_arena arena = {0};
    size_t count;
    if (call->reply->dialect == HF_DIALECT_NATIVE ||
        !count_steps(hf_word(call, 3), may_write, &arena, &count)) {
        hf_reply_syntax_error(call->reply);
    } else if (round.watch_count > 0 &&
               !hf_watches_redeem(call->host->watches, round, call->now_ms)) {
        hf_reply_null_array(call->reply);
    } else {
        hf_reply_array(call->reply, count);
        run_steps(call, (struct hf_reader){.rest = hf_word(call, 3)}, &arena);
    }
    hf_arena_free(&arena);
}

void hf_run_internal_exec(struct hf_call *call)
{
    exec(call, true);
}

void hf_run_internal_exec_reading(struct hf_call *call)
{
    exec(call, false);
}
