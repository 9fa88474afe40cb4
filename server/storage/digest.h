/* A digest of all that a store holds as of one entry, the marker: each key of each database and
 * shelf, with its value, deadline and version.
 *
 * The marker ends a layer, so one checkpoint falls exactly on it. A thread then reads a snapshot of
 * that checkpoint, while entries and checkpoints go on. Threads: the store's. */
#pragma once

#include "server/storage/store.h"

struct hf_store_digest {
    struct hf_position marker;
    enum hf_digest_state {
        HF_DIGEST_PENDING, /* Or there has been no marker. */
        HF_DIGEST_DONE,
        HF_DIGEST_FAILED
    } state;
    uint64_t sum;
    uint64_t key_count;
};

/* The entry that was applied last is a marker. Any earlier one's digest is abandoned. */
void hf_store_mark(struct hf_store *store);

/* Of the newest marker. It changes in hf_store_poll(), and is borrowed for the store's life. */
const struct hf_store_digest *hf_store_digest(const struct hf_store *store);
