"""Hashes and sets, small and large, and the commands that take a key of any type."""

from ..source import NOT_INTEGERS

WEIGHT = 16

NAMES = [b"a", b"b", b"ab", b"", b"\x00\r\n", b"k" * 600 + b"1", b"k" * 600 + b"2", 1, 2, -3, 17,
         b"01"]
FLOATS = ["0.1", "-2.5", "1e3", ".5", "0x10", "1e4932", "1e5000", "inf", "nan", "1.5 "]
ALL = 10_000  # More than any collection here has, so that a random choice takes every element.
IN_ANY_ORDER = {"HKEYS", "HVALS", "SMEMBERS", "SUNION", "SINTER", "SDIFF", "SPOP", "SRANDMEMBER"}


def name(source):
    return source.pick(*NAMES)


def names(source):
    """A few, or now and then too many to stay packed."""
    if source.random.random() < 0.08:
        first = source.random.randrange(100)
        return list(range(first, first + source.pick(100, 127, 128, 129, 200)))
    return source.some(lambda: [name(source)], 1, 4)


def pairs(source):
    fields = names(source)
    return [word for field in fields for word in (field, source.value() if len(fields) < 9 else 7)]


def count(source):
    return source.pick(0, ALL, ALL, 2**63 - 1, -2**63, source.pick(*NOT_INTEGERS))


def scan_words(source):
    odd = source.pick([], [], [], ["COUNT", 0], ["COUNT", "x"], ["TYPE", "hash"])
    return [source.key(), source.pick(0, 0, 0, "x"), *source.pick([], ["MATCH", source.pattern()]),
            *odd, "COUNT", ALL]


def draw_hash(source):
    pick, key = source.pick, source.key
    return pick(
        *[lambda: [pick("HSET", "HSET", "HMSET"), key(), *pairs(source)]] * 3,
        lambda: ["HSETNX", key(), name(source), source.value()],
        lambda: ["HINCRBY", key(), name(source), source.integer()],
        lambda: ["HINCRBYFLOAT", key(), name(source), pick(source.integer(), pick(*FLOATS))],
        lambda: [pick("HGET", "HEXISTS", "HSTRLEN"), key(), name(source)],
        lambda: [pick("HMGET", "HDEL"), key(), *names(source)],
        lambda: [pick("HGETALL", "HKEYS", "HVALS", "HLEN"), key()],
        lambda: ["HRANDFIELD", key(), count(source), *pick([], ["withvalues"])],
        lambda: ["HSCAN", *scan_words(source)])()


def draw_set(source):
    pick, key = source.pick, source.key
    keys = source.some(lambda: [key()], 1, 3)
    return pick(
        *[lambda: ["SADD", key(), *names(source)]] * 4,
        lambda: [pick("SREM", "SMISMEMBER"), key(), *names(source)],
        lambda: ["SISMEMBER", key(), name(source)],
        lambda: [pick("SMEMBERS", "SCARD"), key()],
        lambda: ["SMOVE", key(), key(), name(source)],
        lambda: [pick("SUNION", "SINTER", "SDIFF"), *keys],
        lambda: [pick("SUNIONSTORE", "SINTERSTORE", "SDIFFSTORE"), key(), *keys],
        lambda: ["SINTERCARD", pick(*[len(keys)] * 4, 0, 9, "x"), *keys,
                 *pick([], ["limit", source.integer()])],
        lambda: ["SPOP", key(), pick(count(source), -1)],
        lambda: ["SRANDMEMBER", key(), count(source)],
        lambda: ["SSCAN", *scan_words(source)])()


def draw_move(source):
    pick, key = source.pick, source.key
    database = pick(0, 1, 1, 2, 16, -1, 2**31, "x")
    return pick(["RENAMENX", key(), key()], ["MOVE", key(), database],
                ["COPY", key(), key(), *pick([], [], ["db", database]), *pick([], ["REPLACE"])],
                ["DEL", key(), key()])


def draw(source):
    return source.pick(*[draw_hash] * 3, *[draw_set] * 3, draw_move)(source)


def prepare(command):
    """One that has lost its count chooses one element, so there must be only one."""
    if command[0] in ("SPOP", "SRANDMEMBER", "HRANDFIELD") and len(command) == 2:
        key = command[1]
        fill = ["HSET", key, "f", "v"] if command[0] == "HRANDFIELD" else ["SADD", key, "m"]
        return [["DEL", key], fill]
    return []


def in_any_order(ours, theirs, width):
    def groups(reply):
        return sorted(reply[1][at:at + width] for at in range(0, len(reply[1]), width))
    return ours[0] == theirs[0] and isinstance(ours[1], list) and groups(ours) == groups(theirs)


def agree(command, ours, theirs):
    if command[0] in ("HSCAN", "SSCAN") and ours[0] == theirs[0] == b"*2":
        width = 2 if command[0] == "HSCAN" else 1
        return ours[1][0] == theirs[1][0] and in_any_order(ours[1][1], theirs[1][1], width)
    if command[0] == "HRANDFIELD" and ours[1]:
        is_flat = len(command) == 4 and not isinstance(ours[1][0][1], list)
        return in_any_order(ours, theirs, 2 if is_flat else 1)
    if command[0] == "HGETALL":
        return in_any_order(ours, theirs, 2)
    return command[0] in IN_ANY_ORDER and in_any_order(ours, theirs, 1)


def inspect(key):
    return [["TYPE", key], ["HGETALL", key], ["SMEMBERS", key]]
