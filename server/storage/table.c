#include "server/storage/table.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "server/storage/prefetch.h"

enum {
    LASTING_SHARD_COUNT = 128,
    FIRST_SLOT_COUNT = 16
};

struct slot {
    uint32_t hash;
    uint32_t row; /* Its number plus one, or 0 in an empty slot. */
};

/* Open addressing with linear probing, at most half full. */
struct hf_shard {
    struct slot *slots;
    uint32_t capacity; /* A power of two, or 0. */
    uint32_t count;
};

void hf_table_init(struct hf_table *table, enum hf_table_use use)
{
    size_t shard_count = use == HF_TABLE_LASTING ? LASTING_SHARD_COUNT : 1;
    *table = (struct hf_table){
        .use = use,
        .shards = hf_alloc(shard_count * sizeof(struct hf_shard)),
        .shard_count = shard_count,
    };
}

void hf_table_free(struct hf_table *table)
{
    for (size_t i = 0; i < table->shard_count; i++)
        free(table->shards[i].slots);
    if (table->run_count > 0)
        free(table->runs[0]);
    free(table->shards);
    free(table->runs);
    hf_arena_free(&table->later_runs);
    hf_arena_free(&table->keys);
    hf_arena_free(&table->values);
}

void hf_table_use_slabs(struct hf_table *table, struct hf_slabs *slabs)
{
    table->later_runs.slabs = table->keys.slabs = table->values.slabs = slabs;
}

/* Keeps the smallest allocation, so that a table of a few rows is refilled without any. */
static void empty_shard(struct hf_shard *shard)
{
    if (shard->capacity == FIRST_SLOT_COUNT) {
        memset(shard->slots, 0, FIRST_SLOT_COUNT * sizeof(struct slot));
        shard->count = 0;
    } else {
        free(shard->slots);
        *shard = (struct hf_shard){0};
    }
}

void hf_table_forget(struct hf_table *table)
{
    if (table->count == 0)
        return;
    for (size_t i = 0; i < table->shard_count; i++)
        empty_shard(&table->shards[i]);
    if (table->run_count > 1)
        hf_arena_free(&table->later_runs);
    table->run_count = 1;
    table->runs[0]->count = table->runs[0]->sorted_count = 0;
    table->count = 0;
}

void hf_table_reset(struct hf_table *table)
{
    if (table->keys.used == 0)
        return;
    hf_table_forget(table);
    hf_arena_reset(&table->keys);
    hf_arena_reset(&table->values);
}

static struct hf_shard *shard_of(const struct hf_table *table, const struct hf_name *name)
{
    return &table->shards[(name->hash >> 32) & (table->shard_count - 1)];
}

/* The name's slot, or the empty one where it belongs. */
static struct slot *probe(const struct hf_table *table, const struct hf_shard *shard,
                          const struct hf_name *name)
{
    uint32_t hash = (uint32_t)name->hash;
    for (uint32_t at = hash;; at++) {
        struct slot *slot = &shard->slots[at & (shard->capacity - 1)];
        if (slot->row == 0)
            return slot;
        if (slot->hash == hash &&
            hf_slice_equal(hf_table_row(table, slot->row - 1)->stored, name->stored))
            return slot;
    }
}

const struct hf_row *hf_table_find(const struct hf_table *table, const struct hf_name *name)
{
    const struct hf_shard *shard = shard_of(table, name);
    if (shard->count == 0)
        return NULL;
    const struct slot *slot = probe(table, shard, name);
    return slot->row == 0 ? NULL : hf_table_row(table, slot->row - 1);
}

void hf_table_prefetch(const struct hf_table *table, const struct hf_name *name)
{
    const struct hf_shard *shard = shard_of(table, name);
    if (shard->count > 0)
        hf_prefetch_line(&shard->slots[name->hash & (shard->capacity - 1)]);
}

static void grow_shard(struct hf_shard *shard)
{
    uint32_t capacity = (uint32_t)hf_max(shard->capacity * 2, FIRST_SLOT_COUNT);
    struct slot *slots = hf_alloc(capacity * sizeof(*slots));
    for (uint32_t i = 0; i < shard->capacity; i++) {
        if (shard->slots[i].row == 0)
            continue;
        uint32_t at = shard->slots[i].hash;
        while (slots[at & (capacity - 1)].row != 0)
            at++;
        slots[at & (capacity - 1)] = shard->slots[i];
    }
    free(shard->slots);
    shard->slots = slots;
    shard->capacity = capacity;
}

