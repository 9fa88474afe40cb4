"""The benchmark's checks can fail, and its driver runs and cleans up. No speed is asserted."""

import itertools
import json
import shutil
import signal
import socketserver
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from driver import end_all, history, report
from driver.busy import Busy
from driver.delays import Delay, Waits
from driver.failover import Fault, Trial
from driver.full_copy import Copy, Phase
from driver.history import Read, Write, value_of
from driver.importing import Import
from driver.page_views import Side, logged_share
from driver.processes import BenchError
from driver.recovery import Recovery
from driver.results import Results
from driver.round_trip import Pair
from driver.throughput import Load, Round
from harness import BUILD, PATIENCE_S, ROOT, pb, run_program
from harness.native import frame


@pytest.mark.parametrize("times_s, pause_s", [
    pytest.param([9, 10, 11, 15, 16, 19], 4, id="in the middle"),
    pytest.param([8, 17, 19], 9, id="from before the period"),
    pytest.param([0, 9, 12, 15, 18, 20, 40], 3, id="none from outside the period"),
    pytest.param([9, 11], 9, id="never recovers"),
    pytest.param([], 10, id="never writes"),
])
def test_the_longest_pause(times_s, pause_s):
    writes = [Write("key", at_s - 0.5, at_s) for at_s in times_s]
    assert history.longest_pause_s(writes, 10, 20) == pause_s


def test_a_write_is_lost_if_it_is_missing_or_changed():
    writes = [Write(key, 0, 1) for key in ("kept", "null", "changed", "absent")]
    stored = {"kept": value_of("kept"), "null": None, "changed": value_of("kept"),
              "unacknowledged": None}
    assert history.count_lost(writes, stored) == 3
    assert history.count_lost(writes[:1], stored) == 0


@pytest.mark.parametrize("read, stale", [
    pytest.param(Read("key", 3, None), 1, id="misses an acknowledged write"),
    pytest.param(Read("key", 3, "other"), 1, id="sees another value"),
    pytest.param(Read("key", 3, value_of("key")), 0, id="sees it"),
    pytest.param(Read("key", 1.5, None), 0, id="overlaps the write"),
    pytest.param(Read("unacknowledged", 3, None), 0, id="misses a write that failed"),
])
def test_stale_reads(read, stale):
    assert history.count_stale([Write("key", 1, 2)], [read]) == stale


GOOD_TRIAL = Trial(pause_ms=20, calm_pause_ms=1, errors=0, writes=9, lost_writes=0, reads=9,
                   stale_reads=0)
ROUND = Round(per_second=100, seconds=1, p50_ms=1, p99_ms=1, p999_ms=1, max_ms=1, cpu_us=1,
              succeeded=100, failed=0, disturbance=None)


def missed(**measured):
    options = SimpleNamespace(trials=3, keys=9)
    results = Results(options, {"holdfast": "", "Valkey": ""}, "", peer_name="Valkey", **measured)
    return [verdict.subject for verdict in report.judge(results) if not verdict.met]


@pytest.mark.parametrize("last_trials, subjects", [
    ([GOOD_TRIAL], []),
    ([], ["planned switchover: worst pause"]),
    ([replace(GOOD_TRIAL, pause_ms=20.1)], ["planned switchover: worst pause"]),
    ([replace(GOOD_TRIAL, errors=1)], ["planned switchover: worst pause"]),
    ([replace(GOOD_TRIAL, lost_writes=1)], ["acknowledged writes lost"]),
    ([replace(GOOD_TRIAL, stale_reads=1)], ["stale reads"]),
])
def test_one_bad_trial_misses_its_target(last_trials, subjects):
    trials = [GOOD_TRIAL, GOOD_TRIAL, *last_trials]
    assert missed(trials={Fault.SWITCHOVER: {"holdfast": trials}}) == subjects


@pytest.mark.parametrize("strict, lossy, failed, misses", [
    (100, 300, 0, 0), (101, 300, 0, 1), (100, 301, 0, 1), (1, 1, 1, 2)])
