"""Closed loops of writes, page views and reads: holdfast in both modes, beside the others."""

import json
from collections.abc import Iterator
from statistics import median
from typing import Any

from .arena import CHECKPOINTS_IN_A_ROUND, Arena, Setup, etcd_keys, setup_title
from .findings import Verdict
from .options import Options
from .processes import run
from .throughput import (CONNECTIONS, Load, Rounds, judge_rate, load_table, load_title, median_rate,
                         record)

ONE_WRITE = Load("write", 1, connections=1)
WRITES, PIPELINED_WRITES = Load("write", 1), Load("write", 16)
VIEWS, PIPELINED_VIEWS = Load("view", 1), Load("view", 16)
READS, PIPELINED_READS = Load("read", 1), Load("read", 16)

_DURABLE = [Setup.SYNC, Setup.STRICT, Setup.ETCD]
_SETUPS = {
    ONE_WRITE: [*Setup],
    WRITES: [*Setup],
    PIPELINED_WRITES: [*Setup],
    VIEWS: [Setup.SYNC, Setup.ASYNC, Setup.STRICT, Setup.LOSSY],
    PIPELINED_VIEWS: [Setup.ASYNC, Setup.LOSSY],
    READS: _DURABLE,
    PIPELINED_READS: _DURABLE,
}

# (load, holdfast's setup, the least ratio, the peer's setup)
_TARGETS = [
    (WRITES, Setup.SYNC, 3.0, Setup.STRICT),
    (WRITES, Setup.SYNC, 1.0, Setup.LOSSY),
    (VIEWS, Setup.SYNC, 3.0, Setup.STRICT),
    (VIEWS, Setup.SYNC, 1.0, Setup.LOSSY),
    (PIPELINED_WRITES, Setup.SYNC, 2.0, Setup.STRICT),
    (ONE_WRITE, Setup.SYNC, 2.0, Setup.STRICT),
    (WRITES, Setup.ASYNC, 1.2, Setup.LOSSY),
    (VIEWS, Setup.ASYNC, 1.2, Setup.LOSSY),
    (PIPELINED_WRITES, Setup.ASYNC, 1.0, Setup.LOSSY),
    (PIPELINED_VIEWS, Setup.ASYNC, 1.0, Setup.LOSSY),
    (READS, Setup.SYNC, 1.1, Setup.STRICT),
    (PIPELINED_READS, Setup.SYNC, 1.0, Setup.STRICT),
]
_MOST_FLOOR_MULTIPLE = 1.5


def _floor_us(options: Options) -> float:
    result = json.loads(run([options.programs / "holdfast-floor", options.scratch / "bench-floor",
                             f"{round(options.seconds * 1000)}ms"], timeout_s=None))
    return float(result["elapsed_us"] / result["writes"])


def measure(arena: Arena, load: Load, rounds: Rounds, floors_us: list[float]) -> None:
    """Adds each round as it ends, so that an error loses none."""
    for _ in range(arena.options.rounds):
        if load == ONE_WRITE:
            with arena.attempt("the floor"):
                floors_us.append(_floor_us(arena.options))
        for setup in _SETUPS[load]:
            if setup in arena.by_setup:
                with arena.attempt(f"{setup}: a round of {load_title(load)}"):
                    record(rounds, load, setup, arena.take_round(setup, load))


def verdicts(rounds: Rounds, floors_us: list[float], peer: str) -> Iterator[Verdict]:
    for load, ours, least_ratio, theirs in _TARGETS:
        if {ours, theirs} <= rounds.get(load, {}).keys():
            is_read = load.mode == "read"
            yield judge_rate(load_title(load) if is_read else f"{ours} {load_title(load)}",
                             least_ratio, rounds[load][ours], rounds[load][theirs],
                             peer if is_read else f"{theirs} {peer}")
    if floors_us and (lone := rounds.get(ONE_WRITE, {}).get(Setup.SYNC)):
        ours_us, floor_us = 1e6 / max(median_rate(lone), 1e-6), median(floors_us)
        yield Verdict("the time of one sync write", f"at most {_MOST_FLOOR_MULTIPLE} × the floor",
                      f"{ours_us / floor_us:.2f} ×: {ours_us:,.0f} and {floor_us:,.0f} µs",
                      ours_us <= _MOST_FLOOR_MULTIPLE * floor_us
                      and not any(each.failed for each in lone))


def _in_order(rounds: Rounds, peer: str) -> Rounds:
    return {load: {setup_title(setup, peer): series for setup, series in rounds[load].items()}
            for load in _SETUPS if load in rounds}


def sections(rounds: Rounds, floors_us: list[float], options: Options, peer: str) -> Iterator[str]:
    fewer = f", but only {etcd_keys(options):,} in etcd" if options.etcd else ""
    yield (f"{options.keys:,} keys{fewer}. {CONNECTIONS} connections. Rounds: {options.rounds}. "
           f"holdfast's heavy ones last {CHECKPOINTS_IN_A_ROUND} checkpoints or "
           f"{options.longest_round:g} s, and the peer's {options.peer_round:g} s; the rest last "
           f"{options.seconds:g} s. Figures are medians; latency is that of a whole pipeline.")
    yield load_table(_in_order(rounds, peer))
    if floors_us:
        yield (f"The floor of one sync write, two round trips and one `fdatasync`, is "
               f"{median(floors_us):,.0f} µs ({min(floors_us):,.0f} to {max(floors_us):,.0f}).")


def chart(rounds: Rounds, peer: str) -> dict[str, Any]:
    """For each load and system: the lowest, median and highest rate."""
    return {load_title(load): {title: [min(each.per_second for each in series), median_rate(series),
                                       max(each.per_second for each in series)]
                               for title, series in by_title.items()}
            for load, by_title in _in_order(rounds, peer).items()}
