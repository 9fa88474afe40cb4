"""A secondary answers a read itself only when asked to, and only from data young enough."""

import time

import pytest

from harness import NativeError, pb, wait_until
from harness.native import command, reply_of


def read(member, key, max_age_ms):
    stale = command("GET", key)
    stale.max_age_ms = max_age_ms
    with member.native() as client:
        return reply_of(client.request(command=stale, timeout_ms=100))


def is_unavailable(member, key, max_age_ms):
    try:
        read(member, key, max_age_ms)
    except NativeError as error:
        assert error.code == pb.CODE_UNAVAILABLE
        return True
    return False


@pytest.fixture
def secondary(make_group):
    """One of a relayed group. It has committed k=old, and has learned that it is up to date."""
    group = make_group(3, relayed=True)
    group.switch_to(group["a"])
    with group["a"].resp() as client:
        client.call("SET", "k", "old")
    group.wait_whole()

    def answers_alone():
        group.isolate(group["c"])
        if not is_unavailable(group["c"], "k", 60_000):
            return True
        group.heal()
        group.wait_whole()
        return False

    wait_until(answers_alone, "c can answer by itself")
    return group, group["c"]


def test_a_secondary_that_is_cut_off_answers_until_its_data_is_too_old(secondary):
    group, cut_off = secondary
    with group["a"].resp() as client:
        client.call("SET", "k", "new")
    written = time.monotonic()

    assert read(cut_off, "k", 60_000) == b"old"
    assert is_unavailable(cut_off, "k", 0)
    wait_until(lambda: time.monotonic() > written + 0.3, "the new value is 300 ms old")
    assert is_unavailable(cut_off, "k", 300)

    group.heal()
    wait_until(lambda: read(cut_off, "k", 60_000) == b"new", "it has caught up")


def test_a_secondary_waking_from_a_pause_does_not_take_old_news_for_fresh(group):
    paused = group.secondaries()[0]
    with group.primary().resp() as client:
        for value in range(3):
            paused.freeze()
            client.pipeline([("SET", "filler", "x" * 100_000)] * 20 + [("SET", "k", value)])
            written = time.monotonic()
            wait_until(lambda: time.monotonic() > written + 0.2, "the value is 200 ms old")
            stale = command("GET", "k")
            stale.max_age_ms = 200
            paused.thaw()
            with paused.native() as reader:
                assert reply_of(reader.request(command=stale)) == b"%d" % value


def test_a_stale_read_shows_nothing_that_could_be_rolled_back(make_group):
    group = make_group(5)
    primary, reader, *frozen = [group.primary(), *group.secondaries()]
    with primary.resp() as client:
        client.call("SET", "k", "committed")
        group.wait_whole()
        for member in frozen:
            member.freeze()
        client.send("SET", "k", "in doubt")
        wait_until(lambda: is_unavailable(reader, "k", 60_000), "the secondary has the new entry")
        assert read(reader, "another", 60_000) is None


def test_a_key_past_its_deadline_misses_on_a_secondary_which_removes_nothing(group):
    reader = group.secondaries()[0]
    with group.primary().resp() as client:
        client.call("SET", "k", "v", "PX", 1500)
    wait_until(lambda: read(reader, "k", 60_000) == b"v", "the secondary has the key")
    group.wait_whole()
    for member in group.others(reader):
        member.freeze()
    committed = reader.status().commit_index

    def misses():
        return not is_unavailable(reader, "k", 60_000) and read(reader, "k", 60_000) is None

    wait_until(misses, "the key is past its deadline")
    assert reader.status().commit_index == committed


@pytest.mark.parametrize("name", ["SESSION.GET", "SESSION.TOUCH"])
def test_a_secondary_never_says_that_a_session_is_missing(secondary, name):
    group, cut_off = secondary
    digest = bytes(24)
    with group["a"].native() as client:
        client.call("SESSION.CREATE", digest)
    stale = command(name, digest)
    stale.max_age_ms = 60_000
    with cut_off.native() as client, pytest.raises(NativeError, match="CODE_UNAVAILABLE"):
        client.request(command=stale, timeout_ms=100)
