#include "server/storage/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/storage/audit.h"

#define INCOMING_FILE "incoming.mdb"
#define LOCK_SUFFIX "-lock"         /* LMDB's choice. */
#define USED_LOCK_SIZE (4 * HF_KIB) /* Enough for sixty readers. */
#define SMALLEST_MAP_SIZE (16 * HF_GIB)
#define LARGEST_MAP_SIZE (4096 * HF_GIB)

enum {
    NAMED_DATABASE_COUNT = 4
};

void hf_disk_damaged(struct hf_fault *fault, const char *symptom)
{
    hf_fault_set(fault, HF_CORRUPT, HF_DATA_FILE " is damaged (%s)", symptom);
}

static enum hf_status status_of(int result)
{
    if (result == MDB_VERSION_MISMATCH)
        return HF_INCOMPATIBLE;
    return result == MDB_MAP_FULL ? HF_FULL : hf_status_of_errno(result);
}

bool hf_lmdb_ok(int result, const char *action, struct hf_fault *fault)
{
    switch (result) {
    case MDB_SUCCESS: return true;
    case MDB_NOTFOUND: hf_disk_damaged(fault, "a part of it is missing"); break;
    case MDB_CORRUPTED:
    case MDB_CURSOR_FULL:
    case MDB_PAGE_FULL:
    case MDB_INCOMPATIBLE:
    case MDB_INVALID:
    case MDB_PAGE_NOTFOUND: hf_disk_damaged(fault, mdb_strerror(result)); break;
    case MDB_PANIC: /* LMDB keeps no errno, and refuses everything from then on. */
        hf_fault_set(fault, HF_IO,
                     "a commit to " HF_DATA_FILE " failed at its last write: the disk is full or "
                     "failing");
        break;
    default:
        hf_fault_set(fault, status_of(result), "%s " HF_DATA_FILE ": %s", action,
                     mdb_strerror(result));
    }
    return false;
}

int hf_lmdb_commit(MDB_txn *txn)
{
    /* A write that runs out of room part of the way sets no errno, and LMDB then makes up an EIO.
     */
    errno = 0;
    int result = mdb_txn_commit(txn);
    return result == EIO && errno == 0 ? ENOSPC : result;
}

static void put_meta(const struct hf_disk *disk, MDB_txn *txn, struct hf_slice name,
                     struct hf_slice bytes, struct hf_fault *fault)
{
    MDB_val key = hf_lmdb_value(name);
    MDB_val value = hf_lmdb_value(bytes);
    if (!hf_faulted(fault))
        hf_lmdb_ok(mdb_put(txn, disk->meta, &key, &value, 0), "write", fault);
}

static struct hf_slice get_meta(const struct hf_disk *disk, MDB_txn *txn, struct hf_slice name,
                                struct hf_fault *fault)
{
    MDB_val key = hf_lmdb_value(name);
    MDB_val value;
    if (hf_faulted(fault) || !hf_lmdb_ok(mdb_get(txn, disk->meta, &key, &value), "read", fault))
        return (struct hf_slice){0};
    return hf_lmdb_slice(value);
}

/* Its checksum, which older files lack, tells a flipped bit from a newer format. */
static uint32_t decode_format(struct hf_slice bytes, struct hf_fault *fault)
{
    struct hf_reader reader = {.rest = bytes};
    uint32_t version = hf_take_u32(&reader);
    if (version == 0 ||
        (reader.rest.size > 0 && hf_take_u64(&reader) != XXH3_64bits(bytes.data, sizeof(version))))
        hf_disk_damaged(fault, "it has no format version");
    else if (version > HF_STORE_FORMAT_NEWER)
        hf_fault_set(fault, HF_INCOMPATIBLE,
                     HF_DATA_FILE " has format %u, and this release reads only up to %d: run a "
                                  "newer holdfast",
                     version, HF_STORE_FORMAT_NEWER);
    return version;
}

void hf_disk_save_state(const struct hf_disk *disk, MDB_txn *txn, const struct hf_disk_state *state,
                        struct hf_fault *fault)
{
    /* Older records read as they are, so saving the state is all there is to an upgrade. */
    struct hf_buffer out = {0};
    hf_put_u32(&out, state->summary.format);
    hf_put_u64(&out, XXH3_64bits(hf_buffer_data(&out), hf_buffer_size(&out)));
    put_meta(disk, txn, HF_FORMAT_KEY, hf_buffer_view(&out), fault);

    hf_buffer_clear(&out);
    hf_put_u64(&out, state->target_index);
    hf_put_u64(&out, state->head);
    hf_put_u64(&out, state->tail);
    hf_put_u64(&out, state->live_size);
    hf_summary_put(&out, &state->summary);
    hf_put_u64(&out, XXH3_64bits(hf_buffer_data(&out), hf_buffer_size(&out)));
    put_meta(disk, txn, HF_STATE_KEY, hf_buffer_view(&out), fault);
    hf_buffer_free(&out);
}

