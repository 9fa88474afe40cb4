"""Acknowledged writes over time, around the kill of each system's primary."""

import threading
import time
from contextlib import closing
from typing import Any

from . import history
from .clients import Writer, working
from .etcd import EtcdGroup, Gateway
from .group import Group
from .processes import progress, wait_for

_BEFORE_S = 1.0
_AFTER_RECOVERY_S = 0.5
_BIN_S = 0.05

Timelines = dict[str, list[float]]  # By the system's name: seconds from the kill to each reply.


class _EtcdWriter(Writer):
    def use_one_connection(self, stop: threading.Event) -> None:
        with closing(Gateway(self.beside.address, self.group.write_timeout_s)) as gateway:
            while not stop.is_set():
                self.write_with(gateway.put)


def measure(name: str, group: Group, seconds: float) -> list[float]:
    """One writer, beside a member that survives."""
    group.prepare_for_failover()
    primary = group.await_primary()
    beside = next(member for member in group.members if member is not primary)
    writer = (_EtcdWriter if isinstance(group, EtcdGroup) else Writer)(group, beside)
    with working([writer]):
        wait_for("a first write", lambda: writer.writes)
        time.sleep(_BEFORE_S)
        killed_s = time.monotonic()
        primary.process.kill()
        dead_s = time.monotonic()
        wait_for("writes to be acknowledged", lambda: writer.has_written_since(dead_s))
        time.sleep(max(_AFTER_RECOVERY_S, killed_s + seconds - time.monotonic()))
        end_s = time.monotonic()
    pause_s = history.longest_pause_s(writer.writes, killed_s, end_s)
    progress(f"{name}: timeline of a kill: paused {pause_s * 1000:,.0f} ms")
    return [write.acknowledged_s - killed_s for write in writer.writes]


def _line(times_s: list[float]) -> dict[str, Any]:
    first = -round(_BEFORE_S / _BIN_S)
    counts = dict.fromkeys(range(first, int(times_s[-1] // _BIN_S)), 0)  # Whole bins only.
    for at_s in times_s:
        if (number := int(at_s // _BIN_S)) in counts:
            counts[number] += 1
    return {"pause_s": max(later - earlier for earlier, later in zip(times_s, times_s[1:])
                           if later > 0),
            "rates": [[number * _BIN_S, count / _BIN_S] for number, count in counts.items()]}


def chart(timelines: Timelines) -> dict[str, Any]:
    """For each system: its longest pause, and each bin's start and writes a second."""
    return {name: _line(times_s) for name, times_s in timelines.items()}
