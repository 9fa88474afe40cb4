#include "server/storage/layer.h"

#include <stdlib.h>

#include "base/memory.h"

/* An entry's header, and about what the log and the server wrap around its effects. */
#define ENTRY_OVERHEAD ((size_t)HF_ENTRY_HEADER_SIZE + 64)

struct hf_layer *hf_layer_create(const struct hf_summary *base, const struct hf_hash_secret *secret)
{
    struct hf_layer *layer = hf_alloc(sizeof(*layer));
    layer->base_index = base->position.index;
    layer->secret = secret;
    hf_summary_copy(&layer->summary, base);
    hf_horizon_clear(&layer->horizon);
    hf_table_init(&layer->table, HF_TABLE_LASTING);
    return layer;
}

void hf_layer_free(struct hf_layer *layer)
{
    if (layer == NULL)
        return;
    hf_summary_free(&layer->summary);
    hf_table_free(&layer->table);
    hf_buffer_free(&layer->dropped);
    hf_savepoints_free(&layer->savepoints);
    free(layer);
}

static bool set_database(struct hf_layer *layer, const struct hf_effect *effect, uint64_t index)
{
    struct hf_database *database = &layer->summary.databases[effect->database];
    if (effect->generation != database->generation) {
        if (effect->generation < layer->summary.next_generation)
            return false;
        hf_put_u64(&layer->dropped, database->generation);
        database->generation = effect->generation;
        database->flushed_index = index;
        layer->summary.next_generation = effect->generation + 1;
    }
    if (hf_needs_newer_format(effect->database))
        layer->summary.format = HF_STORE_FORMAT_NEWER;
    database->count = effect->count;
    database->size = effect->size;
    database->element_count = effect->element_count;
    return true;
}

static void note_deadline(struct hf_layer *layer, const struct hf_effect *effect)
{
    unsigned database;
    if (effect->deadline_ms == HF_NO_DEADLINE)
        return;
    if (hf_summary_find(&layer->summary, effect->generation, &database)) {
        hf_horizon_note(&layer->horizon, database, effect->deadline_ms);
        return;
    }
    /* The entry has flushed a database, and has yet to say which. */
    for (database = 0; database < HF_SHELF_END; database++)
        hf_horizon_note(&layer->horizon, database, effect->deadline_ms);
}

static void change_key(struct hf_layer *layer, const struct hf_effect *effect,
                       struct hf_position position)
{
    struct hf_stored_key room;
    struct hf_slice stored = hf_stored_key_make(&room, effect->generation, effect->key);
    struct hf_name name = hf_name_of(layer->secret, stored, effect->key);
    size_t row_count = layer->table.count;
    struct hf_row *row = hf_table_add(&layer->table, &name);
    if (layer->table.count == row_count)
        hf_savepoints_keep_row(&layer->savepoints, row);
    hf_table_apply(&layer->table, row, effect, position);
    note_deadline(layer, effect);
}

/* Databases and collections draw on one counter. */
static void note_generation(struct hf_summary *summary, uint64_t generation)
{
    if (hf_is_element_generation(generation))
        summary->next_generation =
            hf_max(summary->next_generation, generation - HF_FIRST_ELEMENT_GENERATION + 1);
}

static bool apply_effect(struct hf_layer *layer, const struct hf_effect *effect,
                         struct hf_position position)
{
    note_generation(&layer->summary, effect->generation);
    if (effect->shape.is_spread) /* A root may have no elements yet. */
        note_generation(&layer->summary, hf_root_decode(effect->value).generation);
    switch (effect->kind) {
    case HF_EFFECT_PUT:
    case HF_EFFECT_DELETE:
    case HF_EFFECT_DEADLINE: change_key(layer, effect, position); break;
    case HF_EFFECT_COUNT:
    case HF_EFFECT_DATABASE: return set_database(layer, effect, position.index);
    case HF_EFFECT_DROP: hf_put_u64(&layer->dropped, effect->generation); break;
    case HF_EFFECT_MESSAGE: break;
    }
    return true;
}

static bool apply_effects(struct hf_layer *layer, const struct hf_change *change)
{
    bool resizes = false;
    bool has_sizes = false;
    for (struct hf_slice rest = change->effects; rest.size > 0;) {
        struct hf_effect effect;
        if (!hf_effect_take(&rest, &effect) || !apply_effect(layer, &effect, change->position))
            return false;
        resizes |= effect.kind == HF_EFFECT_PUT || effect.kind == HF_EFFECT_DELETE ||
                   effect.kind == HF_EFFECT_COUNT;
        has_sizes |= effect.kind == HF_EFFECT_DATABASE;
    }
    if (resizes) {
        layer->summary.is_sized &= has_sizes;
        layer->hears_sizes = has_sizes;
    }
    return true;
}

bool hf_layer_apply(struct hf_layer *layer, const struct hf_change *change)
{
    if (!apply_effects(layer, change))
        return false;
    if (change->group.size > 0) {
        hf_buffer_clear(&layer->summary.group);
        hf_buffer_append(&layer->summary.group, change->group);
    }
    layer->summary.position = change->position;
    layer->summary.time_ms = change->time_ms;
    layer->log_size += ENTRY_OVERHEAD + change->effects.size + change->group.size;
    return true;
}

size_t hf_layer_size(const struct hf_layer *layer)
{
    return hf_max(hf_table_size(&layer->table) + hf_buffer_size(&layer->dropped), layer->log_size);
}
