/* A process's threads, as coroutines. One runs until it waits, and takes no simulated time. */
#pragma once

#include "os/os.h"

struct fiber {
    struct process *process;
    struct hf_list link;    /* In its process. */
    struct hf_list waiting; /* In the queue of a condition or a lock. */
    struct fiber *joiner;
    bool ended;

    /* Private. */
    void *(*run)(void *argument);
    void *argument;
    struct timer timer;
    uint64_t due_us;
    bool started;
    struct stack *stack;
    void *registers[5]; /* For __builtin_setjmp(). */
};

struct fiber *fiber_start(struct process *process, void *(*run)(void *argument), void *argument);

/* Ends one that is not running, wherever it is. */
void fiber_kill(struct fiber *fiber);

/* Both are for the running fiber. Only the second is cut short by fiber_wake(). */
void fiber_sleep(uint64_t duration_us);
void fiber_wait(uint64_t until_us);

/* It runs a moment later, as a thread does. */
void fiber_wake(struct fiber *fiber);

void fiber_wait_in(struct hf_list *queue, uint64_t until_us);
void fiber_wake_all(struct hf_list *queue);

/* Takes back the stacks of all fibers, when a run ends. */
void fibers_reclaim(void);