void hf_disk_load_state(const struct hf_disk *disk, MDB_txn *txn, struct hf_disk_state *state,
                        struct hf_fault *fault)
{
    struct hf_slice format = get_meta(disk, txn, HF_FORMAT_KEY, fault);
    hf_disk_decode_state(format, get_meta(disk, txn, HF_STATE_KEY, fault), state, fault);
}

void hf_disk_decode_state(struct hf_slice format, struct hf_slice bytes,
                          struct hf_disk_state *state, struct hf_fault *fault)
{
    uint32_t version = decode_format(format, fault);
    if (hf_faulted(fault))
        return;
    struct hf_reader reader = {.rest = bytes};
    struct hf_slice body = {reader.rest.data, reader.rest.size - sizeof(uint64_t)};
    if (reader.rest.size < sizeof(uint64_t) ||
        hf_load_u64(body.data + body.size) != XXH3_64bits(body.data, body.size)) {
        hf_disk_damaged(fault, "its state fails its checksum");
        return;
    }
    reader.rest = body;
    state->target_index = hf_take_u64(&reader);
    state->head = hf_take_u64(&reader);
    state->tail = hf_take_u64(&reader);
    state->live_size = hf_take_u64(&reader);
    hf_summary_take(&reader, version, &state->summary);
    if (reader.overrun || reader.rest.size > 0)
        hf_disk_damaged(fault, "its state is malformed");
}

struct hf_slice hf_disk_drop_note(char room[HF_DROP_NOTE_SIZE], uint64_t generation)
{
    hf_store_u64(room, generation);
    hf_store_u64(room, XXH3_64bits(room, HF_DROP_NOTE_SIZE));
    return hf_slice_of(room, hf_is_element_generation(generation) ? HF_DROP_NOTE_SIZE : 0);
}

bool hf_disk_check_drop(const struct hf_summary *summary, uint64_t generation, struct hf_slice note,
                        struct hf_fault *fault)
{
    char room[HF_DROP_NOTE_SIZE];
    unsigned database;
    if (hf_summary_find(summary, generation, &database))
        hf_disk_damaged(fault, "a database in use is marked as flushed");
    else if (!hf_slice_equal(note, hf_disk_drop_note(room, generation)))
        hf_disk_damaged(fault, "the note of a deleted collection fails its checksum");
    return !hf_faulted(fault);
}

static void write_first_records(const struct hf_disk *disk, MDB_txn *txn, struct hf_fault *fault)
{
    struct hf_disk_state state = {0};
    hf_summary_init(&state.summary);
    hf_disk_save_state(disk, txn, &state, fault);
}

static void open_database(MDB_txn *txn, const char *name, bool create, MDB_dbi *database,
                          struct hf_fault *fault)
{
    if (!hf_faulted(fault))
        hf_lmdb_ok(mdb_dbi_open(txn, name, create ? MDB_CREATE : 0, database), "open", fault);
}

static void open_databases(struct hf_disk *disk, bool create, struct hf_fault *fault)
{
    MDB_txn *txn;
    if (!hf_lmdb_ok(mdb_txn_begin(disk->env, NULL, create ? 0 : MDB_RDONLY, &txn), "open", fault))
        return;
    open_database(txn, "meta", create, &disk->meta, fault);
    if (create)
        write_first_records(disk, txn, fault);
    open_database(txn, "keys", create, &disk->keys, fault);
    open_database(txn, "blocks", create, &disk->blocks, fault);
    open_database(txn, "dropped", create, &disk->dropped, fault);
    if (hf_faulted(fault))
        mdb_txn_abort(txn);
    else
        hf_lmdb_ok(hf_lmdb_commit(txn), "open", fault);
}

/* LMDB writes to it through a map, which on a full disk would end the process with SIGBUS. */
static void allocate_lock_file(const struct hf_directory *directory, const char *data_name,
                               struct hf_fault *fault)
{
    char name[NAME_MAX];
    snprintf(name, sizeof(name), "%s" LOCK_SUFFIX, data_name);
    int fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        hf_fault_set(fault, hf_status_of_errno(errno), "open %s: %s", name, mdb_strerror(errno));
        return;
    }
    fault->status = hf_file_allocate(fd, name, 0, USED_LOCK_SIZE, &fault->error);
    close(fd);
}

