"""--max-data: what would add data is refused, and everything else goes on."""

import pytest
import redis

from harness import NativeError, RespError, pb, wait_until
from harness.native import command
from harness.sessions import App

LIMIT = 8192


def used(member):
    return member.status().data_size


def fill(member):
    """Takes up exactly what is left of the quota."""
    assert member.resp().call("SET", "filler", "x" * (LIMIT - used(member) - len("filler"))) == "OK"


@pytest.fixture
def group(make_group):
    return make_group(max_data=LIMIT)


def test_a_request_is_judged_by_its_net_effect(group):
    primary = group.primary()
    client = group.secondaries()[0].resp()
    client.call("MSET", "a", "1234", "b", "1234", "counter", "8")
    fill(primary)
    assert used(primary) == LIMIT

    adding = [("SET", "new", ""), ("APPEND", "a", "5"), ("MSET", "a", "", "b", "123456789"),
              ("RENAME", "a", "aa"), ("INCRBY", "counter", 2), ("LOCK.ACQUIRE", "lock", 1000),
              ("SESSION.CREATE",), ("HF.BATCH", 2, "DEL", "a", 3, "SET", "c", "12345")]
    for words in adding:
        with pytest.raises(RespError, match=f"^OOM command not allowed .*--max-data is {LIMIT}"):
            client.call(*words)
    assert client.call("MGET", "a", "b", "counter") == [b"1234", b"1234", b"8"]
    assert client.call("DBSIZE") == 4

    assert client.call("MSET", "a", "", "b", "12345678") == "OK"
    assert client.call("INCR", "counter") == 9
    assert client.call("HF.BATCH", 3, "SET", "c", "12345678", 2, "DEL", "b") == ["OK", 1]
    assert used(primary) == LIMIT


def test_logouts_renewals_and_releases_go_on_over_the_quota(group):
    app = App(group.primary())
    alice = [app.create("USER", "alice") for _ in range(3)]
    bob = app.create("USER", "bob")
    token = app("LOCK.ACQUIRE", "job", 600_000)
    app("SET", "page", "cached")
    fill(group.primary())

    # So far over it that nothing below makes room.
    group.stop()
    for member in group:
        member.options["max_data"] = 100
    group.start()
    app = App(group.secondaries()[0])
    with pytest.raises(redis.ResponseError, match="command not allowed when used memory"):
        app.create("USER", "carol")
    assert app.get(bob) and app("SESSION.TOUCH", bob)
    assert app("PEXPIRE", "page", 600_000) and app("LOCK.EXTEND", "job", token, 600_000)
    assert app("LOCK.RELEASE", "job", token)
    assert app("SESSION.END", alice[0]) == 1
    assert app("SESSION.ENDALL", "alice") == 2
    assert app("SESSION.END", bob) == 1
    assert len(app.events()["events"]) == 8
    assert group.admin("del", "page") is not None  # A tagged write, whose answer is kept.
    assert app("FLUSHALL")
    assert used(group.primary()) == 0
    assert app("SET", "resumed", "unaided")


def test_expiry_makes_room(make_group):
    member = make_group(1, max_data=LIMIT)["a"]
    fill(member)
    member.resp().call("PEXPIRE", "filler", 1)
    wait_until(lambda: used(member) == 0, "the sweep has removed the key")
    fill(member)


def test_a_refusal_is_the_answer_to_every_copy_of_a_tagged_write(make_group):
    member = make_group(1, max_data=LIMIT)["a"]
    fill(member)
    client = member.native()
    write = command("SET", "key", "value")
    write.tag.lane, write.tag.sequence = b"l" * 16, 1
    client.send(command=write)
    write.tag.expires_ms = client.read().time_ms + 60_000
    for _ in range(2):
        with pytest.raises(NativeError) as refusal:
            client.request(command=write)
        assert refusal.value.code == pb.CODE_FULL
        client.call("DEL", "filler")
    assert client.call("GET", "key") is None


def test_every_member_counts_the_same_and_shows_it(make_group):
    group = make_group(max_data=LIMIT, checkpoint_size="64KiB", log_retention=0)
    primary, (wiped, restarted) = group.primary(), group.secondaries()
    wiped.wipe()
    primary.resp().pipeline([("SET", f"key{n % 10}", "v" * (n % 500)) for n in range(2000)])
    expected = sum(len("key0") + size for size in range(490, 500))
    restarted.kill()
    group.start()
    assert [used(member) for member in group] == [expected] * 3

    stock = redis.Redis(wiped.host, wiped.port)
    assert stock.info("memory")["used_memory"] == expected
    assert stock.info("memory")["maxmemory"] == LIMIT
    assert stock.config_get("maxmemory") == {"maxmemory": str(LIMIT)}
    assert (group.status()["data_size"], group.status()["data_limit"]) == (expected, LIMIT)
    assert f"{expected / 1000:.1f}KB of 8KiB (61%)" in group.admin("status")

    refused = group.tool("set", "large", "v" * LIMIT)
    assert refused.returncode == 3 and "--max-data" in refused.stderr
