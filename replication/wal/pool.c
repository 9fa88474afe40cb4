#include "replication/wal/pool.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    READY_SPARE_COUNT = 2 /* A change of primary may take one for a cut and one for the epoch. */
};

/* A change that arrives meanwhile waits for this much to be synced. */
#define ZERO_SLICE_SIZE (256 * HF_KIB)

static size_t slot_count(const struct wal_pool *pool)
{
    return hf_buffer_size(&pool->slots) / sizeof(struct wal_slot);
}

static struct wal_slot *slot_at(const struct wal_pool *pool, size_t place)
{
    HF_ASSERT(place < slot_count(pool));
    return (struct wal_slot *)(void *)hf_buffer_data(&pool->slots) + place;
}

void wal_pool_free(struct wal_pool *pool)
{
    hf_buffer_free(&pool->slots);
}

void wal_pool_add(struct wal_pool *pool, struct wal_slot slot)
{
    size_t place = slot_count(pool);
    hf_buffer_extend(&pool->slots, sizeof(slot));
    for (; place > 0 && slot_at(pool, place - 1)->number > slot.number; place--)
        *slot_at(pool, place) = *slot_at(pool, place - 1);
    *slot_at(pool, place) = slot;
}

static void forget(struct wal_pool *pool, struct wal_slot *slot)
{
    const struct wal_slot *last = slot_at(pool, slot_count(pool) - 1);
    memmove(slot, slot + 1, (size_t)(last - slot) * sizeof(*slot));
    hf_buffer_truncate(&pool->slots, hf_buffer_size(&pool->slots) - sizeof(*slot));
}

/* The spares that are fit for a segment, and one that is not. */
struct spares {
    size_t count;
    size_t ready_count;
    size_t allocated_count;
    struct wal_slot *smallest;
    struct wal_slot *largest;
    struct wal_slot *largest_unready;
    struct wal_slot *largest_unallocated;
    struct wal_slot *oversized;
};

/* Blocks that are set aside count for more than any size. */
static bool is_larger(const struct wal_slot *slot, const struct wal_slot *other)
{
    if (slot->is_allocated != other->is_allocated)
        return slot->is_allocated;
    return slot->size > other->size;
}

static struct wal_slot *larger(struct wal_slot *best, struct wal_slot *slot)
{
    return best == NULL || is_larger(slot, best) ? slot : best;
}

static struct spares survey(const struct wal_pool *pool, uint64_t ready_size)
{
    struct spares spares = {0};
    for (size_t place = 0; place < slot_count(pool); place++) {
        struct wal_slot *slot = slot_at(pool, place);
        if (slot->segment_id != 0)
            continue;
        if (slot->size > pool->segment_size) {
            spares.oversized = slot;
            continue;
        }
        spares.count++;
        spares.largest = larger(spares.largest, slot);
        if (spares.smallest == NULL || !is_larger(slot, spares.smallest))
            spares.smallest = slot;
        if (slot->is_allocated)
            spares.allocated_count++;
        else
            spares.largest_unallocated = larger(spares.largest_unallocated, slot);
        if (slot->size >= ready_size)
            spares.ready_count++;
        else
            spares.largest_unready = larger(spares.largest_unready, slot);
    }
    return spares;
}

/* Opens *slot, or if that is NULL, creates the lowest unused one and points *slot at it. */
static enum hf_status open_or_create(struct wal_pool *pool, struct wal_slot **slot,
                                     struct wal_file *file, struct hf_error *err)
{
    uint32_t number = *slot != NULL ? (*slot)->number : 0;
    while (*slot == NULL && number < slot_count(pool) && slot_at(pool, number)->number == number)
        number++;
    enum hf_status status =
        wal_file_open(pool->disk, wal_slot_name(number).text,
                      *slot == NULL ? WAL_OPEN_NEW : WAL_OPEN_EXISTING, file, err);
    if (status != HF_OK)
        return status == HF_FULL ? HF_FULL : HF_IO;
    if (*slot == NULL) {
        wal_pool_add(pool, (struct wal_slot){.number = number});
        *slot = slot_at(pool, number);
    }
    return HF_OK;
}

