/* A tag lies in one of the WINDOW slots from its home on. Homes rise with tags, so a cache that
 * grows reads and writes memory in order, and one number says which tags have moved. */
#include "server/storage/key_cache.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "server/storage/prefetch.h"

#define NO_SLOT SIZE_MAX
#define SLOT_SIZE (sizeof(struct hf_key_facts) + sizeof(uint32_t))
#define LEAST_MAPPED_SIZE (4 * HF_MIB) /* Huge pages spare a lookup two page walks. */

enum {
    WINDOW = 16,
    LEAST_CAPACITY = 160,
    SLOTS_PER_STEP = 8192, /* Of the larger table, in a growth. */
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

static struct hf_key_slots make_slots(size_t capacity)
{
    size_t size = capacity * SLOT_SIZE;
    struct hf_key_facts *facts = size >= LEAST_MAPPED_SIZE ? hf_map(size) : hf_alloc(size);
    return (struct hf_key_slots){facts, (void *)(facts + capacity), capacity};
}

static void free_slots(struct hf_key_slots *slots)
{
    size_t size = slots->capacity * SLOT_SIZE;
    if (size >= LEAST_MAPPED_SIZE)
        (void)munmap(slots->facts, size);
    else
        free(slots->facts);
    *slots = (struct hf_key_slots){0};
}

void hf_key_cache_free(struct hf_key_cache *cache)
{
    free_slots(&cache->slots);
    free_slots(&cache->outgrown);
}

static size_t home_of(const struct hf_key_slots *slots, uint32_t tag)
{
    return (size_t)((uint64_t)tag * (slots->capacity - WINDOW) >> 32);
}

static const struct hf_key_slots *slots_for(const struct hf_key_cache *cache, uint32_t tag)
{
    bool has_moved = cache->outgrown.capacity == 0 || tag <= cache->last_moved_tag;
    return has_moved ? &cache->slots : &cache->outgrown;
}

static size_t search(const struct hf_key_slots *slots, size_t home, uint32_t tag)
{
    for (size_t slot = home; slot < home + WINDOW; slot++) {
        if (slots->tags[slot] == tag)
            return slot;
    }
    return NO_SLOT;
}

static void put(struct hf_key_cache *cache, uint32_t tag, const struct hf_key_facts *facts)
{
    const struct hf_key_slots *slots = slots_for(cache, tag);
    size_t home = home_of(slots, tag);
    size_t slot = search(slots, home, tag);
    if (slot == NO_SLOT)
        slot = search(slots, home, 0);
    if (slot == NO_SLOT)
        slot = home + cache->eviction_count++ % WINDOW;
    slots->tags[slot] = tag;
    slots->facts[slot] = *facts;
}

static void forget(struct hf_key_cache *cache, uint32_t tag)
{
    const struct hf_key_slots *slots = slots_for(cache, tag);
    size_t slot = search(slots, home_of(slots, tag), tag);
    if (slot != NO_SLOT)
        slots->tags[slot] = 0;
}

/* Left to lookups, which fall anywhere, the kernel would clear all of a large table in one pass. */
static void touch_slots(const struct hf_key_slots *slots, size_t first, size_t end)
{
    memset(slots->facts + first, 0, (end - first) * sizeof(*slots->facts));
    memset(slots->tags + first, 0, (end - first) * sizeof(*slots->tags));
}

static void move_some_tags(struct hf_key_cache *cache)
{
    struct hf_key_slots *outgrown = &cache->outgrown;
    HF_ASSERT(cache->slots.capacity > outgrown->capacity);
    uint32_t from = cache->last_moved_tag;
    uint64_t tag_count = (uint64_t)UINT32_MAX * SLOTS_PER_STEP / cache->slots.capacity;
    uint32_t to = (uint32_t)hf_min(from + tag_count, UINT32_MAX);
    touch_slots(&cache->slots, home_of(&cache->slots, from) + WINDOW,
                home_of(&cache->slots, to) + WINDOW);
    cache->last_moved_tag = to;
    for (size_t slot = home_of(outgrown, from); slot < home_of(outgrown, to) + WINDOW; slot++) {
        uint32_t tag = outgrown->tags[slot];
        if (tag != 0 && tag <= to) {
            put(cache, tag, &outgrown->facts[slot]);
            outgrown->tags[slot] = 0;
        }
    }
    if (to == UINT32_MAX)
        free_slots(outgrown);
}

/* Halves of the limit, so that the last growth is a doubling too. */
static size_t capacity_for(uint64_t key_count, size_t size_limit)
{
    size_t capacity = hf_max(size_limit / SLOT_SIZE, LEAST_CAPACITY);
    while (capacity / 2 >= hf_max(key_count + key_count / 4, LEAST_CAPACITY))
        capacity /= 2;
    return capacity;
}

void hf_key_cache_fit(struct hf_key_cache *cache, uint64_t key_count, size_t size_limit)
{
    size_t capacity = capacity_for(key_count, size_limit);
    /* Most entries are then of keys that were flushed, and not worth moving. */
    if (capacity * SHRINK_FACTOR <= cache->slots.capacity)
        hf_key_cache_free(cache);
    if (cache->slots.capacity == 0)
        *cache = (struct hf_key_cache){.slots = make_slots(LEAST_CAPACITY)};
    if (capacity > cache->slots.capacity && cache->outgrown.capacity == 0)
        *cache = (struct hf_key_cache){.slots = make_slots(capacity), .outgrown = cache->slots};
    if (cache->outgrown.capacity > 0)
        move_some_tags(cache);
}

static void prefetch_window(const struct hf_key_cache *cache, uint32_t tag)
{
    const struct hf_key_slots *slots = slots_for(cache, tag);
    size_t home = home_of(slots, tag);
    hf_prefetch_line(&slots->tags[home]);
    hf_prefetch_line(&slots->tags[home + WINDOW - 1]);
}

void hf_key_cache_learn(struct hf_key_cache *cache, const struct hf_key_note *notes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + NOTES_AHEAD < count)
            prefetch_window(cache, notes[i + NOTES_AHEAD].tag);
        if (notes[i].has_facts)
            put(cache, notes[i].tag, &notes[i].facts);
        else
            forget(cache, notes[i].tag);
    }
}

const struct hf_key_facts *hf_key_cache_find(const struct hf_key_cache *cache, uint64_t hash)
{
    uint32_t tag = tag_of(hash);
    const struct hf_key_slots *slots = slots_for(cache, tag);
    size_t slot = search(slots, home_of(slots, tag), tag);
    return slot == NO_SLOT ? NULL : &slots->facts[slot];
}

void hf_key_cache_prefetch(const struct hf_key_cache *cache, uint64_t hash)
{
    prefetch_window(cache, tag_of(hash));
}
