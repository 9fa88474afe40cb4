/* What a transaction sees of one key: the first of its tables that decides it, or else LMDB. */
#include "server/storage/internal.h"

/* Of values that are copied because they span blocks. */
#define GATHERED_LIMIT (256 * HF_MIB)

void hf_found_on_disk(struct hf_found *found, const struct hf_key_record *record)
{
    found->item = (struct hf_item){.type = record->shape.type,
                                   .is_spread = record->shape.is_spread,
                                   .value_size = record->value_size,
                                   .deadline_ms = record->deadline_ms,
                                   .version = record->version};
    found->on_disk = true;
    found->record = *record;
}

/* The overlay has all of a collection that was spread after the checkpoint. */
static bool is_newer_than_disk(const struct hf_store *store, const struct hf_name *name)
{
    return hf_stored_key_generation(name->stored) >=
           HF_FIRST_ELEMENT_GENERATION + store->durable.next_generation;
}

static bool find_on_disk(struct hf_txn *txn, const struct hf_name *name, enum hf_want want,
                         struct hf_found *found)
{
    if (is_newer_than_disk(txn->store, name))
        return false;
    if (!hf_slice_equal(hf_stored_key_view(&txn->last_sought), name->stored)) {
        txn->last_found = hf_store_find_record(txn->store, name, want, &txn->last_record);
        hf_stored_key_copy(&txn->last_sought, name->stored);
    }
    hf_found_on_disk(found, &txn->last_record);
    return txn->last_found;
}

/* Returns the newest row that sets or deletes the key, or NULL. *renewal gets the newest row above
 * that one which only sets a deadline. */
static const struct hf_row *find_in_memory(struct hf_txn *txn, const struct hf_name *name,
                                           const struct hf_row **renewal)
{
    const struct hf_store *store = txn->store;
    const struct hf_table *tables[] = {&txn->changes, &store->active->table,
                                       store->sealed == NULL ? NULL : &store->sealed->table,
                                       store->frozen == NULL ? NULL : &store->frozen->table};
    if (store->frozen != NULL)
        hf_table_prefetch(&store->frozen->table, name);
    for (size_t i = 0; i < HF_COUNT_OF(tables); i++) {
        const struct hf_row *row = tables[i] == NULL ? NULL : hf_table_find(tables[i], name);
        if (row == NULL || row->kind == HF_ROW_BLANK)
            continue;
        if (tables[i] != &txn->changes)
            hf_txn_observe(txn, row->changed_index);
        if (row->kind != HF_ROW_DEADLINE)
            return row;
        if (*renewal == NULL)
            *renewal = row;
    }
    return NULL;
}

bool hf_txn_find(struct hf_txn *txn, const struct hf_name *name, enum hf_want want,
                 struct hf_found *found)
{
    if (hf_txn_failed(txn))
        return false;
    const struct hf_row *renewal = NULL;
    const struct hf_row *row = find_in_memory(txn, name, &renewal);
    if (row == NULL ? !find_on_disk(txn, name, want, found) : row->kind == HF_ROW_DELETED)
        return false;
    if (row != NULL)
        *found = (struct hf_found){.item = {.type = row->shape.type,
                                            .is_spread = row->shape.is_spread,
                                            .value = row->value,
                                            .value_size = row->value.size,
                                            .deadline_ms = row->deadline_ms,
                                            .version = row->version}};
    if (renewal != NULL)
        found->item.deadline_ms = renewal->deadline_ms;
    return true;
}

static bool read_value(struct hf_txn *txn, const struct hf_name *name,
                       const struct hf_key_record *record, struct hf_slice *value)
{
    struct hf_view *view = &txn->store->view;
    struct hf_arena *arena = &txn->gathered.values;
    struct hf_slice key;
    size_t size = hf_record_size(record->key_size, record->value_size);
    if (!hf_spans_blocks(record->address, size))
        return hf_view_read(view, record, arena, &key, value);

    /* However often a request reads a large value, it is gathered once. */
    struct hf_row *row = hf_table_add(&txn->gathered, name);
    if (row->kind == HF_ROW_BLANK) {
        if (arena->used + size > GATHERED_LIMIT)
            hf_fault_set(&txn->refusal, HF_TOO_LARGE, "the request would read more than %zu MiB",
                         GATHERED_LIMIT / HF_MIB);
        if (hf_txn_failed(txn) || !hf_view_read(view, record, arena, &key, &row->value))
            return false;
        row->kind = HF_ROW_VALUE;
    }
    *value = row->value;
    return true;
}

bool hf_txn_load(struct hf_txn *txn, const struct hf_name *name, struct hf_found *found)
{
    return !found->on_disk || read_value(txn, name, &found->record, &found->item.value);
}
