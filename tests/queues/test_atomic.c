/* Queue commands together with other writes: all of them, or none. */
#include "support.h"

#define CHECKOUT "HF.BATCH 6 SESSION.UPDATE" A "IFVERSION %s DEL cart 3 QUEUE.PUT orders pears"

static void a_checkout_empties_the_cart_and_queues_the_order_or_does_neither(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SESSION.CREATE FIELDS cart pears" A, "+OK");
    run(fixture, "QUEUE.CONFIG orders MAXLENGTH 1");
    run(fixture, "QUEUE.PUT orders earlier");
    uint64_t index = fixture->last.index;
    assert_contains(run(fixture, CHECKOUT, "3.1"), "OOM the queue is full");
    assert_int_equal(fixture->last.index, index);

    expect(fixture, "QUEUE.PURGE orders", ":1");
    assert_contains(run(fixture, CHECKOUT, "2.9"), "CONFLICT");
    expect_counts(fixture, "orders", "0 0 0 0");
    assert_contains(run(fixture, "SESSION.GET" A), "pears");

    assert_string_equal(run(fixture, CHECKOUT, "3.1"), "*2 *2 '3.5' *0 '3-5-3'");
    assert_null(strstr(run(fixture, "SESSION.GET" A), "pears"));
    expect_take(fixture, "orders", "pears", 1);
}

static void a_batch_that_finds_its_session_overdue_logs_that_end_alone(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SESSION.CREATE IDLE 1000" A, "+OK");
    pass_time(fixture, 5000);
    assert_contains(
        run(fixture, "HF.BATCH 3 QUEUE.PUT orders x 2 SESSION.TOUCH" A "4 SESSION.SET" A "f v"),
        NO_SESSION);
    assert_int_equal(shelf_count(fixture, HF_SHELF_SESSIONS), 0);
    expect(fixture, "QUEUE.LIST", "*0");
}

static void a_script_does_not_keep_a_batch_whose_session_is_gone(void **state)
{
    struct fixture *fixture = *state;
    assert_contains(
        run(fixture, "HF.BATCH 3 QUEUE.PUT orders x 3 EVAL \"return 1\" 0 4 SESSION.SET" A "f v"),
        NO_SESSION);
    assert_int_equal(fixture->last.index, 0);
}

/* The reply to a forwarded batch is logged, and the word after a misspelt name may be an id. */
static void a_batch_quotes_no_argument_of_an_unknown_command(void **state)
{
    const char *reply = run(*state, "HF.BATCH 2 SESION.END an-id");
    assert_contains(reply, "unknown command 'SESION.END'");
    assert_null(strstr(reply, "an-id"));
}

static void each_id_in_a_batch_is_found_and_none_is_queued_in_a_transaction(void **state)
{
    struct fixture *fixture = *state;
    static const char *const texts[] = {"HF.BATCH",    "2",  "session.get", "id",          "2",
                                        "GET",         "k",  "1",           "SESSION.END", "2",
                                        "SESSION.END", "id", "9",           "GET"};
    struct hf_slice at[HF_COUNT_OF(texts)];
    for (size_t i = 0; i < HF_COUNT_OF(texts); i++)
        at[i] = hf_slice_of_text(texts[i]);
    struct hf_words words = {at, HF_COUNT_OF(at)};
    const struct hf_command *batch = hf_command_admit(words, true, NULL);
    size_t place = 0;
    assert_int_equal(hf_command_next_id(batch, words, &place), 3);
    assert_int_equal(hf_command_next_id(batch, words, &place), 11);
    assert_int_equal(hf_command_next_id(batch, words, &place), 0);

    expect(fixture, "MULTI", "+OK");
    expect(fixture, "HF.BATCH 2 SESSION.END" A, "-ERR Command not allowed inside a transaction");
}

static void a_script_cannot_outlive_a_refused_put_or_a_stale_receipt(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "SET cart pears");
    run(fixture, "QUEUE.CONFIG orders MAXSIZE 10");
    const char *script = "EVAL \"redis.call('del', 'cart') redis.pcall(unpack(ARGV)) return 1\" 0";
    assert_contains(run(fixture, "%s QUEUE.PUT orders pears", script), "-OOM the queue is full");
    assert_int_equal(fixture->status, HF_FULL);
    assert_string_equal(run(fixture, "%s QUEUE.ACK orders 1-0123456789abcdef", script), "-" STALE);
    expect(fixture, "GET cart", "'pears'");

    assert_string_equal(run(fixture, "%s QUEUE.PUT other pears", script), ":1");
    expect(fixture, "GET cart", "nil");
    expect_take(fixture, "other", "pears", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_checkout_empties_the_cart_and_queues_the_order_or_does_neither),
        FIXTURE_TEST(a_batch_that_finds_its_session_overdue_logs_that_end_alone),
        FIXTURE_TEST(a_script_does_not_keep_a_batch_whose_session_is_gone),
        FIXTURE_TEST(a_batch_quotes_no_argument_of_an_unknown_command),
        FIXTURE_TEST(each_id_in_a_batch_is_found_and_none_is_queued_in_a_transaction),
        FIXTURE_TEST(a_script_cannot_outlive_a_refused_put_or_a_stale_receipt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
