#include "server/storage/view.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "server/storage/name.h"
#include "server/storage/prefetch.h"

enum {
    KNOWN_BLOCK_COUNT = 1 << 16, /* 4 GiB of the stream, in 1.5 MiB. */
    LEAST_ANNOUNCED_SIZE = 16 * HF_KIB,
};

/* `bytes` outlasts a pause, but is used only while a transaction holds the same snapshot again. No
 * commit has come between, so the same pages lie in the same place in LMDB's map. */
struct hf_known_block {
    uint64_t number;
    size_t snapshot;
    const char *bytes;
};

void hf_view_open(struct hf_view *view, struct hf_disk *disk, struct hf_fault *fault)
{
    *view = (struct hf_view){.disk = disk, .fault = fault};
    if (hf_lmdb_ok(mdb_txn_begin(disk->env, NULL, MDB_RDONLY, &view->txn), "read", fault))
        hf_lmdb_ok(mdb_cursor_open(view->txn, disk->keys, &view->keys), "read", fault);
}

void hf_view_close(struct hf_view *view)
{
    if (view->keys != NULL)
        mdb_cursor_close(view->keys);
    if (view->txn != NULL)
        mdb_txn_abort(view->txn);
    free(view->known_blocks);
    view->keys = NULL;
    view->txn = NULL;
    view->known_blocks = NULL;
}

void hf_view_remember_blocks(struct hf_view *view)
{
    if (hf_faulted(view->fault))
        return;
    view->snapshot = mdb_txn_id(view->txn);
    view->known_blocks = hf_alloc(KNOWN_BLOCK_COUNT * sizeof(*view->known_blocks));
}

void hf_view_pause(struct hf_view *view)
{
    if (!view->paused && view->txn != NULL)
        mdb_txn_reset(view->txn);
    view->paused = true;
}

void hf_view_resume(struct hf_view *view)
{
    if (!view->paused || hf_faulted(view->fault))
        return;
    view->paused = false;
    if (!hf_lmdb_ok(mdb_txn_renew(view->txn), "read", view->fault))
        return;
    view->snapshot = mdb_txn_id(view->txn);
    hf_lmdb_ok(mdb_cursor_renew(view->txn, view->keys), "read", view->fault);
}

static bool decode(const struct hf_view *view, struct hf_slice stored, struct hf_slice bytes,
                   struct hf_key_record *record)
{
    if (hf_key_record_decode(bytes, stored, record))
        return true;
    hf_disk_damaged(view->fault, "a key fails its checksum");
    return false;
}

/* `side` is -1 for the key that should come before `missing`, and 1 for the one after. */
static void check_neighbour(const struct hf_view *view, MDB_val key, MDB_val value,
                            struct hf_slice missing, int side)
{
    struct hf_key_record record;
    if (!decode(view, hf_lmdb_slice(key), hf_lmdb_slice(value), &record))
        return;
    int order = hf_slice_compare(hf_lmdb_slice(key), missing);
    if ((order > 0) - (order < 0) != side)
        hf_disk_damaged(view->fault, "its keys are out of order");
}

bool hf_view_find(struct hf_view *view, struct hf_slice stored, struct hf_key_record *record)
{
    if (hf_faulted(view->fault))
        return false;
    MDB_val key = hf_lmdb_value(stored);
    MDB_val value;
    bool more = hf_lmdb_found(mdb_cursor_get(view->keys, &key, &value, MDB_SET_RANGE), view->fault);
    if (more && hf_slice_equal(hf_lmdb_slice(key), stored))
        return decode(view, stored, hf_lmdb_slice(value), record);

    /* A search that a damaged key misled ends beside it, so sound neighbours prove an absence. */
    if (more)
        check_neighbour(view, key, value, stored, 1);
    MDB_cursor_op back = more ? MDB_PREV : MDB_LAST;
    if (!hf_faulted(view->fault) &&
        hf_lmdb_found(mdb_cursor_get(view->keys, &key, &value, back), view->fault))
        check_neighbour(view, key, value, stored, -1);
    return false;
}

/* Returns LMDB's result. */
static int find_block(struct hf_view *view, uint64_t number, MDB_val *block)
{
    struct hf_known_block unused = {0};
    struct hf_known_block *known =
        view->known_blocks != NULL ? &view->known_blocks[number % KNOWN_BLOCK_COUNT] : &unused;
    if (known->bytes != NULL && known->number == number && known->snapshot == view->snapshot) {
        *block = hf_lmdb_value(hf_slice_of(known->bytes, HF_BLOCK_SIZE));
        return MDB_SUCCESS;
    }
    uint64_t big_endian = htobe64(number);
    MDB_val key = {.mv_size = sizeof(big_endian), .mv_data = &big_endian};
    int result = mdb_get(view->txn, view->disk->blocks, &key, block);
    if (result == MDB_SUCCESS && block->mv_size == HF_BLOCK_SIZE)
        *known = (struct hf_known_block){number, view->snapshot, block->mv_data};
    return result;
}

const char *hf_view_block(struct hf_view *view, uint64_t number)
{
    MDB_val block;
    if (hf_faulted(view->fault) ||
        !hf_lmdb_ok(find_block(view, number, &block), "read", view->fault))
        return NULL;
    if (block.mv_size == HF_BLOCK_SIZE)
        return block.mv_data;
    hf_disk_damaged(view->fault, "a block has the wrong size");
    return NULL;
}

