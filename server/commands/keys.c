/* Commands on whole keys and whole databases. */
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/limits/limits.h"
#include "server/commands/spaces/spaces.h"

void hf_run_del(struct hf_call *call)
{
    int64_t count = 0;
    for (size_t at = 1; hf_call_goes_on(call, at); at++)
        count +=
            hf_call_delete(call, hf_word(call, at)) || hf_throttle_forget(call, hf_word(call, at));
    hf_reply_integer(call->reply, count);
}

void hf_run_exists(struct hf_call *call)
{
    int64_t count = 0;
    for (size_t at = 1; hf_call_goes_on(call, at); at++) {
        struct hf_item item;
        count += hf_call_peek(call, hf_word(call, at), &item);
    }
    hf_reply_integer(call->reply, count);
}

void hf_run_touch(struct hf_call *call)
{
    for (size_t at = 1; hf_call_goes_on(call, at); at++)
        hf_spaces_touch(call->host->spaces, call->txn, call->database, hf_word(call, at));
    hf_run_exists(call);
}

void hf_run_dbsize(struct hf_call *call)
{
    hf_reply_integer(call->reply, (int64_t)hf_txn_count(call->txn, call->database));
}

/* ASYNC and SYNC are the same here: the keys go at once, and their space later. */
static void flush(struct hf_call *call, unsigned first_database, unsigned last_database)
{
    size_t count = hf_word_is(call, 1, "async") || hf_word_is(call, 1, "sync") ? 2 : 1;
    if (call->words.count != count) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    for (unsigned database = first_database; database <= last_database; database++)
        hf_txn_flush(call->txn, database);
    hf_reply_simple(call->reply, "OK");
}

void hf_run_flushdb(struct hf_call *call)
{
    flush(call, call->database, call->database);
}

void hf_run_flushall(struct hf_call *call)
{
    flush(call, 0, HF_DATABASE_COUNT - 1);
}
