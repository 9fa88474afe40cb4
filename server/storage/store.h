/* A member's data: LMDB, under an in-memory overlay of the entries since the last checkpoint.
 *
 * Every entry is applied when it is appended to the log, committed or not. A checkpointer thread
 * moves settled entries into LMDB, which therefore never holds anything that could be rolled back.
 * txn.h reads the data and prepares changes; copy.h moves all of it to another member.
 *
 * Threads: one thread makes every call. Only open and close wait for a sync. */
#pragma once

#include "base/error.h"
#include "server/storage/summary.h"

struct hf_store;

struct hf_store_options {
    const char *path;       /* A directory of the store's own, created if it is missing. */
    size_t checkpoint_size; /* Bytes of overlay that start a checkpoint. */
    /* How many bytes sooner the first of a run of checkpoints starts. Members that differ in this
     * take turns at their disks, instead of all slowing down together. */
    size_t head_start;
    size_t key_cache_size; /* The most that the cache of keys grows to. */
    bool reads_ahead;      /* The kernel does, in LMDB's map. */
    /* Called on a background thread whenever hf_store_poll() or copy.h has news. */
    void (*wake)(void *context);
    void *context;
    size_t reserve_size; /* Disk that is set aside, so that checkpoints go on when it fills. */
    size_t map_size;     /* Of LMDB's map; 0 for the size of the file system. */
};

/* On HF_OK the caller owns *store, and applies the log's entries after the checkpoint before it
 * begins a transaction. A newer format is HF_INCOMPATIBLE. */
enum hf_status hf_store_open(const struct hf_store_options *options, struct hf_store **store,
                             struct hf_error *err);
/* Abandons a running checkpoint, as a crash would. Accepts NULL. */
void hf_store_close(struct hf_store *store);

/* The newest entry that LMDB holds whole and durably; all zero in a new store. */
struct hf_checkpoint {
    struct hf_position position;
    uint64_t time_ms;
    struct hf_slice group; /* The newest GROUP payload up to there. */
    /* If a crash interrupted the next checkpoint, the index that it was to reach; otherwise
     * position.index. The data makes sense only once the log has been applied that far. */
    uint64_t target_index;
};

/* Borrowed until the next hf_store_poll() or hf_store_receive_poll(). */
const struct hf_checkpoint *hf_store_checkpoint(const struct hf_store *store);

/* As of the last entry that was applied. Borrowed until the store next changes. */
const struct hf_summary *hf_store_summary(const struct hf_store *store);

/* What the store needs of one log entry. Both slices may be empty, and are copied. */
struct hf_change {
    struct hf_position position;
    uint64_t time_ms;
    struct hf_slice effects; /* From hf_txn_effects(), here or on the primary. */
    struct hf_slice group;   /* The payload of a GROUP entry, kept without being read. */
};

/* Applies the entry after the last applied one. HF_INCOMPATIBLE if its effects are malformed or of
 * an unknown kind: the member must stop, for it may not skip an entry. */
enum hf_status hf_store_apply(struct hf_store *store, const struct hf_change *change,
                              struct hf_error *err);

/* A key that a transaction will probably look up soon. Its bounds are those in txn.h. */
struct hf_wish {
    struct hf_slice key;
    unsigned database;
    bool wants_value;
};

enum {
    HF_WISH_LIMIT = 32
};

/* Has the processor fetch what those lookups will read, so that they wait for memory together
 * instead of one by one. It changes no answer. */
void hf_store_prefetch(struct hf_store *store, const struct hf_wish *wishes, size_t count);

/* Bytes of keys and values as of the last applied entry, which is what the quota counts. */
uint64_t hf_store_data_size(const struct hf_store *store);

/* Data of format 1 has no sizes, so this reads every key once to work them out; otherwise it does
 * nothing. The store calls it when it must, and a caller may choose a better moment. */
void hf_store_measure(struct hf_store *store);

/* Forgets the entries after `last_kept_index`, none of which is settled, and up to 1 MiB before.
 * Returns the last index that is still applied; the caller applies the rest again. */
uint64_t hf_store_roll_back(struct hf_store *store, uint64_t last_kept_index);

/* Call at the end of every pass of the event loop, with no transaction open. Ends the pass's LMDB
 * reader, collects a finished checkpoint, and starts one when the overlay is large, or the store
 * has been quiet for a while. Entries up to `settled_index` are committed and synced in the local
 * log; a lower one than before says nothing new. After a failure the member must stop. */
enum hf_status hf_store_poll(struct hf_store *store, uint64_t settled_index, uint64_t now_us,
                             struct hf_error *err);

/* Whether the caller should hold back entries, or parts of a copy, until the next wake. True only
 * while a background thread is working towards that wake. */
bool hf_store_is_full(const struct hf_store *store);

/* As of the last poll. */
struct hf_store_room {
    uint64_t free_size; /* On the file system. */
    bool is_short;      /* Of disk or map: what is left is needed for removing data. */
    bool is_blocked; /* hf_store_is_full(), and the checkpoint that would end that has no room. */
};
struct hf_store_room hf_store_room(const struct hf_store *store);

/* The free space that it would take to make a full copy of this data, and to hold it in a new store
 * that is not short of room. Both err on the high side. */
uint64_t hf_store_room_to_send(const struct hf_store *store);
uint64_t hf_store_room_to_refill(const struct hf_store *store);

/* The next poll starts a checkpoint if it can, as when the log needs room. */
void hf_store_hurry(struct hf_store *store);

/* A reading of the checkpointer's pulse (base/pulse.h). */
uint64_t hf_store_pulse(const struct hf_store *store);

/* Damage that a copy or a digest has come upon, or NULL. The store goes on, since reads are
 * checked. */
const struct hf_error *hf_store_finding(const struct hf_store *store);
