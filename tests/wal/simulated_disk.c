#include "tests/wal/simulated_disk.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/random.h"
#include "replication/wal/disk.h"

enum {
    INODE_LIMIT = 512,
    SECTOR_SIZE = 512,
    TORN_SIZE_LIMIT = 100, /* Short enough to end inside a header, or a copy of the state. */
};

struct inode {
    struct wal_file_name name;
    bool is_named;
    bool is_durably_named;
    struct hf_buffer cached;
    struct hf_buffer durable;
};

/* Static, as a disk is: the calls that it stands in for have nowhere to carry a pointer. */
static struct {
    pthread_mutex_t mutex;
    struct inode inodes[INODE_LIMIT]; /* A file descriptor is a place in this array. */
    uint64_t calls_left;
    uint64_t failure_count;
} machine = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void disk_erase(void)
{
    for (int fd = 0; fd < INODE_LIMIT; fd++) {
        hf_buffer_free(&machine.inodes[fd].cached);
        hf_buffer_free(&machine.inodes[fd].durable);
        machine.inodes[fd] = (struct inode){0};
    }
}

void disk_fail_after(uint64_t count)
{
    pthread_mutex_lock(&machine.mutex);
    machine.calls_left = count;
    machine.failure_count = 0;
    pthread_mutex_unlock(&machine.mutex);
}

uint64_t disk_failure_count(void)
{
    pthread_mutex_lock(&machine.mutex);
    uint64_t count = machine.failure_count;
    pthread_mutex_unlock(&machine.mutex);
    return count;
}

static void store(struct hf_buffer *file, size_t offset, struct hf_slice bytes)
{
    size_t growth = hf_max(offset + bytes.size, hf_buffer_size(file)) - hf_buffer_size(file);
    memset(hf_buffer_extend(file, growth), 0, growth);
    if (bytes.size > 0)
        memcpy(hf_buffer_data(file) + offset, bytes.data, bytes.size);
}

static void replace(struct hf_buffer *file, struct hf_slice contents)
{
    hf_buffer_clear(file);
    hf_buffer_append(file, contents);
}

void disk_lose_power(uint64_t *seed)
{
    bool keeps_names = hf_prng_between(seed, 0, 1) == 0;
    for (int fd = 0; fd < INODE_LIMIT; fd++) {
        struct inode *inode = &machine.inodes[fd];
        inode->is_named = keeps_names ? inode->is_named : inode->is_durably_named;
        inode->is_durably_named = inode->is_named;
        if (!inode->is_named)
            continue;
        struct hf_slice cached = hf_buffer_view(&inode->cached);
        uint64_t kept_quarters = hf_prng_between(seed, 0, 4);
        for (size_t offset = 0; offset < cached.size; offset += SECTOR_SIZE) {
            size_t size = hf_min(SECTOR_SIZE, cached.size - offset);
            if (hf_prng_between(seed, 0, 3) == 0)
                size = hf_min(size, hf_prng_between(seed, 1, TORN_SIZE_LIMIT));
            if (hf_prng_between(seed, 1, 4) <= kept_quarters)
                store(&inode->durable, offset, hf_slice_of(cached.data + offset, size));
        }
        replace(&inode->cached, hf_buffer_view(&inode->durable));
    }
}

/* Takes the mutex, unless the call is to fail. */
static bool begin_change(void)
{
    pthread_mutex_lock(&machine.mutex);
    if (machine.calls_left > 0) {
        machine.calls_left--;
        return true;
    }
    machine.failure_count++;
    pthread_mutex_unlock(&machine.mutex);
    return false;
}

static enum hf_status end_call(void)
{
    pthread_mutex_unlock(&machine.mutex);
    return HF_OK;
}

static enum hf_status refuse(struct hf_error *err)
{
    return hf_fail(err, HF_IO, "the disk has failed");
}

static int find(const char *name)
{
    for (int fd = 0; fd < INODE_LIMIT; fd++) {
        if (machine.inodes[fd].is_named && strcmp(machine.inodes[fd].name.text, name) == 0)
            return fd;
    }
    return -1;
}

static struct inode *create(const char *name)
{
    HF_ASSERT(find(name) < 0);
    struct inode *inode = machine.inodes;
    for (; inode->is_named || inode->is_durably_named; inode++)
        HF_ASSERT(inode + 1 < machine.inodes + INODE_LIMIT);
    snprintf(inode->name.text, sizeof(inode->name.text), "%s", name);
    inode->is_named = true;
    hf_buffer_clear(&inode->cached);
    hf_buffer_clear(&inode->durable);
    return inode;
}

