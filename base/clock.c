#include "base/clock.h"

#include <time.h>

static uint64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t hf_clock_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

uint64_t hf_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / HF_US_PER_MS;
}

struct timespec hf_wait_deadline(uint64_t wait_ms)
{
    const long ns_per_ms = 1000L * 1000;
    const long ns_per_second = 1000 * ns_per_ms;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += (long)wait_ms * ns_per_ms;
    deadline.tv_sec += deadline.tv_nsec / ns_per_second;
    deadline.tv_nsec %= ns_per_second;
    return deadline;
}
