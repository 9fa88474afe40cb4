/* What the commands of rate limits answer. A take gives:
 *     allowed, limit, remaining, retry after, reset, which */
#include "server/commands/limits/limit.h"
#include "tests/commands/fixture.h"

static void a_strict_limit_frees_each_grant_one_window_later(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "limit.take k 3/s", "*6 :1 :3 :2 :0 :1000 :0");
    pass_time(fixture, 400);
    expect(fixture, "limit.take k 3/s cost 2", "*6 :1 :3 :0 :0 :1000 :0");
    pass_time(fixture, 599);
    expect_unlogged(fixture, "limit.take k 3/s", "*6 :0 :3 :0 :1 :401 :0");
    expect_unlogged(fixture, "limit.take k 3/s cost 2", "*6 :0 :3 :0 :401 :401 :0");
    pass_time(fixture, 1);
    expect_unlogged(fixture, "limit.peek k 3/s", "*6 :1 :3 :1 :0 :400 :0");
    expect_unlogged(fixture, "limit.take k 3/s cost 0", "*6 :1 :3 :1 :0 :400 :0");
    expect(fixture, "LIMIT.TAKE k 3/1000ms", "*6 :1 :3 :0 :0 :1000 :0");
}

static void a_smooth_limit_refills_evenly_up_to_its_burst(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "limit.take k 3/s smooth burst 2", "*6 :1 :2 :1 :0 :334 :0");
    expect(fixture, "limit.take k 3/s burst 2 smooth", "*6 :1 :2 :0 :0 :667 :0");
    pass_time(fixture, 333);
    expect_unlogged(fixture, "limit.take k 3/s smooth burst 2", "*6 :0 :2 :0 :1 :334 :0");
    pass_time(fixture, 1);
    expect(fixture, "limit.take k 3/s smooth burst 2", "*6 :1 :2 :0 :0 :666 :0");
    expect(fixture, "limit.take other 1GB/d smooth cost 25MB",
           "*6 :1 :1000000000 :975000000 :0 :2160000 :0");
}

static void several_limits_are_taken_all_or_none(void **state)
{
    struct fixture *fixture = *state;
    const char *both = "limit.take ada 2/s and ada 3/m";
    expect(fixture, both, "*6 :1 :2 :1 :0 :1000 :0");
    expect(fixture, both, "*6 :1 :2 :0 :0 :1000 :0");
    expect_unlogged(fixture, both, "*6 :0 :2 :0 :1000 :1000 :0");
    pass_time(fixture, 1000);
    expect(fixture, both, "*6 :1 :3 :0 :0 :60000 :1");
    expect_unlogged(fixture, both, "*6 :0 :3 :0 :59000 :60000 :1");
    expect(fixture, "limit.peek ada 2/s", "*6 :1 :2 :1 :0 :1000 :0");
    expect(fixture, "limit.take and 10/s and up 1GB/d cost 400MB",
           "*6 :1 :1000000000 :600000000 :0 :86400000 :1");
    expect(fixture, "limit.reset ada 2/s and ada 3/m and ada 1/h", ":2");
    expect(fixture, both, "*6 :1 :2 :1 :0 :1000 :0");
}

static void a_cost_above_the_limit_is_never_allowed(void **state)
{
    struct fixture *fixture = *state;
    expect_unlogged(fixture, "limit.take k 5/s cost 6", "*6 :0 :5 :5 :-1 :0 :0");
    expect_unlogged(fixture, "limit.take j 9/s and k 5/s smooth burst 2 cost 3",
                    "*6 :0 :2 :2 :-1 :0 :1");
}

static void what_was_taken_counts_under_another_amount(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "limit.take k 5/h cost 4", "*6 :1 :5 :1 :0 :3600000 :0");
    expect(fixture, "limit.take k 2/h", "*6 :0 :2 :0 :3600000 :3600000 :0");
    expect(fixture, "limit.take k 500/h", "*6 :1 :500 :495 :0 :3600000 :0");

    expect(fixture, "limit.take k 10/s smooth cost 10", "*6 :1 :10 :0 :0 :1000 :0");
    expect(fixture, "limit.take k 1/s smooth", "*6 :0 :1 :0 :1000 :1000 :0");
    expect(fixture, "limit.take k 100/s smooth burst 10", "*6 :0 :10 :0 :10 :100 :0");
    expect(fixture, "limit.take k 1/s smooth burst 11", "*6 :1 :11 :0 :0 :11000 :0");
}

