"""Disks that fill: real ones, and by way of faulty_disk.c one that takes no write at all."""

import errno

import pytest

from harness import Ledger, RespError, wait_until
from harness.damage import COLD, filled, flip_text, refills, store_of, wait_refilled
from harness.disk import FaultyDisk
from harness.sessions import App
from harness.volume import Volume

VALUE = "v" * 20_000


@pytest.fixture
def make_small_group(make_group, tmp_path):
    """Each member has a `volume` of its own."""
    volumes = []

    def make(size=3, **options):
        group = make_group(size, start=False, request_timeout="20s", **options)
        for member in group:
            member.volume = Volume(tmp_path / f"volume-{member.id}", "24m")
            volumes.append((member, member.volume))
            member.options["data"] = member.data = member.volume.path / "data"
        group.start()
        return group

    yield make
    for member, volume in volumes:
        if member.process is not None:
            member.stop()
        volume.close()


def takes_new_data(member):
    client = member.resp()
    (reply,) = client.pipeline([("SET", "probe", "new")])
    if isinstance(reply, RespError):
        assert str(reply).startswith("OOM command not allowed when the disk is full"), reply
        return False
    return client.call("DEL", "probe") == 1


def assert_holds(member, keys):
    assert set(member.resp().pipeline([("GET", key) for key in keys])) == {VALUE.encode()}


def write_until_refused(member):
    """Returns the keys that were stored."""
    client, keys = member.resp(), []
    for first in range(0, 5000, 10):
        batch = [f"key{number}" for number in range(first, first + 10)]
        replies = client.pipeline([("SET", key, VALUE) for key in batch])
        keys += [key for key, reply in zip(batch, replies) if reply == "OK"]
        if refusals := [reply for reply in replies if reply != "OK"]:
            assert {refusal.prefix for refusal in refusals} == {"OOM"}
            return keys
    pytest.fail("the disk never filled")


def test_data_that_fills_the_disk_can_be_removed_and_writes_resume(make_small_group):
    group = make_small_group(1)
    member = group["a"]
    keys = write_until_refused(member)
    assert len(keys) * len(VALUE) > 12 << 20, "the reserves took most of the disk"
    assert "the disk is nearly full" in member.log()

    member.kill()
    group.start()
    assert_holds(member, keys)
    assert set(member.resp().pipeline([("DEL", key) for key in keys[::2]])) == {1}
    wait_until(lambda: takes_new_data(member), "the deleted values' room is in use again")
    assert_holds(member, keys[1::2])


def test_reads_logouts_and_expiry_go_on_when_another_program_takes_every_block(make_small_group):
    group = make_small_group(1)
    member = group["a"]
    app = App(member)
    alice, bob = app.create("USER", "alice"), app.create("USER", "bob")
    long_key = "k" * 4000
    app("MSET", long_key, "renewed", "doomed", "soon")
    member.volume.fill()
    wait_until(lambda: not takes_new_data(member), "new data is refused")
    assert app("SESSION.END", alice) == 1

    # Several times what the log's reserve holds, so it must be recycled.
    client = member.resp()
    assert client.pipeline([("EXPIRE", long_key, 1000 + n) for n in range(1000)]) == [1] * 1000
    app("PEXPIRE", "doomed", 1)
    wait_until(lambda: app("DBSIZE") == 1, "the sweep has removed the key")

    for _ in range(5):  # Each start takes a segment.
        member.volume.fill()
        member.kill()
        group.start()
    app = App(member)
    assert app.get(alice) is None and app.get(bob) is not None
    assert app("SESSION.ENDALL", "bob") == 1
    assert not takes_new_data(member)

    member.volume.free()
    wait_until(lambda: takes_new_data(member), "writes resume")
    assert "the disk has room again" in member.log()


def test_a_lone_member_that_restarts_faster_than_it_checkpoints_is_not_left_without_a_log(
        make_small_group):
    group = make_small_group(1)
    member = group["a"]
    assert member.resp().call("SET", "colour", "teal") == "OK"
    group.admin("check")  # It brings a checkpoint.
    member.kill()
    disk = FaultyDisk(member)
    member.volume.fill()

    with disk.slow(0.1, files="store", calls="write"):
        for count in range(2, 8):  # Each start takes a segment, while there is one.
            member.start()
            wait_until(lambda: member.log().count("elected primary") == count, "it is elected")
            member.kill()
    group.start()
    assert member.resp().call("GET", "colour") == b"teal"


