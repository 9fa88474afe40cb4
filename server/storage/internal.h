/* What the files behind store.h, txn.h and copy.h share. Nothing outside the folder includes it.
 *
 * A key is what the first of these says of it:
 *
 *   the transaction's changes -> the active layer -> the frozen layer -> LMDB
 *
 * A marker (digest.h) cannot wait for the frozen layer to go, so it may leave a sealed layer
 * between the two, which is the next to be frozen.
 *
 * A batch changes in LMDB only keys that the frozen layer holds, and moves others without changing
 * them, so a reader may see any part of it. The frozen layer goes only while the view is paused,
 * after which the view sees all of the batch. */
#pragma once

#include "server/storage/checkpointer.h"
#include "server/storage/digest.h"
#include "server/storage/journal.h"
#include "server/storage/merge.h"
#include "server/storage/txn.h"
#include "server/storage/view.h"

struct hf_txn {
    struct hf_store *store;
    struct hf_position position;
    uint64_t now_ms;
    uint64_t observed_index;
    struct hf_txn_listener listener;
    struct hf_journal journal;
    struct hf_buffer deeds;
    struct hf_buffer remarks;
    unsigned notices;
    struct hf_fault refusal; /* See hf_txn_status(). Damage is the store's fault. */

    struct hf_buffer effects;
    struct hf_buffer expired; /* Each key found expired: a u8 database, then the sized key. */
    struct hf_table changes;
    uint32_t changed_databases; /* A bit for each of `databases` that is in use. */
    struct hf_database databases[HF_SHELF_END];
    uint64_t new_generation_count;
    bool has_put; /* In a database that is charged. */
    bool is_marked;
    struct hf_buffer old_rows; /* Since the first mark: each row of `changes` before it changed. */

    /* Commands often look at a key and then write it, so LMDB's last answer is kept. */
    struct hf_stored_key last_sought;
    bool last_found;
    struct hf_key_record last_record;

    struct hf_buffer element_key;
    struct hf_table gathered; /* Values that span blocks. */
    struct hf_merge merge;
    struct hf_arena places;
    struct hf_arena scratch;
};

/* A round of the sweep takes the rows that the overlay had when it began, and then LMDB: keys move
 * only that way, so none is missed. */
struct hf_sweep_place {
    bool begun;
    uint64_t round;
    uint64_t layer_base_index; /* Names the layer that `row` counts in. */
    size_t row;
    uint64_t last_base_index; /* The round's last layer, and the rows that it had. */
    size_t last_row_count;
    struct hf_stored_key next_stored;

    uint32_t databases;        /* A bit for each that the round reads in LMDB. */
    struct hf_horizon horizon; /* Of the keys in LMDB. */
    struct hf_horizon
        seen; /* Of those that the round has passed, or that have come since it began. */
};

struct hf_store {
    struct hf_directory directory;
    size_t checkpoint_size;
    size_t first_due_size; /* For the first layer after a start or a lull. */
    size_t due_size;       /* At which the active layer is frozen. */
    size_t layer_limit;    /* The checkpoint size, or less where the disk has no room for that. */
    bool is_hurried;
    struct hf_store_room room;
    struct hf_waker waker;
    struct hf_hash_secret secret;
    struct hf_fault fault; /* Once it is set, the store does nothing more. */

    struct hf_disk *disk;
    struct hf_view view;
    struct hf_key_cache cache;
    size_t cache_size_limit;
    struct hf_summary durable;       /* Of the checkpoint. */
    struct hf_checkpoint checkpoint; /* The same, as store.h shows it. */
    struct hf_checkpointer *checkpointer;

    struct hf_slabs slabs; /* Of the layers. */
    struct hf_layer *active;
    struct hf_layer *sealed;  /* Or NULL. Only while there is a frozen one. */
    struct hf_layer *frozen;  /* Or NULL. */
    bool writing;             /* The checkpointer has the frozen layer. */
    size_t size_before_batch; /* Of the active layer, when it was given that. */
    uint64_t settled_index;
    uint64_t polled_index;   /* The last that was applied at the last poll. */
    uint64_t last_entry_us;  /* When a poll last saw a new entry. */
    uint64_t first_entry_us; /* When one first saw an entry in the active layer. */

    struct hf_txn txn;
    struct hf_sweep_place sweep;

    struct hf_store_digest digest;
    struct hf_digester *digester;
    struct hf_fault finding;

    bool copy_wanted; /* It waits for a moment between batches. */
    struct hf_copy_maker *maker;
    struct hf_copy_loader *loader;
    struct hf_copy_loader *abandoned_loader; /* May be cleaning up still. */
};

/* store.c */

