#include <math.h>

#include "server/resp/resp.h"
#include "tests/support/test.h"

static void assert_encodes(enum hf_dialect dialect, struct hf_value value, struct hf_slice expected)
{
    struct hf_buffer out = {0};
    hf_resp_encoder.put_value(&out, dialect, &value);
    assert_slice_equal(hf_buffer_view(&out), expected);
    hf_buffer_free(&out);
}

static void assert_both_encode(struct hf_value value, struct hf_slice expected)
{
    assert_encodes(HF_DIALECT_RESP2, value, expected);
    assert_encodes(HF_DIALECT_RESP3, value, expected);
}

static struct hf_value integer(int64_t number)
{
    return (struct hf_value){.kind = HF_VALUE_INTEGER, .number = number};
}

static void integers_cover_the_whole_range(void **state)
{
    (void)state;
    assert_both_encode(integer(0), HF_LITERAL(":0\r\n"));
    assert_both_encode(integer(-1), HF_LITERAL(":-1\r\n"));
    assert_both_encode(integer(1000), HF_LITERAL(":1000\r\n"));
    assert_both_encode(integer(INT64_MAX), HF_LITERAL(":9223372036854775807\r\n"));
    assert_both_encode(integer(INT64_MIN), HF_LITERAL(":-9223372036854775808\r\n"));
}

static void strings_and_arrays_are_the_same_in_both_dialects(void **state)
{
    (void)state;
    assert_both_encode((struct hf_value){.kind = HF_VALUE_BULK}, HF_LITERAL("$0\r\n\r\n"));
    assert_both_encode((struct hf_value){.kind = HF_VALUE_BULK, .bytes = HF_LITERAL("\0\r\n\xff")},
                       HF_LITERAL("$4\r\n\0\r\n\xff\r\n"));
    assert_both_encode((struct hf_value){.kind = HF_VALUE_SIMPLE, .bytes = HF_LITERAL("OK")},
                       HF_LITERAL("+OK\r\n"));
    assert_both_encode((struct hf_value){.kind = HF_VALUE_ARRAY, .number = 12},
                       HF_LITERAL("*12\r\n"));
}

static void resp3_has_its_own_null_map_and_text(void **state)
{
    (void)state;
    struct hf_value null = {.kind = HF_VALUE_NULL};
    assert_encodes(HF_DIALECT_RESP2, null, HF_LITERAL("$-1\r\n"));
    assert_encodes(HF_DIALECT_RESP3, null, HF_LITERAL("_\r\n"));

    struct hf_value map = {.kind = HF_VALUE_MAP, .number = 7};
    assert_encodes(HF_DIALECT_RESP2, map, HF_LITERAL("*14\r\n"));
    assert_encodes(HF_DIALECT_RESP3, map, HF_LITERAL("%7\r\n"));

    struct hf_value text = {.kind = HF_VALUE_TEXT, .bytes = HF_LITERAL("a:b")};
    assert_encodes(HF_DIALECT_RESP2, text, HF_LITERAL("$3\r\na:b\r\n"));
    assert_encodes(HF_DIALECT_RESP3, text, HF_LITERAL("=7\r\ntxt:a:b\r\n"));
}

static void put_every_later_kind(struct hf_reply *reply)
{
    hf_reply_push(reply, 2);
    hf_reply_null_array(reply);
    hf_reply_set(reply, 6);
    hf_reply_boolean(reply, true);
    hf_reply_double(reply, 0.1);
    hf_reply_double(reply, 0.1 + 0.2);
    hf_reply_double(reply, -INFINITY);
    hf_reply_line(reply, HF_VALUE_BIG_NUMBER, HF_LITERAL("12"));
    hf_reply_line(reply, HF_VALUE_ERROR, HF_LITERAL("ERR a\r\nb"));
}

static void resp2_stands_in_for_the_kinds_that_it_lacks(void **state)
{
    (void)state;
    struct hf_buffer out = {0};
    put_every_later_kind(&(struct hf_reply){&hf_resp_encoder, HF_DIALECT_RESP3, .out = &out});
    assert_slice_equal(hf_buffer_view(&out),
                       HF_LITERAL(">2\r\n_\r\n~6\r\n#t\r\n,0.1\r\n,0.30000000000000004\r\n"
                                  ",-inf\r\n(12\r\n-ERR a  b\r\n"));
    hf_buffer_clear(&out);
    put_every_later_kind(&(struct hf_reply){&hf_resp_encoder, HF_DIALECT_RESP2, .out = &out});
    assert_slice_equal(
        hf_buffer_view(&out),
        HF_LITERAL("*2\r\n*-1\r\n*6\r\n:1\r\n$3\r\n0.1\r\n$19\r\n0.30000000000000004\r\n"
                   "$4\r\n-inf\r\n$2\r\n12\r\n-ERR a  b\r\n"));
    hf_buffer_free(&out);
}

static void an_error_is_one_line_that_replaces_the_reply(void **state)
{
    (void)state;
    struct hf_buffer out = {0};
    struct hf_reply reply = {.encoder = &hf_resp_encoder, .dialect = HF_DIALECT_RESP2, .out = &out};
    hf_reply_array(&reply, 2);
    hf_reply_integer(&reply, 1);
    hf_reply_error(&reply, HF_INVALID, "ERR bad %s", "word\r\n+OK");
    hf_reply_integer(&reply, 2);

    assert_int_equal(reply.status, HF_INVALID);
    assert_slice_equal(hf_buffer_view(&out), HF_LITERAL("-ERR bad word  +OK\r\n"));
    hf_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_cover_the_whole_range),
        cmocka_unit_test(strings_and_arrays_are_the_same_in_both_dialects),
        cmocka_unit_test(resp3_has_its_own_null_map_and_text),
        cmocka_unit_test(resp2_stands_in_for_the_kinds_that_it_lacks),
        cmocka_unit_test(an_error_is_one_line_that_replaces_the_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
