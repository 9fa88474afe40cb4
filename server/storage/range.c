#include "server/storage/range.h"

void hf_range_open(struct hf_range *range, struct hf_txn *txn, struct hf_slice prefix,
                   struct hf_slice from)
{
    struct hf_store *store = txn->store;
    *range = (struct hf_range){.txn = txn, .prefix = prefix};
    hf_merge_clear(&txn->merge);
    hf_table_sort(&txn->changes);
    hf_table_sort(&store->active->table);
    hf_merge_add_generation(&txn->merge, &txn->changes, from);
    hf_merge_add_generation(&txn->merge, &store->active->table, from);
    if (store->sealed != NULL)
        hf_merge_add_generation(&txn->merge, &store->sealed->table, from);
    if (store->frozen != NULL)
        hf_merge_add_generation(&txn->merge, &store->frozen->table, from);
    hf_view_resume(&store->view);
    hf_walk_open(&range->walk, &store->view, from);
}

void hf_range_close(struct hf_range *range)
{
    /* The key that ended the range may be one of its own, damaged. */
    struct hf_key_record record;
    if (range->walk.valid)
        (void)hf_walk_decode(&range->walk, &record);
    hf_walk_close(&range->walk);
}

bool hf_range_peek(struct hf_range *range)
{
    const struct hf_row *row = hf_merge_peek(&range->txn->merge);
    const struct hf_walk *walk = &range->walk;
    if (row == NULL && !walk->valid)
        return false;
    bool is_row = row != NULL && (!walk->valid || hf_slice_compare(row->stored, walk->stored) <= 0);
    range->row = is_row ? row : NULL;
    range->stored = is_row ? row->stored : walk->stored;
    return !hf_txn_failed(range->txn) && hf_slice_starts_with(range->stored, range->prefix);
}

void hf_range_pass(struct hf_range *range, struct hf_slice stored)
{
    hf_merge_pass(&range->txn->merge, stored);
    if (range->walk.valid && hf_slice_equal(range->walk.stored, stored))
        hf_walk_next(&range->walk);
}

bool hf_range_resolve(struct hf_range *range, struct hf_arena *arena, struct hf_slice *key,
                      struct hf_found *found)
{
    struct hf_txn *txn = range->txn;
    if (range->row != NULL) {
        struct hf_name name = hf_name_of(&txn->store->secret, range->stored, range->row->key);
        *key = name.key;
        return hf_txn_find(txn, &name, HF_WANT_FACTS, found);
    }
    struct hf_key_record record;
    if (!hf_walk_decode(&range->walk, &record))
        return false;
    hf_found_on_disk(found, &record);
    *key = hf_slice_skip(range->stored, HF_GENERATION_SIZE);
    struct hf_record_head head;
    return !hf_stored_key_is_cut(range->stored) ||
           hf_view_read_head(&txn->store->view, record.address, arena, &head, key);
}
