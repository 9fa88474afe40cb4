/* Everything that a store knows as of one log entry, besides its keys. Threads: one at a time. */
#pragma once

#include "base/bytes.h"
#include "proto/entry.h"
#include "proto/shelf.h"

/* Of the data's file and of its copies. A store keeps the older format, which the release before
 * this one reads, until an entry states the totals of a shelf that only the newer has. */
enum {
    HF_STORE_FORMAT_OLDER = 3,
    HF_STORE_FORMAT_NEWER = 4
};

static inline bool hf_needs_newer_format(unsigned database)
{
    return database >= HF_SHELF_SPACES;
}

/* A database's keys are those of its generation. No generation is ever used twice. */
struct hf_database {
    uint64_t generation;
    uint64_t count;
    uint64_t size;          /* Bytes of its keys and values, if the summary `is_sized`. */
    uint64_t element_count; /* Of its spread collections, whose bytes `size` includes. */
    uint64_t flushed_index; /* Of the entry that last emptied it. Not saved. */
};

struct hf_summary {
    uint32_t format; /* To write it in. */
    struct hf_position position;
    uint64_t time_ms;
    uint64_t next_generation;
    struct hf_database databases[HF_SHELF_END];
    bool is_sized; /* False after data or entries of format 1, until the store has measured. */
    struct hf_buffer group;
};

void hf_summary_init(struct hf_summary *summary); /* As before the first entry. */
void hf_summary_free(struct hf_summary *summary);

/* These overwrite a summary that is initialised or zeroed. A summary ends where `reader` does;
 * `format` is that of the file or the copy that holds it. */
void hf_summary_copy(struct hf_summary *to, const struct hf_summary *from);
void hf_summary_take(struct hf_reader *reader, uint32_t format, struct hf_summary *summary);

void hf_summary_put(struct hf_buffer *out, const struct hf_summary *summary);

/* Finds the database that has this generation. If none has, its keys are elements or garbage. */
bool hf_summary_find(const struct hf_summary *summary, uint64_t generation, unsigned *database);

uint64_t hf_summary_record_count(const struct hf_summary *summary); /* Keys and elements. */

/* What counts towards the quota. The rest is bookkeeping that removals need, and has own bounds. */
static inline bool hf_is_charged(unsigned database)
{
    return database != HF_SHELF_ANSWERS && database != HF_SHELF_COUNTERS &&
           database != HF_SHELF_EVENTS && database != HF_SHELF_SCRIPTS &&
           database != HF_SHELF_SETTINGS && database != HF_SHELF_DELIVERIES &&
           database != HF_SHELF_SPACES;
}
