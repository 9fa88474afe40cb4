#include "server/storage/digest.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/memory.h"
#include "server/storage/contents.h"
#include "server/storage/internal.h"

struct hf_digester {
    struct hf_waker waker;
    pthread_t thread;
    bool started;
    atomic_bool stop;
    atomic_bool done;

    /* The thread's, until it is done. */
    struct hf_view view;
    struct hf_fault fault;
    struct hf_store_digest digest;
};

/* Different releases compare these sums, so the recipe is fixed: docs/file-formats.md. */
static void add_row(void *context, const struct hf_row *row)
{
    struct hf_digester *digester = context;
    const uint64_t numbers[] = {
        htole64(hf_stored_key_generation(row->stored)),
        htole64(row->deadline_ms),
        htole64(row->version.epoch),
        htole64(row->version.index),
        htole64(XXH3_64bits(row->key.data, row->key.size)),
        htole64(XXH3_64bits(row->value.data, row->value.size)),
        htole64(hf_shape_code(row->shape)),
    };
    size_t size = sizeof(numbers) - (row->shape.type == HF_TYPE_STRING ? sizeof(numbers[0]) : 0);
    digester->digest.sum = XXH3_64bits_withSeed(numbers, size, digester->digest.sum);
    digester->digest.key_count += !hf_is_element_generation(hf_stored_key_generation(row->stored));
    if (atomic_load(&digester->stop))
        hf_fault_set(&digester->fault, HF_UNAVAILABLE, "the digest was abandoned");
}

static void conclude(struct hf_digester *digester)
{
    hf_view_close(&digester->view);
    hf_disk_release(digester->view.disk);
    atomic_store(&digester->done, true);
    hf_wake(digester->waker);
}

static void *run(void *argument)
{
    struct hf_digester *digester = argument;
    struct hf_disk_state state = {0};
    hf_disk_load_state(digester->view.disk, digester->view.txn, &state, &digester->fault);
    hf_contents_walk(&digester->view, &state.summary, add_row, digester);
    hf_summary_free(&state.summary);
    conclude(digester);
    return NULL;
}

void hf_store_start_due_digest(struct hf_store *store)
{
    if (store->digest.state != HF_DIGEST_PENDING || store->digester != NULL ||
        !hf_position_equal(store->digest.marker, store->checkpoint.position))
        return;
    struct hf_digester *digester = store->digester = hf_alloc(sizeof(*digester));
    digester->waker = store->waker;
    digester->digest = store->digest;
    hf_view_open(&digester->view, hf_disk_share(store->disk), &digester->fault);
    digester->started =
        hf_thread_start(&digester->thread, "digester", run, digester, &digester->fault);
    if (!digester->started)
        conclude(digester);
}

void hf_store_end_digest(struct hf_store *store)
{
    struct hf_digester *digester = store->digester;
    if (digester == NULL)
        return;
    atomic_store(&digester->stop, true);
    if (digester->started)
        pthread_join(digester->thread, NULL);
    store->digest = digester->digest;
    store->digest.state = hf_faulted(&digester->fault) ? HF_DIGEST_FAILED : HF_DIGEST_DONE;
    if (digester->fault.status == HF_CORRUPT)
        store->finding = digester->fault;
    else if (digester->fault.status == HF_IO)
        hf_log_warning("the check could not run: %s", digester->fault.error.message);
    free(digester);
    store->digester = NULL;
}

void hf_store_collect_digest(struct hf_store *store)
{
    if (store->digester != NULL && atomic_load(&store->digester->done))
        hf_store_end_digest(store);
}

void hf_store_mark(struct hf_store *store)
{
    hf_store_end_digest(store);
    store->digest = (struct hf_store_digest){.marker = store->active->summary.position};
    if (!hf_store_seal(store)) {
        store->digest.state = HF_DIGEST_FAILED;
        hf_log_warning("the check could not run: the store is still busy with earlier work");
    }
}

const struct hf_store_digest *hf_store_digest(const struct hf_store *store)
{
    return &store->digest;
}
