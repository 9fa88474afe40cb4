/* What workers and operators see, and what it costs. */
#include "server/resp/resp.h"
#include "support.h"

static void a_lapsed_message_keeps_its_place_until_it_is_a_dead_letter(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "QUEUE.CONFIG q MAXATTEMPTS 2 LEASE 100",
           "%4 'max-length' :10000000 'max-size' :0 'max-attempts' :2 'lease-ms' :100");
    expect(fixture, "QUEUE.PUTMANY q 0 a b", "*2 '3-2-1' '3-2-3'");
    struct taken first = expect_take(fixture, "q", "a", 1);
    pass_time(fixture, 99);
    expect_counts(fixture, "q", "1 0 1 0");
    pass_time(fixture, 1);
    assert_string_equal(run(fixture, "QUEUE.ACK q %s", first.receipt.chars), "-" STALE);
    assert_string_equal(expect_take(fixture, "q", "a", 2).id.chars, "3-2-1");
    assert_string_equal(run(fixture, "QUEUE.ACK q %s", first.receipt.chars), "-" STALE);

    pass_time(fixture, 100);
    expect(fixture, "QUEUE.PEEK q:dead COUNT 5", "*1 *3 '3-2-1' 'a' :2");
    expect_counts(fixture, "q", "1 0 0 1");
    expect(fixture, "QUEUE.REDRIVE q", ":1");
    expect_take(fixture, "q", "b", 1);
    expect_take(fixture, "q", "a", 1);
}

static void a_delayed_message_joins_the_back_when_it_is_due(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "QUEUE.PUT q late DELAY 50");
    expect(fixture, "QUEUE.TAKE q", "*0");
    pass_time(fixture, 49);
    run(fixture, "QUEUE.PUT q before");
    pass_time(fixture, 2);
    run(fixture, "QUEUE.PUT q after");
    expect_take(fixture, "q", "before", 1);
    expect_take(fixture, "q", "late", 1);
    expect_take(fixture, "q", "after", 1);
}

static void a_waiting_take_hopes_for_the_first_delay_or_lease_to_end(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "QUEUE.TAKE q WAIT 1000", "*0");
    assert_int_not_equal(fixture->hope.topic, 0);
    assert_int_equal(fixture->hope.retry_at_ms, 0);
    assert_int_equal(fixture->last.index, 0);

    run(fixture, "QUEUE.PUT q a DELAY 700");
    expect(fixture, "QUEUE.TAKE q WAIT 1000", "*0");
    assert_int_equal(fixture->hope.retry_at_ms, fixture->now_ms + 700);
    run(fixture, "QUEUE.PUT q b");
    expect_take(fixture, "q LEASE 300 WAIT 1000", "b", 1);
    assert_int_equal(fixture->hope.topic, 0);
    expect(fixture, "QUEUE.TAKE q:dead WAIT 1000", "*0");
    assert_int_equal(fixture->hope.retry_at_ms, fixture->now_ms + 300);
}

static void a_receipt_is_good_for_one_queue_and_one_history(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "HF.BATCH 3 QUEUE.PUT q a 3 QUEUE.PUT other a");
    struct hf_position before = fixture->last;
    struct taken lost = expect_take(fixture, "q", "a", 1);
    expect_take(fixture, "other", "a", 1);
    assert_string_equal(run(fixture, "QUEUE.ACK other %s", lost.receipt.chars), "-" STALE);

    /* As after a failover in async mode: the same take at the same index, in the next epoch. */
    fixture->last.index = hf_store_roll_back(fixture->store, before.index);
    if (fixture->last.index == 0)
        run(fixture, "HF.BATCH 3 QUEUE.PUT q a 3 QUEUE.PUT other a");
    fixture->last.epoch++;
    struct taken again = expect_take(fixture, "q", "a", 1);
    assert_int_equal(fixture->last.index, before.index + 1);
    assert_string_equal(run(fixture, "QUEUE.ACKMANY q %s %s %s", lost.receipt.chars,
                            again.receipt.chars, again.receipt.chars),
                        "*3 :0 :1 :0");
}

static void deleting_a_queue_leaves_nothing_and_reuses_nothing(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "QUEUE.PUTMANY q 0 a b");
    run(fixture, "QUEUE.CONFIG orders MAXSIZE 1KiB");
    struct taken old = expect_take(fixture, "q", "a", 1);
    expect(fixture, "FLUSHALL", "+OK");
    expect(fixture, "QUEUE.LIST", "*2 'orders' 'q'");
    expect(fixture, "QUEUE.LIST o", "*1 'orders'");
    expect(fixture, "QUEUE.DELETE q", ":1");
    expect(fixture, "QUEUE.DELETE q", ":0");
    expect(fixture, "QUEUE.DELETE orders", ":1");
    expect_counts(fixture, "q", "0 0 0 0");
    expect(fixture, "QUEUE.LIST", "*0");
    assert_int_equal(hf_store_data_size(fixture->store), 0);
    assert_int_equal(shelf_count(fixture, HF_SHELF_DELIVERIES), 0);

    run(fixture, "QUEUE.PUT q a");
    assert_string_not_equal(expect_take(fixture, "q", "a", 1).id.chars, old.id.chars);
    assert_string_equal(run(fixture, "QUEUE.ACK q %s", old.receipt.chars), "-" STALE);
}

