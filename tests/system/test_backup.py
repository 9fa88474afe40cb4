"""`holdfast backup` and `holdfast restore`."""

import json
import struct
import time

import pytest

from harness import Ledger, Load, NativeError, RespError, pb, run_program, wait_until
from harness import everything
from harness.terminal import on_terminal
from harness.web import watched

HEADER_SIZE, COPY_HEADER_SIZE, FRAME_HEAD_SIZE = 16, 12, 12


def frame_at(contents, offset):
    (size,) = struct.unpack_from("<I", contents, offset)
    return contents[offset:offset + FRAME_HEAD_SIZE + size]


class ByHand:
    """A restore that a test takes one frame at a time."""

    def __init__(self, path, restore_id=1):
        contents = path.read_bytes()
        manifest = frame_at(contents, HEADER_SIZE)
        self._manifest = pb.Manifest.FromString(manifest[FRAME_HEAD_SIZE:])
        self._copy = contents[HEADER_SIZE + len(manifest):]
        self._id, self.state = restore_id, None

    def step(self, member):
        """Returns whether it is done."""
        with member.native() as client:
            if self.state is None:
                answer = client.request(restore=pb.Restore(
                    id=self._id, manifest=self._manifest,
                    summary=frame_at(self._copy, COPY_HEADER_SIZE)))
            else:
                answer = client.request(restore_part=pb.RestorePart(
                    id=self._id, offset=self.state.offset,
                    frame=frame_at(self._copy, self.state.offset)))
        self.state = answer.restore_state
        return self.state.done


def primary_of(group):
    """Group.primary() waits for one that serves."""
    def find():
        return next((each for each in group if each.awake and each.status().primary == each.id),
                    None)

    return wait_until(find, "there is a primary")


def assert_closed(group):
    for member in group:
        wait_until(lambda: member.status().restoring, "the member has the restore's first entry")
        for words in [("GET", "plain"), ("SET", "new", "value"), ("DBSIZE",)]:
            with pytest.raises(RespError, match="LOADING a restore is unfinished"):
                member.resp().call(*words)
        stale = pb.Command(words=[b"GET", b"plain"], max_age_ms=60000)
        with pytest.raises(NativeError, match="a restore is unfinished"):
            member.native().request(command=stale)


class Transfer:
    """Moves 1 between two keys, whose sum is thus 0 at every instant."""

    def __init__(self, client):
        self._client = client

    def step(self):
        return self._client.pipeline([("MULTI",), ("INCR", "a"), ("DECR", "z"), ("EXEC",)])


def test_a_backup_under_load_is_of_one_instant_and_has_all_that_was_acknowledged(
        make_group, tmp_path):
    group, path = make_group(request_timeout="20s"), tmp_path / "backup"
    ledger = Ledger(group)
    ledger.fill(group.primary(), 5000)
    with ledger.load(), Load([Transfer(group.primary().resp())]):
        acknowledged = list(ledger.acknowledged)
        assert group.tool("backup", path, server=group.secondaries()[0]).returncode == 0
    assert path.stat().st_mode & 0o777 == 0o600
    assert [each.name for each in tmp_path.glob("backup*")] == ["backup"]

    new = make_group(1)
    new.admin("restore", path)
    ledger.acknowledged = acknowledged
    ledger.assert_nothing_lost(new["a"])
    moved, left = map(int, new["a"].resp().call("MGET", "a", "z"))
    assert moved == -left > 0


