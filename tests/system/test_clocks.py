"""One member's clocks are wrong, or time passes on a secondary while a renewal is on its way."""

import time

import pytest

from harness import FakeClock, wait_until
from harness.sessions import App
from test_stale_reads import is_unavailable, read

HOUR_S = 3600
LEASE_S = 600
ERROR_S = 1  # How far from the true time a deadline may move.
ELECTION_S = 0.6


@pytest.fixture
def group(make_group):
    group = make_group(start=False, request_timeout="20s")
    for member in group:
        member.clock = FakeClock(member)
    group.start()
    return group


class Holdings:
    """A session, a lock and a key, each good for far less than the clocks will jump."""

    def __init__(self, member):
        app = App(member)
        self._sent_at = time.monotonic()
        self._session = app.create("IDLE", LEASE_S * 1000, "ABSOLUTE", LEASE_S * 1000)
        self._token = app("LOCK.ACQUIRE", "lock", LEASE_S * 1000)
        app("SET", "key", "alive", "EX", LEASE_S)
        self._acknowledged_at = time.monotonic()

    def assert_kept_to_true_time(self, member):
        app = App(member)
        most_s = self._acknowledged_at + LEASE_S - time.monotonic() + ERROR_S
        session = app.get(self._session, "NOTOUCH", "FULL")
        assert session, "the user was logged out"
        left_ms = session["ttl_ms"], app("PTTL", "key")
        least_s = self._sent_at + LEASE_S - time.monotonic() - ERROR_S
        assert all(least_s < ms / 1000 < most_s for ms in left_ms)
        assert app.attempt("LOCK.ACQUIRE", "lock", 1) == "CONFLICT"
        assert app("LOCK.CHECK", "lock", self._token) == "OK"


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_one_wall_clock_jumping_by_hours_ends_nothing_and_deposes_nobody(group, role):
    primary = group.primary()
    victim = primary if role == "primary" else group.secondaries()[0]
    holdings, epoch = Holdings(primary), primary.status().epoch

    for offset_s in 5 * HOUR_S, -5 * HOUR_S:
        victim.clock.set_wall(offset_s)
        until = time.monotonic() + ELECTION_S * 1.2
        while time.monotonic() < until:
            for member in group:
                holdings.assert_kept_to_true_time(member)
            time.sleep(0.05)
        client = victim.resp()
        client.call("SET", "absolute", "alive", "EXAT", int(time.time()) + LEASE_S)
        assert LEASE_S - 10 < client.call("TTL", "absolute") <= LEASE_S + ERROR_S
        client.call("SET", "short", "alive", "PX", 50)
        wait_until(lambda: not client.call("EXISTS", "short"), "keys still expire")
    assert [member.status().epoch for member in group] == [epoch] * 3


@pytest.mark.parametrize("offset_s", [5 * HOUR_S, -5 * HOUR_S], ids=["ahead", "behind"])
def test_a_member_that_starts_with_a_wrong_wall_clock_ends_nothing_when_it_leads(group, offset_s):
    holdings, wrong = Holdings(group.primary()), group["c"]
    group.kill()
    wrong.clock.set_wall(offset_s)
    group.start()
    group.switch_to(wrong)
    holdings.assert_kept_to_true_time(wrong)

    group["a"].kill()  # The wrong clock is now one of only two.
    wait_until(lambda: group.status()["members"][0]["role"] == "down", "the loss is noticed")
    holdings.assert_kept_to_true_time(wrong)
    wrong.kill()
    group["a"].start()
    holdings.assert_kept_to_true_time(group.primary())


def test_a_majority_of_wall_clocks_does_move_the_time(group):
    """A documented limit, and the proof that the jumps above reach the members."""
    client = group.primary().resp()
    client.call("SET", "key", "alive", "EX", LEASE_S)
    for member in group.secondaries():
        member.clock.set_wall(5 * HOUR_S)
    wait_until(lambda: not client.call("EXISTS", "key"), "the key expires")


def test_a_renewal_that_reaches_a_secondary_after_the_old_deadline_still_applies(make_group):
    group = make_group(relayed=True)
    primary, (late, _) = group.primary(), group.secondaries()
    client = primary.resp()

    def is_cut_off_with_the_key_and_without_its_renewal():
        group.heal()
        group.wait_whole()
        client.call("SET", "key", "alive", "PX", 1000)
        wait_until(lambda: late.status().commit_index == primary.status().commit_index,
                   "it has the key")
        group.isolate(late)
        return (not is_unavailable(late, "key", 60_000) and read(late, "key", 60_000) == b"alive"
                and client.call("EXPIRE", "key", LEASE_S))

    wait_until(is_cut_off_with_the_key_and_without_its_renewal, "the scene is set")
    wait_until(lambda: read(late, "key", 60_000) is None, "reads there miss")

    group.heal()
    group.wait_whole()
    group.switch_to(late)  # So that the answer comes from its own data.
    assert late.resp().call("GET", "key") == b"alive"
    assert late.resp().call("TTL", "key") > LEASE_S - 60