def test_page_views_have_a_target_for_each_durability(strict, lossy, failed, misses):
    views = {Side.HOLDFAST: [replace(ROUND, per_second=300, failed=failed)],
             Side.STRICT: [replace(ROUND, per_second=strict)],
             Side.LOSSY: [replace(ROUND, per_second=lossy)]}
    assert missed(views=views) == ["page views by `SESSION.*`"] * misses


@pytest.mark.parametrize("entries, share", [(100, 0.1), (600, 0.55), (1100, 1)])
def test_a_view_that_renews_and_writes_counts_once(entries, share):
    assert logged_share(entries, 1000) == pytest.approx(share)


@pytest.mark.parametrize("median_ms, subjects", [
    (0.5, []), (1.2, []), (1.21, ["end all, among 1,000 sessions"])])
def test_end_all_is_judged_by_its_medians(median_ms, subjects):
    assert missed(end_alls={10: [1, 1, 99], 1000: [0.1, median_ms, 99]}) == subjects


def test_an_end_all_that_ends_too_few_is_not_timed():
    with pytest.raises(BenchError, match="ended 9 of a user's 10 sessions"):
        end_all.time_ms(SimpleNamespace(call=lambda *_: 9), 0)


@pytest.mark.parametrize("library_us, subjects", [
    (114, []), (116, ["`hf_get` over a bare round trip"])])
def test_the_library_is_judged_by_its_median_pair(library_us, subjects):
    pairs = [Pair(10, 100), Pair(library_us, 100), Pair(999, 100)]
    assert missed(round_trips={"hf_get": pairs}) == subjects


@pytest.mark.parametrize("changes, misses", [
    ({}, 0), ({"recovered_ms": 1001}, 1), ({"is_whole": False}, 1)])
def test_recovery_is_judged_by_its_worst_trial(changes, misses):
    good = Recovery("primary", 1, 2, 3, answered_ms=1, recovered_ms=1000, is_whole=True)
    assert len(missed(recoveries=[good, replace(good, **changes), good])) == misses


def phase(writes, primary_mib=344, receiver_mib=10):
    return Phase(1, writes, primary_mib, receiver_mib)


@pytest.mark.parametrize("changes, subjects", [
    ({}, []),
    ({"attempts": 2}, ["full copy of 9 keys under load"]),
    ({"is_whole": False}, ["full copy of 9 keys under load"]),
    ({"copying": phase(59), "catching_up": phase(100)}, ["full copy: throughput kept"]),
    ({"catching_up": phase(59)}, ["full copy: throughput kept"]),
    ({"after": phase(111)}, ["full copy: throughput kept"]),
    ({"failed": 1}, ["full copy: throughput kept"]),
    ({"copying": phase(60, receiver_mib=65)}, ["full copy: peak memory"]),
    ({"copying": phase(60, primary_mib=345)}, ["full copy: peak memory"]),
    ({"catching_up": phase(60, receiver_mib=345)}, ["full copy: peak memory"]),
])
def test_a_full_copy_has_three_targets(changes, subjects):
    good = Copy(1, phase(90), phase(60), phase(60), phase(110), attempts=1, failed=0, is_whole=True)
    assert missed(copies=[good, replace(good, **changes)]) == subjects


@pytest.mark.parametrize("elections, succeeded, misses", [(0, 9, 0), (1, 9, 1), (0, 0, 1)])
def test_busy_cores_may_cause_no_election(elections, succeeded, misses):
    assert len(missed(busy=Busy(600, 2, 1, succeeded, 0, 1, elections))) == misses


@pytest.mark.parametrize("plain, script, subjects", [
    ({}, {"per_second": 181}, []), ({}, {"per_second": 179}, ["a small script"]),
    ({}, {"failed": 1}, ["a small script"]), ({"failed": 1}, {}, ["a small script"])])
def test_a_script_is_judged_by_the_ratio_of_plain_writes(plain, script, subjects):
    twice = replace(ROUND, per_second=200)
    kinds = {Load(kind, 1): {"holdfast": [replace(twice, **changes)], "Valkey": [ROUND]}
             for kind, changes in [("plain", plain), ("script", script)]}
    assert missed(kinds=kinds) == subjects


