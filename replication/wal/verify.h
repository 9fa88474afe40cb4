/* Verifying the log's files, entries behind the checkpoint included, without changing them. */
#pragma once

#include "replication/wal/wal.h"

/* The synced entries of one segment, and what it takes to find them. */
struct hf_wal_stretch {
    uint64_t first_index;
    uint64_t last_index;
    uint64_t segment_id;
    uint32_t slot;
    uint64_t read_size;     /* Set by verifying. */
    uint64_t damaged_index; /* Likewise. */
};

/* The first that has an entry from `index` on; false if there is none. On the log's thread. */
bool hf_wal_find_stretch(const struct hf_wal *wal, uint64_t index, struct hf_wal_stretch *stretch);

/* Both read from the disk rather than the page cache. Threads: any, while the log is open. */
enum hf_status hf_wal_verify(const struct hf_wal *wal, struct hf_wal_stretch *stretch,
                             struct hf_error *err);
enum hf_status hf_wal_verify_vote(const struct hf_wal *wal, struct hf_error *err);

/* Whether a stretch that was found damaged is still part of the log, for otherwise its file may
 * just have been reused. If so, it counts as a failed read. On the log's thread. */
bool hf_wal_confirm_damage(struct hf_wal *wal, const struct hf_wal_stretch *stretch);

/* Judges a log that is not open as hf_wal_open() would, and then verifies all of it. `checkpoint`
 * is NULL if it is not known. *last_index is where the log would end once it was opened. */
enum hf_status hf_wal_inspect(const char *path, const struct hf_position *checkpoint,
                              uint64_t *last_index, struct hf_error *err);
