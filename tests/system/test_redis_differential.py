"""The same requests go to holdfast and to Debian's Redis, and the replies must be the same.

Redis may be 7.0 while holdfast follows 7.2, so what changed between them is left to tests/commands,
as is everything that depends on the exact time.
"""

import pytest

from differential import KEYS, Source, compare_random_commands
from harness import Connection, RespClient


@pytest.mark.parametrize("seed, protocol, through", [
    (1, 2, "primary"), (2, 3, "primary"), (3, 2, "secondary"), (4, 3, "secondary")])
def test_random_commands_get_the_replies_of_redis(group, redis_port, seed, protocol, through):
    member = group.primary() if through == "primary" else group.secondaries()[0]
    with member.resp() as holdfast, RespClient(redis_port) as redis:
        holdfast.call("HELLO", protocol)
        redis.call("HELLO", protocol)
        compare_random_commands(holdfast, redis, Source(seed), 4000)


def scan_all(client, *options):
    cursor, keys = client.call("SCAN", 0, *options)
    while cursor != b"0":
        cursor, page = client.call("SCAN", cursor, *options)
        keys += page
    return set(keys)


def test_whole_scans_find_the_keys_that_redis_finds(group, redis_port):
    source = Source(5)
    with group.secondaries()[0].resp() as holdfast, RespClient(redis_port) as redis:
        for client in holdfast, redis:
            client.call("MSET", *(word for key in KEYS for word in (key, "v")))
        assert scan_all(holdfast, "COUNT", 1) == set(KEYS)
        for _ in range(100):
            options = ["MATCH", source.pattern(), "COUNT", source.pick(1, 3, 100),
                       *source.pick([], [], ["TYPE", "string"], ["TYPE", "hash"])]
            assert scan_all(holdfast, *options) == scan_all(redis, *options), options


def test_raw_bytes_get_the_replies_of_redis(group, redis_port):
    requests = [
        b"PING\r\n\r\n  ECHO   a\n*0\r\n*-1\r\nQUIT\r\nPING\r\n",
        b"SET \"a b\" \"\\x00\\xfF\\n\\q\\\"\"\r\nGET 'a b'\r\nECHO 'it\\'s\\n'\r\nQUIT\r\n",
        b"ECHO a\"b c\"\r\nECHO \"\"\r\nECHO \"\\x4\"\r\nQUIT now\r\n",
        b"SET k v\r\nECHO \"a\r\nPING\r\n",
        b"ECHO 'a'b\r\n",
        b"*x\r\n",
        b"*01\r\n",
        b"*1\r\n+PING\r\n",
        b"*1\r\n$-1\r\n",
        b"*1\r\n$4x\r\n",
    ]
    for request in requests:
        with group.secondaries()[0].resp() as holdfast, Connection(redis_port) as redis:
            holdfast.send_bytes(request)
            redis.send_bytes(request)
            assert holdfast.read_until_closed() == redis.read_until_closed(), request
