/* Full copies of a store, for a member that is empty or too far behind the log.
 *
 * A copy is a file that holds one whole checkpoint, and its own version and checksums. It is made
 * and taken in by background threads, which call the store's `wake`; writes and checkpoints go on.
 * Threads: the store's. */
#pragma once

#include "server/storage/store.h"

enum hf_copy_state {
    HF_COPY_IDLE,
    HF_COPY_BUSY,
    HF_COPY_DONE,
    HF_COPY_FAILED
};

struct hf_copy_file {
    int fd; /* Has no name, so closing it frees its space. */
    uint32_t format;
    uint64_t size;
    uint64_t index; /* Of its checkpoint: not before the store's when the copy was begun. */
    uint64_t epoch;
    uint64_t key_count; /* In clients' databases. */
    uint64_t session_count;
};

/* Starts making a copy, unless one is being made. */
void hf_store_copy_begin(struct hf_store *store);

/* Reports DONE, giving the caller *file, or FAILED, setting *err, once; then IDLE. If the data was
 * found damaged, hf_store_finding() says so. */
enum hf_copy_state hf_store_copy_poll(struct hf_store *store, struct hf_copy_file *file,
                                      struct hf_error *err);

/* Starts taking in a copy of `size` bytes, in place of any that is incomplete. The caller supplies
 * the bytes in order, pausing while hf_store_is_full(). Once it has supplied the last, it may only
 * poll, both this and the store, until the outcome is known. */
void hf_store_receive_begin(struct hf_store *store, uint64_t size);
void hf_store_receive(struct hf_store *store, struct hf_slice bytes);
void hf_store_receive_abandon(struct hf_store *store); /* Does nothing if none is incomplete. */

/* Reports the outcome once; then IDLE. DONE: the copy was verified and has durably replaced the
 * data, the overlay is empty, and hf_store_checkpoint() describes it. FAILED, which may come before
 * the last byte and sets *err: the store is as it was, though if its own disk has failed, and not
 * just filled, its next poll fails. A copy that is not newer than the store's checkpoint fails. A
 * crash at any instant leaves the old data or the new. If the swap itself fails, it is unknown
 * which, and the next hf_store_poll() fails too. */
enum hf_copy_state hf_store_receive_poll(struct hf_store *store, struct hf_error *err);
