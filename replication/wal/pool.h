/* The log's slots: which of them hold segments, and which are spare. Syncing a write that
 * overwrites is cheaper than syncing one that grows its file, so spares are kept and filled
 * beforehand. A few have all their blocks set aside: they are the *reserve*, which no other file
 * can take when the disk fills. Threads: one at a time. */
#pragma once

#include "replication/wal/disk.h"

struct wal_slot {
    uint32_t number;
    uint64_t segment_id; /* 0 for a spare. */
    uint64_t size;
    bool is_allocated; /* It has the blocks for a whole segment. */
};

struct wal_pool {
    const struct wal_disk *disk;
    size_t segment_size;
    size_t spare_limit;
    size_t reserve_count;
    bool met_full_disk;     /* When it last tried to complete the reserve. */
    struct hf_buffer slots; /* Of struct wal_slot, by rising number. */
};

void wal_pool_free(struct wal_pool *pool);

/* Lists a slot that exists. */
void wal_pool_add(struct wal_pool *pool, struct wal_slot slot);

/* Opens the best spare for the segment, or else a new slot. The caller closes *file. */
enum hf_status wal_pool_take(struct wal_pool *pool, uint64_t segment_id, uint32_t *number,
                             struct wal_file *file, struct hf_error *err);

/* Notes the size at which a slot's file was left. */
void wal_pool_set_size(struct wal_pool *pool, uint32_t number, uint64_t size);

/* Makes spares of the segments before `oldest_id`, which the state file must already disown. */
void wal_pool_release(struct wal_pool *pool, uint64_t oldest_id);

/* Completes the reserve, as far as there is room. */
enum hf_status wal_pool_reserve(struct wal_pool *pool, struct hf_error *err);

/* Whether the reserve is used up, and there is no room to renew it. */
bool wal_pool_is_spent(const struct wal_pool *pool);

/* Each of these does one small piece of work, or returns HF_NOT_FOUND with no message. */

/* Deletes a spare that is past the limit, or larger than a segment. */
enum hf_status wal_pool_delete_surplus(struct wal_pool *pool, struct hf_error *err);

/* Deletes any spare, even of the reserve. */
enum hf_status wal_pool_delete_spare(struct wal_pool *pool, struct hf_error *err);

/* Works towards having a few spares of at least `size`. */
enum hf_status wal_pool_prepare_spare(struct wal_pool *pool, uint64_t size, struct hf_error *err);

/* Adds synced zeros to a file that is shorter than `size`. */
enum hf_status wal_extend_with_zeros(struct wal_file *file, uint64_t size, struct hf_error *err);
