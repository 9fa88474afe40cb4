"""`holdfast bench`, and its engine through holdfast-load. No speed is asserted."""

import json
import signal
import subprocess
from contextlib import closing, contextmanager

import pytest

from harness import PATIENCE_S, Port, program, run_program, wait_until

SHORT = ["--keys=100", "--duration=30ms", "--connections=4"]


def keys_of(member):
    return sorted(member.resp().call("KEYS", "*"))


@contextmanager
def started(name, *arguments):
    with subprocess.Popen([program(name), *arguments], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_it_finds_the_primary_and_touches_no_other_key(group):
    primary, secondary = group.primary(), group.secondaries()[0]
    others = [b"holdfast-bench:", b"holdfast-bench:mine", b"key:1"]
    for key in others:
        primary.resp().call("SET", key, "kept")

    done = group.tool("bench", "--json", *SHORT, server=secondary)
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    assert report["member"] == primary.address
    assert [(test["test"], test["connections"]) for test in report["tests"]] == [
        ("writes", 4), ("reads", 4), ("page views", 4), ("one write", 1), ("one read", 1)]
    for test in report["tests"]:
        assert test["succeeded"] > 0 == test["failed"]
        assert 0 < test["p50_us"] <= test["p99_us"] <= test["p999_us"] <= test["max_us"]

    table = group.admin("bench", *SHORT, "--through", secondary.address, "--workload=views",
                        "--pipeline=8", "--rate=2000", "--value-size=1").splitlines()
    assert table[0].endswith(f"through {secondary.address}")
    assert [line.split()[:4] for line in table[3:]] == [["page", "views", "4", "8"]]
    assert keys_of(primary) == others
    assert primary.resp().call("MGET", *others) == [b"kept"] * 3


def test_it_logs_in_with_the_secret_or_the_password(make_group):
    group = make_group(1, secret="the secret of this group", password="open sesame")

    def run(*words):
        return run_program("holdfast", "bench", *SHORT, "--workload=writes", "--server",
                           group.addresses, *words)

    assert run("--secret-file", group.secret_file).returncode == 0
    assert run("--password-file", group.password_file).returncode == 0
    denied = run()
    assert (denied.returncode, denied.stdout) == (3, "") and "--password-file" in denied.stderr


def test_values_that_the_group_refuses_fail_the_run(make_group):
    group = make_group(1, max_value="64KiB")
    done = group.tool("bench", "--keys=3", "--value-size=1MiB")
    assert (done.returncode, done.stdout) == (3, "") and "setting the keys" in done.stderr


def test_it_does_not_keep_a_group_full(make_group):
    group = make_group(1, max_data="64KiB")
    done = group.tool("bench", "--keys=100000000")
    assert (done.returncode, done.stdout) == (3, "") and "--max-data" in done.stderr
    assert keys_of(group.primary()) == []


def test_ctrl_c_removes_the_keys_which_would_expire_anyway(make_group):
    member = make_group(1).primary()
    with started("holdfast", "bench", "--server", member.address, "--keys=100", "--duration=1m",
                 "--workload=reads", "--rate=100") as bench:
        assert bench.stdout.readline().startswith("100 keys")
        keys = keys_of(member)
        assert len(keys) == 100 and all(key.startswith(b"holdfast-bench:") for key in keys)
        assert 0 < member.resp().call("TTL", keys[0]) <= 120
        bench.send_signal(signal.SIGINT)
        assert (bench.wait(PATIENCE_S), bench.stderr.read()) == (3, "holdfast: interrupted\n")
    assert keys_of(member) == []


def test_the_keys_are_removed_after_the_primary_dies(group):
    primary = group.primary()
    with started("holdfast", "bench", "--server", group.addresses, "--keys=100", "--duration=1m",
                 "--workload=reads", "--rate=100", "--timeout=20s") as bench:
        assert bench.stdout.readline().startswith("100 keys")
        primary.kill()
        assert bench.wait(PATIENCE_S) == 3 and primary.address in bench.stderr.read()
    assert keys_of(group.primary(group.others(primary))) == []


@pytest.mark.parametrize("option, status", [
    ("--workload=all", 2), ("--keys=0", 2), ("--value-size=2MiB", 2), ("--connections=1001", 2),
    ("--pipeline=x", 2), ("--rate=-1", 2), ("--duration=5", 2), ("--through=:", 2), ("--json", 3)])
def test_bad_options_and_an_unreachable_server_are_named(option, status):
    with closing(Port()) as port:
        done = run_program("holdfast", "bench", "--server", port.address, "--timeout=100ms", option)
        assert (done.returncode, done.stdout) == (status, "")
        assert (option.split("=")[0] if status == 2 else port.address) in done.stderr


def load(member, *arguments):
    done = run_program("holdfast-load", "--keys=200", "--connections=2", "--duration=0",
                       "--requests=200", *arguments, member.address)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["succeeded"] >= 200 and result["failed"] == 0, done.stderr
    return result


def test_both_protocols_see_the_same_keys_and_sessions(make_group, tmp_path):
    member = make_group(1).primary()
    filled = load(member, "fill", "--native", "--sizes=mixed", "--pipeline=64")
    native, resp = (load(member, "digest", "--sizes=mixed", *flag) for flag in (["--native"], []))
    assert native["digest"] == resp["digest"]
    assert native["value_bytes"] == resp["value_bytes"] == filled["value_bytes"]
    sizes = [member.resp().call("STRLEN", key) for key in keys_of(member)[:50]]
    assert 32 <= min(sizes) < 256 and 8192 < max(sizes) < 32768

    load(member, "view", "--plain", "--sizes=mixed", "--pipeline=10")
    load(member, "create", "--native", "--pipeline=50", f"--ids={tmp_path}/ids")
    for flag in (["--native"], []):
        load(member, "view", "--pipeline=10", f"--ids={tmp_path}/ids", *flag)


def test_a_member_that_only_says_that_it_waits_is_given_up_on(make_group):
    """WAIT 1 0 never ends in a group of one, which says so every 100 ms."""
    done = run_program("holdfast-load", "write", "--native", "--wait", "--connections=1",
                       "--timeout=300ms", make_group(1).primary().address)
    assert done.returncode == 1 and "silent for" in done.stderr


def test_an_open_loop_counts_a_stall_against_all_that_it_holds_up(make_group):
    """A closed loop would see one slow request, and its median would not move."""
    member = make_group(1).primary()
    client = member.resp()
    with started("holdfast-load", "write", "--connections=1", "--rate=400", "--duration=500ms",
                 member.address) as generator:
        wait_until(lambda: client.call("DBSIZE") > 0, "the first write")
        member.freeze()
        with pytest.raises(subprocess.TimeoutExpired):
            generator.wait(0.7)
        member.thaw()
        result = json.loads(generator.communicate(timeout=PATIENCE_S)[0])
    assert 150 < result["succeeded"] + result["failed"] + result["dropped"] < 250
    assert result["p90_us"] > 200_000
