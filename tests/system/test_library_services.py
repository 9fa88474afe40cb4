"""libholdfast's spaces, limits, queues and get-or-compute, both ways, against real members."""

import contextlib
import re
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT, wait_until

SOURCES = ROOT / "tests/client/services"
LIVE_TESTS = re.findall(r"cmocka_unit_test\((\w+)", (SOURCES / "live.c").read_text())
KILLING_TEST = "a_killed_primary_repeats_no_put_take_or_grant"
assert KILLING_TEST in LIVE_TESTS
SPECIAL_TESTS = (KILLING_TEST, "flood", "stampede")
WAYS = ["blocking", "async"]
WAITING_CONNECTIONS = 64


@pytest.fixture
def group(make_group):
    """A busy machine must not look overloaded: a caller that is refused computes by itself."""
    return make_group(shedding="off", request_timeout="20s")


@contextlib.contextmanager
def started(test, way, group):
    members = ",".join(member.address for member in [*group.secondaries(), group.primary()])
    with subprocess.Popen(
            [BUILD / "tests/bin/client_services_live", test, way, members,
             str(group.primary().process.pid)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, test):
    printed = process.communicate(timeout=2 * PATIENCE_S)[0].decode()
    assert process.returncode == 0 and f"OK ] {test}" in printed, printed
    return printed


def waiting_count(group):
    return sum(int(re.search(rb"blocked_clients:(\d+)", member.resp().call("INFO", "clients"))[1])
               for member in group)


def test_no_call_is_left_out():
    headers = "".join((ROOT / f"client/include/holdfast/{name}.h").read_text()
                      for name in ("compute", "limit", "queue", "space"))
    live = "".join(path.read_text() for path in SOURCES.glob("live*.c"))
    calls = set(re.findall(r"^enum hf_status hf_(\w+)\(struct hf_client", headers, re.MULTILINE))
    assert "queue_take" in calls and calls <= set(re.findall(r"CALL\((\w+)", live))


@pytest.mark.parametrize("way", WAYS)
def test_every_call_and_then_a_killed_primary(group, way):
    primary = group.primary()
    for test in [*(name for name in LIVE_TESTS if name not in SPECIAL_TESTS), KILLING_TEST]:
        with started(test, way, group) as process:
            finish(process, test)
    assert primary.wait_exit() == -9


@pytest.mark.parametrize("way", WAYS)
def test_calls_that_are_shed_come_back_and_apply_once(make_group, way):
    group = make_group(1, shed_target="2ms", request_timeout="20s", max_run_time="20s")
    with started("flood", way, group) as process:
        finish(process, "flood")


@pytest.mark.parametrize("primary_dies", [False, True], ids=["calm", "failover"])
def test_one_of_400_callers_in_four_processes_computes(group, primary_dies):
    primary = group.primary()
    logged = primary.status().commit_index
    with contextlib.ExitStack() as stack:
        herds = [stack.enter_context(started("stampede", way, group)) for way in 2 * WAYS]
        wait_until(lambda: waiting_count(group) == len(herds) * WAITING_CONNECTIONS,
                   "the other callers wait")
        if primary_dies:
            primary.kill()
        for herd in herds:
            herd.stdin.close()  # Which ends the computation.
            herd.stdin = None
        printed = "".join(finish(herd, "stampede") for herd in herds)
    assert printed.count("computing") == 1
    assert group.primary().resp().call("GET", "feed") == b"hay"
    assert group.primary().status().commit_index - logged < 10, "waiting writes nothing"
