/* Edits to a session's fields, their conditions and their limits. */
#include "proto/session_limits.h"
#include "tests/sessions/support.h"

static void edits_apply_in_order_and_leave_other_fields_alone(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE FIELDS b 1 d keep f 7" A, "+OK");
    expect(f,
           "SESSION.UPDATE" A "INCR z 2 SET b 10 INCR b 5 DEL f INCR f -3 INCR z 2 SET a x DEL a",
           "*2 '3.2' *4 :2 :15 :-3 :4");
    assert_contains(run(f, "SESSION.GET" A), "%4 'b' '15' 'd' 'keep' 'f' '-3' 'z' '4'");
    expect(f, "SESSION.SET" A "\"\" empty dd \"\"", "'3.3'");
    expect(f, "SESSION.DEL" A "z b b missing f", ":3");
    assert_contains(run(f, "SESSION.GET" A), "%3 '' 'empty' 'd' 'keep' 'dd' ''");
    expect(f, "SESSION.UPDATE" A "CLEAR INCR d 1", "*2 '3.5' *1 :1");
    assert_contains(run(f, "SESSION.GET" A), "%1 'd' '1'");
}

static void a_save_from_an_old_version_is_a_conflict(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE FIELDS a 1" A, "+OK");
    expect(f, "SESSION.UPDATE" A "IFVERSION 3.1", "*2 '3.1' *0");
    expect(f, "SESSION.SET" A "b 2", "'3.2'");
    expect_error(f, "SESSION.SAVE" A "3.1 c 3", HF_CONFLICT,
                 "CONFLICT the session has version 3.2");
    expect_error(f, "SESSION.UPDATE" A "IFVERSION 2.2 DEL a", HF_CONFLICT,
                 "CONFLICT the session has version 3.2");
    expect(f, "SESSION.SAVE" A "3.2 c 3", "'3.3'");
    assert_contains(run(f, "SESSION.GET" A), "%1 'c' '3'");
    expect(f, "SESSION.SAVE" A "3.3", "'3.4'");
    assert_contains(run(f, "SESSION.GET" A), "'fields' %0");
}

static void one_bad_edit_stops_them_all(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE FIELDS most 9223372036854775807 word w" A, "+OK");
    expect_error(f, "SESSION.UPDATE" A "SET a 1 INCR word 1", HF_INVALID,
                 "ERR the field's value is not an integer");
    expect_error(f, "SESSION.UPDATE" A "SET a 1 INCR most 1", HF_INVALID,
                 "ERR increment or decrement would overflow");
    expect_error(f, "SESSION.UPDATE" A "SET a 1 INCR n one", HF_INVALID,
                 "ERR value is not an integer or out of range");
    expect_error(f, "SESSION.UPDATE" A "DEL a DEL b SET", HF_INVALID, "ERR syntax error");
    expect_error(f, "SESSION.UPDATE" A "SET", HF_INVALID, "ERR syntax error");
    expect_error(f, "SESSION.UPDATE" A "DEL a CLEAR", HF_INVALID, "ERR syntax error");
    expect_error(f, "SESSION.SET" A "a 1 b", HF_INVALID, "ERR the last field has no value");
    expect_error(f, "SESSION.SAVE" A "a 1", HF_INVALID,
                 "ERR invalid version: expected EPOCH.INDEX, such as 3.1042");
}

static void the_limit_on_fields_is_for_the_end_result(void **state)
{
    struct fixture *f = *state;
    struct hf_buffer pairs = {0};
    for (int i = 0; i < HF_FIELD_COUNT_LIMIT; i++)
        hf_buffer_printf(&pairs, " f%d %d", i, i);
    int length = (int)hf_buffer_size(&pairs);
    assert_string_equal(run(f, "SESSION.CREATE FIELDS%.*s" A, length, hf_buffer_data(&pairs)),
                        "+OK");
    assert_string_equal(run(f, "SESSION.GET" A "FIELDS%.*s", length, hf_buffer_data(&pairs)),
                        "-ERR FIELDS names 2048 fields; the limit is 1024");
    hf_buffer_free(&pairs);

    expect_error(f, "SESSION.SET" A "extra 1", HF_TOO_LARGE,
                 "ERR the session would have 1025 fields; the limit is 1024");
    expect(f, "SESSION.UPDATE" A "SET extra 1 DEL f999", "*2 '3.2' *0");
    assert_contains(run(f, "SESSION.GET" A "FIELDS f1023 f999 extra"),
                    "%2 'extra' '1' 'f1023' '1023'");
}

static void sizes_are_refused_one_byte_past_their_limits(void **state)
{
    struct fixture *f = *state;
    assert_string_equal(run_with_filler(f, "SESSION.CREATE USER", 257, A),
                        "-ERR a user's name has 257 bytes; the limit is 256");
    assert_string_equal(run_with_filler(f, "SESSION.CREATE USER", 256, A), "+OK");
    assert_string_equal(run_with_filler(f, "SESSION.SET" A, 1025, "v"),
                        "-ERR a field's name has 1025 bytes; the limit is 1024");
    assert_string_equal(run_with_filler(f, "SESSION.SET" A, 1024, "v"), "'3.2'");
    assert_string_equal(run_with_filler(f, "SESSION.SAVE" A "3.2 k", 256 * HF_KIB - 1, NULL),
                        "'3.3'");
    expect_error(
        f, "SESSION.SET" A "\"\" x", HF_TOO_LARGE,
        "ERR the session would hold 262145 bytes of names and values; the limit is 262144");
    run_with_filler(f, "SESSION.CREATE USER ann FIELDS k", 256 * HF_KIB, B);
    assert_int_equal(f->status, HF_TOO_LARGE);
    assert_int_equal(f->last.index, 3);
}

static void large_fields_move_out_of_the_record_and_back(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE FIELDS small 1" A, "+OK");
    run_with_filler(f, "SESSION.SET" A "big", 100000, NULL);
    assert_int_equal(shelf_count(f, HF_SHELF_FIELDS), 1);
    expect(f, "SESSION.ROTATE" A B, "+OK");
    expect(f, "SESSION.INCR" B "small 1", ":2");
    assert_int_equal(count_of(run(f, "SESSION.GET" B), "x"), 100000);
    expect(f, "SESSION.DEL" B "big", ":1");
    assert_int_equal(shelf_count(f, HF_SHELF_FIELDS), 0);
    assert_contains(run(f, "SESSION.GET" B), "%1 'small' '2'");

    run_with_filler(f, "SESSION.SET" B "big", 100000, NULL);
    expect(f, "SESSION.END" B, ":1");
    assert_nothing_is_left(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(edits_apply_in_order_and_leave_other_fields_alone),
        FIXTURE_TEST(a_save_from_an_old_version_is_a_conflict),
        FIXTURE_TEST(one_bad_edit_stops_them_all),
        FIXTURE_TEST(the_limit_on_fields_is_for_the_end_result),
        FIXTURE_TEST(sizes_are_refused_one_byte_past_their_limits),
        FIXTURE_TEST(large_fields_move_out_of_the_record_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
