/* A stock of large pieces of memory, each one huge page. A piece that is put back is used again
 * without faults or zeroing, and unlike the heap's it can be returned to the system without
 * holding up any other thread. Running out of memory ends the process. Threads: any. */
#pragma once

#include <pthread.h>

#include "base/slice.h"

#define HF_SLAB_SIZE (2 * HF_MIB)

/* The fields are private. */
struct hf_slabs {
    pthread_mutex_t mutex;
    struct hf_spare_slab *spares;
    bool is_in_demand; /* One was taken since the last trim. */
};

void hf_slabs_init(struct hf_slabs *slabs);
void hf_slabs_free(struct hf_slabs *slabs); /* Once every slab has been put back. */

__attribute__((returns_nonnull)) void *hf_slabs_take(struct hf_slabs *slabs); /* Not zeroed. */
void hf_slabs_put_back(struct hf_slabs *slabs, void *slab);

/* Returns the spare slabs to the system, unless one was taken since the last call. Says how many
 * went. */
size_t hf_slabs_trim(struct hf_slabs *slabs);
