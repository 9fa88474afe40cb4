"""libholdfast as an application gets it: linked from the build, against real members."""

import re
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT

SECRET = "the secret of this group"
LIVE_TESTS = re.findall(r"cmocka_unit_test_prestate\((\w+)",
                        (ROOT / "tests/client/live.c").read_text())
KILLING_TEST = "a_killed_primary_loses_and_repeats_nothing"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, timeout=2 * PATIENCE_S, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def run_live(test, members, *extra):
    addresses = ",".join(member.address for member in members)
    printed = run(BUILD / "tests/bin/client_live", test, addresses, SECRET, *extra)
    assert f"OK ] {test}" in printed


def test_every_call_through_a_secondary(make_group):
    group = make_group(secret=SECRET, request_timeout="20s")
    for test in LIVE_TESTS:
        if test != KILLING_TEST:
            group.wait_whole()
            run_live(test, [*group.secondaries(), group.primary()])


@pytest.mark.parametrize("connected_to", ["primary", "secondary"])
def test_a_killed_primary(make_group, connected_to):
    group = make_group(secret=SECRET)
    primary = group.primary()
    members = [primary, *group.secondaries()]
    run_live(KILLING_TEST, members if connected_to == "primary" else members[::-1],
             primary.process.pid)
    assert primary.wait_exit() == -9