def test_everything_comes_back_and_nothing_is_issued_twice(make_group, tmp_path):
    old, path = make_group(1), tmp_path / "backup"
    client = old["a"].resp()
    facts = everything.fill(old)
    client.call("SET", "brief", "value", "PX", 500)
    expires_at = time.monotonic() + 0.5
    taken = json.loads(old.admin("backup", path, "--json"))
    assert (taken["sessions"], taken["size"]) == (2, path.stat().st_size)
    facts["token"] = client.call("LOCK.ACQUIRE", "lock", 1000)  # After the backup.

    new = make_group(group="another", secret="s" * 32, no_client_auth=True, request_timeout="20s")
    wait_until(lambda: time.monotonic() > expires_at, "the brief key has expired")
    refused = run_program("holdfast", "--server", new.addresses, "restore", path)
    assert refused.returncode == 3 and "denied" in refused.stderr
    result = new.tool("restore", path, "--json", "--above-epoch", 70000)
    assert result.returncode == 0 and "brings back what was deleted" in result.stderr
    assert json.loads(result.stdout) == {**taken, "epoch": 70001}
    assert any("a restore moved the group to a higher epoch" in member.log() for member in new)

    client = new.secondaries()[0].resp()
    assert client.call("HF.GET", "plain")[1].startswith(b"70001.")
    new.admin("check")
    everything.assert_whole(client, facts)
    again = new.tool("restore", path)
    assert again.returncode == 3 and "the group is not empty" in again.stderr
    assert new["a"].resp().call("SCARD", "new set") == 1000


def test_an_admin_whom_the_backup_lacks_can_restore_it_and_is_then_gone(make_group, tmp_path):
    old, new = make_group(1), make_group(1, secret="s" * 32, users_only=True)
    old["a"].resp().call("SET", "key", "value")
    old.admin("backup", tmp_path / "backup")
    password = tmp_path / "password"
    password.touch(mode=0o600)
    password.write_text(new.admin("user", "add", "ops", "--roles", "admin", "--generate"))

    def as_ops(*words):
        return run_program("holdfast", "--server", new.addresses, "--login", "ops",
                           "--password-file", password, *words)

    result = as_ops("restore", tmp_path / "backup")
    assert result.returncode == 0, result.stderr
    assert new.admin("get", "key") == "value\n"
    assert "denied" in as_ops("status").stderr


def test_an_unfinished_restore_serves_nothing_and_outlasts_failures(make_group, tmp_path):
    old, path = make_group(1), tmp_path / "backup"
    facts = everything.fill(old)
    bulk = {b"field %d" % number: b"%06d" % number * 500 for number in range(1000)}
    old["a"].resp().pipeline([("SELECT", 1), *[("HSET", "bulk", *pair) for pair in bulk.items()]])
    old.admin("backup", path)

    new = watched(make_group, checkpoint_size="1MiB", log_retention="0", request_timeout="20s",
                  max_run_time="20s")
    first = ByHand(path)
    for _ in range(3):  # The roots are in, but only some of the elements.
        assert not first.step(primary_of(new))
    assert_closed(new)
    new["b"].web.wait_for("/readyz", "a restore is unfinished")
    status = new.tool("status")
    assert status.returncode == 3 and status.stdout.startswith("DOWN: a restore is unfinished")
    assert "run it again" in status.stdout
    assert "a restore is unfinished" in new.tool("backup", tmp_path / "half").stderr
    new.admin("check")

    new.kill()
    for member in new:
        member.start()
    primary_of(new)
    assert_closed(new)

    second = ByHand(path, restore_id=2)
    for _ in range(2):
        second.step(primary_of(new))
    with pytest.raises(NativeError, match="another restore has taken"):
        first.step(primary_of(new))
    assert second.state.epoch > first.state.epoch > 5000
    fallen = primary_of(new)
    fallen.kill()
    while not second.step(primary_of(new)):
        pass
    assert second.step(primary_of(new)), "the last answer is given again"

    new.start()
    new.admin("check")
    everything.assert_whole(fallen.resp(), facts)
    _, fields = fallen.resp().pipeline([("SELECT", 1), ("HGETALL", "bulk")])
    assert everything.pairs(fields) == bulk


