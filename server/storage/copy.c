#include "server/storage/copy.h"

#include "server/storage/copy_loader.h"
#include "server/storage/copy_maker.h"
#include "server/storage/internal.h"

void hf_store_start_wanted_copy(struct hf_store *store)
{
    if (!store->copy_wanted || store->writing || hf_store_is_half_written(store))
        return;
    store->copy_wanted = false;
    store->maker = hf_copy_maker_start(&store->directory, store->disk, store->waker);
}

void hf_store_copy_begin(struct hf_store *store)
{
    store->copy_wanted = store->maker == NULL;
    hf_store_start_wanted_copy(store);
}

enum hf_copy_state hf_store_copy_poll(struct hf_store *store, struct hf_copy_file *file,
                                      struct hf_error *err)
{
    if (store->maker == NULL)
        return store->copy_wanted ? HF_COPY_BUSY : HF_COPY_IDLE;
    if (!hf_copy_maker_is_done(store->maker))
        return HF_COPY_BUSY;

    struct hf_fault outcome;
    outcome.status = hf_copy_maker_finish(store->maker, file, &outcome.error);
    store->maker = NULL;
    /* Every later copy would meet the same damage; a sound member must take over. */
    if (outcome.status == HF_CORRUPT)
        store->finding = outcome;
    return hf_fault_report(&outcome, err) == HF_OK ? HF_COPY_DONE : HF_COPY_FAILED;
}

bool hf_store_is_being_replaced(const struct hf_store *store)
{
    return store->loader != NULL && hf_copy_loader_has_all(store->loader);
}

bool hf_store_is_receiving_too_fast(const struct hf_store *store)
{
    return store->loader != NULL && hf_copy_loader_is_full(store->loader);
}

void hf_store_receive_abandon(struct hf_store *store)
{
    if (store->loader == NULL || hf_store_is_being_replaced(store))
        return;
    hf_copy_loader_abandon(store->loader);
    store->abandoned_loader = store->loader;
    store->loader = NULL;
}

void hf_store_receive_begin(struct hf_store *store, uint64_t size)
{
    hf_store_receive_abandon(store);
    HF_ASSERT(store->loader == NULL);
    store->loader =
        hf_copy_loader_start(&store->directory, size, store->abandoned_loader, store->waker);
    store->abandoned_loader = NULL;
}

void hf_store_receive(struct hf_store *store, struct hf_slice bytes)
{
    if (store->loader == NULL)
        return; /* It has failed already. */
    /* A batch that is being written will be the checkpoint by the time the copy is adopted. */
    uint64_t checkpoint_index =
        store->writing ? hf_layer_last_index(store->frozen) : store->checkpoint.position.index;
    hf_copy_loader_supply(store->loader, bytes, checkpoint_index);
}

enum hf_copy_state hf_store_receive_poll(struct hf_store *store, struct hf_error *err)
{
    if (store->loader == NULL)
        return HF_COPY_IDLE;
    if (!hf_copy_loader_is_done(store->loader))
        return HF_COPY_BUSY;
    hf_store_collect(store);
    if (store->writing)
        return HF_COPY_BUSY;

    struct hf_disk *disk = hf_copy_loader_finish(store->loader, &store->fault, err);
    store->loader = NULL;
    if (disk == NULL)
        return HF_COPY_FAILED;
    hf_store_adopt(store, disk);
    return hf_fault_report(&store->fault, err) == HF_OK ? HF_COPY_DONE : HF_COPY_FAILED;
}

static void end_loader(struct hf_copy_loader *loader)
{
    if (loader == NULL)
        return;
    hf_copy_loader_abandon(loader);
    hf_disk_release(hf_copy_loader_finish(loader, NULL, NULL));
}

void hf_store_end_copies(struct hf_store *store)
{
    hf_copy_maker_stop(store->maker);
    end_loader(store->loader);
    end_loader(store->abandoned_loader);
}
