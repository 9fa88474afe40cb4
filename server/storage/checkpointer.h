/* The thread that writes LMDB: batches when it is given one, and tidying in between. It also frees
 * whatever is too large to free on the event loop. Work that finds no room is tried again; after
 * any other failure it writes nothing more.
 *
 * Threads: the store's makes every call, and only hf_checkpointer_stop() waits. */
#pragma once

#include "base/slabs.h"
#include "server/storage/batch.h"
#include "server/storage/thread.h"

struct hf_checkpointer;

/* Takes a reference of its own to `disk`, and trims `slabs`, which must outlive it. Returns NULL
 * after a fault. */
struct hf_checkpointer *hf_checkpointer_start(struct hf_disk *disk, struct hf_slabs *slabs,
                                              uint64_t reserve_size, struct hf_waker waker,
                                              struct hf_fault *fault);
void hf_checkpointer_stop(struct hf_checkpointer *checkpointer); /* Frees it. Accepts NULL. */

/* Borrows the layer, which is frozen and sorted, until hf_checkpointer_poll() returns true. */
void hf_checkpointer_write(struct hf_checkpointer *checkpointer, const struct hf_layer *layer);

/* For the rest of the batch in hand. */
void hf_checkpointer_set_tempo(struct hf_checkpointer *checkpointer, enum hf_tempo tempo);

/* Returns true, once, when the layer is durable. A failure is copied to *fault. */
bool hf_checkpointer_poll(struct hf_checkpointer *checkpointer, struct hf_fault *fault);

/* Only its atomics may be read. */
const struct hf_workshop *hf_checkpointer_shop(const struct hf_checkpointer *checkpointer);

/* Takes over a layer, to free it. Accepts NULL. */
void hf_checkpointer_retire(struct hf_checkpointer *checkpointer, struct hf_layer *layer);

/* Moves to another disk, between batches, and lets go of the old one. */
void hf_checkpointer_switch(struct hf_checkpointer *checkpointer, struct hf_disk *disk);
