"""Files that are truncated or have a flipped bit."""

import os
import random
import signal

import pytest

from harness import wait_until
from harness.damage import (COLD, check_offline, files_of, filled, flip, flip_text, offsets_of,
                            refills, store_of, wait_refilled)

SCRUBBING = {"scrub_interval": "100ms", "scrub_rate": "64MiB"}
SEED = int(os.environ.get("HOLDFAST_SEED", 4))  # The next one swaps flips and cuts.


def test_a_primary_that_reads_damage_serves_none_of_it_and_refills(make_group):
    group, ledger = filled(make_group, request_timeout="20s")
    victim, (other, _) = group.primary(), group.secondaries()
    process = victim.process
    flip_text(store_of(victim), COLD)
    assert other.resp().call("GET", "cold") == COLD
    wait_refilled(group, victim)
    assert victim.process is process
    assert "fails its checksum" in (victim.data / "set-aside/reason").read_text()
    group.switch_to(victim)
    assert victim.resp().call("GET", "cold") == COLD
    ledger.assert_nothing_lost(victim)


def test_a_group_that_is_damaged_throughout_stays_down_until_files_are_put_back(make_group):
    group, ledger = filled(make_group)
    group.stop()
    for member in group:
        flip(member.data / "identity", 14)
        member.start()
    for member in group:
        wait_until(lambda: member.log().count("the link to member") >= 4, "they meet again")
    assert group.tool("get", "cold", "--timeout", "1s").returncode == 3
    assert all(member.status().epoch == 0 for member in group)

    group.stop()
    for member in group:
        (member.data / "refilling").unlink()
        for name in ("identity", "log", "store"):
            (member.data / name).rename(group.directory / f"{member.id}-unused-{name}")
            (member.data / "set-aside" / name).rename(member.data / name)
        (member.data / "identity").write_bytes((member.data / "log/identity").read_bytes())
    group.start()
    ledger.assert_nothing_lost(group.primary())


def test_a_lone_member_refuses_damage_and_moves_nothing(make_group):
    group, _ = filled(make_group, 1)
    member = group["a"]
    member.stop()
    with store_of(member).open("r+b") as file:
        file.truncate(20_000)
    before = files_of(member.data)
    member.start(wait=False)
    assert member.wait_exit() == 1
    assert "data.mdb is damaged" in member.log()
    after = files_of(member.data)
    assert all(after[name] == before[name] for name in after if name.name != "data.mdb-lock")
    assert after.keys() == before.keys()


@pytest.mark.parametrize("other", ["non-voting", "stopped secondary"])
def test_the_only_member_with_every_write_keeps_its_files(make_group, other):
    group, ledger = filled(make_group, 1 if other == "non-voting" else 2)
    member = group["a"]
    if other == "non-voting":
        group.add(non_voting=True)
    group["b"].stop()
    ledger.fill(member, 10)
    flip_text(store_of(member), COLD)
    group.tool("get", "cold", "--timeout", "500ms")
    assert member.wait_exit() == 1

    flip(member.data / "identity", 14)
    member.start(wait=False)
    assert member.wait_exit() == 1
    assert member.log().count("no other member is sure to have its newest writes") == 2
    assert not (member.data / "set-aside").exists()


def test_a_pair_that_is_whole_again_refills_the_member_that_went_on_alone(make_group):
    group, ledger = filled(make_group, 2, **SCRUBBING)
    group["b"].stop()
    ledger.fill(group["a"], 10)
    group.start()
    flip_text(store_of(group["a"]), COLD)
    wait_refilled(group, group["a"])
    ledger.assert_nothing_lost(group["a"])


def slot_with(member, text):
    return next(path for path in (member.data / "log").glob("slot-*") if text in path.read_bytes())


def damage(member, kind, dice):
    """In ways that a start notices, but for "value", which needs the scrub."""
    name, how = kind.split()
    if name == "value":
        offset = dice.randrange(len(COLD))
        for copy in offsets_of(store_of(member), COLD):
            flip(store_of(member), copy + offset, dice.randrange(8))
    elif how == "cut":
        size = 100 if name == "log/state" else (member.data / name).stat().st_size // 2
        os.truncate(member.data / name, dice.randrange(size))
    else:
        offset = {"log/state": dice.randrange(128), "store/data.mdb": 16 + dice.randrange(8)}.get(
            name, dice.randrange(40))
        for copy in (0, 4096) if name == "log/state" else (0,):
            flip(member.data / name, copy + offset, dice.randrange(8))


