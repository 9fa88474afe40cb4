"""Locks under contention, when their holder dies or overruns, and across a failover."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.sessions import App, race

LONG_MS = 600_000
WAIT_MS = 25_000


@pytest.mark.parametrize("acquire, release", [("LOCK.ACQUIRE", "LOCK.RELEASE"),
                                              ("SESSION.LOCK", "SESSION.UNLOCK")])
def test_contenders_take_turns_across_a_switchover(group, acquire, release):
    session_id = App(group.primary()).create("FIELDS", "count", 0)
    lock = session_id if acquire == "SESSION.LOCK" else "counter"
    heir = group.secondaries()[0]
    tokens = []

    def count_under_the_lock(app, number):
        for turn in range(10):
            token = app(acquire, lock, LONG_MS, "WAIT", WAIT_MS)
            tokens.append(token)
            count = int(app.get(session_id)["fields"]["count"])
            if (number, turn) == (0, 5):
                group.switch_to(heir)
            app("SESSION.SET", session_id, "count", count + 1)
            assert app(release, lock, token) == "OK"

    race(group, 6, count_under_the_lock)
    assert App(heir).get(session_id)["fields"] == {"count": "60"}
    assert tokens == sorted(set(tokens))


def test_a_lock_lapses_and_its_former_holder_is_fenced_off(group):
    slow, waiter = map(App, group.secondaries())
    session_id = slow.create()
    sent_at = time.monotonic()
    lapsed = slow("SESSION.LOCK", session_id, 400)
    token = waiter("SESSION.LOCK", session_id, LONG_MS, "WAIT", WAIT_MS)
    assert 0.39 < time.monotonic() - sent_at < WAIT_MS / 2000
    assert token > lapsed

    waiter("SESSION.UPDATE", session_id, "FENCE", token, "SET", "by", "waiter")
    for name, *words in [("UPDATE", "FENCE", lapsed, "SET", "by", "slow"), ("UNLOCK", lapsed),
                         ("EXTENDLOCK", lapsed, LONG_MS), ("LOCK", LONG_MS, "WAIT", 100)]:
        assert slow.attempt(f"SESSION.{name}", session_id, *words) == "CONFLICT"
    assert slow.get(session_id)["fields"] == {"by": "waiter"}


def test_a_named_locks_token_fences_a_batch(group):
    app = App(group.secondaries()[0])
    lapsed = app("LOCK.ACQUIRE", "report", 1)
    token = app("LOCK.ACQUIRE", "report", LONG_MS, "WAIT", WAIT_MS)
    replies = [app.attempt("HF.BATCH", 3, "LOCK.CHECK", "report", each, 3, "SET", "by", each)
               for each in (token, lapsed)]
    assert replies == [["OK", "OK"], "CONFLICT"]
    assert app("GET", "by") == str(token)


def test_waiters_hear_at_once_that_the_session_has_ended(group):
    app = App(group.primary())
    session_id = app.create()
    app("SESSION.LOCK", session_id, LONG_MS)
    waiters = [member.resp(timeout_s=WAIT_MS / 2000) for member in group]
    for waiter in waiters:
        waiter.send("SESSION.LOCK", session_id, LONG_MS, "WAIT", WAIT_MS)
    assert app.attempt("SESSION.LOCK", session_id, LONG_MS, "WAIT", 100) == "CONFLICT"
    app("SESSION.END", session_id)
    assert [waiter.read().prefix for waiter in waiters] == ["NOSESSION"] * 3


def test_a_holder_and_a_waiter_outlast_their_primary_and_a_rotation(group):
    holder, waiter = map(App, group.secondaries())
    old_id = holder.create()
    token = holder("SESSION.LOCK", old_id, LONG_MS)
    with ThreadPoolExecutor(1) as pool:
        granted = pool.submit(waiter, "SESSION.LOCK", old_id, LONG_MS, "WAIT", WAIT_MS)
        new_id = holder("SESSION.ROTATE", old_id, "GRACE", LONG_MS)
        group.primary().kill()
        assert holder("SESSION.EXTENDLOCK", new_id, token, LONG_MS) == "OK"
        assert not granted.done()
        assert holder("SESSION.UNLOCK", new_id, token) == "OK"
        assert granted.result() > token
    assert holder.attempt("SESSION.LOCK", new_id, LONG_MS) == "CONFLICT"
