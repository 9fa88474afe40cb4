/* A machine: its clocks, its disk, and the one process that it may be running. */
#pragma once

#include "os/disk.h"
#include "os/fiber.h"

#define WALL_AT_START_US (UINT64_C(1800000000) * SECONDS)

enum {
    MACHINE_LIMIT = 8,
    ARGUMENT_LIMIT = 40,
    DESCRIPTOR_LIMIT = 64
};

struct descriptor {
    struct node *node; /* NULL while it is closed. */
    uint64_t offset;
};

struct process {
    struct machine *machine;
    struct hf_list fibers;
    struct descriptor descriptors[DESCRIPTOR_LIMIT];
    struct hf_list signals;      /* libuv's handles that wait for one. */
    struct socket *named_socket; /* By the latest uv_fileno(). */
    uint64_t paused_until_us;
    bool told_to_stop;
    int argument_count;
    char *arguments[ARGUMENT_LIMIT];
    int exit_status;
    char last_words[600]; /* Its newest line on standard error. */
};

/* What the machine's owner hears of. */
struct machine_events {
    void (*on_line)(struct machine *machine, const char *line);
    void (*on_exit)(struct machine *machine, const struct process *process);
};

struct machine {
    size_t number; /* Below MACHINE_LIMIT. It is the machine's address. */
    char name[8];
    const struct machine_events *events;
    bool powered;
    uint64_t wake_us; /* The longest that a woken thread waits for a processor. */
    struct disk disk;
    struct process *process; /* NULL if there is none. */
    int64_t wall_error_us;

    /* Private. */
    uint64_t clock_set_us;
    uint64_t clock_reading_us;
    uint64_t clock_rate; /* In millionths. */
    uint64_t calls_to_trap;
    struct timer trap;
};

/* From now on, what a process writes to standard error goes to its machine's owner. */
void machines_capture_stderr(void);

void machine_init(struct machine *machine, size_t number, const struct machine_events *events);

/* Powers it on if need be, and runs the server with these arguments, which spaces divide. */
void machine_start(struct machine *machine, const char *command_line);

/* These three do nothing if there is no process. */
void machine_kill(struct machine *machine);
void machine_terminate(struct machine *machine); /* SIGTERM. */
void machine_pause(struct machine *machine, uint64_t duration_us);

void machine_cut_power(struct machine *machine);

uint64_t machine_clock_us(const struct machine *machine);
void machine_set_clock_rate(struct machine *machine, uint64_t millionths);

/* When its clock will show `reading_us`, at its present rate. */
uint64_t machine_time_of(const struct machine *machine, uint64_t reading_us);

/* Holds up the thread that makes the process's `calls`th system call from now, and fires. So a
 * fault can strike in the middle of a pass. 0 disarms it. */
void machine_set_trap(struct machine *machine, uint64_t calls, void (*fire)(void *context),
                      void *context);
void system_call(void);

static inline struct process *this_process(void)
{
    HF_ASSERT(os.running != NULL);
    return os.running->process;
}

static inline struct machine *this_machine(void)
{
    return this_process()->machine;
}
