"""Rounds of load from holdfast-load, with the systems taking turns; and how they are reported.

A group is frozen the moment that its turn ends. So its checkpoints and rewrites neither disturb the
other system nor get done for free: they go on in its own next turn.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from .findings import Verdict, table
from .group import Group, Member
from .options import Options
from .processes import BenchError, Watcher, progress, run_watched, unwatched

CONNECTIONS = 50
PIPELINES = (1, 16)

_MODE_TITLES = {"write": "writes", "read": "reads", "view": "page views", "plain": "plain writes",
                "hash": "hash writes", "script": "a small script", "put": "queue puts",
                "strict": "strict limit checks", "smooth": "smooth limit checks"}


class Load(NamedTuple):
    mode: str
    pipeline: int
    connections: int = CONNECTIONS

    @property
    def is_heavy(self) -> bool:
        """Whether it writes enough to cause checkpoints."""
        return self.mode != "read" and self.connections > 1


@dataclass(frozen=True)
class Round:
    per_second: float
    seconds: float
    p50_ms: float
    p99_ms: float
    p999_ms: float
    max_ms: float
    cpu_us: float  # Of all three members, for each request.
    succeeded: int
    failed: int
    disturbance: str | None
    dropped: int = 0  # Arrivals that an open loop could not send.
    checkpoints: int | None = None  # That holdfast's primary finished, where they are counted.
    has_cleaned: bool = False
    logged: float | None = None  # The share of holdfast's page views that wrote to its log.
    refused: int = 0  # Those of the failed that were shed.
    timely: int = 0  # Successes within 1 s of being due, and before the load's time was up.
    settled_p99_ms: float = 0  # Of the load's second half.
    lag_ms: float = 0  # The p99 of how late the generator was, by its own fault.
    generator_cores: float = 0


Rounds = dict[Load, dict[str, list[Round]]]  # For each load, by the system's name.


@contextmanager
def turn(group: Group) -> Iterator[None]:
    group.thaw()
    try:
        yield
    finally:
        group.freeze()
    os.sync()


def load_command(options: Options, member: Member, arguments: list[str]) -> list[str]:
    return [str(options.programs / "holdfast-load"), f"--connections={CONNECTIONS}", *arguments,
            str(member.address)]


def duration_flag(seconds: float) -> str:
    return f"--duration={round(seconds * 1000)}ms"


def generate(options: Options, group: Group, member: Member, arguments: list[str],
             watch: Watcher = unwatched, words: Sequence[str] = ()) -> Round:
    """One run of holdfast-load, which `watch` may end early. `words` replace its SET."""
    command = [*load_command(options, member, [*arguments, *group.load_flags]), *words]
    mark, cpu_before_s = group.history_mark(member), group.cpu_s()
    result = json.loads(run_watched(command, watch))
    cpu_s, new_mark = group.cpu_s() - cpu_before_s, group.history_mark(member)
    seconds = result["elapsed_us"] / 1e6
    return Round(
        per_second=result["succeeded"] / seconds, seconds=seconds,
        p50_ms=result["p50_us"] / 1000, p99_ms=result["p99_us"] / 1000,
        p999_ms=result["p999_us"] / 1000, max_ms=result["max_us"] / 1000,
        cpu_us=cpu_s * 1e6 / max(1, result["succeeded"] + result["failed"]),
        succeeded=result["succeeded"], failed=result["failed"], dropped=result["dropped"],
        refused=result["refused"], timely=result["timely"], lag_ms=result["lag_p99_us"] / 1000,
        settled_p99_ms=result["settled_p99_us"] / 1000,
        generator_cores=result["cpu_us"] / result["elapsed_us"],
        disturbance=None if mark == new_mark else f"it went from {mark} to {new_mark}")


def _announce(name: str, group: Group, activity: str) -> None:
    pids = " ".join(str(member.process.pid) for member in group.members)
    progress(f"{name} (processes {pids}): {activity}")


def session_flags(group: Group, count: int) -> list[str]:
    return [f"--keys={count}", f"--ids={group.directory / 'ids'}",
            *([] if group.has_sessions else ["--plain"])]


def create_sessions(options: Options, name: str, group: Group, count: int) -> None:
    _announce(name, group, f"creating {count:,} sessions")
    arguments = ["create", *session_flags(group, count), "--pipeline=16"]
    if failed := generate(options, group, group.await_primary(), arguments).failed:
        raise BenchError(f"{name} refused {failed:,} of the sessions")


def fill(options: Options, name: str, group: Group, watch: Watcher = unwatched) -> None:
    _announce(name, group, f"setting {options.keys:,} keys")
    arguments = ["fill", f"--keys={options.keys}", "--pipeline=16", "--seed=0",
                 *(["--wait"] if group.needs_wait else [])]
    if failed := generate(options, group, group.await_primary(), arguments, watch).failed:
        raise BenchError(f"{name} refused {failed:,} of the keys")


def load_title(load: Load) -> str:
    title = _MODE_TITLES[load.mode]
    if load.connections == 1:
        return f"{title}, 1 connection"
    return title if load.pipeline == 1 else f"{title}, pipelines of {load.pipeline}"


def rotated(kinds: list[str], number: int) -> list[str]:
    """Their order in that round, so that no kind always inherits another's checkpoint."""
    first = number % len(kinds)
    return kinds[first:] + kinds[:first]


def record(rounds: Rounds, load: Load, name: str, result: Round) -> None:
    series = rounds.setdefault(load, {}).setdefault(name, [])
    series.append(result)
    progress(f"{name}: {load_title(load)}, round {len(series)}: {result.per_second:,.0f}/s for "
             f"{result.seconds:.1f} s, p99 {result.p99_ms:.2f} ms, {result.failed} failed")


def median_rate(series: list[Round]) -> float:
    return median(each.per_second for each in series)


def rate_ratio(ours: list[Round], theirs: list[Round]) -> float:
    their_rate = median_rate(theirs)
    return median_rate(ours) / their_rate if their_rate else 0


def judge_rate(subject: str, least_ratio: float, ours: list[Round], theirs: list[Round],
               their_name: str) -> Verdict:
    ratio = rate_ratio(ours, theirs)
    failed = sum(each.failed for each in ours + theirs)
    return Verdict(subject, f"{least_ratio} × {their_name}",
                   f"{ratio:.2f} ×" + (f", {failed:,} errors" if failed else ""),
                   ratio >= least_ratio and not failed)


def load_cells(rounds: list[Round]) -> list[str]:
    rates = [each.per_second for each in rounds]
    return [f"{median(rates):,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}",
            f"{median(each.p50_ms for each in rounds):.2f}",
            f"{median(each.p99_ms for each in rounds):.2f}",
            f"{median(each.cpu_us for each in rounds):.1f}",
            f"{sum(each.failed for each in rounds):,}"]


def _checkpoints_cell(series: list[Round]) -> str:
    return ", ".join(str(each.checkpoints) for each in series if each.checkpoints is not None)


def load_table(rounds: Rounds) -> str:
    return table(
        ["load", "system", "requests/s", "spread", "p50 ms", "p99 ms", "CPU µs/request", "errors",
         "checkpoints"],
        [[load_title(load), name, *load_cells(series), _checkpoints_cell(series)]
         for load, by_name in rounds.items() for name, series in by_name.items()], 2)


def disturbances(title: str, series: list[Round]) -> Iterator[str]:
    for number, each in enumerate(series, start=1):
        if each.disturbance:
            yield f"{title}, round {number}: {each.disturbance}."
