#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum hf_status hf_status_of_errno(int number)
{
    return number == ENOSPC || number == EDQUOT ? HF_FULL : HF_IO;
}

enum hf_status hf_file_write_at(int fd, const char *name, struct hf_slice bytes, uint64_t offset,
                                struct hf_error *err)
{
    while (bytes.size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, bytes.data, bytes.size, (off_t)offset));
        if (written < 0) {
            enum hf_status status = hf_status_of_errno(errno);
            return hf_fail_errno(err, status, "write %s", name);
        }
        bytes = hf_slice_skip(bytes, (size_t)written);
        offset += (uint64_t)written;
    }
    return HF_OK;
}

enum hf_status hf_file_read_at(int fd, const char *name, uint64_t offset, size_t size,
                               struct hf_buffer *out, struct hf_error *err)
{
    while (size > 0) {
        char *room = hf_buffer_reserve(out, size);
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, room, size, (off_t)offset));
        if (got < 0)
            return hf_fail_errno(err, HF_IO, "read %s", name);
        if (got == 0)
            break;
        hf_buffer_commit(out, (size_t)got);
        size -= (size_t)got;
        offset += (uint64_t)got;
    }
    return HF_OK;
}

static enum hf_status read_to_end(int fd, const char *name, size_t limit, struct hf_buffer *out,
                                  struct hf_error *err)
{
    const size_t step = 16 * HF_KIB;
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, hf_buffer_reserve(out, step), step));
        if (got < 0)
            return hf_fail_errno(err, HF_IO, "read %s", name);
        if (got == 0)
            return HF_OK;
        hf_buffer_commit(out, (size_t)got);
        total += (size_t)got;
    }
    return hf_fail(err, HF_TOO_LARGE, "%s is larger than %zu bytes", name, limit);
}

enum hf_status hf_file_load(int dir_fd, const char *name, size_t limit, struct hf_buffer *out,
                            struct hf_error *err)
{
    int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        enum hf_status status = errno == ENOENT ? HF_NOT_FOUND : HF_IO;
        return hf_fail_errno(err, status, "open %s", name);
    }
    enum hf_status status = read_to_end(fd, name, limit, out, err);
    close(fd);
    return status;
}

enum hf_status hf_file_replace(int dir_fd, const char *name, struct hf_slice contents,
                               struct hf_error *err)
{
    char temp_name[NAME_MAX + 1];
    snprintf(temp_name, sizeof(temp_name), "%s.new", name);
    int fd = openat(dir_fd, temp_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) {
        enum hf_status status = hf_status_of_errno(errno);
        return hf_fail_errno(err, status, "create %s", temp_name);
    }

    enum hf_status status = hf_file_write_at(fd, temp_name, contents, 0, err);
    /* Another try writes a new file, so even a sync that found no room may be repeated. */
    if (status == HF_OK && (fsync(fd) != 0 || renameat(dir_fd, temp_name, dir_fd, name) != 0)) {
        status = hf_status_of_errno(errno);
        (void)hf_fail_errno(err, status, "install %s", name);
    }
    /* A crash can undo the rename until the directory itself is synced. */
    if (status == HF_OK && fsync(dir_fd) != 0)
        status = hf_fail_errno(err, HF_IO, "install %s", name);
    close(fd);
    if (status != HF_OK)
        (void)unlinkat(dir_fd, temp_name, 0); /* Best effort: keep the first error. */
    return status;
}

static enum hf_status sync_parent(int fd, const char *path, struct hf_error *err)
{
    int parent = openat(fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return hf_fail_errno(err, HF_IO, "open the parent of %s", path);
    enum hf_status status = HF_OK;
    if (fsync(parent) != 0)
        status = hf_fail_errno(err, HF_IO, "sync the parent of %s", path);
    close(parent);
    return status;
}

enum hf_status hf_directory_open(const char *path, int *fd, struct hf_error *err)
{
    bool created = mkdir(path, 0700) == 0;
    if (!created && errno != EEXIST)
        return hf_fail_errno(err, HF_IO, "create %s", path);
    int opened = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0)
        return hf_fail_errno(err, HF_IO, "open %s", path);
    if (created && sync_parent(opened, path, err) != HF_OK) {
        close(opened);
        return HF_IO;
    }
    *fd = opened;
    return HF_OK;
}

uint64_t hf_file_allocated_size(int fd)
{
    struct stat facts;
    return fstat(fd, &facts) == 0 ? (uint64_t)facts.st_blocks * S_BLKSIZE : 0;
}

enum hf_status hf_file_allocate(int fd, const char *name, uint64_t offset, uint64_t end,
                                struct hf_error *err)
{
    /* A full file system may refuse even blocks that the file has already. */
    if (hf_file_allocated_size(fd) >= end)
        return HF_OK;
    off_t size = (off_t)(end - offset);
    if (TEMP_FAILURE_RETRY(fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, size)) == 0 ||
        errno == EOPNOTSUPP)
        return HF_OK;
    enum hf_status status = hf_status_of_errno(errno);
    return hf_fail_errno(err, status, "set room aside for %s", name);
}

enum hf_status hf_volume_measure(int fd, struct hf_volume *volume, struct hf_error *err)
{
    struct statvfs facts;
    if (fstatvfs(fd, &facts) != 0)
        return hf_fail_errno(err, HF_IO, "measure the file system");
    *volume = (struct hf_volume){facts.f_blocks * facts.f_frsize, facts.f_bavail * facts.f_frsize};
    if (facts.f_blocks == 0) /* It has no limit, or keeps no count. */
        *volume = (struct hf_volume){INT64_MAX, INT64_MAX};
    return HF_OK;
}