@pytest.mark.parametrize("measured, misses", [
    ({"field_times": {10: [1, 1, 9], 1000: [1, 1.2, 9]}}, 0),
    ({"field_times": {10: [1, 1, 9], 1000: [1, 1.3, 9]}}, 1),
    ({"delays": [Delay("", 99, Waits(99, 99), Waits(19, 19))]}, 0),
    ({"delays": [Delay("", 1, Waits(1, 1), during) for during in (Waits(20, 1), Waits(1, 20))]}, 2),
    ({"imported": Import(9, 29.9, True)}, 0),
    ({"imported": Import(9, 30, True)}, 1),
    ({"imported": Import(9, 1, False)}, 1),
])
def test_big_hashes_delays_and_imports_can_miss_their_targets(measured, misses):
    assert len(missed(**measured)) == misses


@contextmanager
def scripted_server(answer):
    """Sends answer(*words) for each command, a byte at a time."""
    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            while header := self.rfile.readline():
                words = [self.rfile.read(int(self.rfile.readline()[1:]) + 2)[:-2]
                         for _ in range(int(header[1:]))]
                for byte in answer(words[0].decode(), *words[1:]):
                    self.wfile.write(bytes([byte]))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.handle_request, daemon=True)
        thread.start()
        yield "127.0.0.1:%d" % server.server_address[1]
        thread.join(PATIENCE_S)


