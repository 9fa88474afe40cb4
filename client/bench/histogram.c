#include "client/bench/histogram.h"

#include "base/check.h"

enum {
    STEPS = 1 << HF_HISTOGRAM_STEP_BITS
};

static size_t bucket_of(uint64_t latency_us)
{
    if (latency_us < STEPS)
        return latency_us;
    size_t dropped_bits = 63 - __builtin_clzll(latency_us) - HF_HISTOGRAM_STEP_BITS;
    return dropped_bits * STEPS + (latency_us >> dropped_bits);
}

static uint64_t highest_in(size_t bucket)
{
    if (bucket < STEPS)
        return bucket;
    size_t dropped_bits = bucket / STEPS - 1;
    return ((uint64_t)(STEPS + bucket % STEPS + 1) << dropped_bits) - 1;
}

void hf_histogram_add(struct hf_histogram *histogram, uint64_t latency_us, uint64_t count)
{
    if (count == 0)
        return;
    histogram->counts[bucket_of(latency_us)] += count;
    histogram->total += count;
    histogram->max_us = hf_max(histogram->max_us, latency_us);
}

uint64_t hf_histogram_permille_us(const struct hf_histogram *histogram, unsigned permille)
{
    HF_ASSERT(permille <= 1000);
    uint64_t rank = (histogram->total * permille + 999) / 1000;
    size_t bucket = 0;
    for (uint64_t seen = histogram->counts[0]; seen < rank; seen += histogram->counts[bucket])
        bucket++;
    return hf_min(highest_in(bucket), histogram->max_us);
}
