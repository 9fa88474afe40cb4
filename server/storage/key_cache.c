/* A tag lies in one of the WINDOW slots from its home on. Homes rise with tags, so a resize reads
 * and writes memory in order. */
#include "server/storage/key_cache.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "server/storage/prefetch.h"

#define NO_SLOT SIZE_MAX
#define SLOT_SIZE (sizeof(struct hf_key_facts) + sizeof(uint32_t))

enum {
    WINDOW = 16,
    LEAST_CAPACITY = 160,
    GREATEST_CAPACITY = LEAST_CAPACITY << 13,
    LEAST_MAPPED_CAPACITY = GREATEST_CAPACITY / 8, /* Huge pages spare a lookup two page walks. */
    SHRINK_FACTOR = 8,
    NOTES_AHEAD = 8, /* How far prefetching runs before learning. */
};

static uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)hf_max(hash >> 32, 1);
}

struct hf_key_note hf_key_note_of(uint64_t hash, const struct hf_key_record *record)
{
    struct hf_key_note note = {.tag = tag_of(hash)};
    if (record == NULL)
        return note;
    size_t line_count = hf_record_size(record->key_size, record->value_size) / HF_LINE_SIZE + 1;
    note.facts = (struct hf_key_facts){
        .address = record->address & (UINT64_MAX >> 8),
        .shape_code = hf_shape_code(record->shape),
        .deadline_ms = record->deadline_ms & (UINT64_MAX >> 20),
        .epoch = record->version.epoch & (UINT64_MAX >> 44),
        .index = record->version.index & (UINT64_MAX >> 8),
        .line_count = (uint8_t)hf_min(line_count, UINT8_MAX),
    };
    note.has_facts =
        note.facts.address == record->address && note.facts.deadline_ms == record->deadline_ms &&
        note.facts.epoch == record->version.epoch && note.facts.index == record->version.index;
    return note;
}

void hf_key_facts_expand(const struct hf_key_facts *facts, const struct hf_record_head *head,
                         struct hf_key_record *record)
{
    bool is_known = hf_shape_decode(facts->shape_code, &record->shape);
    HF_ASSERT(is_known);
    record->deadline_ms = facts->deadline_ms;
    record->version = (struct hf_position){.epoch = facts->epoch, .index = facts->index};
    record->address = facts->address;
    record->key_size = head->key_size;
    record->value_size = head->value_size;
}

void hf_key_cache_free(struct hf_key_cache *cache)
{
    if (cache->capacity >= LEAST_MAPPED_CAPACITY)
        (void)munmap(cache->facts, cache->capacity * SLOT_SIZE);
    else
        free(cache->facts);
    *cache = (struct hf_key_cache){0};
}

static size_t home_of(const struct hf_key_cache *cache, uint32_t tag)
{
    return (size_t)((uint64_t)tag * (cache->capacity - WINDOW) >> 32);
}

static size_t search(const struct hf_key_cache *cache, size_t home, uint32_t tag)
{
    for (size_t slot = home; slot < home + WINDOW; slot++) {
        if (cache->tags[slot] == tag)
            return slot;
    }
    return NO_SLOT;
}

static void put(struct hf_key_cache *cache, uint32_t tag, const struct hf_key_facts *facts)
{
    size_t home = home_of(cache, tag);
    size_t slot = search(cache, home, tag);
    if (slot == NO_SLOT)
        slot = search(cache, home, 0);
    if (slot == NO_SLOT)
        slot = home + cache->eviction_count++ % WINDOW;
    cache->tags[slot] = tag;
    cache->facts[slot] = *facts;
}

static void forget(struct hf_key_cache *cache, uint32_t tag)
{
    size_t slot = search(cache, home_of(cache, tag), tag);
    if (slot != NO_SLOT)
        cache->tags[slot] = 0;
}

void hf_key_cache_fit(struct hf_key_cache *cache, uint64_t key_count)
{
    size_t capacity = LEAST_CAPACITY;
    while (capacity < key_count + key_count / 4 && capacity < GREATEST_CAPACITY)
        capacity *= 2;
    if (capacity <= cache->capacity && capacity * SHRINK_FACTOR > cache->capacity)
        return;
    /* Most entries are then of keys that were flushed, and sifting them would hold up the loop. */
    if (capacity < cache->capacity)
        hf_key_cache_free(cache);
    struct hf_key_cache old = *cache;
    size_t size = capacity * SLOT_SIZE;
    cache->facts = capacity >= LEAST_MAPPED_CAPACITY ? hf_map(size) : hf_alloc(size);
    cache->tags = (void *)(cache->facts + capacity);
    cache->capacity = capacity;
    for (size_t slot = 0; slot < old.capacity; slot++) {
        if (old.tags[slot] != 0)
            put(cache, old.tags[slot], &old.facts[slot]);
    }
    hf_key_cache_free(&old);
}

static void prefetch_window(const struct hf_key_cache *cache, size_t home)
{
    hf_prefetch_line(&cache->tags[home]);
    hf_prefetch_line(&cache->tags[home + WINDOW - 1]);
}

void hf_key_cache_learn(struct hf_key_cache *cache, const struct hf_key_note *notes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + NOTES_AHEAD < count)
            prefetch_window(cache, home_of(cache, notes[i + NOTES_AHEAD].tag));
        if (notes[i].has_facts)
            put(cache, notes[i].tag, &notes[i].facts);
        else
            forget(cache, notes[i].tag);
    }
}

const struct hf_key_facts *hf_key_cache_find(const struct hf_key_cache *cache, uint64_t hash)
{
    size_t slot = search(cache, home_of(cache, tag_of(hash)), tag_of(hash));
    return slot == NO_SLOT ? NULL : &cache->facts[slot];
}

void hf_key_cache_prefetch(const struct hf_key_cache *cache, uint64_t hash)
{
    prefetch_window(cache, home_of(cache, tag_of(hash)));
}
