#include "server/storage/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "server/storage/internal.h"

/* Besides its size, either of these freezes the active layer. */
#define QUIET_US (2000 * HF_US_PER_MS)
#define OLD_AGE_US (5 * 60 * 1000 * HF_US_PER_MS)

/* A rollback applies again at most this much of the log, or that share of a checkpoint. */
#define LONGEST_SAVEPOINT_SPACING HF_MIB
enum {
    LEAST_SAVEPOINTS_PER_LAYER = 16
};

static void set_checkpoint(struct hf_store *store, const struct hf_summary *summary,
                           uint64_t target_index)
{
    hf_summary_copy(&store->durable, summary);
    store->checkpoint = (struct hf_checkpoint){
        .position = summary->position,
        .time_ms = summary->time_ms,
        .group = hf_buffer_view(&store->durable.group),
        .target_index = target_index,
    };
}

static void start_layer(struct hf_store *store)
{
    const struct hf_layer *below = store->sealed != NULL ? store->sealed : store->frozen;
    const struct hf_summary *base = below != NULL ? &below->summary : &store->durable;
    store->active = hf_layer_create(base, &store->secret);
    hf_table_use_slabs(&store->active->table, &store->slabs);
    store->polled_index = base->position.index;
}

/* Takes over a reference to `disk`. */
static void read_disk(struct hf_store *store, struct hf_disk *disk)
{
    struct hf_disk_state state = {0};
    store->disk = disk;
    hf_bulletin_subscribe(&disk->bulletin, &store->secret);
    hf_view_open(&store->view, disk, &store->fault);
    hf_view_remember_blocks(&store->view);
    hf_disk_load_state(disk, store->view.txn, &state, &store->fault);
    hf_view_pause(&store->view);
    set_checkpoint(store, &state.summary, state.target_index);
    hf_summary_free(&state.summary);
    start_layer(store);
    hf_store_empty_cache(store);
}

static struct hf_store *create(const struct hf_store_options *options, int directory_fd)
{
    HF_ASSERT(options->key_cache_size > 0);
    struct hf_store *store = hf_alloc(sizeof(*store));
    size_t path_size = strlen(options->path) + 1;
    store->directory.path = memcpy(hf_alloc(path_size), options->path, path_size);
    store->directory.fd = directory_fd;
    store->directory.map_size = options->map_size;
    store->directory.reads_ahead = options->reads_ahead;
    store->checkpoint_size = options->checkpoint_size;
    store->due_size = store->first_due_size = options->checkpoint_size - options->head_start;
    store->cache_size_limit = options->key_cache_size;
    store->waker = (struct hf_waker){options->wake, options->context};
    hf_random_bytes(&store->secret, sizeof(store->secret));
    hf_slabs_init(&store->slabs);
    hf_txn_init(&store->txn, store);
    return store;
}

enum hf_status hf_store_open(const struct hf_store_options *options, struct hf_store **store,
                             struct hf_error *err)
{
    int directory_fd;
    enum hf_status status = hf_directory_open(options->path, &directory_fd, err);
    if (status != HF_OK)
        return status;

    struct hf_store *opened = create(options, directory_fd);
    struct hf_disk *disk = hf_disk_open(&opened->directory, &opened->fault);
    if (disk != NULL)
        read_disk(opened, disk);
    if (!hf_faulted(&opened->fault))
        opened->checkpointer = hf_checkpointer_start(disk, &opened->slabs, options->reserve_size,
                                                     opened->waker, &opened->fault);

    status = hf_fault_report(&opened->fault, err);
    if (status != HF_OK) {
        hf_error_wrap(err, "%s", options->path);
        hf_store_close(opened);
        return status;
    }
    hf_store_judge_room(opened);
    *store = opened;
    return HF_OK;
}

void hf_store_close(struct hf_store *store)
{
    if (store == NULL)
        return;
    hf_store_end_copies(store);
    hf_store_end_digest(store);
    hf_checkpointer_stop(store->checkpointer);
    hf_view_close(&store->view);
    hf_disk_release(store->disk);
    hf_layer_free(store->active);
    hf_layer_free(store->sealed);
    hf_layer_free(store->frozen);
    hf_slabs_free(&store->slabs);
    hf_key_cache_free(&store->cache);
    hf_txn_free(&store->txn);
    hf_summary_free(&store->durable);
    close(store->directory.fd);
    free(store->directory.path);
    free(store);
}

const struct hf_checkpoint *hf_store_checkpoint(const struct hf_store *store)
{
    return &store->checkpoint;
}

const struct hf_summary *hf_store_summary(const struct hf_store *store)
{
    return &store->active->summary;
}

enum hf_status hf_store_apply(struct hf_store *store, const struct hf_change *change,
                              struct hf_error *err)
{
    if (hf_faulted(&store->fault))
        return hf_fault_report(&store->fault, err);
    HF_ASSERT(change->position.index == hf_layer_last_index(store->active) + 1);
    hf_savepoints_add_if_due(
        store->active,
        hf_min(store->checkpoint_size / LEAST_SAVEPOINTS_PER_LAYER, LONGEST_SAVEPOINT_SPACING));
    if (!hf_layer_apply(store->active, change))
        hf_fault_set(&store->fault, HF_INCOMPATIBLE,
                     "entry %" PRIu64 " has an effect that is malformed, or from a newer holdfast",
                     change->position.index);
    if (store->active->hears_sizes) /* Before that, the next entry would undo the work. */
        hf_store_measure(store);
    /* An interrupted batch is begun again as it was. With later entries in it, it would wait for
     * them to commit, and they may be waiting for a copy, which waits for the batch. */
    if (change->position.index == store->checkpoint.target_index)
        (void)hf_store_seal(store);
    return hf_fault_report(&store->fault, err);
}

