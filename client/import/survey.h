/* What the source's INFO says of it. No I/O. Threads: any. */
#pragma once

#include "base/slice.h"
#include "proto/limits.h"

enum source_kind {
    SOURCE_UNKNOWN,
    SOURCE_STANDALONE,
    SOURCE_CLUSTER,
    SOURCE_SENTINEL,
    SOURCE_HOLDFAST,
};

struct survey {
    enum source_kind kind;
    bool is_loading;
    bool is_cut_off; /* It is a replica, and has no link to its primary. */
    uint64_t run_id; /* A hash of it. It is new at each start. */
    uint64_t key_counts[HF_DATABASE_COUNT];
    uint64_t far_key_count; /* In the databases that holdfast lacks. */
    bool has_field_deadlines;
    uint64_t swap_count; /* Calls of SWAPDB. */
};

/* Adds what some sections say to a survey that began zeroed. It passes over any other text. */
void survey_read(struct survey *survey, struct hf_slice info);
