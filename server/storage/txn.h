/* One request's view of the data, and the changes that it wants to make.
 *
 * A transaction sees every applied entry and its own changes. It alters nothing: its effects take
 * hold when they come back, in a log entry, through hf_store_apply().
 *
 * Failures are latched, so that commands need not check each call: after one, reads find nothing,
 * changes are ignored, and hf_txn_status() has the cause.
 *
 * Threads: the store's. Keys have at most HF_KEY_LIMIT bytes, values at most HF_VALUE_LIMIT, and a
 * database is below HF_DATABASE_COUNT, or a shelf: the caller checks. Arguments are copied. */
#pragma once

#include "proto/shelf.h"
#include "server/storage/shape.h"
#include "server/storage/store.h"

struct hf_txn;

/* The value of a hash or a set is for collection.h to read. */
struct hf_item {
    enum hf_type type;
    bool is_spread;
    struct hf_slice value;      /* Borrowed until the transaction ends; may be unaligned. */
    size_t value_size;          /* Set even where the value is not. */
    uint64_t deadline_ms;       /* In group time. The key is gone once that time has passed. */
    struct hf_position version; /* The entry that last set the value; a new deadline keeps it. */
};

/* The store owns the transaction, which ends at the next call of store.h or copy.h that is not
 * const, or at the next begin. `position` is where its entry will be, if it makes one. */
struct hf_txn *hf_txn_begin(struct hf_store *store, struct hf_position position, uint64_t now_ms);

struct hf_position hf_txn_position(const struct hf_txn *txn);
uint64_t hf_txn_now_ms(const struct hf_txn *txn);

/* Until the transaction ends, hears of each key that it puts, deletes or gives a deadline, even if
 * that is undone later, and of each collection whose elements it changes. `key` is NULL when a
 * database is flushed. Unless it is NULL, `check_raise` may refuse the store its newer format. */
struct hf_txn_listener {
    void (*on_change)(void *context, unsigned database, const struct hf_slice *key);
    void *context;
    enum hf_status (*check_raise)(void *context, struct hf_error *err);
};
void hf_txn_listen(struct hf_txn *txn, struct hf_txn_listener listener);

/* Gives the store its newer format for good, as any change to a shelf that needs it does. It is for
 * a record that the release before this one would misread. A refusal is latched. */
void hf_txn_raise_format(struct hf_txn *txn);
bool hf_txn_may_raise_format(const struct hf_txn *txn);

/* Tells the listener of a key that stays as it is, though what it stands for has changed. */
void hf_txn_announce(const struct hf_txn *txn, unsigned database, struct hf_slice key);

/* Both return false for a missing key. A key past its deadline is missing, and finding it so adds
 * its deletion to the effects; but on HF_SHELF_SESSIONS, where an end has consequences, it stays
 * until it is deleted. hf_txn_peek() leaves item->value empty, which is cheaper. */
bool hf_txn_get(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item);
bool hf_txn_peek(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item);

/* Stores a string in place of whatever the key holds. Returns the value's version. */
struct hf_position hf_txn_put(struct hf_txn *txn, unsigned database, struct hf_slice key,
                              struct hf_slice value, uint64_t deadline_ms);

/* Gives a key of any type, with its deadline, another name, at a cost that does not grow with a
 * spread collection. It replaces what had that name. Returns false for a missing key. */
bool hf_txn_move(struct hf_txn *txn, unsigned database, struct hf_slice key, unsigned to_database,
                 struct hf_slice to_key);

/* Both return false for a missing key. A new deadline rewrites no value. */
bool hf_txn_set_deadline(struct hf_txn *txn, unsigned database, struct hf_slice key,
                         uint64_t deadline_ms);
bool hf_txn_delete(struct hf_txn *txn, unsigned database, struct hf_slice key);

/* Empties a database or a shelf with one small effect, or none if it is empty. Its space is
 * reclaimed in the background. */
void hf_txn_flush(struct hf_txn *txn, unsigned database);

/* Includes keys whose expiry is yet to be logged. */
uint64_t hf_txn_count(struct hf_txn *txn, unsigned database);

/* Walks, in the store's order, the keys that start with `prefix`. That order is by bytes, except
 * among keys that share their first 400 or more. Like a get, a walk sees the transaction's changes
 * and adds the deletion of expired keys to the effects, until those reach 1 MiB. */
