/* When the batches of an open loop are due: a Poisson process, which takes no notice of how the
 * server fares. The backlog is just the part of it that has passed, so it takes no memory.
 * Threads: one at a time. */
#pragma once

#include <stdint.h>

struct hf_schedule {
    uint64_t prng;
    double mean_gap_us;
    double due_us;
};

struct hf_schedule hf_schedule_begin(double batches_a_second, uint64_t seed);
void hf_schedule_advance(struct hf_schedule *schedule);

/* Of the next batch, since the beginning. */
static inline uint64_t hf_schedule_due_us(const struct hf_schedule *schedule)
{
    return (uint64_t)schedule->due_us;
}
