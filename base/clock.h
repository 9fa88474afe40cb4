/* This machine's clocks. Threads: any. */
#pragma once

#include <stdint.h>
#include <time.h>

#define HF_US_PER_MS UINT64_C(1000)
#define HF_US_PER_S UINT64_C(1000000)

/* Never runs backwards, and keeps counting while the machine is suspended, as a lease must. */
uint64_t hf_clock_us(void);

/* Milliseconds since 1970. It may jump either way. */
uint64_t hf_wall_ms(void);

/* So far from now on CLOCK_MONOTONIC, for pthread_cond_clockwait(). */
struct timespec hf_wait_deadline(uint64_t wait_ms);
