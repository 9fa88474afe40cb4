/* The checkpointer's work on the LMDB file. After HF_FULL any of it may be begun again: a failed
 * transaction has changed only pages that nothing points to, and the next writes all of its own.
 * Threads: the disk's one writer; every call blocks. */
#pragma once

#include "base/pulse.h"
#include "server/storage/cleaner.h"
#include "server/storage/layer.h"
#include "server/storage/thread.h"

struct hf_workshop {
    struct hf_disk *disk;
    struct hf_gauge gauge;
    struct hf_lap lap;
    struct hf_pulse pulse;
    struct hf_waker waker;
    atomic_size_t written_count; /* Rows of the layer in hand that have been committed. */
    atomic_bool stop;            /* Once it is set, a batch may be left half written. */
    _Atomic enum hf_tempo tempo; /* That the store wants of this batch. */
    atomic_bool is_starved;      /* The last try ended in HF_FULL. */
    struct hf_fault fault;
};

/* Writes a frozen layer, cleaning old blocks on the way. It starts at the disk's checkpoint, and
 * ends at or after its target. */
void hf_batch_write(struct hf_workshop *shop, const struct hf_layer *layer);

/* Spends one transaction on deleting dropped keys and cleaned blocks or, if there are none and room
 * is running out, a small batch on cleaning. False if there was nothing to do. */
bool hf_batch_tidy(struct hf_workshop *shop);

/* Whether room is running out, so that there may be tidying to do without a batch before it. */
bool hf_batch_is_urgent(const struct hf_gauge *gauge);
