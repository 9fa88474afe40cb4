/* The stored keys that start with some bytes, as a transaction sees them: the tables in memory and
 * LMDB, merged in order. Deleted keys come up too. A transaction has one open at a time, and what
 * it changes meanwhile adds no key to it. Threads: the store's. */
#pragma once

#include "server/storage/internal.h"

struct hf_range {
    struct hf_txn *txn;
    struct hf_slice prefix;
    struct hf_walk walk;

    struct hf_slice stored;   /* The key in hand, borrowed until the transaction ends. */
    const struct hf_row *row; /* One that has that key, if any does. */
};

/* Starts at the first key that is not before `from`. `prefix` has a generation at least, and must
 * outlive the range. */
void hf_range_open(struct hf_range *range, struct hf_txn *txn, struct hf_slice prefix,
                   struct hf_slice from);
void hf_range_close(struct hf_range *range);

/* Takes the first key in hand. False if there is none, or the transaction has failed. */
bool hf_range_peek(struct hf_range *range);

/* Moves past `stored`, if that is the first key. */
void hf_range_pass(struct hf_range *range, struct hf_slice stored);

/* Looks up the key in hand; false if it was deleted. A long key may be gathered in `arena`. */
bool hf_range_resolve(struct hf_range *range, struct hf_arena *arena, struct hf_slice *key,
                      struct hf_found *found);
