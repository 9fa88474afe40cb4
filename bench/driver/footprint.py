"""What a member takes of its machine: private memory at its peak and at rest, and CPU when idle."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from .arena import Arena
from .findings import Verdict, table
from .holdfast import Holdfast
from .processes import progress

_MOST_PEAK_RATIO = 0.5
_MOST_RESTING_RATIO = 0.1
_IDLE_CORES_LIMIT = 0.02


@dataclass(frozen=True)
class Footprint:
    """Each is that of the member which takes the most."""

    keys: int
    peak_mib: float
    resting_mib: float
    idle_cores: float


Footprints = dict[str, Footprint]  # By the system's name.


def measure(arena: Arena) -> Footprints:
    """The groups are resting, after their loads."""
    progress("watching the idle groups")
    seconds = arena.options.calm_seconds
    before_s = {member: member.process.cpu_s()
                for each in arena.contenders for member in each.group.members}
    time.sleep(seconds)
    cores = {member: (member.process.cpu_s() - cpu_s) / seconds
             for member, cpu_s in before_s.items()}
    return {each.name: Footprint(each.keys, each.peak_mib, each.group.private_mib(),
                                 max(cores[member] for member in each.group.members))
            for each in arena.contenders}


def verdicts(footprints: Footprints, peer: str) -> Iterator[Verdict]:
    ours = footprints[Holdfast.name]
    if theirs := footprints.get(peer):
        for when, most, our_mib, their_mib in [
                ("at peak", _MOST_PEAK_RATIO, ours.peak_mib, theirs.peak_mib),
                ("at rest", _MOST_RESTING_RATIO, ours.resting_mib, theirs.resting_mib)]:
            yield Verdict(f"private memory for {ours.keys:,} sessions, {when}",
                          f"at most {most} × {peer}",
                          f"{our_mib / their_mib:.2f} ×: {our_mib:,.0f} and {their_mib:,.0f} MiB",
                          our_mib <= most * their_mib)
    yield Verdict("CPU of an idle member", f"under {_IDLE_CORES_LIMIT:.0%} of a core",
                  f"{ours.idle_cores:.1%}", ours.idle_cores < _IDLE_CORES_LIMIT)


def sections(footprints: Footprints) -> Iterator[str]:
    yield table(["one member of", "keys", "private MiB at peak", "at rest", "of a core when idle"],
                [[name, f"{each.keys:,}", f"{each.peak_mib:,.0f}", f"{each.resting_mib:,.0f}",
                  f"{each.idle_cores:.1%}"] for name, each in footprints.items()], 1)
