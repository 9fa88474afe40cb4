/* The file that holds the vote and the log's extent. It has two copies, which are overwritten in
 * turn, so a torn save leaves the one before it. Threads: one at a time. */
#pragma once

#include "replication/wal/disk.h"
#include "replication/wal/format.h"

#define WAL_STATE_NAME "state"

struct wal_state_file {
    struct wal_file file;
    bool has_damaged_copy;  /* When it was opened. */
    struct wal_state state; /* Change it, then save. */
    struct hf_buffer encoded;
};

/* Creates the file of an empty log. */
enum hf_status wal_state_file_create(const struct wal_disk *disk, struct hf_error *err);

/* HF_NOT_FOUND if there is none. Whatever it returns, the caller closes `file`. */
enum hf_status wal_state_file_open(const struct wal_disk *disk, struct wal_state_file *file,
                                   struct hf_error *err);

/* The same, but past the page cache and without a sync, for a file that another thread may have
 * open. */
enum hf_status wal_state_file_peek(const struct wal_disk *disk, struct wal_state_file *file,
                                   struct hf_error *err);
void wal_state_file_close(struct wal_state_file *file);

/* Overwrites the older copy, and syncs it. */
enum hf_status wal_state_file_save(struct wal_state_file *file, struct hf_error *err);
