"""The whole-member simulator's own contract: seeds replay, and reports add up."""

import re
import subprocess

import pytest

from harness import programs

PROGRAM = programs.BUILD / "tests/bin/holdfast-world"


def world(*arguments, status=0):
    run = subprocess.run([PROGRAM, *map(str, arguments)],
                         capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stdout[-2000:] + run.stderr
    return run.stdout + run.stderr


def timeless(report):
    return [line for line in report.splitlines() if not line.startswith("seeds ")]


def events(trace):
    return [line for line in trace.splitlines() if line[2:3] == "."]


def test_a_seed_replays_exactly_whatever_ran_before_it():
    together = events(world("--seeds", 6, "--trace"))
    apart = [line for seed in range(1, 7) for line in events(world("--seed", seed, "--trace"))]
    assert together == apart
    assert any("FAULT" in line for line in together)


def test_tracing_changes_nothing():
    untraced = timeless(world("--seeds", 6))
    assert timeless(world("--seeds", 6, "--trace"))[-len(untraced):] == untraced


def test_reports_of_ranges_add_up_to_the_whole(tmp_path):
    (tmp_path / "first").write_text(world("--seeds", 2))
    (tmp_path / "rest").write_text(world("--seed", 3, "--seeds", 4), newline="\r\n")
    added = world("--add", tmp_path / "first", tmp_path / "rest")
    assert timeless(added) == timeless(world("--seeds", 6))

    (tmp_path / "cut").write_text(added[:200])
    assert "not a whole report" in world("--add", tmp_path / "cut", status=1)


def test_a_fault_that_never_happened_fails_the_run():
    assert "never happened: " in world("--every-fault", status=1)


@pytest.mark.parametrize("arguments", [["--seeds", 0], ["--jobs", "many"], ["--add"], ["stray"]])
def test_wrong_usage_is_refused(arguments):
    assert "Usage: " in world(*arguments, status=2)


def test_nothing_that_the_server_calls_escapes_the_simulation():
    """A call that reached the real library would act on the real machine, or break replay."""
    listing = subprocess.run(["nm", "--dynamic", "--undefined-only", PROGRAM], check=True,
                             capture_output=True, text=True).stdout
    imported = {line.split()[-1].split("@")[0] for line in listing.splitlines()}
    harmless = {"uv_buf_init", "uv_inet_pton", "uv_strerror", "mdb_strerror", "pthread_self"}
    simulated = re.compile(r"(uv|mdb|pthread)_.*|f?stat.*|p?(read|write)v?|.*dir(at)?|.*sync.*|"
                           r"(open|rename|unlink|link|f?access)(at2?)?|nftw|remove|"
                           r"f?truncate|.*fallocate|"
                           r"(clock_|nano|u)?sleep|clock_.*|time|socket|RAND_.*|getrandom")
    assert "fork" in imported
    assert sorted(name for name in imported - harmless if simulated.fullmatch(name)) == []


def test_every_mutation_still_applies():
    command = ["/usr/bin/python3", programs.ROOT / "tests/mutate/mutate.py", "--check"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout.split()[0]) >= 12