static void the_largest_numbers_do_not_overflow(void **state)
{
    struct fixture *fixture = *state;
#define MOST "9223372036854775807"
    for (int smooth = 0; smooth <= 1; smooth++) {
        const char *take = smooth ? "limit.take k " MOST "/36500d smooth cost " MOST
                                  : "limit.take k " MOST "/36500d cost " MOST;
        expect(fixture, take, "*6 :1 :" MOST " :0 :0 :3153600000000 :0");
        expect(fixture, take, "*6 :0 :" MOST " :0 :3153600000000 :3153600000000 :0");
    }
    expect(fixture, "limit.take k " MOST "/ms smooth burst 1", "*6 :1 :1 :0 :0 :1 :0");
    expect(fixture, "cl.throttle k 0 1 3153600000 " MOST, "*5 :1 :1 :1 :-1 :0");
    expect(fixture, "cl.throttle k 0 1 3153600000 -9223372036854775808", "*5 :0 :1 :1 :-1 :0");
}

static void mistakes_are_refused_and_take_nothing(void **state)
{
    struct fixture *fixture = *state;
    const struct {
        const char *command, *error;
    } mistakes[] = {
        {"limit.take a 1/s and k 10", "'10' is not a rate: write it like 10/s"},
        {"limit.take k 1/s cost -1", "'-1' is not an amount: write it like 5"},
        {"limit.take k 1/s cost", "syntax error at 'cost'"},
        {"limit.take k 1/s j 2/s", "syntax error at 'j'"},
        {"limit.take k 1/s and j", "AND must be followed by a key and a rate"},
        {"limit.take k 1/s burst 2", "BURST needs SMOOTH"},
        {"limit.take k 1/s smooth burst 0", "allows nothing"},
        {"limit.take k 1/d smooth burst 36501", "more than 36500 days"},
        {"limit.take k 1/m and j 1/m and k 5/60s", "limits 1 and 3 are the same"},
        {"cl.throttle k 1 0 1", "the count must be a whole number from 1"},
        {"cl.throttle k 1 1 0", "the period must be"},
        {"cl.throttle k x 1 1", "max_burst must be"},
        {"cl.throttle k 9223372036854775806 1 1", "more than 36500 days"},
        {"cl.throttle k 1 1 1 1 1", "wrong number of arguments"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(mistakes); i++) {
        assert_contains(run(fixture, "%s", mistakes[i].command), mistakes[i].error);
        assert_int_equal(fixture->status, HF_INVALID);
    }
    assert_int_equal(fixture->last.index, 0);
}

static void keys_and_limits_are_counted_up_to_their_bounds(void **state)
{
    struct fixture *fixture = *state;
    int most = HF_LIMIT_KEY_LIMIT;
    assert_contains(run(fixture, "limit.take %0*d 1/s", most, 0), "*6 :1");
    assert_contains(run(fixture, "limit.take %0*d 1/s", most + 1, 0), "the most is 4096");
    assert_string_equal(run(fixture, "del %0*d", most + 1, 0), ":0");
    expect(fixture, "limit.take '' 1/s", "*6 :1 :1 :0 :0 :1000 :0");

    struct hf_buffer more = {0};
    for (int i = 2; i <= 16; i++)
        hf_buffer_printf(&more, " and k 1/%ds", i);
    hf_put_u8(&more, '\0');
    assert_contains(run(fixture, "limit.take k 1/s%s and j 1/s", hf_buffer_data(&more)),
                    "at most 16 limits");
    assert_contains(run(fixture, "limit.take k 1/s%s", hf_buffer_data(&more)), "*6 :1");
    hf_buffer_free(&more);
}

static void limits_outlast_a_flush_and_expire_by_themselves(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "limit.take k 1/s and k 1/s smooth");
    run(fixture, "cl.throttle k 0 1 1");
    run(fixture, "flushall");
    expect(fixture, "limit.take k 1/s", "*6 :0 :1 :0 :1000 :1000 :0");

    pass_time(fixture, 1001);
    struct hf_txn *txn = fixture_begin(fixture);
    assert_int_equal(hf_txn_sweep(txn, NULL).expired, 3);
    fixture_commit(fixture, txn);
    assert_int_equal(hf_store_data_size(fixture->store), 0);
}

