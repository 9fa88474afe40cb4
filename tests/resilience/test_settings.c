/* A caller need not zero padding, so a field that was later put there would hold garbage. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include <holdfast/resilience.h>
#pragma GCC diagnostic pop

#include "tests/resilience/rig.h"

#define assert_refused(status, field)                                                              \
    do {                                                                                           \
        assert_int_equal((status), HF_INVALID);                                                    \
        assert_contains(err.message, field);                                                       \
    } while (0)

#define assert_setting_refused(kind, field, ...)                                                   \
    do {                                                                                           \
        struct hf_policy *policy = (struct hf_policy *)&err;                                       \
        assert_refused(                                                                            \
            hf_##kind##_create(OPTIONS(kind, .field = __VA_ARGS__), NULL, &policy, &err), #field); \
        assert_null(policy);                                                                       \
    } while (0)

static void a_bad_setting_is_named(void **state)
{
    (void)state;
    struct hf_error err;
    assert_setting_refused(retry, delay_ms, 11, .max_delay_ms = 10);
    assert_setting_refused(breaker, failure_percent, 101);
    assert_setting_refused(breaker, trials, 65);
    assert_setting_refused(breaker, trial_ms, HF_NEVER);
    assert_setting_refused(fallback, reserved, 1);
    assert_setting_refused(hedging, max_attempts, 1);
    assert_setting_refused(hedging, max_attempts, 9);
    assert_setting_refused(hedging, delay_ms, HF_NEVER);
    assert_setting_refused(limit, max_running, HF_UNLIMITED);
    assert_setting_refused(limit, max_queued, HF_UNLIMITED);
    assert_setting_refused(cache, max_bytes, 16);
    assert_setting_refused(cache, ttl_ms, HF_NEVER);
    assert_setting_refused(cache, stale_ms, HF_NEVER);
}

static void a_bad_name_or_clock_is_named(void **state)
{
    struct rig *rig = *state;
    struct hf_error err;
    struct hf_policy *policy;
    char name[65] = {0};
    memset(name, 'x', 64);
    assert_refused(hf_retry_create(NULL, OPTIONS(policy, .name = name), &policy, &err), "name");
    rig->clock.stop_timer = NULL;
    assert_refused(hf_retry_create(NULL, &rig->common, &policy, &err), "clock.stop_timer");
    rig->clock.size = 0;
    assert_refused(hf_retry_create(NULL, &rig->common, &policy, &err), "clock: ");
}

static void check_name(struct rig *rig, const struct hf_policy_event *event)
{
    (void)rig;
    assert_string_equal(event->name, "pay?ments");
}

static void a_name_appears_in_events_and_messages_as_plain_text(void **state)
{
    struct rig *rig = *state;
    rig->common.name = "pay\nments";
    rig->on_event = check_name;
    ADD(rig, breaker, .min_calls = 1);
    SCRIPT(rig, {.status = HF_UNAVAILABLE});
    rig_call(rig);
    assert_contains(rig_call(rig).err.message, "pay?ments: ");
}

static void options_from_another_release_are_read_or_refused(void **state)
{
    (void)state;
    struct hf_error err;
    struct hf_policy *policy;
    struct {
        struct hf_timeout_options known;
        uint64_t newer;
    } options = {0};
    assert_refused(hf_timeout_create(&options.known, NULL, &policy, &err), "size");
    options.known.size = sizeof(options);
    assert_int_equal(hf_timeout_create(&options.known, NULL, &policy, &err), HF_OK);
    hf_policy_free(policy);
    options.newer = 1;
    assert_int_equal(hf_timeout_create(&options.known, NULL, &policy, &err), HF_INCOMPATIBLE);
}

static void a_bad_pipeline_is_refused(void **state)
{
    struct rig *rig = *state;
    struct hf_error err;
    struct hf_pipeline *pipeline;
    struct hf_policy *list[17] = {ADD(rig, hedging, .max_attempts = 8)};
    assert_refused(hf_pipeline_create(list, 17, &pipeline, &err), "count");
    assert_refused(hf_pipeline_create(list, 2, &pipeline, &err), "policies[1] is NULL");
    list[1] = list[0];
    assert_refused(hf_pipeline_create(list, 2, &pipeline, &err), "policies[1] repeats");
    list[1] = ADD(rig, hedging, .max_attempts = 8);
    list[2] = ADD(rig, hedging);
    assert_refused(hf_pipeline_create(list, 3, &pipeline, &err), "max_attempts");
    rig->common.clock = NULL;
    list[1] = ADD(rig, retry);
    assert_refused(hf_pipeline_create(list, 2, &pipeline, &err), "clock");
    assert_null(pipeline);
}

static void bad_work_is_refused_before_it_runs(void **state)
{
    struct rig *rig = *state;
    struct hf_error err;
    assert_int_equal(hf_pipeline_create(NULL, 0, &rig->pipeline, &err), HF_OK);
    static const struct {
        struct hf_work work;
        const char *field;
    } cases[] = {
        {{.effect = 4}, "effect"},
        {{.timeout_ms = HF_NEVER}, "timeout_ms"},
        {{.wait_ms = HF_NEVER}, "wait_ms"},
        {{.cache_key = {"a", 1}}, "copy_result"},
        {{.cache_key = {NULL, 1}}, "cache_key has"},
        {{0}, "is NULL"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct hf_work work = cases[i].work;
        work.size = sizeof(work);
        assert_refused(hf_pipeline_run(rig->pipeline, &work, NULL, &err), cases[i].field);
        assert_refused(hf_pipeline_start(rig->pipeline, &rig->loop, &work, NULL, NULL, &err),
                       cases[i].field);
    }
    assert_refused(hf_pipeline_start(rig->pipeline, NULL, &rig->work, NULL, NULL, &err), "loop");
    assert_refused(hf_pipeline_start(rig->pipeline, &rig->loop, &rig->work, NULL, NULL, &err),
                   "done");
    hf_run_cancel(NULL);
    assert_int_equal(rig->attempts, 0);
}

static void functions_of_one_kind_leave_other_policies_alone(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *timeout = ADD(rig, timeout);
    hf_cache_invalidate(timeout, 1);
    hf_cache_clear(timeout);
    hf_cache_serve_until(timeout, 0);
    assert_int_equal(hf_breaker_state(timeout), HF_BREAKER_CLOSED);
    assert_int_equal(rig_call(rig).status, HF_OK);
    assert_int_equal(rig->last_left_ms, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_setting_is_named),
        BLOCKING(a_bad_name_or_clock_is_named),
        BLOCKING(a_name_appears_in_events_and_messages_as_plain_text),
        cmocka_unit_test(options_from_another_release_are_read_or_refused),
        BLOCKING(a_bad_pipeline_is_refused),
        BLOCKING(bad_work_is_refused_before_it_runs),
        BLOCKING(functions_of_one_kind_leave_other_policies_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
