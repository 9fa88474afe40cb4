/* Scripts that would never end. Those here that the timer missed would run for hours, and the
 * sanitizers see whatever a stop leaks. */
#include <stdio.h>

#include "host.h"

/* Each runs the function `f`, and tries to carry on when that fails. */
static const char *const shelters[] = {
    "f()",
    "pcall(f)",
    "xpcall(f, function() return 1 end)",
    "xpcall(f, nil)",
    "xpcall(error, f)",
    "coroutine.resume(coroutine.create(f))",
    "pcall(coroutine.wrap(f))",
    "pcall(string.gsub, 'a', 'a', f)",
    "pcall(table.sort, {1, 2}, f)",
};

static void expect_end(struct host *host, const char *script, enum hf_script_end end)
{
    const char *reply = run(host, script);
    if (host->end != end)
        fail_msg("\"%.200s\" ended with %d and \"%.200s\"", script, host->end, reply);
    assert_int_equal(hf_sandbox_memory(host->sandbox), 0);

    uint64_t limit_ms = host->limit_ms;
    host->limit_ms = 60000;
    expect(host, "return cjson.encode{ARGV[1]}", "'[\"a\"]'");
    host->limit_ms = limit_ms;
}

static void expect_stopped(struct host *host, const char *const *bodies, size_t count,
                           enum hf_script_end end)
{
    char script[400];
    for (size_t i = 0; i < count; i++) {
        /* The first has every shelter, and the others have one each. */
        for (size_t j = 0; j < (i == 0 ? HF_COUNT_OF(shelters) : 1); j++) {
            snprintf(script, sizeof(script), "local function f() %s end %s return 1", bodies[i],
                     shelters[(i + j) % HF_COUNT_OF(shelters)]);
            expect_end(host, script, end);
        }
    }
}

static void time_runs_out_anywhere(void **state)
{
    static const char *const bodies[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "return f()",
        "string.find(('a'):rep(100), ('a*'):rep(20) .. 'b')",
        "return ('a'):rep(100):match(('.-'):rep(20) .. 'b')",
        "return ('a'):rep(100):gsub(('a?'):rep(99) .. ('a'):rep(99) .. 'b', '')",
        "for _ in ('a'):rep(100):gmatch(('a*'):rep(20) .. 'b') do end",
        "string.find(('a'):rep(1e6), ('a'):rep(5e5) .. 'b', 1, true)",
        "while true do string.rep('', 2^31 - 1) end",
        "local s, t = ('\\0'):rep(1e5), {} for i = 1, 1e5 do t[i] = s end table.sort(t)",
        "while true do table.insert({}, -2^31, 1) end",
        "while true do unpack({}, 1, 7000) end",
        "while true do string.format('%99.99f%5s', 1e308, tonumber('1e-300')) end",
        "while true do cjson.decode(cjson.encode{1.5, {a = 'b'}}) end",
        "local s = ('a'):rep(1e6) while true do redis.sha1hex(s) end",
        "while true do redis.pcall('kinds') end",
        "while true do collectgarbage() end",
    };
    struct host *host = *state;
    host->limit_ms = 10;
    expect_stopped(host, bodies, HF_COUNT_OF(bodies), HF_SCRIPT_OUT_OF_TIME);
}

static void time_runs_out_in_the_parser(void **state)
{
    struct hf_buffer script = {0};
    hf_buffer_printf(&script, "local a return a");
    for (int i = 0; i < 200000; i++) /* Each walks the list of those before. */
        hf_buffer_append(&script, HF_LITERAL(" or a"));
    *hf_buffer_extend(&script, 1) = '\0';
    struct host *host = *state;
    host->limit_ms = 10;
    expect_end(host, hf_buffer_data(&script), HF_SCRIPT_OUT_OF_TIME);
    hf_buffer_free(&script);
}

static void a_stop_at_any_moment_leaves_nothing_behind(void **state)
{
    struct host *host = *state;
    host->limit_ms = 1;
    for (int i = 0; i < 300; i++)
        expect_end(host,
                   "while true do redis.call('x', math.random(), string.format('%f', 1e99), "
                   "cjson.encode(cjson.new().decode('[1.5, \"' .. ('a'):rep(999) .. '\"]'))) end",
                   HF_SCRIPT_OUT_OF_TIME);
}

static void the_host_is_never_interrupted(void **state)
{
    struct host *host = *state;
    host->limit_ms = 1;
    while (host->call_count == 0) { /* A loaded machine may not get that far. */
        host->limit_ms *= 2;
        expect_end(host, "redis.call('slow') redis.call('x')", HF_SCRIPT_OUT_OF_TIME);
    }
    assert_int_equal(host->call_count, 1);
}

