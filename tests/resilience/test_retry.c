#include "tests/resilience/rig.h"

enum {
    CROWD = 200
};

static void pauses_double_up_to_the_cap(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = 80, .delay_ms = 100, .max_delay_ms = 800);
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_UNAVAILABLE);
    assert_string_equal(call.err.message, "attempt 80 failed");
    for (size_t i = 1; i < 80; i++) {
        uint64_t delay_ms = i < 4 ? 100 << (i - 1) : 800;
        assert_in_range(rig->attempt_ms[i] - rig->attempt_ms[i - 1], delay_ms / 2, delay_ms);
    }
    assert_int_equal(rig->events[HF_ON_RETRY], 79);
    assert_int_equal(rig->last_event.kind, HF_ON_RETRIES_EXHAUSTED);
    assert_int_equal(rig->last_event.attempts, 80);
}

static void the_event_names_the_failure_and_the_pause(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry);
    SCRIPT(rig, {.status = HF_REFUSED}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).value, 2);
    assert_int_equal(rig->last_event.kind, HF_ON_RETRY);
    assert_int_equal(rig->last_event.status, HF_REFUSED);
    assert_in_range(rig->last_event.delay_ms, rig->attempt_ms[1], rig->attempt_ms[1] + 1);
}

static void only_outages_are_retried(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = 2);
    for (enum hf_work_effect effect = HF_WORK_WRITES; effect <= HF_WORK_RESUMABLE; effect++) {
        for (enum hf_status status = HF_OK; status <= HF_CANCELLED; status++) {
            rig->work.effect = effect;
            rig->attempts = 0;
            SCRIPT(rig, {.status = status}, {.status = HF_OK});
            bool retried = status == HF_UNAVAILABLE || status == HF_REFUSED ||
                           (status == HF_OUTCOME_UNKNOWN && effect != HF_WORK_WRITES);
            assert_int_equal(rig_call(rig).status, retried ? HF_OK : status);
            assert_int_equal(rig->attempts, retried ? 2 : 1);
        }
    }
}

static void after_an_unknown_outcome_only_an_answer_ends_the_doubt(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = 2);
    rig->work.effect = HF_WORK_RESUMABLE;
    for (enum hf_status status = HF_OK; status <= HF_CANCELLED; status++) {
        SCRIPT(rig, {.status = HF_OUTCOME_UNKNOWN}, {.status = status});
        assert_int_equal(rig_call(rig).status,
                         status <= HF_TOO_LARGE ? status : HF_OUTCOME_UNKNOWN);
    }
}

static bool all_but_unavailable(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)context;
    assert_contains(err->message, "failed");
    return status != HF_UNAVAILABLE;
}

static void a_predicate_chooses_but_cannot_repeat_a_doubtful_write(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .is_transient = all_but_unavailable);
    rig->work.effect = HF_WORK_WRITES;
    SCRIPT(rig, {.status = HF_CONFLICT}, {.status = HF_UNAVAILABLE}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    SCRIPT(rig, {.status = HF_OUTCOME_UNKNOWN}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_OUTCOME_UNKNOWN);
}

static void an_attempt_can_be_the_last(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry);
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .last = true}, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
}

static void attempts_share_one_deadline(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = HF_UNLIMITED, .timeout_ms = 1000, .max_delay_ms = 20);
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .takes_ms = 300});
    assert_int_equal(rig_call(rig).done_ms, 1000);
    assert_int_equal(rig->attempts, 4);
    assert_in_range(rig->last_left_ms, 40, 70);
}

static void a_retry_after_that_cannot_be_met_is_passed_on_at_once(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_retry_after_ms = 5000);
    SCRIPT(rig, {.status = HF_REFUSED, .retry_after_ms = 5001});
    assert_int_equal(rig_call(rig).err.retry_after_ms, 5001);

    rig->work.timeout_ms = 1000;
    SCRIPT(rig, {.status = HF_REFUSED, .retry_after_ms = 1000});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 1000);
    assert_int_equal(call.done_ms, 0);
    assert_int_equal(rig->events[HF_ON_RETRIES_EXHAUSTED], 2);
}

static unsigned count_retries_until_refused(struct rig *rig)
{
    unsigned before = rig->attempts;
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    assert_int_equal(rig->last_event.kind, HF_ON_BUDGET_EXHAUSTED);
    return rig->attempts - before - 1;
}

