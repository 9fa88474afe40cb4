/* hf_txn_scan(). A place is a version byte, then the last stored key that was looked at, less its
 * generation. */
#include "server/storage/range.h"

/* Past this, expired keys are still hidden, but their deletion is left to the sweep. */
#define EXPIRY_EFFECTS_LIMIT HF_MIB

enum {
    PLACE_VERSION = 1
};

_Static_assert(1 + HF_STORED_KEY_LIMIT - HF_GENERATION_SIZE <= HF_SCAN_PLACE_LIMIT,
               "every place fits");

static bool weigh(const struct hf_range *range, const struct hf_scan *scan, struct hf_slice key,
                  struct hf_found *found)
{
    struct hf_name name = hf_name_of(&range->txn->store->secret, range->stored, key);
    return scan->weigh(scan->context, key, hf_txn_weigh(range->txn, &name, found));
}

/* Returns false if the visitor has had enough. */
static bool look_at(struct hf_range *range, const struct hf_scan *scan)
{
    struct hf_txn *txn = range->txn;
    struct hf_slice key;
    struct hf_found found;
    hf_arena_reset(&txn->scratch);
    if (!hf_range_resolve(range, &txn->scratch, &key, &found) ||
        !hf_slice_starts_with(key, scan->prefix))
        return true;
    if (scan->weigh != NULL)
        return weigh(range, scan, key, &found);
    if (!hf_txn_has_passed(txn, found.item.deadline_ms))
        return (scan->hidden_types >> found.item.type & 1) != 0 || scan->visit(scan->context, key);
    if (hf_buffer_size(&txn->effects) < EXPIRY_EFFECTS_LIMIT) {
        struct hf_name name = hf_name_of(&txn->store->secret, range->stored, key);
        hf_txn_expire(txn, scan->database, &name);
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
static void open_after(struct hf_range *range, struct hf_txn *txn, struct hf_slice prefix,
                       struct hf_slice place)
{
    struct hf_stored_key room;
    struct hf_slice last = {0};
    if (place.size > 0 && place.data[0] == PLACE_VERSION)
        last = hf_stored_key_join(&room, hf_stored_key_generation(prefix), hf_slice_skip(place, 1));
    if (hf_slice_compare(last, prefix) < 0) {
        hf_range_open(range, txn, prefix, prefix);
    } else {
        hf_range_open(range, txn, prefix, last);
        hf_range_pass(range, last);
    }
}

bool hf_scan_has_passed(struct hf_slice place, struct hf_slice key)
{
    if (place.size == 0 || place.data[0] != PLACE_VERSION)
        return false;
    struct hf_stored_key room;
    struct hf_slice rest = hf_slice_skip(hf_stored_key_make(&room, 0, key), HF_GENERATION_SIZE);
    return hf_slice_compare(rest, hf_slice_skip(place, 1)) <= 0;
}

bool hf_txn_scan(struct hf_txn *txn, struct hf_scan *scan)
{
    HF_ASSERT(scan->budget > 0);
    hf_txn_observe_all(txn);
    struct hf_stored_key room;
    struct hf_slice kept = {scan->prefix.data, hf_min(scan->prefix.size, HF_KEPT_PREFIX_SIZE)};
    uint64_t generation = hf_txn_database(txn, scan->database)->generation;
    struct hf_range range;
    open_after(&range, txn, hf_stored_key_join(&room, generation, kept), scan->place);

    struct hf_slice last = {0};
    bool more = hf_range_peek(&range);
    bool wanted = true;
    for (size_t spent = 0; more && wanted && spent < scan->budget; spent++) {
        wanted = look_at(&range, scan);
        last = range.stored;
        hf_range_pass(&range, last);
        more = hf_range_peek(&range);
    }
    if (last.size > 0)
        scan->place = place_after(txn, last);
    hf_range_close(&range);
    return more;
}
