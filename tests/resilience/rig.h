/* A pipeline on an injected clock, around a callee that follows a script. The same test can run it
 * blocking or asynchronously. Closing the rig checks that no result or attempt was left behind. */
#pragma once

#include <uv.h>

#include <holdfast/resilience.h>

#include "base/clock.h"
#include "base/list.h"
#include "tests/support/test.h"

enum {
    RECORD_LIMIT = 4096,
    HANGS = 1000000, /* In place of `takes_ms`. */
    FALLBACK_VALUE = -1
};

/* What the callee does in one attempt. On HF_OK its value is the count of attempts so far. */
struct step {
    enum hf_status status;
    uint32_t takes_ms;
    uint32_t retry_after_ms;
    bool last;
    bool shed;
};

enum on_cancel {
    IGNORES,   /* It finishes in its own time. */
    WITHDRAWS, /* It had applied nothing. */
    COMPLETES  /* It finishes at once, as scripted. */
};

struct call {
    struct rig *rig;
    struct hf_run *run;
    bool done;
    bool released;
    bool may_have_applied;
    unsigned attempts_running;
    uint64_t done_ms;
    enum hf_status status;
    int value;
    uint64_t age_ms;
    struct hf_error err;
};

struct rig {
    bool asynchronous;
    uv_loop_t loop;
    uint64_t now_us;
    struct hf_list timers;
    struct hf_clock clock;
    struct hf_policy_options common;

    struct hf_policy *policies[16]; /* Outermost first. */
    size_t policy_count;
    struct hf_pipeline *pipeline; /* Made by the first call. */
    struct hf_work work;          /* Each call gets a copy. */

    struct step steps[64]; /* The last is repeated. */
    size_t step_count;
    size_t next_step;
    enum on_cancel on_cancel;
    struct hf_cache_terms terms;

    unsigned attempts;
    unsigned cancellations;
    uint64_t attempt_ms[RECORD_LIMIT];
    uint64_t last_left_ms;
    unsigned events[32];               /* How many of each kind. */
    struct hf_policy_event last_event; /* Without its strings. */
    void (*on_event)(struct rig *rig, const struct hf_policy_event *event);
    void *owner; /* For `on_event`. */
    int live_results;
    int live_runs;
    struct hf_list kept_calls;
};

int rig_open_blocking(void **state);
int rig_open_asynchronous(void **state);
int rig_close(void **state);

#define BLOCKING(test)                                                                             \
    ((struct CMUnitTest){#test " (blocking)", test, rig_open_blocking, rig_close, NULL})
#define ASYNCHRONOUS(test)                                                                         \
    ((struct CMUnitTest){#test " (asynchronous)", test, rig_open_asynchronous, rig_close, NULL})
#define BOTH_WAYS(test) BLOCKING(test), ASYNCHRONOUS(test)

#define OPTIONS(kind, ...)                                                                         \
    (&(struct hf_##kind##_options){.size = sizeof(struct hf_##kind##_options), __VA_ARGS__})

/* Adds a policy inside those that the rig has, and gives it. */
#define ADD(rig, kind, ...)                                                                        \
    rig_added((rig), hf_##kind##_create(OPTIONS(kind, __VA_ARGS__), &(rig)->common,                \
                                        &(rig)->policies[(rig)->policy_count], NULL))
struct hf_policy *rig_added(struct rig *rig, enum hf_status status);

/* Replaces the script. */
#define SCRIPT(rig, ...)                                                                           \
    rig_script((rig), (struct step[]){__VA_ARGS__}, HF_COUNT_OF(((struct step[]){__VA_ARGS__})))
void rig_script(struct rig *rig, const struct step *steps, size_t count);

/* Makes a whole call, in the rig's way, and lets as much time pass as that takes. */
struct call rig_call(struct rig *rig);

/* Starts an asynchronous call, and lets no time pass. *call must last until it is released. */
void rig_start(struct rig *rig, struct call *call);
void rig_cancel(struct call *call);

void rig_pass(struct rig *rig, uint64_t ms);
void rig_drain(struct rig *rig); /* Until no timer is left. */

static inline uint64_t rig_now_ms(const struct rig *rig)
{
    return rig->now_us / HF_US_PER_MS;
}