struct hf_scan {
    unsigned database;
    struct hf_slice prefix;
    /* Opaque, at most HF_SCAN_PLACE_LIMIT bytes, and good on any member at any later time. Empty
     * to begin; any other bytes are safe. A walk moves it, to bytes that the transaction owns. */
    struct hf_slice place;
    size_t budget; /* Most keys to look at, expired and deleted ones included; at least 1. */
    /* Gets each live key, borrowed for the call. Returns false to stop after this one. */
    bool (*visit)(void *context, struct hf_slice key);
    void *context;
    unsigned hidden_types; /* A bit for each type whose keys are not to be visited. */
    /* If set, it is called in place of `visit`, with the bytes that the quota counts. It also gets
     * the keys that are past their deadline, and the walk deletes none. */
    bool (*weigh)(void *context, struct hf_slice key, uint64_t size);
};

enum {
    HF_SCAN_PLACE_LIMIT = 512
};

/* Returns true if there may be more, from the new scan->place. */
bool hf_txn_scan(struct hf_txn *txn, struct hf_scan *scan);

/* Whether a walk that has come to `place` has left this key behind, be there such a key or not. */
bool hf_scan_has_passed(struct hf_slice place, struct hf_slice key);

/* Looks at the next slice of all keys, for about a millisecond at most, and deletes those past
 * their deadline. The store remembers the place. A session's key is passed to `on_due` instead,
 * borrowed for the call, which may use the transaction but not scan or sweep. */
struct hf_sweep {
    size_t examined;
    size_t expired;
    uint64_t round_size; /* About how many keys it examines before it wraps. */
    bool wrapped;        /* It has been through every key, and starts again next time. */
};
struct hf_sweep hf_txn_sweep(struct hf_txn *txn,
                             void (*on_due)(struct hf_txn *txn, struct hf_slice key));

/* What the changes so far would do to hf_store_data_size(). */
struct hf_growth {
    int64_t bytes;
    bool has_put; /* They store a value that counts, if only in place of another. */
};
struct hf_growth hf_txn_growth(const struct hf_txn *txn);
uint64_t hf_txn_data_size(const struct hf_txn *txn); /* With those changes. */

/* Words about the changes, which are undone with them. They come back each as hf_put_sized() writes
 * it, borrowed until the next change. */
void hf_txn_remark(struct hf_txn *txn, struct hf_slice text);
struct hf_slice hf_txn_remarks(const struct hf_txn *txn);

/* Takes back every change, and a latched refusal. What was observed stays observed, and the
 * first 32 KiB of keys that were asked for and found expired stay deleted, since the reply may say
 * that one is gone. */
void hf_txn_undo(struct hf_txn *txn);

/* The same for the changes since a mark alone, at a cost in proportion to them. Marks may nest; an
 * undo spoils those that were made after the point that it goes back to. The fields are private. */
struct hf_txn_mark {
    size_t effects_size;
    size_t deeds_size;
    size_t remarks_size;
    size_t expired_size;
    size_t old_rows_size;
    uint32_t changed_databases;
    uint64_t new_generation_count;
    bool has_put;
    struct hf_database databases[HF_SHELF_END];
};
void hf_txn_mark(struct hf_txn *txn, struct hf_txn_mark *mark);
void hf_txn_undo_to(struct hf_txn *txn, const struct hf_txn_mark *mark);

/* HF_TOO_LARGE if the effects would pass HF_EFFECTS_LIMIT, or the large values read 256 MiB.
 * HF_INCOMPATIBLE if the listener has refused the newer format.
 * HF_CORRUPT or HF_IO if stored data could not be read: the member must stop. */
enum hf_status hf_txn_status(const struct hf_txn *txn, struct hf_error *err);

/* Empty if nothing changed. Call once, last. Borrowed until the next hf_txn_begin(), so that they
 * can be passed to hf_store_apply(). */
struct hf_slice hf_txn_effects(struct hf_txn *txn);

/* An index that no entry which shaped what the transaction saw comes after, deletions and flushes
 * included. Scans and counts depend on the last applied entry; data in LMDB depends on none. */
uint64_t hf_txn_observed_index(const struct hf_txn *txn);
