#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    FIRST_FD = 1 << 20, /* Beyond the real ones, should a call that is not simulated get one. */
    BLOCK_SIZE = 512
};

/* Where a path leads. */
struct place {
    struct node *directory;
    struct name name;
    struct node *node; /* NULL if nothing has that name. */
};

static int fail(int error)
{
    errno = error;
    return -1;
}

static struct disk *this_disk(void)
{
    return &this_machine()->disk;
}

static struct descriptor *descriptor_of(int fd)
{
    HF_ASSERT(fd >= FIRST_FD && fd < FIRST_FD + DESCRIPTOR_LIMIT);
    struct descriptor *descriptor = &this_process()->descriptors[fd - FIRST_FD];
    HF_ASSERT(descriptor->node != NULL);
    return descriptor;
}

struct node *node_of(int fd)
{
    return descriptor_of(fd)->node;
}

static int describe(struct node *node)
{
    struct descriptor *descriptors = this_process()->descriptors;
    for (int i = 0; i < DESCRIPTOR_LIMIT; i++) {
        if (descriptors[i].node == NULL) {
            descriptors[i] = (struct descriptor){.node = node};
            return FIRST_FD + i;
        }
    }
    os_fail("member %s leaks descriptors", this_machine()->name);
}

/* Fails if a directory on the way is missing. */
static int walk(int directory_fd, const char *path, struct place *place)
{
    *place = (struct place){
        .node =
            directory_fd == AT_FDCWD || *path == '/' ? this_disk()->root : node_of(directory_fd),
    };
    for (size_t size; *(path += strspn(path, "/")) != '\0'; path += size) {
        if (place->node == NULL || !place->node->is_directory)
            return fail(place->node == NULL ? ENOENT : ENOTDIR);
        size = strcspn(path, "/");
        HF_ASSERT(size < sizeof(place->name.text));
        *place = (struct place){.directory = place->node};
        memcpy(place->name.text, path, size);
        if (strcmp(place->name.text, ".") == 0)
            place->node = place->directory;
        else if (strcmp(place->name.text, "..") == 0)
            place->node = place->directory->parent;
        else
            place->node = node_find(place->directory, &place->name);
    }
    return 0;
}

static int find(int directory_fd, const char *path, struct place *place)
{
    if (walk(directory_fd, path, place) != 0)
        return -1;
    return place->node == NULL ? fail(ENOENT) : 0;
}

static int create(struct place *place, bool is_directory)
{
    if (place->node != NULL)
        return fail(EEXIST);
    place->node = node_create(is_directory);
    disk_link(this_disk(), place->directory, &place->name, place->node, false);
    return 0;
}

struct node *open_node(int directory_fd, const char *path, int flags)
{
    system_call();
    struct place place;
    if (((flags & O_CREAT) != 0 ? walk : find)(directory_fd, path, &place) != 0)
        return NULL;
    if ((place.node == NULL || (flags & O_EXCL) != 0) && create(&place, false) != 0)
        return NULL;
    if ((flags & O_DIRECTORY) != 0 && !place.node->is_directory) {
        errno = ENOTDIR;
        return NULL;
    }
    HF_ASSERT((flags & (O_APPEND | O_DSYNC)) == 0);
    if ((flags & O_TRUNC) != 0)
        disk_resize(this_disk(), place.node, 0);
    return place.node;
}

int openat(int directory_fd, const char *path, int flags, ...)
{
    struct node *node = open_node(directory_fd, path, flags);
    return node == NULL ? -1 : describe(node);
}

int open(const char *path, int flags, ...)
{
    return openat(AT_FDCWD, path, flags);
}

int close(int fd)
{
    descriptor_of(fd)->node = NULL;
    return 0;
}

int fcntl(int fd, int command, ...)
{
    HF_ASSERT(command == F_DUPFD_CLOEXEC);
    return describe(node_of(fd));
}

/* A machine has one process, so nobody else holds the lock. */
int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    return 0;
}

int posix_fadvise(int fd, off_t offset, off_t size, int advice)
{
    (void)fd, (void)offset, (void)size, (void)advice;
    return 0;
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
    struct hf_slice file = hf_buffer_view(&node_of(fd)->cached);
    struct hf_slice rest = hf_slice_skip(file, hf_min((uint64_t)offset, file.size));
    size = hf_min(size, rest.size);
    if (size > 0)
        memcpy(bytes, rest.data, size);
    return (ssize_t)size;
}

