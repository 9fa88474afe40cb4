/* HF.BATCH n word... [n word...]...: several commands in one transaction, all or none. */
#include "server/commands/batch.h"

#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/call.h"
#include "server/commands/table.h"
#include "server/commands/users/rights.h"
#include "server/storage/journal.h"

bool hf_batch_split(struct hf_words batch, size_t *at, struct hf_words *words)
{
    uint64_t count;
    if (!hf_parse_u64(batch.at[*at], &count) || count == 0 || count >= batch.count - *at)
        return false;
    *words = (struct hf_words){batch.at + *at + 1, count};
    *at += 1 + count;
    return true;
}

static bool take_words(struct hf_call *call, size_t *at, struct hf_words *words)
{
    if (hf_batch_split(call->words, at, words))
        return true;
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR expected the number of a command's words, and then that many");
    return false;
}

size_t hf_batch_next_id(struct hf_words batch, size_t *place)
{
    *place = hf_max(*place, 1);
    for (struct hf_words words; *place < batch.count && hf_batch_split(batch, place, &words);) {
        const struct hf_command *command = hf_command_of(words);
        if (command != NULL && command->id_word != 0 && command->id_word < words.count)
            return (size_t)(words.at - batch.at) + command->id_word;
    }
    return 0;
}

static bool check_allowed(struct hf_reply *reply, const struct hf_command *command,
                          struct hf_words words)
{
    bool lasts_for_batch = command->run == hf_run_select || command->run == hf_run_client_no_touch;
    if ((command->access == HF_ACCESS_CONNECTION && !lasts_for_batch) ||
        command->run == hf_run_hf_batch || command->issues_id ||
        (command->needs & HF_MAY_ADMIN) != 0)
        hf_reply_error(reply, HF_INVALID, "ERR '%s' is not allowed in a batch", command->name);
    else if (hf_command_wait_ms(command, words) > 0)
        hf_reply_error(reply, HF_INVALID, "ERR '%s' cannot wait in a batch", command->name);
    return reply->status == HF_OK;
}

/* Checks all that can be checked without the data. Returns how many commands there are, or 0. */
static size_t admit_commands(struct hf_call *call)
{
    for (size_t at = 1; at < call->words.count;) {
        call->reply->batch_step++;
        struct hf_words words;
        if (!take_words(call, &at, &words))
            return 0;
        const struct hf_command *command = hf_command_admit(words, true, call->reply);
        if (command == NULL || !check_allowed(call->reply, command, words))
            return 0;
    }
    return call->reply->batch_step;
}

/* Each runs on a fresh copy of the call, so that what one sets there does not reach the next. */
static void run_command(struct hf_call *call, struct hf_words words, struct hf_login *login)
{
    const struct hf_command *command = hf_command_of(words);
    struct hf_call step = *call;
    step.words = words;
    step.login = login;
    step.database = login->database;
    hf_txn_mute_reads(call->txn, login->no_touch);
    hf_command_run(command, &step);
    hf_txn_mute_reads(call->txn, false);
    call->fails_whole = step.fails_whole;
    /* That has undone the whole batch, and then logged the end of a session that was overdue. */
    call->keeps_changes = call->reply->status == HF_NOT_FOUND && command->id_word != 0;
}

static void run_commands(struct hf_call *call, uint64_t stop_at_us)
{
    struct hf_login login = {.database = call->database}; /* Within this batch. */
    call->reply->batch_step = 0;
    for (size_t at = 1; at < call->words.count && !hf_call_failed(call);) {
        call->reply->batch_step++;
        struct hf_words words;
        if (hf_clock_us() >= stop_at_us)
            hf_reply_out_of_time(call, "HF.BATCH", "send smaller batches");
        else if (take_words(call, &at, &words))
            run_command(call, words, &login);
    }
}

void hf_run_hf_batch(struct hf_call *call)
{
    uint64_t stop_at_us = hf_call_stop_at_us(call);
    size_t count = admit_commands(call);
    if (count > 0) {
        hf_reply_array(call->reply, count);
        run_commands(call, stop_at_us);
    }
    call->reply->batch_step = 0;
}
