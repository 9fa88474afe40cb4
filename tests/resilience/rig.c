#include "tests/resilience/rig.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

/* ---- The clock ---- */

struct timer {
    struct hf_list link;
    uint64_t at_us;
    void (*fire)(void *argument);
    void *argument;
};

static uint64_t now_us(void *context)
{
    return ((struct rig *)context)->now_us;
}

static void *start_timer(void *context, uint64_t at_us, void (*fire)(void *), void *argument)
{
    struct rig *rig = context;
    struct timer *timer = hf_alloc(sizeof(*timer));
    *timer = (struct timer){.at_us = at_us, .fire = fire, .argument = argument};
    hf_list_init(&timer->link);
    hf_list_add(&rig->timers, &timer->link);
    return timer;
}

static void stop_timer(void *context, void *timer)
{
    (void)context;
    hf_list_remove(&((struct timer *)timer)->link);
    free(timer);
}

/* Delivers wakes and `done` callbacks. A pass that closes a run may wake another. */
static void turn_loop(struct rig *rig)
{
    for (int before = -1; before != rig->live_runs;) {
        before = rig->live_runs;
        uv_run(&rig->loop, UV_RUN_NOWAIT);
        uv_run(&rig->loop, UV_RUN_NOWAIT);
    }
}

static bool fire_next(struct rig *rig, uint64_t until_us)
{
    turn_loop(rig);
    struct timer *next = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that a freed timer was unlinked. */
    HF_LIST_FOR_EACH (link, &rig->timers) {
        struct timer *timer = HF_CONTAINER_OF(link, struct timer, link);
        if (timer->at_us <= until_us && (next == NULL || timer->at_us < next->at_us))
            next = timer;
    }
    if (next == NULL)
        return false;
    struct timer due = *next;
    stop_timer(rig, next);
    rig->now_us = hf_max(rig->now_us, due.at_us);
    due.fire(due.argument);
    turn_loop(rig);
    return true;
}

static void sleep_until(void *context, uint64_t at_us)
{
    struct rig *rig = context;
    while (fire_next(rig, at_us)) {
    }
    rig->now_us = hf_max(rig->now_us, at_us);
}

void rig_pass(struct rig *rig, uint64_t ms)
{
    sleep_until(rig, rig->now_us + ms * HF_US_PER_MS);
}

void rig_drain(struct rig *rig)
{
    while (fire_next(rig, HF_NEVER)) {
    }
}

/* ---- Results ---- */

struct result {
    struct rig *rig;
    int value;
    uint64_t age_ms;
};

static struct result *make_result(struct rig *rig, int value, uint64_t age_ms)
{
    struct result *result = hf_alloc(sizeof(*result));
    *result = (struct result){.rig = rig, .value = value, .age_ms = age_ms};
    rig->live_results++;
    return result;
}

static void free_result(void *result)
{
    ((struct result *)result)->rig->live_results--;
    free(result);
}

static void *copy_result(const void *result, uint64_t age_ms)
{
    const struct result *original = result;
    return make_result(original->rig, original->value, age_ms);
}

static void cache_terms(void *context, const void *result, struct hf_cache_terms *terms)
{
    (void)result;
    *terms = ((struct call *)context)->rig->terms;
}

static bool fallback(void *context, enum hf_status status, void **result)
{
    assert_int_not_equal(status, HF_OK);
    *result = make_result(((struct call *)context)->rig, FALLBACK_VALUE, 0);
    return true;
}

/* ---- The callee ---- */

struct errand {
    struct call *call;
    struct hf_attempt *attempt;
    struct step step;
    int value;
    void *timer;
};

static struct errand begin_errand(struct call *call, struct hf_attempt *attempt)
{
    struct rig *rig = call->rig;
    assert_false(call->done);
    assert_true(attempt->deadline_us > rig->now_us);
    assert_false(call->may_have_applied && rig->work.effect == HF_WORK_WRITES);
    assert_false(call->attempts_running > 0 && rig->work.effect == HF_WORK_WRITES);
    call->attempts_running++;
    rig->attempt_ms[rig->attempts++ % RECORD_LIMIT] = rig_now_ms(rig);
    rig->last_left_ms = attempt->left_ms;
    struct step step = rig->steps[hf_min(rig->next_step++, rig->step_count - 1)];
    return (struct errand){
        .call = call, .attempt = attempt, .step = step, .value = (int)rig->attempts};
}

