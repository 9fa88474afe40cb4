/* What only the asynchronous API has: many calls at once, limits, cancelling and closing. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/client/driver.h"

#define KEY hf_text("key")
#define WAIT_A_MINUTE                                                                              \
    (&(struct hf_wait_options){.size = sizeof(struct hf_wait_options), .wait_ms = 60000})

struct request {
    struct hf_op *op;
    unsigned callbacks;
    enum hf_status status;
    int64_t number;
    uint64_t token;
    struct driver *closes; /* From its callback. */
};

static void note(void *context, enum hf_status status, const struct hf_error *err)
{
    struct request *request = context;
    request->callbacks++;
    request->status = status;
    assert_int_equal(status == HF_OK, err->message[0] == '\0');
    if (request->closes != NULL) {
        hf_async_close(request->closes->async);
        request->closes->async = NULL;
    }
}

static void start(struct driver *driver, struct request *request, struct hf_op *op)
{
    request->op = op;
    assert_int_equal(hf_op_start(driver->async, op, note, request, NULL), HF_OK);
}

static void start_read(struct driver *driver, struct request *request)
{
    start(driver, request, hf_ttl_op(KEY, NULL, &request->number));
}

static void start_write(struct driver *driver, struct request *request)
{
    start(driver, request, hf_increment_op(KEY, 1, NULL, &request->number));
}

static void start_wait(struct driver *driver, struct request *request)
{
    start(driver, request, hf_lock_acquire_op(KEY, 5, WAIT_A_MINUTE, &request->token));
}

static void run_until_sent(struct driver *driver, struct mock *member, size_t requests)
{
    while (mock_seen(member).requests < requests)
        uv_run(&driver->loop, UV_RUN_ONCE);
}

static void assert_ended(const struct request *request, enum hf_status status)
{
    assert_int_equal(request->callbacks, 1);
    assert_int_equal(request->status, status);
}

static void thousands_of_calls_share_one_connection(void **state)
{
    enum {
        CALLS = 3000
    };
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}));
    driver_open(driver, mock_client(member, NULL, PATIENT));
    struct request *requests = hf_alloc(CALLS * sizeof(*requests));
    for (size_t i = 0; i < CALLS; i++)
        (i % 2 == 0 ? start_read : start_write)(driver, &requests[i]);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < CALLS; i++) {
        assert_ended(&requests[i], HF_OK);
        assert_int_equal(requests[i].number, 7);
    }
    assert_int_equal(mock_seen(member).connections, 1);
    free(requests);
    driver_finish(driver, member, NULL);
}

static void a_full_async_refuses_at_once(void **state)
{
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}));
    driver_open(driver, mock_client(member, NULL, PATIENT));
    hf_async_close(driver->async);
    struct hf_async_options options = {.size = sizeof(options), .call_limit = 2, .byte_limit = 64};
    assert_int_equal(hf_async_open(driver->client, &driver->loop, &options, &driver->async, NULL),
                     HF_OK);
    const char zeros[64] = {0};
    struct request requests[3] = {0};
    struct hf_error err;
    struct hf_op *op = hf_delete_op(hf_slice_of(zeros, 64), NULL);
    assert_int_equal(hf_op_start(driver->async, op, note, &requests[2], &err), HF_TOO_LARGE);

    start_read(driver, &requests[0]);
    op = hf_delete_op(hf_slice_of(zeros, 48), NULL);
    assert_int_equal(hf_op_start(driver->async, op, note, &requests[2], &err), HF_REFUSED);
    assert_contains(err.message, "byte_limit");

    start_read(driver, &requests[1]);
    op = hf_ping_op(NULL);
    assert_int_equal(hf_op_start(driver->async, op, note, &requests[2], &err), HF_REFUSED);
    assert_contains(err.message, "call_limit");
    assert_true(err.retry_after_ms > 0);

    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_int_equal(requests[2].callbacks, 0);
    start_read(driver, &requests[2]);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_ended(&requests[2], HF_OK);
    driver_finish(driver, member, NULL);
}

