#include "replication/wal/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"

#define SLOT_PREFIX "slot-"

static enum hf_status step(struct hf_pulse *pulse, enum hf_status status)
{
    if (status == HF_OK && pulse != NULL)
        hf_pulse_beat(pulse);
    return status;
}

struct wal_file_name wal_slot_name(uint32_t slot)
{
    struct wal_file_name name;
    snprintf(name.text, sizeof(name.text), SLOT_PREFIX "%" PRIu32, slot);
    return name;
}

static bool parse_slot_name(struct hf_slice name, uint32_t *slot)
{
    uint64_t number;
    if (!hf_slice_starts_with(name, HF_LITERAL(SLOT_PREFIX)) ||
        !hf_parse_u64(hf_slice_skip(name, strlen(SLOT_PREFIX)), &number) || number > INT32_MAX)
        return false;
    *slot = (uint32_t)number;
    return true;
}

enum hf_status wal_disk_open(struct wal_disk *disk, const char *path, struct hf_error *err)
{
    disk->directory_fd = -1;
    return hf_directory_open(path, &disk->directory_fd, err);
}

void wal_disk_close(struct wal_disk *disk)
{
    if (disk->directory_fd >= 0)
        close(disk->directory_fd);
    disk->directory_fd = -1;
}

enum hf_status wal_disk_list_slots(const struct wal_disk *disk, struct hf_buffer *slots,
                                   struct hf_error *err)
{
    struct dirent **names;
    int count = scandirat(disk->directory_fd, ".", &names, NULL, NULL);
    if (count < 0)
        return hf_fail_errno(err, HF_IO, "list the directory");
    for (int i = 0; i < count; i++) {
        uint32_t slot;
        if (parse_slot_name(hf_slice_of_text(names[i]->d_name), &slot))
            hf_buffer_append(slots, hf_slice_of(&slot, sizeof(slot)));
        free(names[i]);
    }
    free(names);
    return HF_OK;
}

enum hf_status wal_disk_sync(const struct wal_disk *disk, struct hf_error *err)
{
    if (fsync(disk->directory_fd) != 0)
        return hf_fail_errno(err, HF_IO, "sync the directory");
    return step(disk->pulse, HF_OK);
}

enum hf_status wal_disk_create(const struct wal_disk *disk, const char *name,
                               struct hf_slice contents, struct hf_error *err)
{
    return hf_file_replace(disk->directory_fd, name, contents, err);
}

enum hf_status wal_disk_remove(const struct wal_disk *disk, const char *name, struct hf_error *err)
{
    if (unlinkat(disk->directory_fd, name, 0) != 0)
        return hf_fail_errno(err, HF_IO, "delete %s", name);
    return step(disk->pulse, HF_OK);
}

enum hf_status wal_file_open(const struct wal_disk *disk, const char *name, enum wal_open_mode mode,
                             struct wal_file *file, struct hf_error *err)
{
    bool is_new = mode == WAL_OPEN_NEW;
    int flags =
        (disk->is_read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0);
    *file = WAL_CLOSED_FILE;
    snprintf(file->name.text, sizeof(file->name.text), "%s", name);
    file->fd = openat(disk->directory_fd, name, flags, 0600);
    struct stat facts;
    if (file->fd < 0 || fstat(file->fd, &facts) != 0) {
        enum hf_status status =
            errno == ENOENT && !is_new ? HF_NOT_FOUND : hf_status_of_errno(errno);
        return hf_fail_errno(err, status, "open %s", name);
    }
    file->size = (uint64_t)facts.st_size;
    file->allocated_size = (uint64_t)facts.st_blocks * S_BLKSIZE;
    file->pulse = disk->pulse;
    return is_new ? wal_disk_sync(disk, err) : HF_OK;
}

void wal_file_close(struct wal_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

enum hf_status wal_file_read(const struct wal_file *file, uint64_t offset, size_t size,
                             struct hf_buffer *out, struct hf_error *err)
{
    uint64_t rest = file->size - hf_min(offset, file->size);
    return hf_file_read_at(file->fd, file->name.text, offset, hf_min(size, rest), out, err);
}

enum hf_status wal_file_write(struct wal_file *file, uint64_t offset, struct hf_slice bytes,
                              struct hf_error *err)
{
    enum hf_status status = hf_file_write_at(file->fd, file->name.text, bytes, offset, err);
    if (status == HF_OK)
        file->size = hf_max(file->size, offset + bytes.size);
    return step(file->pulse, status);
}

enum hf_status wal_file_sync(const struct wal_file *file, struct hf_error *err)
{
    if (fdatasync(file->fd) == 0)
        return step(file->pulse, HF_OK);
    hf_error_set_errno(err, "sync %s", file->name.text);
    /* The kernel now calls the unwritten pages clean. Drop them, or the next process to recover the
     * log would read records that the disk does not have. */
    (void)posix_fadvise(file->fd, 0, 0, POSIX_FADV_DONTNEED);
    return HF_IO;
}

enum hf_status wal_file_allocate(const struct wal_file *file, uint64_t size, struct hf_error *err)
{
    return step(file->pulse, hf_file_allocate(file->fd, file->name.text, 0, size, err));
}