static void *end_errand(const struct errand *errand, struct hf_error *err)
{
    const struct step *step = &errand->step;
    errand->call->attempts_running--;
    errand->call->may_have_applied |= step->status == HF_OUTCOME_UNKNOWN;
    errand->attempt->last = step->last;
    errand->attempt->shed = step->shed;
    if (step->status == HF_OK)
        return make_result(errand->call->rig, errand->value, 0);
    if (step->status != HF_CANCELLED)
        hf_error_set(err, "attempt %d failed", errand->value);
    err->retry_after_ms = step->retry_after_ms;
    return NULL;
}

static enum hf_status run(void *context, struct hf_attempt *attempt, void **result,
                          struct hf_error *err)
{
    struct errand errand = begin_errand(context, attempt);
    struct rig *rig = errand.call->rig;
    uint64_t end_us = rig->now_us + errand.step.takes_ms * HF_US_PER_MS;
    if (end_us > attempt->deadline_us && rig->on_cancel != COMPLETES) {
        end_us = attempt->deadline_us;
        errand.step.status = rig->on_cancel == WITHDRAWS ? HF_CANCELLED : HF_OUTCOME_UNKNOWN;
    }
    sleep_until(rig, end_us);
    *result = end_errand(&errand, err);
    return errand.step.status;
}

static void finish(void *argument)
{
    struct errand errand = *(struct errand *)argument;
    free(argument);
    struct hf_error err = {0};
    void *result = end_errand(&errand, &err);
    hf_attempt_finish(errand.attempt, errand.step.status, result, &err);
}

static void start(void *context, struct hf_attempt *attempt)
{
    struct errand *errand = hf_alloc(sizeof(*errand));
    *errand = begin_errand(context, attempt);
    attempt->data = errand;
    struct rig *rig = errand->call->rig;
    if (errand->step.takes_ms == 0)
        finish(errand);
    else
        errand->timer =
            start_timer(rig, rig->now_us + errand->step.takes_ms * HF_US_PER_MS, finish, errand);
}

static void cancel(void *context, struct hf_attempt *attempt)
{
    struct call *call = context;
    struct errand *errand = attempt->data;
    call->rig->cancellations++;
    if (call->rig->on_cancel == IGNORES) {
        call->may_have_applied = true;
        return;
    }
    if (call->rig->on_cancel == WITHDRAWS)
        errand->step.status = HF_CANCELLED;
    stop_timer(call->rig, errand->timer);
    finish(errand);
}

void rig_script(struct rig *rig, const struct step *steps, size_t count)
{
    assert_in_range(count, 1, HF_COUNT_OF(rig->steps));
    memcpy(rig->steps, steps, count * sizeof(*steps));
    rig->step_count = count;
    rig->next_step = 0;
}

/* ---- Calls ---- */

static void on_done(void *context, enum hf_status status, void *result, const struct hf_error *err)
{
    struct call *call = context;
    assert_false(call->done);
    assert_int_equal(status == HF_OK, result != NULL);
    call->done = true;
    call->done_ms = rig_now_ms(call->rig);
    call->status = status;
    if (result == NULL) {
        assert_int_not_equal(err->message[0], '\0');
        call->err = *err;
        return;
    }
    call->value = ((struct result *)result)->value;
    call->age_ms = ((struct result *)result)->age_ms;
    free_result(result);
}

static void release(void *context)
{
    struct call *call = context;
    assert_true(call->done);
    assert_false(call->released);
    assert_int_equal(call->attempts_running, 0);
    call->released = true;
    call->rig->live_runs--;
}

static struct hf_work prepare(struct rig *rig, struct call *call)
{
    if (rig->pipeline == NULL)
        assert_int_equal(hf_pipeline_create(rig->policies, rig->policy_count, &rig->pipeline, NULL),
                         HF_OK);
    *call = (struct call){.rig = rig};
    struct hf_work work = rig->work;
    work.context = call;
    return work;
}

