/* One layer of the overlay: all that a stretch of log entries changed.
 * Threads: the store's while it grows; once it is frozen, any number of readers. */
#pragma once

#include "server/storage/horizon.h"
#include "server/storage/savepoints.h"
#include "server/storage/store.h"

struct hf_layer {
    uint64_t base_index;       /* Of the entry before its first. */
    struct hf_summary summary; /* As of its last entry. */
    struct hf_table table;
    struct hf_buffer dropped; /* The generations that its entries ended, a u64 each. */
    size_t log_size;          /* About what its entries take in the log. */
    bool hears_sizes;         /* Its newest entry that put or deleted said what the sizes became. */
    struct hf_horizon horizon; /* Of every deadline that it has ever held. */
    struct hf_savepoints savepoints;
    const struct hf_hash_secret *secret;
    struct hf_layer *next_retired;
};

/* An empty layer on top of `base`. `secret` must outlive it. */
struct hf_layer *hf_layer_create(const struct hf_summary *base,
                                 const struct hf_hash_secret *secret);
void hf_layer_free(struct hf_layer *layer); /* Accepts NULL. Slow for a large layer. */

/* Returns false, having applied only some of them, if the effects are malformed. */
bool hf_layer_apply(struct hf_layer *layer, const struct hf_change *change);

/* The greater of the memory that it takes and the log that would rebuild it. */
size_t hf_layer_size(const struct hf_layer *layer);

static inline uint64_t hf_layer_last_index(const struct hf_layer *layer)
{
    return layer->summary.position.index;
}
