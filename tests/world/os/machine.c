#include "os/machine.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/memory.h"
#include "os/loop.h"
#include "os/network.h"
#include "os/server_main.h"

#define MILLION UINT64_C(1000000)

void machine_init(struct machine *machine, size_t number, const struct machine_events *events)
{
    HF_ASSERT(number < MACHINE_LIMIT);
    *machine = (struct machine){
        .number = number,
        .name = {(char)('a' + number)},
        .events = events,
        .wake_us = 20,
        .clock_rate = MILLION,
    };
    disk_init(&machine->disk);
}

uint64_t machine_clock_us(const struct machine *machine)
{
    return machine->clock_reading_us +
           (os.now_us - machine->clock_set_us) * machine->clock_rate / MILLION;
}

void machine_set_clock_rate(struct machine *machine, uint64_t millionths)
{
    machine->clock_reading_us = machine_clock_us(machine);
    machine->clock_set_us = os.now_us;
    machine->clock_rate = millionths;
}

uint64_t machine_time_of(const struct machine *machine, uint64_t reading_us)
{
    uint64_t now_us = machine_clock_us(machine);
    if (reading_us <= now_us)
        return os.now_us;
    return os.now_us + (reading_us - now_us) * MILLION / machine->clock_rate + 2;
}

static void end_process(struct machine *machine)
{
    HF_LIST_FOR_EACH (link, &machine->process->fibers)
        fiber_kill(HF_CONTAINER_OF(link, struct fiber, link));
    machine->process = NULL;
    network_close_all(machine->number);
}

static void reap(void *context)
{
    struct process *process = context;
    struct machine *machine = process->machine;
    if (machine->process != process)
        return;
    end_process(machine);
    machine->events->on_exit(machine, process);
}

static void *run_main(void *context)
{
    struct process *process = context;
    process->exit_status = server_main(process->argument_count, process->arguments);
    os_after(0, reap, process);
    return NULL;
}

void machine_start(struct machine *machine, const char *command_line)
{
    HF_ASSERT(machine->process == NULL);
    if (!machine->powered) {
        machine->powered = true;
        machine->clock_set_us = os.now_us;
        machine->clock_reading_us = spread(SECONDS, 10000 * SECONDS);
        network_attach(machine->number);
    }
    struct process *process = hf_alloc(sizeof(*process));
    process->machine = machine;
    hf_list_init(&process->fibers);
    hf_list_init(&process->signals);
    size_t size = strlen(command_line) + 1;
    char *rest = memcpy(hf_alloc(size), command_line, size);
    while (rest != NULL) {
        HF_ASSERT(process->argument_count + 1 < ARGUMENT_LIMIT);
        process->arguments[process->argument_count++] = strsep(&rest, " ");
    }
    machine->process = process;
    fiber_start(process, run_main, process);
}

void machine_kill(struct machine *machine)
{
    if (machine->process != NULL)
        end_process(machine);
}

void machine_terminate(struct machine *machine)
{
    struct process *process = machine->process;
    if (process == NULL)
        return;
    process->told_to_stop = true;
    if (!loop_raise(process, SIGTERM))
        os_after(0, reap, process);
}

void machine_pause(struct machine *machine, uint64_t duration_us)
{
    if (machine->process != NULL)
        machine->process->paused_until_us = os.now_us + duration_us;
}

void machine_cut_power(struct machine *machine)
{
    machine->powered = false;
    network_detach(machine->number);
    machine_kill(machine);
    disk_cut_power(&machine->disk);
}

void machine_set_trap(struct machine *machine, uint64_t calls, void (*fire)(void *context),
                      void *context)
{
    timer_cancel(&machine->trap);
    machine->trap = (struct timer){.fire = fire, .context = context};
    machine->calls_to_trap = calls;
}

void system_call(void)
{
    struct machine *machine = this_machine();
    if (machine->calls_to_trap == 0 || --machine->calls_to_trap > 0)
        return;
    timer_set(&machine->trap, os.now_us);
    fiber_sleep(1);
}

static ssize_t take_line(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    if (os.running == NULL)
        return (ssize_t)fwrite(bytes, 1, size, stdout);
    struct process *process = this_process();
    struct hf_slice line = hf_slice_trim(hf_slice_of(bytes, size));
    snprintf(process->last_words, sizeof(process->last_words), "%.*s", (int)line.size, line.data);
    process->machine->events->on_line(process->machine, process->last_words);
    return (ssize_t)size;
}

void machines_capture_stderr(void)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_line});
    HF_ASSERT(stderr != NULL);
    setvbuf(stderr, NULL, _IOLBF, 0);
}

void abort(void)
{
    if (os.running == NULL)
        os_fail("the simulator has a bug");
    os_fail("member %s aborted: %s", this_machine()->name, this_process()->last_words);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const struct machine *machine = this_machine();
    uint64_t reading_us = clock == CLOCK_REALTIME
                              ? WALL_AT_START_US + os.now_us + (uint64_t)machine->wall_error_us
                              : machine_clock_us(machine);
    *now = (struct timespec){(time_t)(reading_us / SECONDS), (long)(reading_us % SECONDS * 1000)};
    /* Afterwards, so that a pause here leaves the caller with an old reading. */
    system_call();
    return 0;
}

int RAND_bytes(unsigned char *bytes, int size)
{
    for (size_t done = 0; done < (size_t)size; done += sizeof(uint64_t)) {
        uint64_t drawn = hf_prng_next(&os.random);
        memcpy(bytes + done, &drawn, hf_min(sizeof(drawn), (size_t)size - done));
    }
    return 1;
}

/* Nobody forges a proof here, and the real one would take a tenth of a run's time. */
unsigned char *HMAC(const EVP_MD *digest, const void *key, int key_size, const unsigned char *text,
                    size_t size, unsigned char *proof, unsigned *proof_size)
{
    HF_ASSERT(digest == EVP_sha256() && proof_size == NULL);
    uint64_t words[4] = {XXH3_64bits_withSeed(text, size, XXH3_64bits(key, (size_t)key_size))};
    return memcpy(proof, words, sizeof(words));
}

unsigned char *SHA256(const unsigned char *text, size_t size, unsigned char *digest)
{
    uint64_t words[4] = {XXH3_64bits(text, size)};
    return memcpy(digest, words, sizeof(words));
}

pid_t getpid(void)
{
    return 1;
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    HF_ASSERT(resource == RLIMIT_NOFILE);
    *limit = (struct rlimit){4096, 4096};
    return 0;
}

int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    (void)resource, (void)limit;
    return 0;
}
