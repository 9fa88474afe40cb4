"""`holdfast import --follow` keeps up with a real Redis, while apps write on both sides."""

import random
import signal
import time
from contextlib import closing
from pathlib import Path

from harness import PATIENCE_S, ROOT, Port, redis_server, wait_until
from harness.importing import Importer, Source, contents, import_once, skipped


def follow(group, source, *flags):
    return Importer(group, source.url, "--follow", *flags)


def sync(source, target):
    """Returns once the import has dealt with what the source has done so far."""
    for _ in range(2):  # Keys of one round arrive in any order.
        mark = str(time.monotonic_ns()).encode()
        source.call("SET", "mark", mark)
        wait_until(lambda: target.call("GET", "mark") == mark, "the import has caught up")


def draw(dice):
    key, other = (f"sess:{dice.randrange(3000)}" for _ in range(2))
    return dice.choice([
        ["SET", key, dice.random()], ["SET", key, dice.random(), "EX", 900], ["DEL", key],
        ["EXPIRE", key, 7200], ["PERSIST", key], ["RENAME", key, other], ["APPEND", key, "x"],
        ["MOVE", key, 1], ["MOVE", key, 0], ["SELECT", dice.randrange(2)], ["RPUSH", key, 1],
        ["HSET", key, other, 1], ["SADD", key, other], ["SPOP", key], ["HDEL", key, other],
    ])


def test_changes_during_and_after_the_first_copy_arrive(lone, source):
    source.fill(8000)
    settings, dice = source.call("CONFIG", "GET", "*"), random.Random(5)
    with follow(lone, source) as importer, lone["a"].resp() as target:
        while target.call("EXISTS", *(f"sess:{n}" for n in range(7900, 8000))) < 100:
            source.pipeline(draw(dice) for _ in range(20))
            assert importer.process.poll() is None
            time.sleep(0.005)
        importer.expect("caught_up")
        source.pipeline(draw(dice) for _ in range(3000))
        importer.finish(signal.SIGINT)
        for database in 0, 1:
            assert contents(target, database) == contents(source, database)
    assert source.call("CONFIG", "GET", "*") == settings


def test_flushes_swaps_and_broken_connections_leave_no_gap(lone, source):
    source.fill(50)
    target = lone["a"].resp()
    target.call("SET", "own", 1)
    with follow(lone, source) as importer:
        importer.expect("caught_up")
        for commands, cause in [
                ([["CLIENT", "KILL", "TYPE", "pubsub"], ["DEL", "sess:1"], ["SET", "sess:2", "new"],
                  ["PERSIST", "sess:3"], ["SET", "fresh", 1]], "connection"),
                ([["CLIENT", "KILL", "TYPE", "normal"], ["DEL", "sess:4"]], "connection"),
                ([["SWAPDB", 0, 3], ["SET", "kept", 1]], "swapped"),
                ([["SELECT", 3], ["FLUSHDB"], ["SELECT", 0]], "flushed"),
                ([["FLUSHALL"]], "flushed")]:
            source.pipeline([["MULTI"], *commands, ["EXEC"]])
            assert cause in importer.expect("behind")["cause"]
            importer.expect("caught_up")
            assert contents(target) == {**contents(source), b"own": ("string", b"1", False)}
            assert contents(target, 3) == contents(source, 3)
        importer.finish()


def test_apps_on_both_sides_log_nobody_out_and_undo_no_logout(lone, source):
    target = lone["a"].resp()
    names = ["renewed", "rewritten", "idle", "out here", "out there", "both", "shortened"]
    source.pipeline(["SET", name, "old", "EX", 600] for name in names)
    with follow(lone, source) as importer:
        importer.expect("caught_up")
        source.call("PEXPIRE", "shortened", 300000)
        source.pipeline(["PEXPIRE", name, 3000] for name in names[:3])
        sync(source, target)
        assert target.pipeline([
            ["EXPIRE", "renewed", 900], ["SET", "rewritten", "new", "EX", 900], ["DEL", "out here"],
            ["EXPIRE", "out there", 900], ["SET", "both", "new", "EX", 900]])[0] == 1
        source.pipeline([["SET", "out here", "stale", "EX", 700], ["DEL", "out there"],
                         ["EXPIRE", "both", 700]])
        wait_until(lambda: not source.call("EXISTS", *names[:3]), "the stale copies have expired")
        sync(source, target)
        source.call("EXPIRE", "out here", 800)
        assert skipped(importer.finish()) == {"deleted_on_holdfast": 1}
    assert target.call("MGET", *names) == [b"old", b"new", None, None, None, b"new", b"old"]
    assert target.call("TTL", "both") > 800 and target.call("TTL", "shortened") <= 300


def test_a_big_collection_is_never_seen_in_part(lone, source):
    source.call("SADD", "big", *range(5000))
    target = lone["a"].resp()
    with follow(lone, source) as importer:
        for size in 5000, 5001:
            while (seen := target.call("SCARD", "big")) != size:
                assert seen in (0, 5000) and importer.process.poll() is None
            source.call("SADD", "big", "more")
        sync(source, target)
        target.call("SREM", "big", 0)
        source.call("EXPIRE", "big", 60)
        assert importer.finish()["renewed"] >= 1
    assert target.call("SCARD", "big") == 5000 and 0 < target.call("TTL", "big") <= 60
    assert set(contents(target)) == {b"big", b"mark"}


