/* How far a long job has come, on one line of standard error, if that is a terminal. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

struct progress {
    bool has_terminal;
    bool is_shown; /* On a line that is not ended. */
    uint64_t due_us;
};

struct progress begin_progress(void);

/* Does nothing if it was shown a moment ago. */
void show_progress(struct progress *progress, const char *format, ...) HF_PRINTF(2, 3);
void show_share(struct progress *progress, const char *doing, uint64_t done, uint64_t size);

/* Before anything else is printed. */
void clear_progress(struct progress *progress);

/* For one call that blocks: a thread shows how long it has taken. It stays in place. */
struct stopwatch {
    struct progress progress;
    const char *doing;
    pthread_t thread;
    bool is_running;
    atomic_bool must_stop;
};

void start_stopwatch(struct stopwatch *stopwatch, const char *doing);
void stop_stopwatch(struct stopwatch *stopwatch);
