/* Whole reads and writes of files. `name` is used in messages. Threads: any; every call blocks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The status for a failed call that writes or creates: HF_FULL if it ran out of room, else HF_IO.
 * Not for a sync, whose failure is final whatever its cause. */
enum hf_status hf_status_of_errno(int number);

/* After HF_FULL, a part may have been written. */
enum hf_status hf_file_write_at(int fd, const char *name, struct hf_slice bytes, uint64_t offset,
                                struct hf_error *err);

/* Appends up to `size` bytes to `out`: fewer only where the file ends. */
enum hf_status hf_file_read_at(int fd, const char *name, uint64_t offset, size_t size,
                               struct hf_buffer *out, struct hf_error *err);

/* Appends a whole file or pipe to `out`. HF_NOT_FOUND if there is none; HF_TOO_LARGE past `limit`.
 * `dir_fd` may be AT_FDCWD. */
enum hf_status hf_file_load(int dir_fd, const char *name, size_t limit, struct hf_buffer *out,
                            struct hf_error *err);

/* Durably replaces the file, by way of "NAME.new": a crash leaves the old contents or the new.
 * After HF_FULL it has the old, and the call may be repeated. */
enum hf_status hf_file_replace(int dir_fd, const char *name, struct hf_slice contents,
                               struct hf_error *err);

/* Opens a directory, first creating it, durably and private to its owner, if it is missing.
 * On HF_OK the caller closes *fd. */
enum hf_status hf_directory_open(const char *path, int *fd, struct hf_error *err);

/* Has the file system set blocks aside for the bytes from `offset` up to `end`, so that writing
 * them will not fail for want of room. The file's size stays. Where that is not supported, does
 * nothing. */
enum hf_status hf_file_allocate(int fd, const char *name, uint64_t offset, uint64_t end,
                                struct hf_error *err);

uint64_t hf_file_allocated_size(int fd); /* 0 if that cannot be told. */

struct hf_volume {
    uint64_t size;
    uint64_t free_size; /* What a user without privileges may take. */
};

/* Of the file system that holds `fd`. */
enum hf_status hf_volume_measure(int fd, struct hf_volume *volume, struct hf_error *err);
