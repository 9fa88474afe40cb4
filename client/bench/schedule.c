#include "client/bench/schedule.h"

#include <math.h>

#include "base/random.h"

struct hf_schedule hf_schedule_begin(double batches_a_second, uint64_t seed)
{
    return (struct hf_schedule){.prng = seed, .mean_gap_us = 1e6 / batches_a_second};
}

void hf_schedule_advance(struct hf_schedule *schedule)
{
    double uniform = (double)((hf_prng_next(&schedule->prng) >> 11) + 1) * 0x1p-53; /* Not 0. */
    schedule->due_us -= log(uniform) * schedule->mean_gap_us;
}