ssize_t read(int fd, void *bytes, size_t size)
{
    struct descriptor *descriptor = descriptor_of(fd);
    ssize_t got = pread(fd, bytes, size, (off_t)descriptor->offset);
    descriptor->offset += (uint64_t)got;
    return got;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    struct disk *disk = this_disk();
    system_call();
    disk_await_write(disk);
    struct node *file = node_of(fd);
    uint64_t end = (uint64_t)offset + size;
    if (!disk_admits(disk, file, end)) {
        end = node_space(file) + disk_room(disk);
        if (end <= (uint64_t)offset)
            return fail(ENOSPC);
        size = end - (uint64_t)offset;
    }
    disk_write(disk, file, (uint64_t)offset, hf_slice_of(bytes, size));
    return (ssize_t)size;
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    HF_ASSERT(mode == FALLOC_FL_KEEP_SIZE);
    system_call();
    disk_await_write(this_disk());
    struct node *file = node_of(fd);
    uint64_t end = (uint64_t)(offset + size);
    if (!disk_admits(this_disk(), file, end))
        return fail(ENOSPC);
    file->allocated_size = hf_max(file->allocated_size, end);
    return 0;
}

static const char *name_of(const struct node *node)
{
    for (size_t place = 0; place < node_link_count(node->parent); place++) {
        if (node_link_at(node->parent, place)->node == node)
            return node_link_at(node->parent, place)->name.text;
    }
    return node->is_directory ? "/" : "a deleted file";
}

int fsync(int fd)
{
    system_call();
    disk_await_sync(this_disk());
    TRACE(this_machine()->name, "    synced %s", name_of(node_of(fd)));
    disk_sync(this_disk(), node_of(fd));
    return 0;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

static int report(const struct node *node, struct stat *facts)
{
    *facts = (struct stat){
        .st_mode = node->is_directory ? S_IFDIR | 0700 : S_IFREG | 0600,
        .st_size = (off_t)node_size(node),
        .st_blocks = (blkcnt_t)((node_space(node) + BLOCK_SIZE - 1) / BLOCK_SIZE),
    };
    return 0;
}

int fstat(int fd, struct stat *facts)
{
    return report(node_of(fd), facts);
}

int fstatat(int directory_fd, const char *path, struct stat *facts, int flags)
{
    (void)flags;
    struct place place;
    return find(directory_fd, path, &place) != 0 ? -1 : report(place.node, facts);
}

int stat(const char *path, struct stat *facts)
{
    return fstatat(AT_FDCWD, path, facts, 0);
}

int faccessat(int directory_fd, const char *path, int mode, int flags)
{
    (void)mode, (void)flags;
    struct place place;
    return find(directory_fd, path, &place);
}

int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, 0);
}

int fstatvfs(int fd, struct statvfs *volume)
{
    (void)fd;
    uint64_t free_blocks = disk_room(this_disk()) / BLOCK_SIZE;
    *volume = (struct statvfs){
        .f_bsize = BLOCK_SIZE,
        .f_frsize = BLOCK_SIZE,
        .f_blocks = DISK_SIZE / BLOCK_SIZE,
        .f_bfree = free_blocks,
        .f_bavail = free_blocks,
    };
    return 0;
}

int mkdirat(int directory_fd, const char *path, mode_t mode)
{
    (void)mode;
    system_call();
    struct place place;
    return walk(directory_fd, path, &place) != 0 ? -1 : create(&place, true);
}

int mkdir(const char *path, mode_t mode)
{
    return mkdirat(AT_FDCWD, path, mode);
}

int unlinkat(int directory_fd, const char *path, int flags)
{
    system_call();
    struct place place;
    if (find(directory_fd, path, &place) != 0)
        return -1;
    if (place.node->is_directory != (flags == AT_REMOVEDIR))
        return fail(place.node->is_directory ? EISDIR : ENOTDIR);
    if (node_link_count(place.node) > 0)
        return fail(ENOTEMPTY);
    disk_link(this_disk(), place.directory, &place.name, NULL, false);
    return 0;
}

int remove(const char *path)
{
    if (unlinkat(AT_FDCWD, path, 0) == 0)
        return 0;
    return errno == EISDIR ? unlinkat(AT_FDCWD, path, AT_REMOVEDIR) : -1;
}

int renameat(int from_fd, const char *from_path, int to_fd, const char *to_path)
{
    system_call();
    struct place from;
    struct place to;
    if (find(from_fd, from_path, &from) != 0 || walk(to_fd, to_path, &to) != 0)
        return -1;
    if (to.node != NULL && node_link_count(to.node) > 0)
        return fail(ENOTEMPTY);
    disk_link(this_disk(), from.directory, &from.name, NULL, false);
    disk_link(this_disk(), to.directory, &to.name, from.node, true);
    return 0;
}
