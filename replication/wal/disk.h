/* The log's directory. All of the log's I/O goes through these calls. Messages name a file by its
 * name alone. Writing, allocating and creating return HF_FULL if there is no room, and may then be
 * tried again. Threads: any, but one at a time for each open file; every call blocks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/pulse.h"

enum {
    WAL_FILE_NAME_SIZE = 32
};

struct wal_disk {
    int directory_fd;
    struct hf_pulse *pulse; /* Beaten by each change that succeeds. May be NULL. */
    bool is_read_only;      /* Existing files are then opened only to read. */
};

struct wal_file_name {
    char text[WAL_FILE_NAME_SIZE];
};

struct wal_file {
    int fd; /* Negative while it is closed. */
    uint64_t size;
    struct wal_file_name name;
    uint64_t allocated_size; /* When it was opened. */
    struct hf_pulse *pulse;
};

#define WAL_CLOSED_FILE ((struct wal_file){.fd = -1})

/* A slot is a file that holds one segment after another, under a name that never changes. */
struct wal_file_name wal_slot_name(uint32_t slot);

enum hf_status wal_disk_open(struct wal_disk *disk, const char *path, struct hf_error *err);
void wal_disk_close(struct wal_disk *disk);

/* Appends each slot's number to `slots`, as a uint32_t. Other files are ignored. */
enum hf_status wal_disk_list_slots(const struct wal_disk *disk, struct hf_buffer *slots,
                                   struct hf_error *err);

/* Makes the names in the directory durable. */
enum hf_status wal_disk_sync(const struct wal_disk *disk, struct hf_error *err);

/* A crash leaves no file, or all of it. */
enum hf_status wal_disk_create(const struct wal_disk *disk, const char *name,
                               struct hf_slice contents, struct hf_error *err);

/* A crash may bring the file back. */
enum hf_status wal_disk_remove(const struct wal_disk *disk, const char *name, struct hf_error *err);

enum wal_open_mode {
    WAL_OPEN_EXISTING, /* HF_NOT_FOUND if there is none. */
    WAL_OPEN_NEW,      /* Empty, and with a durable name. */
};

/* Whatever it returns, *file may be passed to wal_file_close(). */
enum hf_status wal_file_open(const struct wal_disk *disk, const char *name, enum wal_open_mode mode,
                             struct wal_file *file, struct hf_error *err);
void wal_file_close(struct wal_file *file);

/* Appends up to `size` bytes to `out`: fewer only where the file ends. */
enum hf_status wal_file_read(const struct wal_file *file, uint64_t offset, size_t size,
                             struct hf_buffer *out, struct hf_error *err);
enum hf_status wal_file_write(struct wal_file *file, uint64_t offset, struct hf_slice bytes,
                              struct hf_error *err);
enum hf_status wal_file_sync(const struct wal_file *file, struct hf_error *err);

/* As hf_file_allocate(), from the start of the file. */
enum hf_status wal_file_allocate(const struct wal_file *file, uint64_t size, struct hf_error *err);
