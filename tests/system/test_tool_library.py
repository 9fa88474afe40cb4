"""libholdfast's calls on sessions and locks, blocking and asynchronous, against real members."""

import re
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT

SOURCES = ROOT / "tests/client_sessions"
LIVE_TESTS = re.findall(r"cmocka_unit_test\((\w+)", (SOURCES / "live.c").read_text())
KILLING_TEST = "a_killed_primary_changes_no_result"
assert KILLING_TEST in LIVE_TESTS


@pytest.fixture(params=["blocking", "async"])
def way(request):
    return request.param


def run_live(test, way, group):
    members = ",".join(member.address for member in [*group.secondaries(), group.primary()])
    result = subprocess.run(
        [BUILD / "tests/bin/client_sessions_live", test, way, members,
         str(group.primary().process.pid)],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=3 * PATIENCE_S)
    assert result.returncode == 0 and f"OK ] {test}" in result.stdout, result.stdout


def test_every_call(group, way):
    header = (ROOT / "client/include/holdfast/session.h").read_text()
    called = re.findall(r"CALL\((\w+)", (SOURCES / "live.c").read_text())
    assert set(re.findall(r"^enum hf_status hf_(\w+)", header, re.MULTILINE)) <= set(called)
    for test in LIVE_TESTS:
        if test != KILLING_TEST:
            run_live(test, way, group)


def test_a_killed_primary(group, way):
    primary = group.primary()
    run_live(KILLING_TEST, way, group)
    assert primary.wait_exit() == -9
