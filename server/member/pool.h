/* Work for libuv's pool of threads. Threads: the loop's. */
#pragma once

#include <uv.h>

#include "base/signals.h"

/* The pool's threads start at its first use, and inherit the mask. They outlive the server's signal
 * handlers, so a second stop signal that reached one would cut the exit short. */
static inline int hf_queue_work(uv_loop_t *loop, uv_work_t *request, uv_work_cb work,
                                uv_after_work_cb after)
{
    sigset_t before = hf_signals_block();
    int failure = uv_queue_work(loop, request, work, after);
    hf_signals_restore(&before);
    return failure;
}
