"""Hashes and sets in a real group: through failovers, restarts and full copies."""

import re

import pytest

from harness import Ledger, RespError, wait_until
from harness.damage import check_offline

SHORT_LOG = {"checkpoint_size": "256KiB", "log_retention": "256KiB"}
FIELDS = {b"field:%d" % number: b"%d" % number for number in range(2000)}


def put_hash(client, key, fields):
    client.call("HSET", key, *(word for pair in fields.items() for word in pair))


def used_bytes(client):
    return int(re.search(rb"used_memory:(\d+)", client.call("INFO", "memory"))[1])


def write_collections(client):
    for key in "large", "deleted", "overwritten", "unnamed":
        put_hash(client, key, FIELDS)
    client.call("SADD", "members", *FIELDS)
    client.call("HSET", "small", "b", 1, "a", 2)
    client.call("EXPIRE", "small", 1000)


def change_collections(client):
    assert client.pipeline([
        ("HSET", "large", "field:1", "changed"), ("HDEL", "large", "field:2"), ("DEL", "deleted"),
        ("SET", "overwritten", "text"), ("RENAME", "unnamed", "renamed"),
        ("SREM", "members", "field:3"), ("HINCRBY", "small", "b", 1),
    ]) == [0, 1, 1, "OK", "OK", 1, 2]


def assert_has_the_changes(member):
    client = member.resp()
    assert client.call("HGETALL", "small") == [b"b", b"2", b"a", b"2"]
    assert 0 < client.call("TTL", "small") <= 1000
    client.call("HELLO", 3)
    large = {**FIELDS, b"field:1": b"changed"}
    del large[b"field:2"]
    assert client.call("HGETALL", "large") == large
    assert client.call("HGETALL", "renamed") == FIELDS
    assert sorted(client.call("SMEMBERS", "members")) == sorted(FIELDS.keys() - {b"field:3"})
    assert client.call("EXISTS", "deleted", "unnamed") == 0
    assert client.call("GET", "overwritten") == b"text"


def test_collections_and_their_scans_outlive_the_primary_and_a_restart(make_group):
    group = make_group(request_timeout="20s")
    primary, (one, other) = group.primary(), group.secondaries()
    client = one.resp()
    write_collections(client)
    group.admin("check")  # It brings a checkpoint, so the changes lie over stored elements.
    change_collections(client)
    cursor, seen = client.call("HSCAN", "renamed", 0, "COUNT", 500)
    assert len(seen) == 1000

    primary.kill()
    client = other.resp()
    while cursor != b"0":
        cursor, page = client.call("HSCAN", "renamed", cursor, "COUNT", 500)
        seen += page
    assert sorted(zip(seen[::2], seen[1::2])) == sorted(FIELDS.items())
    assert_has_the_changes(other)

    group.kill()
    group.start()
    assert_has_the_changes(primary)
    assert "every member holds the same data" in group.admin("check")


def test_a_full_copy_has_the_collections_and_their_sizes(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    primary, behind = group.primary(), group.secondaries()[0]
    client = primary.resp()
    write_collections(client)
    group.wait_whole()
    behind.stop()
    change_collections(client)
    Ledger(group, 1000).fill(primary, 6000)

    group.start()
    assert "installed a full copy" in behind.log()
    assert "every member holds the same data" in group.admin("check")
    behind.stop()
    assert check_offline(behind.data).returncode == 0
    group.start()
    group.switch_to(behind)
    assert_has_the_changes(behind)
    client = behind.resp()
    client.call("DEL", *client.call("KEYS", "*"))
    assert used_bytes(client) == 0


def test_the_quota_watchers_the_sweep_and_the_tool_know_collections(make_group):
    group = make_group(1, max_data="64KiB")
    client = group["a"].resp()
    put_hash(client, "hash", FIELDS)
    assert used_bytes(client) == client.call("MEMORY", "USAGE", "hash")
    for command in ("COPY", "hash", "copy"), ("HSET", "hash", "new", "x" * 30000):
        with pytest.raises(RespError, match="^OOM"):
            client.call(*command)
    assert client.call("HLEN", "hash") == len(FIELDS)

    result = group.tool("get", "hash")
    assert result.returncode == 3 and "wrong kind of value" in result.stderr
    assert group.admin("ttl", "hash") == "none\n"

    place, _, _ = client.call("HF.CHANGES", "")
    client.call("HSET", "hash", "field:1", "2")
    assert len(client.call("HF.CHANGES", place)[2]) == 8

    for command, outcome in (("HDEL", "hash", "none"), []), (("HSET", "hash", "field:1", 2), None):
        replies = client.pipeline([("WATCH", "hash"), command, ("MULTI",), ("EXEC",)])
        assert replies == ["OK", 0, "OK", outcome]

    client.call("PEXPIRE", "hash", 1)
    wait_until(lambda: used_bytes(client) == 0, "the sweep finds the hash")
