/* The driver for blocking calls. All of a call's state is on its caller's stack. */
#include <semaphore.h>
#include <time.h>

#include "base/clock.h"
#include "client/resilience/pipeline.h"

#define NS_PER_US 1000

struct blocked_call {
    struct hf_job job;
    struct hf_strand strand;
    sem_t woken;
};

static void expect_wake(struct hf_strand *strand)
{
    (void)strand; /* The semaphore is always ready. */
}

static void wake(struct hf_strand *strand)
{
    sem_post(&HF_CONTAINER_OF(strand, struct blocked_call, strand)->woken);
}

static const struct hf_driver driver = {.expect_wake = expect_wake, .wake = wake};

/* A signal ends it early, which policies allow for. */
static void wait_for_wake(struct blocked_call *call, uint64_t span_us)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    uint64_t total_us = (uint64_t)until.tv_nsec / NS_PER_US + span_us;
    until.tv_sec += (time_t)(total_us / HF_US_PER_S);
    until.tv_nsec = (long)(total_us % HF_US_PER_S * NS_PER_US);
    (void)sem_clockwait(&call->woken, CLOCK_MONOTONIC, &until);
}

static void pause_call(struct blocked_call *call, enum hf_move move)
{
    const struct hf_clock *clock = &call->job.pipeline->clock;
    uint64_t wake_us = call->strand.wake_us;
    bool injected = clock->now_us != NULL;
    if (injected && move == HF_MOVE_SLEEP) {
        clock->sleep_until(clock->context, wake_us);
        return;
    }
    /* No wake could interrupt an injected clock's sleep, so that clock is watched instead. */
    uint64_t longest_us = injected ? HF_US_PER_MS : 3600 * HF_US_PER_S;
    uint64_t now_us = hf_clock_read_us(clock);
    if (now_us < wake_us)
        wait_for_wake(call, hf_min(wake_us - now_us, longest_us));
}

static void drive(struct blocked_call *call)
{
    const struct hf_work *work = call->job.work;
    struct hf_outcome *outcome = &call->strand.outcome;
    struct hf_attempt attempt;
    for (enum hf_move move; (move = hf_strand_advance(&call->strand, &attempt)) != HF_MOVE_OUT;) {
        if (move == HF_MOVE_IN) {
            outcome->status = work->run(work->context, &attempt, &outcome->result, &outcome->err);
            hf_strand_end_attempt(&call->strand, &attempt);
        } else {
            pause_call(call, move);
        }
    }
    hf_strand_conclude(&call->strand);
}

enum hf_status hf_pipeline_run(struct hf_pipeline *pipeline, const struct hf_work *work,
                               void **result, struct hf_error *err)
{
    if (result != NULL)
        *result = NULL;
    struct hf_work checked;
    enum hf_status status = hf_work_read(work, &checked, err);
    if (status != HF_OK)
        return status;
    if (checked.run == NULL)
        return hf_fail(err, HF_INVALID, "run is NULL, but blocking work needs it");

    struct blocked_call call;
    call.job = (struct hf_job){.pipeline = pipeline, .work = &checked, .driver = &driver};
    sem_init(&call.woken, 0, 0);
    hf_strand_begin(&call.strand, &call.job);
    drive(&call);
    sem_destroy(&call.woken);

    const struct hf_outcome *outcome = &call.strand.outcome;
    if (outcome->status != HF_OK && err != NULL)
        *err = outcome->err;
    if (result != NULL)
        *result = outcome->result;
    else
        hf_job_discard(&call.job, outcome->result);
    return outcome->status;
}