static void only_puts_add_to_what_the_quota_counts(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "QUEUE.PUTMANY q 0 a b");
    uint64_t size = hf_store_data_size(fixture->store);
    run(fixture, "QUEUE.CONFIG q MAXATTEMPTS 1");
    run(fixture, "QUEUE.NACK q %s", expect_take(fixture, "q", "a", 1).receipt.chars);
    expect(fixture, "QUEUE.REDRIVE q", ":1");
    struct taken taken = expect_take(fixture, "q COUNT 1", "a", 1);
    assert_int_equal(hf_store_data_size(fixture->store), size);
    run(fixture, "QUEUE.ACK q %s", taken.receipt.chars);
    assert_true(hf_store_data_size(fixture->store) < size);
}

static void put_thousands(struct fixture *fixture, size_t thousands, const char *delay_ms)
{
    struct hf_slice words[1003] = {HF_LITERAL("QUEUE.PUTMANY"), HF_LITERAL("q"),
                                   hf_slice_of_text(delay_ms)};
    for (size_t i = 3; i < HF_COUNT_OF(words); i++)
        words[i] = HF_LITERAL("m");
    for (size_t i = 0; i < thousands; i++)
        assert_contains(run_words(fixture, words, HF_COUNT_OF(words)), "*1000 ");
}

/* How many bytes of effects a take makes. */
static size_t weigh_take(struct fixture *fixture)
{
    const struct hf_slice words[] = {HF_LITERAL("QUEUE.TAKE"), HF_LITERAL("q")};
    struct hf_buffer out = {0};
    struct hf_reply reply = {.encoder = &hf_resp_encoder, .dialect = HF_DIALECT_RESP2, .out = &out};
    struct hf_call call = {.words = {words, HF_COUNT_OF(words)},
                           .reply = &reply,
                           .host = &fixture->host,
                           .txn = fixture_begin(fixture),
                           .now_ms = fixture->now_ms};
    hf_command_run(hf_command_admit(call.words, true, &reply), &call);
    assert_true(hf_slice_starts_with(hf_buffer_view(&out), HF_LITERAL("*1\r\n")));
    hf_buffer_free(&out);
    return hf_txn_effects(call.txn).size;
}

static void a_take_writes_little_however_many_are_delayed_or_leased(void **state)
{
    struct fixture *fixture = *state;
    put_thousands(fixture, 40, "10");
    put_thousands(fixture, 40, "100000");
    pass_time(fixture, 10);
    for (size_t i = 0; i < 35; i++)
        run(fixture, "QUEUE.TAKE q COUNT 999");
    expect_counts(fixture, "q", "5035 40000 34965 0");
    assert_in_range(weigh_take(fixture), 1, 600);

    /* One command ends a thousand leases at most, and still counts them all. */
    pass_time(fixture, 30000);
    assert_in_range(weigh_take(fixture), 1, 600 * 1000);
    expect_counts(fixture, "q", "40000 40000 0 0");
}

static void a_take_stops_once_it_has_a_mebibyte(void **state)
{
    struct fixture *fixture = *state;
    for (size_t i = 0; i < 3; i++)
        run_with_filler(fixture, "QUEUE.PUT q", HF_MIB / 2, NULL);
    assert_memory_equal(run(fixture, "QUEUE.TAKE q COUNT 3"), "*2 ", 3);
    expect_counts(fixture, "q", "1 0 2 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_lapsed_message_keeps_its_place_until_it_is_a_dead_letter),
        FIXTURE_TEST(a_delayed_message_joins_the_back_when_it_is_due),
        FIXTURE_TEST(a_waiting_take_hopes_for_the_first_delay_or_lease_to_end),
        FIXTURE_TEST(a_receipt_is_good_for_one_queue_and_one_history),
        FIXTURE_TEST(deleting_a_queue_leaves_nothing_and_reuses_nothing),
        FIXTURE_TEST(only_puts_add_to_what_the_quota_counts),
        FIXTURE_TEST(a_take_writes_little_however_many_are_delayed_or_leased),
        FIXTURE_TEST(a_take_stops_once_it_has_a_mebibyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