def test_time_in_transit_lengthens_no_deadline(lone, source):
    target = lone["a"].resp()
    with follow(lone, source) as importer:
        importer.expect("caught_up")
        lone["a"].freeze()
        source.call("SET", "slow", 1, "EX", 600)
        wait_until(lambda: source.call("PTTL", "slow") < 599600, "the write has been held up")
        lone["a"].thaw()
        importer.finish()
    assert source.call("PTTL", "slow") >= target.call("PTTL", "slow") > 0


def test_the_documented_permissions_are_enough(lone, source):
    lines = (ROOT / "docs/import.md").read_text().splitlines()
    source.call(*next(line for line in lines if line.startswith("ACL SETUSER")).split())
    source.pipeline([["SELECT", 2], ["SADD", "set", *range(600)], ["HSET", "hash", 1, 2]])
    with Importer(lone, source.url.replace("//", "//importer:PASSWORD@"), "--follow") as importer:
        importer.expect("caught_up")
        source.call("SET", "string", 1)
        assert importer.finish()["copied"] == 3


def test_a_killed_import_goes_on_from_its_state(lone, source, tmp_path):
    source.fill(4)
    target, state = lone["a"].resp(), tmp_path / "state"
    with follow(lone, source, "--state", state) as importer:
        importer.expect("caught_up")
        with follow(lone, source, "--state", state) as second:
            assert "another import" in second.failure()
    source.pipeline([["DEL", "sess:0"], ["EXPIRE", "sess:1", 7200], ["EXPIRE", "sess:2", 7200]])
    target.pipeline([["DEL", "sess:1"], ["SET", "sess:2", "new", "KEEPTTL"]])
    with follow(lone, source, "--state", state) as importer:
        importer.expect("caught_up")
        importer.finish()
    assert target.call("MGET", "sess:0", "sess:1", "sess:2") == [None, None, b"new"]
    assert target.call("TTL", "sess:2") > 7000


def test_a_second_signal_ends_it_at_once_and_the_next_import_mends_that(lone, source, tmp_path):
    source.pipeline([["SET", "value", "old"], ["SET", "deadline", 1]])
    target, state = lone["a"].resp(), tmp_path / "state"
    with follow(lone, source, "--state", state, "--wait", "1h") as importer:
        importer.expect("caught_up")
        lone["a"].freeze()
        source.pipeline([["MULTI"], ["SET", "value", "new"], ["EXPIRE", "deadline", 600], ["EXEC"]])
        wait_until(lambda: source.call("PTTL", "deadline") < 599700, "the writes are held up")
        importer.process.send_signal(signal.SIGINT)
        importer.process.send_signal(signal.SIGTERM)
        assert importer.process.wait(PATIENCE_S) == -signal.SIGTERM
    lone["a"].thaw()
    source.pipeline([["SET", "value", "old"], ["PERSIST", "deadline"]])
    import_once(lone, source.url, "--state", state)
    assert contents(target) == contents(source)


def test_a_replica_without_its_primary_is_not_taken_for_current(lone, source):
    with closing(Port()) as dead, follow(lone, source) as importer:
        importer.expect("caught_up")
        source.call("REPLICAOF", "127.0.0.1", dead.number)
        assert "no link to its primary" in importer.expect("behind")["cause"]
        with Importer(lone, source.url) as once:
            assert "no link to its primary" in once.failure()
        source.pipeline([["REPLICAOF", "NO", "ONE"], ["SET", "since", 1]])
        assert importer.finish()["copied"] == 1


def test_a_source_that_dies_or_comes_back_wiped_deletes_nothing(lone, tmp_path):
    with closing(Port()) as port:
        url = f"redis://:hunter2@{port.address}"
        with redis_server(tmp_path, "--requirepass", "hunter2", port=port):
            with Source(port.number) as source:
                source.call("AUTH", "hunter2")
                source.fill(30)
            patient = Importer(lone, url, "--follow")
            hasty = Importer(lone, url, "--follow", "--wait", "100ms")
            patient.expect("caught_up"), hasty.expect("caught_up")
            assert b"hunter2" not in Path(f"/proc/{patient.process.pid}/cmdline").read_bytes()
        with patient, hasty:
            assert "gave up" in hasty.failure()
            with redis_server(tmp_path) as other, Source(other) as source:
                source.pipeline([["SET", "login since", 1], ["SAVE"]])
            with redis_server(tmp_path, "--requirepass", "hunter2", port=port):
                assert "lost its keys" in patient.failure()
    assert lone["a"].resp().call("DBSIZE") == 30


def test_a_failover_in_async_mode_is_not_passed_over(make_group, source):
    group = make_group(replication="async")
    with Importer(group, source.url, "--follow") as importer:
        importer.expect("caught_up")
        group.primary().kill()
        assert "async mode" in importer.failure()
