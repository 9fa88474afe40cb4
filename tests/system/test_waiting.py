"""Commands that wait, and the feed of changes that clients' caches follow."""

import itertools

import pytest

from harness import NativeError, pb, wait_until
from harness.native import command, reply_of

MINUTE_MS = 60_000


def park(member, *words):
    """A native client whose command the primary has found that it must wait for."""
    client = member.native()
    client.send(command=command(*words, "WAIT", MINUTE_MS))
    assert client.read().waiting
    return client


def outcome(client):
    return reply_of(next(response for response in iter(client.read, None) if not response.waiting))


def call(member, *words):
    with member.native() as client:
        return client.call(*words)


def test_a_lock_goes_to_its_waiters_in_the_order_that_they_came(group):
    token = call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    members = itertools.islice(itertools.cycle(reversed(group.members)), 6)
    for waiter in [park(member, "LOCK.ACQUIRE", "l", MINUTE_MS) for member in members]:
        with waiter, group.primary().native() as holder:
            released, barged = holder.pipeline([("LOCK.RELEASE", "l", token),
                                                ("LOCK.ACQUIRE", "l", MINUTE_MS)])
            assert (released, barged.code) == ("OK", pb.CODE_CONFLICT)
            token, earlier = outcome(waiter), token
            assert token > earlier


@pytest.mark.parametrize("through", ["a", "b"])
def test_a_waiter_that_hangs_up_is_not_given_the_lock(group, through):
    token = call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    park(group[through], "LOCK.ACQUIRE", "l", MINUTE_MS).close()
    with park(group[through], "LOCK.ACQUIRE", "l", MINUTE_MS) as patient:
        call(group["a"], "LOCK.RELEASE", "l", token)
        assert outcome(patient) > token


@pytest.mark.parametrize("through", ["a", "b"])
def test_a_wait_outlasts_the_request_timeout_and_holds_up_what_is_behind_it(make_group, through):
    group = make_group(3, request_timeout="500ms")
    call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    with group[through].native() as client:
        client.send(command=command("LOCK.ACQUIRE", "l", MINUTE_MS, "WAIT", 1500))
        client.send(command=command("INCR", "n"))
        assert client.read().waiting
        assert call(group[through], "GET", "n") is None
        assert outcome(client).code == pb.CODE_CONFLICT
        assert outcome(client) == 1


@pytest.mark.parametrize("fault", ["kill", "switch"])
def test_a_waiter_is_carried_over_to_the_next_primary(group, fault):
    token = call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    with park(group["b" if fault == "kill" else "a"], "LOCK.ACQUIRE", "l", MINUTE_MS) as waiter:
        if fault == "kill":
            group["a"].kill()
        else:
            group.switch_to(group["c"])
        assert call(group["c"], "LOCK.RELEASE", "l", token) == "OK"
        assert call(group["c"], "LOCK.CHECK", "l", outcome(waiter)) == "OK"


def test_a_waiter_hears_when_the_group_has_lost_its_majority(make_group):
    group = make_group(3, request_timeout="300ms")
    call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    with park(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS) as waiter:
        group["b"].kill()
        group["c"].kill()
        assert outcome(waiter).code == pb.CODE_UNAVAILABLE


def test_two_waiting_copies_of_a_tagged_write_share_one_grant(group):
    token = call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    acquire = command("LOCK.ACQUIRE", "l", MINUTE_MS, "WAIT", MINUTE_MS)
    seconds, _ = call(group["a"], "TIME")
    acquire.tag.CopyFrom(pb.Tag(lane=bytes(16), sequence=1,
                                expires_ms=int(seconds) * 1000 + 2 * MINUTE_MS))
    with group["b"].native() as first, group["c"].native() as second:
        first.send(command=acquire)
        assert first.read().waiting
        with park(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS):
            second.send(command=acquire)
            assert second.read().waiting
            call(group["a"], "LOCK.RELEASE", "l", token)
            assert outcome(first) == outcome(second) > token


def test_a_batch_cannot_wait(member):
    with pytest.raises(NativeError, match="cannot wait in a batch"):
        call(member, "HF.BATCH", 5, "LOCK.ACQUIRE", "l", 100, "WAIT", 100)


def test_the_feed_names_each_changed_key_as_soon_as_it_changes(group):
    place, reset, topics = call(group["b"], "HF.CHANGES", "")
    assert (reset, topics) == (1, b"")
    with park(group["b"], "HF.CHANGES", place) as reader:
        call(group["c"], "SET", "k", "v")
        place, reset, topic = outcome(reader)
    assert (reset, len(topic)) == (0, 8)

    for words in [("PEXPIRE", "k", MINUTE_MS), ("SET", "other", "v"), ("DEL", "k")]:
        call(group["a"], *words)
    _, reset, topics = call(group["b"], "HF.CHANGES", place)
    assert (reset, topics[:8], topics[16:]) == (0, topic, topic)
    assert topics[8:16] != topic


def test_the_feed_says_when_a_cache_must_drop_everything(group):
    def resets_after(disturb):
        place, _, _ = call(group["b"], "HF.CHANGES", "")
        assert call(group["b"], "HF.CHANGES", place)[1] == 0
        disturb()
        return call(group["b"], "HF.CHANGES", place)[1] == 1

    def overrun():
        for _ in range(7):
            call(group["a"], "MSET", *itertools.chain(*((key, "") for key in range(10_000))))

    assert resets_after(overrun)
    assert resets_after(lambda: call(group["a"], "FLUSHDB"))
    assert resets_after(lambda: group.switch_to(group["c"]))


def test_an_expiry_that_nobody_asked_about_is_in_the_feed(member):
    place, _, _ = call(member, "HF.CHANGES", "")
    call(member, "SET", "k", "v", "PX", 50)
    wait_until(lambda: len(call(member, "HF.CHANGES", place)[2]) == 16, "the key has expired")


def test_a_lock_that_lapses_goes_to_its_waiters_in_order_too(member):
    token = call(member, "LOCK.ACQUIRE", "l", MINUTE_MS)
    waiters = [park(member, "LOCK.ACQUIRE", "l", 20) for _ in range(6)]
    with member.native() as busy:
        busy.call("LOCK.EXTEND", "l", token, 20)
        for _ in range(500):
            busy.call("PING")
    tokens = [outcome(waiter) for waiter in waiters]
    assert tokens == sorted(tokens)
    for waiter in waiters:
        waiter.close()


def test_a_batch_does_not_jump_the_line(member):
    token = call(member, "LOCK.ACQUIRE", "l", MINUTE_MS)
    with park(member, "LOCK.ACQUIRE", "l", MINUTE_MS) as waiter, member.native() as holder:
        _, barged = holder.pipeline([("LOCK.RELEASE", "l", token),
                                     ("HF.BATCH", 3, "LOCK.ACQUIRE", "l", MINUTE_MS)])
        assert barged.code == pb.CODE_CONFLICT
        assert outcome(waiter) > token


def test_a_waiter_that_hangs_up_during_an_outage_is_not_sent_again(make_group):
    group = make_group(3, request_timeout="30s")
    token = call(group["a"], "LOCK.ACQUIRE", "l", MINUTE_MS)
    with park(group["b"], "LOCK.ACQUIRE", "l", MINUTE_MS):
        group["c"].kill()
        group["a"].kill()
        wait_until(lambda: group["b"].status().primary == "", "there is no primary")
    group.start()
    assert call(group["b"], "LOCK.RELEASE", "l", token) == "OK"
    assert call(group["b"], "LOCK.ACQUIRE", "l", MINUTE_MS) > token
