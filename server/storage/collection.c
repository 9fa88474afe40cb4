#include "server/storage/collection.h"

#include <xxhash.h>

#include "base/clock.h"
#include "server/storage/elements.h"
#include "server/storage/packed.h"

/* Only names that were made to collide keep a walk so long within one rank. */
#define OVERTIME_LIMIT_US (50 * HF_US_PER_MS)

enum {
    RANK_SIZE = 6,
    STEPS_PER_CLOCK_READING = 256,
    /* A walk that steps over this many deleted elements asks for the checkpoint that ends them. */
    DELETED_STEP_LIMIT = 32768
};

_Static_assert(HF_RANK_END == UINT64_C(1) << 8 * RANK_SIZE, "a key has room for every rank");

static void store_rank(char to[RANK_SIZE], uint64_t rank)
{
    uint64_t big_endian = htobe64(rank);
    memcpy(to, (char *)&big_endian + sizeof(big_endian) - RANK_SIZE, RANK_SIZE);
}

static uint64_t rank_of_stored(struct hf_slice stored)
{
    uint64_t big_endian = 0;
    memcpy((char *)&big_endian + sizeof(big_endian) - RANK_SIZE, stored.data + HF_GENERATION_SIZE,
           hf_min(RANK_SIZE, stored.size - HF_GENERATION_SIZE));
    return be64toh(big_endian);
}

/* Borrowed until the next one is made. */
static struct hf_slice record_key(struct hf_txn *txn, struct hf_slice name)
{
    struct hf_buffer *key = &txn->element_key;
    hf_buffer_clear(key);
    store_rank(hf_buffer_extend(key, RANK_SIZE), XXH3_64bits(name.data, name.size) % HF_RANK_END);
    hf_buffer_append(key, name);
    return hf_buffer_view(key);
}

struct hf_slice hf_element_name(struct hf_slice record_key)
{
    return hf_slice_skip(record_key, hf_min(record_key.size, RANK_SIZE));
}

void hf_collection_begin(struct hf_collection *collection, struct hf_txn *txn, unsigned database,
                         struct hf_slice key, enum hf_type type)
{
    *collection =
        (struct hf_collection){.type = type, .txn = txn, .database = database, .key = key};
}

bool hf_collection_open(struct hf_collection *collection, struct hf_txn *txn, unsigned database,
                        struct hf_slice key, enum hf_type type)
{
    hf_collection_begin(collection, txn, database, key, type);
    struct hf_item item;
    if (!hf_txn_get(txn, database, key, &item))
        return true;
    if (item.type != type)
        return false;
    collection->deadline_ms = item.deadline_ms;
    collection->is_spread = item.is_spread;
    if (item.is_spread) {
        collection->root = hf_root_decode(item.value);
        collection->count = collection->root.count;
    } else {
        collection->packed = item.value;
        collection->count = hf_packed_count(item.value, type);
    }
    return true;
}

/* Even an empty root is stored first, so that its deletion has the right generation to drop. */
static void save(const struct hf_collection *collection)
{
    char room[HF_ROOT_SIZE];
    struct hf_item item = {
        .type = collection->type,
        .is_spread = collection->is_spread,
        .value =
            collection->is_spread ? hf_root_encode(room, collection->root) : collection->packed,
        .deadline_ms = collection->deadline_ms,
    };
    if (collection->count > 0 || collection->is_spread)
        hf_txn_put_item(collection->txn, collection->database, collection->key, &item);
    if (collection->count == 0)
        hf_txn_delete(collection->txn, collection->database, collection->key);
}

void hf_collection_close(struct hf_collection *collection)
{
    if (!collection->has_changed)
        return;
    save(collection);
    hf_buffer_free(&collection->edited);
    hf_buffer_free(&collection->spare);
    collection->has_changed = false;
}

bool hf_collection_get(const struct hf_collection *collection, struct hf_slice name,
                       struct hf_slice *value)
{
    struct hf_txn *txn = collection->txn;
    if (collection->is_spread)
        return name.size <= HF_KEY_LIMIT &&
               hf_elements_get(txn, &collection->root, record_key(txn, name), value);
    struct hf_element element;
    if (hf_packed_find(collection->packed, collection->type, name, &element).size == 0)
        return false;
    if (value != NULL)
        *value = element.value;
    return true;
}

/* Puts `element`, or nothing if it is NULL, in the place of `old`, which is part of `packed`. */
static void splice(struct hf_collection *collection, struct hf_slice old,
                   const struct hf_element *element)
{
    struct hf_slice packed = collection->packed;
    size_t start = old.size == 0 ? packed.size : (size_t)(old.data - packed.data);
    struct hf_buffer next = collection->spare;
    hf_buffer_clear(&next);
    hf_buffer_append(&next, hf_slice_of(packed.data, start));
    if (element != NULL)
        hf_packed_put(&next, collection->type, *element);
    hf_buffer_append(&next, hf_slice_skip(packed, start + old.size));
    collection->spare = collection->edited;
    collection->edited = next;
    collection->packed = hf_buffer_view(&next);
}

static bool put_record(struct hf_collection *collection, struct hf_element element)
{
    struct hf_txn *txn = collection->txn;
    return hf_elements_put(txn, &collection->root, record_key(txn, element.name), element.value);
}

