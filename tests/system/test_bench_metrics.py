"""The benchmark's scenario of metrics runs, and can miss."""

import json
import subprocess

import pytest

from driver import metrics
from driver.throughput import Load
from test_bench import assert_nothing_is_left, bench_command
from test_bench_targets import at, met


@pytest.mark.parametrize("rate, is_met", [(99, True), (97, False)])
def test_metrics_must_cost_next_to_nothing_in_most_pairs_of_turns(rate, is_met):
    rounds = {Load("read", 16): {metrics.PLAIN: at(100) + at(200) + at(100),
                                 metrics.WATCHED: at(rate) + at(2 * rate) + at(50)}}
    assert met(metrics.verdicts(rounds)) == [is_met]


@pytest.mark.heavy
def test_a_short_run_measures_both_groups(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    done = subprocess.run(
        bench_command(scratch, "--scenarios=metrics", "--seconds=0.03", "--json", saved),
        capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    rounds = json.loads(saved.read_text())["metrics"]
    assert [each["succeeded"] > 0 and each["failed"] == 0 for each in rounds] == [True] * 8
    assert_nothing_is_left(scratch)