struct hf_slice hf_view_glimpse(struct hf_view *view, uint64_t address)
{
    MDB_val block;
    if (hf_faulted(view->fault) ||
        !hf_lmdb_found(find_block(view, address / HF_BLOCK_SIZE, &block), view->fault) ||
        block.mv_size != HF_BLOCK_SIZE)
        return (struct hf_slice){0};
    return hf_slice_skip(hf_lmdb_slice(block), address % HF_BLOCK_SIZE);
}

/* Where the kernel does not read ahead, cold bytes would otherwise come one page after another. */
static void announce_read(struct hf_view *view, uint64_t address, size_t size)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t done = 0; done < size;) {
        struct hf_slice part = hf_view_glimpse(view, address + done);
        if (part.size == 0)
            return;
        size_t lead = (uintptr_t)part.data % page_size;
        (void)madvise((void *)(part.data - lead), lead + hf_min(part.size, size - done),
                      MADV_WILLNEED);
        done += part.size;
    }
}

/* Returns NULL after a fault. */
static const char *read_bytes(struct hf_view *view, uint64_t address, size_t size,
                              struct hf_arena *arena)
{
    if (size >= LEAST_ANNOUNCED_SIZE && !view->disk->reads_ahead)
        announce_read(view, address, size);
    char *gathered = hf_spans_blocks(address, size) ? hf_arena_alloc(arena, size) : NULL;
    for (size_t done = 0; done < size;) {
        const char *block = hf_view_block(view, (address + done) / HF_BLOCK_SIZE);
        if (block == NULL)
            return NULL;
        size_t offset = (address + done) % HF_BLOCK_SIZE;
        if (gathered == NULL)
            return block + offset;
        size_t part = hf_min(size - done, HF_BLOCK_SIZE - offset);
        memcpy(gathered + done, block + offset, part);
        done += part;
    }
    return gathered;
}

bool hf_view_read(struct hf_view *view, const struct hf_key_record *record, struct hf_arena *arena,
                  struct hf_slice *key, struct hf_slice *value)
{
    size_t size = hf_record_size(record->key_size, record->value_size);
    const char *bytes = read_bytes(view, record->address, size, arena);
    if (bytes == NULL)
        return false;
    hf_prefetch(hf_slice_of(bytes, size));
    *key = hf_slice_of(bytes + HF_RECORD_HEAD_SIZE, record->key_size);
    *value = hf_slice_of(key->data + key->size, record->value_size);
    if (hf_record_head_is_sound(bytes, record->address, *key) &&
        hf_record_head_decode(bytes).value_checksum == hf_value_checksum(*value))
        return true;
    hf_disk_damaged(view->fault, "a value fails its checksum");
    return false;
}

bool hf_view_read_head(struct hf_view *view, uint64_t address, struct hf_arena *arena,
                       struct hf_record_head *head, struct hf_slice *key)
{
    const char *bytes = read_bytes(view, address, HF_RECORD_HEAD_SIZE, arena);
    if (bytes == NULL)
        return false;
    *head = hf_record_head_decode(bytes);
    size_t size = HF_RECORD_HEAD_SIZE + head->key_size;
    if (hf_spans_blocks(address, size))
        bytes = read_bytes(view, address, size, arena);
    if (bytes == NULL)
        return false;
    *key = hf_slice_of(bytes + HF_RECORD_HEAD_SIZE, head->key_size);
    if (hf_record_head_is_sound(bytes, address, *key))
        return true;
    hf_disk_damaged(view->fault, "a record fails its checksum");
    return false;
}

static void move(struct hf_walk *walk, struct hf_slice to, MDB_cursor_op operation)
{
    struct hf_fault *fault = walk->view->fault;
    MDB_val key = hf_lmdb_value(to);
    MDB_val value = {0};
    walk->valid = !hf_faulted(fault) &&
                  hf_lmdb_found(mdb_cursor_get(walk->cursor, &key, &value, operation), fault);
    walk->stored = hf_lmdb_slice(key);
    walk->record = hf_lmdb_slice(value);
    if (walk->valid && (key.mv_size < HF_GENERATION_SIZE || key.mv_size > HF_STORED_KEY_LIMIT ||
                        value.mv_size != HF_KEY_RECORD_SIZE)) {
        hf_disk_damaged(fault, "a key has the wrong size");
        walk->valid = false;
    }
}

void hf_walk_open(struct hf_walk *walk, struct hf_view *view, struct hf_slice from)
{
    *walk = (struct hf_walk){.view = view};
    if (!hf_faulted(view->fault))
        hf_lmdb_ok(mdb_cursor_open(view->txn, view->disk->keys, &walk->cursor), "read",
                   view->fault);
    move(walk, from, from.size == 0 ? MDB_FIRST : MDB_SET_RANGE);
}

void hf_walk_close(struct hf_walk *walk)
{
    if (walk->cursor != NULL)
        mdb_cursor_close(walk->cursor);
}

void hf_walk_next(struct hf_walk *walk)
{
    move(walk, (struct hf_slice){0}, MDB_NEXT);
}

void hf_walk_skip_generation(struct hf_walk *walk)
{
    struct hf_key_record record;
    struct hf_stored_key room;
    (void)hf_walk_decode(walk, &record); /* A damaged generation must not hide sound keys. */
    uint64_t next = hf_stored_key_generation(walk->stored) + 1;
    move(walk, hf_stored_key_join(&room, next, (struct hf_slice){0}), MDB_SET_RANGE);
}

bool hf_walk_decode(const struct hf_walk *walk, struct hf_key_record *record)
{
    return decode(walk->view, walk->stored, walk->record, record);
}
