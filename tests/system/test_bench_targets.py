"""The benchmark's verdicts on speed and size can each fail, at their own edge."""

import json
from dataclasses import asdict, replace

import pytest

from driver import churn, comparison, footprint, large, latency, paths, timeline
from driver.arena import Setup
from driver.churn import Churn, Sample
from driver.comparison import (ONE_WRITE, PIPELINED_READS, PIPELINED_VIEWS, PIPELINED_WRITES, READS,
                               VIEWS, WRITES)
from driver.findings import Report, Verdict
from driver.footprint import Footprint
from driver.latency import Point
from driver.recovery import Recovery
from driver.throughput import Round

ROUND = Round(per_second=100, seconds=1, p50_ms=1, p99_ms=1, p999_ms=10, max_ms=20, cpu_us=1,
              succeeded=100, failed=0, disturbance=None, checkpoints=2, has_cleaned=True)


def met(verdicts):
    return [verdict.met for verdict in verdicts]


def at(*rates, **changes):
    return [replace(ROUND, per_second=rate, **changes) for rate in rates]


@pytest.mark.parametrize("load, ours, least, theirs", [
    (WRITES, "sync", 300, "strict"), (WRITES, "sync", 100, "lossy"),
    (VIEWS, "sync", 300, "strict"), (VIEWS, "sync", 100, "lossy"),
    (PIPELINED_WRITES, "sync", 200, "strict"),
    (WRITES, "async", 120, "lossy"), (VIEWS, "async", 120, "lossy"),
    (PIPELINED_WRITES, "async", 100, "lossy"), (PIPELINED_VIEWS, "async", 100, "lossy"),
    (READS, "sync", 110, "strict"), (PIPELINED_READS, "sync", 100, "strict"),
])
def test_throughput_is_judged_by_its_median_and_its_errors(load, ours, least, theirs):
    def judged(series):
        rounds = {load: {ours: series, theirs: at(100), "etcd": at(9999)}}
        return met(comparison.verdicts(rounds, [], "Valkey"))

    assert judged(at(1, least, least)) == [True]
    assert judged(at(1, least - 1, 9999)) == [False]
    assert judged(at(9999, failed=1)) == [False]


@pytest.mark.parametrize("strict, floor_us, verdicts", [
    (500, 667, [True, True]), (501, 667, [False, True]), (500, 666, [True, False])])
def test_one_write_is_judged_by_the_peer_and_by_the_floor(strict, floor_us, verdicts):
    rounds = {ONE_WRITE: {"sync": at(1000), "strict": at(strict)}}
    assert met(comparison.verdicts(rounds, [1, floor_us, 9999], "Valkey")) == verdicts


@pytest.mark.parametrize("native, secondary, verdicts", [
    (100, 60, [True, True]), (99, 60, [False, True]), (100, 59, [True, False])])
def test_other_ways_in_are_judged_by_the_direct_one(native, secondary, verdicts):
    ways = {paths.DIRECT: at(100), paths.NATIVE: at(native), paths.SECONDARY: at(secondary)}
    assert met(paths.verdicts({READS: ways})) == verdicts


def test_a_stalled_slice_weighs_by_its_time():
    joined = paths.join([ROUND, replace(ROUND, per_second=10, seconds=4, succeeded=40, failed=1)])
    assert (joined.per_second, joined.failed) == (28, 1)


@pytest.mark.parametrize("at_the_same_rate, at_its_own_half, verdicts", [
    ({}, {}, [True, True]),
    ({"p999_ms": 10.1}, {}, [False, True]),
    ({}, {"p999_ms": 10.1}, [True, False]),
    ({"dropped": 1}, {"failed": 1}, [False, False]),
    ({"checkpoints": 0}, {"has_cleaned": False}, [False, False]),
])
def test_the_tail_is_judged_at_both_halves(at_the_same_rate, at_its_own_half, verdicts):
    points = [Point(Setup.SYNC, 100, 400, replace(ROUND, **at_the_same_rate)),
              Point(Setup.SYNC, 200, 400, replace(ROUND, **at_its_own_half)),
              Point(Setup.STRICT, 100, 200, ROUND),
              Point(Setup.SYNC, 100, 400, replace(ROUND, p999_ms=1))]  # A short one, at a quarter.
    assert met(latency.verdicts(points, "Valkey")) == verdicts


@pytest.mark.parametrize("changes, verdicts", [
    ({}, [True, True, True]), ({"peak_mib": 501}, [False, True, True]),
    ({"resting_mib": 71}, [True, False, True]), ({"idle_cores": 0.02}, [True, True, False])])
def test_memory_and_idle_cpu(changes, verdicts):
    footprints = {"holdfast": replace(Footprint(9, 500, 70, 0.019), **changes),
                  "Valkey": Footprint(9, 1000, 700, 1)}
    assert met(footprint.verdicts(footprints, "Valkey")) == verdicts


@pytest.mark.parametrize("rate, recovered_ms, verdicts", [
    (50, 2000, [True, True]), (49, 2000, [False, True]), (50, 2001, [True, False])])
def test_ten_times_the_keys(rate, recovered_ms, verdicts):
    measured = large.Large(5, {READS: {"5 keys": at(100), "50 keys": at(rate)}},
                           [Recovery("primary", 1, 2, 3, 1, recovered_ms, is_whole=True)])
    assert met(large.verdicts(measured)) == verdicts


@pytest.mark.parametrize("stores, logs, written, verdicts", [
    pytest.param([100, 400, 300, 400], [900, 900, 0, 900], 500, [True, True], id="level"),
    pytest.param([100, 200, 250, 300], [0, 0, 0, 0], 500, [False, True], id="the store grows"),
    pytest.param([200, 200, 200, 200], [0, 10, 20, 30], 500, [False, True], id="the log grows"),
    pytest.param([200, 200, 200, 200], [0, 0, 0, 0], 499, [False, True], id="too little churn"),
    pytest.param([100, 401, 300, 300], [0, 0, 0, 0], 500, [True, False], id="too large"),
])
def test_the_disk_under_churn(stores, logs, written, verdicts):
    samples = [Sample(at_s, written, 100, *sizes) for at_s, sizes in enumerate(zip(stores, logs))]
    assert met(churn.verdicts(Churn(9, 1, 1, samples))) == verdicts


def test_a_timeline_shows_the_pause_after_the_kill():
    line = timeline.chart({"one": [-0.99, -0.02, -0.01, 0.21, 0.26]})["one"]
    assert line["pause_s"] == pytest.approx(0.22)
    assert [rate for at_s, rate in line["rates"] if at_s > -0.1] == [40, 0, 0, 0, 0, 20]


def test_saved_reports_are_joined():
    first = Report(["here"], [Verdict("a", "", "", True)], charts={"latency": 1}, is_complete=False)
    second = Report(["here"], [Verdict("b", "", "", False)], charts={"failover": 2})
    joined = Report()
    for each in first, second:
        joined.add(Report.from_saved(json.dumps({"report": asdict(each)})))
    assert joined == Report(["here"], first.verdicts + second.verdicts,
                            charts={"latency": 1, "failover": 2}, is_complete=False)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"report": {"verdicts": [1]}}'])
def test_other_files_are_not_taken_for_reports(text):
    with pytest.raises(ValueError):
        Report.from_saved(text)
