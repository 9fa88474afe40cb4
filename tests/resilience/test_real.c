/* The system's clock, real libuv loops and real threads. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/resilience/rig.h"

enum {
    THREADS = 6,
    CALLS_PER_THREAD = 1500,
    RUNS_AT_ONCE = 4,
    MAX_RUNNING = 3,
    POLICY_COUNT = 6
};

/* ---- One loop ---- */

struct probe {
    uv_loop_t loop;
    uv_timer_t timer;
    struct hf_pipeline *pipeline;
    struct hf_work work;
    struct hf_attempt *hung[3];
    unsigned attempts;
    unsigned runs;
    bool timer_fired;
    enum hf_status status;
};

static void hang(void *context, struct hf_attempt *attempt)
{
    struct probe *probe = context;
    probe->hung[probe->attempts++] = attempt;
}

static void note_status(void *context, enum hf_status status, void *result,
                        const struct hf_error *err)
{
    (void)result;
    (void)err;
    ((struct probe *)context)->status = status;
}

static struct hf_pipeline *stack(struct hf_policy **policies, size_t count)
{
    struct hf_pipeline *pipeline;
    assert_int_equal(hf_pipeline_create(policies, count, &pipeline, NULL), HF_OK);
    for (size_t i = 0; i < count; i++)
        hf_policy_free(policies[i]);
    return pipeline;
}

static void timeouts_and_pauses_are_never_early_and_the_loop_can_close(void **state)
{
    (void)state;
    struct hf_policy *policies[2];
    hf_retry_create(OPTIONS(retry, .max_attempts = 3, .delay_ms = 10), NULL, &policies[0], NULL);
    hf_timeout_create(OPTIONS(timeout, .timeout_ms = 100), NULL, &policies[1], NULL);
    struct probe probe = {.pipeline = stack(policies, 2)};
    probe.work = (struct hf_work){.size = sizeof(probe.work),
                                  .effect = HF_WORK_RESUMABLE,
                                  .context = &probe,
                                  .start = hang,
                                  .free_result = free};
    assert_int_equal(uv_loop_init(&probe.loop), 0);
    uv_sleep(120); /* The loop's idea of the time now lags by more than a timeout. */

    uint64_t start_us = hf_clock_us();
    assert_int_equal(
        hf_pipeline_start(probe.pipeline, &probe.loop, &probe.work, note_status, NULL, NULL),
        HF_OK);
    hf_pipeline_free(probe.pipeline);
    uv_run(&probe.loop, UV_RUN_DEFAULT);
    assert_true(hf_clock_us() - start_us >= (3 * 100 + 5 + 10) * HF_US_PER_MS);
    assert_int_equal(probe.status, HF_OUTCOME_UNKNOWN);
    assert_int_equal(uv_loop_close(&probe.loop), 0);
    for (size_t i = 0; i < probe.attempts; i++)
        hf_attempt_finish(probe.hung[i], HF_OK, hf_alloc(1), NULL);
}

static void succeed_at_once(void *context, struct hf_attempt *attempt)
{
    (void)context;
    hf_attempt_finish(attempt, HF_OK, NULL, NULL);
}

static void start_again(void *context, enum hf_status status, void *result,
                        const struct hf_error *err)
{
    struct probe *probe = context;
    note_status(probe, status, result, err);
    if (!probe->timer_fired && probe->runs++ < 10000000)
        assert_int_equal(
            hf_pipeline_start(probe->pipeline, &probe->loop, &probe->work, start_again, NULL, NULL),
            HF_OK);
}

static void on_timer(uv_timer_t *timer)
{
    struct probe *probe = timer->data;
    probe->timer_fired = probe->runs < 10000000;
    uv_close((uv_handle_t *)timer, NULL);
}

static void a_chain_of_instant_runs_does_not_starve_the_loop(void **state)
{
    (void)state;
    struct probe probe = {.pipeline = stack(NULL, 0)};
    probe.work =
        (struct hf_work){.size = sizeof(probe.work), .context = &probe, .start = succeed_at_once};
    assert_int_equal(uv_loop_init(&probe.loop), 0);
    uv_timer_init(&probe.loop, &probe.timer);
    probe.timer.data = &probe;
    uv_timer_start(&probe.timer, on_timer, 10, 0);
    start_again(&probe, HF_OK, NULL, NULL);
    uv_run(&probe.loop, UV_RUN_DEFAULT);
    assert_true(probe.timer_fired);
    assert_int_equal(uv_loop_close(&probe.loop), 0);
    hf_pipeline_free(probe.pipeline);
}

