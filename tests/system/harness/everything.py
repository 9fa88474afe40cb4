"""Some of every kind of data, and the proof that a group has it.

The files in data/ were made with fill(), so it may only be added to, and assert_whole() must go on
accepting what they hold.
"""

import hashlib
import time

from .resp import RespError

DEADLINE_MS = 4102444800000  # The year 2100.
SESSION_LIFE_MS = 3650 * 24 * 3600 * 1000  # The longest that there is.
STRINGS = {b"plain": b"text", b"": b"", b"\xff\x00\r\n": b"\x00\xfe", b"k" * 600: b"long key",
           b"large": b"x" * 70000, b"timed": b"v", b"cache:page": b"<p>"}
HASHES = {b"packed hash": {b"name": b"Ada", b"\xff": b"\x00"},
          b"spread hash": {b"field %d" % number: b"%d" % number for number in range(300)}}
SETS = {b"packed set": {b"a", b"\xfe"}, b"spread set": {b"m%d" % number for number in range(600)}}
SCRIPT = "return 'from the script'"
LIMIT = ("LIMIT.TAKE", "quota", "3/30000d")


def pairs(flat):
    return dict(zip(flat[::2], flat[1::2]))


def fill(group):
    """Returns what assert_whole() needs, as JSON can hold it."""
    password = group.admin("user", "add", "reader", "--roles", "read", "--prefix", "pl",
                           "--generate").strip()
    client = group.primary().resp()
    call = client.call
    call("CONFIG", "SET", "notify-keyspace-events", "Ex")
    call("SPACE.SET", "cache:", "MAX-DATA", "1MiB", "EVICT", "LRU")
    call("SET", "flushed", "away")
    call("FLUSHDB")
    call("MSET", *[word for pair in STRINGS.items() for word in pair])
    for key, fields in HASHES.items():
        call("HSET", key, *[word for pair in fields.items() for word in pair])
    for key, members in SETS.items():
        call("SADD", key, *members)
    for key in ("timed", "spread hash"):
        call("PEXPIREAT", key, DEADLINE_MS)
    client.pipeline([("SELECT", 15), ("SET", "far", "away"), ("SELECT", 0)])
    call("SCRIPT", "LOAD", SCRIPT)
    call(*LIMIT)

    life = ("IDLE", SESSION_LIFE_MS, "ABSOLUTE", SESSION_LIFE_MS)
    session = call("SESSION.CREATE", "USER", "ada", *life, "FIELDS", "cart", "tea")
    large = call("SESSION.CREATE", "USER", "ada", *life, "FIELDS", "draft", "d" * 5000)
    ended = call("SESSION.CREATE", "USER", "ada", *life)
    call("SESSION.END", ended)
    token = call("LOCK.ACQUIRE", "lock", 60_000)
    call("LOCK.RELEASE", "lock", token)

    call("QUEUE.CONFIG", "mail", "MAXATTEMPTS", 7)
    call("QUEUE.PUTMANY", "mail", 0, "taken", "ready")
    call("QUEUE.TAKE", "mail", "LEASE", 1)
    call("QUEUE.PUT", "mail", "later", "DELAY", 1)
    call("QUEUE.CONFIG", "idle", "MAXLENGTH", 5)
    return {"session": session.decode(), "large": large.decode(), "ended": ended.decode(),
            "sessions_end_ms": int(time.time()) * 1000 + SESSION_LIFE_MS,
            "token": token, "password": password}


def assert_has_keys(client):
    call = client.call
    assert set(call("KEYS", "*")) == {*STRINGS, *HASHES, *SETS}
    assert dict(zip(STRINGS, call("MGET", *STRINGS))) == STRINGS
    assert {key: pairs(call("HGETALL", key)) for key in HASHES} == HASHES
    assert {key: set(call("SMEMBERS", key)) for key in SETS} == SETS
    assert [call("PEXPIRETIME", key) for key in ("timed", "spread hash", "plain")] == [
        DEADLINE_MS, DEADLINE_MS, -1]
    assert client.pipeline([("SELECT", 15), ("GET", "far"), ("SELECT", 0)])[1] == b"away"


def assert_whole(client, facts):
    """It uses the data up, and leaves the client, which speaks RESP2, with few rights."""
    call = client.call
    assert_has_keys(client)
    assert call("CONFIG", "GET", "notify-keyspace-events")[1] == b"xE"
    (space,) = map(pairs, call("SPACE.LIST"))
    assert (space[b"prefix"], space[b"keys"]) == (b"cache:", 1)
    assert call("EVALSHA", hashlib.sha1(SCRIPT.encode()).hexdigest(), 0) == b"from the script"
    assert call(*LIMIT)[:3] == [1, 3, 1]
    sessions = [call("SESSION.GET", facts[name]) for name in ("session", "large", "ended")]
    if time.time() * 1000 < facts["sessions_end_ms"]:
        assert [each and pairs(each)[b"fields"] for each in sessions] == [
            [b"cart", b"tea"], [b"draft", b"d" * 5000], None]
        assert call("SESSION.ENDALL", "ada") == 2
    else:
        assert sessions == [None] * 3
    assert call("LOCK.ACQUIRE", "lock", 1000) > facts["token"]

    assert call("QUEUE.LIST") == [b"idle", b"mail"]
    assert pairs(call("QUEUE.CONFIG", "mail"))[b"max-attempts"] == 7
    assert {body: attempt for _, body, _, attempt in call("QUEUE.TAKE", "mail", "COUNT", 9)} == {
        b"taken": 2, b"ready": 1, b"later": 1}
    call("QUEUE.PUT", "idle", "first")
    call("SADD", "new set", *range(1000))  # It must share no generation with an old collection.
    assert (call("SCARD", "new set"), call("SCARD", "spread set")) == (1000, 600)

    call("AUTH", "reader", facts["password"])
    allowed, *refused = client.pipeline([("GET", "plain"), ("GET", "timed"), ("DEL", "plain")])
    assert allowed == b"text"
    assert [isinstance(each, RespError) and each.prefix for each in refused] == ["NOPERM"] * 2
