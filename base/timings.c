#include "base/timings.h"

const uint64_t hf_timing_bounds_us[HF_TIMING_BUCKETS] = {
    50,    100,    250,    500,    1000,    2500,    5000,    10000,    25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, UINT64_MAX,
};

uint64_t hf_timings_count(const struct hf_timings *timings)
{
    uint64_t count = 0;
    for (size_t i = 0; i < HF_TIMING_BUCKETS; i++)
        count += timings->counts[i];
    return count;
}

struct hf_timings hf_timings_since(const struct hf_timings *earlier, const struct hf_timings *later)
{
    struct hf_timings added = {.sum_us = later->sum_us - earlier->sum_us};
    for (size_t i = 0; i < HF_TIMING_BUCKETS; i++)
        added.counts[i] = later->counts[i] - earlier->counts[i];
    return added;
}

uint64_t hf_timings_quantile_us(const struct hf_timings *timings, double share)
{
    double rank = share * (double)hf_timings_count(timings);
    if (rank <= 0)
        return 0;
    uint64_t lower_us = 0;
    for (size_t i = 0; i < HF_TIMING_BUCKETS - 1; i++) {
        double count = (double)timings->counts[i];
        if (rank <= count)
            return lower_us +
                   (uint64_t)(rank / count * (double)(hf_timing_bounds_us[i] - lower_us));
        rank -= count;
        lower_us = hf_timing_bounds_us[i];
    }
    return lower_us;
}
