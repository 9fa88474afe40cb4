/* Work for libuv's pool of threads. Threads: the loop's. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include <uv.h>

/* The pool's threads start at its first use, and inherit the mask. They outlive the server's signal
 * handlers, so a second stop signal that reached one would cut the exit short. */
static inline int hf_queue_work(uv_loop_t *loop, uv_work_t *request, uv_work_cb work,
                                uv_after_work_cb after)
{
    sigset_t stops;
    sigset_t before;
    (void)sigemptyset(&stops);
    (void)sigaddset(&stops, SIGTERM);
    (void)sigaddset(&stops, SIGINT);
    (void)pthread_sigmask(SIG_BLOCK, &stops, &before);
    int failure = uv_queue_work(loop, request, work, after);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}
