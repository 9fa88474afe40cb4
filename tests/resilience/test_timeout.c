#include "tests/resilience/rig.h"

static void quick_work_is_told_its_deadline(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 99});
    assert_int_equal(rig_call(rig).value, 1);
    assert_int_equal(rig->last_left_ms, 100);
    assert_int_equal(rig->events[HF_ON_TIMEOUT], 0);
}

static void without_a_timeout_there_is_no_deadline(void **state)
{
    struct rig *rig = *state;
    SCRIPT(rig, {.status = HF_OK, .takes_ms = HANGS});
    assert_int_equal(rig_call(rig).status, HF_OK);
    assert_true(rig->last_left_ms == HF_NEVER);
}

static void the_status_tells_whether_it_may_have_taken_effect(void **state)
{
    static const struct {
        enum hf_work_effect effect;
        enum on_cancel on_cancel;
        enum hf_status status;
    } cases[] = {
        {HF_WORK_READS, IGNORES, HF_UNAVAILABLE},
        {HF_WORK_WRITES, IGNORES, HF_OUTCOME_UNKNOWN},
        {HF_WORK_REPEATABLE, IGNORES, HF_OUTCOME_UNKNOWN},
        {HF_WORK_RESUMABLE, IGNORES, HF_OUTCOME_UNKNOWN},
        {HF_WORK_WRITES, WITHDRAWS, HF_UNAVAILABLE},
    };
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = HANGS});
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        rig->work.effect = cases[i].effect;
        rig->on_cancel = cases[i].on_cancel;
        struct call call = rig_call(rig);
        assert_int_equal(call.status, cases[i].status);
        assert_int_equal(call.done_ms, 100 * (i + 1));
        assert_int_equal(rig->events[HF_ON_TIMEOUT], i + 1);
        assert_int_equal(rig->last_event.status, cases[i].status);
    }
}

static void a_success_at_the_last_moment_still_counts(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    rig->on_cancel = COMPLETES;
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 150});
    assert_int_equal(rig_call(rig).value, 1);
    assert_int_equal(rig->events[HF_ON_TIMEOUT], 0);
}

static void the_earliest_deadline_holds(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 70);
    ADD(rig, timeout, .timeout_ms = 100);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = HANGS});
    assert_int_equal(rig_call(rig).done_ms, 70);
    assert_int_equal(rig->events[HF_ON_TIMEOUT], 1);

    rig->work.timeout_ms = 30;
    assert_int_equal(rig_call(rig).done_ms, 70 + 30);
    assert_int_equal(rig->events[HF_ON_TIMEOUT], 1);
}

static void a_wait_on_purpose_is_added(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    rig->work.timeout_ms = 200;
    rig->work.wait_ms = 5000;
    assert_int_equal(rig_call(rig).status, HF_OK);
    assert_int_equal(rig->last_left_ms, 5100);
}

static void a_late_result_is_freed_and_then_the_work_released(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 100);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 300});
    struct call call;
    rig_start(rig, &call);
    rig_pass(rig, 100);
    assert_true(call.done);
    assert_contains(call.err.message, "timed out");
    assert_int_equal(rig->cancellations, 1);
    assert_false(call.released);

    rig_pass(rig, 200);
    assert_true(call.released);
    assert_int_equal(rig->live_results, 0);
}

static void cancelling_tells_whether_it_may_have_taken_effect(void **state)
{
    static const struct {
        enum hf_work_effect effect;
        enum on_cancel on_cancel;
        enum hf_status status;
    } cases[] = {
        {HF_WORK_READS, IGNORES, HF_CANCELLED},
        {HF_WORK_WRITES, IGNORES, HF_OUTCOME_UNKNOWN},
        {HF_WORK_WRITES, WITHDRAWS, HF_CANCELLED},
        {HF_WORK_WRITES, COMPLETES, HF_OK},
    };
    struct rig *rig = *state;
    ADD(rig, fallback);
    ADD(rig, retry);
    ADD(rig, timeout);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 10});
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        rig->work.effect = cases[i].effect;
        rig->on_cancel = cases[i].on_cancel;
        struct call call;
        rig_start(rig, &call);
        rig_cancel(&call);
        assert_true(call.done);
        assert_int_equal(call.status, cases[i].status);
        rig_drain(rig);
    }
    assert_int_equal(rig->attempts, HF_COUNT_OF(cases));
    assert_int_equal(rig->last_event.kind, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(quick_work_is_told_its_deadline),
        BOTH_WAYS(without_a_timeout_there_is_no_deadline),
        BOTH_WAYS(the_status_tells_whether_it_may_have_taken_effect),
        BOTH_WAYS(a_success_at_the_last_moment_still_counts),
        BOTH_WAYS(the_earliest_deadline_holds),
        BOTH_WAYS(a_wait_on_purpose_is_added),
        ASYNCHRONOUS(a_late_result_is_freed_and_then_the_work_released),
        ASYNCHRONOUS(cancelling_tells_whether_it_may_have_taken_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
