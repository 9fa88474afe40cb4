#include "client/cli/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/cli/units.h"

enum {
    INTERVAL_US = 100000
};

struct progress begin_progress(void)
{
    return (struct progress){.has_terminal = isatty(STDERR_FILENO)};
}

void clear_progress(struct progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    progress->is_shown = false;
}

void show_progress(struct progress *progress, const char *format, ...)
{
    if (!progress->has_terminal || (progress->is_shown && hf_clock_us() < progress->due_us))
        return;
    clear_progress(progress);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    progress->is_shown = true;
    progress->due_us = hf_clock_us() + INTERVAL_US;
}

void show_share(struct progress *progress, const char *doing, uint64_t done, uint64_t size)
{
    show_progress(progress, "%s: %" PRIu64 "%% of %s", doing,
                  hf_min(done * 100 / hf_max(size, 1), 100), format_size(size).text);
}

static void *tick(void *argument)
{
    struct stopwatch *stopwatch = argument;
    uint64_t began_us = hf_clock_us();
    do {
        show_progress(&stopwatch->progress, "%s: %s", stopwatch->doing,
                      format_seconds((hf_clock_us() - began_us) / HF_US_PER_MS).text);
        usleep(INTERVAL_US);
    } while (!atomic_load(&stopwatch->must_stop));
    clear_progress(&stopwatch->progress);
    return NULL;
}

void start_stopwatch(struct stopwatch *stopwatch, const char *doing)
{
    *stopwatch = (struct stopwatch){begin_progress(), .doing = doing};
    stopwatch->is_running = stopwatch->progress.has_terminal &&
                            pthread_create(&stopwatch->thread, NULL, tick, stopwatch) == 0;
}

void stop_stopwatch(struct stopwatch *stopwatch)
{
    atomic_store(&stopwatch->must_stop, true);
    if (stopwatch->is_running)
        pthread_join(stopwatch->thread, NULL);
}
