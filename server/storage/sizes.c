/* The logical sizes of the databases. Entries set them, so every member has the same. Where older
 * data lacks them, each member measures its own contents, which comes to the same again. */
#include "server/storage/internal.h"

uint64_t hf_store_data_size(const struct hf_store *store)
{
    uint64_t size = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        size += hf_is_charged(i) ? store->active->summary.databases[i].size : 0;
    return size;
}

static void add_disk(struct hf_summary *summary, struct hf_view *view)
{
    struct hf_walk walk;
    hf_walk_open(&walk, view, (struct hf_slice){0});
    while (walk.valid) {
        unsigned database;
        struct hf_key_record record;
        if (!hf_summary_find(summary, hf_stored_key_generation(walk.stored), &database)) {
            hf_walk_skip_generation(&walk);
            continue;
        }
        if (hf_walk_decode(&walk, &record))
            summary->databases[database].size += record.key_size + record.value_size;
        hf_walk_next(&walk);
    }
    hf_walk_close(&walk);
}

static bool decides_value(const struct hf_row *row)
{
    return row != NULL && (row->kind == HF_ROW_VALUE || row->kind == HF_ROW_DELETED);
}

static bool is_overruled(const struct hf_store *store, const struct hf_layer *layer,
                         const struct hf_row *row)
{
    if (layer == store->active)
        return false;
    struct hf_name name = hf_name_of(&store->secret, row->stored, row->key);
    return decides_value(hf_table_find(&store->active->table, &name)) ||
           (layer == store->frozen && store->sealed != NULL &&
            decides_value(hf_table_find(&store->sealed->table, &name)));
}

/* Counts the layer's values in place of LMDB's. */
static void add_layer(struct hf_store *store, const struct hf_layer *layer)
{
    struct hf_summary *summary = &store->active->summary;
    for (size_t i = 0; layer != NULL && i < layer->table.count; i++) {
        const struct hf_row *row = hf_table_row(&layer->table, i);
        unsigned database;
        struct hf_key_record record;
        if (!decides_value(row) || is_overruled(store, layer, row) ||
            !hf_summary_find(summary, hf_stored_key_generation(row->stored), &database))
            continue;
        if (hf_view_find(&store->view, row->stored, &record))
            summary->databases[database].size -= record.key_size + record.value_size;
        if (row->kind == HF_ROW_VALUE)
            summary->databases[database].size += row->key.size + row->value.size;
    }
}

void hf_store_measure(struct hf_store *store)
{
    struct hf_summary *summary = &store->active->summary;
    if (summary->is_sized || summary->position.index < store->checkpoint.target_index)
        return;
    uint64_t stated_sizes[HF_SHELF_END];
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        stated_sizes[i] = summary->databases[i].size;
        summary->databases[i].size = 0;
    }
    hf_view_resume(&store->view);
    add_disk(summary, &store->view);
    add_layer(store, store->frozen);
    add_layer(store, store->sealed);
    add_layer(store, store->active);
    /* Elements are not measured: the entry that made them stated their database's size. */
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (summary->databases[i].element_count > 0)
            summary->databases[i].size = stated_sizes[i];
    }
    summary->is_sized = true;
}
