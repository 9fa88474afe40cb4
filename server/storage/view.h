/* Checked reads of one LMDB transaction. After a fault every read finds nothing.
 *
 * What a read returns is borrowed from LMDB until the transaction ends or writes, or, if it spans
 * blocks, is gathered in the caller's arena. An open view keeps LMDB from reusing pages.
 * Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "server/storage/disk.h"
#include "server/storage/record.h"

struct hf_view {
    struct hf_disk *disk;
    struct hf_fault *fault;
    MDB_txn *txn;
    MDB_cursor *keys;
    bool paused;
    size_t snapshot;                     /* LMDB's number for it. */
    struct hf_known_block *known_blocks; /* Or NULL. */
};

/* `disk` and `fault` must outlive the view, which is to be closed even if this fails. */
void hf_view_open(struct hf_view *view, struct hf_disk *disk, struct hf_fault *fault);
void hf_view_close(struct hf_view *view); /* Accepts a zeroed one. */

/* For a view that lasts and never writes: it then seeks a block only once in each snapshot. */
void hf_view_remember_blocks(struct hf_view *view);

/* A paused view holds no snapshot; resuming takes the newest. Neither allocates. */
void hf_view_pause(struct hf_view *view);
void hf_view_resume(struct hf_view *view);

/* Leaves view->keys on the record that it finds. */
bool hf_view_find(struct hf_view *view, struct hf_slice stored, struct hf_key_record *record);

/* Reads the key and value that `record` points to. */
bool hf_view_read(struct hf_view *view, const struct hf_key_record *record, struct hf_arena *arena,
                  struct hf_slice *key, struct hf_slice *value);

/* Reads the head and key of the block record at `address`. */
bool hf_view_read_head(struct hf_view *view, uint64_t address, struct hf_arena *arena,
                       struct hf_record_head *head, struct hf_slice *key);

const char *hf_view_block(struct hf_view *view, uint64_t number); /* NULL after a fault. */

/* The unchecked bytes from `address` to the end of its block. Empty, and no fault, if there is no
 * such block. */
struct hf_slice hf_view_glimpse(struct hf_view *view, uint64_t address);

/* A walk through `keys`, in order, with a cursor of its own. */
struct hf_walk {
    struct hf_view *view;
    MDB_cursor *cursor;
    bool valid; /* False past the last key, and after a fault. */
    struct hf_slice stored;
    struct hf_slice record; /* Of the right size, but not yet checked. */
};

/* Starts at the first key that is not before `from`. */
void hf_walk_open(struct hf_walk *walk, struct hf_view *view, struct hf_slice from);
void hf_walk_close(struct hf_walk *walk);
void hf_walk_next(struct hf_walk *walk);
void hf_walk_skip_generation(struct hf_walk *walk);
bool hf_walk_decode(const struct hf_walk *walk, struct hf_key_record *record);
