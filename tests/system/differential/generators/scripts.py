"""Scripts: commands called from them, the values that they return, and the errors that they raise.

Left out, since Redis 7.0 differs from 7.2: fractions as arguments and as doubles, and an error that
is a table without `err`, which crashes it.
"""

import hashlib

WEIGHT = 12

FIXED = [
    "return 1", "return {KEYS, ARGV}", "return redis.call('INCR', KEYS[1])",
    "#!lua flags=no-writes\nreturn redis.call('GET', KEYS[1])", "#!lua\nreturn #ARGV",
    "redis.call('SET', KEYS[1], ARGV[1]) return redis.call('HGET', KEYS[1], 'f')",
]
NOT_COMPILED = [
    "return (", "x = = 1", "\n\nbreak", "\x1bLuaQ", "#!lua", "#!js\nreturn 1", "#!lua name=x\n",
    "#!lua flags=no-writes,\n", "return '\\999'", "\xef\xbb\xbfreturn",
]
CALLS = [
    "'GET', KEYS[1]", "'SET', KEYS[1], ARGV[1]", "'set', KEYS[2], 1e15, 'NX', 'GET'",
    "'INCRBY', KEYS[1], ARGV[1]", "'DECR', KEYS[2]", "'APPEND', KEYS[1], -7", "'DEL', unpack(KEYS)",
    "'MGET', KEYS[1], KEYS[2]", "'EXISTS', KEYS[2]", "'TYPE', KEYS[1]", "'PERSIST', KEYS[1]",
    "'HSET', KEYS[1], 'f', ARGV[1]", "'HMGET', KEYS[1], 'f', 'g'", "'HINCRBY', KEYS[2], 'f', 2",
    "'SADD', KEYS[2], 3", "'SMISMEMBER', KEYS[2], 3, 4", "'HGETALL', 'none'", "'SMEMBERS', 'none'",
    "'PING'", "'ECHO', ARGV[2]", "'SELECT', 1", "'SELECT', 99", "'GET'", "'NOSUCH'", "",
    "'GET', {}", "'GET', true", "'AUTH', 'x'", "'EVAL', 'return 1', 0", "'SCRIPT', 'FLUSH'",
    "'MULTI'", "'WATCH', 'k'", "'SUBSCRIBE', 'nobody'", "'PUBLISH', 'nobody', 1",
]
VALUES = [
    "nil", "true", "false", "0", "-3.9", "2^53", "''", "'a\\0\\r\\n'", "ARGV[1]", "#KEYS", "type",
    "{}", "{ok = 'a\\nb'}", "{ok = 1}", "{err = 'MINE why\\n'}", "{err = ''}", "{double = 1.5}",
    "{double = -1/0}", "{big_number = '123'}", "{map = {a = {1}}}", "{set = {[7] = true}}",
    "{verbatim_string = {format = 'md', string = 'x'}}", "{verbatim_string = {}}",
    "redis.status_reply('fine')", "redis.status_reply()", "redis.error_reply('why')",
    "redis.error_reply('-MINE why')", "redis.error_reply('a\\tb c')", "redis.error_reply(1)",
    "{err = ('long '):rep(999)}", "redis.sha1hex(ARGV[1])", "redis.replicate_commands()",
    "redis.log(redis.LOG_DEBUG, 'x')", "redis.acl_check_cmd('get', 'k')", "tonumber(ARGV[1])",
    "cjson.encode{1.5, 'a/b', {a = cjson.null}, {}}", "cjson.decode('[1,\"\\\\u00e9\",[null,2]]')",
    "string.format('%5d|%q|%.2f', 7, 'a\\n', 1/3)", "('a,b'):match('(.-),(.*)')",
    "('abc'):gsub('%w', '%0%0')", "select('#', unpack({1, 2}, 0, 4))", "math.floor(7 / 2)",
    "math.randomseed(9) or math.random(-50, 50)", "coroutine.wrap(coroutine.running) and 1",
    "table.concat({1, 'a'}, '-')", "rawget(_G, 'KEYS')", "getmetatable('').__index.len('ab')",
    "bit.bxor(bit.lshift(5, 30), bit.band(-1, 2^33 + 6))", "bit.tohex(bit.bswap(171), -12)",
]
FAILURES = [
    "error('why')", "error('why', 0)", "error()", "error(true)", "error({err = 'MINE why'})",
    "error(redis.error_reply('why'))", "assert(false, 'why')", "x = 1", "local y = x",
    "redis.call = 1", "rawset(_G, 'x', 1)", "setmetatable(_G, {})", "table.insert(math, 1)",
    "local y = {} + 1", "local y = ARGV[9]:len()", "string.rep()", "('a'):find('[')",
    "unpack({}, 1, 1e6)", "unpack(1)", "pairs(1)", "cjson.decode('{')", "cjson.encode(type)",
    "cjson.encode_max_depth(0)", "redis.setresp(4)", "redis.sha1hex()", "redis.log(1)",
    "redis.log('a', 'b')", "redis.set_repl(9)", "redis.acl_check_cmd('nosuch')", "math.random(0)",
    "math.random(2, 1)", "coroutine.yield()",
]


def expression(source, depth=0):
    form = source.random.random()
    if form < 0.45:
        template = source.pick("redis.call(%s)", "redis.call(%s)", "redis.pcall(%s)",
                               "{pcall(function() return redis.call(%s) end)}")
        return template % source.pick(*CALLS)
    if form < 0.6 and depth < 2:
        return "{%s}" % ", ".join(source.some(lambda: [expression(source, depth + 1)], 0, 3))
    return source.pick(*VALUES)


def statement(source):
    form = source.random.random()
    if form < 0.15:
        return f"do {source.pick(*FAILURES)} end"
    if form < 0.25:
        return f"if ARGV[2] then return {{pcall(function() {source.pick(*FAILURES)} end)}} end"
    return "redis.setresp(3)" if form < 0.45 else f"local _ = {expression(source)}"


def script(source):
    form = source.random.random()
    if form < 0.2:
        return source.pick(*source.pick(FIXED, FIXED, NOT_COMPILED))
    return "\n".join([*source.some(lambda: [statement(source)], 0, 3),
                      f"return {expression(source)}"])


def sha(source):
    digest = hashlib.sha1(source.pick(*FIXED).encode()).hexdigest()
    return source.pick(digest, digest, digest, digest.upper(), digest[1:])


def draw(source):
    arguments = [source.pick(*[2] * 20, 0, 9, -1, "x"), source.key(), source.key(),
                 source.pick(1, -5, 100, "", "x", b"\x00\xff"), source.pick("e", "")]
    form = source.random.random()
    if form < 0.75:
        return [source.pick("EVAL", "EVAL", "EVAL", "EVAL_RO"), script(source), *arguments]
    if form < 0.9:
        return [source.pick("EVALSHA", "EVALSHA_RO"), sha(source), *arguments]
    return ["SCRIPT", *source.pick(["LOAD", script(source)], ["LOAD", source.pick(*FIXED)],
                                   ["EXISTS", sha(source), sha(source)], ["EXISTS", sha(source)],
                                   ["FLUSH", *source.pick([], ["SYNC"], ["async"])], ["KILL"])]
