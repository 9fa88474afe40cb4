"""Gathers the verdicts, tables and charts of every scenario that was run. No I/O."""

import shlex
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from . import (backlog, backups, big_hash, busy, churn, comparison, crowd, delays, end_all, expiry,
               failover, footprint, full_copy, hit_rates, importing, large, latency, metrics,
               overload, page_views, paths, recovery, round_trip, takes_and_puts, timeline, tls,
               write_kinds)
from .findings import Report, Verdict
from .results import Results
from .throughput import disturbances, load_title

_Part = tuple[Iterator[Verdict], Iterator[str]]
T = TypeVar("T", contravariant=True)


class _Reporter(Protocol[T]):
    """A scenario whose report needs nothing but what it measured."""

    def verdicts(self, measured: T, /) -> Iterator[Verdict]: ...

    def sections(self, measured: T, /) -> Iterator[str]: ...


def _parts(results: Results) -> Iterator[_Part]:
    """Of the scenarios that were run. Nothing is worked out until a part is read."""
    options, peer = results.options, results.peer_name

    def whole(reporter: _Reporter[T], measured: T | None) -> Iterator[_Part]:
        if measured:
            yield reporter.verdicts(measured), reporter.sections(measured)

    if rounds := results.rounds:
        yield (comparison.verdicts(rounds, results.floors_us, peer),
               comparison.sections(rounds, results.floors_us, options, peer))
    yield from whole(paths, results.paths)
    yield from whole(tls, results.tls)
    yield from whole(metrics, results.watched)
    if results.points:
        yield latency.verdicts(results.points, peer), latency.sections(results.points, peer)
    if results.footprints:
        yield footprint.verdicts(results.footprints, peer), footprint.sections(results.footprints)
    yield from whole(large, results.large)
    yield from whole(churn, results.churn)
    if results.trials:
        yield failover.verdicts(results.trials, options.trials), failover.sections(results.trials)
    if views := results.views:
        yield page_views.verdicts(views, peer), page_views.sections(views, options, peer)
    yield from whole(end_all.REPORT, results.end_alls)
    yield from whole(round_trip, results.round_trips)
    if kinds := results.kinds:
        yield write_kinds.verdicts(kinds, peer), write_kinds.sections(kinds, options)
    yield from whole(big_hash.REPORT, results.field_times)
    yield from whole(delays, results.delays)
    if results.imported:
        yield importing.verdicts(results.imported), iter([])
    if recoveries := results.recoveries:
        yield recovery.verdicts(recoveries, options.keys), recovery.sections(recoveries)
    if results.copies:
        yield full_copy.verdicts(results.copies, options.keys), full_copy.sections(results.copies)
    yield from whole(backups, results.backups)
    yield from whole(busy, results.busy)
    yield from whole(overload, results.curves)
    yield from whole(hit_rates, results.hit_rates)
    yield from whole(takes_and_puts, results.takes_and_puts)
    yield from whole(backlog.REPORT, results.take_times)
    if results.crowd:
        yield crowd.verdicts(results.crowd), iter([])
    yield from whole(expiry, results.expiry)


def judge(results: Results) -> list[Verdict]:
    """Leaves out the targets whose scenario, or whose peer, was not run."""
    return [verdict for verdicts, _ in _parts(results) for verdict in verdicts]


def _remarks(results: Results) -> Iterator[str]:
    if flags := results.options.member_flags:
        yield f"holdfast ran with `{shlex.join(flags)}`."
    among_many = results.large.rounds if results.large else {}
    for rounds in (results.rounds, results.paths, results.kinds, results.takes_and_puts,
                   results.tls, results.watched, among_many):
        for load, by_name in rounds.items():
            for name, series in by_name.items():
                yield from disturbances(f"{name}, {load_title(load)}", series)
    for side, series in results.views.items():
        yield from disturbances(f"{side}, page views by `SESSION.*`", series)
    for point in results.points:
        yield from disturbances(f"{point.setup}, {point.offered:,} writes offered", [point.result])
    yield from overload.remarks(results.curves)
    for problem in results.problems:
        yield f"Not measured: {' '.join(problem.split())}"


def _charts(results: Results) -> dict[str, Any]:
    charts = {"throughput": comparison.chart(results.rounds, results.peer_name),
              "latency": latency.chart(results.points, results.peer_name),
              "failover": timeline.chart(results.timelines),
              "overload": overload.chart(results.curves)}
    return {name: data for name, data in charts.items() if data}


def compose(results: Results) -> Report:
    systems = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return Report(
        headings=[f"{systems}, on {results.date}. Every member and client shares "
                  f"{results.machine}."],
        verdicts=judge(results),
        sections=[section for _, sections in _parts(results) for section in sections],
        remarks=[*_remarks(results)], charts=_charts(results), is_complete=not results.problems)
