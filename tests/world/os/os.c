#include "os/os.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/fiber.h"
#include "os/heap.h"

struct os os;

struct appointment {
    uint64_t at_us;
    uint64_t order;
    struct timer *timer;
};

void os_begin(uint64_t seed, FILE *trace)
{
    os = (struct os){.seed = seed, .random = seed, .trace = trace};
    os.random = hf_prng_next(&os.random);
}

void os_end(void)
{
    fibers_reclaim();
    heap_free_all();
}

static size_t timer_count(void)
{
    return hf_buffer_size(&os.timers) / sizeof(struct appointment);
}

static struct appointment *at(size_t place)
{
    return (struct appointment *)(void *)os.timers.memory + (place - 1);
}

static bool precedes(const struct appointment *a, const struct appointment *b)
{
    return a->at_us != b->at_us ? a->at_us < b->at_us : a->order < b->order;
}

static void put(size_t place, struct appointment appointment)
{
    *at(place) = appointment;
    appointment.timer->place = place;
}

/* Fills the hole at `place`, after moving it to where the appointment belongs. */
static void settle(size_t place, struct appointment appointment)
{
    for (; place > 1 && precedes(&appointment, at(place / 2)); place /= 2)
        put(place, *at(place / 2));
    for (size_t child; (child = 2 * place) <= timer_count(); place = child) {
        if (child < timer_count() && precedes(at(child + 1), at(child)))
            child++;
        if (!precedes(at(child), &appointment))
            break;
        put(place, *at(child));
    }
    put(place, appointment);
}

void timer_set(struct timer *timer, uint64_t at_us)
{
    if (timer->place == 0) {
        hf_buffer_extend(&os.timers, sizeof(struct appointment));
        timer->place = timer_count();
    }
    settle(timer->place, (struct appointment){hf_max(at_us, os.now_us), os.timers_set++, timer});
}

void timer_cancel(struct timer *timer)
{
    if (timer->place == 0)
        return;
    struct appointment last = *at(timer_count());
    hf_buffer_truncate(&os.timers, hf_buffer_size(&os.timers) - sizeof(last));
    if (last.timer != timer)
        settle(timer->place, last);
    timer->place = 0;
}

void os_after(uint64_t delay_us, void (*fire)(void *context), void *context)
{
    struct timer *timer = hf_alloc(sizeof(*timer));
    *timer = (struct timer){.fire = fire, .context = context};
    timer_set(timer, os.now_us + delay_us);
}

void os_step(void)
{
    HF_ASSERT(timer_count() > 0);
    struct appointment first = *at(1);
    timer_cancel(first.timer);
    os.now_us = first.at_us;
    first.timer->fire(first.timer->context);
}

uint64_t spread(uint64_t low, uint64_t high)
{
    uint64_t doublings = 63 - (uint64_t)__builtin_clzll(hf_max(high / low, 2));
    uint64_t top = high >> between(0, doublings - 1);
    return between(hf_max(top / 2, low), top);
}

void os_trace(const char *who, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(os.trace, "%2" PRIu64 ".%06" PRIu64 "  %-9s ", os.now_us / SECONDS, os.now_us % SECONDS,
            who);
    vfprintf(os.trace, format, arguments);
    fputc('\n', os.trace);
    va_end(arguments);
}

void os_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("seed %" PRIu64 " at %" PRIu64 ".%06" PRIu64 " s: ", os.seed, os.now_us / SECONDS,
           os.now_us % SECONDS);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}
