/* The LMDB file, and the records of its `meta` database. docs/storage.md has the format.
 *
 * A file is born as "incoming", and gets the name of the store's data only when it is whole.
 * Threads: any. A disk is shared by counting references; every call may block. */
#pragma once

#include <lmdb.h>
#include <stdatomic.h>

#include "server/storage/bulletin.h"
#include "server/storage/fault.h"
#include "server/storage/shape.h"
#include "server/storage/summary.h"

#define HF_DATA_FILE "data.mdb"
#define HF_FORMAT_KEY HF_LITERAL("format")
#define HF_STATE_KEY HF_LITERAL("state")
#define HF_OUTGOING_FILE "outgoing.copy"

struct hf_directory {
    char *path;
    int fd;
    size_t map_size; /* For its files; 0 for the usual. */
    bool reads_ahead;
};

struct hf_disk {
    MDB_env *env;
    MDB_dbi meta;
    MDB_dbi keys;
    MDB_dbi blocks;
    MDB_dbi dropped;
    bool reads_ahead;
    atomic_uint references;
    struct hf_bulletin bulletin;
    unsigned slowness; /* The writer's: how often the size of its transactions has been halved. */
};

/* Saved by every transaction. The blocks are one stream of bytes, addressed by offset. */
struct hf_disk_state {
    struct hf_summary summary; /* Of the last whole checkpoint. */
    uint64_t target_index;
    uint64_t head;      /* Where the oldest record that may be live starts. */
    uint64_t tail;      /* Where the next record will start. */
    uint64_t live_size; /* Bytes of the records that `keys` points to. */
};

/* Opens the store's data, which is made if it is missing, and removes what a crash left behind.
 * Returns one reference, or NULL. */
struct hf_disk *hf_disk_open(const struct hf_directory *directory, struct hf_fault *fault);

/* HF_FULL unless the file system has that much free. */
void hf_disk_check_room(const struct hf_directory *directory, uint64_t copy_size,
                        struct hf_fault *fault);

static inline uint64_t hf_room_to_make_copy(uint64_t live_size)
{
    return live_size + live_size / 2 + 64 * HF_MIB;
}

static inline uint64_t hf_room_to_load_copy(uint64_t copy_size)
{
    return copy_size + copy_size / 4;
}

/* Makes an empty incoming file, of which there is one at a time. Returns one reference, or NULL. */
struct hf_disk *hf_disk_create_incoming(const struct hf_directory *directory,
                                        struct hf_fault *fault);
void hf_disk_remove_incoming(const struct hf_directory *directory);

/* Durably makes the incoming file the store's data. Disks that are open stay usable, each on its
 * own file. After a failure the directory may name either. */
void hf_disk_install_incoming(const struct hf_directory *directory, struct hf_fault *fault);

struct hf_disk *hf_disk_share(struct hf_disk *disk);
void hf_disk_release(struct hf_disk *disk); /* Accepts NULL. The last release closes the file. */

/* *state is zeroed or was loaded before; the caller frees its summary. */
void hf_disk_load_state(const struct hf_disk *disk, MDB_txn *txn, struct hf_disk_state *state,
                        struct hf_fault *fault);
void hf_disk_decode_state(struct hf_slice format, struct hf_slice bytes,
                          struct hf_disk_state *state, struct hf_fault *fault);
void hf_disk_save_state(const struct hf_disk *disk, MDB_txn *txn, const struct hf_disk_state *state,
                        struct hf_fault *fault);

/* What `dropped` holds for a generation. Nothing else says which collections are in use, so a
 * collection's has a checksum. */
enum {
    HF_DROP_NOTE_SIZE = 8
};
struct hf_slice hf_disk_drop_note(char room[HF_DROP_NOTE_SIZE], uint64_t generation);
bool hf_disk_check_drop(const struct hf_summary *summary, uint64_t generation, struct hf_slice note,
                        struct hf_fault *fault);

/* Whether an LMDB call succeeded. If not, records that we could not `action` the data: as
 * HF_FULL if the disk or the map had no room. */
bool hf_lmdb_ok(int result, const char *action, struct hf_fault *fault);

/* As mdb_txn_commit(), but a short write is ENOSPC. */
int hf_lmdb_commit(MDB_txn *txn);

/* The same for a read, where finding nothing is false but no fault. */
static inline bool hf_lmdb_found(int result, struct hf_fault *fault)
{
    return result == MDB_SUCCESS || (result != MDB_NOTFOUND && hf_lmdb_ok(result, "read", fault));
}

void hf_disk_damaged(struct hf_fault *fault, const char *symptom);

static inline MDB_val hf_lmdb_value(struct hf_slice bytes)
{
    return (MDB_val){.mv_size = bytes.size, .mv_data = (void *)bytes.data};
}

static inline struct hf_slice hf_lmdb_slice(MDB_val value)
{
    return hf_slice_of(value.mv_data, value.mv_size);
}
