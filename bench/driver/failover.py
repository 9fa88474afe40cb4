"""Failover trials: a new group under light load, one fault, and the repair."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import median

from . import history, network
from .clients import Reader, Writer, working
from .findings import Verdict, table
from .group import Group, Member, System
from .holdfast import Holdfast
from .processes import BenchError, wait_for
from .resp import Connection

# How long the clients work before the fault, after their recovery, and after the repair.
_PHASE_S = 0.7
_KEYS_AT_ONCE = 500


class Fault(StrEnum):
    KILL = "kill"
    FREEZE = "freeze"
    CUT_OFF = "cut-off"
    SWITCHOVER = "switchover"


@dataclass(frozen=True)
class Trial:
    pause_ms: float
    calm_pause_ms: float  # The longest before the fault: the floor of the measurement.
    errors: int
    writes: int
    lost_writes: int
    reads: int
    stale_reads: int


Trials = dict[Fault, dict[str, list[Trial]]]  # For each fault, by the system's name.

_TITLES = {
    Fault.KILL: "primary killed",
    Fault.FREEZE: "primary frozen",
    Fault.CUT_OFF: "primary cut off",
    Fault.SWITCHOVER: "planned switchover",
}
_LONGEST_PAUSE_MS = {Fault.KILL: 300, Fault.FREEZE: 800, Fault.CUT_OFF: 800, Fault.SWITCHOVER: 20}


def _inflict(fault: Fault, group: Group, primary: Member) -> None:
    match fault:
        case Fault.KILL:
            primary.process.kill()
        case Fault.FREEZE:
            primary.process.freeze()
        case Fault.CUT_OFF:
            network.cut(primary.host, group.hosts)
        case Fault.SWITCHOVER:
            group.switch_over(primary)


def _repair(fault: Fault, group: Group, old_primary: Member) -> list[Member]:
    """Returns the members that are alive."""
    if fault == Fault.FREEZE:
        old_primary.process.thaw()
    elif fault == Fault.CUT_OFF:
        network.mend(old_primary.host, group.hosts)
    return [member for member in group.members if member != old_primary or fault != Fault.KILL]


def _await_writes(writers: list[Writer]) -> None:
    """Until each has had a write acknowledged that it began after now, and a phase longer."""
    now_s = time.monotonic()
    wait_for("writes to be acknowledged",
             lambda: all(writer.has_written_since(now_s) for writer in writers))
    time.sleep(_PHASE_S)


def _fetch(member: Member, keys: list[str]) -> dict[str, str | None]:
    stored: dict[str, str | None] = {}
    with closing(Connection(member.address, timeout_s=10)) as connection:
        for at in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[at:at + _KEYS_AT_ONCE]
            stored.update(zip(some, connection.call("MGET", *some)))
    return stored


def _longest_pause_ms(writers: list[Writer], from_s: float, to_s: float) -> float:
    return 1000 * max(history.longest_pause_s(writer.writes, from_s, to_s) for writer in writers)


def _try(fault: Fault, group: Group) -> Trial:
    old_primary = group.await_primary()
    writers = [Writer(group, member) for member in group.members]
    readers = [Reader(group, member, writers) for member in group.members]
    # The clients that should ride it out. The rest are there to catch losses and stale reads.
    spared = [member for member in group.members
              if member != old_primary or fault == Fault.SWITCHOVER]
    timed = [writer for writer in writers if writer.beside in spared]

    with working([*writers, *readers]):
        _await_writes(writers)
        fault_s = time.monotonic()
        _inflict(fault, group, old_primary)
        _await_writes(timed)
        alive = _repair(fault, group, old_primary)
        group.await_primary(alive)
        _await_writes(timed)
        end_s = time.monotonic()

    primary = group.await_primary(alive)
    if primary == old_primary:
        raise BenchError("the primary did not change")
    writes = [write for writer in writers for write in writer.writes]
    reads = [read for reader in readers for read in reader.reads]
    return Trial(
        pause_ms=_longest_pause_ms(timed, fault_s, end_s),
        calm_pause_ms=_longest_pause_ms(timed, fault_s - _PHASE_S, fault_s),
        errors=sum(len(client.errors) for client in timed) + sum(
            len(reader.errors) for reader in readers if fault == Fault.SWITCHOVER),
        writes=len(writes),
        lost_writes=history.count_lost(writes, _fetch(primary, [write.key for write in writes])),
        reads=len(reads),
        stale_reads=history.count_stale(writes, reads))


def run_trial(system: System, fault: Fault, scratch: Path) -> Trial:
    with system.running(scratch, bridged=fault == Fault.CUT_OFF) as group:
        group.prepare_for_failover()
        return _try(fault, group)


def _judge_fault(fault: Fault, trials: list[Trial], planned: int) -> Verdict:
    limit_ms = _LONGEST_PAUSE_MS[fault]
    subject, target = f"{_TITLES[fault]}: worst pause", f"{limit_ms} ms"
    if len(trials) < planned:
        return Verdict(subject, target, f"{planned - len(trials)} trials did not finish", False)
    worst_ms = max(trial.pause_ms for trial in trials)
    if fault != Fault.SWITCHOVER:
        return Verdict(subject, target, f"{worst_ms:,.1f} ms", worst_ms <= limit_ms)
    errors = sum(trial.errors for trial in trials)
    return Verdict(subject, f"{target}, no error", f"{worst_ms:,.1f} ms, {errors:,} errors",
                   worst_ms <= limit_ms and not errors)


def _judge_safety(subject: str, wrong: int, checked: int) -> Verdict:
    return Verdict(subject, "0", f"{wrong:,} of {checked:,}", wrong == 0 and checked > 0)


def verdicts(trials: Trials, planned: int) -> Iterator[Verdict]:
    ours = {fault: by_name[Holdfast.name] for fault, by_name in trials.items()}
    for fault, series in ours.items():
        yield _judge_fault(fault, series, planned)
    if every := [trial for series in ours.values() for trial in series]:
        yield _judge_safety("acknowledged writes lost", sum(each.lost_writes for each in every),
                            sum(each.writes for each in every))
        yield _judge_safety("stale reads", sum(each.stale_reads for each in every),
                            sum(each.reads for each in every))


def _fault_cells(trials: list[Trial]) -> list[str]:
    pauses_ms = [each.pause_ms for each in trials]
    return [str(len(trials)), f"{median(pauses_ms):,.1f}", f"{max(pauses_ms):,.1f}",
            f"{max(each.calm_pause_ms for each in trials):,.1f}",
            f"{sum(each.errors for each in trials):,}",
            f"{sum(each.lost_writes for each in trials):,} of "
            f"{sum(each.writes for each in trials):,}",
            f"{sum(each.stale_reads for each in trials):,} of "
            f"{sum(each.reads for each in trials):,}"]


def sections(trials: Trials) -> Iterator[str]:
    yield table(
        ["failover", "system", "trials", "median pause ms", "worst ms", "worst before the fault ms",
         "errors", "lost writes", "stale reads"],
        [[_TITLES[fault], name, *_fault_cells(series)]
         for fault, by_name in trials.items()
         for name, series in by_name.items() if series], 2)
