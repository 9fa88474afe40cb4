/* A disk with a file system, behind a page cache that only a power cut empties.
 *
 * A power cut keeps any of a file's unsynced sectors, or its unsynced bytes up to some point.
 * Changes to directories go through one journal: syncing a directory commits the journal as far
 * as that directory's last change, and a power cut undoes any tail of the rest. */
#pragma once

#include "os/os.h"

#define DISK_SIZE (64 * HF_GIB)

struct name {
    char text[64];
};

struct link {
    struct name name;
    struct node *node;
};

struct node {
    bool is_directory;
    struct node *parent;
    struct hf_buffer links; /* A directory's. */

    struct hf_buffer cached;
    struct hf_buffer durable;
    uint64_t dirty_start;
    uint64_t dirty_end;
    struct hf_list dirty;
    uint64_t allocated_size; /* By fallocate(), perhaps beyond its end. */

    struct snapshot *snapshot; /* What a file of LMDB's holds, instead of bytes. */
    uint64_t snapshot_size;
};

struct disk {
    struct node *root;
    uint64_t sync_us; /* The usual time of a sync. */
    uint64_t stalled_until_us;
    uint64_t capacity; /* NEVER, unless it has been filled. */

    /* Private. */
    struct hf_list dirty;
    struct hf_buffer journal;
};

void disk_init(struct disk *disk);
void disk_wipe(struct disk *disk);
void disk_cut_power(struct disk *disk);

/* Something else takes all but `room` bytes. */
void disk_fill(struct disk *disk, uint64_t room);
uint64_t disk_room(const struct disk *disk);

/* Whether there is room for the file to reach that size. */
bool disk_admits(const struct disk *disk, const struct node *file, uint64_t size);

/* Holds up the running thread: while the disk is stalled, or for that and a sync as well. */
void disk_await_write(struct disk *disk);
void disk_await_sync(struct disk *disk);

struct node *node_create(bool is_directory);
uint64_t node_size(const struct node *node);
uint64_t node_space(const struct node *node);
size_t node_link_count(const struct node *directory);
struct link *node_link_at(const struct node *directory, size_t place);
struct node *node_find(const struct node *directory, const struct name *name); /* Or NULL. */

/* Makes the name lead to `node` or, for NULL, removes it. A change that `continues` the one before
 * is atomic with it. */
void disk_link(struct disk *disk, struct node *directory, const struct name *name,
               struct node *node, bool continues);

void disk_resize(struct disk *disk, struct node *file, uint64_t size);
void disk_write(struct disk *disk, struct node *file, uint64_t offset, struct hf_slice bytes);
void disk_sync(struct disk *disk, struct node *node);
