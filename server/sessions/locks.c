#include "server/sessions/locks.h"

#include "server/sessions/format.h"

#define COUNTER_KEY HF_LITERAL("tokens")

enum {
    /* Each epoch's tokens start at the epoch times 2 to this power, beyond any that the log may
     * have lost. */
    TOKEN_EPOCH_SHIFT = 36
};

static struct hf_slice key_of(char kind, struct hf_slice name, struct hf_lock_key *room)
{
    HF_ASSERT(name.size < sizeof(room->bytes));
    room->bytes[0] = kind;
    if (name.size > 0)
        memcpy(room->bytes + 1, name.data, name.size);
    return hf_slice_of(room->bytes, 1 + name.size);
}

struct hf_slice hf_lock_key_of_name(struct hf_slice name, struct hf_lock_key *room)
{
    return key_of('n', name, room);
}

struct hf_slice hf_lock_key_of_session(const struct hf_handle *handle, struct hf_lock_key *room)
{
    return key_of('s', hf_handle_view(handle), room);
}

/* Both a lock's record and the counter's are one token. *token is 0 if there is no record. */
static enum hf_status load_token(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key,
                                 uint64_t *token, struct hf_error *err)
{
    const char *what = shelf == HF_SHELF_LOCKS ? "a lock" : "the last fencing token";
    struct hf_opened opened;
    *token = 0;
    enum hf_status status = hf_format_open(txn, shelf, key, what, &opened, err);
    if (status != HF_OK)
        return status == HF_NOT_FOUND ? HF_OK : status;
    *token = hf_take_u64(&opened.reader);
    return hf_format_close(&opened, *token > 0 && *token < INT64_MAX, err);
}

static void save_token(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key, uint64_t token,
                       uint64_t deadline_ms)
{
    struct hf_buffer record = hf_format_begin();
    hf_put_u64(&record, token);
    hf_format_put(txn, shelf, key, &record, deadline_ms);
}

enum hf_status hf_locks_acquire(struct hf_txn *txn, struct hf_slice key, uint64_t lease_ms,
                                uint64_t *token, uint64_t *free_at_ms, struct hf_error *err)
{
    struct hf_item held;
    if (hf_txn_peek(txn, HF_SHELF_LOCKS, key, &held)) {
        *free_at_ms = held.deadline_ms + 1;
        return hf_fail(err, HF_CONFLICT, "the lock is held");
    }
    uint64_t last;
    enum hf_status status = load_token(txn, HF_SHELF_COUNTERS, COUNTER_KEY, &last, err);
    if (status != HF_OK)
        return status;
    *token = hf_max(last + 1, hf_txn_position(txn).epoch << TOKEN_EPOCH_SHIFT);
    save_token(txn, HF_SHELF_COUNTERS, COUNTER_KEY, *token, HF_NO_DEADLINE);
    save_token(txn, HF_SHELF_LOCKS, key, *token, hf_txn_now_ms(txn) + lease_ms);
    return HF_OK;
}

enum hf_status hf_locks_check(struct hf_txn *txn, struct hf_slice key, uint64_t token,
                              struct hf_error *err)
{
    uint64_t holder;
    enum hf_status status = load_token(txn, HF_SHELF_LOCKS, key, &holder, err);
    if (status == HF_OK && (holder == 0 || holder != token))
        return hf_fail(err, HF_CONFLICT, "the token does not hold the lock");
    return status;
}

void hf_locks_extend(struct hf_txn *txn, struct hf_slice key, uint64_t lease_ms)
{
    hf_txn_set_deadline(txn, HF_SHELF_LOCKS, key, hf_txn_now_ms(txn) + lease_ms);
}

void hf_locks_drop(struct hf_txn *txn, struct hf_slice key)
{
    hf_txn_delete(txn, HF_SHELF_LOCKS, key);
}
