/* How much room the store has left, and the reserve that keeps checkpoints going without any.
 *
 * The reserve is blocks past the end of the LMDB file that are set aside for it. No other file can
 * take them, and LMDB grows into them without being told.
 * Threads: the disk's writer updates it; any may read the two results. */
#pragma once

#include "server/storage/disk.h"

struct hf_gauge {
    uint64_t reserve_size;
    bool has_no_holes; /* The file's own length has been allocated too. */

    _Atomic uint64_t free_size; /* On the file system. */
    /* What checkpoints can count on: that and the reserve, as far as the map reaches, and a part of
     * the pages that are free inside the file. */
    _Atomic uint64_t room_size;
};

/* Completes the reserve if there is room for that, and measures. */
void hf_gauge_update(struct hf_gauge *gauge, const struct hf_disk *disk, struct hf_fault *fault);

/* With less room than this, cleaning does not wait for a batch. */
static inline uint64_t hf_gauge_urgent_size(const struct hf_gauge *gauge)
{
    return 4 * gauge->reserve_size;
}