void rig_start(struct rig *rig, struct call *call)
{
    struct hf_work work = prepare(rig, call);
    rig->live_runs++;
    assert_int_equal(hf_pipeline_start(rig->pipeline, &rig->loop, &work, on_done, &call->run, NULL),
                     HF_OK);
    assert_false(call->done);
    turn_loop(rig);
}

void rig_cancel(struct call *call)
{
    hf_run_cancel(call->run);
    assert_false(call->done);
    turn_loop(call->rig);
}

/* An abandoned attempt outlives its call, so the record has to as well. */
struct kept_call {
    struct call call;
    struct hf_list link;
};

struct call rig_call(struct rig *rig)
{
    struct kept_call *kept = hf_alloc(sizeof(*kept));
    hf_list_init(&kept->link);
    hf_list_add(&rig->kept_calls, &kept->link);
    struct call *call = &kept->call;
    if (rig->asynchronous) {
        rig_start(rig, call);
        while (!call->done)
            assert_true(fire_next(rig, HF_NEVER));
        return *call;
    }
    struct hf_work work = prepare(rig, call);
    void *result;
    struct hf_error err;
    enum hf_status status = hf_pipeline_run(rig->pipeline, &work, &result, &err);
    on_done(call, status, result, &err);
    return *call;
}

/* ---- The rig ---- */

static void on_event(void *context, const struct hf_policy_event *event)
{
    struct rig *rig = context;
    assert_ptr_equal(((struct call *)event->work_context)->rig, rig);
    assert_int_equal(event->status == HF_OK, event->message[0] == '\0');
    rig->events[event->kind]++;
    rig->last_event = *event;
    rig->last_event.message = rig->last_event.name = NULL;
    if (rig->on_event != NULL)
        rig->on_event(rig, event);
}

struct hf_policy *rig_added(struct rig *rig, enum hf_status status)
{
    assert_int_equal(status, HF_OK);
    assert_null(rig->pipeline);
    return rig->policies[rig->policy_count++];
}

int rig_open_blocking(void **state)
{
    struct rig *rig = *state = hf_alloc(sizeof(*rig));
    assert_int_equal(uv_loop_init(&rig->loop), 0);
    hf_list_init(&rig->timers);
    hf_list_init(&rig->kept_calls);
    rig->clock = (struct hf_clock){.size = sizeof(rig->clock),
                                   .context = rig,
                                   .now_us = now_us,
                                   .sleep_until = sleep_until,
                                   .start_timer = start_timer,
                                   .stop_timer = stop_timer};
    rig->common =
        *OPTIONS(policy, .seed = 1, .context = rig, .on_event = on_event, .clock = &rig->clock);
    rig->work = (struct hf_work){.size = sizeof(rig->work),
                                 .effect = HF_WORK_READS,
                                 .run = run,
                                 .start = start,
                                 .cancel = cancel,
                                 .release = release,
                                 .free_result = free_result,
                                 .fallback = fallback,
                                 .copy_result = copy_result,
                                 .cache_terms = cache_terms};
    rig->terms.lifetime_ms = HF_NEVER;
    SCRIPT(rig, {.status = HF_OK});
    return 0;
}

int rig_open_asynchronous(void **state)
{
    rig_open_blocking(state);
    ((struct rig *)*state)->asynchronous = true;
    return 0;
}

int rig_close(void **state)
{
    struct rig *rig = *state;
    hf_pipeline_free(rig->pipeline);
    for (size_t i = 0; i < rig->policy_count; i++)
        hf_policy_free(rig->policies[i]);
    rig_drain(rig);
    assert_int_equal(rig->live_runs, 0);
    assert_int_equal(rig->live_results, 0);
    assert_int_equal(uv_loop_close(&rig->loop), 0);
    while (!hf_list_is_empty(&rig->kept_calls))
        free(HF_CONTAINER_OF(hf_list_pop(&rig->kept_calls), struct kept_call, link));
    free(rig);
    return 0;
}