def test_a_full_secondary_holds_nobody_up_and_catches_up_afterwards(make_small_group):
    group = make_small_group()
    primary, (full, _) = group.primary(), group.secondaries()
    full.volume.fill()
    keys = [f"key{number}" for number in range(300)]
    client = primary.resp()
    for key in keys:
        assert client.call("SET", key, VALUE) == "OK"
    assert full.status().commit_index < primary.status().commit_index

    full.stop()
    full.start()
    wait_until(lambda: full.log().count("nearly full") > 1, "it has started, and is still full")
    assert client.call("SET", "last", "word") == "OK"
    full.volume.free()
    group.wait_whole()
    wait_until(lambda: "the disk has room again" in full.log(), "it has room")
    group.switch_to(full)
    assert_holds(full, keys)


def test_a_full_primary_hands_over_and_a_full_majority_refuses_new_data(make_small_group):
    group = make_small_group()
    first = group.primary()
    app = App(first)
    session = app.create()
    first.volume.fill()
    group.primary(group.others(first))
    assert takes_new_data(first)

    primary = group.primary()
    (third,) = [member for member in group.others(primary) if member is not first]
    third.volume.fill()
    wait_until(lambda: not takes_new_data(primary), "new data is refused")
    assert sorted(row["disk"] for row in group.status()["members"]) == ["full", "full", "good"]
    assert app("SESSION.END", session) == 1
    first.volume.free()
    wait_until(lambda: takes_new_data(primary), "writes resume")


@pytest.mark.parametrize("files", ["log", "store"])
def test_a_write_that_found_no_room_is_tried_again(make_group, files):
    """As on a file system that copies on write, where no reserve helps."""
    group = make_group(start=False, checkpoint_size="64KiB")
    disks = {member: FaultyDisk(member) for member in group}
    group.start()
    victim = group.secondaries()[0]
    ledger = Ledger(group)
    with ledger.load() as load:
        with disks[victim].fail(files, "write", errno.ENOSPC):
            wait_until(lambda: "the disk is nearly full" in victim.log(), "it has noticed")
            victim.kill()
            victim.start()
            wait_until(lambda: victim.log().count("nearly full") > 1, "it has noticed again")
        load.advance()
    wait_until(lambda: "the disk has room again" in victim.log(), "it has room")
    group.switch_to(victim)
    ledger.assert_nothing_lost(victim)


def test_a_sync_that_found_no_room_still_stops_the_member(make_group):
    group = make_group(1, start=False)
    member, disk = group["a"], FaultyDisk(group["a"])
    group.start()
    with disk.fail("log", "sync", errno.ENOSPC), pytest.raises((ConnectionError, RespError)):
        member.resp().call("SET", "key", "doomed")
    assert member.wait_exit() == 1
    assert "No space left on device" in member.log()


def test_a_commit_whose_last_write_found_no_room_stops_the_member_and_loses_nothing(make_group):
    group = make_group(1, start=False)
    member, disk = group["a"], FaultyDisk(group["a"])
    group.start()
    with disk.fail("store", "commit", errno.ENOSPC):
        assert member.resp().call("SET", "key", "kept") == "OK"
        assert member.wait_exit() == 1
    assert "the disk is full or failing" in member.log()
    group.start()
    assert member.resp().call("GET", "key") == b"kept"


@pytest.mark.parametrize("cramped", ["victim", "primary"])
def test_a_damaged_member_keeps_its_files_until_a_refill_fits(make_faulty_group, cramped):
    group, ledger = filled(make_faulty_group, scrub_interval="100ms")
    primary, (victim, _) = group.primary(), group.secondaries()
    short = victim if cramped == "victim" else primary
    with short.disk.fill(room_bytes=12 << 20):
        group.admin("check")  # Each measures its room for that.
        flip_text(store_of(victim), COLD)
        wait_until(lambda: "has no room to" in short.log(), "it says what it lacks")
        ledger.fill(primary, 100)
        assert group.tool("check").returncode == 1
        assert refills(victim) == 0 and "nearly full" not in short.log()
    wait_refilled(group, victim)


def test_a_switchover_that_names_nobody_passes_over_a_full_member(make_faulty_group):
    group = make_faulty_group()
    with group["b"].disk.fill():
        wait_until(lambda: group.status()["members"][1]["disk"] == "full", "the primary knows")
        assert group.admin("failover").startswith("the primary is c")
