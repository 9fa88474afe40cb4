"""The benchmark's scenario of TLS runs, and can miss."""

import json
import subprocess

import pytest

from driver import tls
from driver.throughput import Load
from test_bench import assert_nothing_is_left, bench_command
from test_bench_targets import at, met


@pytest.mark.parametrize("rate, is_met", [(70, True), (69, False)])
def test_tls_must_keep_most_of_the_plain_rate(rate, is_met):
    rounds = {Load("read", 1): {tls.PLAIN: at(100), tls.TLS: at(rate)}}
    assert met(tls.verdicts(rounds)) == [is_met]


@pytest.mark.heavy
def test_a_short_run_measures_both_groups(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    done = subprocess.run(
        bench_command(scratch, "--scenarios=tls", "--seconds=0.03", "--longest-round=0.03",
                      "--json", saved), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    rounds = json.loads(saved.read_text())["tls"]
    assert [each["succeeded"] > 0 and each["failed"] == 0 for each in rounds] == [True] * 8
    assert_nothing_is_left(scratch)
