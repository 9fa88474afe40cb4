/* swapcontext() makes a system call, and so does longjmp() under AddressSanitizer. So a context
 * only starts a fiber, and the compiler's own jumps switch between them. */
#include "os/fiber.h"

#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/memory.h"
#include "os/machine.h"

#define STACK_SIZE HF_MIB
#define GUARD_SIZE (64 * HF_KIB)

enum {
    STACK_LIMIT = 128
};

struct stack {
    char *bottom;
    bool taken;
};

/* Stacks outlive runs, so that their pages are faulted in once. */
static struct stack stacks[STACK_LIMIT];

static struct {
    void *registers[5];
    const void *bottom;
    size_t size;
} scheduler;

/* The sanitizer would take such a function's jump for one that abandons its frames. */
#define SWITCHES __attribute__((noinline, no_sanitize("address")))

#ifdef __SANITIZE_ADDRESS__
#define LEAVE_FOR(bottom, size) __sanitizer_start_switch_fiber(NULL, (bottom), (size))
#define ARRIVE_FROM(bottom, size) __sanitizer_finish_switch_fiber(NULL, (bottom), (size))
#else
#define LEAVE_FOR(bottom, size) (void)0
#define ARRIVE_FROM(bottom, size) (void)0
#endif

static struct stack *take_stack(void)
{
    struct stack *stack = stacks;
    while (stack->taken) {
        stack++;
        HF_ASSERT(stack < stacks + STACK_LIMIT);
    }
    if (stack->bottom == NULL) {
        char *memory =
            mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        HF_ASSERT(memory != MAP_FAILED);
        stack->bottom = memory + GUARD_SIZE;
        int protected = mprotect(stack->bottom, STACK_SIZE, PROT_READ | PROT_WRITE);
        HF_ASSERT(protected == 0);
    }
    ASAN_UNPOISON_MEMORY_REGION(stack->bottom, STACK_SIZE);
    stack->taken = true;
    return stack;
}

void fibers_reclaim(void)
{
    for (size_t i = 0; i < STACK_LIMIT; i++)
        stacks[i].taken = false;
}

SWITCHES static void leave(void)
{
    LEAVE_FOR(scheduler.bottom, scheduler.size);
    __builtin_longjmp(scheduler.registers, 1);
}

SWITCHES static void begin(void)
{
    ARRIVE_FROM(&scheduler.bottom, &scheduler.size);
    struct fiber *fiber = os.running;
    fiber->run(fiber->argument);
    fiber->ended = true;
    leave();
}

SWITCHES static void enter(struct fiber *fiber)
{
    if (fiber->started) {
        LEAVE_FOR(fiber->stack->bottom, STACK_SIZE);
        __builtin_longjmp(fiber->registers, 1);
    }
    fiber->started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fiber->stack->bottom, .ss_size = STACK_SIZE};
    context.uc_link = NULL;
    makecontext(&context, begin, 0);
    LEAVE_FOR(fiber->stack->bottom, STACK_SIZE);
    setcontext(&context);
    os_fail("cannot start a fiber");
}

SWITCHES static void switch_to(struct fiber *fiber)
{
    os.running = fiber;
    if (__builtin_setjmp(scheduler.registers) == 0)
        enter(os.running);
    ARRIVE_FROM(NULL, NULL);
    os.running = NULL;
}

static void schedule(struct fiber *fiber, uint64_t at_us)
{
    fiber->due_us = at_us;
    if (at_us != NEVER)
        timer_set(&fiber->timer, at_us);
}

static void resume(void *context)
{
    struct fiber *fiber = context;
    if (os.now_us < fiber->process->paused_until_us) {
        schedule(fiber, fiber->process->paused_until_us + between(0, 100));
        return;
    }
    fiber->due_us = 0;
    switch_to(fiber);
    if (!fiber->ended)
        return;
    fiber_kill(fiber);
    if (fiber->joiner != NULL)
        fiber_wake(fiber->joiner);
}

struct fiber *fiber_start(struct process *process, void *(*run)(void *argument), void *argument)
{
    struct fiber *fiber = hf_alloc(sizeof(*fiber));
    fiber->process = process;
    fiber->run = run;
    fiber->argument = argument;
    fiber->timer = (struct timer){.fire = resume, .context = fiber};
    fiber->due_us = NEVER;
    fiber->stack = take_stack();
    hf_list_init(&fiber->waiting);
    hf_list_init(&fiber->link);
    hf_list_add(&process->fibers, &fiber->link);
    fiber_wake(fiber);
    return fiber;
}

void fiber_kill(struct fiber *fiber)
{
    HF_ASSERT(fiber != os.running);
    timer_cancel(&fiber->timer);
    hf_list_remove(&fiber->link);
    fiber->stack->taken = false;
    fiber->ended = true;
    fiber->due_us = 0;
}

SWITCHES void fiber_wait(uint64_t until_us)
{
    int own_errno = errno;
    schedule(os.running, until_us);
    if (__builtin_setjmp(os.running->registers) == 0)
        leave();
    ARRIVE_FROM(&scheduler.bottom, &scheduler.size);
    errno = own_errno;
}

void fiber_sleep(uint64_t duration_us)
{
    uint64_t until_us = os.now_us + duration_us;
    do
        fiber_wait(until_us);
    while (os.now_us < until_us);
}

void fiber_wake(struct fiber *fiber)
{
    uint64_t at_us = os.now_us + between(1, fiber->process->machine->wake_us);
    if (at_us < fiber->due_us)
        schedule(fiber, at_us);
}

void fiber_wait_in(struct hf_list *queue, uint64_t until_us)
{
    hf_list_add(queue, &os.running->waiting);
    fiber_wait(until_us);
    hf_list_remove(&os.running->waiting);
}

void fiber_wake_all(struct hf_list *queue)
{
    HF_LIST_FOR_EACH (link, queue)
        fiber_wake(HF_CONTAINER_OF(link, struct fiber, waiting));
}
