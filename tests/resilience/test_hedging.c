#include "tests/resilience/rig.h"

static void a_quick_answer_needs_no_hedge(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .delay_ms = 100);
    SCRIPT(rig, {.status = HF_NOT_FOUND, .takes_ms = 99});
    assert_int_equal(rig_call(rig).status, HF_NOT_FOUND);
    rig_drain(rig);
    assert_int_equal(rig->attempts, 1);
}

static void the_first_answer_wins_and_the_losers_are_cancelled(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .max_attempts = 3, .delay_ms = 100);
    for (enum on_cancel on_cancel = IGNORES; on_cancel <= COMPLETES; on_cancel++) {
        uint64_t start_ms = rig_now_ms(rig);
        rig->on_cancel = on_cancel;
        rig->attempts = rig->cancellations = 0;
        SCRIPT(rig, {.takes_ms = 900}, {.takes_ms = 350}, {.takes_ms = 900});
        struct call call = rig_call(rig);
        assert_int_equal(call.value, 2);
        assert_int_equal(call.done_ms - start_ms, 450);
        assert_int_equal(rig->attempt_ms[2] - start_ms, 200);
        assert_int_equal(rig->attempts, 3);
        assert_int_equal(rig->cancellations, 2);
        rig_drain(rig);
        assert_int_equal(rig->live_results, 0);
    }
    assert_int_equal(rig->events[HF_ON_HEDGE], 3 * 2);
}

static void an_outage_starts_the_next_copy_at_once(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .delay_ms = 100);
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .takes_ms = 10}, {.status = HF_OK, .takes_ms = 10});
    assert_int_equal(rig_call(rig).done_ms, 20);
}

static void a_failure_does_not_beat_a_slower_answer(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .max_attempts = 3, .delay_ms = 100);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 500}, {.status = HF_DENIED});
    assert_int_equal(rig_call(rig).value, 1);
    assert_int_equal(rig->attempts, 2);
}

static void retry_after_holds_back_the_next_copy(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .max_attempts = 3, .delay_ms = 100);
    SCRIPT(rig, {.takes_ms = HANGS}, {.status = HF_REFUSED, .retry_after_ms = 700},
           {.status = HF_OK});
    assert_int_equal(rig_call(rig).done_ms, 800);

    SCRIPT(rig, {.status = HF_REFUSED, .retry_after_ms = 700}, {.status = HF_OK});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 700);
    assert_int_equal(call.done_ms, 800);
}

static void one_doubtful_copy_makes_the_outcome_unknown(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging);
    rig->work.effect = HF_WORK_REPEATABLE;
    SCRIPT(rig, {.status = HF_OUTCOME_UNKNOWN}, {.status = HF_UNAVAILABLE});
    assert_int_equal(rig_call(rig).status, HF_OUTCOME_UNKNOWN);
    assert_int_equal(rig->attempts, 2);
}

static void a_deadline_or_a_cancellation_ends_every_copy(void **state)
{
    struct rig *rig = *state;
    ADD(rig, timeout, .timeout_ms = 250);
    ADD(rig, hedging, .max_attempts = 8, .delay_ms = 100);
    rig->on_cancel = WITHDRAWS;
    SCRIPT(rig, {.takes_ms = HANGS});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_UNAVAILABLE);
    assert_int_equal(call.done_ms, 250);
    assert_int_equal(rig->cancellations, 3);

    rig_start(rig, &call);
    rig_pass(rig, 150);
    rig_cancel(&call);
    assert_int_equal(call.status, HF_CANCELLED);
    assert_int_equal(rig->cancellations, 3 + 2);
    assert_int_equal(rig->attempts, 3 + 2);
}

static void blocking_work_and_unsafe_work_run_once(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .delay_ms = 100);
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .takes_ms = 500});
    rig->work.effect = HF_WORK_WRITES;
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    rig->work.effect = HF_WORK_RESUMABLE;
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    rig->work.effect = HF_WORK_READS;
    rig->asynchronous = false;
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
    assert_int_equal(rig->attempts, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ASYNCHRONOUS(a_quick_answer_needs_no_hedge),
        ASYNCHRONOUS(the_first_answer_wins_and_the_losers_are_cancelled),
        ASYNCHRONOUS(an_outage_starts_the_next_copy_at_once),
        ASYNCHRONOUS(a_failure_does_not_beat_a_slower_answer),
        ASYNCHRONOUS(retry_after_holds_back_the_next_copy),
        ASYNCHRONOUS(one_doubtful_copy_makes_the_outcome_unknown),
        ASYNCHRONOUS(a_deadline_or_a_cancellation_ends_every_copy),
        ASYNCHRONOUS(blocking_work_and_unsafe_work_run_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
