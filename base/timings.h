/* How long something has taken, counted in a few round buckets, as Prometheus wants them. Zeroed
 * timings are empty, and own nothing. Threads: one at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    HF_TIMING_BUCKETS = 18
};

/* The most that each bucket takes. The last is UINT64_MAX. */
extern const uint64_t hf_timing_bounds_us[HF_TIMING_BUCKETS];

struct hf_timings {
    uint64_t counts[HF_TIMING_BUCKETS];
    uint64_t sum_us;
};

static inline void hf_timings_add(struct hf_timings *timings, uint64_t duration_us)
{
    size_t bucket = 0;
    while (duration_us > hf_timing_bounds_us[bucket])
        bucket++;
    timings->counts[bucket]++;
    timings->sum_us += duration_us;
}

uint64_t hf_timings_count(const struct hf_timings *timings);

/* What has been added to `earlier` to make `later`. */
struct hf_timings hf_timings_since(const struct hf_timings *earlier,
                                   const struct hf_timings *later);

/* The duration that this share of them (above 0, up to 1) do not exceed, taking each bucket to be
 * evenly filled. Never more than the last finite bound; 0 if there are none. */
uint64_t hf_timings_quantile_us(const struct hf_timings *timings, double share);
