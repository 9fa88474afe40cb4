"""Spaces in a real group: across failovers and restarts, and under a flood."""

import pytest

from harness import RespError, wait_until
from harness.sessions import App, pairs, race

QUOTA = 300_000


def space(member, prefix):
    return next(found for found in map(pairs, App(member)("SPACE.LIST"))
                if found["prefix"] == prefix)


def stats(member):
    lines = member.resp().call("INFO", "stats").decode().split()
    return {name: int(value) for name, _, value in (line.partition(":") for line in lines)
            if value.isdigit()}


def fill(member, numbers):
    """Keys of 100 bytes each."""
    replies = member.resp().pipeline(("SET", f"c:{number:05}", "v" * 93) for number in numbers)
    assert set(replies) == {"OK"}


def test_spaces_outlast_a_failover_a_restart_and_a_full_copy(make_group):
    group = make_group(checkpoint_size="64KiB", log_retention=0, request_timeout="20s")
    first, (wiped, survivor) = group.primary(), group.secondaries()
    wiped.wipe()
    client = survivor.resp()
    fill(first, range(5000))
    client.call("SPACE.SET", "c:", "MAX-DATA", "300 kB", "EVICT", "lru")
    client.call("SPACE.SET", "s:", "FINAL-DELETE", "1h")
    client.pipeline([("SET", "s:1", "alice"), ("DEL", "s:1")])
    wait_until(lambda: space(first, "c:")["evicted"] == 2000, "the old keys are evicted")
    before = space(first, "c:")
    assert (before["keys"], before["data_size"], before["measuring"]) == (3000, 300_000, 0)

    group.start()
    first.kill()
    assert space(survivor, "c:") == before
    group.stop()
    group.start()
    group.switch_to(wiped)
    assert space(wiped, "c:") == before

    fill(survivor, range(5000, 8000))
    client = survivor.resp()
    assert client.call("DBSIZE") == client.call("EXISTS", *(f"c:0{n}" for n in range(5000, 8000)))
    assert space(wiped, "c:") == {**before, "evicted": 5000}
    late = [("MULTI",), ("HSET", "s:1", "user", "alice"), ("EXPIRE", "s:1", 60), ("EXEC",)]
    assert client.pipeline(late)[-1] == [1, 1]
    assert client.call("EXISTS", "s:1") == 0
    assert space(wiped, "s:")["dropped"] == stats(wiped)["dropped_saves"] == 1


def test_what_reaches_the_log_and_subscribers(group):
    primary, secondary = group.primary(), group.secondaries()[0]
    client, listener = secondary.resp(), secondary.resp()
    client.call("CONFIG", "SET", "notify-keyspace-events", "EA")
    client.call("SPACE.SET", "c:", "MAX-DATA", 100, "EVICT", "lfu")
    client.call("SPACE.SET", "s:", "FINAL-DELETE", "1h", "SLACK", "1h")
    client.pipeline([("SET", "s:gone", "bob"), ("DEL", "s:gone"), ("SETEX", "s:1", 60, "alice"),
                     ("EXPIRE", "s:1", 600)])
    fill(primary, [0])
    listener.call("PSUBSCRIBE", "__keyevent@0__:*")

    def is_unlogged(member):
        index = primary.status().commit_index
        views = [("GET", "c:00000"), ("EXPIRE", "s:1", 600), ("SETEX", "s:1", 600, "alice")]
        assert member.resp().pipeline(views * 20) == [b"v" * 93, 1, "OK"] * 20
        return primary.status().commit_index == index

    assert is_unlogged(primary)
    wait_until(lambda: is_unlogged(secondary), "the secondary knows of the slack")

    assert client.call("SET", "s:gone", "bob") == "OK"
    fill(primary, [1])
    assert [listener.read()[2:] for _ in range(2)] == [[b"__keyevent@0__:set", b"c:00001"],
                                                       [b"__keyevent@0__:evicted", b"c:00000"]]


def test_a_flood_of_cache_entries_and_guests_costs_nobody_a_login(make_group):
    group = make_group(max_data=QUOTA, request_timeout="20s")
    app = App(group.secondaries()[0])
    app("SPACE.SET", "c:", "EVICT", "lru")
    signed_in = [app.create("USER", f"user{number}") for number in range(50)]
    app("SET", "plain", "kept")
    assert app("LIMIT.TAKE", "login:mallory", "3/h", "COST", 3)[0] == 1
    app("QUEUE.PUT", "orders", "tea")

    def flood(app, number):
        if number == 0:
            return [app.create("USER", f"newcomer{n}") for n in range(50)]
        client = group.members[number].resp()
        for start in range(0, 2000, 100):
            replies = client.pipeline(
                words for n in range(start, start + 100)
                for words in [("SET", f"c:{number}:{n}", "v" * 200),
                              ("SESSION.CREATE", "FIELDS", "cart", "tea")])
            assert not [reply for reply in replies if isinstance(reply, RespError)]
        return []

    for _ in range(2):
        signed_in += race(group, 3, flood)[0]
        primary = group.primary()
        counts = stats(primary)
        assert counts["evicted_keys"] > 3000 and counts["evicted_sessions"] > 0
        assert primary.status().data_size <= QUOTA
        primary.kill()
        group.start()

    app = App(group.primary())
    assert all(app.get(session_id) for session_id in signed_in)
    assert app("GET", "plain") == "kept"
    assert app("LIMIT.TAKE", "login:mallory", "3/h")[0] == 0
    assert "tea" in str(app("QUEUE.TAKE", "orders"))
    with pytest.raises(RespError, match="^OOM"):
        group.primary().resp().call("SET", "huge", "v" * QUOTA)
    assert app.get(app.create())
