"""How long other clients wait while one command removes a great deal."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from .findings import Verdict, table
from .group import Group
from .network import Address
from .options import Options
from .processes import BenchError, progress
from .resp import Connection, ask

_REST_S = 0.0005
# Shares of the time watched. The space is reclaimed after a lull, and writes should meet that too.
_LULL = (0.1, 0.35)

_DELAY_LIMIT_MS = 20


@dataclass(frozen=True)
class Waits:
    """The longest of each."""

    read_ms: float
    write_ms: float


@dataclass(frozen=True)
class Delay:
    cause: str
    command_ms: float
    calm: Waits
    during: Waits


def timed_ms(connection: Connection, words: list[str], expected: object) -> float:
    began_s = time.perf_counter()
    reply = connection.call(*words)
    elapsed_s = time.perf_counter() - began_s
    if reply != expected:
        raise BenchError(f"{words[0]} answered {reply!r}, not {expected!r}")
    return elapsed_s * 1000


def _longest_ms(connection: Connection, words: list[str], expected: str, seconds: float,
                lull: tuple[float, float] = (0, 0)) -> float:
    began_s, longest_ms = time.monotonic(), timed_ms(connection, words, expected)
    while (share := (time.monotonic() - began_s) / seconds) < 1:
        time.sleep((lull[1] - share) * seconds if lull[0] < share < lull[1] else _REST_S)
        longest_ms = max(longest_ms, timed_ms(connection, words, expected))
    return longest_ms


def _watch(address: Address, seconds: float, words: list[str],
           expected: object) -> tuple[float, Waits]:
    """Gives how long the command took, and the others' waits."""
    with (closing(Connection(address, 30)) as reader, closing(Connection(address, 30)) as writer,
          closing(Connection(address, 30)) as sender, ThreadPoolExecutor() as pool):
        for connection in reader, writer:
            connection.pipeline([["SELECT", "1"], ["SET", "read", "x"]])
        reads = pool.submit(_longest_ms, reader, ["GET", "read"], "x", seconds)
        writes = pool.submit(_longest_ms, writer, ["SET", "written", "x"], "OK", seconds, _LULL)
        time.sleep(seconds * _LULL[0] / 4)
        return timed_ms(sender, words, expected), Waits(reads.result(), writes.result())


def await_checkpoint(options: Options, group: Group) -> None:
    """A group is quiet before the lull that starts its checkpoint, too."""
    time.sleep(options.delay_seconds * (_LULL[1] - _LULL[0]))
    group.await_quiet()


def measure(options: Options, group: Group, cause: str, words: list[str],
            expected: object) -> Delay:
    """`words` work on database 0, which the others leave alone. The group is quiet."""
    address = group.await_primary().address
    progress(f"holdfast: {cause}")
    _, calm = _watch(address, options.delay_seconds, ["PING"], "PONG")
    command_ms, during = _watch(address, options.delay_seconds, words, expected)
    return Delay(cause, command_ms, calm, during)


def measure_flush(options: Options, group: Group) -> Delay:
    await_checkpoint(options, group)
    delay = measure(options, group, f"flushing {options.keys:,} keys", ["FLUSHDB"], "OK")
    if left := ask(group.members[0].address, "DBSIZE"):
        raise BenchError(f"FLUSHDB left {left:,} keys")
    return delay


def _judge(delay: Delay) -> Verdict:
    worst_ms = max(delay.during.read_ms, delay.during.write_ms)
    calm_ms = max(delay.calm.read_ms, delay.calm.write_ms)
    return Verdict(f"{delay.cause}: others' longest wait", f"under {_DELAY_LIMIT_MS} ms",
                   f"{worst_ms:,.1f} ms; {calm_ms:,.1f} ms without it", worst_ms < _DELAY_LIMIT_MS)


def verdicts(delays: list[Delay]) -> Iterator[Verdict]:
    return map(_judge, delays)


def sections(delays: list[Delay]) -> Iterator[str]:
    yield table(
        ["others' waits while", "the command ms", "longest read ms", "without it",
         "longest write ms", "without it"],
        [[each.cause, *(f"{ms:,.1f}" for ms in (
            each.command_ms, each.during.read_ms, each.calm.read_ms, each.during.write_ms,
            each.calm.write_ms))] for each in delays], 1)
