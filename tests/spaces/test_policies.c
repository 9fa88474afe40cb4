/* SPACE.SET, SPACE.LIST and SPACE.REMOVE. */
#include "support.h"

static void options_are_read_as_people_write_them(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.LIST", "*0");
    expect(fixture,
           "space.set z: max-data '1 GiB' Evict LFU ttl 10m final-delete '2 hours' slack 1500ms",
           "+OK");
    expect(fixture, "SPACE.SET a:", "+OK");
    expect(fixture, "SPACE.LIST",
           "*2 %11 'prefix' 'a:' 'max_data' :0 'evict' 'none' 'ttl_ms' :0 'final_delete_ms' :0 "
           "'slack_ms' :0 'keys' :0 'data_size' :0 'measuring' :0 'evicted' :0 'dropped' :0 "
           "%11 'prefix' 'z:' 'max_data' :1073741824 'evict' 'lfu' 'ttl_ms' :600000 "
           "'final_delete_ms' :7200000 'slack_ms' :1500 'keys' :0 'data_size' :0 'measuring' :0 "
           "'evicted' :0 'dropped' :0");
}

static void an_option_that_is_left_out_keeps_its_value(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 1gb TTL 1m SLACK 1s", "+OK");
    expect(fixture, "SPACE.SET c: MAX-DATA 2kb TTL 0", "+OK");
    assert_int_equal(reported(fixture, "c:", "max_data"), 2000);
    assert_int_equal(reported(fixture, "c:", "ttl_ms"), 0);
    assert_int_equal(reported(fixture, "c:", "slack_ms"), 1000);
}

static void removing_a_space_leaves_its_keys_and_ends_its_rules(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 10", "+OK");
    expect(fixture, "SET c:1 1234567", "+OK");
    expect_unlogged(fixture, "SPACE.REMOVE c:1", ":0");
    expect(fixture, "SPACE.REMOVE c:", ":1");
    expect(fixture, "SET c:2 1234567", "+OK");
    expect(fixture, "DBSIZE", ":2");
    assert_int_equal(hf_txn_count(fixture_begin(fixture), HF_SHELF_SPACES), 0);
}

static void bad_options_change_nothing_and_are_explained(void **state)
{
    struct fixture *fixture = *state;
    expect_start(fixture, "SPACE.SET c: MAX-DATA lots", "-ERR MAX-DATA: ");
    expect_start(fixture, "SPACE.SET c: TTL 600", "-ERR TTL: ");
    expect_start(fixture, "SPACE.SET c: SLACK -1s", "-ERR SLACK: ");
    expect_error(fixture, "SPACE.SET c: TTL 4000d", HF_TOO_LARGE, "ERR TTL: the limit is 10 years");
    expect_error(fixture, "SPACE.SET c: EVICT fifo", HF_INVALID,
                 "ERR EVICT: expected lru, lfu, random or none, not 'fifo'");
    expect_error(fixture, "SPACE.SET c: TTL 1s TTL 2s", HF_INVALID, "ERR TTL is given twice");
    expect_error(fixture, "SPACE.SET c: TTL", HF_INVALID, "ERR TTL needs a value");
    expect_start(fixture, "SPACE.SET c: SIZE 1", "-ERR unknown option 'SIZE'");
    assert_int_equal(fixture->last.index, 0);
}

static void spaces_and_prefixes_are_bounded(void **state)
{
    struct fixture *fixture = *state;
    assert_string_equal(run(fixture, "SPACE.SET %0257d", 0),
                        "-ERR the prefix has 257 bytes; the limit is 256");
    for (int i = 0; i < 64; i++)
        assert_string_equal(run(fixture, "SPACE.SET %0256d", i), "+OK");
    expect_error(fixture, "SPACE.SET more", HF_TOO_LARGE,
                 "ERR there are 64 spaces already, which is the limit");
    assert_string_equal(run(fixture, "SPACE.SET %0256d TTL 1s", 63), "+OK");
    assert_string_equal(run(fixture, "SPACE.REMOVE %0256d", 7), ":1");
    expect(fixture, "SPACE.SET more", "+OK");
}

static void a_space_is_changed_only_by_a_request_of_its_own(void **state)
{
    struct fixture *fixture = *state;
    expect_start(fixture, "HF.BATCH 2 SPACE.SET c:", "-ERR");
    expect_start(fixture, "EVAL \"return redis.call('SPACE.SET', 'c:')\" 0", "-ERR");
    expect(fixture, "MULTI", "+OK");
    expect(fixture, "SPACE.REMOVE c:", "-ERR Command not allowed inside a transaction");
    assert_int_equal(hf_txn_count(fixture_begin(fixture), HF_SHELF_SPACES), 0);
}

static void the_longest_prefix_decides_alone(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET '' TTL 1s EVICT lru", "+OK");
    expect(fixture, "SPACE.SET c:pinned:", "+OK");
    expect(fixture, "SPACE.SET c: TTL 2s", "+OK");
    expect(fixture, "MSET '' v c v c: v c:pinned:1 v", "+OK");
    expect(fixture, "TTL ''", ":1");
    expect(fixture, "TTL c", ":1");
    expect(fixture, "TTL c:", ":2");
    expect(fixture, "TTL c:pinned:1", ":-1");
    expect(fixture, "CONFIG GET maxmemory-policy", "%1 'maxmemory-policy' 'allkeys-lru'");
}

static void policies_of_a_newer_format_are_refused(void **state)
{
    struct fixture *fixture = *state;
    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, HF_SHELF_SPACES, HF_LITERAL("policies"), HF_LITERAL("\x02"), HF_NO_DEADLINE);
    fixture_commit(fixture, txn);
    expect_start(fixture, "SPACE.SET c:", "-ERR the spaces are stored in a format");
    assert_int_equal(fixture->status, HF_INCOMPATIBLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(options_are_read_as_people_write_them),
        FIXTURE_TEST(an_option_that_is_left_out_keeps_its_value),
        FIXTURE_TEST(removing_a_space_leaves_its_keys_and_ends_its_rules),
        FIXTURE_TEST(bad_options_change_nothing_and_are_explained),
        FIXTURE_TEST(spaces_and_prefixes_are_bounded),
        FIXTURE_TEST(a_space_is_changed_only_by_a_request_of_its_own),
        FIXTURE_TEST(the_longest_prefix_decides_alone),
        FIXTURE_TEST(policies_of_a_newer_format_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
