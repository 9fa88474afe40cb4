/* Values and errors on their way between a script and its host. */
#include <stdlib.h>

#include "base/random.h"
#include "host.h"
#include "server/scripts/number.h"

static void results_become_replies(void **state)
{
    expect(*state, "return {1, -3.9, 'a', true, false, {}, type, nil, 2}",
           "*7 :1 :-3 'a' :1 nil *0 nil");
    expect(*state, "redis.setresp(3) return {true, false}", "*2 #1 #0");
    expect(*state, "return {1e30, 0/0}", "*2 :-9223372036854775808 :-9223372036854775808");
    expect(*state, "return {{ok = 'a\\r\\nb\\0c'}, {err = 'a\\nb\\n'}, {ok = 1, 2}}",
           "*3 +a  b -a b *1 :2");
    expect(*state, "return {{double = 0.1}, {big_number = '1'}, {map = {a = 1}}, {set = {a = 1}}}",
           "*4 ,0.1 (1 %1 'a' :1 ~1 'a'");
    expect(*state, "return {verbatim_string = {format = 'md', string = 'x'}}", "=md :x");
    expect(*state, "return {verbatim_string = {format = 'md'}, 1}", "*1 :1");
    expect(*state, "return setmetatable({}, {__index = error})", "*0");
}

static void a_weak_table_keeps_what_was_counted(void **state)
{
    const char *reply =
        run(*state, "local t = setmetatable({}, {__mode = 'v'}) local held = {} "
                    "for i = 1, 5000 do t[i] = {ok = ('\\n'):rep(99)} held[i] = t[i] "
                    "end return {map = t}");
    size_t count = 0;
    for (const char *at = reply; *at != '\0'; at++)
        count += *at == '+';
    assert_int_equal(count, strtol(reply + 1, NULL, 10));
}

static void replies_become_values(void **state)
{
    expect(*state, "return redis.call('kinds')",
           "*10 :1 :-7 +OK -ERR inner '1.5' '12' 'text' *2 'field' 'value' *1 'member' nil");
    expect(*state, "return redis.call('kinds')[10] == false", ":1");
    expect(*state, "redis.setresp(3) return redis.call('kinds')",
           "*9 #1 :-7 +OK -ERR inner ,1.5 (12 =txt:text %1 'field' 'value' ~1 'member'");
    expect(*state,
           "local t = {} for i = 1, 5000 do t[i] = i end return redis.call(unpack(t))[4999]",
           "'5000'");
}

static void numbers_are_passed_with_every_digit(void **state)
{
    expect(*state, "return redis.call('x', 1800000000000123, 1e18, 0.1, -1/3, 1e19, 1/0, 0/0)",
           "*7 '1800000000000123' '1000000000000000000' '0.1' '-0.3333333333333333' '1e+19' 'inf' "
           "'nan'");
    expect(*state, "return redis.call('x', 1e-5, 1.5e-7, 2^63, 1234.5, 12345.1234567, 5e-324)",
           "*6 '0.00001' '1.5e-7' '9223372036854776000' '1234.5' '1.23451234567e+4' '5e-324'");

    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = hf_prng_next(&seed) & ~(UINT64_C(1) << 52); /* So that it is finite. */
        double number;
        memcpy(&number, &bits, sizeof(number));
        if (i % 2 == 0)
            number = (double)(bits >> i % 64) / 1e9;
        struct hf_number_text room;
        assert_true(strtod(hf_number_format(number, &room).data, NULL) == number);
    }
}

static void errors_say_where_they_arose(void **state)
{
    struct host *host = *state;
    expect(host, "error('a')",
           "-ERR user_script:1: a script: 3f8862f632f58c3e896c8feb3d34ba65b6daf85e, on "
           "@user_script:1.");
    assert_int_equal(host->end, HF_SCRIPT_FINISHED);
    expect_part(host, "\nredis.call('fail')", "-WRONGTYPE failed script: ");
    expect_part(host, "\nredis.call('fail')", "on @user_script:2.");
    expect_part(host, "error()", "-ERR nil script: ");
    expect_part(host, "error({})", "-ERR unknown error script: ");
    expect_part(host, "string.find()", "bad argument #1 to 'find'");
    expect(host, "return redis.pcall('fail')", "-WRONGTYPE failed");
    expect(host, "return {pcall(redis.call, 'fail')}", "*2 nil 'WRONGTYPE failed'");
    expect(host, "return {xpcall(error, function() return 7 end)}", "*2 nil :7");
    expect(host, "return redis.error_reply('why')", "-ERR why");
    expect(host, "return redis.error_reply('-MINE why\\r\\n')", "-MINE why");
    expect(host, "return (",
           "-ERR Error compiling script (new function): user_script:1: "
           "unexpected symbol near '<eof>'");
    assert_int_equal(host->end, HF_SCRIPT_REJECTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(results_become_replies),      HOST_TEST(a_weak_table_keeps_what_was_counted),
        HOST_TEST(replies_become_values),       HOST_TEST(numbers_are_passed_with_every_digit),
        HOST_TEST(errors_say_where_they_arose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
