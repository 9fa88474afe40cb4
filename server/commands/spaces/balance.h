/* How much one space holds. The entry that changes its keys stores its balance too, so a new
 * primary knows at once. Keys from before the space are *measured* by a walk, whose place is part
 * of the balance: it covers the keys that the walk has passed, whenever they were written, and no
 * others. docs/records.md has the bytes. Private to this folder. */
#pragma once

#include "base/buffer.h"
#include "server/commands/spaces/policies.h"

struct hf_amount {
    uint64_t count;
    uint64_t size;
};

/* Where a walk through all the databases has come to. A zeroed one is at the start. */
struct hf_walk_place {
    unsigned database; /* HF_DATABASE_COUNT at the end. */
    size_t size;
    char bytes[HF_SCAN_PLACE_LIMIT];
};

struct hf_balance {
    struct hf_amount total;
    struct hf_amount databases[HF_DATABASE_COUNT]; /* So that a flush can be taken off. */
    uint64_t evicted_count;
    uint64_t dropped_count;
    struct hf_walk_place measured;
};

/* Takes `scan`, which has all but a place, one step from *place, and moves that.
 * Returns false if the step has come to the end of a database. */
bool hf_walk_step(struct hf_txn *txn, struct hf_scan *scan, struct hf_walk_place *place);

/* One that is missing or cannot be read comes back empty, and so is measured again. */
void hf_balance_load(struct hf_txn *txn, unsigned slot, struct hf_balance *balance);
void hf_balance_save(struct hf_txn *txn, unsigned slot, const struct hf_balance *balance,
                     struct hf_buffer *scratch);
void hf_balance_erase(struct hf_txn *txn, unsigned slot);

static inline bool hf_balance_is_whole(const struct hf_balance *balance)
{
    return balance->measured.database == HF_DATABASE_COUNT;
}

bool hf_balance_covers(const struct hf_balance *balance, unsigned database, struct hf_slice key);

/* The change is modular, so it may be negative. */
void hf_balance_add(struct hf_balance *balance, unsigned database, struct hf_amount change);

/* Begins the walk again. The counters stay. */
void hf_balance_forget_keys(struct hf_balance *balance);

/* Takes the walk one short step, unless the balance is whole. */
void hf_balance_measure(struct hf_txn *txn, const struct hf_policies *policies, unsigned slot,
                        struct hf_balance *balance);