static void a_bad_argument_fails_the_start_and_an_empty_batch_calls_back(void **state)
{
    struct mock *member = MOCK(.welcome = MOCK_REFUSES);
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(driver_run(*state, hf_expire_op(KEY, 0, NULL), NULL), HF_INVALID);
    struct hf_batch *empty = hf_batch_create();
    struct hf_batch_results *results;
    struct hf_op *op = hf_batch_run_op(empty, NULL, &results);
    hf_batch_free(empty);
    assert_int_equal(driver_run(*state, op, NULL), HF_OK);
    assert_int_equal(results->count, 0);
    hf_batch_results_free(results);
    driver_finish(*state, member, NULL);
}

static void a_cancelled_write_says_whether_it_may_have_applied(void **state)
{
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_STAY_SILENT}));
    driver_open(driver, mock_client(member, NULL, PATIENT));
    struct request read = {0};
    struct request sent = {0};
    struct request unsent = {0};
    start_read(driver, &read);
    start_write(driver, &sent);
    run_until_sent(driver, member, 2);
    start_write(driver, &unsent);

    hf_op_cancel(read.op);
    hf_op_cancel(sent.op);
    hf_op_cancel(unsent.op);
    hf_op_cancel(unsent.op);
    assert_int_equal(read.callbacks + sent.callbacks + unsent.callbacks, 0);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_ended(&read, HF_CANCELLED);
    assert_ended(&sent, HF_OUTCOME_UNKNOWN);
    assert_ended(&unsent, HF_CANCELLED);
    driver_close(driver);
    mock_wait_closed(member, 1);
    assert_int_equal(mock_seen(member).requests, 2);
    mock_stop(member);
}

static void a_cancelled_calls_answer_goes_to_nobody(void **state)
{
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.delay_ms = 200, .values = ":1"}, {.values = ":2"}));
    driver_open(driver, mock_client(member, NULL, PATIENT));
    struct request first = {0};
    struct request second = {0};
    start_read(driver, &first);
    run_until_sent(driver, member, 1);
    if (first.callbacks == 0)
        hf_op_cancel(first.op);
    start_read(driver, &second);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_int_equal(first.number, first.status == HF_OK);
    assert_int_equal(second.number, 2);
    assert_int_equal(mock_seen(member).connections, 1);
    driver_finish(driver, member, NULL);
}

static void waits_have_connections_of_their_own_and_queue_for_them(void **state)
{
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_STAY_SILENT}, {.values = ":7"}));
    struct hf_client_options options = PATIENT;
    options.connections = 1;
    driver_open(driver, mock_client(member, NULL, options));
    struct request first = {0};
    struct request second = {0};
    struct request read = {0};
    start_wait(driver, &first);
    start_wait(driver, &second);
    run_until_sent(driver, member, 1);
    start_read(driver, &read);
    while (read.callbacks == 0)
        uv_run(&driver->loop, UV_RUN_ONCE);
    assert_int_equal(mock_seen(member).requests, 2);

    hf_op_cancel(first.op);
    mock_wait_closed(member, 1);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_ended(&second, HF_OK);
    driver_finish(driver, member, NULL);
}

static void a_callback_may_close_the_async_with_calls_in_flight(void **state)
{
    struct driver *driver = *state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}, {.act = MOCK_STAY_SILENT}));
    driver_open(driver, mock_client(member, NULL, PATIENT));
    struct request requests[3] = {{.closes = driver}};
    start_read(driver, &requests[0]);
    start_read(driver, &requests[1]);
    start_write(driver, &requests[2]);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_ended(&requests[0], HF_OK);
    assert_ended(&requests[1], HF_CANCELLED);
    assert_ended(&requests[2], HF_OUTCOME_UNKNOWN);
    driver_finish(driver, member, NULL);
}

static void close_client(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)err;
    struct driver *driver = context;
    assert_int_equal(status, HF_CANCELLED);
    hf_client_close(driver->client);
    driver->client = NULL;
}

/* The member's greeting, which calls for the client's password, is on its way meanwhile. */
static void the_client_may_be_closed_as_soon_as_the_last_call_has_ended(void **state)
{
    struct driver *driver = *state;
    for (int in_callback = 0; in_callback < 2; in_callback++) {
        struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_STAY_SILENT}));
        struct hf_client_options options = PATIENT;
        options.password = hf_text("sesame");
        driver_open(driver, mock_client(member, NULL, options));
        struct request request = {.op = hf_ping_op(NULL)};
        if (in_callback)
            assert_int_equal(hf_op_start(driver->async, request.op, close_client, driver, NULL),
                             HF_OK);
        else
            start(driver, &request, request.op);
        while (mock_seen(member).connections == 0)
            uv_run(&driver->loop, UV_RUN_NOWAIT);

        if (!in_callback) {
            hf_op_cancel(request.op);
            uv_run(&driver->loop, UV_RUN_DEFAULT);
        }
        hf_async_close(driver->async);
        driver->async = NULL;
        if (!in_callback)
            close_client(driver, request.status, NULL);
        while (driver->client != NULL)
            uv_run(&driver->loop, UV_RUN_NOWAIT);
        mock_wait_closed(member, 1); /* Without another pass of the loop. */
        driver_finish(driver, member, NULL);
    }
}

