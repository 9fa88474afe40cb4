/* Preloaded into a member, this makes its disk misbehave on a test's word. harness/disk.py is the
 * other half, and the only writer of the control directory.
 *
 * FAULTY_DISK_ROOT names the data directory, and FAULTY_DISK the control directory. A setting is a
 * symbolic link there, whose target is its text, so it is read and replaced in one step:
 *
 *   FILES.CALLS   "hang", "slow MICROSECONDS", "short", "fail ERRNO", or "once ERRNO", which fails
 *                 the one call that removes the file "armed". FILES is log, store or other, and
 *                 CALLS is write, sync or commit: a write that syncs itself.
 *   capacity      The bytes that the data directory's files may take together.
 *
 * A call that meets a fault creates the file "struck".
 *
 * If there is a directory "unsynced", each file that is written gets a hard link INODE.file there,
 * and a journal INODE.undo of what the writes since its last sync replaced. That is a uint64_t, the
 * size of the records that count, and then for each write a struct undo and the old bytes. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SETTING_SIZE = 64,
    HANG_POLL_US = 5000,
    AT_FILE_POSITION = -1
};

/* An open file or directory of the member's. */
struct file {
    int fd;
    const char *kind;
    struct stat stat;
};

struct undo {
    uint64_t offset;
    uint64_t size;
    uint64_t old_file_size; /* The old bytes stop here, if the write went further. */
};

static void require(bool done, const char *what)
{
    if (done)
        return;
    fprintf(stderr, "faulty_disk.c could not %s: %s\n", what, strerror(errno));
    abort();
}

static const char *control_path(char path[PATH_MAX], const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s", getenv("FAULTY_DISK"), name);
    return path;
}

static const char *fd_path(char path[PATH_MAX], int fd)
{
    snprintf(path, PATH_MAX, "/proc/self/fd/%d", fd);
    return path;
}

static bool read_link(const char *path, char *text, size_t capacity)
{
    ssize_t size = readlink(path, text, capacity - 1);
    text[size < 0 ? 0 : size] = '\0';
    return size > 0;
}

/* What follows `directory` in `path`, or NULL if it lies elsewhere. */
static const char *within(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    bool inside = strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
    return inside ? path + size : NULL;
}

static bool identify(int fd, struct file *file)
{
    char link[PATH_MAX];
    char path[PATH_MAX];
    const char *root = getenv("FAULTY_DISK_ROOT");
    if (root == NULL || fstat(fd, &file->stat) != 0 ||
        !(S_ISREG(file->stat.st_mode) || S_ISDIR(file->stat.st_mode)) ||
        !read_link(fd_path(link, fd), path, sizeof(path)))
        return false;
    const char *rest = within(path, root);
    if (rest == NULL)
        return false;
    file->fd = fd;
    file->kind = within(rest, "/log") ? "log" : within(rest, "/store") ? "store" : "other";
    return true;
}

/* Faults */

static void note_strike(void)
{
    char path[PATH_MAX];
    (void)mknod(control_path(path, "struck"), S_IFREG | 0600, 0); /* It may be there already. */
}

static bool is_rule(const char *rule, const char *name, long *number)
{
    size_t size = strlen(name);
    if (strncmp(rule, name, size) != 0)
        return false;
    *number = strtol(rule + size, NULL, 10);
    return true;
}

enum verdict {
    PROCEED,
    SHORTEN,
    FAIL
};

/* Waits for as long as the rule for this call says. FAIL sets errno. */
static enum verdict obey_rule(const struct file *file, const char *calls)
{
    char name[SETTING_SIZE];
    char path[PATH_MAX];
    char rule[SETTING_SIZE];
    long number;
    snprintf(name, sizeof(name), "%s.%s", file->kind, calls);
    while (read_link(control_path(path, name), rule, sizeof(rule))) {
        if (is_rule(rule, "once", &number) && unlink(control_path(path, "armed")) != 0)
            break;
        note_strike();
        if (is_rule(rule, "once", &number) || is_rule(rule, "fail", &number)) {
            errno = (int)number;
            return FAIL;
        }
        if (is_rule(rule, "short", &number))
            return SHORTEN;
        if (is_rule(rule, "slow", &number)) {
            usleep((useconds_t)number);
            break;
        }
        usleep(HANG_POLL_US);
    }
    return PROCEED;
}

