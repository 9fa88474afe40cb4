/* The same policies mean different things in different orders. */
#include "tests/resilience/rig.h"

static void a_timeout_outside_a_retry_covers_all_attempts(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    ADD(rig, retry);
    SCRIPT(rig, {.takes_ms = HANGS}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    assert_int_equal(rig->attempts, 1);
}

static void a_timeout_inside_a_retry_covers_each(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry);
    ADD(rig, timeout, .timeout_ms = 100);
    SCRIPT(rig, {.takes_ms = HANGS}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).value, 2);
    assert_int_equal(rig->last_left_ms, 100);

    rig->work.effect = HF_WORK_WRITES;
    SCRIPT(rig, {.takes_ms = HANGS}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_OUTCOME_UNKNOWN);
}

static void a_retry_outside_a_breaker_waits_for_it(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_delay_ms = 2);
    ADD(rig, breaker, .min_calls = 2, .open_ms = 1000);
    SCRIPT(rig, {.status = HF_UNAVAILABLE}, {.status = HF_UNAVAILABLE}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).value, 3);
    assert_in_range(rig->attempt_ms[2], 1000, 1260);
    assert_int_equal(rig->events[HF_ON_BREAKER_REFUSED], 1);
}

static void a_breaker_outside_a_retry_counts_whole_calls(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 2);
    ADD(rig, retry);
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    rig_call(rig);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_call(rig);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
    assert_int_equal(rig->attempts, 8);
}

static void an_open_breaker_does_not_hide_an_unknown_outcome(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .timeout_ms = 1000);
    ADD(rig, breaker, .min_calls = 1, .open_ms = 5000);
    rig->work.effect = HF_WORK_RESUMABLE;
    SCRIPT(rig, {.status = HF_OUTCOME_UNKNOWN});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_OUTCOME_UNKNOWN);
    assert_contains(call.err.message, "may have taken effect");
    assert_int_equal(rig->events[HF_ON_BREAKER_REFUSED], 1);
    assert_int_equal(rig_call(rig).status, HF_REFUSED);
}

static void a_breaker_counts_a_timeout_that_was_set_outside_it(void **state)
{
    struct rig *rig = *state;
    ADD(rig, fallback);
    ADD(rig, timeout, .timeout_ms = 100);
    ADD(rig, breaker, .min_calls = 2);
    SCRIPT(rig, {.takes_ms = HANGS});
    for (int i = 0; i < 5; i++)
        assert_int_equal(rig_call(rig).value, FALLBACK_VALUE);
    assert_int_equal(rig_now_ms(rig), 200);
}

static void a_breaker_does_not_count_a_full_limit(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 1);
    ADD(rig, limit, .max_running = 1);
    SCRIPT(rig, {.takes_ms = 100});
    struct call running;
    rig_start(rig, &running);
    assert_int_equal(rig_call(rig).status, HF_REFUSED);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_drain(rig);
}

static void a_cache_does_not_keep_what_a_fallback_gave(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache);
    ADD(rig, fallback);
    rig->work.cache_key = HF_LITERAL("a");
    SCRIPT(rig, {.status = HF_UNAVAILABLE}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).value, FALLBACK_VALUE);
    assert_int_equal(rig_call(rig).value, 2);
    assert_int_equal(rig_call(rig).value, 2);
}

static void a_limit_inside_hedging_counts_each_copy(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .max_attempts = 4, .delay_ms = 10);
    ADD(rig, limit, .max_running = 2, .max_queued = 8);
    SCRIPT(rig, {.takes_ms = 100});
    assert_int_equal(rig_call(rig).value, 1);
    assert_int_equal(rig->events[HF_ON_LIMIT_QUEUED], 2);
    assert_int_equal(rig->attempts, 2);
}

static void a_fallback_inside_hedging_does_not_hide_a_running_write(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .delay_ms = 10);
    ADD(rig, fallback);
    rig->work.effect = HF_WORK_REPEATABLE;
    SCRIPT(rig, {.takes_ms = 100}, {.status = HF_UNAVAILABLE});
    assert_int_equal(rig_call(rig).value, 1);
}

static void pipelines_share_a_policy(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 4);
    ADD(rig, retry, .max_attempts = 2);
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    for (int i = 0; i < 3; i++)
        rig_call(rig);

    struct hf_pipeline *first = rig->pipeline;
    assert_int_equal(hf_pipeline_create(&breaker, 1, &rig->pipeline, NULL), HF_OK);
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    hf_pipeline_free(rig->pipeline);
    rig->pipeline = first;
    assert_int_equal(rig_call(rig).status, HF_REFUSED);
}

static void a_run_outlives_the_names_of_its_pipeline_and_policies(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *retry = ADD(rig, retry);
    SCRIPT(rig, {.status = HF_UNAVAILABLE}, {.status = HF_OK});
    struct call call;
    rig_start(rig, &call);
    hf_policy_free(retry);
    hf_pipeline_free(rig->pipeline);
    rig->policy_count = 0;
    rig->pipeline = NULL;
    rig_drain(rig);
    assert_int_equal(call.value, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(a_timeout_outside_a_retry_covers_all_attempts),
        BOTH_WAYS(a_timeout_inside_a_retry_covers_each),
        BOTH_WAYS(a_retry_outside_a_breaker_waits_for_it),
        BOTH_WAYS(a_breaker_outside_a_retry_counts_whole_calls),
        BOTH_WAYS(an_open_breaker_does_not_hide_an_unknown_outcome),
        BOTH_WAYS(a_breaker_counts_a_timeout_that_was_set_outside_it),
        BOTH_WAYS(a_breaker_does_not_count_a_full_limit),
        BOTH_WAYS(a_cache_does_not_keep_what_a_fallback_gave),
        ASYNCHRONOUS(a_limit_inside_hedging_counts_each_copy),
        ASYNCHRONOUS(a_fallback_inside_hedging_does_not_hide_a_running_write),
        BOTH_WAYS(pipelines_share_a_policy),
        ASYNCHRONOUS(a_run_outlives_the_names_of_its_pipeline_and_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
