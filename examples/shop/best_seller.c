#include "best_seller.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "orders.h"

#define CACHE_PREFIX "shop:cache:"

enum hf_status best_seller_set_up(struct hf_client *store, struct hf_error *err)
{
    struct hf_call_options briefly = {.size = sizeof(briefly), .timeout_ms = 1000};
    struct hf_space_list *spaces;
    enum hf_status status = hf_space_list(store, &briefly, &spaces, err);
    if (status != HF_OK)
        return status;
    bool exists = false;
    for (size_t i = 0; i < spaces->count; i++)
        exists |= strcmp(spaces->at[i]->prefix.data, CACHE_PREFIX) == 0;
    hf_space_list_free(spaces);
    if (exists)
        return HF_OK;

    struct hf_space_options options = {
        .size = sizeof(options), .timeout_ms = 1000, .max_data = 64000000, .evict = HF_EVICT_LRU};
    return hf_space_set(store, hf_text(CACHE_PREFIX), &options, err);
}

/* Stands for a query that is too slow to run for each page. */
static void compute(void *store, struct hf_slice key, struct hf_computation *computation)
{
    (void)key;
    struct hf_batch *batch = hf_batch_create();
    for (size_t i = 0; i < CATALOG_SIZE; i++) {
        char counter[64];
        snprintf(counter, sizeof(counter), SOLD_PREFIX "%s", catalog[i].id);
        hf_batch_get(batch, hf_text(counter));
    }
    struct hf_batch_results *counts = NULL;
    struct hf_error err;
    enum hf_status status = hf_batch_run(store, batch, NULL, &counts, &err);
    const char *best = "";
    long most = 0;
    for (size_t i = 0; status == HF_OK && i < CATALOG_SIZE; i++) {
        const struct hf_result *count = counts->at[i];
        long sold = count->status == HF_OK ? strtol(count->value.data, NULL, 10) : 0;
        if (sold > most) {
            best = catalog[i].id;
            most = sold;
        }
    }
    hf_computation_finish(computation, status, hf_text(best), &err);
    hf_batch_results_free(counts);
    hf_batch_free(batch);
}

/* Every few seconds one request, in one app server, computes. The others show the stale value. */
const struct product *best_seller(struct hf_client *store)
{
    struct hf_compute_options options = {
        .size = sizeof(options), .ttl_ms = 3000, .stale_ms = 60000, .lease_ms = 1000};
    struct hf_cached *cached;
    if (hf_get_or_compute(store, hf_text(CACHE_PREFIX "best-seller"), compute, store, &options,
                          &cached, NULL) != HF_OK)
        return NULL;
    const struct product *product = catalog_find(cached->value.data);
    hf_cached_free(cached);
    return product;
}