enum hf_status wal_pool_take(struct wal_pool *pool, uint64_t segment_id, uint32_t *number,
                             struct wal_file *file, struct hf_error *err)
{
    struct wal_slot *slot = survey(pool, 0).largest;
    enum hf_status status = open_or_create(pool, &slot, file, err);
    if (status != HF_OK)
        return status;
    slot->segment_id = segment_id;
    *number = slot->number;
    return HF_OK;
}

static enum hf_status allocate_spare(struct wal_pool *pool, struct hf_error *err)
{
    struct wal_slot *slot = survey(pool, 0).largest_unallocated;
    struct wal_file file;
    enum hf_status status = open_or_create(pool, &slot, &file, err);
    if (status == HF_OK)
        status = wal_file_allocate(&file, pool->segment_size, err);
    if (status == HF_OK)
        slot->is_allocated = true;
    wal_file_close(&file);
    return status;
}

enum hf_status wal_pool_reserve(struct wal_pool *pool, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    while (status == HF_OK && survey(pool, 0).allocated_count < pool->reserve_count)
        status = allocate_spare(pool, err);
    pool->met_full_disk = status == HF_FULL;
    return pool->met_full_disk ? HF_OK : status;
}

bool wal_pool_is_spent(const struct wal_pool *pool)
{
    return pool->met_full_disk && survey(pool, 0).allocated_count == 0;
}

void wal_pool_set_size(struct wal_pool *pool, uint32_t number, uint64_t size)
{
    for (size_t place = 0; place < slot_count(pool); place++) {
        if (slot_at(pool, place)->number == number)
            slot_at(pool, place)->size = size;
    }
}

void wal_pool_release(struct wal_pool *pool, uint64_t oldest_id)
{
    for (size_t place = 0; place < slot_count(pool); place++) {
        if (slot_at(pool, place)->segment_id < oldest_id)
            slot_at(pool, place)->segment_id = 0;
    }
}

static enum hf_status delete_past(struct wal_pool *pool, size_t limit, struct hf_error *err)
{
    struct spares spares = survey(pool, 0);
    struct wal_slot *surplus = spares.oversized;
    if (surplus == NULL && spares.count > limit)
        surplus = spares.smallest;
    if (surplus == NULL)
        return HF_NOT_FOUND;
    struct wal_file_name name = wal_slot_name(surplus->number);
    forget(pool, surplus);
    return wal_disk_remove(pool->disk, name.text, err);
}

enum hf_status wal_pool_delete_surplus(struct wal_pool *pool, struct hf_error *err)
{
    return delete_past(pool, hf_max(pool->spare_limit, pool->reserve_count), err);
}

enum hf_status wal_pool_delete_spare(struct wal_pool *pool, struct hf_error *err)
{
    return delete_past(pool, 0, err);
}

enum hf_status wal_pool_prepare_spare(struct wal_pool *pool, uint64_t size, struct hf_error *err)
{
    struct spares spares = survey(pool, size);
    if (spares.ready_count >= hf_min(READY_SPARE_COUNT, pool->spare_limit))
        return HF_NOT_FOUND;
    struct wal_slot *slot = spares.largest_unready;
    struct wal_file file;
    enum hf_status status = open_or_create(pool, &slot, &file, err);
    if (status == HF_OK && file.size < size)
        status = wal_extend_with_zeros(&file, size, err);
    if (status == HF_OK)
        slot->size = file.size;
    wal_file_close(&file);
    return status;
}

enum hf_status wal_extend_with_zeros(struct wal_file *file, uint64_t size, struct hf_error *err)
{
    if (file->size >= size)
        return HF_NOT_FOUND;
    size_t slice_size = hf_min(size - file->size, ZERO_SLICE_SIZE);
    char *zeros = hf_alloc(slice_size);
    enum hf_status status = wal_file_write(file, file->size, hf_slice_of(zeros, slice_size), err);
    free(zeros);
    return status == HF_OK ? wal_file_sync(file, err) : status;
}
