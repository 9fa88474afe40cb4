"""The same loads on holdfast by other ways in: its native protocol, and through a secondary.

Within a round the ways take turns in short slices, so that the checkpoints and the machine's moods
fall on all alike.
"""

import time
from collections.abc import Iterator
from statistics import median

from .arena import CHECKPOINTS_IN_A_ROUND, Arena, Progress, Setup
from .findings import Verdict
from .holdfast import HoldfastGroup
from .throughput import Load, Round, Rounds, judge_rate, load_table, load_title, record

DIRECT, NATIVE, SECONDARY = "RESP, direct", "native", "through a secondary"
_LEAST_RATIO = {NATIVE: 1.0, SECONDARY: 0.6}
_SLICES_IN_A_SHORT_ROUND = 9


def join(slices: list[Round]) -> Round:
    """Percentiles cannot be added up, so those are the slices' medians."""
    seconds = sum(each.seconds for each in slices)
    succeeded = sum(each.succeeded for each in slices)
    failed = sum(each.failed for each in slices)
    cpu_us = sum(each.cpu_us * (each.succeeded + each.failed) for each in slices)
    return Round(
        per_second=succeeded / seconds, seconds=seconds, succeeded=succeeded, failed=failed,
        p50_ms=median(each.p50_ms for each in slices),
        p99_ms=median(each.p99_ms for each in slices),
        p999_ms=median(each.p999_ms for each in slices), max_ms=max(each.max_ms for each in slices),
        cpu_us=cpu_us / (succeeded + failed),
        disturbance=next((each.disturbance for each in slices if each.disturbance), None))


def _take_round(arena: Arena, load: Load) -> dict[str, Round]:
    options, ours = arena.options, arena.by_setup[Setup.SYNC]
    assert isinstance(ours.group, HoldfastGroup)
    slice_s = options.seconds / _SLICES_IN_A_SHORT_ROUND
    slices: dict[str, list[Round]] = {DIRECT: [], NATIVE: [], SECONDARY: []}
    with ours.turn() as primary:
        secondary = next(each for each in ours.group.members if each is not primary)
        ways = [(NATIVE, primary, ["--native"]), (DIRECT, primary, list[str]()),
                (SECONDARY, secondary, list[str]())]
        made = Progress(ours.group, primary)
        end_s = time.monotonic() + (options.longest_round if load.is_heavy else options.seconds)
        while True:
            for name, member, flags in ways:
                slices[name].append(ours.apply(member, load, slice_s, *flags))
            if time.monotonic() >= end_s or made.has_reached(CHECKPOINTS_IN_A_ROUND):
                break
            ways.append(ways.pop(0))
        return {name: made.note_in(join(each)) if load.is_heavy else join(each)
                for name, each in slices.items()}


def measure(arena: Arena, load: Load, rounds: Rounds) -> None:
    for _ in range(arena.options.rounds):
        with arena.attempt(f"paths: a round of {load_title(load)}"):
            for name, result in _take_round(arena, load).items():
                record(rounds, load, name, result)


def verdicts(rounds: Rounds) -> Iterator[Verdict]:
    for name, least_ratio in _LEAST_RATIO.items():
        for load, by_way in rounds.items():
            if name in by_way:
                yield judge_rate(f"{name}: {load_title(load)}", least_ratio, by_way[name],
                                 by_way[DIRECT], DIRECT)


def sections(rounds: Rounds) -> Iterator[str]:
    yield "holdfast in sync mode, by three ways in. They take turns within each round."
    yield load_table(rounds)