/* Pauses the view, and takes in the checkpointer's news. */
void hf_store_collect(struct hf_store *store);

/* Takes over a reference to `disk`, which becomes all of the data. No batch is being written. */
void hf_store_adopt(struct hf_store *store, struct hf_disk *disk);

static inline bool hf_store_is_half_written(const struct hf_store *store)
{
    return store->checkpoint.target_index > store->checkpoint.position.index;
}

/* Ends the active layer at its last entry. Returns false if it cannot yet. */
bool hf_store_seal(struct hf_store *store);

/* digest.c */

void hf_store_start_due_digest(struct hf_store *store); /* Between two batches. */
void hf_store_collect_digest(struct hf_store *store);
void hf_store_end_digest(struct hf_store *store); /* Waits for one key at most. */

/* pace.c */

bool hf_store_outruns_batch(const struct hf_store *store); /* Then writes are to wait. */
enum hf_tempo hf_store_choose_tempo(const struct hf_store *store, uint64_t now_us);

/* room.c */

/* Brings `room` and `layer_limit` up to date. */
void hf_store_judge_room(struct hf_store *store);

/* copy.c */

void hf_store_start_wanted_copy(struct hf_store *store);
bool hf_store_is_being_replaced(const struct hf_store *store);
bool hf_store_is_receiving_too_fast(const struct hf_store *store);
void hf_store_end_copies(struct hf_store *store);

/* undo.c */

void hf_txn_forget_changes(struct hf_txn *txn);
void hf_txn_keep_row(struct hf_txn *txn, struct hf_row *row); /* Once marked, before it changes. */

/* journal.c */

static inline bool hf_txn_journals(const struct hf_txn *txn, unsigned database)
{
    return (txn->journal.databases >> database & 1) != 0;
}

void hf_txn_add_deed(struct hf_txn *txn, struct hf_deed deed); /* Copies its key. */

/* shortcut.c */

void hf_store_empty_cache(struct hf_store *store);
void hf_store_update_cache(struct hf_store *store); /* While the view is paused. */

/* Whether the caller of a lookup means to load the value. It changes only the way there. */
enum hf_want {
    HF_WANT_FACTS,
    HF_WANT_VALUE
};

/* What LMDB has for the key, by way of the cache. Resumes the view. */
bool hf_store_find_record(struct hf_store *store, const struct hf_name *name, enum hf_want want,
                          struct hf_key_record *record);

/* lookup.c */

/* A key that exists, though perhaps past its deadline. */
struct hf_found {
    struct hf_item item;
    bool on_disk; /* Then `record` says where the value is. */
    struct hf_key_record record;
};

void hf_found_on_disk(struct hf_found *found, const struct hf_key_record *record);
bool hf_txn_find(struct hf_txn *txn, const struct hf_name *name, enum hf_want want,
                 struct hf_found *found);
bool hf_txn_load(struct hf_txn *txn, const struct hf_name *name,
                 struct hf_found *found); /* Sets its item's value. */

/* txn.c */

void hf_txn_init(struct hf_txn *txn, struct hf_store *store);
void hf_txn_free(struct hf_txn *txn);
const struct hf_database *hf_txn_database(const struct hf_txn *txn, unsigned database);

uint64_t hf_txn_new_generation(struct hf_txn *txn);

/* Adds a PUT, DELETE or DEADLINE of this key, and leaves the totals to the caller. */
bool hf_txn_change(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                   struct hf_effect effect);

/* Stores a value of any shape. A root must be the only one with its generation when the transaction
 * ends. The elements of the key's old root are dropped, unless the new one has them. */
void hf_txn_put_item(struct hf_txn *txn, unsigned database, struct hf_slice key,
                     const struct hf_item *item);

/* The bytes that the quota counts for it, its elements' included. */
uint64_t hf_txn_weigh(struct hf_txn *txn, const struct hf_name *name, struct hf_found *found);

/* Deletes a key that exists, and is past its deadline. */
void hf_txn_expire(struct hf_txn *txn, unsigned database, const struct hf_name *name);

static inline bool hf_txn_failed(const struct hf_txn *txn)
{
    return hf_faulted(&txn->refusal) || hf_faulted(&txn->store->fault);
}

static inline bool hf_txn_has_passed(const struct hf_txn *txn, uint64_t deadline_ms)
{
    return deadline_ms != HF_NO_DEADLINE && deadline_ms < txn->now_ms;
}

static inline void hf_txn_observe(struct hf_txn *txn, uint64_t index)
{
    txn->observed_index = hf_max(txn->observed_index, index);
}

static inline void hf_txn_observe_all(struct hf_txn *txn)
{
    txn->observed_index = hf_layer_last_index(txn->store->active);
}
