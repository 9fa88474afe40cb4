/* What a script can reach, and that it leaves nothing for the next. */
#include <stdio.h>

#include "host.h"

#define NAMES_IN(table)                                                                            \
    "local names = {} for name in pairs(" table ") do names[#names + 1] = name end "               \
    "table.sort(names) return table.concat(names, ' ')"

static void the_environment_is_exactly_this(void **state)
{
    struct host *host = *state;
    expect(host, NAMES_IN("_G"),
           "'ARGV KEYS _G _VERSION assert bit cjson collectgarbage coroutine error gcinfo "
           "getmetatable ipairs math next pairs pcall rawequal rawget rawset redis select "
           "setmetatable string table tonumber tostring type unpack xpcall'");
    expect(host, NAMES_IN("bit"),
           "'arshift band bnot bor bswap bxor lshift rol ror rshift tobit tohex'");
    expect(host, NAMES_IN("cjson"),
           "'_NAME _VERSION decode decode_invalid_numbers decode_max_depth encode "
           "encode_invalid_numbers encode_keep_buffer encode_max_depth encode_number_precision "
           "encode_sparse_array new null'");
    expect(host, NAMES_IN("coroutine"), "'create resume running status wrap yield'");
    expect(host, NAMES_IN("math"),
           "'abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 "
           "max min mod modf pi pow rad random randomseed sin sinh sqrt tan tanh'");
    expect(host, NAMES_IN("redis"),
           "'LOG_DEBUG LOG_NOTICE LOG_VERBOSE LOG_WARNING REDIS_VERSION REDIS_VERSION_NUM REPL_ALL "
           "REPL_AOF REPL_NONE REPL_REPLICA REPL_SLAVE acl_check_cmd breakpoint call debug "
           "error_reply log pcall replicate_commands set_repl setresp sha1hex status_reply'");
    const char *strings =
        "'byte char find format gfind gmatch gsub len lower match rep reverse sub upper'";
    expect(host, NAMES_IN("string"), strings);
    expect(host, NAMES_IN("getmetatable('').__index"), strings);
    expect(host, "return ('').dump", "nil");
    expect(host, NAMES_IN("table"), "'concat foreach foreachi getn insert maxn remove setn sort'");
    expect_part(host, "return loadstring", "nonexistent global variable 'loadstring'");
    expect_part(host, "return coroutine.wrap(function() return package end)()", "nonexistent");
}

static void nothing_shared_can_be_written(void **state)
{
    static const char *const tables[] = {
        "_G",
        "_G._G",
        "bit",
        "cjson",
        "coroutine",
        "math",
        "redis",
        "string",
        "table",
        "getmetatable('')",
        "getmetatable('').__index",
        "getmetatable(_G)",
        "getmetatable(redis)",
        "rawget(_G, 'math')",
        "select(2, pairs(_G))",
        "select(2, next(getmetatable('')))",
    };
    static const char *const writes[] = {
        "t.x = 1", "t.len = nil", "rawset(t, 'x', 1)", "table.insert(t, 1)", "setmetatable(t, {})",
    };
    char script[200];
    for (size_t i = 0; i < HF_COUNT_OF(tables); i++) {
        for (size_t j = 0; j < HF_COUNT_OF(writes); j++) {
            snprintf(script, sizeof(script), "local t = %s; %s", tables[i], writes[j]);
            expect_part(*state, script, "Attempt to modify a readonly table");
        }
    }
    expect_part(*state, "function f() end", "Attempt to modify a readonly table");
    expect_part(*state, "KEYS = {}", "Attempt to modify a readonly table");
}

static void own_tables_are_ordinary(void **state)
{
    expect(*state,
           "local t = setmetatable({}, {__index = function() return 9 end}) rawset(t, 'a', 1) "
           "table.insert(t, 2) local n = 0 for _ in pairs(t) do n = n + 1 end "
           "return {n, t.b, rawget(t, 'a'), next({5})}",
           "*5 :2 :9 :1 :1 :5");
}

static void settings_last_for_one_script(void **state)
{
    const char *show =
        "return cjson.encode{{cjson.encode_sparse_array()}, cjson.encode_max_depth(),"
        "cjson.decode_max_depth(), cjson.encode_number_precision(),"
        "cjson.encode_keep_buffer(), cjson.encode_invalid_numbers(),"
        "cjson.decode_invalid_numbers(), collectgarbage('setpause', 200),"
        "collectgarbage('setstepmul', 200), KEYS[1], #ARGV}";
    const char *defaults = "'[[false,2,10],1000,1000,14,true,false,true,200,200,\"k\",1]'";
    expect(*state, show, defaults);
    expect_part(*state,
                "cjson.encode_sparse_array(true, 3, 4) cjson.encode_max_depth(5) "
                "cjson.decode_max_depth(6) cjson.encode_number_precision(2) "
                "cjson.encode_keep_buffer(false) cjson.encode_invalid_numbers('null') "
                "cjson.decode_invalid_numbers(false) collectgarbage('setpause', 900) "
                "collectgarbage('setstepmul', 1) KEYS[1] = 'x' ARGV[2] = 'y' redis.setresp(3) "
                "error(cjson.encode(1.234))",
                ": 1.2 script");
    expect(*state, "return true", ":1");
    expect(*state, show, defaults);

    expect(*state, "collectgarbage('stop')", "nil");
    expect(*state, "for i = 1, 1e6 do local garbage = {} end return 1", ":1");
}

