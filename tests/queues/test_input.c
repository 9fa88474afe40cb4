/* Bad words, limits, and records that this release cannot read. */
#include <ctype.h>

#include "support.h"

static void expect_refusal(struct fixture *fixture, enum hf_status status, const char *part)
{
    assert_contains(hf_buffer_data(&fixture->reply), part);
    assert_int_equal(fixture->status, status);
}

static void a_bad_word_is_named_and_changes_nothing(void **state)
{
    static const struct {
        const char *command;
        enum hf_status status;
        const char *part;
    } cases[] = {
        {"QUEUE.PUT \"\" a", HF_INVALID, "name may not be empty"},
        {"QUEUE.TAKE :dead", HF_INVALID, "name may not be empty"},
        {"QUEUE.PUT \"q\\r\" a", HF_INVALID, "control character"},
        {"QUEUE.PUT q:dead a", HF_INVALID, "only through 'q'"},
        {"QUEUE.DELETE q:dead", HF_INVALID, "only through 'q'"},
        {"QUEUE.CONFIG q:dead LEASE 5", HF_INVALID, "only through 'q'"},
        {"QUEUE.PUT q a b", HF_INVALID, "syntax error"},
        {"QUEUE.PUT q a DELAY -1", HF_INVALID, "the delay, in milliseconds, must be"},
        {"QUEUE.PUTMANY q a b", HF_INVALID, "the delay, in milliseconds, must be"},
        {"QUEUE.TAKE q LEASE 0", HF_INVALID, "from 1 to 86400000"},
        {"QUEUE.TAKE q COUNT 1001", HF_TOO_LARGE, "from 1 to 1000"},
        {"QUEUE.TAKE q WAIT 5 COUNT 2", HF_INVALID, "WAIT and its time must come last"},
        {"QUEUE.TAKE q LEASE", HF_INVALID, "syntax error"},
        {"QUEUE.ACK q 3-1-1", HF_INVALID, "not its id"},
        {"QUEUE.ACKMANY q 1-0123456789abcdef 1-0x23456789abcdef", HF_INVALID, "invalid receipt"},
        {"QUEUE.CONFIG q LEASE 5 MAXSIZE lots", HF_INVALID, "MAXSIZE"},
        {"QUEUE.CONFIG q MAXLENGTH", HF_INVALID, "and then its value"},
        {"QUEUE.LIST a b", HF_INVALID, "syntax error"},
        {"HF.BATCH 4 QUEUE.TAKE q WAIT 5", HF_INVALID, "cannot wait in a batch"},
    };
    struct fixture *fixture = *state;
    run(fixture, "QUEUE.PUT q a");
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        run(fixture, "%s", cases[i].command);
        expect_refusal(fixture, cases[i].status, cases[i].part);
        assert_int_equal(fixture->last.index, 1);
    }
}

static void a_receipt_may_come_in_capitals_and_with_a_line_end(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "queue.put q a delay 0");
    struct text receipt = expect_take(fixture, "q lease 10 count 1", "a", 1).receipt;
    for (char *letter = receipt.chars; *letter != '\0'; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    assert_string_equal(run(fixture, "QUEUE.ACK q \" %s\\r\\n\"", receipt.chars), "+OK");
}

static void sizes_are_taken_up_to_their_limits(void **state)
{
    struct fixture *fixture = *state;
    run_with_filler(fixture, "QUEUE.PUT", 200, "a");
    assert_int_equal(fixture->status, HF_OK);
    run_with_filler(fixture, "QUEUE.PUT", 201, "a");
    expect_refusal(fixture, HF_TOO_LARGE, "the limit is 200");
    run_with_filler(fixture, "QUEUE.PUT q", 16 * HF_MIB - 64, NULL);
    assert_int_equal(fixture->status, HF_OK);
    run_with_filler(fixture, "QUEUE.PUT q", 16 * HF_MIB - 63, NULL);
    expect_refusal(fixture, HF_TOO_LARGE, "a message has 16777153 bytes");
    fixture->host.value_limit = 3;
    run(fixture, "QUEUE.PUTMANY q 0 one three");
    expect_refusal(fixture, HF_TOO_LARGE, "the limit is 3");
    expect_counts(fixture, "q", "1 0 0 0");

    expect(fixture, "QUEUE.PUT empty \"\"", "'3-3-1'");
    expect(fixture, "QUEUE.PEEK empty", "*1 *3 '3-3-1' '' :0");
}

static void the_number_of_queues_is_limited(void **state)
{
    struct fixture *fixture = *state;
    fixture->host.run_limit_ms = 60000;
    for (int i = 0; i < 16384; i++)
        run(fixture, "QUEUE.CONFIG q%d LEASE 1", i);
    assert_contains(run(fixture, "QUEUE.LIST"), "*16384 'q0' 'q1' 'q10' ");
    run(fixture, "QUEUE.PUT another a");
    expect_refusal(fixture, HF_FULL, "there are 16384 queues");
    run(fixture, "QUEUE.PUT q7 a");
    expect_take(fixture, "q7", "a", 1);
}

static void a_queue_of_a_newer_format_is_refused_and_can_be_deleted(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "QUEUE.PUT q a");
    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, HF_SHELF_DELIVERIES, HF_LITERAL("hq"), HF_LITERAL("\2"), HF_NO_DEADLINE);
    fixture_commit(fixture, txn);

    static const char *const commands[] = {"PUT q a", "TAKE q WAIT 5", "STATS q", "PEEK q",
                                           "CONFIG q LEASE 5"};
    for (size_t i = 0; i < HF_COUNT_OF(commands); i++) {
        run(fixture, "QUEUE.%s", commands[i]);
        expect_refusal(fixture, HF_INCOMPATIBLE, "of a format newer than 1");
        assert_int_equal(fixture->hope.topic, 0);
        assert_int_equal(fixture->last.index, 2);
    }
    expect(fixture, "QUEUE.DELETE q", ":1");
    assert_int_equal(hf_store_data_size(fixture->store), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_bad_word_is_named_and_changes_nothing),
        FIXTURE_TEST(a_receipt_may_come_in_capitals_and_with_a_line_end),
        FIXTURE_TEST(sizes_are_taken_up_to_their_limits),
        FIXTURE_TEST(the_number_of_queues_is_limited),
        FIXTURE_TEST(a_queue_of_a_newer_format_is_refused_and_can_be_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
