/* A backup's file: a manifest, and then a copy of the store as the member made it. The bytes are in
 * docs/file-formats.md. Messages do not name the file. Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "proto/client.pb-c.h"

#define BACKUP_MAGIC "HFBACKUP\r\n\x1a\n" /* Which a transfer as text would change. */

enum backup_stage {
    BACKUP_PREPARING, /* No bytes are counted yet. */
    BACKUP_FETCHING,
    BACKUP_CHECKING,
    BACKUP_LOADING,
};

/* Hears how far a job has come. It returns false to end the job with HF_CANCELLED. */
struct backup_watcher {
    bool (*on_progress)(void *context, enum backup_stage stage, uint64_t done, uint64_t size);
    void *context;
};

enum hf_status backup_report(struct backup_watcher watcher, enum backup_stage stage, uint64_t done,
                             uint64_t size, struct hf_error *err);

/* Zero it and set `fd`, which stays the caller's. The rest is known once it has been checked. */
struct backup_file {
    int fd;
    const Hf__Manifest *manifest;
    uint64_t copy_start;
    struct hf_arena arena;
    struct hf_buffer bytes;
};

void backup_file_free(struct backup_file *file);

/* Appends all that comes before the copy. */
void backup_put_head(struct hf_buffer *out, const Hf__Manifest *manifest);

/* Reads every byte. HF_CORRUPT if it is no backup, truncated or damaged; HF_INCOMPATIBLE if it is
 * newer than this release. */
enum hf_status backup_file_check(struct backup_file *file, struct backup_watcher watcher,
                                 struct hf_error *err);

/* The frame at that offset in the copy, with its head. It is borrowed until the next call. */
enum hf_status backup_file_frame(struct backup_file *file, uint64_t offset, struct hf_slice *frame,
                                 struct hf_error *err);
