/* Counts of latencies in fixed memory: exact below 256 µs, and within 1% above. A zeroed histogram
 * is empty, and it owns nothing. Threads: one at a time. */
#pragma once

#include <stdint.h>

enum {
    HF_HISTOGRAM_STEP_BITS = 7, /* Each doubling is split into 2^7 buckets. */
    HF_HISTOGRAM_BUCKETS = (64 - HF_HISTOGRAM_STEP_BITS + 1) << HF_HISTOGRAM_STEP_BITS
};

struct hf_histogram {
    uint64_t total;
    uint64_t max_us;
    uint64_t counts[HF_HISTOGRAM_BUCKETS];
};

void hf_histogram_add(struct hf_histogram *histogram, uint64_t latency_us, uint64_t count);

/* The latency that so many in 1,000 samples do not exceed, rounded up. 0 if there are none. */
uint64_t hf_histogram_permille_us(const struct hf_histogram *histogram, unsigned permille);