struct wal_file_name wal_slot_name(uint32_t slot)
{
    struct wal_file_name name;
    snprintf(name.text, sizeof(name.text), "%" PRIu32, slot);
    return name;
}

enum hf_status wal_disk_open(struct wal_disk *disk, const char *path, struct hf_error *err)
{
    (void)disk, (void)path, (void)err;
    return HF_OK;
}

void wal_disk_close(struct wal_disk *disk)
{
    (void)disk;
}

enum hf_status wal_disk_list_slots(const struct wal_disk *disk, struct hf_buffer *slots,
                                   struct hf_error *err)
{
    (void)disk, (void)err;
    pthread_mutex_lock(&machine.mutex);
    for (int fd = 0; fd < INODE_LIMIT; fd++) {
        const struct inode *inode = &machine.inodes[fd];
        uint64_t number;
        if (inode->is_named && hf_parse_u64(hf_slice_of_text(inode->name.text), &number))
            hf_buffer_append(slots, hf_slice_of(&(uint32_t){(uint32_t)number}, sizeof(uint32_t)));
    }
    return end_call();
}

enum hf_status wal_disk_sync(const struct wal_disk *disk, struct hf_error *err)
{
    (void)disk;
    if (!begin_change())
        return refuse(err);
    for (int fd = 0; fd < INODE_LIMIT; fd++)
        machine.inodes[fd].is_durably_named = machine.inodes[fd].is_named;
    return end_call();
}

enum hf_status wal_disk_create(const struct wal_disk *disk, const char *name,
                               struct hf_slice contents, struct hf_error *err)
{
    if (!begin_change())
        return refuse(err);
    struct inode *inode = create(name);
    replace(&inode->cached, contents);
    replace(&inode->durable, contents);
    end_call();
    return wal_disk_sync(disk, err);
}

enum hf_status wal_disk_remove(const struct wal_disk *disk, const char *name, struct hf_error *err)
{
    (void)disk;
    if (!begin_change())
        return refuse(err);
    int fd = find(name);
    HF_ASSERT(fd >= 0);
    machine.inodes[fd].is_named = false;
    return end_call();
}

enum hf_status wal_file_open(const struct wal_disk *disk, const char *name, enum wal_open_mode mode,
                             struct wal_file *file, struct hf_error *err)
{
    *file = WAL_CLOSED_FILE;
    if (mode == WAL_OPEN_NEW) {
        if (!begin_change())
            return refuse(err);
        create(name);
        end_call();
        if (wal_disk_sync(disk, err) != HF_OK)
            return HF_IO;
    }
    pthread_mutex_lock(&machine.mutex);
    int fd = find(name);
    if (fd >= 0) {
        const struct inode *inode = &machine.inodes[fd];
        *file = (struct wal_file){
            .fd = fd, .size = hf_buffer_size(&inode->cached), .name = inode->name};
    }
    end_call();
    return fd >= 0 ? HF_OK : hf_fail(err, HF_NOT_FOUND, "there is no file %s", name);
}

void wal_file_close(struct wal_file *file)
{
    file->fd = -1;
}

enum hf_status wal_file_read(const struct wal_file *file, uint64_t offset, size_t size,
                             struct hf_buffer *out, struct hf_error *err)
{
    (void)err;
    pthread_mutex_lock(&machine.mutex);
    struct hf_slice contents = hf_buffer_view(&machine.inodes[file->fd].cached);
    struct hf_slice rest = hf_slice_skip(contents, hf_min(offset, contents.size));
    hf_buffer_append(out, hf_slice_of(rest.data, hf_min(size, rest.size)));
    return end_call();
}

enum hf_status wal_file_write(struct wal_file *file, uint64_t offset, struct hf_slice bytes,
                              struct hf_error *err)
{
    if (bytes.size == 0)
        return HF_OK;
    if (!begin_change())
        return refuse(err);
    store(&machine.inodes[file->fd].cached, offset, bytes);
    file->size = hf_max(file->size, offset + bytes.size);
    return end_call();
}

enum hf_status wal_file_sync(const struct wal_file *file, struct hf_error *err)
{
    if (!begin_change())
        return refuse(err);
    struct inode *inode = &machine.inodes[file->fd];
    replace(&inode->durable, hf_buffer_view(&inode->cached));
    return end_call();
}

enum hf_status wal_file_allocate(const struct wal_file *file, uint64_t size, struct hf_error *err)
{
    (void)file, (void)size, (void)err;
    return HF_OK;
}