static void a_hedge_goes_to_another_member_and_wins(void **state)
{
    struct hf_policy *hedging;
    assert_int_equal(hf_hedging_create(NULL, NULL, &hedging, NULL), HF_OK);
    struct hf_client_options options = PATIENT;
    options.policies = &hedging;
    options.policy_count = 1;
    struct mock *slow = MOCK(MOCK_STEPS({.act = MOCK_STAY_SILENT}));
    struct mock *quick = MOCK(MOCK_STEPS({.values = ":7"}));
    driver_open(*state, mock_client(slow, quick, options));
    hf_policy_free(hedging);

    struct request request = {0};
    uint64_t start_us = hf_clock_us();
    start_read(*state, &request);
    uv_run(&((struct driver *)*state)->loop, UV_RUN_DEFAULT);
    assert_true(hf_clock_us() - start_us < PATIENT.silence_ms / 3 * HF_US_PER_MS);
    assert_ended(&request, HF_OK);
    assert_int_equal(mock_seen(quick).requests, 1);
    driver_finish(*state, slow, quick);
}

/* The sanitizers judge this one too. */
static void every_call_ends_once_whenever_it_is_cancelled_or_closed(void **state)
{
    struct driver *driver = *state;
    void (*const starters[])(struct driver *, struct request *) = {start_read, start_write,
                                                                   start_wait};
    for (uint64_t seed = 1; seed <= 60; seed++) {
        uint64_t prng = seed;
        struct mock *flaky = MOCK(MOCK_STEPS({.values = ":7"}, {.code = HF_UNAVAILABLE},
                                             {.values = ":7"}, {.act = MOCK_CLOSE}));
        struct mock *steady = MOCK(MOCK_STEPS({.values = ":7"}));
        struct hf_client_options options = PATIENT;
        options.connections = 2;
        driver_open(driver, mock_client(flaky, steady, options));
        struct request requests[40] = {0};
        size_t count = hf_prng_between(&prng, 1, HF_COUNT_OF(requests));
        for (size_t i = 0; i < count; i++) {
            starters[hf_prng_between(&prng, 0, 2)](driver, &requests[i]);
            struct request *victim = &requests[hf_prng_between(&prng, 0, i)];
            if (hf_prng_between(&prng, 0, 2) == 0 && victim->callbacks == 0)
                hf_op_cancel(victim->op);
            for (uint64_t passes = hf_prng_between(&prng, 0, 3); passes > 0; passes--)
                uv_run(&driver->loop, UV_RUN_ONCE);
        }
        driver_finish(driver, flaky, steady);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(requests[i].callbacks, 1);
            assert_int_equal(requests[i].number + requests[i].token,
                             requests[i].status == HF_OK ? 7 : 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thousands_of_calls_share_one_connection),
        cmocka_unit_test(a_full_async_refuses_at_once),
        cmocka_unit_test(a_bad_argument_fails_the_start_and_an_empty_batch_calls_back),
        cmocka_unit_test(a_cancelled_write_says_whether_it_may_have_applied),
        cmocka_unit_test(a_cancelled_calls_answer_goes_to_nobody),
        cmocka_unit_test(waits_have_connections_of_their_own_and_queue_for_them),
        cmocka_unit_test(a_callback_may_close_the_async_with_calls_in_flight),
        cmocka_unit_test(the_client_may_be_closed_as_soon_as_the_last_call_has_ended),
        cmocka_unit_test(a_hedge_goes_to_another_member_and_wins),
        cmocka_unit_test(every_call_ends_once_whenever_it_is_cancelled_or_closed),
    };
    return cmocka_run_group_tests(tests, driver_set_up_async, driver_tear_down);
}
