/* What the policies make of a callee that is well, but sheds load. */
#include "tests/resilience/rig.h"

#define SHED(ms) ((struct step){.status = HF_REFUSED, .retry_after_ms = (ms), .shed = true})

static void each_refusal_doubles_the_retry_after(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = 9, .delay_ms = 2, .max_delay_ms = 2);
    SCRIPT(rig, SHED(100));
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 100);
    assert_int_equal(rig->attempts, 9);
    for (size_t i = 1; i < 9; i++) {
        uint64_t asked_ms = i < 5 ? 100 << (i - 1) : 1600;
        assert_in_range(rig->attempt_ms[i] - rig->attempt_ms[i - 1], asked_ms,
                        asked_ms + asked_ms / 4 + 3);
    }
}

static void lasting_overload_adds_only_the_budgets_share(void **state)
{
    enum {
        CALLS = 1000,
        BUDGET = 50,
        PERCENT = 10
    };
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = HF_UNLIMITED, .delay_ms = 1, .max_delay_ms = 1,
        .budget = BUDGET, .budget_percent = PERCENT, .budget_per_second = 100000);
    SCRIPT(rig, SHED(0));
    for (int i = 0; i < CALLS; i++)
        assert_int_equal(rig_call(rig).status, HF_REFUSED);
    uint64_t earned = CALLS * PERCENT / 100 + rig_now_ms(rig) / 100;
    assert_in_range(rig->attempts, CALLS + BUDGET, CALLS + BUDGET + earned);
}

static void overload_leaves_the_budget_for_outages(void **state)
{
    struct rig *rig = *state;
    ADD(rig, retry, .max_attempts = HF_UNLIMITED, .delay_ms = 1, .max_delay_ms = 1, .budget = 3);
    SCRIPT(rig, SHED(0));
    assert_int_equal(rig_call(rig).status, HF_REFUSED);
    assert_int_equal(rig->last_event.kind, HF_ON_BUDGET_EXHAUSTED);
    const struct step outage = {.status = HF_UNAVAILABLE};
    SCRIPT(rig, outage, outage, outage, {.status = HF_OK});
    assert_int_equal(rig_call(rig).status, HF_OK);
}

static void a_breaker_counts_it_neither_way(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 2);
    ADD(rig, retry, .max_attempts = 2);
    SCRIPT(rig, SHED(1));
    for (int i = 0; i < 20; i++)
        assert_int_equal(rig_call(rig).status, HF_REFUSED);
    assert_int_equal(rig->attempts, 40);

    SCRIPT(rig, SHED(1), {.status = HF_UNAVAILABLE});
    rig_call(rig);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_CLOSED);
    rig_call(rig);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
}

static bool is_refusal(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)context, (void)err;
    return status == HF_REFUSED;
}

static void a_breakers_predicate_may_count_it(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *breaker = ADD(rig, breaker, .min_calls = 1, .is_failure = is_refusal);
    SCRIPT(rig, SHED(1));
    rig_call(rig);
    assert_int_equal(hf_breaker_state(breaker), HF_BREAKER_OPEN);
}

static void no_hedge_follows_it(void **state)
{
    struct rig *rig = *state;
    ADD(rig, hedging, .max_attempts = 3, .delay_ms = 100);
    SCRIPT(rig, {.takes_ms = 900}, SHED(10), {.status = HF_OK});
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_OK);
    assert_int_equal(call.done_ms, 900);
    assert_int_equal(rig->attempts, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(each_refusal_doubles_the_retry_after),
        BOTH_WAYS(lasting_overload_adds_only_the_budgets_share),
        BOTH_WAYS(overload_leaves_the_budget_for_outages),
        BOTH_WAYS(a_breaker_counts_it_neither_way),
        BOTH_WAYS(a_breakers_predicate_may_count_it),
        ASYNCHRONOUS(no_hedge_follows_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
