/* The HF.* commands on versions, counters and batches. */
#include <stdlib.h>

#include "base/memory.h"
#include "fixture.h"

static void a_version_names_the_write_that_set_the_value(void **state)
{
    struct fixture *f = *state;
    expect(f, "HF.GET k", "nil");
    expect(f, "HF.SET k one PX 500", "'3.1'");
    expect(f, "PEXPIRE k 800", ":1");
    expect(f, "HF.GET k", "*3 'one' '3.1' :800");
    f->last.epoch = 4;
    expect(f, "HF.SET k two KEEPTTL IFVERSION 3.1", "'4.3'");
    expect(f, "HF.GET k", "*3 'two' '4.3' :800");
    expect(f, "HF.SET k three", "'4.4'");
    expect(f, "HF.GET k", "*3 'three' '4.4' :-1");
}

static void a_false_condition_is_a_conflict(void **state)
{
    struct fixture *f = *state;
    expect_error(f, "HF.SET k v XX", HF_CONFLICT, "CONFLICT the key does not exist");
    expect_error(f, "HF.SET k v IFVERSION 0.0", HF_CONFLICT, "CONFLICT the key does not exist");
    expect(f, "HF.CHECK k NX", "+OK");
    expect(f, "HF.SET k v NX", "'3.1'");
    expect_error(f, "HF.SET k w NX", HF_CONFLICT, "CONFLICT the key exists");
    expect_error(f, "HF.CHECK k IFVERSION 2.1", HF_CONFLICT, "CONFLICT the key has version 3.1");
    expect_error(f, "HF.DEL k IFVERSION 3.2", HF_CONFLICT, "CONFLICT the key has version 3.1");
    expect(f, "HF.DEL k IFVERSION 3.1", ":1");
    expect_error(f, "HF.DEL k IFVERSION 3.1", HF_CONFLICT, "CONFLICT the key does not exist");
    expect(f, "HF.DEL k", ":0");
}

static void malformed_options_are_invalid(void **state)
{
    struct fixture *f = *state;
    static const char *const unparsable[] = {
        "HF.SET k v NX XX",
        "HF.SET k v PX",
        "HF.SET k v PX 1 KEEPTTL",
        "HF.SET k v KEEPTTL PX 1",
        "HF.SET k v EX 1",
        "HF.SET k v IFVERSION",
        "HF.DEL k NX",
        "HF.CHECK k NX NX",
        "HF.INCR k 1 PX",
    };
    for (size_t i = 0; i < HF_COUNT_OF(unparsable); i++)
        expect_error(f, unparsable[i], HF_INVALID, "ERR syntax error");

    static const char *const versions[] = {"''", "3", "3.", ".1", "3.1.1", "3.-1"};
    for (size_t i = 0; i < HF_COUNT_OF(versions); i++)
        assert_contains(run(f, "HF.CHECK k IFVERSION %s", versions[i]), "-ERR invalid version");
    expect_error(f, "HF.SET k v PX 0", HF_INVALID, "ERR invalid expire time in 'hf.set' command");
}

static void a_counter_gets_its_deadline_when_it_is_created(void **state)
{
    struct fixture *f = *state;
    expect(f, "HF.INCR hits 2 PX 1000", ":2");
    pass_time(f, 600);
    expect(f, "HF.INCR hits -5 PX 1000", ":-3");
    expect(f, "PTTL hits", ":400");
    pass_time(f, 600);
    expect(f, "HF.INCR hits 1", ":1");
    expect(f, "PTTL hits", ":-1");
}

static void a_batch_sees_its_own_writes_and_is_one_entry(void **state)
{
    struct fixture *f = *state;
    expect(f, "HF.BATCH 3 HF.CHECK a NX 3 HF.SET a 1 2 INCR a 3 RENAME a b 3 MGET a b 1 DBSIZE",
           "*6 +OK '3.1' :2 +OK *2 nil '2' :1");
    assert_int_equal(f->last.index, 1);
    expect(f, "HF.BATCH 2 KEYS * 1 FLUSHDB 3 SET c 1 2 GET b", "*4 *1 'b' +OK +OK nil");
    expect(f, "HF.BATCH 2 SELECT 1 3 SET c 2 2 SELECT 0 2 GET c 2 SELECT 1 2 GET c",
           "*6 +OK +OK +OK '1' +OK '2'");
    expect(f, "GET c", "'1'");
    expect(f, "KEYS *", "*1 'c'");
}

static void the_first_error_undoes_a_batch(void **state)
{
    struct fixture *f = *state;
    expect(f, "SET a text", "+OK");
    expect_error(f, "HF.BATCH 3 SET b 1 3 HF.CHECK a NX 2 INCR a", HF_CONFLICT,
                 "CONFLICT the key exists (command 2 of the batch)");
    expect_error(f, "HF.BATCH 1 FLUSHALL 3 SET a x 2 INCR a", HF_INVALID,
                 "ERR value is not an integer or out of range (command 3 of the batch)");
    expect(f, "MGET a b", "*2 'text' nil");
}

static void a_batch_holds_only_whole_data_commands(void **state)
{
    struct fixture *f = *state;
    static const char *const refusals[][2] = {
        {"0 GET", "number of a command's words"},
        {"3 GET a", "number of a command's words"},
        {"18446744073709551615 GET", "number of a command's words"},
        {"GET a", "number of a command's words"},
        {"1 GET", "wrong number of arguments for 'get'"},
        {"1 NOPE", "unknown command 'NOPE'"},
        {"1 QUIT", "'quit' is not allowed in a batch"},
        {"3 HF.BATCH 1 DBSIZE", "'hf.batch' is not allowed in a batch"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(refusals); i++) {
        const char *reply = run(f, "HF.BATCH 3 SET a 1 %s", refusals[i][0]);
        assert_contains(reply, refusals[i][1]);
        assert_contains(reply, "(command 2 of the batch)");
        assert_int_equal(f->status, HF_INVALID);
    }
    assert_int_equal(f->last.index, 0);
}

static void a_batch_that_runs_too_long_is_stopped(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < 1000; i++)
        run(f, "SET %0300d v", i);

    /* 80,000 walks over 1,000 keys would take minutes. */
    const size_t count = 1 + 3 * 80000;
    const struct hf_slice walk[] = {HF_LITERAL("2"), HF_LITERAL("KEYS"), HF_LITERAL("*x")};
    struct hf_slice *words = hf_alloc(count * sizeof(*words));
    words[0] = HF_LITERAL("HF.BATCH");
    for (size_t i = 1; i < count; i++)
        words[i] = walk[(i - 1) % 3];
    assert_contains(run_words(f, words, count), "was stopped at its limit of 200 ms");
    assert_int_equal(f->status, HF_TOO_LARGE);
    free(words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_version_names_the_write_that_set_the_value),
        FIXTURE_TEST(a_false_condition_is_a_conflict),
        FIXTURE_TEST(malformed_options_are_invalid),
        FIXTURE_TEST(a_counter_gets_its_deadline_when_it_is_created),
        FIXTURE_TEST(a_batch_sees_its_own_writes_and_is_one_entry),
        FIXTURE_TEST(the_first_error_undoes_a_batch),
        FIXTURE_TEST(a_batch_holds_only_whole_data_commands),
        FIXTURE_TEST(a_batch_that_runs_too_long_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