static void retire(struct hf_store *store, struct hf_layer **layer)
{
    hf_checkpointer_retire(store->checkpointer, *layer);
    *layer = NULL;
}

uint64_t hf_store_roll_back(struct hf_store *store, uint64_t last_kept_index)
{
    HF_ASSERT(last_kept_index >= store->checkpoint.position.index);
    if (last_kept_index >= hf_layer_last_index(store->active))
        return hf_layer_last_index(store->active);
    while (last_kept_index < store->active->base_index) {
        struct hf_layer **below = store->sealed != NULL ? &store->sealed : &store->frozen;
        HF_ASSERT(*below != NULL && (below == &store->sealed || !store->writing));
        retire(store, &store->active);
        store->active = *below;
        *below = NULL;
    }
    hf_savepoints_return(store->active, last_kept_index);
    store->sweep = (struct hf_sweep_place){0};
    store->polled_index = hf_layer_last_index(store->active);
    return store->polled_index;
}

void hf_store_adopt(struct hf_store *store, struct hf_disk *disk)
{
    HF_ASSERT(!store->writing);
    retire(store, &store->frozen);
    retire(store, &store->sealed);
    retire(store, &store->active);
    /* The checkpointer lets go last, because closing a replaced file frees all of its space. */
    hf_view_close(&store->view);
    hf_disk_release(store->disk);
    read_disk(store, disk);
    hf_checkpointer_switch(store->checkpointer, disk);
    store->settled_index = store->checkpoint.position.index;
    store->sweep = (struct hf_sweep_place){0};
}

void hf_store_collect(struct hf_store *store)
{
    hf_view_pause(&store->view);
    bool is_written = hf_checkpointer_poll(store->checkpointer, &store->fault);
    hf_store_update_cache(store); /* After the poll, so that it hears all of a written batch. */
    if (!is_written)
        return;
    set_checkpoint(store, &store->frozen->summary, hf_layer_last_index(store->frozen));
    hf_horizon_merge(&store->sweep.horizon, &store->frozen->horizon);
    hf_horizon_merge(&store->sweep.seen, &store->frozen->horizon);
    retire(store, &store->frozen);
    store->frozen = store->sealed;
    store->sealed = NULL;
    store->writing = false;
    hf_store_start_due_digest(store);
}

bool hf_store_seal(struct hf_store *store)
{
    if (store->sealed != NULL ||
        hf_layer_last_index(store->active) < store->checkpoint.target_index)
        return false;
    hf_table_sort(&store->active->table);
    *(store->frozen == NULL ? &store->frozen : &store->sealed) = store->active;
    start_layer(store);
    return true;
}

static void note_new_entries(struct hf_store *store, uint64_t now_us)
{
    uint64_t last_index = hf_layer_last_index(store->active);
    if (last_index == store->polled_index)
        return;
    if (store->polled_index == store->active->base_index)
        store->first_entry_us = now_us;
    store->last_entry_us = now_us;
    store->polled_index = last_index;
}

static bool active_is_due(const struct hf_store *store)
{
    return hf_layer_size(store->active) >= hf_min(store->due_size, store->layer_limit);
}

static bool should_freeze(const struct hf_store *store, uint64_t now_us)
{
    /* Short of the target, LMDB has changes that the layer lacks: it would be no checkpoint. */
    uint64_t last_index = hf_layer_last_index(store->active);
    if (store->frozen != NULL || last_index == store->active->base_index ||
        last_index < store->checkpoint.target_index)
        return false;
    return active_is_due(store) || store->is_hurried || now_us >= store->last_entry_us + QUIET_US ||
           now_us >= store->first_entry_us + OLD_AGE_US;
}

static bool should_write(const struct hf_store *store)
{
    return store->frozen != NULL && !store->writing &&
           hf_layer_last_index(store->frozen) <= store->settled_index &&
           !hf_store_is_being_replaced(store);
}

enum hf_status hf_store_poll(struct hf_store *store, uint64_t settled_index, uint64_t now_us,
                             struct hf_error *err)
{
    hf_store_collect(store);
    if (hf_faulted(&store->fault))
        return hf_fault_report(&store->fault, err);

    hf_store_judge_room(store);
    hf_store_collect_digest(store);
    hf_store_start_wanted_copy(store);
    store->settled_index = hf_max(store->settled_index, settled_index);
    hf_savepoints_trim(&store->active->savepoints, store->settled_index);
    note_new_entries(store, now_us);
    if (should_freeze(store, now_us)) {
        store->due_size = active_is_due(store) ? store->checkpoint_size : store->first_due_size;
        (void)hf_store_seal(store);
    }
    store->is_hurried = false;
    if (should_write(store)) {
        hf_checkpointer_write(store->checkpointer, store->frozen);
        store->writing = true;
        store->size_before_batch = hf_layer_size(store->active);
    }
    if (store->writing)
        hf_checkpointer_set_tempo(store->checkpointer, hf_store_choose_tempo(store, now_us));
    return HF_OK;
}

bool hf_store_is_full(const struct hf_store *store)
{
    return !hf_faulted(&store->fault) &&
           (hf_store_outruns_batch(store) || hf_store_is_receiving_too_fast(store));
}

const struct hf_error *hf_store_finding(const struct hf_store *store)
{
    return hf_faulted(&store->finding) ? &store->finding.error : NULL;
}