/* The map costs only address space. It is as large as the file system, which thus fills first. */
static void open_environment(struct hf_disk *disk, const struct hf_directory *directory,
                             const char *name, struct hf_fault *fault)
{
    struct hf_volume volume = {0};
    fault->status = hf_volume_measure(directory->fd, &volume, &fault->error);
    if (!hf_faulted(fault))
        allocate_lock_file(directory, name, fault);
    if (hf_faulted(fault))
        return;
    size_t map_size = directory->map_size;
    if (map_size == 0)
        map_size =
            hf_min(hf_max(volume.size, SMALLEST_MAP_SIZE), LARGEST_MAP_SIZE) / HF_MIB * HF_MIB;

    unsigned flags = MDB_NOSUBDIR | MDB_NOTLS | (directory->reads_ahead ? 0 : MDB_NORDAHEAD);
    struct hf_buffer path = {0};
    hf_buffer_printf(&path, "%s/%s%c", directory->path, name, '\0');
    if (hf_lmdb_ok(mdb_env_create(&disk->env), "open", fault) &&
        hf_lmdb_ok(mdb_env_set_maxdbs(disk->env, NAMED_DATABASE_COUNT), "open", fault) &&
        hf_lmdb_ok(mdb_env_set_mapsize(disk->env, map_size), "map", fault))
        hf_lmdb_ok(mdb_env_open(disk->env, hf_buffer_data(&path), flags, 0600), "open", fault);
    hf_buffer_free(&path);
}

static struct hf_disk *open_file(const struct hf_directory *directory, const char *name,
                                 bool is_new, struct hf_fault *fault)
{
    struct hf_disk *disk = hf_alloc(sizeof(*disk));
    disk->reads_ahead = directory->reads_ahead;
    atomic_init(&disk->references, 1);
    hf_bulletin_init(&disk->bulletin);
    open_environment(disk, directory, name, fault);
    if (!hf_faulted(fault))
        open_databases(disk, is_new, fault);
    if (!hf_faulted(fault))
        return disk;
    hf_disk_release(disk);
    return NULL;
}

void hf_disk_check_room(const struct hf_directory *directory, uint64_t copy_size,
                        struct hf_fault *fault)
{
    struct hf_volume volume = {0};
    if (!hf_faulted(fault))
        fault->status = hf_volume_measure(directory->fd, &volume, &fault->error);
    if (!hf_faulted(fault) && volume.free_size < copy_size)
        hf_fault_set(fault, HF_FULL, "a copy needs %zu MiB free on this member's disk: make room",
                     (size_t)(copy_size / HF_MIB + 1));
}

void hf_disk_remove_incoming(const struct hf_directory *directory)
{
    /* Best effort: hf_disk_create_incoming() refuses to build on a file that stayed. */
    (void)unlinkat(directory->fd, INCOMING_FILE, 0);
    (void)unlinkat(directory->fd, INCOMING_FILE LOCK_SUFFIX, 0);
}

struct hf_disk *hf_disk_create_incoming(const struct hf_directory *directory,
                                        struct hf_fault *fault)
{
    int fd = openat(directory->fd, INCOMING_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        hf_fault_set(fault, hf_status_of_errno(errno), "create " INCOMING_FILE ": %s",
                     mdb_strerror(errno));
        return NULL;
    }
    close(fd);
    return open_file(directory, INCOMING_FILE, true, fault);
}

void hf_disk_install_incoming(const struct hf_directory *directory, struct hf_fault *fault)
{
    /* A crash between the renames is harmless: the first to open a lock file resets it. */
    int fd = directory->fd;
    if (renameat(fd, INCOMING_FILE, fd, HF_DATA_FILE) != 0 ||
        renameat(fd, INCOMING_FILE LOCK_SUFFIX, fd, HF_DATA_FILE LOCK_SUFFIX) != 0 ||
        fsync(fd) != 0)
        hf_fault_set_errno(fault, "install " HF_DATA_FILE);
}

static struct hf_disk *create_data(const struct hf_directory *directory, struct hf_fault *fault)
{
    struct hf_disk *disk = hf_disk_create_incoming(directory, fault);
    if (disk != NULL)
        hf_disk_install_incoming(directory, fault);
    if (!hf_faulted(fault))
        return disk;
    hf_disk_release(disk);
    return NULL;
}

struct hf_disk *hf_disk_open(const struct hf_directory *directory, struct hf_fault *fault)
{
    hf_disk_remove_incoming(directory);
    (void)unlinkat(directory->fd, HF_OUTGOING_FILE, 0); /* Best effort: it is empty. */

    /* The last run may have been killed between renaming a copy into place and syncing that. */
    if (fsync(directory->fd) != 0) {
        hf_fault_set_errno(fault, "sync the directory");
        return NULL;
    }
    struct stat file;
    if (fstatat(directory->fd, HF_DATA_FILE, &file, 0) != 0) {
        if (errno == ENOENT)
            return create_data(directory, fault);
        hf_fault_set_errno(fault, "open " HF_DATA_FILE);
        return NULL;
    }
    hf_audit_before_opening(directory->path, fault);
    return hf_faulted(fault) ? NULL : open_file(directory, HF_DATA_FILE, false, fault);
}

struct hf_disk *hf_disk_share(struct hf_disk *disk)
{
    atomic_fetch_add(&disk->references, 1);
    return disk;
}

void hf_disk_release(struct hf_disk *disk)
{
    if (disk == NULL || atomic_fetch_sub(&disk->references, 1) > 1)
        return;
    if (disk->env != NULL)
        mdb_env_close(disk->env);
    hf_bulletin_free(&disk->bulletin);
    free(disk);
}
