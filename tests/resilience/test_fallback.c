#include "tests/resilience/rig.h"

static void it_stands_in_only_when_nothing_was_applied(void **state)
{
    struct rig *rig = *state;
    ADD(rig, fallback);
    rig->work.effect = HF_WORK_WRITES;
    for (enum hf_status status = HF_NOT_FOUND; status <= HF_CANCELLED; status++) {
        SCRIPT(rig, {.status = status});
        struct call call = rig_call(rig);
        if (status == HF_UNAVAILABLE || status == HF_REFUSED) {
            assert_int_equal(call.value, FALLBACK_VALUE);
            assert_int_equal(rig->last_event.status, status);
        } else {
            assert_int_equal(call.status, status);
        }
    }
    assert_int_equal(rig->events[HF_ON_FALLBACK], 2);
}

static bool has_nothing(void *context, enum hf_status status, void **result)
{
    (void)context;
    (void)status;
    (void)result;
    return false;
}

static void with_nothing_to_offer_the_outage_stands(void **state)
{
    struct rig *rig = *state;
    ADD(rig, fallback);
    SCRIPT(rig, {.status = HF_REFUSED, .retry_after_ms = 70});
    rig->work.fallback = has_nothing;
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 70);

    rig->work.fallback = NULL;
    assert_int_equal(rig_call(rig).status, HF_REFUSED);
    assert_int_equal(rig->events[HF_ON_FALLBACK], 0);
}

static void an_earlier_unknown_outcome_is_not_hidden(void **state)
{
    struct rig *rig = *state;
    ADD(rig, fallback);
    ADD(rig, retry);
    rig->work.effect = HF_WORK_REPEATABLE;
    SCRIPT(rig, {.status = HF_OUTCOME_UNKNOWN}, {.status = HF_UNAVAILABLE});
    assert_int_equal(rig_call(rig).status, HF_OUTCOME_UNKNOWN);
}

static bool is_denied(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)context;
    (void)err;
    return status == HF_DENIED;
}

static void a_predicate_chooses_the_failures(void **state)
{
    struct rig *rig = *state;
    ADD(rig, fallback, .applies = is_denied);
    SCRIPT(rig, {.status = HF_DENIED}, {.status = HF_UNAVAILABLE});
    assert_int_equal(rig_call(rig).value, FALLBACK_VALUE);
    assert_int_equal(rig_call(rig).status, HF_UNAVAILABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(it_stands_in_only_when_nothing_was_applied),
        BOTH_WAYS(with_nothing_to_offer_the_outage_stands),
        BOTH_WAYS(an_earlier_unknown_outcome_is_not_hidden),
        BOTH_WAYS(a_predicate_chooses_the_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
