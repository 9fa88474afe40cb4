"""Brief runs of scripts/faults, and proof that it can fail."""

import json
import os
import re
import subprocess
from pathlib import Path

from faults.plan import episodes
from faults.runner import Settings
from harness import BUILD, ROOT


def run_faults(scratch, *arguments):
    return subprocess.run(
        [ROOT / "scripts/faults", *map(str, arguments)], capture_output=True, text=True,
        env={**os.environ, "HOLDFAST_BUILD": str(BUILD), "TMPDIR": str(scratch)})


def test_a_brief_run_keeps_the_promises_and_leaves_nothing_behind(tmp_path, mode):
    result = run_faults(tmp_path, "--mode", mode, "--faults", 5, "--seed", 1)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"^faults +5:", result.stdout, re.MULTILINE)
    assert not list(tmp_path.iterdir())


def test_async_mode_fails_the_checks_of_sync_mode(tmp_path):
    # On a busy machine the lease may lapse before there is anything to lose.
    for seed in range(2, 12):
        result = run_faults(tmp_path, "--mode", "async", "--judge-as-sync", "--only", "backlog",
                            "--max-lag-ms", 300, "--faults", 1, "--seed", seed)
        if result.returncode != 0:
            break
    assert result.returncode == 1, result.stdout + result.stderr
    kept = Path(result.stdout.split()[-1])
    assert re.search("is not linearizable|acknowledged writes", (kept / "problems.txt").read_text())
    assert json.loads((kept / "history.jsonl").read_text().splitlines()[0])["key"]
    assert (kept / "group/a.log").read_text() and "backlog" in (kept / "faults.log").read_text()


def test_a_seed_decides_the_faults():
    def plan(seed):
        return [(episode.faults, episode.hold_s) for episode in episodes(Settings(seed, 100))]

    assert plan(1) == plan(1) != plan(2)
    assert sum(len(faults) for faults, _ in plan(1)) == 100


def test_wrong_usage_names_the_cause(tmp_path):
    for arguments, cause in [(["--only", "flood"], "'flood' is not one of kill,"),
                             (["--only", "wipe", "--size", 1], "too small")]:
        result = run_faults(tmp_path, *arguments)
        assert result.returncode == 2 and cause in result.stderr
