/* Keeping signals from a thread, and from those that it starts, which inherit its mask.
 * Threads: any. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* Returns the mask as it was. Faults stay open: one that is blocked ends the process without
 * running its handler. */
static inline sigset_t hf_signals_block(void)
{
    sigset_t blocked;
    sigset_t before;
    (void)sigfillset(&blocked);
    (void)sigdelset(&blocked, SIGSEGV);
    (void)sigdelset(&blocked, SIGBUS);
    (void)sigdelset(&blocked, SIGFPE);
    (void)sigdelset(&blocked, SIGILL);
    (void)pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static inline void hf_signals_restore(const sigset_t *before)
{
    (void)pthread_sigmask(SIG_SETMASK, before, NULL);
}
