/* Changes to keys, held in memory: found by hash, and walked in order with merge.h.
 *
 * No call does work in proportion to the table. The index is split into shards that grow one at a
 * time, and rows are sorted in runs of a few thousand, as they arrive. Rows never move or leave.
 *
 * Threads: one at a time; any number may read a table that nobody changes. */
#pragma once

#include "base/arena.h"
#include "proto/entry.h"
#include "server/storage/effects.h"
#include "server/storage/name.h"

enum hf_row_kind {
    HF_ROW_BLANK,    /* Says nothing about its key. */
    HF_ROW_DEADLINE, /* A new deadline for whatever lies beneath the table. */
    HF_ROW_VALUE,
    HF_ROW_DELETED,
};

struct hf_row {
    struct hf_slice stored;
    uint64_t deadline_ms;
    enum hf_row_kind kind;
    struct hf_shape shape;
    struct hf_slice key;
    struct hf_slice value;
    struct hf_position version;
    uint64_t changed_index; /* Of the entry that last changed the row. */
};

enum {
    HF_RUN_CAPACITY = 4096,
    HF_RUN_FILTER_WORDS = 512
};

struct hf_run {
    size_t count;
    size_t sorted_count; /* How many of the rows `order` lists. */
    /* A Bloom filter of its rows' generations, so that a walk searches few of the runs. */
    uint64_t filter[HF_RUN_FILTER_WORDS];
    uint16_t order[HF_RUN_CAPACITY];
    struct hf_row rows[HF_RUN_CAPACITY];
};

enum hf_table_use {
    HF_TABLE_BRIEF,   /* Often emptied, seldom walked: one shard, sorted only on demand. */
    HF_TABLE_LASTING, /* Many shards, and each run is sorted once it is full. */
};

struct hf_table {
    enum hf_table_use use;
    size_t count;
    struct hf_run **runs;
    size_t run_count;
    struct hf_shard *shards;
    size_t shard_count;
    struct hf_arena later_runs; /* All but the first, which outlives hf_table_forget(). */
    struct hf_arena keys;       /* Apart from the values, so that sorting touches little memory. */
    struct hf_arena values;
};

void hf_table_init(struct hf_table *table, enum hf_table_use use);
void hf_table_free(struct hf_table *table);

/* For an empty table that may grow large. `slabs` must outlive it. */
void hf_table_use_slabs(struct hf_table *table, struct hf_slabs *slabs);

/* Both empty the table. After the first, the keys and values that it held stay readable. */
void hf_table_forget(struct hf_table *table);
void hf_table_reset(struct hf_table *table);

const struct hf_row *hf_table_find(const struct hf_table *table, const struct hf_name *name);
void hf_table_prefetch(const struct hf_table *table, const struct hf_name *name); /* For a find. */

/* Returns the key's row, which is blank if it is new. */
struct hf_row *hf_table_add(struct hf_table *table, const struct hf_name *name);

/* Records in a row a PUT, DELETE or DEADLINE of the entry at `position`, copying what it needs. */
void hf_table_apply(struct hf_table *table, struct hf_row *row, const struct hf_effect *effect,
                    struct hf_position position);

/* Brings the order of every run up to date. Writes nothing if it is. */
void hf_table_sort(struct hf_table *table);

/* Bytes of memory in use, overwritten values included. */
size_t hf_table_size(const struct hf_table *table);

/* Rows are numbered from 0, as they were added. */
static inline struct hf_row *hf_table_row(const struct hf_table *table, size_t number)
{
    return &table->runs[number / HF_RUN_CAPACITY]->rows[number % HF_RUN_CAPACITY];
}

/* False only if the run has no row of this generation. */
bool hf_run_may_hold(const struct hf_run *run, uint64_t generation);

/* How many of the run's sorted rows come before `stored`. */
size_t hf_run_rank(const struct hf_run *run, struct hf_slice stored);

/* Orders all the rows of a run, several times faster than inserting them would. */
void hf_run_sort_whole(struct hf_run *run);
