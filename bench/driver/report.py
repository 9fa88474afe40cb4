"""Gathers the verdicts, tables and charts of every scenario that was run. No I/O."""

import shlex
from collections.abc import Iterator
from typing import Any

from . import (big_hash, busy, churn, comparison, delays, end_all, failover, footprint, full_copy,
               importing, large, latency, page_views, paths, recovery, round_trip, timeline,
               write_kinds)
from .findings import Report, Verdict
from .results import Results
from .throughput import disturbances, load_title

_Part = tuple[Iterator[Verdict], Iterator[str]]


def _parts(results: Results) -> Iterator[_Part]:
    options, peer = results.options, results.peer_name
    if rounds := results.rounds:
        yield (comparison.verdicts(rounds, results.floors_us, peer),
               comparison.sections(rounds, results.floors_us, options, peer))
    if results.paths:
        yield paths.verdicts(results.paths), paths.sections(results.paths)
    if results.points:
        yield latency.verdicts(results.points, peer), latency.sections(results.points, peer)
    if results.footprints:
        yield footprint.verdicts(results.footprints, peer), footprint.sections(results.footprints)
    if results.large:
        yield large.verdicts(results.large), large.sections(results.large)
    if results.churn:
        yield churn.verdicts(results.churn), churn.sections(results.churn)
    if results.trials:
        yield failover.verdicts(results.trials, options.trials), failover.sections(results.trials)
    if views := results.views:
        yield page_views.verdicts(views, peer), page_views.sections(views, options, peer)
    if results.end_alls:
        yield end_all.verdicts(results.end_alls), end_all.sections(results.end_alls)
    if results.round_trips:
        yield round_trip.verdicts(results.round_trips), round_trip.sections(results.round_trips)
    if kinds := results.kinds:
        yield write_kinds.verdicts(kinds, peer), write_kinds.sections(kinds, options)
    if results.field_times:
        yield big_hash.verdicts(results.field_times), big_hash.sections(results.field_times)
    if results.delays:
        yield delays.verdicts(results.delays), delays.sections(results.delays)
    if results.imported:
        yield importing.verdicts(results.imported), iter([])
    if recoveries := results.recoveries:
        yield recovery.verdicts(recoveries, options.keys), recovery.sections(recoveries)
    if results.copies:
        yield full_copy.verdicts(results.copies, options.keys), full_copy.sections(results.copies)
    if results.busy:
        yield busy.verdicts(results.busy), busy.sections(results.busy)


def judge(results: Results) -> list[Verdict]:
    """Leaves out the targets whose scenario, or whose peer, was not run."""
    return [verdict for verdicts, _ in _parts(results) for verdict in verdicts]


def _remarks(results: Results) -> Iterator[str]:
    if flags := results.options.member_flags:
        yield f"holdfast ran with `{shlex.join(flags)}`."
    among_many = results.large.rounds if results.large else {}
    for rounds in results.rounds, results.paths, results.kinds, among_many:
        for load, by_name in rounds.items():
            for name, series in by_name.items():
                yield from disturbances(f"{name}, {load_title(load)}", series)
    for side, series in results.views.items():
        yield from disturbances(f"{side}, page views by `SESSION.*`", series)
    for point in results.points:
        yield from disturbances(f"{point.setup}, {point.offered:,} writes offered", [point.result])
    for problem in results.problems:
        yield f"Not measured: {' '.join(problem.split())}"


def _charts(results: Results) -> dict[str, Any]:
    charts = {"throughput": comparison.chart(results.rounds, results.peer_name),
              "latency": latency.chart(results.points, results.peer_name),
              "failover": timeline.chart(results.timelines)}
    return {name: data for name, data in charts.items() if data}


def compose(results: Results) -> Report:
    systems = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return Report(
        headings=[f"{systems}, on {results.date}. Every member and client shares "
                  f"{results.machine}."],
        verdicts=judge(results),
        sections=[section for _, sections in _parts(results) for section in sections],
        remarks=[*_remarks(results)], charts=_charts(results), is_complete=not results.problems)
