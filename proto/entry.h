/* Log entries. An entry is encoded once, by the primary; the same bytes go to its disk, to its
 * secondaries and to theirs. A "run" is entries back to back, with consecutive indexes.
 *
 *   u32 payload size | u32 kind | u64 epoch | u64 index | u64 group time in ms | payload
 *
 * Threads: any. */
#pragma once

#include "base/buffer.h"

enum {
    HF_ENTRY_HEADER_SIZE = 32
};

/* Names one entry for all time: no two entries of a group share both numbers. Indexes start at 1,
 * and {0, 0} is the place before the first. */
struct hf_position {
    uint64_t epoch;
    uint64_t index;
};

enum hf_entry_kind {
    HF_ENTRY_DATA = 1,  /* The server's: replication does not look inside. */
    HF_ENTRY_EPOCH = 2, /* A new primary's first entry. No payload. */
    HF_ENTRY_GROUP = 3, /* The members and the mode: a Group of group.proto. */
};

struct hf_entry {
    enum hf_entry_kind kind;
    struct hf_position position;
    uint64_t time_ms;
    struct hf_slice payload;
};

static inline bool hf_position_equal(struct hf_position a, struct hf_position b)
{
    return a.epoch == b.epoch && a.index == b.index;
}

static inline bool hf_position_is_before(struct hf_position a, struct hf_position b)
{
    return a.epoch != b.epoch ? a.epoch < b.epoch : a.index < b.index;
}

void hf_entry_put(struct hf_buffer *out, const struct hf_entry *entry);

/* Decodes the entry at the front of *run, borrowing its payload, and moves *run past it. Returns
 * false, and leaves *run alone, unless a whole entry of a known kind and a legal size is there. */
bool hf_entry_take(struct hf_slice *run, struct hf_entry *entry);
