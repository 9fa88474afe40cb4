/* The last two minutes of traffic, so that the status page has charts as soon as it is opened.
 * A zeroed history is empty, and owns nothing. Private to this folder. Threads: one at a time. */
#pragma once

#include "server/front/vitals.h"

enum {
    HF_HISTORY_SIZE = 120
};

/* Of about a second. Rates are per second, and a percentile is 0 where nothing was timed. */
struct hf_sample {
    uint64_t ended_us;
    double read_rate;
    double write_rate;
    double commit_rate; /* Of the whole group's log. */
    uint64_t read_p99_us;
    uint64_t write_p99_us;
    uint64_t sync_p99_us;
};

struct hf_traffic_history {
    size_t count;
    struct hf_sample samples[HF_HISTORY_SIZE]; /* Oldest first. */

    /* Private: the totals when the next sample began. */
    struct hf_totals {
        uint64_t at_us;
        struct hf_request_timings timings;
        struct hf_timings syncs;
        uint64_t commit_index; /* 0 while catching up, which is no traffic. */
    } before;
};

/* Adds a sample if one is due. */
void hf_history_follow(struct hf_traffic_history *history, const struct hf_vitals *vitals,
                       bool is_ready, uint64_t now_us);
