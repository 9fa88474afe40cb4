/* Verifying the store's file from end to end: LMDB's pages, every key's record, every value, and
 * the counts. It reads the file by itself, so no damage can crash it.
 * Threads: one at a time, and any. Every call blocks. */
#pragma once

#include "server/storage/name.h"
#include "server/storage/store.h"

struct hf_disk;
struct hf_fault;

/* How far a pass over a store that is in use has come. A zeroed one is at the start. */
struct hf_audit {
    enum hf_audit_stage {
        HF_AUDIT_FRAMEWORK, /* All that is small. */
        HF_AUDIT_KEYS,
        HF_AUDIT_VALUES,
        HF_AUDIT_DONE
    } stage;
    struct hf_stored_key next_key;
    uint64_t next_address;

    /* These add up only if the store did not change while its keys were counted. */
    uint64_t first_txn_id;
    uint64_t counts[HF_SHELF_END];
    uint64_t element_count; /* Those yet to be reclaimed included. */
    uint64_t live_size;
};

/* One reference to the store's present file, for the next call. On the store's thread. */
struct hf_disk *hf_store_lend_disk(struct hf_store *store);

/* Goes on until it has read about *size bytes, past the page cache, and sets *size to how many it
 * did. Holds one LMDB reader for that long. Takes over the reference to `disk`, whose directory is
 * `path`. What it says of a file that a full copy has replaced meanwhile means nothing. */
enum hf_status hf_audit_continue(struct hf_audit *audit, struct hf_disk *disk, const char *path,
                                 uint64_t *size, struct hf_error *err);

struct hf_audit_findings {
    bool has_checkpoint; /* Then the next two are set, even if the rest is damaged. */
    struct hf_position checkpoint;
    uint64_t target_index;
    uint64_t key_count;
};

/* All at once, for a store that is not in use. Changes nothing. */
enum hf_status hf_audit_whole(const char *path, struct hf_audit_findings *findings,
                              struct hf_error *err);

/* Just enough that LMDB can safely open the file. */
void hf_audit_before_opening(const char *path, struct hf_fault *fault);
