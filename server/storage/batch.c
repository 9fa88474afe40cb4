#include "server/storage/batch.h"

#include <unistd.h>

#include "base/random.h"
#include "server/storage/merge.h"

enum {
    REST_PER_COMMIT = 2,
    LONGEST_REST_US = 20000,
};

struct batch {
    struct hf_writer writer;
    const struct hf_layer *layer;
    struct hf_workshop *shop;
    struct hf_cleaner cleaner;
    size_t row_count; /* Applied so far. */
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
    if (!goes_on(batch))
        return;
    struct hf_workshop *shop = batch->shop;
    hf_gauge_update(&shop->gauge, shop->disk, &shop->fault);
    atomic_store(&shop->written_count, batch->row_count);
    hf_wake(shop->waker);

    struct hf_writer *writer = &batch->writer;
    writer->tempo = hf_batch_is_urgent(&shop->gauge) ? HF_TEMPO_STEADY : atomic_load(&shop->tempo);
    if (writer->tempo == HF_TEMPO_GENTLE)
        usleep((useconds_t)hf_min(REST_PER_COMMIT * writer->last_commit_us, LONGEST_REST_US));
}

/* Cleaning takes room before it gives any, so a batch of entries that found none goes without. */
static bool may_clean(const struct batch *batch)
{
    return !atomic_load(&batch->shop->is_starved) ||
           hf_layer_last_index(batch->layer) == batch->layer->base_index;
}

static void clean_before(struct batch *batch, struct hf_slice stored)
{
    while (goes_on(batch) && hf_cleaner_step(&batch->cleaner, stored))
        commit_if_due(batch);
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
    for (const struct hf_row *row; (row = hf_merge_peek(&merge)) != NULL && goes_on(batch);) {
        clean_before(batch, row->stored);
        hf_merge_pass(&merge, row->stored);
        hf_writer_apply(&batch->writer, row);
        batch->row_count++;
        commit_if_due(batch);
    }
    hf_merge_free(&merge);
    clean_before(batch, (struct hf_slice){0});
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
    hf_cleaner_end(&batch->cleaner);
    hf_writer_trim(writer);
    hf_writer_commit(writer);
    if (goes_on(batch))
        batch->shop->lap = batch->cleaner.lap;
}

void hf_batch_write(struct hf_workshop *shop, const struct hf_layer *layer)
{
    struct batch batch = {.layer = layer, .shop = shop};
    struct hf_disk_state *state = &batch.writer.state;
    hf_writer_open(&batch.writer, shop->disk, &shop->fault);
    if (goes_on(&batch)) {
        HF_ASSERT(layer->base_index == state->summary.position.index);
        HF_ASSERT(hf_layer_last_index(layer) >= state->target_index);
        state->target_index = hf_layer_last_index(layer);
        reclaim_share(&batch);
        if (may_clean(&batch))
            hf_cleaner_begin(&batch.cleaner, &batch.writer, &shop->lap, &shop->gauge,
                             hf_layer_size(layer));
        write_rows(&batch);
        drop_collections(&batch);
    }
    if (goes_on(&batch))
        finish(&batch);
    hf_writer_close(&batch.writer);
}

bool hf_batch_is_urgent(const struct hf_gauge *gauge)
{
    return atomic_load(&gauge->room_size) < hf_gauge_urgent_size(gauge);
}

static bool needs_cleaning_now(const struct hf_disk_state *state, const struct hf_gauge *gauge)
{
    return hf_batch_is_urgent(gauge) && state->target_index == state->summary.position.index &&
           hf_excess_garbage(state, gauge) > 0;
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
