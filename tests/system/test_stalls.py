"""Disks that hang, and things that must not be taken for that."""

import signal
import time

from harness import Ledger, pb, wait_until
from harness.sessions import App

STALL_S = 2
SLACK_S = 3  # For a busy machine.


def disk_of(group, member):
    return {row["id"]: row["disk"] for row in group.status()["members"]}[member.id]


def own_disk(member):
    return {row.id: row.disk for row in member.status().members}[member.id]


def test_a_primary_whose_disk_hangs_hands_over_and_then_removes_no_live_session(make_faulty_group):
    group = make_faulty_group(request_timeout="20s")
    old = group.primary()
    app = App(group.secondaries()[0])
    idle_s = 8
    session = app.create("IDLE", idle_s * 1000)
    first_deadline = time.monotonic() + 1.1 * idle_s

    with old.disk.hang():
        hung_at = time.monotonic()
        assert app("SET", "waits", "for the handover")
        assert time.monotonic() < hung_at + STALL_S + SLACK_S
        assert group.primary(group.others(old)) is not old
        assert "the disk has stalled: the log" in old.log()
        assert own_disk(old) == pb.MemberStatus.DISK_STALLED
        wait_until(lambda: disk_of(group, old) == "stalled", "the new primary knows")
        assert f"the disk of {old.id} is stalled" in group.admin("status")
        while time.monotonic() < first_deadline:  # By its own files, the session is then over.
            assert app("SESSION.TOUCH", session)
            time.sleep(0.2)

    wait_until(lambda: disk_of(group, old) == "good", "its disk has returned")
    assert app("SESSION.TOUCH", session)
    group.switch_to(old)
    assert app.get(session) is not None
    assert len(app.events()["events"]) == 1  # Its creation.


def test_a_primary_whose_checkpoint_hangs_hands_over_and_can_be_stopped(make_faulty_group):
    group = make_faulty_group(checkpoint_size="64KiB")
    old = group.primary()
    ledger = Ledger(group)
    with ledger.load() as load, old.disk.hang(files="store"):
        new = group.primary(group.others(old))
        load.advance()
        assert "the disk has stalled: the checkpoint" in old.log()
        wait_until(lambda: f"the stream to member {old.id} has stalled" in new.log(),
                   "the primary has reported it")
        old.process.send_signal(signal.SIGTERM)
        assert old.wait_exit() == 1
        assert "ends without closing its files" in old.log()
    group.start()
    group.switch_to(old)
    ledger.assert_nothing_lost(old)


def test_a_member_whose_start_hangs_can_be_stopped(make_faulty_group):
    group = make_faulty_group(1)
    member = group["a"]
    member.resp().call("SET", "key", "value")
    member.stop()
    with member.disk.hang(files="log"):
        member.start(wait=False)
        wait_until(member.disk.struck, "its recovery hangs")
        member.process.send_signal(signal.SIGTERM)
        assert member.wait_exit() == 1
    assert "ends without closing its files" in member.log()
    group.start()
    assert member.resp().call("GET", "key") == b"value"


def test_neither_a_slow_disk_nor_a_pause_is_a_stall(make_faulty_group):
    member = make_faulty_group(1, checkpoint_size="64KiB", request_timeout="20s")["a"]
    client = member.resp()
    with member.disk.slow(STALL_S / 8, files="log", calls="sync"):
        client.send("SET", "key", "value")
        wait_until(member.disk.struck, "a sync is under way")
        member.freeze()
        time.sleep(1.1 * STALL_S)
        member.thaw()
        assert client.read() == "OK"
        # One batch for the writer, in which each value takes a segment and two syncs.
        assert client.pipeline([("SET", "key", "v" * 6000)] * 5) == ["OK"] * 5
    assert "stalled" not in member.log()


def test_a_switchover_to_a_member_that_lags_is_refused_within_the_timeout(make_faulty_group):
    group = make_faulty_group()
    primary, (heir, _) = group.primary(), group.secondaries()
    with heir.disk.hang(files="log"):
        primary.resp().call("SET", "key", "value")
        result = group.tool("failover", "--to", heir.id, "--timeout", "1s")
    assert result.returncode == 3 and "so the primary stays" in result.stderr
    group.wait_whole()
    assert group.primary() is primary