static void a_newer_record_is_refused(void **state)
{
    struct fixture *fixture = *state;
    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, HF_SHELF_LIMITS, HF_LITERAL("\1\1\0\0\0\0\0\0\0k"), HF_LITERAL("\2\0\0\0\0\0"),
               HF_NO_DEADLINE);
    fixture_commit(fixture, txn);
    expect_error(fixture, "limit.take k 1/ms", HF_INCOMPATIBLE,
                 "ERR the limit was stored by a newer holdfast: upgrade this member");
}

/* It answers: limited, limit, remaining, retry after, reset. */
static void a_throttle_answers_as_redis_cell_does(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "cl.throttle user123 15 30 60 1", "*5 :0 :16 :15 :-1 :2");
    expect_unlogged(fixture, "cl.throttle user123 15 30 60 17", "*5 :1 :16 :15 :-1 :2");
    expect(fixture, "cl.throttle user123 15 30 60 15", "*5 :0 :16 :0 :-1 :32");
    pass_time(fixture, 500);
    expect_unlogged(fixture, "cl.throttle user123 15 30 60", "*5 :1 :16 :0 :2 :32");
    pass_time(fixture, 4000);
    expect_unlogged(fixture, "cl.throttle user123 15 30 60 0", "*5 :0 :16 :2 :-1 :28");
    expect(fixture, "cl.throttle user123 15 30 60 -3", "*5 :0 :16 :5 :-1 :22");
    /* The state is a time, which another rate reads as another count. */
    expect(fixture, "cl.throttle user123 29 1 1", "*5 :0 :30 :7 :-1 :23");

    run(fixture, "select 1");
    expect(fixture, "del user123", ":0");
    run(fixture, "select 0");
    expect(fixture, "del user123", ":1");
    expect(fixture, "cl.throttle user123 15 30 60", "*5 :0 :16 :15 :-1 :2");
    expect(fixture, "cl.throttle shut -1 30 60", "*5 :1 :0 :0 :-1 :0");
}

static void a_take_is_part_of_a_batch_or_a_script(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "set text a");
    assert_contains(run(fixture, "hf.batch 3 limit.take k 1/s 2 incr text"), "not an integer");
    expect(fixture, "hf.batch 3 limit.take k 1/s 3 limit.take k 1/s",
           "*2 *6 :1 :1 :0 :0 :1000 :0 *6 :0 :1 :0 :1000 :1000 :0");
    expect(fixture, "eval \"return redis.call('limit.take', 'k', '1/s')[4]\" 0", ":1000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_strict_limit_frees_each_grant_one_window_later),
        FIXTURE_TEST(a_smooth_limit_refills_evenly_up_to_its_burst),
        FIXTURE_TEST(several_limits_are_taken_all_or_none),
        FIXTURE_TEST(a_cost_above_the_limit_is_never_allowed),
        FIXTURE_TEST(what_was_taken_counts_under_another_amount),
        FIXTURE_TEST(the_largest_numbers_do_not_overflow),
        FIXTURE_TEST(mistakes_are_refused_and_take_nothing),
        FIXTURE_TEST(keys_and_limits_are_counted_up_to_their_bounds),
        FIXTURE_TEST(limits_outlast_a_flush_and_expire_by_themselves),
        FIXTURE_TEST(a_newer_record_is_refused),
        FIXTURE_TEST(a_throttle_answers_as_redis_cell_does),
        FIXTURE_TEST(a_take_is_part_of_a_batch_or_a_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
