#include "os/disk.h"

#include "base/memory.h"
#include "os/fiber.h"

#define SECTOR_SIZE UINT64_C(512)

struct undo {
    struct node *directory;
    struct name name;
    struct node *node;
    bool continues;
};

void disk_init(struct disk *disk)
{
    *disk = (struct disk){.sync_us = MS, .capacity = NEVER};
    disk_wipe(disk);
}

void disk_wipe(struct disk *disk)
{
    disk->root = node_create(true);
    disk->root->parent = disk->root;
    hf_list_init(&disk->dirty);
    hf_buffer_clear(&disk->journal);
}

struct node *node_create(bool is_directory)
{
    struct node *node = hf_alloc(sizeof(*node));
    node->is_directory = is_directory;
    hf_list_init(&node->dirty);
    return node;
}

uint64_t node_size(const struct node *node)
{
    return hf_buffer_size(&node->cached) + node->snapshot_size;
}

uint64_t node_space(const struct node *node)
{
    return hf_max(node_size(node), node->allocated_size);
}

size_t node_link_count(const struct node *directory)
{
    return hf_buffer_size(&directory->links) / sizeof(struct link);
}

struct link *node_link_at(const struct node *directory, size_t place)
{
    HF_ASSERT(directory->links.memory != NULL);
    return (struct link *)(void *)directory->links.memory + place;
}

static struct link *find_link(const struct node *directory, const struct name *name)
{
    for (size_t place = 0; place < node_link_count(directory); place++) {
        if (strcmp(node_link_at(directory, place)->name.text, name->text) == 0)
            return node_link_at(directory, place);
    }
    return NULL;
}

struct node *node_find(const struct node *directory, const struct name *name)
{
    const struct link *link = find_link(directory, name);
    return link != NULL ? link->node : NULL;
}

static void set_link(struct node *directory, const struct name *name, struct node *node)
{
    struct link *link = find_link(directory, name);
    if (link == NULL)
        link = (struct link *)(void *)hf_buffer_extend(&directory->links, sizeof(*link));
    if (node != NULL) {
        *link = (struct link){*name, node};
        node->parent = directory;
        return;
    }
    *link = *node_link_at(directory, node_link_count(directory) - 1);
    hf_buffer_truncate(&directory->links, hf_buffer_size(&directory->links) - sizeof(*link));
}

