"""Rounds of load from holdfast-load, with the systems taking turns.

A group is frozen the moment that its turn ends. So its checkpoints and rewrites neither disturb the
other system nor get done for free: they go on in its own next turn.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from .group import Group, Member, System
from .options import Options
from .processes import BenchError, progress, run

CONNECTIONS = 50
PIPELINES = (1, 16)


class Load(NamedTuple):
    mode: str
    pipeline: int


@dataclass(frozen=True)
class Round:
    per_second: float
    p50_ms: float
    p99_ms: float
    max_ms: float
    cpu_us: float  # Of all three members, for each request.
    succeeded: int
    failed: int
    disturbance: str | None
    logged: float | None = None  # The share of holdfast's page views that wrote to its log.


Rounds = dict[Load, dict[str, list[Round]]]  # For each load, by the system's name.


@contextmanager
def turn(group: Group) -> Iterator[None]:
    group.thaw()
    yield
    group.freeze()
    os.sync()


def load_command(options: Options, member: Member, arguments: list[str]) -> list[str]:
    return [str(options.programs / "holdfast-load"), f"--connections={CONNECTIONS}", *arguments,
            str(member.address)]


def generate(options: Options, group: Group, primary: Member, arguments: list[str]) -> Round:
    """One run of holdfast-load."""
    command = load_command(options, primary, arguments)
    mark, cpu_before_s = group.history_mark(primary), group.cpu_s()
    result = json.loads(run(command, timeout_s=None))
    cpu_s, new_mark = group.cpu_s() - cpu_before_s, group.history_mark(primary)
    return Round(
        per_second=result["succeeded"] / result["elapsed_us"] * 1e6,
        p50_ms=result["p50_us"] / 1000, p99_ms=result["p99_us"] / 1000,
        max_ms=result["max_us"] / 1000,
        cpu_us=cpu_s * 1e6 / (result["succeeded"] + result["failed"]),
        succeeded=result["succeeded"], failed=result["failed"],
        disturbance=None if mark == new_mark else f"it went from {mark} to {new_mark}")


def _apply(options: Options, group: Group, load: Load, seed: int) -> Round:
    arguments = [load.mode, f"--keys={options.keys}", f"--pipeline={load.pipeline}",
                 f"--seed={seed}", f"--duration={round(options.seconds * 1000)}ms"]
    if load.mode == "write":
        arguments.append(f"--requests={options.writes}")
    if load.mode != "read" and group.needs_wait:
        arguments.append("--wait")
    return generate(options, group, group.await_primary(), arguments)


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


def fill(options: Options, name: str, group: Group) -> None:
    _announce(name, group, f"setting {options.keys:,} keys")
    if failed := _apply(options, group, Load("fill", 16), seed=0).failed:
        raise BenchError(f"{name} refused {failed:,} of the keys")


def _take_turns(options: Options, groups: dict[str, Group], mode: str, rounds: Rounds) -> None:
    for number in range(options.rounds):
        for name, group in groups.items():
            with turn(group):
                # Reads leave no work behind, and should not pay for the writes before them.
                if mode == "read" and number == 0:
                    group.await_quiet()
                for pipeline in PIPELINES:
                    load = Load(mode, pipeline)
                    seed = zlib.crc32(f"{load} {number}".encode())
                    result = _apply(options, group, load, seed)
                    progress(f"{name}: {mode}s, pipeline {pipeline}, round {number + 1}: "
                             f"{result.per_second:,.0f}/s, p99 {result.p99_ms:.2f} ms, "
                             f"{result.failed} failed")
                    rounds.setdefault(load, {}).setdefault(name, []).append(result)


def measure(options: Options, systems: list[System], rounds: Rounds) -> None:
    """Adds each round to `rounds` as it ends, so that an error loses none."""
    with ExitStack() as stack:
        groups = {}
        for system in systems:
            groups[system.name] = stack.enter_context(system.running(options.scratch))
            with turn(groups[system.name]):
                fill(options, system.name, groups[system.name])
        for mode in options.modes:
            _take_turns(options, groups, mode, rounds)
