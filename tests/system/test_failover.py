"""Members are killed, frozen and switched while clients write."""

import re
import time

import pytest

from harness import Ledger, Load, exact_clients, wait_until

MAX_LAG_S = 0.3


@pytest.fixture
def group(make_group, mode):
    return make_group(replication=mode, max_lag=f"{MAX_LAG_S * 1000:.0f}ms", request_timeout="20s",
                      checkpoint_size="256KiB")


def assert_promise_kept(ledger, group, mode):
    if mode == "sync":
        ledger.assert_nothing_lost(group.primary())
    else:
        ledger.assert_loss_within(group.primary(), MAX_LAG_S)


def outlast_the_lag(ledger):
    """Otherwise async mode could lose a whole epoch and still be within its promise."""
    until = time.monotonic() + 2 * MAX_LAG_S
    wait_until(lambda: ledger.acknowledged and ledger.acknowledged[-1].sent_at > until,
               "writes have been acknowledged for longer than the lag")


def roles(group):
    return {row["id"]: row["role"] for row in group.status()["members"]}


def test_primaries_are_killed_and_rejoin(group, mode):
    ledger = Ledger(group)
    with ledger.load() as load:
        for _ in range(3):
            old = group.primary()
            epoch = old.status().epoch
            outlast_the_lag(ledger)
            old.kill()
            load.advance()
            assert group.status()["epoch"] > epoch
            wait_until(lambda: roles(group)[old.id] == "down", "status shows the loss")

            group.start()
            load.advance()
    assert sorted(roles(group).values()) == ["primary", "secondary", "secondary"]
    assert_promise_kept(ledger, group, mode)


def test_primaries_are_frozen_and_rejoin(group, mode):
    ledger = Ledger(group)
    with ledger.load() as load:
        for _ in range(2):
            old = group.primary()
            outlast_the_lag(ledger)
            old.freeze()
            group.primary()
            load.advance()

            old.thaw()
            group.wait_whole()
            load.advance()
    assert_promise_kept(ledger, group, mode)


def test_every_member_is_killed_at_once(group, mode):
    ledger = Ledger(group)
    with ledger.load() as load:
        for _ in range(3):
            outlast_the_lag(ledger)
            group.kill()
            group.start()
            load.advance()
    assert_promise_kept(ledger, group, mode)


def test_a_clean_stop_of_every_member_loses_nothing(group):
    ledger = Ledger(group)
    ledger.fill(group.primary(), 3000)
    group.wait_whole()
    group.stop()
    group.start()
    ledger.assert_nothing_lost(group.primary())


def test_a_thawed_primary_serves_no_stale_read(group):
    old = group.primary()
    readers = [old.resp() for _ in range(3)]
    assert readers[0].pipeline([("SET", "colour", "old"), ("SET", "login", "yes")]) == ["OK", "OK"]
    group.wait_whole()

    old.freeze()
    replies = group.primary().resp().pipeline([("MSET", "colour", "new", "fresh", "yes"),
                                               ("DEL", "login")])
    assert replies == ["OK", 1]
    # These wait in its sockets, so it meets them in its first pass after waking.
    for reader, key in zip(readers, ["colour", "login", "fresh"]):
        reader.send("GET", key)
    old.thaw()
    assert [reader.read() for reader in readers] == [b"new", None, b"yes"]


def test_switchovers_lose_nothing_and_no_connection_sees_an_error(group):
    ledger = Ledger(group)
    with ledger.load() as load, Load(exact_clients(group)) as exact:
        for member_id in "bcacba":
            group.switch_to(group[member_id])
            exact.advance(5)

        old = group.primary()
        group.admin("failover")
        assert group.primary() is not old
        exact.advance(5)
        load.advance()
    assert not ledger.refused
    assert not any("full copy" in member.log() for member in group)
    ledger.assert_nothing_lost(group.primary())


def test_a_switchover_to_a_dead_member_fails_and_service_goes_on(make_group):
    group = make_group()
    primary, (dead, _) = group.primary(), group.secondaries()
    dead.kill()
    result = group.tool("failover", "--to", dead.id)
    assert result.returncode == 3 and dead.id in result.stderr
    assert primary.resp().call("SET", "key", "value") == "OK"


@pytest.mark.parametrize("fault", ["kill", "freeze", "stop"])
def test_a_surviving_connection_runs_each_request_once_and_in_order(make_group, fault):
    group = make_group(request_timeout="20s")
    survivor = group["c"]
    with Load(exact_clients([survivor])) as load:
        for victim in [group["a"], group["b"]] * 2:
            # The survivor forwards as a secondary that has been a primary, or may become one.
            group.switch_to(victim)
            load.advance()
            getattr(victim, fault)()
            load.advance()
            if victim.frozen:
                victim.thaw()
            group.start()


def test_a_lookup_whose_answer_died_with_the_primary_gets_what_its_write_saw(make_faulty_group):
    group = make_faulty_group(request_timeout="20s")
    old, survivors = group.primary(), group.secondaries()
    client, watcher = survivors[0].resp(), survivors[0].resp()

    def log_end():
        return int(re.search(rb"slave_repl_offset:(\d+)", watcher.call("INFO", "replication"))[1])

    assert client.call("SET", "key", "first") == "OK"
    group.wait_whole()
    settled = log_end()
    # Nothing commits, so each GET's answer is held, while the writes behind it reach the log.
    with old.disk.hang(files="log"):
        for value in ["second", "third"]:
            client.send("SET", "key", value)
            client.send("GET", "key")
        client.send("DEL", "key")
        wait_until(lambda: log_end() >= settled + 3, "no write has waited for a GET")
        assert group.primary() is old
        old.kill()
    assert [client.read() for _ in range(5)] == ["OK", b"second", "OK", b"third", 1]


def test_a_deposed_primary_runs_each_request_once_and_in_order(make_group):
    group = make_group(request_timeout="20s")
    with Load(exact_clients(group)) as load:
        for _ in range(3):
            old = group.primary()
            old.freeze()
            group.primary()
            old.thaw()
            load.advance()
            group.wait_whole()


def test_a_member_that_missed_writes_never_leads(make_group):
    group = make_group()
    old, (informed, behind) = group.primary(), group.secondaries()
    behind.kill()
    ledger = Ledger(group)
    ledger.fill(old, 500)
    group.kill()

    behind.start()
    informed.start()
    assert group.primary() is informed
    ledger.assert_nothing_lost(behind)