static void spread(struct hf_collection *collection)
{
    collection->is_spread = true;
    collection->root = hf_elements_create(collection->txn);
    for (struct hf_element element;
         hf_packed_take(&collection->packed, collection->type, &element);)
        put_record(collection, element);
}

static bool put_packed(struct hf_collection *collection, struct hf_element element)
{
    struct hf_element found;
    struct hf_slice old =
        hf_packed_find(collection->packed, collection->type, element.name, &found);
    bool is_new = old.size == 0;
    splice(collection, old, &element);
    if (!hf_packed_is_small(collection->packed, collection->type, collection->count + is_new))
        spread(collection);
    return is_new;
}

bool hf_collection_put(struct hf_collection *collection, struct hf_element element)
{
    HF_ASSERT(element.name.size <= HF_KEY_LIMIT);
    if (collection->type == HF_TYPE_SET && hf_collection_get(collection, element.name, NULL))
        return false;
    bool is_new = (collection->is_spread ? put_record : put_packed)(collection, element);
    collection->count += is_new;
    collection->has_changed = true;
    return is_new;
}

static bool remove_record(struct hf_collection *collection, struct hf_slice name)
{
    struct hf_txn *txn = collection->txn;
    return name.size <= HF_KEY_LIMIT &&
           hf_elements_delete(txn, &collection->root, record_key(txn, name));
}

static bool remove_packed(struct hf_collection *collection, struct hf_slice name)
{
    struct hf_element found;
    struct hf_slice old = hf_packed_find(collection->packed, collection->type, name, &found);
    if (old.size > 0)
        splice(collection, old, NULL);
    return old.size > 0;
}

bool hf_collection_remove(struct hf_collection *collection, struct hf_slice name)
{
    if (!(collection->is_spread ? remove_record : remove_packed)(collection, name))
        return false;
    collection->count--;
    collection->has_changed = true;
    return true;
}

/* No root is stored for it: deleting the key drops the elements that the stored one has. */
void hf_collection_clear(struct hf_collection *collection)
{
    HF_ASSERT(!collection->has_changed);
    collection->is_spread = false;
    collection->count = 0;
    collection->has_changed = true;
}

uint64_t hf_collection_size(const struct hf_collection *collection)
{
    return collection->is_spread ? HF_ROOT_SIZE + collection->root.size : collection->packed.size;
}

static void walk_packed(const struct hf_collection *collection, struct hf_tour *tour)
{
    struct hf_slice rest = collection->packed;
    for (struct hf_element element; hf_packed_take(&rest, collection->type, &element);) {
        tour->step_count++;
        (void)tour->visit(tour->context, element);
    }
    tour->rank = HF_RANK_END;
}

/* Returns how many elements it visited. Having seen `count`, it knows that the rest are deleted. */
static uint64_t walk_range(struct hf_range *range, uint64_t count, struct hf_tour *tour)
{
    uint64_t visited = 0;
    uint64_t overtime_us = 0;
    for (bool goes_on = true; visited < count && hf_range_peek(range);) {
        uint64_t last_rank = tour->rank;
        tour->rank = rank_of_stored(range->stored);
        if (!goes_on && (tour->rank != last_rank || overtime_us > OVERTIME_LIMIT_US))
            return visited;
        struct hf_element element = {.value = HF_LITERAL("")};
        if (hf_elements_read(range, &element.name, tour->wants_values ? &element.value : NULL)) {
            element.name = hf_element_name(element.name);
            goes_on &= tour->visit(tour->context, element);
            visited++;
        }
        if (++tour->step_count % STEPS_PER_CLOCK_READING == 0) {
            uint64_t now_us = hf_clock_us();
            overtime_us = now_us - hf_min(now_us, tour->stop_at_us);
            goes_on &= overtime_us == 0;
        }
        hf_range_pass(range, range->stored);
    }
    tour->rank = HF_RANK_END;
    return visited;
}

static void walk_spread(const struct hf_collection *collection, struct hf_tour *tour)
{
    struct hf_txn *txn = collection->txn;
    bool is_whole = tour->rank == 0;
    char rank[RANK_SIZE];
    store_rank(rank, tour->rank);
    struct hf_stored_key room;
    struct hf_slice from =
        hf_stored_key_join(&room, collection->root.generation, hf_slice_of(rank, sizeof(rank)));
    struct hf_range range;
    hf_range_open(&range, txn, hf_slice_of(from.data, HF_GENERATION_SIZE), from);
    size_t first_step = tour->step_count;
    uint64_t visited = walk_range(&range, collection->count, tour);
    hf_range_close(&range);
    if (tour->step_count - first_step - visited >= DELETED_STEP_LIMIT)
        hf_store_hurry(txn->store);
    if (is_whole && tour->rank == HF_RANK_END && visited < collection->count && !hf_txn_failed(txn))
        hf_disk_damaged(&txn->store->fault, "a collection has the wrong number of elements");
}

void hf_collection_walk(const struct hf_collection *collection, struct hf_tour *tour)
{
    if (!collection->is_spread)
        walk_packed(collection, tour);
    else if (tour->rank < HF_RANK_END)
        walk_spread(collection, tour);
    else
        tour->rank = HF_RANK_END;
}