static void calls_and_time_refill_the_budget(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = HF_UNLIMITED, .max_delay_ms = 1, .budget = 5,
        .budget_percent = 10, .budget_per_second = 1);
    assert_int_equal(count_retries_until_refused(rig), 5);
    assert_int_equal(count_retries_until_refused(rig), 0);

    SCRIPT(rig, {.status = HF_OK});
    for (int i = 0; i < 20; i++)
        rig_call(rig);
    assert_int_equal(count_retries_until_refused(rig), 2);
    rig_pass(rig, 3000);
    assert_int_equal(count_retries_until_refused(rig), 3);
    rig_pass(rig, 3600000);
    assert_int_equal(count_retries_until_refused(rig), 5);
}

static void a_pause_can_be_cancelled(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry);
    rig->work.effect = HF_WORK_RESUMABLE;
    struct call calls[2];
    SCRIPT(rig, {.status = HF_UNAVAILABLE}, {.status = HF_OUTCOME_UNKNOWN});
    for (size_t i = 0; i < 2; i++) {
        rig_start(rig, &calls[i]);
        rig_cancel(&calls[i]);
    }
    assert_int_equal(calls[0].status, HF_CANCELLED);
    assert_int_equal(calls[1].status, HF_OUTCOME_UNKNOWN);
    assert_true(hf_list_is_empty(&rig->timers));
}

static uint64_t time_of_retries(uint32_t seed)
{
    void *state;
    rig_open_blocking(&state);
    struct rig *rig = state;
    rig->common.seed = seed;
    ADD(rig, retry, .delay_ms = 1000000000);
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    rig_call(rig);
    uint64_t end_us = rig->now_us;
    rig_close(&state);
    return end_us;
}

static void jitter_repeats_only_with_the_same_seed(void **state)
{
    (void)state;
    assert_int_equal(time_of_retries(7), time_of_retries(7));
    assert_int_not_equal(time_of_retries(7), time_of_retries(8));
    assert_int_not_equal(time_of_retries(0), time_of_retries(0));
}

static void a_crowd_that_is_refused_comes_back_late_spread_out_and_within_budget(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = HF_UNLIMITED, .timeout_ms = 3000, .delay_ms = 10, .budget = 250,
        .budget_per_second = 10);
    SCRIPT(rig, {.status = HF_REFUSED, .takes_ms = 1, .retry_after_ms = 400});
    struct call calls[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        rig_start(rig, &calls[i]);
    rig_drain(rig);

    for (size_t i = 0; i < CROWD; i++) {
        assert_int_equal(calls[i].status, HF_REFUSED);
        assert_in_range(calls[i].done_ms, 400, 3000);
    }
    assert_in_range(rig->attempts - CROWD, 250, 250 + 3 * 10);
    assert_int_equal(rig->events[HF_ON_BUDGET_EXHAUSTED] + rig->events[HF_ON_RETRIES_EXHAUSTED],
                     CROWD);
    assert_true(rig->attempt_ms[CROWD] >= 400);
    /* No 20 ms holds half of the crowd. */
    for (size_t i = CROWD; i + CROWD / 2 < rig->attempts; i++)
        assert_true(rig->attempt_ms[i + CROWD / 2] - rig->attempt_ms[i] > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(pauses_double_up_to_the_cap),
        BOTH_WAYS(the_event_names_the_failure_and_the_pause),
        BOTH_WAYS(only_outages_are_retried),
        BOTH_WAYS(after_an_unknown_outcome_only_an_answer_ends_the_doubt),
        BOTH_WAYS(a_predicate_chooses_but_cannot_repeat_a_doubtful_write),
        BOTH_WAYS(an_attempt_can_be_the_last),
        BOTH_WAYS(attempts_share_one_deadline),
        BOTH_WAYS(a_retry_after_that_cannot_be_met_is_passed_on_at_once),
        BOTH_WAYS(calls_and_time_refill_the_budget),
        ASYNCHRONOUS(a_pause_can_be_cancelled),
        cmocka_unit_test(jitter_repeats_only_with_the_same_seed),
        ASYNCHRONOUS(a_crowd_that_is_refused_comes_back_late_spread_out_and_within_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
