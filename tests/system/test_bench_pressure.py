"""The benchmark's scenarios of pressure run, and can miss; and the report and charts are made."""

import json
import random
import subprocess
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest

from driver import (comparison, crowd, expiry, hit_rates, latency, overload, takes_and_puts,
                    timeline)
from driver.arena import Setup
from driver.exact_caches import Lfu, Lru
from driver.findings import Report
from driver.overload import Curve, Flood
from driver.throughput import Load
from harness import ROOT
from test_bench import assert_nothing_is_left, bench_command
from test_bench_targets import ROUND, at, met


def flood(elections=0, **changes):
    return Flood(1, replace(ROUND, **{"timely": 86, "failed": 200, "refused": 200, **changes}),
                 elections)


@pytest.mark.parametrize("at_capacity, at_three, verdicts", [
    ({}, {}, [True, True, True]),
    ({}, {"timely": 85}, [False, True, True]),
    ({"timely": 102}, {}, [False, True, True]),
    ({}, {"p99_ms": 50}, [True, False, True]),
    ({"elections": 1}, {}, [True, True, False]),
    pytest.param({}, {"timely": 0, "p99_ms": 0}, [False, False, True], id="all is refused"),
    pytest.param({}, {"refused": 199}, [False, False, True], id="an error"),
    ({}, {"dropped": 1}, [False, False, True]),
    ({}, {"lag_ms": 26}, [False, False, True]),
])
def test_overload(at_capacity, at_three, verdicts):
    curves = {"holdfast": Curve(100, {1: [flood(**at_capacity)], 3: [flood(**at_three)]}),
              overload.UNSHED: Curve(999, {3: [flood(elections=9)]})}
    assert met(overload.verdicts(curves)) == verdicts
    assert len([*overload.remarks(curves)]) == ("lag_ms" in at_three)


@pytest.mark.parametrize("cache, rank", [
    (Lru, lambda uses: uses[-1]), (Lfu, lambda uses: (len(uses), uses[-1]))])
def test_an_exact_cache_evicts_what_a_search_would(cache, rank):
    exact, uses = cache(8), {}
    for now, key in enumerate(random.Random(1).choices(range(20), range(1, 21), k=3000)):
        assert exact.get(key) == (key in uses)
        if key not in uses:
            exact.add(key)
            if len(uses) == 8:
                del uses[min(uses, key=lambda each: rank(uses[each]))]
        uses.setdefault(key, []).append(now)


@pytest.mark.parametrize("percent, is_met", [(99, True), (68, True), (67.9, False)])
def test_a_hit_rate(percent, is_met):
    assert met(hit_rates.verdicts([hit_rates.HitRate("lru", 9, 9, percent, 70)])) == [is_met]


@pytest.mark.parametrize("puts, is_met", [
    (at(70), True), (at(69), False), (at(99, failed=1), False)])
def test_puts_are_judged_by_plain_writes_with_the_same_pipelines(puts, is_met):
    rounds = {Load("plain", 1): at(1), Load("plain", 16): at(100), Load("put", 16): puts}
    assert met(takes_and_puts.verdicts(
        {load: {"holdfast": series} for load, series in rounds.items()})) == [is_met]


@pytest.mark.parametrize("peak_mb, is_met", [(119, True), (120, False)])
def test_the_cost_of_connections(peak_mb, is_met):
    assert met(crowd.verdicts(crowd.Crowd(9, 20, peak_mb))) == [is_met]


@pytest.mark.parametrize("left, changes, is_met", [
    (0, {"p99_ms": 19.9}, True), (0, {"p99_ms": 20}, False), (0, {"failed": 1}, False),
    (1, {}, False)])
def test_mass_expiry(left, changes, is_met):
    measured = expiry.Expiry(9, left, replace(ROUND, p99_ms=99), replace(ROUND, **changes))
    assert met(expiry.verdicts(measured)) == [is_met]


def test_the_report_and_every_chart_are_written(tmp_path):
    curves = {"holdfast": Curve(100, {1: [flood()], 3: [flood()]})}
    charts = {"throughput": comparison.chart({comparison.WRITES: {"sync": at(1234)}}, "Valkey"),
              "latency": latency.chart([latency.Point(Setup.STRICT, 9, 9, ROUND)], "Valkey"),
              "failover": timeline.chart({"etcd": [-0.9, -0.1, 0.4]}),
              "overload": overload.chart(curves)}
    saved, out = tmp_path / "saved.json", tmp_path / "report"
    saved.write_text(json.dumps(
        {"report": asdict(Report(verdicts=[*overload.verdicts(curves)], charts=charts))}))
    done = subprocess.run([ROOT / "bench/run", "--report", saved, "--out", out],
                          capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "| elections under overload | 0 | 0 | met |" in done.stdout
    report = (out / "report.md").read_text()
    assert report.startswith(done.stdout)
    for name, label in [("throughput", "1,234"), ("latency", "Valkey, strict"),
                        ("failover", "etcd: a pause of 0.50 s"),
                        ("overload", "holdfast (capacity 100)")]:
        assert f"]({name}.svg)" in report
        picture = (out / f"{name}.svg").read_text()
        assert ElementTree.fromstring(picture).tag.endswith("svg") and label in picture


@pytest.mark.heavy
def test_a_short_run_judges_every_target(tmp_path):
    scratch, saved = tmp_path / "scratch", tmp_path / "results.json"
    done = subprocess.run(
        bench_command(scratch, "--scenarios=pressure", "--flood-seconds=0.03", "--seconds=0.03",
                      "--cache-requests=1200", "--backlog=2000", "--delay-seconds=0.1",
                      "--connections=50", "--json", saved), capture_output=True, text=True)

    assert done.returncode in (0, 1), done.stderr
    results = json.loads(saved.read_text())
    assert len(results["overload"]["holdfast"]["floods"]) == 5
    assert [0 < each["percent"] < 100 for each in results["hit_rates"]] == [True] * 2
    assert [each["succeeded"] > 0 for each in results["takes_and_puts"]] == [True] * 8
    assert [each["backlog"] for each in results["take_times"]] == [1000, 2000]
    assert results["expiry"]["left"] == 0
    assert done.stdout.count("| met |") + done.stdout.count("| **missed** |") == 14
    assert_nothing_is_left(scratch)
