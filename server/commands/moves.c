/* Giving a key of any type another name or database, or a copy. */
#include "server/commands/elements.h"
#include "server/commands/handlers.h"

static bool exists(struct hf_call *call, unsigned database, struct hf_slice key)
{
    struct hf_item item;
    return hf_txn_peek(call->txn, database, key, &item);
}

/* Returns whether the name is free now. What takes it is a new key, to keyspace events too. */
static bool make_room(struct hf_call *call, unsigned database, struct hf_slice key,
                      bool may_replace)
{
    if (may_replace)
        hf_txn_delete(call->txn, database, key);
    return may_replace || !exists(call, database, key);
}

/* Both ends are meant: a final delete holds for the old name, and does not bar the new. */
static void move(struct hf_call *call, unsigned to_database, struct hf_slice to)
{
    hf_txn_move(call->txn, call->database, hf_word(call, 1), to_database, to);
    hf_txn_note(call->txn, HF_DEED_DISMISS, call->database, hf_word(call, 1));
    hf_txn_note(call->txn, HF_DEED_CLAIM, to_database, to);
}

/* Returns whether the key was renamed. */
static bool rename_key(struct hf_call *call, bool may_replace)
{
    struct hf_slice from = hf_word(call, 1);
    struct hf_slice to = hf_word(call, 2);
    if (!exists(call, call->database, from)) {
        hf_reply_error(call->reply, HF_NOT_FOUND, "ERR no such key");
        return false;
    }
    if (hf_slice_equal(from, to) || !make_room(call, call->database, to, may_replace))
        return false;
    move(call, call->database, to);
    hf_notify(call, HF_NOTIFY_GENERIC, "rename_from", from);
    hf_notify(call, HF_NOTIFY_GENERIC, "rename_to", to);
    return true;
}

void hf_run_rename(struct hf_call *call)
{
    rename_key(call, true);
    hf_reply_simple(call->reply, "OK");
}

void hf_run_renamenx(struct hf_call *call)
{
    hf_reply_integer(call->reply, rename_key(call, false));
}

static bool check_apart(struct hf_call *call, unsigned database, struct hf_slice key)
{
    if (database != call->database || !hf_slice_equal(key, hf_word(call, 1)))
        return true;
    hf_reply_error(call->reply, HF_INVALID, "ERR source and destination objects are the same");
    return false;
}

/* MOVE key database */
void hf_run_move(struct hf_call *call)
{
    struct hf_slice key = hf_word(call, 1);
    unsigned database;
    if (!hf_read_database(call, hf_word(call, 2), &database) || !check_apart(call, database, key))
        return;
    bool moves = exists(call, call->database, key) && !exists(call, database, key);
    if (moves) {
        move(call, database, key);
        hf_notify(call, HF_NOTIFY_GENERIC, "move_from", key);
        hf_txn_notify(call->txn, HF_NOTIFY_GENERIC, "move_to", database, key);
    }
    hf_reply_integer(call->reply, moves);
}

static bool read_copy_options(struct hf_call *call, unsigned *database, bool *may_replace)
{
    for (size_t at = 3; hf_call_goes_on(call, at); at++) {
        if (hf_word_is(call, at, "replace"))
            *may_replace = true;
        else if (hf_word_is(call, at, "db") && at + 1 < call->words.count)
            hf_read_database(call, hf_word(call, ++at), database);
        else
            hf_reply_syntax_error(call->reply);
    }
    return !hf_call_failed(call);
}

static void copy(struct hf_call *call, const struct hf_item *item, unsigned database)
{
    if (item->type == HF_TYPE_STRING) {
        hf_txn_put(call->txn, database, hf_word(call, 2), item->value, item->deadline_ms);
        return;
    }
    struct hf_collection original;
    struct hf_gathering all = {0};
    if (hf_call_open(call, 1, item->type, &original) &&
        hf_gather_all(call, &original, item->type == HF_TYPE_HASH, &all))
        hf_store_gathering(call, database, hf_word(call, 2), item, &all);
    hf_gathering_free(&all);
}

/* COPY source destination [DB database] [REPLACE] */
void hf_run_copy(struct hf_call *call)
{
    struct hf_slice to = hf_word(call, 2);
    unsigned database = call->database;
    bool may_replace = false;
    if (!read_copy_options(call, &database, &may_replace) || !check_apart(call, database, to))
        return;
    struct hf_item item;
    bool copies = hf_txn_get(call->txn, call->database, hf_word(call, 1), &item) &&
                  make_room(call, database, to, may_replace);
    if (copies) {
        copy(call, &item, database);
        hf_txn_note(call->txn, HF_DEED_CLAIM, database, to);
        hf_txn_notify(call->txn, HF_NOTIFY_GENERIC, "copy_to", database, to);
    }
    hf_reply_integer(call->reply, copies);
}