/* Three bits of one word, so that asking costs one cache miss. */
static uint64_t filter_bits(uint64_t generation, size_t *word)
{
    uint64_t hash = hf_prng_next(&generation);
    *word = (hash >> 18) % HF_RUN_FILTER_WORDS;
    return UINT64_C(1) << hash % 64 | UINT64_C(1) << (hash >> 6) % 64 |
           UINT64_C(1) << (hash >> 12) % 64;
}

bool hf_run_may_hold(const struct hf_run *run, uint64_t generation)
{
    size_t word;
    uint64_t bits = filter_bits(generation, &word);
    return !hf_is_element_generation(generation) || (run->filter[word] & bits) == bits;
}

/* Only elements are noted. A brief table's filter is never cleared: it has few runs to search. */
static void note_generation(struct hf_run *run, uint64_t generation)
{
    if (!hf_is_element_generation(generation))
        return;
    size_t word;
    uint64_t bits = filter_bits(generation, &word);
    run->filter[word] |= bits;
}

size_t hf_run_rank(const struct hf_run *run, struct hf_slice stored)
{
    size_t low = 0;
    for (size_t high = run->sorted_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (hf_slice_compare(run->rows[run->order[middle]].stored, stored) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* By insertion, so that a scan pays only for the rows that came since the last one. */
static void sort_run(struct hf_run *run)
{
    if (run->sorted_count == 0 && run->count == HF_RUN_CAPACITY)
        hf_run_sort_whole(run);
    for (; run->sorted_count < run->count; run->sorted_count++) {
        size_t rank = hf_run_rank(run, run->rows[run->sorted_count].stored);
        uint16_t *place = &run->order[rank];
        memmove(place + 1, place, (run->sorted_count - rank) * sizeof(*place));
        *place = (uint16_t)run->sorted_count;
    }
}

void hf_table_sort(struct hf_table *table)
{
    /* A lasting table sorts each run as it fills. */
    bool is_last_only = table->use == HF_TABLE_LASTING && table->run_count > 0;
    for (size_t i = is_last_only ? table->run_count - 1 : 0; i < table->run_count; i++)
        sort_run(table->runs[i]);
}

static struct hf_run *run_with_room(struct hf_table *table)
{
    if (table->count == table->run_count * HF_RUN_CAPACITY) {
        struct hf_run *run = table->run_count == 0
                                 ? hf_resize(NULL, sizeof(*run))
                                 : hf_arena_alloc(&table->later_runs, sizeof(*run));
        run->count = run->sorted_count = 0;
        memset(run->filter, 0, sizeof(run->filter));
        table->runs = hf_resize(table->runs, (table->run_count + 1) * sizeof(struct hf_run *));
        table->runs[table->run_count++] = run;
    }
    return table->runs[table->run_count - 1];
}

static void append_row(struct hf_table *table, const struct hf_name *name)
{
    struct hf_slice stored = hf_arena_copy(&table->keys, name->stored);
    struct hf_run *run = run_with_room(table);
    run->rows[run->count++] = (struct hf_row){
        .stored = stored,
        .key = hf_stored_key_is_cut(stored) ? hf_arena_copy(&table->values, name->key)
                                            : hf_slice_skip(stored, HF_GENERATION_SIZE),
    };
    note_generation(run, hf_stored_key_generation(stored));
    table->count++;
    if (run->count == HF_RUN_CAPACITY && table->use == HF_TABLE_LASTING)
        sort_run(run);
}

struct hf_row *hf_table_add(struct hf_table *table, const struct hf_name *name)
{
    struct hf_shard *shard = shard_of(table, name);
    if (shard->count >= shard->capacity / 2)
        grow_shard(shard);
    struct slot *slot = probe(table, shard, name);
    if (slot->row == 0) {
        append_row(table, name);
        *slot = (struct slot){.hash = (uint32_t)name->hash, .row = (uint32_t)table->count};
        shard->count++;
    }
    return hf_table_row(table, slot->row - 1);
}

void hf_table_apply(struct hf_table *table, struct hf_row *row, const struct hf_effect *effect,
                    struct hf_position position)
{
    row->changed_index = position.index;
    row->deadline_ms = effect->deadline_ms;
    if (effect->kind == HF_EFFECT_PUT) {
        row->kind = HF_ROW_VALUE;
        row->shape = effect->shape;
        row->value = hf_arena_copy(&table->values, effect->value);
        row->version = position;
    } else if (effect->kind == HF_EFFECT_DELETE) {
        row->kind = HF_ROW_DELETED;
    } else if (row->kind == HF_ROW_BLANK) {
        row->kind = HF_ROW_DEADLINE;
    }
}

size_t hf_table_size(const struct hf_table *table)
{
    size_t row_size = sizeof(struct hf_row) + sizeof(uint16_t) + 3 * sizeof(struct slot);
    return table->count * row_size + table->keys.used + table->values.used;
}
