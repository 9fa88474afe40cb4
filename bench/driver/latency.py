"""The latency of durable writes that arrive at a fixed rate, at shares of each system's peak.

Half of a peak is read in two ways, and both are judged: the same rate for both systems, which is
half of the lower peak, and half of each one's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .arena import Arena, Setup, setup_title
from .comparison import WRITES
from .findings import Verdict, table
from .processes import progress
from .throughput import Round, Rounds, median_rate

_HALF = 0.5
_OTHER_SHARES = (0.25, 0.75, 0.9)
_CHECKPOINTS = 2


@dataclass(frozen=True)
class Point:
    setup: Setup
    offered: int  # Writes a second.
    peak: float
    result: Round


def _rate(peak: float, share: float) -> int:
    return max(1, round(peak * share))


def _point(arena: Arena, setup: Setup, peak: float, offered: int, seconds: float,
           checkpoints: int = 0) -> Point:
    contender = arena.by_setup[setup]
    with contender.turn() as primary:
        result = contender.apply(primary, WRITES, seconds, f"--rate={offered}",
                                 checkpoints=checkpoints, must_clean=True)
    progress(f"{setup}: {offered:,} writes/s offered: p99.9 {result.p999_ms:.2f} ms, "
             f"{result.failed + result.dropped} failed or dropped")
    return Point(setup, offered, peak, result)


def measure(arena: Arena, rounds: Rounds, points: list[Point]) -> None:
    """The peaks come from `rounds`. Adds each point as it ends, so that an error loses none."""
    options = arena.options
    peaks = {setup: median_rate(rounds[WRITES][setup])
             for setup in (Setup.SYNC, Setup.STRICT) if setup in rounds.get(WRITES, {})}
    for setup, peak in peaks.items():
        seconds = options.latency_seconds / (1 if setup == Setup.SYNC else 2)
        for offered in {_rate(peak, _HALF), _rate(min(peaks.values()), _HALF)}:
            with arena.attempt(f"{setup}: {offered:,} writes offered"):
                points.append(_point(arena, setup, peak, offered, seconds, _CHECKPOINTS))
    for share in _OTHER_SHARES:
        for setup, peak in peaks.items():
            with arena.attempt(f"{setup}: {share:.0%} of its peak offered"):
                points.append(_point(arena, setup, peak, _rate(peak, share), options.seconds))


def _judge(subject: str, ours: Round, theirs: Round, peer: str) -> Verdict:
    flaws = [flaw for flaw, is_found in [
        ("errors", ours.failed or theirs.failed), ("arrivals dropped", ours.dropped),
        ("no checkpoint", not ours.checkpoints), ("no cleaning", not ours.has_cleaned)] if is_found]
    return Verdict(subject, f"strict {peer}'s {theirs.p999_ms:,.1f} ms",
                   ", ".join([f"{ours.p999_ms:,.1f} ms", *flaws]),
                   ours.p999_ms <= theirs.p999_ms and not flaws)


def verdicts(points: list[Point], peer: str) -> Iterator[Verdict]:
    peaks = {point.setup: point.peak for point in points}
    if len(peaks) < 2:
        return
    # The long point came first, if a short one has the same rate.
    at = {(point.setup, point.offered): point.result for point in reversed(points)}
    ours, theirs = (_rate(peaks[setup], _HALF) for setup in (Setup.SYNC, Setup.STRICT))
    lower = min(ours, theirs)
    for subject, our_rate, their_rate in [
            (f"p99.9 of writes, both at {lower:,} a second: half of the lower peak", lower, lower),
            ("p99.9 of writes, each at half of its own peak", ours, theirs)]:
        if (Setup.SYNC, our_rate) in at and (Setup.STRICT, their_rate) in at:
            yield _judge(subject, at[Setup.SYNC, our_rate], at[Setup.STRICT, their_rate], peer)


def _in_order(points: list[Point]) -> list[Point]:
    return sorted(points, key=lambda point: (point.setup != Setup.SYNC, point.offered))


def _cells(point: Point) -> list[str]:
    result = point.result
    return [f"{point.offered:,}", f"{point.offered / max(1, point.peak):.0%}",
            f"{result.seconds:.0f}", "" if result.checkpoints is None else str(result.checkpoints),
            *(f"{ms:,.2f}" for ms in (result.p50_ms, result.p99_ms, result.p999_ms, result.max_ms)),
            f"{result.failed + result.dropped:,}"]


def sections(points: list[Point], peer: str) -> Iterator[str]:
    yield table(["open loop", "writes/s offered", "of its peak", "seconds", "checkpoints", "p50 ms",
                 "p99 ms", "p99.9 ms", "longest ms", "failed or dropped"],
                [[setup_title(point.setup, peer), *_cells(point)] for point in _in_order(points)],
                1)


def chart(points: list[Point], peer: str) -> dict[str, Any]:
    """For each system: the offered rate, p50, p99 and p99.9 of each point."""
    lines: dict[str, Any] = {}
    for point in _in_order(points):
        lines.setdefault(setup_title(point.setup, peer), []).append(
            [point.offered, point.result.p50_ms, point.result.p99_ms, point.result.p999_ms])
    return lines
