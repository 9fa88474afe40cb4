"""The same requests go to holdfast and to Debian's Redis, and the replies must be the same.

Redis may be 7.0 while holdfast follows 7.2, so what changed between them is left to tests/commands,
as is everything that depends on the exact time.
"""

import os

from differential import KEYS, Source, compare_random_commands, draw_batch, encode_inline
from harness import Connection, RespClient
from harness.resp import encode

FIRST_SEED = int(os.environ.get("HOLDFAST_DIFFERENTIAL_SEED", 1))

# Commands that Redis has too and that no generator draws, by why not.
EXCUSED = {
    "describe the server or the connection":
        "info role time command|count client|id client|info",
    "have help of their own": "acl|help client|help command|help config|help memory|help "
                              "object|help pubsub|help script|help slowlog|help",
    "change which replies come, and are compared as raw bytes": "client|reply quit reset cluster",
    "are compared in test_messages_differential.py":
        "subscribe psubscribe unsubscribe punsubscribe",
    "would change Redis's settings": "config|set",
    "depend on how a value is stored": "memory|usage object|encoding",
    "depend on how long requests took, and are in test_slowlog.py":
        "slowlog|get slowlog|len slowlog|reset",
}


def test_random_commands_get_the_replies_of_redis(group, redis_port):
    primary, (first, second) = group.primary(), group.secondaries()
    for seed, (member, protocol, encoding) in enumerate([
            (primary, 2, encode), (primary, 3, encode), (first, 2, encode), (second, 3, encode),
            (first, 3, encode_inline), (second, 2, encode_inline)], start=FIRST_SEED):
        print(f"seed {seed}, RESP{protocol}, {encoding.__name__}")
        with member.resp() as holdfast, RespClient(redis_port) as redis:
            holdfast.call("HELLO", protocol)
            redis.call("HELLO", protocol)
            compare_random_commands(holdfast, redis, Source(seed), 2500, encoding)


def test_every_command_that_redis_has_too_is_drawn_or_excused(member, redis_port):
    with member.resp() as holdfast, RespClient(redis_port) as redis:
        ours, theirs = ({name.decode() for name in client.call("COMMAND", "LIST")}
                        for client in (holdfast, redis))
    drawn = set()
    source = Source(1)
    for name, *arguments in (words for _ in range(300) for words in draw_batch(source)):
        drawn |= {name.lower(), *(f"{name}|{word}".lower() for word in arguments[:1])}
    excused = {name for names in EXCUSED.values() for name in names.split()}
    drawn |= {name.split("|")[0] for name in excused}  # Which only have subcommands.
    assert (ours & theirs) - drawn - excused == set()
    assert excused <= ours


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
        b"CLIENT REPLY OFF\nINCR n\nNOPE\nCLIENT REPLY SKIP\nCLIENT REPLY ON\nGET n\nQUIT\n",
        b"CLIENT REPLY SKIP\nINCR m\nINCR m\nCLIENT REPLY SKIP\nCLIENT REPLY ON\nQUIT\n",
        b"SELECT 1\nSET r 1\nCLIENT SETNAME x\nWATCH r\nMULTI\nRESET\nEXEC\nGET r\nCLIENT GETNAME\n"
        b"CLIENT REPLY OFF\nRESET\nCLUSTER NODES\nMULTI\nQUIT\n",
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
