/* Shows whether a thread that works on a disk is getting anywhere. It holds no time: whoever
 * watches it judges by a clock of their own. A zeroed pulse rests.
 * Threads: one beats it, and any may read it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct hf_pulse {
    _Atomic uint64_t count; /* Odd while there is work. */
};

static inline uint64_t hf_pulse_read(const struct hf_pulse *pulse)
{
    return atomic_load_explicit(&pulse->count, memory_order_relaxed);
}

/* Work has begun, or a step of it has ended. */
static inline void hf_pulse_beat(struct hf_pulse *pulse)
{
    atomic_store_explicit(&pulse->count, (hf_pulse_read(pulse) + 1) | 1, memory_order_relaxed);
}

static inline void hf_pulse_rest(struct hf_pulse *pulse)
{
    atomic_store_explicit(&pulse->count, (hf_pulse_read(pulse) | 1) + 1, memory_order_relaxed);
}

/* Whether the thread was at one and the same step at both readings. */
static inline bool hf_pulse_is_stuck(uint64_t earlier, uint64_t later)
{
    return earlier == later && later % 2 == 1;
}