static void a_seed_lasts_for_one_script(void **state)
{
    const char *seeded = "math.randomseed(5) return {math.random(1000), math.random(1, 1000)}";
    expect(*state, seeded, "*2 :525 :273");
    char next[32];
    snprintf(next, sizeof(next), "%s", run(*state, "return tostring(math.random())"));
    expect(*state, seeded, "*2 :525 :273");
    assert_string_not_equal(run(*state, "return tostring(math.random())"), next);
}

static void hexadecimal_takes_any_count_of_digits(void **state)
{
    expect(*state, "return {bit.tohex(171), bit.tohex(171, 3), bit.tohex(171, '-2')}",
           "*3 '000000ab' '0ab' 'AB'");
    /* The library reads each of these as the lowest integer. */
    expect(*state, "return {bit.tohex(171, -2^31), bit.tohex(171, 2^31), bit.tohex(171, 3 * 2^31)}",
           "*3 '000000AB' '000000ab' '000000ab'");
    expect_part(*state, "bit.tohex(1, {})", "bad argument #2 to 'tohex'");
}

static void bytecode_is_refused(void **state)
{
    struct host *host = *state;
    expect_part(host, "\x1bLuaQ", "unexpected symbol near 'char(27)'");
    assert_int_equal(host->end, HF_SCRIPT_REJECTED);
    expect_part(host, "#!lua\n\x1bLuaQ", "user_script:2: unexpected symbol near 'char(27)'");
}

static void a_shebang_says_whether_it_writes(void **state)
{
    struct host *host = *state;
    expect(host, "#!lua  flags=allow-oom,no-writes \r\nreturn redis.call('x')", "*0");
    assert_true(host->asked_read_only);
    expect(host, "#!lua flags=\nreturn redis.call('x')", "*0");
    assert_false(host->asked_read_only);
    expect_part(host, "#!lua\n\nerror('x')", "on @user_script:3.");
    expect(host, "#!lua", "-ERR Invalid script shebang");
    expect(host, "#!js\n", "-ERR Unexpected engine in script shebang: #!js");
    expect(host, "#!lua name=x\n", "-ERR Unknown lua shebang option: name=x");
    expect(host, "#!lua flags=no-writes,x\n", "-ERR Unexpected flag in script shebang: x");

    host->read_only = true;
    expect_part(host, "#!lua\n", "-ERR Can not execute a script with write flag");
    expect(host, "return redis.call('x')", "*0");
    assert_true(host->asked_read_only);
}

static void a_script_is_compiled_once_and_the_cache_is_bounded(void **state)
{
    struct host *host = *state;
    for (int i = 0; i < 50000; i++)
        expect(host, "return {KEYS[1], ARGV[1]}", "*2 'k' 'a'");
    assert_int_equal(host->compile_count, 1);

    for (int i = 0; i < 20000; i++) {
        char script[32];
        snprintf(script, sizeof(script), "return %d", i);
        assert_string_equal(run(host, script) + strlen(":"), script + strlen("return "));
        assert_in_range(hf_sandbox_memory(host->sandbox), 0, MEMORY_LIMIT / 4);
    }
}

static void a_script_that_could_not_be_fetched_is_not_cached(void **state)
{
    struct host *host = *state;
    host->lacks_source = true;
    expect(host, "return 1", "");
    assert_int_equal(host->end, HF_SCRIPT_HALTED);
    host->lacks_source = false;
    expect(host, "return 1", ":1");
    assert_int_equal(host->compile_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(the_environment_is_exactly_this),
        HOST_TEST(nothing_shared_can_be_written),
        HOST_TEST(own_tables_are_ordinary),
        HOST_TEST(settings_last_for_one_script),
        HOST_TEST(a_seed_lasts_for_one_script),
        HOST_TEST(hexadecimal_takes_any_count_of_digits),
        HOST_TEST(bytecode_is_refused),
        HOST_TEST(a_shebang_says_whether_it_writes),
        HOST_TEST(a_script_is_compiled_once_and_the_cache_is_bounded),
        HOST_TEST(a_script_that_could_not_be_fetched_is_not_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
