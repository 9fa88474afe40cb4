/* A simulated operating system, on which the unchanged server runs: several machines in one thread.
 *
 * The files of this folder define the functions of libc, pthreads, libuv and LMDB that the server
 * calls, so the linker takes them instead of the libraries'. Those functions have no argument to
 * carry a context, which is why `os` is a global. Time passes only between events, and one seeded
 * generator makes every choice, so a seed replays a run exactly.
 *
 * Whatever is allocated during a run, by anybody, is freed when it ends. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "base/random.h"
#include "totals.h"

#define MS UINT64_C(1000)
#define SECONDS (1000 * MS)
#define NEVER UINT64_MAX

struct timer {
    void (*fire)(void *context);
    void *context;
    size_t place; /* In the queue, from 1; 0 while it is not set. */
};

struct os {
    uint64_t seed;
    uint64_t random;
    uint64_t now_us;
    FILE *trace; /* NULL for none. */
    struct totals totals;
    struct fiber *running; /* NULL between events. */

    struct hf_buffer timers; /* A binary heap. */
    uint64_t timers_set;
};

extern struct os os;

void os_begin(uint64_t seed, FILE *trace);
void os_end(void);

/* Moves the time to the next timer and fires it. Timers that are due together fire as they were
 * set. */
void os_step(void);

void timer_set(struct timer *timer, uint64_t at_us); /* Replaces any earlier setting. */
void timer_cancel(struct timer *timer);
void os_after(uint64_t delay_us, void (*fire)(void *context), void *context);

/* Reports a broken promise, with the seed and the time, and ends the process. */
_Noreturn void os_fail(const char *format, ...) HF_PRINTF(1, 2);

/* Its arguments are evaluated only in a trace, so they must change nothing. */
#define TRACE(who, ...) (os.trace != NULL ? os_trace((who), __VA_ARGS__) : (void)0)
void os_trace(const char *who, const char *format, ...) HF_PRINTF(2, 3);

/* Copies the oldest item of a buffer that is used as a queue of them. */
static inline void peek(const struct hf_buffer *queue, void *item, size_t size)
{
    HF_ASSERT(queue->memory != NULL && hf_buffer_size(queue) >= size);
    memcpy(item, queue->memory + queue->start, size);
}

static inline void count(enum tally tally)
{
    os.totals.of[tally]++;
}

static inline uint64_t between(uint64_t low, uint64_t high)
{
    return hf_prng_between(&os.random, low, high);
}

static inline bool one_in(uint64_t chances)
{
    return between(1, chances) == 1;
}

/* As likely to fall in any one doubling as in another. `low` is above 0. */
uint64_t spread(uint64_t low, uint64_t high);