static enum hf_status refuse_once(void *context, struct hf_attempt *attempt, void **result,
                                  struct hf_error *err)
{
    (void)context;
    *result = hf_alloc(1); /* Nobody takes it, either time. */
    err->retry_after_ms = 30;
    return attempt->number == 1 ? HF_REFUSED : HF_OK;
}

static void a_blocking_call_sleeps_out_a_retry_after(void **state)
{
    (void)state;
    struct hf_policy *retry;
    hf_retry_create(OPTIONS(retry, .delay_ms = 1), NULL, &retry, NULL);
    struct hf_pipeline *pipeline = stack(&retry, 1);
    struct hf_work work = {.size = sizeof(work), .run = refuse_once, .free_result = free};
    uint64_t start_us = hf_clock_us();
    assert_int_equal(hf_pipeline_run(pipeline, &work, NULL, NULL), HF_OK);
    assert_true(hf_clock_us() - start_us >= 30 * HF_US_PER_MS);
    hf_pipeline_free(pipeline);
}

/* ---- Threads that block and threads with loops, on the same policies ---- */

struct crowd {
    struct hf_policy *policies[POLICY_COUNT];
    atomic_uint version;     /* Of the one value that the callee holds. */
    atomic_uint invalidated; /* No read that starts now may see an older version. */
    atomic_uint attempts;
    atomic_int running;
    atomic_uint events[32];
};

struct member {
    struct crowd *crowd;
    pthread_t thread;
    struct hf_pipeline *pipeline;
    uv_loop_t loop;
    unsigned started;
    unsigned ended;
};

struct request {
    struct member *member;
    unsigned least_version;
};

/* cmocka's assertions belong to the main thread, so these use HF_ASSERT. */

static void *copy_version(const void *result, uint64_t age_ms)
{
    (void)age_ms;
    return memcpy(hf_alloc(sizeof(unsigned)), result, sizeof(unsigned));
}

static enum hf_status read_version(void *context, struct hf_attempt *attempt, void **result,
                                   struct hf_error *err)
{
    (void)attempt;
    (void)err;
    struct crowd *crowd = ((struct request *)context)->member->crowd;
    HF_ASSERT(atomic_fetch_add(&crowd->running, 1) < MAX_RUNNING);
    unsigned version = crowd->version;
    unsigned count = crowd->attempts++;
    if (count % 16 == 0)
        uv_sleep(1); /* Long enough for a queue to form. */
    crowd->running--;
    if (count % 400 >= 390)
        return HF_UNAVAILABLE;
    *result = copy_version(&version, 0);
    return HF_OK;
}

static void start_reading(void *context, struct hf_attempt *attempt)
{
    void *result = NULL;
    enum hf_status status = read_version(context, attempt, &result, NULL);
    hf_attempt_finish(attempt, status, result, NULL);
}

static void write_version(struct crowd *crowd)
{
    unsigned version = ++crowd->version;
    hf_cache_invalidate(crowd->policies[0], 0);
    crowd->invalidated = version; /* A race can only set it back, which asks for less. */
}

static struct hf_work next_work(struct member *member)
{
    if (member->started++ % 8 == 0)
        write_version(member->crowd);
    struct request *request = hf_alloc(sizeof(*request));
    *request = (struct request){.member = member, .least_version = member->crowd->invalidated};
    return (struct hf_work){.size = sizeof(struct hf_work),
                            .effect = HF_WORK_READS,
                            .context = request,
                            .run = read_version,
                            .start = start_reading,
                            .release = free,
                            .free_result = free,
                            .cache_key = hf_slice_of("abc", member->started / 2 % 4),
                            .copy_result = copy_version};
}

static void check_version(const struct request *request, enum hf_status status, void *result)
{
    HF_ASSERT(status == HF_OK && *(unsigned *)result >= request->least_version);
    request->member->ended++;
    free(result);
}

