"""Strings and counters."""

WEIGHT = 14

FLOATS = ["0.1", "-0.1", "3.0e3", "1e-20", "-1e-30", "1e400", "1e5000", "1e-5000", "inf", "nan",
          "0x1p4", ".5", "5.", "1e", "-0.0"]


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
        lambda: [pick("GETRANGE", "SUBSTR"), key(), integer(), integer()],
        lambda: ["SETRANGE", key(), integer(), value()],
        lambda: ["INCRBYFLOAT", key(), pick(integer(), pick(*FLOATS))],
        lambda: [pick("MSET", "MSETNX"), *some(lambda: [key(), value()], 1, 3)],
        lambda: ["MGET", *some(lambda: [key()], 1, 3)])()


def agree(command, ours, theirs):
    """The limit on a value is another, and the error names it."""
    return all(reply[0].startswith(b"-ERR string exceeds maximum allowed size")
               for reply in (ours, theirs))


def inspect(key):
    return [["GET", key]]
