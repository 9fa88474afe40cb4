"""Disks that fail or hang, by way of faulty_disk.c."""

import contextlib

import pytest

from harness import Ledger, RespError, wait_until


@contextlib.contextmanager
def hanging_disks(members):
    with contextlib.ExitStack() as faults:
        for member in members:
            faults.enter_context(member.disk.hang(calls="sync"))
        yield


def assert_stops_and_says_why(member):
    assert member.wait_exit() == 1
    assert "Input/output error" in member.log()


def test_a_write_whose_sync_failed_is_never_acknowledged(make_faulty_group):
    member = make_faulty_group(1)["a"]
    client = member.resp()
    client.call("SET", "before", "safe")
    member.disk.fail(calls="sync")
    with pytest.raises((ConnectionError, RespError)):
        client.call("SET", "after", "doomed")
    assert_stops_and_says_why(member)


def test_a_failed_sync_is_not_tried_again(make_faulty_group):
    group = make_faulty_group(1)
    member = group["a"]
    client = member.resp()
    client.call("SET", "before", "safe")
    member.disk.fail(calls="sync", once=True)
    with pytest.raises((ConnectionError, RespError)):
        # Preparing a segment syncs too. If that takes the failure, a later write meets the stop.
        for _ in range(1000):
            spent = member.disk.struck()
            client.call("SET", "after", "doomed")
            assert not spent, "it carried on after a failed sync"
    assert_stops_and_says_why(member)

    group.start()
    assert member.resp().call("GET", "before") == b"safe"


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_a_failed_sync_stops_the_member_and_the_group_goes_on(make_faulty_group, role):
    group = make_faulty_group(checkpoint_size="256KiB")
    victim = group.primary() if role == "primary" else group.secondaries()[0]
    ledger = Ledger(group)
    with ledger.load() as load:
        victim.disk.fail(calls="sync", once=True)
        assert_stops_and_says_why(victim)
        load.advance()
        group.start()
    group.switch_to(victim)
    ledger.assert_nothing_lost(victim)


def test_a_sync_write_waits_for_a_majority_of_disks(make_faulty_group):
    group = make_faulty_group(request_timeout="500ms")
    primary = group.primary()
    client = primary.resp()
    with hanging_disks(group.secondaries()):
        with pytest.raises(RespError, match="^OUTCOMEUNKNOWN"):
            client.call("SET", "key", "value")
        # Nor may a reader see what a power cut could still take back.
        (seen,) = primary.resp().pipeline([("GET", "key")])
        assert seen is None or seen.prefix == "MASTERDOWN"


def test_async_acknowledgements_stop_within_the_lag_when_nothing_commits(make_faulty_group):
    group = make_faulty_group(replication="async", max_lag="300ms", request_timeout="500ms")
    client, ledger = group.primary().resp(), Ledger(group)
    with hanging_disks(group.secondaries()):
        wait_until(lambda: not ledger.write(client, 1), "a write is not acknowledged")
    first, last = ledger.acknowledged[0], ledger.acknowledged[-1]
    assert last.sent_at - first.acknowledged_at <= 0.3


def test_a_switch_to_sync_waits_until_earlier_async_writes_are_on_a_majority(make_faulty_group):
    group = make_faulty_group(replication="async", max_lag="1m")
    primary = group.primary()
    with hanging_disks(group.secondaries()):
        assert primary.resp().call("SET", "key", "on one disk") == "OK"
        assert group.tool("replication", "sync", "--timeout", "500ms").returncode == 3
    group.admin("replication", "sync")
    primary.kill()
    assert group.primary().resp().call("GET", "key") == b"on one disk"