def test_each_kind_of_file_is_named_by_a_check_and_refilled_at_start(make_group):
    group, ledger = filled(make_group)
    dice, victim = random.Random(SEED), group.secondaries()[0]
    names = ("identity", "log/identity", "log/state", "entry", "store/data.mdb")
    kinds = [f"{name} {('flipped', 'cut')[(SEED + place) % 2]}" for place, name in enumerate(names)]
    for times, kind in enumerate(kinds, 1):
        def has_an_entry_past_its_checkpoint():
            group.start()
            group.primary().resp().call("SET", "newest", f"the newest entry {times}")
            group.wait_whole()
            victim.stop()
            return f"the newest entry {times}".encode() not in store_of(victim).read_bytes()

        wait_until(has_an_entry_past_its_checkpoint, "the victim is stopped in time")
        if kind.startswith("entry"):
            for slot in (victim.data / "log").glob("slot-*"):
                if (offset := slot.read_bytes().rfind(b"the newest entry %d" % times)) >= 0:
                    (flip if "flipped" in kind else os.truncate)(slot, offset + dice.randrange(16))
        else:
            damage(victim, kind, dice)
        before = files_of(victim.data)
        result = check_offline(victim.data)
        part = "identity" if "identity" in kind else "store" if "store" in kind else "log"
        assert result.returncode == 1 and f"{part:12} damaged" in result.stdout, kind
        assert files_of(victim.data) == before
        victim.start()
        wait_refilled(group, victim, times)
    group.admin("check")
    group.switch_to(victim)
    ledger.assert_nothing_lost(victim)


def test_the_scrub_finds_each_kind_in_a_running_primary(make_group):
    group, ledger = filled(make_group, **SCRUBBING)
    dice = random.Random(SEED)
    wait_until(lambda: all(row["scrubbed_ms"] for row in group.status()["members"]), "a scrub")
    assert "s ago\n" in group.admin("status")
    for kind in ("value flipped", "identity flipped", "log/identity cut"):
        victim = group.primary()
        times = refills(victim) + 1
        damage(victim, kind, dice)
        wait_refilled(group, victim, times)
        group.admin("check")
    assert any("the primary's files were damaged" in member.log() for member in group)
    ledger.assert_nothing_lost(group.primary())


def test_the_scrub_releases_old_log_that_is_damaged_and_needs_no_refill(make_group):
    group, _ = filled(make_group, **SCRUBBING)
    primary, (absent, _) = group.primary(), group.secondaries()
    absent.stop()
    primary.resp().call("SET", "kept", "kept for the absent")
    wait_until(lambda: group.tool("check", "--wait", "100ms")
               and b"kept for the absent" in store_of(primary).read_bytes(), "a checkpoint")
    flip_text(slot_with(primary, b"kept for the absent"), b"kept for the absent")
    wait_until(lambda: "released the old log" in primary.log(), "the scrub finds it")
    group.start()
    group.admin("check")
    assert refills(primary) == 0


def test_a_damaged_member_stays_until_the_group_can_spare_it(make_group):
    group, _ = filled(make_group, **SCRUBBING)
    victim, absent = group.secondaries()
    absent.stop()
    flip_text(store_of(victim), COLD)
    wait_until(lambda: f"{victim.id} has damaged files" in group.admin("status"), "status says so")
    assert group.tool("check").returncode == 1
    assert group.primary().resp().call("SET", "key", "value") == "OK"
    assert refills(victim) == 0
    absent.start()
    wait_refilled(group, victim)


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_a_pair_mends_what_the_scrub_finds(make_group, role):
    group, ledger = filled(make_group, 2, **SCRUBBING)
    victim = group.primary() if role == "primary" else group.secondaries()[0]
    flip_text(store_of(victim), COLD)
    wait_refilled(group, victim)
    group.admin("check")
    ledger.assert_nothing_lost(victim)


def test_a_pairs_secondary_keeps_its_files_while_it_holds_the_tie_break(make_faulty_group):
    group, ledger = filled(make_faulty_group, 2, **SCRUBBING)
    primary, (victim,) = group.primary(), group.secondaries()
    with primary.disk.hang(files="log"):  # So the tie-break cannot move.
        flip_text(store_of(victim), COLD)
        assert victim.wait_exit() == 1
    assert "could not hand back" in victim.log() and not (victim.data / "set-aside").exists()
    victim.start()
    wait_refilled(group, victim)
    ledger.assert_nothing_lost(group.primary())


def test_after_a_crash_in_lmdb_the_next_start_refills(make_group):
    group, ledger = filled(make_group)
    victim = group.secondaries()[0]
    victim.stop()
    victim.environment = {"ASAN_OPTIONS": "handle_segv=0:handle_sigbus=0"}
    group.start()
    group.switch_to(victim)
    victim.freeze()
    contents = store_of(victim).read_bytes()
    os.truncate(store_of(victim), 8192)
    victim.thaw()
    group.tool("get", "cold", "--timeout", "1s", server=victim)
    assert victim.wait_exit() == -signal.SIGBUS

    # As if a page's head had been the cause, which a start does not look at.
    store_of(victim).write_bytes(contents)
    for offset in offsets_of(store_of(victim), b"ledger:500"):
        flip(store_of(victim), offset // 4096 * 4096 + 13, 6)
    victim.start()
    wait_refilled(group, victim)
    assert "fatal signal" in victim.log()
    ledger.assert_nothing_lost(victim)


def test_a_volume_that_is_not_mounted_yet_is_not_damage(group, tmp_path):
    member = group["c"]
    member.stop()
    (member.data / "store").rename(tmp_path / "elsewhere")
    (member.data / "store").symlink_to(tmp_path / "volume")
    member.start(wait=False)
    assert member.wait_exit() == 1
    (tmp_path / "elsewhere").rename(tmp_path / "volume")
    group.start()
    assert refills(member) == 0