def load(answer, *arguments):
    flags = [each for each in arguments if each.startswith("--")]
    mode, *words = [each for each in arguments if each not in flags]
    with scripted_server(answer) as address:
        done = run_program("holdfast-load", "--connections=1", "--duration=0", *flags, mode,
                           address, *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("arguments, replies, succeeded", [
    (["fill"], {"SET": b"+OK\r\n"}, 8),
    (["write"], {"SET": b"-MASTERDOWN unavailable\r\n"}, 0),
    (["write", "--wait"], {"SET": b"+OK\r\n", "WAIT": b":1\r\n"}, 8),
    (["write", "--wait"], {"SET": b"+OK\r\n", "WAIT": b":0\r\n"}, 0),
    (["write", "--hashes"], {"HSET": b":0\r\n"}, 8),
    (["write", "--hashes"], {"HSET": b":1\r\n"}, 0),
    (["write", "--script=1"], {"EVALSHA": b"+OK\r\n"}, 8),
    (["write", "--script=1"], {"EVALSHA": b"$-1\r\n"}, 0),
    (["fill", "PUT", "{value}"], {"PUT": b"$1\r\n7\r\n"}, 8),
    (["write", "TAKE", "{key}"], {"TAKE": b"*2\r\n:1\r\n:0\r\n"}, 8),
    (["write", "TAKE", "{key}"], {"TAKE": b"*2\r\n:0\r\n:9\r\n"}, 0),
    (["write", "TAKE", "{key}"], {"TAKE": b"-ERR no\r\n"}, 0),
    (["read"], {"GET": b"$-1\r\n"}, 0),
    (["read"], {"GET": b"$512\r\n" + b"x" * 512 + b"\r\n"}, 0),
])
def test_only_successes_count_as_throughput(arguments, replies, succeeded):
    result = load(lambda name, *_: replies[name], "--keys=8", "--requests=8", "--pipeline=4",
                  *arguments)
    assert (result["succeeded"], result["failed"]) == (succeeded, 8 - succeeded)


def bulk(contents):
    return b"$%d\r\n%s\r\n" % (len(contents), contents)


class SessionKeeper:
    """Answers both kinds of page view rightly, but for the commands in `wrong`."""

    def __init__(self):
        self.values, self.seen, self.wrong = {}, Counter(), {}

    def __call__(self, name, *words):
        self.seen[name] += 1
        return self.wrong.get(name) or self.right(name, *words)

    def right(self, name, first, *rest):
        match name:
            case "SESSION.CREATE":
                self.values[session_id := b"%048d" % len(self.values)] = rest[-1]
                return bulk(session_id)
            case "SESSION.GET":
                return (b"*6\r\n" + bulk(b"user") + b"$-1\r\n" + bulk(b"fields") + b"*2\r\n"
                        + bulk(b"data") + bulk(self.values[first]) + bulk(b"later") + b":1\r\n")
            case "SET":
                self.values[first] = rest[0]
                return b"+OK\r\n"
            case "GET":
                return bulk(self.values[first])
        return {"SESSION.SET": bulk(b"1.2"), "EXPIRE": b":1\r\n", "WAIT": b":1\r\n"}[name]


def test_a_digest_shows_one_changed_byte():
    keeper = SessionKeeper()
    load(keeper, "fill", "--keys=5")
    first, again = (load(keeper, "digest", "--keys=5", f"--pipeline={n}") for n in (1, 4))
    key, value = keeper.values.popitem()
    keeper.values[key] = value[:-1] + bytes([value[-1] ^ 1])
    changed = load(keeper, "digest", "--keys=5")
    assert first["succeeded"] == changed["succeeded"] == 5
    assert first["digest"] == again["digest"] != changed["digest"]


NATIVE_VIEWS = {"SESSION.GET": 20, "SESSION.SET": 2}
PLAIN_VIEWS = {"GET": 20, "EXPIRE": 20, "SET": 2, "WAIT": 20}


@pytest.mark.parametrize("commands, wrong, succeeded", [
    (NATIVE_VIEWS, {}, 20),
    (NATIVE_VIEWS, {"SESSION.GET": b"$-1\r\n"}, 0),
    (NATIVE_VIEWS, {"SESSION.GET": b"*1\r\n" + bulk(b"x" * 512)}, 0),
    (NATIVE_VIEWS, {"SESSION.SET": b"-NOSESSION it has ended.\r\n"}, 18),
    (PLAIN_VIEWS, {}, 20),
    (PLAIN_VIEWS, {"GET": b"$-1\r\n"}, 0),
    (PLAIN_VIEWS, {"EXPIRE": b":0\r\n"}, 0),
    (PLAIN_VIEWS, {"SET": b"-OOM full\r\n"}, 18),
    (PLAIN_VIEWS, {"WAIT": b":0\r\n"}, 0),
])
def test_a_page_view_counts_only_if_all_of_it_succeeds(tmp_path, commands, wrong, succeeded):
    keeper = SessionKeeper()
    flags = ["--keys=5", f"--ids={tmp_path}/ids"]
    flags += ["--plain", "--wait"] if commands is PLAIN_VIEWS else []
    assert load(keeper, "create", *flags)["succeeded"] == len(keeper.values) == 5

    keeper.seen, keeper.wrong = Counter(), wrong
    result = load(keeper, "view", "--requests=20", *flags)
    assert (result["succeeded"], result["failed"]) == (succeeded, 20 - succeeded)
    assert keeper.seen == commands


@pytest.mark.parametrize("version, count", [(1, 1), (1, 3), (2, 2)])
def test_views_refuse_the_ids_of_another_run(make_group, tmp_path, version, count):
    (tmp_path / "ids").write_text(f"holdfast-load ids {version}\n" + "0" * 48 * count)
    done = run_program("holdfast-load", "view", "--keys=2", f"--ids={tmp_path}/ids",
                       make_group(1).addresses)
    assert done.returncode == 1 and "`create` writes for 2 sessions" in done.stderr


@contextmanager
def recording_relay(member):
    """Gives its address, and for each connection a Counter of the commands that came on it."""
    connections = []

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            connections.append(commands := Counter())
            with member.native() as far, suppress(ConnectionError):
                self.rfile.read(8)
                self.wfile.write(frame(far.greeting.SerializeToString()))
                while header := self.rfile.read(4):
                    request = self.rfile.read(int.from_bytes(header, "little"))
                    commands[pb.Request.FromString(request).command.SerializeToString()] += 1
                    far.send_bytes(frame(request))
                    self.wfile.write(frame(far.read_frame()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield "127.0.0.1:%d" % server.server_address[1], connections
        finally:
            server.shutdown()


def test_the_bare_socket_sends_what_the_library_sends(make_group):
    with recording_relay(make_group(1).primary()) as (address, connections):
        done = run_program("holdfast-round-trip", address, 2)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 4

    bare, library = connections[0], sum(connections[1:], Counter())
    assert list(bare.values()) == [200, 200]
    assert all(library[command] >= 200 for command in bare)  # More if a slow one was repeated.


def test_percentiles_tell_the_tail_from_the_rest():
    delays_s = iter([0.002] * 97 + [0.2] * 2 + [0.6])

    def answer(*_):
        time.sleep(next(delays_s))
        return b"+OK\r\n"

    result = load(answer, "write", "--requests=100")
    assert 2_000 <= result["p50_us"] < 200_000 <= result["p99_us"] < 600_000 <= result["max_us"]


def test_a_flood_does_not_wait_for_answers():
    seen = Counter()

    def answer(name, *_):
        seen[name] += 1
        return b"+OK\r\n" * 5 if seen[name] % 5 == 0 else b""

    result = load(answer, "write", "--flood", "--rate=200", "--duration=100ms")
    assert seen["SET"] > 10
    assert (result["succeeded"], result["dropped"]) == (seen["SET"] // 5 * 5, seen["SET"] % 5)


def test_a_stall_at_the_onset_does_not_show_in_the_second_half():
    stalls_s = iter([1])

    def answer(*_):
        time.sleep(next(stalls_s, 0))
        return b"+OK\r\n"

    result = load(answer, "write", "--flood", "--rate=25", "--duration=2400ms")
    assert 0 < result["settled_p99_us"] < result["p99_us"] >= 1_000_000


def test_a_flood_tells_refusals_from_errors():
    shed = b"-TRYAGAIN refused: overloaded; try again in 100 ms\r\n"
    turns = itertools.cycle([b"+OK\r\n", shed, shed, b"-TRYAGAIN room is being made\r\n"])
    result = load(lambda *_: next(turns), "write", "--flood", "--rate=400", "--pipeline=4",
                  "--duration=100ms")
    assert result["failed"] / 3 == result["refused"] / 2 == result["succeeded"] > 0


def bench_command(scratch, *arguments, peer="--only-holdfast"):
    return [ROOT / "bench/run", "--quick", peer, "--keys=500", "--writes=500",
            "--programs", BUILD / "bin", "--scratch", scratch, *arguments]


def assert_nothing_is_left(scratch):
    assert list(scratch.iterdir()) == []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            assert bytes(scratch) not in command_line.read_bytes()
        except OSError:
            pass  # It has just ended.


@pytest.mark.heavy
def test_a_short_run_measures_and_cleans_up(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    done = subprocess.run(bench_command(scratch, "--scenarios=kill,churn", "--churn-keys=200",
                                        "--churn-seconds=0.3", "--json", saved),
                          capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr  # 1 says that a speed was missed.
    results = json.loads(saved.read_text())
    assert min(results["churn"]["samples"][-1].values()) > 0
    (trial,) = results["trials"]
    assert f"| acknowledged writes lost | 0 | 0 of {trial['writes']:,} | met |" in done.stdout
    assert f"| stale reads | 0 | 0 of {trial['reads']:,} | met |" in done.stdout
    assert_nothing_is_left(scratch)


@pytest.mark.heavy
def test_a_short_comparison_judges_every_target(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    peer = tmp_path / "redis-server"
    peer.symlink_to(shutil.which("redis-check-rdb"))
    lengths = ["seconds", "longest-round", "peer-round", "latency-seconds", "calm-seconds"]
    done = subprocess.run(
        bench_command(scratch, "--scenarios=writes,views,reads,paths,latency,footprint",
                      *(f"--{name}=0.03" for name in lengths), "--json", saved,
                      peer=f"--peer={peer}"), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    results = json.loads(saved.read_text())
    assert all(each["succeeded"] > 0 and each["failed"] == 0
               for each in results["rounds"] + results["paths"])
    assert done.stdout.count("| met |") + done.stdout.count("| **missed** |") == 26
    assert list(results["report"]["charts"]) == ["throughput", "latency"]
    assert_nothing_is_left(scratch)

    again = subprocess.run([ROOT / "bench/run", "--report", saved], capture_output=True, text=True)
    assert (again.returncode, again.stdout) == (done.returncode, done.stdout)


@pytest.mark.heavy
def test_a_short_run_measures_sessions_beside_a_peer(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    peer = tmp_path / "redis-server"
    peer.symlink_to(shutil.which("redis-check-rdb"))  # The server, when it is run by this name.
    done = subprocess.run(
        bench_command(scratch, "--scenarios=page-views,end-all,round-trip", "--sessions=2000",
                      "--rounds=2", "--warm-up=0.1", "--view-seconds=0.1", "--runs=2",
                      "--json", saved, peer=f"--peer={peer}"), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    results = json.loads(saved.read_text())
    views = results["page_views"]
    assert Counter(each["side"] for each in views) == {"holdfast": 2, "strict": 2, "lossy": 2}
    assert all(each["succeeded"] > 0 and each["failed"] == 0 for each in views)
    assert all(0.05 < each["logged"] <= 1 for each in views if each["side"] == "holdfast")
    assert [(each["sessions"], len(each["times_ms"])) for each in results["end_alls"]] == [
        (20, 2), (2000, 2)]
    assert Counter(each["call"] for each in results["round_trips"]) == {
        "hf_get": 2, "hf_session_get": 2}
    assert done.stdout.count("| met |") + done.stdout.count("| **missed** |") == 5
    assert_nothing_is_left(scratch)


@pytest.mark.heavy
def test_a_short_run_measures_hashes_scripts_a_flush_and_an_import(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    peer = tmp_path / "redis-server"
    peer.symlink_to(shutil.which("redis-check-rdb"))
    done = subprocess.run(
        bench_command(scratch, "--scenarios=write-kinds,big-hash,flush,import", "--sessions=2000",
                      "--seconds=0.05", "--fields=500", "--delay-seconds=0.1", "--json", saved,
                      peer=f"--peer={peer}"), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    results = json.loads(saved.read_text())
    assert [(each["succeeded"] > 0, each["failed"]) for each in results["write_kinds"]] == [
        (True, 0)] * 12
    assert [each["fields"] for each in results["field_times"]] == [10, 500]
    assert [min(each["during"].values()) > 0 for each in results["delays"]] == [True] * 2
    assert results["import"]["is_whole"]
    assert done.stdout.count("| met |") + done.stdout.count("| **missed** |") == 8
    assert_nothing_is_left(scratch)


@pytest.mark.heavy
def test_a_short_run_measures_recovery_a_full_copy_and_busy_cores(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    done = subprocess.run(
        bench_command(scratch, "--scenarios=recovery,full-copy,backup,busy", "--keys=10000",
                      "--member-flags=--checkpoint-size 6MiB", "--calm-seconds=0.1",
                      "--busy-seconds=0.3", "--json", saved), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    results = json.loads(saved.read_text())
    (recovery,) = results["recoveries"]
    assert recovery["checkpoint_index"] < recovery["target_index"] and recovery["is_whole"]
    assert [(each["attempts"], each["is_whole"]) for each in results["full_copies"]] == [
        (1, True)] * 2
    assert results["backups"]["is_whole"] and len(results["backups"]["trials"]) == 2
    assert results["busy"]["succeeded"] > 0 and results["busy"]["spinners_cores"] > 0
    assert done.stdout.count("| met |") + done.stdout.count("| **missed** |") == 7
    assert_nothing_is_left(scratch)


def test_ctrl_c_leaves_nothing_behind(tmp_path):
    with subprocess.Popen(bench_command(tmp_path, "--scenarios=reads", "--seconds=100"),
                          stderr=subprocess.PIPE, text=True) as driver:
        try:
            assert any("setting 500 keys" in line for line in driver.stderr)
            driver.send_signal(signal.SIGINT)
            assert driver.wait(PATIENCE_S) == 128 + signal.SIGINT
        finally:
            driver.kill()
    assert_nothing_is_left(tmp_path)


def test_ctrl_c_keeps_the_rounds_so_far(tmp_path):
    saved = tmp_path / "results.json"
    command = bench_command(tmp_path / "scratch", "--scenarios=writes", "--longest-round=0.03",
                            "--rounds=1000", "--json", saved)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        try:
            assert any("async: writes, round 1" in line for line in driver.stderr)
            driver.send_signal(signal.SIGINT)
            assert driver.wait(PATIENCE_S) == 128 + signal.SIGINT
        finally:
            driver.kill()
    results = json.loads(saved.read_text())
    assert [each["system"] for each in results["rounds"][:2]] == ["sync", "async"]
    assert not results["report"]["is_complete"]
