#include "server/storage/batch.h"

#include "base/random.h"
#include "server/storage/merge.h"
#include "server/storage/prefetch.h"
#include "server/storage/writer.h"

/* Garbage that is never worth cleaning. */
#define TOLERATED_GARBAGE (256 * HF_KIB)
/* What even the smallest batch may clean. */
#define CLEANING_ALLOWANCE (4 * HF_MIB)

enum {
    /* Over a lap of the blocks at most half is live, so cleaning twice what a batch adds holds the
     * file level. The rest catches up after a stretch where everything was live. */
    CLEANING_PACE = 3,
    /* However little room there is: freeing the last of the garbage takes a whole lap. */
    LIVE_PER_TOLERATED = 32,
    /* With less room than this many reserves, it cleans without waiting for a batch. */
    URGENT_RESERVES = 4,
};

struct batch {
    struct hf_writer writer;
    const struct hf_layer *layer;
    struct hf_workshop *shop;
    struct hf_table oldest; /* A blank row for each key that has a record in the cleaned stretch. */
};

static bool goes_on(const struct batch *batch)
{
    hf_pulse_beat(&batch->shop->pulse);
    return !hf_faulted(&batch->shop->fault) && !atomic_load(&batch->shop->stop);
}

static void commit_if_due(struct batch *batch)
{
    if (!hf_writer_is_due(&batch->writer))
        return;
    hf_writer_trim(&batch->writer);
    hf_writer_commit(&batch->writer);
    if (goes_on(batch))
        hf_gauge_update(&batch->shop->gauge, batch->shop->disk, &batch->shop->fault);
}

/* As much garbage as live data is tolerated, but less as room runs out. */
static uint64_t excess_garbage(const struct hf_disk_state *state, const struct hf_gauge *gauge)
{
    uint64_t room_size = atomic_load(&gauge->room_size);
    uint64_t spare_size = room_size - hf_min(room_size, URGENT_RESERVES * gauge->reserve_size);
    uint64_t affordable = hf_max(spare_size / 2, state->live_size / LIVE_PER_TOLERATED);
    uint64_t allowed = state->live_size + hf_min(state->live_size, affordable) + TOLERATED_GARBAGE;
    uint64_t used = state->tail - state->head;
    return used - hf_min(used, allowed);
}

/* Cleaning takes room before it gives any, so a batch of entries that found none goes without. */
static uint64_t bytes_to_clean(const struct batch *batch)
{
    const struct hf_workshop *shop = batch->shop;
    if (atomic_load(&shop->is_starved) &&
        hf_layer_last_index(batch->layer) > batch->layer->base_index)
        return 0;
    uint64_t in_pace = CLEANING_PACE * hf_layer_size(batch->layer) + CLEANING_ALLOWANCE;
    uint64_t in_room = hf_max(atomic_load(&shop->gauge.room_size) / 4, HF_BLOCK_SIZE);
    return hf_min(excess_garbage(&batch->writer.state, &shop->gauge), hf_min(in_pace, in_room));
}

/* The keys of the oldest records join the batch's own, so both share one pass over `keys`. */
static void plan_cleaning(struct batch *batch)
{
    struct hf_writer *writer = &batch->writer;
    uint64_t address = writer->state.head;
    uint64_t end = address + bytes_to_clean(batch);
    size_t memory_limit = hf_layer_size(batch->layer) + CLEANING_ALLOWANCE;
    struct hf_record_head head;
    struct hf_slice key;
    while (address < end && hf_table_size(&batch->oldest) < memory_limit && goes_on(batch) &&
           hf_view_read_head(&writer->view, address, &writer->scratch, &head, &key)) {
        struct hf_stored_key room;
        struct hf_slice stored = hf_stored_key_make(&room, head.generation, key);
        struct hf_name name = hf_name_of(batch->layer->secret, stored, key);
        hf_table_add(&batch->oldest, &name);
        hf_arena_reset(&writer->scratch);
        address += hf_record_size(head.key_size, head.value_size);
    }
    hf_table_sort(&batch->oldest);
    writer->clean_below = address;
}

