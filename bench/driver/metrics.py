"""What --http costs: two groups take turns, and one is scraped far more often than is usual."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from http.client import HTTPConnection
from itertools import takewhile
from statistics import median

from .findings import Verdict, spread_cells, table
from .group import Group
from .holdfast import Holdfast
from .network import Address, free_addresses
from .options import Options
from .processes import BenchError, Watcher, unwatched
from .throughput import (CONNECTIONS, Load, Round, Rounds, duration_flag, fill, generate,
                         load_table, load_title, record, turn)

WATCHED, PLAIN = "with --http", "without"

# Pipelines, where the members' own work for each request counts most.
_LOADS = [Load("read", 16), Load("write", 16)]
_LEAST_RATIO = 0.98
_SCRAPE_INTERVAL_S = 1
_TURN_S = 0.3  # Short, so that there are many; but long enough to be watched once.


class _Scraper:
    def __init__(self, addresses: list[Address]) -> None:
        self._addresses = addresses
        self._due_s = 0.0

    def __call__(self) -> bool:
        """As a Watcher that never ends the load."""
        if time.monotonic() < self._due_s:
            return False
        self._due_s = time.monotonic() + _SCRAPE_INTERVAL_S
        for address in self._addresses:
            with closing(HTTPConnection(*address, timeout=10)) as connection:
                connection.request("GET", "/metrics")
                if b"holdfast_request_duration_seconds" not in connection.getresponse().read():
                    raise BenchError(f"{address} has no histogram of requests")
        return False


def _restart(group: Group, name: str) -> Watcher:
    """Starts the group's members again, with or without --http. Returns its scraper, if any."""
    addresses = free_addresses(group.hosts)
    for member, address in zip(group.members, addresses):
        group.kill(member)
        command = list(takewhile(lambda word: word != "--http", member.process.command))
        member.process.command = [*command, "--http", str(address)] if name == WATCHED else command
        group.start_again(member)
    group.await_primary()
    if name == WATCHED:
        return _Scraper(addresses)
    return unwatched


def _take_turns(options: Options, groups: list[Group], rounds: Rounds) -> None:
    sides = []
    for name, group in zip([PLAIN, WATCHED], groups):
        with turn(group):
            sides.append((name, group, _restart(group, name)))
    for load in _LOADS:
        arguments = [load.mode, f"--keys={options.keys}", f"--pipeline={load.pipeline}",
                     duration_flag(min(options.seconds, _TURN_S))]
        for number in range(math.ceil(options.seconds / _TURN_S)):
            for name, group, watch in sides[::-1] if number % 2 else sides:
                with turn(group):
                    record(rounds, load, name,
                           generate(options, group, group.await_primary(), arguments, watch))


def measure(options: Options, holdfast: Holdfast, rounds: Rounds) -> None:
    """Two groups differ by more than two percent whatever their flags, so they swap parts."""
    options = replace(options, keys=max(1, options.keys // 10))
    with ExitStack() as stack:
        groups = []
        for _ in PLAIN, WATCHED:
            groups.append(stack.enter_context(holdfast.running(options.scratch)))
            with turn(groups[-1]):
                fill(options, holdfast.name, groups[-1])
        for _ in range(options.rounds):
            _take_turns(options, groups, rounds)
            _take_turns(options, groups[::-1], rounds)


def _ratios(sides: dict[str, list[Round]]) -> list[float]:
    """Of neighbouring turns, which share the machine's mood."""
    return [watched.per_second / max(plain.per_second, 1)
            for watched, plain in zip(sides.get(WATCHED, []), sides.get(PLAIN, []))] or [0]


def verdicts(rounds: Rounds) -> Iterator[Verdict]:
    for load, sides in rounds.items():
        ratio = median(_ratios(sides))
        failed = sum(each.failed for series in sides.values() for each in series)
        yield Verdict(f"{load_title(load)}, with metrics", f"{_LEAST_RATIO} × without",
                      f"{ratio:.3f} ×" + (f", {failed:,} errors" if failed else ""),
                      ratio >= _LEAST_RATIO and not failed)


def sections(rounds: Rounds) -> Iterator[str]:
    yield (f"{CONNECTIONS} connections. With --http, every member is scraped each "
           f"{_SCRAPE_INTERVAL_S} s. Figures are medians.")
    yield load_table(rounds)
    yield table(["load", "pairs of turns", "with ÷ without", "middle half"],
                [[load_title(load), str(len(_ratios(sides))), *spread_cells(_ratios(sides), 3)]
                 for load, sides in rounds.items()], 1)
