/* Get or compute when the group fails it, and when it is cancelled. */
#include "tests/client/driver.h"
#include "tests/client_sessions/calls.h"

#define KEY hf_text("key")
#define COMPUTE(...) OPTIONS(hf_compute_options, .timeout_ms = 30000, __VA_ARGS__)
#define WITH_STALE COMPUTE(.ttl_ms = 1000, .stale_ms = 1000)

#define MISSING                                                                                    \
    {                                                                                              \
        .values = "_"                                                                              \
    }
#define STALE                                                                                      \
    {                                                                                              \
        .values = "*3 $old $1.2 :999"                                                              \
    }
#define GRANTED                                                                                    \
    {                                                                                              \
        .values = ":5"                                                                             \
    }
#define STORED                                                                                     \
    {                                                                                              \
        .values = "*2 +OK $1.3"                                                                    \
    }
#define RELEASED                                                                                   \
    {                                                                                              \
        .values = "+OK"                                                                            \
    }
#define SHED                                                                                       \
    {                                                                                              \
        .code = HF_REFUSED, .retry_after_ms = 50000                                                \
    }
#define FULL                                                                                       \
    {                                                                                              \
        .code = HF_FULL                                                                            \
    }

struct call {
    struct hf_op *op;
    struct hf_cached *cached;
    enum hf_status computes; /* What the computation ends with. */
    bool defers;
    struct hf_computation *pending;
    int runs;
    int callbacks;
    enum hf_status status;
};

static void compute(void *context, struct hf_slice key, struct hf_computation *computation)
{
    struct call *call = context;
    assert_slice_equal(key, KEY);
    call->runs++;
    if (call->defers)
        call->pending = computation;
    else
        hf_computation_finish(computation, call->computes, hf_text("new"), NULL);
}

struct story {
    struct mock_script script; /* Each of its steps is asked for, and no more. */
    const struct hf_compute_options *options;
    enum hf_status computes;
    enum hf_status status;
    enum hf_origin origin;
    enum hf_status setback;
};

static void tell(struct driver *driver, struct story story)
{
    struct mock *member = mock_start(story.script);
    driver_open(driver, mock_client(member, NULL, PATIENT));
    struct call call = {.computes = story.computes};
    struct hf_error err;
    assert_status(driver_run(driver,
                             hf_get_or_compute_op(KEY, compute, &call, story.options, &call.cached),
                             &err),
                  story.status);
    assert_int_equal(mock_seen(member).requests, story.script.step_count);
    assert_int_equal(call.runs, story.origin == HF_ORIGIN_COMPUTED || story.computes != HF_OK);
    assert_int_equal(call.cached != NULL, story.status == HF_OK);
    if (call.cached != NULL) {
        assert_text(call.cached->value, story.origin == HF_ORIGIN_COMPUTED ? "new" : "old");
        assert_int_equal(call.cached->origin, story.origin);
        assert_int_equal(call.cached->setback, story.setback);
    }
    hf_cached_free(call.cached);
    driver_finish(driver, member, NULL);
}

#define TELL(...) tell(*state, (struct story){__VA_ARGS__})

static void without_a_lease_the_caller_computes_alone_unless_it_needs_one(void **state)
{
    TELL({MOCK_STEPS(SHED)}, .origin = HF_ORIGIN_COMPUTED, .setback = HF_REFUSED);
    TELL({MOCK_STEPS(MISSING, FULL)}, .origin = HF_ORIGIN_COMPUTED, .setback = HF_FULL);
    TELL({MOCK_STEPS(SHED)}, COMPUTE(.needs_lease = 1), .status = HF_REFUSED);
    TELL({MOCK_STEPS(MISSING, FULL)}, COMPUTE(.needs_lease = 1), .status = HF_FULL);
    TELL({.welcome = MOCK_REFUSES}, OPTIONS(hf_compute_options, .timeout_ms = 20),
         .origin = HF_ORIGIN_COMPUTED, .setback = HF_UNAVAILABLE);
}

static void a_stale_value_stands_in_for_a_lease(void **state)
{
    TELL({MOCK_STEPS(STALE, SHED)}, WITH_STALE, .origin = HF_ORIGIN_STALE, .setback = HF_REFUSED);
    TELL({MOCK_STEPS(STALE, FULL)}, WITH_STALE, .origin = HF_ORIGIN_STALE, .setback = HF_FULL);
}