/* Room */

/* Blocks that fallocate() has reserved past the end count too. */
static int64_t bytes_held(const struct stat *file)
{
    int64_t allocated = file->st_blocks * S_BLKSIZE;
    return allocated > file->st_size ? allocated : file->st_size;
}

/* NOLINTNEXTLINE(misc-no-recursion): a data directory is a few levels deep. */
static int64_t bytes_under(int parent_fd, const char *name)
{
    struct stat found;
    if (fstatat(parent_fd, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return 0; /* Removed just now. */
    if (!S_ISDIR(found.st_mode))
        return bytes_held(&found);
    DIR *directory = fdopendir(openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (directory == NULL)
        return 0;
    int64_t total = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (entry->d_name[0] != '.')
            total += bytes_under(dirfd(directory), entry->d_name);
    }
    closedir(directory);
    return total;
}

/* False if the disk has no capacity set. An unlinked file counts only against itself. */
static bool measure_room(const struct file *file, int64_t *room)
{
    char path[PATH_MAX];
    char capacity[SETTING_SIZE];
    const char *root = getenv("FAULTY_DISK_ROOT");
    if (root == NULL || !read_link(control_path(path, "capacity"), capacity, sizeof(capacity)))
        return false;
    int64_t used =
        bytes_under(AT_FDCWD, root) + (file->stat.st_nlink == 0 ? bytes_held(&file->stat) : 0);
    int64_t left = strtoll(capacity, NULL, 10) - used;
    *room = left > 0 ? left : 0;
    return true;
}

/* How much of a write fits. What the file already holds always does. */
static size_t part_that_fits(const struct file *file, off_t offset, size_t size)
{
    int64_t room;
    int64_t growth = offset + (int64_t)size - bytes_held(&file->stat);
    if (growth <= 0 || !measure_room(file, &room) || growth <= room)
        return size;
    note_strike();
    return (size_t)(growth - room) < size ? size - (size_t)(growth - room) : 0;
}

/* The journal of unsynced writes */

static const char *unsynced_path(char path[PATH_MAX], const struct file *file, const char *suffix)
{
    char name[SETTING_SIZE];
    snprintf(name, sizeof(name), "unsynced/%ju.%s", (uintmax_t)file->stat.st_ino, suffix);
    return control_path(path, name);
}

/* Returns it locked, or -1 if there is none. */
static int open_journal(const struct file *file, int flags)
{
    char path[PATH_MAX];
    int journal = open(unsynced_path(path, file, "undo"), O_RDWR | O_CLOEXEC | flags, 0600);
    require(journal < 0 ? errno == ENOENT : TEMP_FAILURE_RETRY(flock(journal, LOCK_EX)) == 0,
            "open a journal");
    return journal;
}

static void put(int journal, const void *data, size_t size, uint64_t offset)
{
    require(syscall(SYS_pwrite64, journal, data, size, offset) == (long)size, "write a journal");
}

/* The link follows the file through renames, and keeps its inode from being used again. Returns a
 * descriptor to read it by, or -1 if the file has no name by which to outlive the process. */
static int pin(const struct file *file)
{
    char from[PATH_MAX];
    char to[PATH_MAX];
    (void)linkat(AT_FDCWD, fd_path(from, file->fd), AT_FDCWD, unsynced_path(to, file, "file"),
                 AT_SYMLINK_FOLLOW);
    return open(to, O_RDONLY | O_CLOEXEC);
}

static void remember_old_bytes(const struct file *file, off_t offset, size_t size)
{
    int source = pin(file);
    if (source < 0)
        return;
    int journal = open_journal(file, O_CREAT);
    char *old = malloc(size);
    require(old != NULL, "allocate");
    ssize_t old_size = pread(source, old, size, offset);
    uint64_t used = 0;
    require(old_size >= 0 && pread(journal, &used, sizeof(used), 0) >= 0, "read");

    struct undo undo = {(uint64_t)offset, size, (uint64_t)file->stat.st_size};
    put(journal, &undo, sizeof(undo), sizeof(used) + used);
    put(journal, old, (size_t)old_size, sizeof(used) + used + sizeof(undo));
    used += sizeof(undo) + (size_t)old_size;
    put(journal, &used, sizeof(used), 0); /* Last, so that a kill leaves no half of a record. */
    free(old);
    close(journal);
    close(source);
}

static void forget_old_bytes(const struct file *file)
{
    int journal = open_journal(file, 0);
    if (journal < 0)
        return;
    put(journal, &(uint64_t){0}, sizeof(uint64_t), 0);
    close(journal);
}

/* The calls */

static ssize_t write_first(int fd, const struct iovec *parts, int count, off_t offset, size_t size)
{
    struct iovec first[IOV_MAX];
    int taken = 0;
    for (; taken < count && size > 0; taken++) {
        first[taken] = parts[taken];
        if (first[taken].iov_len > size)
            first[taken].iov_len = size;
        size -= first[taken].iov_len;
    }
    return pwritev2(fd, first, taken, offset, 0);
}

static ssize_t write_parts(int fd, const struct iovec *parts, int count, off_t offset)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    struct file file;
    if (size == 0 || count > IOV_MAX || !identify(fd, &file))
        return pwritev2(fd, parts, count, offset, 0);

    int flags = fcntl(fd, F_GETFL);
    enum verdict verdict = obey_rule(&file, (flags & O_DSYNC) ? "commit" : "write");
    if (verdict == FAIL || fstat(fd, &file.stat) != 0)
        return -1;
    off_t start = (flags & O_APPEND)           ? file.stat.st_size
                  : offset == AT_FILE_POSITION ? lseek(fd, 0, SEEK_CUR)
                                               : offset;
    size = part_that_fits(&file, start, verdict == SHORTEN ? (size + 1) / 2 : size);
    if (size == 0) {
        errno = ENOSPC;
        return -1;
    }
    remember_old_bytes(&file, start, size);
    ssize_t written = write_first(fd, parts, count, offset, size);
    if (written > 0 && (flags & O_DSYNC))
        forget_old_bytes(&file); /* More than it promises, and so one of the outcomes. */
    return written;
}

static int sync_by(long call, int fd)
{
    struct file file;
    if (!identify(fd, &file))
        return (int)syscall(call, fd);
    if (obey_rule(&file, "sync") == FAIL || syscall(call, fd) != 0)
        return -1;
    forget_old_bytes(&file);
    return 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

ssize_t write(int fd, const void *data, size_t size)
{
    return write_parts(fd, &(struct iovec){(void *)data, size}, 1, AT_FILE_POSITION);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return write_parts(fd, parts, count, AT_FILE_POSITION);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return write_parts(fd, &(struct iovec){(void *)data, size}, 1, offset);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    return write_parts(fd, parts, count, offset);
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    struct file file;
    if (identify(fd, &file)) {
        if (obey_rule(&file, "write") == FAIL)
            return -1;
        if (part_that_fits(&file, offset, (size_t)size) < (size_t)size) {
            errno = ENOSPC;
            return -1;
        }
    }
    return (int)syscall(SYS_fallocate, fd, mode, offset, size);
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
    return fallocate(fd, 0, offset, size) == 0 ? 0 : errno;
}

int fsync(int fd)
{
    return sync_by(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return sync_by(SYS_fdatasync, fd);
}

int fstatvfs(int fd, struct statvfs *found)
{
    struct file file;
    int64_t room;
    if (statvfs(fd_path((char[PATH_MAX]){0}, fd), found) != 0)
        return -1;
    if (identify(fd, &file) && measure_room(&file, &room))
        found->f_bfree = found->f_bavail = (uint64_t)room / found->f_frsize;
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