def test_a_bad_file_is_refused_before_anything_changes(make_group, tmp_path):
    old, new, path = make_group(1), make_group(1, max_data="1KiB"), tmp_path / "backup"
    old["a"].resp().call("SET", "key", "v" * 2000)
    old.admin("backup", path)
    good = path.read_bytes()
    assert run_program("holdfast", "restore", "--check", path).stdout.startswith("verified 1 key ")
    before = new["a"].status()

    def complaint(contents):
        path.write_bytes(contents)
        result = new.tool("restore", path)
        assert (result.returncode, result.stdout) == (3, "")
        assert "nothing was restored" in result.stderr
        return result.stderr

    copy_start = HEADER_SIZE + len(frame_at(good, HEADER_SIZE))
    for size in (5, 20, copy_start, len(good) // 2, len(good) - FRAME_HEAD_SIZE, len(good) - 1):
        assert "truncated" in complaint(good[:size])
    for at in (16, 20, 30, copy_start, copy_start + 8, copy_start + 12, copy_start + 40,
               len(good) - 100, len(good) - 12, len(good) - 1):
        assert "damaged" in complaint(good[:at] + bytes([good[at] ^ 1]) + good[at + 1:])
    assert "damaged" in complaint(good + b"\n")
    assert "empty" in complaint(b"")
    assert "not a holdfast backup" in complaint(good.replace(b"\r\n", b"\n"))
    assert "run a newer holdfast" in complaint(good[:12] + struct.pack("<I", 2) + good[16:])
    assert "raise --max-data" in complaint(good)
    after = new["a"].status()
    assert (after.epoch, after.commit_index) == (before.epoch, before.commit_index)


def test_a_backup_that_fails_leaves_the_last_one(lone, tmp_path):
    path = tmp_path / "backup"
    path.write_text("the last one")
    with lone["a"].native() as client:
        ids = [client.request(backup=pb.Backup()).backup_part.id for _ in range(4)]
        result = lone.tool("--timeout", "2s", "backup", path)
        assert result.returncode == 3 and "4 other backups" in result.stderr
        assert [each.read_text() for each in tmp_path.glob("backup*")] == ["the last one"]
        ending = pb.ReadBackup(id=ids[0], offset=2**63)
        wait_until(lambda: client.request(read_backup=ending).backup_part.HasField("manifest"),
                   "a copy has been made and discarded")
    assert "name a file" in lone.tool("backup", tmp_path).stderr
    lone.admin("backup", path)
    assert path.read_bytes().startswith(b"HFBACKUP")


def test_a_backup_that_is_abandoned_frees_its_place_at_once(make_faulty_group):
    member = make_faulty_group(1)["a"]
    with member.native() as client, member.disk.hang(files="store"):
        member.resp().call("SET", "key", "so that a checkpoint is needed")
        for _ in range(5):
            begun = client.request(backup=pb.Backup()).backup_part
            client.request(read_backup=pb.ReadBackup(id=begun.id, offset=2**64 - 1))


def test_a_backup_of_writes_that_never_commit_fails(make_faulty_group):
    group = make_faulty_group(replication="async", max_lag="10s")
    primary, (one, other) = group.primary(), group.secondaries()
    with one.disk.hang(files="log"), other.disk.hang(files="log"), primary.native() as client:
        primary.resp().call("SET", "key", "on one disk")
        begun = client.request(backup=pb.Backup()).backup_part
        primary.resp().call("DEL", "missing")  # It waits for a round, as the backup does.
        one.kill()
        other.kill()
        with pytest.raises(NativeError, match="the primary changed"):
            wait_until(lambda: client.request(read_backup=pb.ReadBackup(id=begun.id)) is None,
                       "the backup fails")


def test_long_jobs_show_progress_on_a_terminal(make_group, tmp_path):
    old, new = make_group(1), make_group(1)
    old["a"].resp().call("SET", "key", "value")
    for group, words, shown in [
            (old, ["backup", tmp_path / "backup"], ("backing up: 100% of ", "making a copy")),
            (new, ["restore", tmp_path / "backup"], ("restoring: ",)),
            (old, ["export", tmp_path / "keys"], ("exporting: 1 key",)),
            (new, ["import", tmp_path / "keys"], ("verifying: 100% of ",)),
            (new, ["check"], ("the members are reading their data: ",))]:
        screen = on_terminal(group, *words)
        assert any(each in screen for each in shown) and screen.endswith("\r\033[K"), screen
