"""The memory that a great many connections cost the primary."""

import resource
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from .findings import MIB, Verdict
from .holdfast import Holdfast
from .options import Options
from .processes import BenchError, progress
from .resp import Connection

_SPARE = 100  # For the driver's other files and connections.
_AT_ONCE = 500  # Connections with a request in flight.
_VALUE = "x" * 512

_LIMIT_MB = 100


@dataclass(frozen=True)
class Crowd:
    connections: int
    before_mb: float
    peak_mb: float


def _allow_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise BenchError(f"it takes {count:,} open files, and `ulimit -Hn` is {hard:,}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def _use(connections: list[Connection]) -> None:
    """A connection that has never been used may have no buffers yet."""
    for each in connections:
        each.send([["SET", "shared", _VALUE], ["GET", "shared"]])
    if any(each.receive(2) != ["OK", _VALUE] for each in connections):
        raise BenchError("a connection did not read what it wrote")


def measure(options: Options, holdfast: Holdfast) -> Crowd:
    count = options.connections
    _allow_files(count + _SPARE)
    progress(f"holdfast: opening {count:,} connections")
    with (holdfast.with_flags("--max-clients", str(count + _SPARE)).running(options.scratch)
          as group, ExitStack() as stack):
        primary = group.await_primary()
        before_mib = peak_mib = primary.process.own_memory_mib()
        connections = [stack.enter_context(closing(Connection(primary.address, timeout_s=30)))
                       for _ in range(count)]
        for first in range(0, count, _AT_ONCE):
            _use(connections[first:first + _AT_ONCE])
            peak_mib = max(peak_mib, primary.process.own_memory_mib())
        if any(each.call("PING") != "PONG" for each in connections):
            raise BenchError("a connection was lost")
    return Crowd(count, before_mib * MIB / 1e6, peak_mib * MIB / 1e6)


def verdicts(crowd: Crowd) -> Iterator[Verdict]:
    cost_mb = crowd.peak_mb - crowd.before_mb
    yield Verdict(f"memory for {crowd.connections:,} connections", f"under {_LIMIT_MB} MB",
                  f"{cost_mb:,.1f} MB, on top of {crowd.before_mb:,.1f} MB", cost_mb < _LIMIT_MB)