static void a_mistake_is_not_computed_around(void **state)
{
    TELL({MOCK_STEPS({.code = HF_INVALID})}, .status = HF_INVALID);
    TELL({MOCK_STEPS(STALE, {.code = HF_DENIED})}, WITH_STALE, .status = HF_DENIED);
    TELL({0}, COMPUTE(.stale_ms = 1), .status = HF_INVALID);
    TELL({0}, COMPUTE(.lease_ms = UINT64_MAX), .status = HF_INVALID);
}

static void what_no_longer_exists_is_not_served_stale(void **state)
{
    TELL({MOCK_STEPS(STALE, GRANTED, RELEASED)}, WITH_STALE, .computes = HF_NOT_FOUND,
         .status = HF_NOT_FOUND);
}

static void a_value_that_is_evicted_at_once_is_computed_again(void **state)
{
    TELL({MOCK_STEPS(MISSING, MISSING, MISSING, GRANTED, STORED)}, .origin = HF_ORIGIN_COMPUTED);
}

static void a_blocking_computation_must_finish(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS(MISSING, GRANTED, RELEASED));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct call call = {.defers = true};
    struct hf_error err;
    assert_status(hf_get_or_compute(client, KEY, compute, &call, NULL, &call.cached, &err),
                  HF_INVALID);
    assert_non_null(strstr(mock_seen(member).words, "LOCK.RELEASE"));
    mock_finish(client, member, NULL);
}

/* ---- On a loop ---- */

static void note(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)err;
    struct call *call = context;
    call->callbacks++;
    call->status = status;
}

static void start(struct driver *driver, struct mock *member, struct call *call)
{
    driver->is_async = true;
    driver_open(driver, mock_client(member, NULL, PATIENT));
    call->op = hf_get_or_compute_op(KEY, compute, call, NULL, &call->cached);
    assert_int_equal(hf_op_start(driver->async, call->op, note, call, NULL), HF_OK);
}

static void assert_ends(struct driver *driver, struct call *call, enum hf_status status)
{
    assert_int_equal(call->callbacks, 0);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_int_equal(call->callbacks, 1);
    assert_int_equal(call->status, status);
    hf_cached_free(call->cached);
}

static void a_call_is_cancelled_at_any_request(void **state)
{
    (void)state;
    const struct mock_step steps[] = {MISSING, {.code = HF_CONFLICT}, {.act = MOCK_STAY_SILENT}};
    for (size_t sent = 0; sent <= HF_COUNT_OF(steps); sent++) {
        struct mock *member = MOCK(.steps = steps, .step_count = HF_COUNT_OF(steps));
        struct driver driver;
        struct call call = {0};
        start(&driver, member, &call);
        while (mock_seen(member).requests < sent)
            uv_run(&driver.loop, UV_RUN_NOWAIT);
        hf_op_cancel(call.op);
        assert_ends(&driver, &call, HF_CANCELLED);
        assert_int_equal(call.runs, 0);
        driver_finish(&driver, member, NULL);
    }
}

static void a_computation_outlasts_a_cancellation_and_a_close(void **state)
{
    (void)state;
    for (int closes = 0; closes < 2; closes++) {
        struct mock *member = MOCK(MOCK_STEPS(MISSING, GRANTED, STORED));
        struct driver driver;
        struct call call = {.defers = true};
        start(&driver, member, &call);
        while (call.pending == NULL)
            uv_run(&driver.loop, UV_RUN_ONCE);
        hf_op_cancel(call.op);
        if (closes) {
            hf_async_close(driver.async);
            driver.async = NULL;
        }
        assert_int_not_equal(uv_run(&driver.loop, UV_RUN_NOWAIT), 0);
        hf_computation_finish(call.pending, HF_OK, hf_text("new"), NULL);
        assert_ends(&driver, &call, HF_OK);
        assert_int_equal(mock_seen(member).requests, closes ? 2 : 3); /* Others wait for it. */
        driver_finish(&driver, member, NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_lease_the_caller_computes_alone_unless_it_needs_one),
        cmocka_unit_test(a_stale_value_stands_in_for_a_lease),
        cmocka_unit_test(a_mistake_is_not_computed_around),
        cmocka_unit_test(what_no_longer_exists_is_not_served_stale),
        cmocka_unit_test(a_value_that_is_evicted_at_once_is_computed_again),
    };
    const struct CMUnitTest one_way[] = {
        cmocka_unit_test(a_blocking_computation_must_finish),
        cmocka_unit_test(a_call_is_cancelled_at_any_request),
        cmocka_unit_test(a_computation_outlasts_a_cancellation_and_a_close),
    };
    return DRIVER_RUN_BOTH_WAYS(tests) + cmocka_run_group_tests(one_way, NULL, NULL);
}