static void memory_runs_out_anywhere(void **state)
{
    static const char *const bodies[] = {
        "local s = 'a' while true do s = s .. s end",
        "local t = {} while true do t = {t} end",
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "return ('abcdefgh'):rep(2^31 - 1)",
        "local s, t = ('a'):rep(1e5), {} for i = 1, 1e5 do t[i] = s end table.concat(t)",
        "local s = ('a'):rep(1e5) s:gsub('a', s)",
        "local t = {} while true do t = {t, coroutine.create(f)} end",
        "local t = {('a'):rep(1e3)} for i = 1, 60 do t = {t, t} end cjson.encode(t)",
        "local json = cjson.new() json.encode_sparse_array(false, 0) json.encode{[2^30] = 1}",
        "cjson.decode('[' .. ('{},'):rep(3e5) .. '1]')",
    };
    expect_stopped(*state, bodies, HF_COUNT_OF(bodies), HF_SCRIPT_OUT_OF_MEMORY);
}

static void garbage_is_collected_within_the_limit(void **state)
{
    expect(*state,
           "for i = 1, 1000 do cjson.decode(cjson.encode{('a'):rep(2e4) .. i}) end return 1", ":1");
}

static void nesting_is_stopped_anywhere(void **state)
{
    static const char *const bodies[] = {
        "return 1 + f()",
        "pcall(f)",
        "coroutine.wrap(f)()",
        "coroutine.resume(coroutine.create(f))",
        "string.gsub('a', 'a', f)",
        "return setmetatable({}, {__index = f}).x + 1",
        "string.find(('a'):rep(3e5), ('a?'):rep(3e5))",
        "return ('a'):match(('b*'):rep(3e5))",
        "return ('a'):gmatch(('b-'):rep(3e5))()",
        "return ('a'):gfind(('b-'):rep(3e5))()",
        "return ('a'):gsub(('b*'):rep(3e5), '')",
    };
    expect_stopped(*state, bodies, HF_COUNT_OF(bodies), HF_SCRIPT_TOO_DEEP);
    expect(*state, "return {('a'):rep(5000):find(('a?'):rep(5000))}", "*2 :1 :5000");
    expect(*state, "return {('-'):rep(9000):find(('-'):rep(9000), 1, true)}", "*2 :1 :9000");
}

static void a_scripts_own_error_is_no_overflow_whatever_it_says(void **state)
{
    static const char *const raisers[] = {"error('stack overflow')",
                                          "assert(false, 'stack overflow')"};
    struct host *host = *state;
    for (size_t i = 0; i < HF_COUNT_OF(raisers); i++) {
        for (size_t j = 0; j < HF_COUNT_OF(shelters); j++) {
            char script[200];
            snprintf(script, sizeof(script), "local function f() %s end %s", raisers[i],
                     shelters[j]);
            (void)run(host, script);
            if (host->end != HF_SCRIPT_FINISHED)
                fail_msg("\"%s\" ended with %d", script, host->end);
        }
    }
    expect_part(host, "error('no tag ' .. 'stack overflow')", "no tag stack overflow script: ");
    expect_end(host, "pcall(error) assert(true) local function f() return 1 + f() end pcall(f)",
               HF_SCRIPT_TOO_DEEP);
}

static void a_reply_without_end_is_stopped(void **state)
{
    expect_end(*state, "local t = {} t[1] = t return t", HF_SCRIPT_TOO_DEEP);
    expect_end(*state, "local t = {} t.map = {[t] = t} return t", HF_SCRIPT_TOO_DEEP);
    expect_end(*state, "local t = {} for i = 1, 60 do t = {t, t} end return t", HF_SCRIPT_HALTED);
    expect_end(*state, "pcall(redis.pcall, 'halt') return 1", HF_SCRIPT_HALTED);
}

static void what_lua_refuses_by_itself_is_an_ordinary_error(void **state)
{
    expect_part(*state, "unpack({}, -2^31, 2^31 - 1)", "too many results to unpack");
    expect_part(*state, "unpack({}, 0, 2^31 - 1)", "too many results to unpack");
    expect(*state, "return select('#', unpack({}, 2^31 - 2, 2^31 - 1))", ":2");
    expect_part(*state, "cjson.encode_max_depth(2^31 - 1) local t = {} t[1] = t cjson.encode(t)",
                "excessive nesting");
    expect_part(*state, "cjson.decode_max_depth(2^31 - 1) cjson.decode(('['):rep(1e6))",
                "too many nested data structures");
    char nested[1000] = "return ";
    memset(nested + strlen(nested), '(', 900);
    expect_part(*state, nested, "chunk has too many syntax levels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(time_runs_out_anywhere),
        HOST_TEST(time_runs_out_in_the_parser),
        HOST_TEST(a_stop_at_any_moment_leaves_nothing_behind),
        HOST_TEST(the_host_is_never_interrupted),
        HOST_TEST(memory_runs_out_anywhere),
        HOST_TEST(garbage_is_collected_within_the_limit),
        HOST_TEST(nesting_is_stopped_anywhere),
        HOST_TEST(a_scripts_own_error_is_no_overflow_whatever_it_says),
        HOST_TEST(a_reply_without_end_is_stopped),
        HOST_TEST(what_lua_refuses_by_itself_is_an_ordinary_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