/* Idle time does most of this. A share in each batch keeps up when there is none. */
static void reclaim_share(struct batch *batch)
{
    size_t share = batch->layer->table.count + hf_buffer_size(&batch->layer->dropped);
    for (; share > 0 && goes_on(batch) && hf_writer_reclaim(&batch->writer); share--)
        commit_if_due(batch);
}

static void write_rows(struct batch *batch)
{
    struct hf_merge merge = {0};
    hf_merge_add(&merge, &batch->layer->table, (struct hf_slice){0});
    hf_merge_add(&merge, &batch->oldest, (struct hf_slice){0});
    for (const struct hf_row *row; (row = hf_merge_peek(&merge)) != NULL && goes_on(batch);) {
        hf_prefetch(row->value);
        hf_merge_pass(&merge, row->stored);
        hf_writer_apply(&batch->writer, row);
        commit_if_due(batch);
    }
    hf_merge_free(&merge);
}

/* These may be many, so they do not wait for the last transaction. If a crash comes between, their
 * elements may go early: nothing is read short of the target, and the next batch drops them again.
 */
static void drop_collections(struct batch *batch)
{
    struct hf_reader dropped = {.rest = hf_buffer_view(&batch->layer->dropped)};
    while (dropped.rest.size > 0 && goes_on(batch)) {
        uint64_t generation = hf_take_u64(&dropped);
        if (hf_is_element_generation(generation))
            hf_writer_drop(&batch->writer, generation);
        commit_if_due(batch);
    }
}

static void finish(struct batch *batch)
{
    struct hf_writer *writer = &batch->writer;
    struct hf_reader dropped = {.rest = hf_buffer_view(&batch->layer->dropped)};
    while (dropped.rest.size > 0) {
        uint64_t generation = hf_take_u64(&dropped);
        if (!hf_is_element_generation(generation))
            hf_writer_drop(writer, generation);
    }
    hf_summary_copy(&writer->state.summary, &batch->layer->summary);
    writer->state.head = writer->clean_below;
    hf_writer_trim(writer);
    hf_writer_commit(writer);
}

void hf_batch_write(struct hf_workshop *shop, const struct hf_layer *layer)
{
    struct batch batch = {.layer = layer, .shop = shop};
    struct hf_disk_state *state = &batch.writer.state;
    hf_table_init(&batch.oldest, HF_TABLE_LASTING);
    hf_writer_open(&batch.writer, shop->disk, &shop->fault);
    if (goes_on(&batch)) {
        HF_ASSERT(layer->base_index == state->summary.position.index);
        HF_ASSERT(hf_layer_last_index(layer) >= state->target_index);
        state->target_index = hf_layer_last_index(layer);
        reclaim_share(&batch);
        plan_cleaning(&batch);
        write_rows(&batch);
        drop_collections(&batch);
    }
    if (goes_on(&batch))
        finish(&batch);
    hf_writer_close(&batch.writer);
    hf_table_free(&batch.oldest);
}

bool hf_batch_is_urgent(const struct hf_gauge *gauge)
{
    return atomic_load(&gauge->room_size) < URGENT_RESERVES * gauge->reserve_size;
}

static bool needs_cleaning_now(const struct hf_disk_state *state, const struct hf_gauge *gauge)
{
    return hf_batch_is_urgent(gauge) && state->target_index == state->summary.position.index &&
           excess_garbage(state, gauge) > 0;
}

bool hf_batch_tidy(struct hf_workshop *shop)
{
    struct hf_writer writer;
    hf_writer_open(&writer, shop->disk, &shop->fault);
    bool worked = hf_writer_trim(&writer);
    while (!hf_writer_is_due(&writer) && hf_writer_reclaim(&writer)) {
        hf_pulse_beat(&shop->pulse);
        worked = true;
    }
    if (worked)
        hf_writer_commit(&writer);

    /* While new data is refused there may be no batch for a long time, so an empty one stands in.
     */
    struct hf_hash_secret secret;
    struct hf_layer *empty = NULL;
    if (!worked && !hf_faulted(&shop->fault) && needs_cleaning_now(&writer.state, &shop->gauge)) {
        hf_random_bytes(&secret, sizeof(secret));
        empty = hf_layer_create(&writer.state.summary, &secret);
    }
    hf_writer_close(&writer);
    if (empty == NULL)
        return worked;
    hf_batch_write(shop, empty);
    hf_layer_free(empty);
    return true;
}
