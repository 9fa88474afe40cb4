"""Strings and counters."""

WEIGHT = 12


def draw_set(source):
    options = source.some(lambda: source.option("NX", "XX", "GET", "KEEPTTL"), 0, 3)
    return ["SET", source.key(), source.value(), *options]


def draw(source):
    pick, some = source.pick, source.some
    key, value, integer = source.key, source.value, source.integer
    return pick(
        *[lambda: draw_set(source)] * 3,
        lambda: [pick("GET", "GETDEL", "STRLEN"), key()],
        lambda: [pick("INCR", "DECR"), key()],
        lambda: [pick("INCRBY", "DECRBY"), key(), integer()],
        lambda: [pick("SETNX", "GETSET", "APPEND"), key(), value()],
        lambda: ["SETEX", key(), source.time("EX"), value()],
        lambda: ["PSETEX", key(), source.time("PX"), value()],
        lambda: ["GETEX", key(), *some(lambda: source.option("PERSIST"), 0, 2)],
        lambda: ["GETRANGE", key(), integer(), integer()],
        lambda: [pick("MSET", "MSETNX"), *some(lambda: [key(), value()], 1, 3)],
        lambda: ["MGET", *some(lambda: [key()], 1, 3)])()


def inspect(key):
    return [["GET", key]]
