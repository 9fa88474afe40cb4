#include "tests/resilience/rig.h"

static void make_calls(struct rig *rig, enum hf_status status, int count)
{
    SCRIPT(rig, {.status = status});
    for (int i = 0; i < count; i++)
        assert_int_equal(rig_call(rig).status, status);
}

static struct hf_policy *add_half_open_breaker(struct rig *rig)
{
    struct hf_policy *breaker =
        ADD(rig, breaker, .min_calls = 2, .open_ms = 1000, .trials = 2, .trial_ms = 500);
    make_calls(rig, HF_UNAVAILABLE, 2);
    rig_pass(rig, 1000);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_HALF_OPEN);
    return breaker;
}

static void it_opens_at_the_share_of_failures_and_refuses(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker =
        ADD(rig, breaker, .failure_percent = 40, .min_calls = 4, .open_ms = 1000);
    make_calls(rig, HF_OK, 6);
    make_calls(rig, HF_UNAVAILABLE, 3);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    make_calls(rig, HF_REFUSED, 1);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
    assert_int_equal(rig->last_event.kind, HF_ON_BREAKER_OPENED);
    assert_int_equal(rig->last_event.delay_ms, 1000);

    rig_pass(rig, 300);
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 700);
    assert_contains(call.err.message, "circuit breaker");
    assert_int_equal(rig->last_event.kind, HF_ON_BREAKER_REFUSED);
    assert_int_equal(rig->attempts, 10);
}

static void only_failures_within_the_window_add_up(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 4, .window_ms = 1000);
    make_calls(rig, HF_UNAVAILABLE, 3);
    rig_pass(rig, 1100);
    make_calls(rig, HF_UNAVAILABLE, 3);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_pass(rig, 900);
    make_calls(rig, HF_UNAVAILABLE, 1);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
}

static void not_found_and_conflict_are_successes(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = add_half_open_breaker(rig);
    make_calls(rig, HF_NOT_FOUND, 1);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_HALF_OPEN);
    assert_int_equal(rig->last_event.kind, HF_ON_BREAKER_HALF_OPENED);
    make_calls(rig, HF_CONFLICT, 1);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    assert_int_equal(rig->last_event.kind, HF_ON_BREAKER_CLOSED);

    /* The failures from before are forgotten. */
    make_calls(rig, HF_UNAVAILABLE, 1);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
}

static void a_failed_trial_opens_it_again(void **state)
{
    struct rig *rig = *state;
    add_half_open_breaker(rig);
    make_calls(rig, HF_OK, 1);
    make_calls(rig, HF_UNAVAILABLE, 1);
    assert_int_equal(rig_call(rig).err.retry_after_ms, 1000);
    assert_int_equal(rig->events[HF_ON_BREAKER_OPENED], 2);
}

static bool is_io(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)context;
    (void)err;
    return status == HF_IO;
}

static void a_predicate_chooses_the_failures(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 2, .is_failure = is_io);
    make_calls(rig, HF_UNAVAILABLE, 2);
    make_calls(rig, HF_IO, 2);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
}

static void trials_that_hang_give_up_their_slots(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = add_half_open_breaker(rig);
    struct call hung[2];
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .takes_ms = HANGS},
           {.status = HF_UNAVAILABLE, .takes_ms = HANGS}, {.status = HF_OK});
    rig_start(rig, &hung[0]);
    rig_start(rig, &hung[1]);
    rig_pass(rig, 499);
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 1);

    rig_pass(rig, 1);
    make_calls(rig, HF_OK, 2);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);

    /* When they fail at last, that is old news. */
    rig_drain(rig);
    assert_int_equal(hung[1].status, HF_UNAVAILABLE);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
}

static void trials_that_are_cancelled_give_up_their_slots_and_do_not_count(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = add_half_open_breaker(rig);
    rig->work.effect = HF_WORK_WRITES;
    struct call trials[6];
    SCRIPT(rig, {.status = HF_OK, .takes_ms = HANGS});
    for (size_t i = 0; i < HF_COUNT_OF(trials); i++) {
        rig_start(rig, &trials[i]);
        rig_cancel(&trials[i]);
        assert_int_equal(trials[i].status, HF_OUTCOME_UNKNOWN);
        assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_HALF_OPEN);
    }
    make_calls(rig, HF_OK, 2);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_drain(rig);
}

static void slow_but_good_trials_close_it(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = add_half_open_breaker(rig);
    struct call trials[4];
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 800});
    for (size_t i = 0; i < HF_COUNT_OF(trials); i++) {
        rig_pass(rig, i == 2 ? 500 : 0);
        rig_start(rig, &trials[i]);
    }
    rig_pass(rig, 300);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_drain(rig);
}

static void a_straggler_from_before_the_outage_is_no_trial(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 2, .open_ms = 1000, .trials = 1);
    struct call straggler;
    struct call trial;
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 1500});
    rig_start(rig, &straggler);
    make_calls(rig, HF_UNAVAILABLE, 2);
    rig_pass(rig, 1000);
    SCRIPT(rig, {.status = HF_OK, .takes_ms = 900});
    rig_start(rig, &trial);
    rig_pass(rig, 500);
    assert_true(straggler.done);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_HALF_OPEN);
    rig_drain(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(it_opens_at_the_share_of_failures_and_refuses),
        BOTH_WAYS(only_failures_within_the_window_add_up),
        BOTH_WAYS(not_found_and_conflict_are_successes),
        BOTH_WAYS(a_failed_trial_opens_it_again),
        BOTH_WAYS(a_predicate_chooses_the_failures),
        BOTH_WAYS(trials_that_hang_give_up_their_slots),
        BOTH_WAYS(trials_that_are_cancelled_give_up_their_slots_and_do_not_count),
        ASYNCHRONOUS(slow_but_good_trials_close_it),
        ASYNCHRONOUS(a_straggler_from_before_the_outage_is_no_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
