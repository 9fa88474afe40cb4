/* Stops a script wherever it is, by jumping out of it.
 *
 * Lua's count hook sees neither its parser nor its C functions, and pcall() can swallow what the
 * hook raises. So a timer's signal ends the work instead, and the interpreter, which that leaves in
 * any state, is never entered again: its heap is dropped whole.
 *
 * Guarded code must therefore hold no lock, and no memory but that heap's. Lua and its libraries
 * qualify: of libc they use the string and number functions alone. All else, malloc() and the host
 * included, goes between hf_guard_shield() and hf_guard_expose().
 *
 * Private to this folder. Threads: the one that opens it. */
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/error.h"
#include "server/scripts/sandbox.h"

/* Starts zeroed, and must not move once it is open. */
struct hf_guard {
    bool is_open;
    timer_t timer;
    sigjmp_buf way_out;
    volatile enum hf_script_end end;

    /* Shared with the signal handler. */
    _Atomic uint64_t stop_at_us;  /* 0 between runs. */
    _Atomic uint64_t alarm_at_us; /* 0 if the timer is not set. */
    volatile sig_atomic_t exposed;
    volatile sig_atomic_t overdue;
};

enum hf_status hf_guard_open(struct hf_guard *guard, struct hf_error *err);
void hf_guard_close(struct hf_guard *guard); /* Accepts one that is not open. */

/* Returns what `work` does, or why it was stopped. */
enum hf_script_end hf_guard_run(struct hf_guard *guard, uint64_t stop_at_us,
                                enum hf_script_end (*work)(void *context), void *context);

/* The rest is for the work itself. */

_Noreturn void hf_guard_stop(struct hf_guard *guard, enum hf_script_end end);

/* For code that is given no context. */
struct hf_guard *hf_guard_on_duty(void);

static inline void hf_guard_shield(struct hf_guard *guard)
{
    guard->exposed = false;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Does not return if the time ran out meanwhile. */
static inline void hf_guard_expose(struct hf_guard *guard)
{
    atomic_signal_fence(memory_order_seq_cst);
    guard->exposed = true;
    if (guard->overdue)
        hf_guard_stop(guard, HF_SCRIPT_OUT_OF_TIME);
}