static void *block(void *argument)
{
    struct member *member = argument;
    while (member->started < CALLS_PER_THREAD) {
        struct hf_work work = next_work(member);
        void *result;
        enum hf_status status = hf_pipeline_run(member->pipeline, &work, &result, NULL);
        check_version(work.context, status, result);
        free(work.context);
    }
    return NULL;
}

static hf_run_callback on_read;

static void start_next(struct member *member)
{
    if (member->started == CALLS_PER_THREAD)
        return;
    struct hf_work work = next_work(member);
    HF_ASSERT(hf_pipeline_start(member->pipeline, &member->loop, &work, on_read, NULL, NULL) ==
              HF_OK);
}

static void on_read(void *context, enum hf_status status, void *result, const struct hf_error *err)
{
    (void)err;
    check_version(context, status, result);
    start_next(((struct request *)context)->member);
}

static void *spin_loop(void *argument)
{
    struct member *member = argument;
    for (int i = 0; i < RUNS_AT_ONCE; i++)
        start_next(member);
    uv_run(&member->loop, UV_RUN_DEFAULT);
    return NULL;
}

/* It takes the policies' locks, which would hang if an event came under one. */
static void count_event(void *context, const struct hf_policy_event *event)
{
    struct crowd *crowd = context;
    crowd->events[event->kind]++;
    hf_cache_invalidate(crowd->policies[0], 1);
    (void)hf_breaker_state(crowd->policies[4]);
}

static void make_policies(struct crowd *crowd)
{
    const struct hf_policy_options *common =
        OPTIONS(policy, .seed = 1, .context = crowd, .on_event = count_event);
    struct hf_policy **at = crowd->policies;
    hf_cache_create(OPTIONS(cache, .max_entries = 2), common, at++, NULL);
    hf_retry_create(
        OPTIONS(retry, .max_attempts = HF_UNLIMITED, .max_delay_ms = 1, .budget = 100000000),
        common, at++, NULL);
    hf_timeout_create(OPTIONS(timeout, .timeout_ms = 60000), common, at++, NULL);
    hf_hedging_create(OPTIONS(hedging, .delay_ms = 1), common, at++, NULL);
    hf_breaker_create(OPTIONS(breaker, .failure_percent = 1, .min_calls = 1, .open_ms = 2), common,
                      at++, NULL);
    hf_limit_create(OPTIONS(limit, .max_running = MAX_RUNNING, .max_queued = 6), common, at, NULL);
}

static void threads_and_loops_share_policies(void **state)
{
    (void)state;
    struct crowd crowd = {0};
    make_policies(&crowd);
    struct hf_pipeline *pipelines[2];
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(hf_pipeline_create(crowd.policies, POLICY_COUNT, &pipelines[i], NULL),
                         HF_OK);

    struct member members[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        members[i] = (struct member){.crowd = &crowd, .pipeline = pipelines[i % 2]};
        assert_int_equal(uv_loop_init(&members[i].loop), 0);
        assert_int_equal(pthread_create(&members[i].thread, NULL,
                                        i < THREADS / 2 ? block : spin_loop, &members[i]),
                         0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(members[i].thread, NULL);
        assert_int_equal(members[i].ended, CALLS_PER_THREAD);
        assert_int_equal(uv_loop_close(&members[i].loop), 0);
    }
    assert_int_not_equal(crowd.events[HF_ON_LIMIT_QUEUED], 0);
    assert_int_not_equal(crowd.events[HF_ON_BREAKER_CLOSED], 0);
    assert_int_not_equal(crowd.events[HF_ON_CACHE_HIT], 0);
    hf_pipeline_free(pipelines[0]);
    hf_pipeline_free(pipelines[1]);
    for (size_t i = 0; i < POLICY_COUNT; i++)
        hf_policy_free(crowd.policies[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timeouts_and_pauses_are_never_early_and_the_loop_can_close),
        cmocka_unit_test(a_chain_of_instant_runs_does_not_starve_the_loop),
        cmocka_unit_test(a_blocking_call_sleeps_out_a_retry_after),
        cmocka_unit_test(threads_and_loops_share_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
