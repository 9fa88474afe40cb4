"""Floods of writes, from below a system's capacity to three times it.

A batch is sent when it is due, whatever is unanswered, and timed from then. So the backlog is the
server's to deal with, as it is when its clients are many and know nothing of each other.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from .findings import Verdict, table
from .group import Group
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .processes import BenchError, progress
from .throughput import CONNECTIONS, Round, duration_flag, fill, generate

UNSHED = f"{Holdfast.name}, shedding off"
UNSHED_FLAGS = ["--shedding", "off"]

_PIPELINE = 16
_MULTIPLES = (0.5, 1, 1.5, 2, 3)
_MILD_MULTIPLE = 1.5

_LEAST_SHARE_OF_PEAK = 0.85
_P99_LIMIT_MS = 50
_LAG_LIMIT_MS = 25  # Past this, the generator is what a flood measures.


@dataclass(frozen=True)
class Flood:
    seconds: float
    result: Round
    elections: int | None  # Only holdfast runs with failure detection here.

    @property
    def offered(self) -> float:
        result = self.result
        return (result.succeeded + result.failed + result.dropped) / self.seconds

    @property
    def goodput(self) -> float:
        return self.result.timely / self.seconds

    @property
    def errors(self) -> int:
        return self.result.failed - self.result.refused


@dataclass
class Curve:
    capacity: float
    floods: dict[float, list[Flood]] = field(default_factory=dict)  # By multiple of the capacity.

    @property
    def peak(self) -> float:
        return max(self.capacity, *map(_goodput, self.floods.values()))


Curves = dict[str, Curve]  # By the system's title.


def _goodput(floods: list[Flood]) -> float:
    return median(each.goodput for each in floods)


def _p99_ms(floods: list[Flood]) -> float:
    return median(each.result.p99_ms for each in floods)


def _epoch(group: Group) -> int | None:
    return group.epoch() if isinstance(group, HoldfastGroup) else None


def measure(options: Options, title: str, group: Group, curves: Curves) -> None:
    """Adds each flood as it ends, so that an error loses none. Only holdfast's are repeated."""
    rounds = range(options.rounds if title == Holdfast.name else 1)
    seeds = itertools.count(1)
    wait = ["--wait"] if group.needs_wait else []

    def write(*flags: str) -> Round:
        result = generate(options, group, group.await_primary(), [
            "write", f"--keys={options.keys}", f"--pipeline={_PIPELINE}", f"--seed={next(seeds)}",
            duration_flag(options.flood_seconds), *flags, *wait])
        if result.dropped:
            group.await_quiet()  # What it still has to work off must not burden the next flood.
        return result

    fill(options, title, group)
    closed_rate = write().per_second
    if closed_rate * min(_MULTIPLES) < 1:
        raise BenchError(f"{title} took hardly any writes")
    # A closed loop leaves a server idle at times, so a mild flood may get more out of it.
    mild = write("--flood", f"--rate={round(closed_rate * _MILD_MULTIPLE)}")
    curve = Curve(max(closed_rate, mild.timely / options.flood_seconds))
    progress(f"{title}: a capacity of {curve.capacity:,.0f} writes/s")
    after = _epoch(group)
    for _, multiple in itertools.product(rounds, _MULTIPLES):
        result = write("--flood", f"--rate={round(curve.capacity * multiple)}")
        before, after = after, _epoch(group)
        flood = Flood(options.flood_seconds, result, after and before and after - before)
        curves.setdefault(title, curve).floods.setdefault(multiple, []).append(flood)
        progress(f"{title}: {multiple:g} × capacity: goodput {flood.goodput:,.0f}/s, "
                 f"p99 {result.p99_ms:,.1f} ms, {result.refused:,} refused, "
                 f"{flood.errors:,} errors, {result.dropped:,} unanswered; "
                 f"the generator's lag {result.lag_ms:.1f} ms")


def _lags(floods: list[Flood]) -> bool:
    return median(each.result.lag_ms for each in floods) > _LAG_LIMIT_MS


def verdicts(curves: Curves) -> Iterator[Verdict]:
    curve, most = curves.get(Holdfast.name), max(_MULTIPLES)
    if not curve or not (floods := curve.floods.get(most)):
        return
    flaws = [flaw for flaw, is_found in [
        ("the generator fell behind", _lags(floods)),
        ("errors", any(each.errors for each in floods)),
        ("requests unanswered", any(each.result.dropped for each in floods))] if is_found]
    share, p99_ms = _goodput(floods) / curve.peak, _p99_ms(floods)
    elections = sum(each.elections or 0 for series in curve.floods.values() for each in series)
    yield Verdict(f"goodput at {most} × capacity", f"above {_LEAST_SHARE_OF_PEAK:.0%} of the peak",
                  ", ".join([f"{share:.0%} of {curve.peak:,.0f} writes/s", *flaws]),
                  share > _LEAST_SHARE_OF_PEAK and not flaws)
    yield Verdict(f"p99 of admitted writes at {most} × capacity", f"under {_P99_LIMIT_MS} ms",
                  ", ".join([f"{p99_ms:,.1f} ms", *flaws]),
                  p99_ms < _P99_LIMIT_MS and share > 0 and not flaws)
    yield Verdict("elections under overload", "0", f"{elections:,}", elections == 0)


def _cells(floods: list[Flood]) -> list[str]:
    results = [each.result for each in floods]
    elections = [each.elections for each in floods if each.elections is not None]
    return [f"{median(each.offered for each in floods):,.0f}", f"{_goodput(floods):,.0f}",
            f"{median(each.result.refused / each.seconds for each in floods):,.0f}",
            f"{_p99_ms(floods):,.1f}", f"{max(each.p99_ms for each in results):,.1f}",
            f"{median(each.settled_p99_ms for each in results):,.1f}",
            f"{sum(each.errors for each in floods):,}",
            f"{sum(each.dropped for each in results):,}",
            str(sum(elections)) if elections else "",
            f"{median(each.lag_ms for each in results):,.1f}",
            f"{median(each.generator_cores for each in results):.2f}"]


def sections(curves: Curves) -> Iterator[str]:
    capacities = "; ".join(f"{title} {curve.capacity:,.0f}" for title, curve in curves.items())
    yield (f"Floods of writes, in pipelines of {_PIPELINE} on {CONNECTIONS} connections. Goodput "
           f"is what succeeds within 1 s of being due. Capacity: {capacities}.")
    yield table(
        ["flood of", "× capacity", "offered/s", "goodput/s", "refused/s", "admitted p99 ms",
         "in the worst round", "in the second half", "errors", "unanswered", "elections",
         "generator's lag ms", "its cores"],
        [[title, f"{multiple:g}", *_cells(floods)]
         for title, curve in curves.items() for multiple, floods in curve.floods.items()], 1)


def remarks(curves: Curves) -> Iterator[str]:
    for title, curve in curves.items():
        for multiple, floods in curve.floods.items():
            if _lags(floods):
                yield (f"{title}, {multiple:g} × capacity: the generator fell more than "
                       f"{_LAG_LIMIT_MS} ms behind, so this load was not offered as planned.")


def chart(curves: Curves) -> dict[str, Any]:
    """For each system: its capacity, and the multiple, goodput and p99 of each point."""
    return {title: {"capacity": curve.capacity,
                    "points": [[multiple, _goodput(floods), _p99_ms(floods)]
                               for multiple, floods in curve.floods.items()]}
            for title, curve in curves.items()}
