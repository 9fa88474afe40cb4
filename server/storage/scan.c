/* hf_txn_scan(): the tables in memory and LMDB's keys, merged in order.
 * A place is a version byte, then the last stored key that was looked at, less its generation. */
#include "server/storage/internal.h"

/* Past this, expired keys are still hidden, but their deletion is left to the sweep. */
#define EXPIRY_EFFECTS_LIMIT HF_MIB

enum {
    PLACE_VERSION = 1
};

_Static_assert(1 + HF_STORED_KEY_LIMIT - HF_GENERATION_SIZE <= HF_SCAN_PLACE_LIMIT,
               "every place fits");

struct scanner {
    struct hf_txn *txn;
    struct hf_scan *scan;
    struct hf_slice range; /* What every stored key with the prefix starts with. */
    struct hf_walk walk;
};

/* The next stored key, and the row that has it, if any. */
struct candidate {
    struct hf_slice stored;
    const struct hf_row *row;
};

static void add_table(struct hf_txn *txn, struct hf_table *table, struct hf_slice from)
{
    hf_table_sort(table);
    hf_merge_add(&txn->merge, table, from);
}

static void start_at(struct scanner *scanner, struct hf_slice from)
{
    struct hf_txn *txn = scanner->txn;
    struct hf_store *store = txn->store;
    hf_merge_clear(&txn->merge);
    add_table(txn, &txn->changes, from);
    add_table(txn, &store->active->table, from);
    if (store->sealed != NULL)
        hf_merge_add(&txn->merge, &store->sealed->table, from);
    if (store->frozen != NULL)
        hf_merge_add(&txn->merge, &store->frozen->table, from);
    hf_view_resume(&store->view);
    hf_walk_open(&scanner->walk, &store->view, from);
}

static void pass(struct scanner *scanner, struct hf_slice stored)
{
    hf_merge_pass(&scanner->txn->merge, stored);
    if (scanner->walk.valid && hf_slice_equal(scanner->walk.stored, stored))
        hf_walk_next(&scanner->walk);
}

static bool peek(struct scanner *scanner, struct candidate *next)
{
    const struct hf_row *row = hf_merge_peek(&scanner->txn->merge);
    const struct hf_walk *walk = &scanner->walk;
    if (row != NULL && (!walk->valid || hf_slice_compare(row->stored, walk->stored) <= 0))
        *next = (struct candidate){.stored = row->stored, .row = row};
    else if (walk->valid)
        *next = (struct candidate){.stored = walk->stored};
    else
        return false;
    return !hf_txn_failed(scanner->txn) && hf_slice_starts_with(next->stored, scanner->range);
}

/* Returns false if the key was deleted. */
static bool resolve(struct scanner *scanner, const struct candidate *next, struct hf_slice *key,
                    uint64_t *deadline_ms)
{
    struct hf_txn *txn = scanner->txn;
    if (next->row != NULL) {
        struct hf_name name = hf_name_of(&txn->store->secret, next->stored, next->row->key);
        *key = name.key;
        return hf_txn_holds(txn, &name, deadline_ms);
    }
    struct hf_key_record record;
    if (!hf_walk_decode(&scanner->walk, &record))
        return false;
    *deadline_ms = record.deadline_ms;
    *key = hf_slice_skip(next->stored, HF_GENERATION_SIZE);
    if (!hf_stored_key_is_cut(next->stored))
        return true;
    struct hf_record_head head;
    hf_arena_reset(&txn->scratch);
    return hf_view_read_head(&txn->store->view, record.address, &txn->scratch, &head, key);
}

/* Returns false if the visitor has had enough. */
static bool look_at(struct scanner *scanner, const struct candidate *next)
{
    struct hf_txn *txn = scanner->txn;
    const struct hf_scan *scan = scanner->scan;
    struct hf_slice key;
    uint64_t deadline_ms;
    if (!resolve(scanner, next, &key, &deadline_ms) || !hf_slice_starts_with(key, scan->prefix))
        return true;
    if (!hf_txn_has_passed(txn, deadline_ms))
        return scan->visit(scan->context, key);
    if (hf_buffer_size(&txn->effects) < EXPIRY_EFFECTS_LIMIT) {
        struct hf_name name = hf_name_of(&txn->store->secret, next->stored, key);
        hf_txn_remove(txn, scan->database, &name);
    }
    return true;
}

static struct hf_slice place_after(struct hf_txn *txn, struct hf_slice stored)
{
    struct hf_slice rest = hf_slice_skip(stored, HF_GENERATION_SIZE);
    char *place = hf_arena_alloc(&txn->places, 1 + rest.size);
    place[0] = PLACE_VERSION;
    memcpy(place + 1, rest.data, rest.size);
    return hf_slice_of(place, 1 + rest.size);
}

/* A place that this release did not make starts the walk again, which skips nothing. */
static void start(struct scanner *scanner)
{
    struct hf_slice place = scanner->scan->place;
    struct hf_stored_key room;
    struct hf_slice last = {0};
    if (place.size > 0 && place.data[0] == PLACE_VERSION)
        last = hf_stored_key_join(&room, hf_stored_key_generation(scanner->range),
                                  hf_slice_skip(place, 1));
    if (hf_slice_compare(last, scanner->range) < 0) {
        start_at(scanner, scanner->range);
    } else {
        start_at(scanner, last);
        pass(scanner, last);
    }
}

bool hf_txn_scan(struct hf_txn *txn, struct hf_scan *scan)
{
    HF_ASSERT(scan->budget > 0);
    hf_txn_observe_all(txn);
    struct hf_stored_key room;
    struct hf_slice kept = {scan->prefix.data, hf_min(scan->prefix.size, HF_KEPT_PREFIX_SIZE)};
    uint64_t generation = hf_txn_database(txn, scan->database)->generation;
    struct scanner scanner = {
        .txn = txn, .scan = scan, .range = hf_stored_key_join(&room, generation, kept)};
    start(&scanner);

    struct candidate next;
    struct hf_slice last = {0};
    bool more = peek(&scanner, &next);
    bool wanted = true;
    for (size_t spent = 0; more && wanted && spent < scan->budget; spent++) {
        wanted = look_at(&scanner, &next);
        last = next.stored;
        pass(&scanner, last);
        more = peek(&scanner, &next);
    }
    if (last.size > 0)
        scan->place = place_after(txn, last);
    /* The key that ended the range may be one of its own, damaged. */
    struct hf_key_record record;
    if (!more && scanner.walk.valid)
        (void)hf_walk_decode(&scanner.walk, &record);
    hf_walk_close(&scanner.walk);
    return more;
}
