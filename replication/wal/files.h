/* Writes the log's files, synchronously and in an order that survives a crash at any step:
 *
 *   - A record is never overwritten while its segment is part of the log.
 *   - A batch, or a segment, is begun only when everything before it is synced.
 *   - The state file names a segment only when that segment's header is synced.
 *   - A slot is reused or deleted only when the state file has disowned its segment.
 *
 * A write that finds no room is tried again, for as long as the writer is willing to wait.
 * After a failure, only wal_files_close() may be called. Threads: one at a time. */
#pragma once

#include "replication/wal/pool.h"
#include "replication/wal/state_file.h"

/* What the files ask of the writer when there is no room. Both are NULL during recovery. */
struct wal_waiter {
    void (*look_ahead)(void *context); /* Calls wal_files_foresee() for the queued releases. */
    bool (*wait)(void *context);       /* Waits a moment. False if it is time to give up. */
    void *context;
};

struct wal_files {
    struct wal_disk disk; /* Never changes, so any thread may use it. */
    struct wal_state_file state_file;
    struct wal_pool pool;
    struct hf_pulse pulse;
    struct wal_waiter waiter;
    uint64_t oldest_id;
    uint64_t safe_oldest_id; /* What the state may say even while something is unsynced. */
    uint64_t last_index;
    uint64_t appended_bytes; /* Since it was opened. */

    /* The newest segment. Its file is closed if it was recovered, since that is never added to. */
    struct wal_header header;
    uint32_t slot;
    struct wal_file file;
    uint64_t offset;         /* Where `staged` belongs. */
    struct hf_buffer staged; /* Encoded, and not yet written. */
    bool in_batch;           /* Records have been added since the last sync. */
    bool unsynced;           /* They have, or the header has. */
};

/* Opens the directory; wal_recover() does the rest. Whatever it returns, the caller closes it. */
enum hf_status wal_files_open(struct wal_files *files, const struct hf_wal_options *options,
                              struct hf_error *err);
void wal_files_close(struct wal_files *files); /* Syncs nothing. */

/* Syncs, and begins the next segment. */
enum hf_status wal_files_start(struct wal_files *files, const struct wal_header *header,
                               struct hf_error *err);

/* Adds a run to the newest segment. It may stay in memory until the next write or sync. */
enum hf_status wal_files_append(struct wal_files *files, struct hf_slice run, struct hf_error *err);

/* Gives up the segments before `oldest_id`, at the next sync. */
void wal_files_release(struct wal_files *files, uint64_t oldest_id);

/* Notes a release that is yet to come, so that a write which waits for room can have it now. */
void wal_files_foresee(struct wal_files *files, uint64_t oldest_id);

enum hf_status wal_files_write(struct wal_files *files, struct hf_error *err);
enum hf_status wal_files_sync(struct wal_files *files, struct hf_error *err);

/* Syncs, and then saves the vote. */
enum hf_status wal_files_save_vote(struct wal_files *files, const struct hf_wal_vote *vote,
                                   struct hf_error *err);

/* Makes room for it, or waits for some, as for a write of the log's own. */
enum hf_status wal_files_run_errand(struct wal_files *files, struct hf_wal_errand errand,
                                    struct hf_error *err);

/* The rest are for when everything is synced. */

/* Records the log's extent. From then on, no entry in it can be mistaken for a torn one. */
enum hf_status wal_files_save_state(struct wal_files *files, struct hf_error *err);

/* Deletes one spare that is not wanted, if there is one, and completes the reserve. */
enum hf_status wal_files_trim(struct wal_files *files, struct hf_error *err);

/* Does one small piece of the work that can wait. HF_NOT_FOUND, with no message, if none is left;
 * HF_FULL if the rest needs room. */
enum hf_status wal_files_tidy(struct wal_files *files, struct hf_error *err);