void disk_link(struct disk *disk, struct node *directory, const struct name *name,
               struct node *node, bool continues)
{
    struct undo undo = {directory, *name, node_find(directory, name), continues};
    hf_buffer_append(&disk->journal, hf_slice_of(&undo, sizeof(undo)));
    set_link(directory, name, node);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the data directory. */
static uint64_t space_under(const struct node *node)
{
    uint64_t size = node_space(node);
    for (size_t place = 0; place < node_link_count(node); place++)
        size += space_under(node_link_at(node, place)->node);
    return size;
}

void disk_fill(struct disk *disk, uint64_t room)
{
    disk->capacity = space_under(disk->root) + room;
}

uint64_t disk_room(const struct disk *disk)
{
    if (disk->capacity == NEVER)
        return DISK_SIZE / 2;
    return disk->capacity - hf_min(space_under(disk->root), disk->capacity);
}

bool disk_admits(const struct disk *disk, const struct node *file, uint64_t size)
{
    if (size <= node_space(file) + disk_room(disk))
        return true;
    count(TALLY_NO_SPACE);
    return false;
}

void disk_await_write(struct disk *disk)
{
    while (os.now_us < disk->stalled_until_us)
        fiber_sleep(disk->stalled_until_us - os.now_us);
}

void disk_await_sync(struct disk *disk)
{
    uint64_t usual_us = between(disk->sync_us / 2, disk->sync_us * 3 / 2);
    fiber_sleep(one_in(100) ? usual_us * between(2, 10) : usual_us);
    disk_await_write(disk);
}

static void resize(struct hf_buffer *bytes, uint64_t size)
{
    size_t old_size = hf_buffer_size(bytes);
    if (size > old_size)
        memset(hf_buffer_extend(bytes, size - old_size), 0, size - old_size);
    else
        hf_buffer_truncate(bytes, size);
}

static void soil(struct disk *disk, struct node *file, uint64_t start, uint64_t end)
{
    bool clean = hf_list_is_empty(&file->dirty);
    file->dirty_start = clean ? start : hf_min(file->dirty_start, start);
    file->dirty_end = clean ? end : hf_max(file->dirty_end, end);
    hf_list_add(&disk->dirty, &file->dirty);
}

void disk_resize(struct disk *disk, struct node *file, uint64_t size)
{
    uint64_t old_size = hf_buffer_size(&file->cached);
    if (size != old_size)
        soil(disk, file, hf_min(size, old_size), hf_max(size, old_size));
    resize(&file->cached, size);
}

void disk_write(struct disk *disk, struct node *file, uint64_t offset, struct hf_slice bytes)
{
    if (bytes.size == 0)
        return;
    disk_resize(disk, file, hf_max(hf_buffer_size(&file->cached), offset + bytes.size));
    memcpy(file->cached.memory + offset, bytes.data, bytes.size);
    soil(disk, file, offset, offset + bytes.size);
}

static void write_back(struct node *file, uint64_t start, uint64_t end)
{
    end = hf_min(end, hf_min(hf_buffer_size(&file->cached), hf_buffer_size(&file->durable)));
    if (start < end)
        memcpy(file->durable.memory + start, file->cached.memory + start, end - start);
}

static size_t journal_length(const struct disk *disk)
{
    return hf_buffer_size(&disk->journal) / sizeof(struct undo);
}

static const struct undo *undo_at(const struct disk *disk, size_t place)
{
    HF_ASSERT(disk->journal.memory != NULL);
    return (const struct undo *)(void *)hf_buffer_data(&disk->journal) + place;
}

/* The least length, of `length` or more, that splits no atomic change. */
static size_t whole_changes(const struct disk *disk, size_t length)
{
    while (length < journal_length(disk) && undo_at(disk, length)->continues)
        length++;
    return length;
}

void disk_sync(struct disk *disk, struct node *node)
{
    if (node->is_directory) {
        size_t length = journal_length(disk);
        while (length > 0 && undo_at(disk, length - 1)->directory != node)
            length--;
        hf_buffer_consume(&disk->journal, whole_changes(disk, length) * sizeof(struct undo));
    } else if (!hf_list_is_empty(&node->dirty)) {
        resize(&node->durable, hf_buffer_size(&node->cached));
        write_back(node, node->dirty_start, node->dirty_end);
        hf_list_remove(&node->dirty);
    }
}

static void tear(struct node *file)
{
    uint64_t sizes[] = {hf_buffer_size(&file->durable), hf_buffer_size(&file->cached)};
    resize(&file->durable,
           one_in(3) ? between(hf_min(sizes[0], sizes[1]), hf_max(sizes[0], sizes[1])) : sizes[1]);
    if (one_in(2)) {
        write_back(file, file->dirty_start, between(file->dirty_start, file->dirty_end));
        return;
    }
    for (uint64_t at = file->dirty_start / SECTOR_SIZE * SECTOR_SIZE; at < file->dirty_end;
         at += SECTOR_SIZE) {
        if (!one_in(3))
            write_back(file, at, at + SECTOR_SIZE);
    }
}

void disk_cut_power(struct disk *disk)
{
    while (!hf_list_is_empty(&disk->dirty)) {
        struct node *file = HF_CONTAINER_OF(hf_list_pop(&disk->dirty), struct node, dirty);
        bool torn = one_in(2);
        if (torn)
            tear(file);
        count(torn ? TALLY_WRITES_TORN : TALLY_WRITES_DROPPED);
        hf_buffer_clear(&file->cached);
        hf_buffer_append(&file->cached, hf_buffer_view(&file->durable));
    }
    size_t kept = whole_changes(disk, between(0, journal_length(disk)));
    for (size_t place = journal_length(disk); place-- > kept;) {
        const struct undo *undo = undo_at(disk, place);
        set_link(undo->directory, &undo->name, undo->node);
        count(TALLY_NAMES_UNDONE);
    }
    hf_buffer_clear(&disk->journal);
}
