/* Keeps the writes and the batch that is being written in step.
 *
 * The two layers share one and a half times the limit. The active one gets its part as the batch
 * goes on, so writes that outrun the disk wait for a transaction at a time, not for a batch. A
 * batch that runs flat out holds up every sync of the log, so it keeps just ahead of the writes. */
#include "base/clock.h"
#include "server/storage/internal.h"

#define LULL_US (100 * HF_US_PER_MS) /* After which a batch no longer makes way for the log. */

static size_t excess(size_t size, size_t over)
{
    return size - hf_min(size, over);
}

/* Of the active layer, since the batch began. */
static size_t growth(const struct hf_store *store)
{
    return excess(hf_layer_size(store->active), store->size_before_batch);
}

static size_t allowed_growth(const struct hf_store *store)
{
    const struct hf_workshop *shop = hf_checkpointer_shop(store->checkpointer);
    size_t limit = store->layer_limit;
    size_t until_limit = excess(limit, store->size_before_batch);
    if (atomic_load(&shop->is_starved))
        return until_limit;
    size_t part = hf_min(limit / 2 + excess(limit, hf_layer_size(store->frozen)), limit);
    /* Much of that may have gone while the frozen layer waited to be settled. */
    size_t by_the_end = part - hf_min(store->size_before_batch, part / 2);
    size_t row_count = store->frozen->table.count;
    size_t unwritten_count = excess(row_count, atomic_load(&shop->written_count));
    size_t withheld = by_the_end * 3 / 4 * unwritten_count / (row_count + 1);
    return hf_min(by_the_end - withheld, until_limit);
}

bool hf_store_outruns_batch(const struct hf_store *store)
{
    return store->writing && growth(store) >= allowed_growth(store);
}

enum hf_tempo hf_store_choose_tempo(const struct hf_store *store, uint64_t now_us)
{
    size_t grown = growth(store);
    size_t allowed = allowed_growth(store);
    if (grown >= allowed * 7 / 8)
        return HF_TEMPO_PRESSED;
    bool is_log_busy = grown > 0 && now_us < store->last_entry_us + LULL_US;
    bool is_awaited = store->copy_wanted || store->sealed != NULL;
    bool has_time = grown < allowed * 2 / 3 && !is_awaited;
    return is_log_busy && has_time ? HF_TEMPO_GENTLE : HF_TEMPO_STEADY;
}
