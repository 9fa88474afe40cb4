"""What refilling a wiped secondary costs a primary that is under write load."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .findings import Verdict, table
from .group import Member
from .processes import BenchError, progress, wait_for
from .stocked import Stocked, Writes, offsets
from .throughput import PIPELINES, Load, load_title

_PATIENCE_S = 600
_RECOGNITION_S = 5  # Until a wiped member has answered, the primary takes it for what it was.

_LEAST_SHARE_KEPT = 0.6
_MOST_RECEIVING_MIB = 64
_MOST_MEMBER_MIB = 240 + 40 + 64  # The default overlay, the cache of keys, and the rest.


@dataclass(frozen=True)
class Phase:
    seconds: float
    writes: int
    peak_primary_mib: float
    peak_receiver_mib: float

    @property
    def per_second(self) -> float:
        return self.writes / self.seconds


def _rate(*phases: Phase) -> float:
    return sum(each.writes for each in phases) / sum(each.seconds for each in phases)


@dataclass(frozen=True)
class Copy:
    pipeline: int
    before: Phase
    copying: Phase  # From the empty member's start until it has installed the copy.
    catching_up: Phase  # Until it is a secondary again.
    after: Phase
    attempts: int
    failed: int
    is_whole: bool

    @property
    def share_kept(self) -> float:
        """Catching up can be too short to have a rate of its own."""
        return (min(_rate(self.copying), _rate(self.copying, self.catching_up))
                / _rate(self.before, self.after))


@dataclass(frozen=True)
class _Watch:
    primary: Member
    receiver: Member
    writes: Writes

    def until(self, what: str, is_over: Callable[[], bool]) -> Phase:
        """Each write is one entry of the primary's log."""
        primary_mib, receiver_mib = [], []

        def sample() -> bool:
            self.writes.check()
            primary_mib.append(self.primary.process.own_memory_mib())
            receiver_mib.append(self.receiver.process.own_memory_mib())
            return is_over()

        began_s, first_index = time.monotonic(), offsets(self.primary).last
        while not sample():
            if time.monotonic() - began_s > _PATIENCE_S:
                raise BenchError(f"waited {_PATIENCE_S} s for {what}")
            time.sleep(0.05)
        return Phase(time.monotonic() - began_s, offsets(self.primary).last - first_index,
                     max(primary_mib), max(receiver_mib))

    def calm(self, seconds: float) -> Phase:
        end_s = time.monotonic() + seconds
        return self.until("time to pass", lambda: time.monotonic() >= end_s)


def _times_logged(member: Member, words: str) -> int:
    return member.process.log.read_text(errors="replace").count(words)


def _trial(stocked: Stocked, pipeline: int) -> Copy:
    group, calm_s = stocked.group, stocked.options.calm_seconds
    primary = group.await_primary()
    receiver = next(each for each in group.members if each is not primary)
    attempts_before = _times_logged(primary, "gets a full copy")

    def is_secondary() -> bool:
        return group.role(receiver, primary) == "secondary"

    def is_installed() -> bool:
        if _times_logged(receiver, "installed a full copy"):
            return True
        if (time.monotonic() - restarted_s > _RECOGNITION_S and is_secondary()
                and _times_logged(primary, "gets a full copy") == attempts_before):
            raise BenchError("the log alone refilled the member: give more --keys")
        return False

    with stocked.writing(primary, pipeline) as writes:
        watch = _Watch(primary, receiver, writes)
        before = watch.calm(calm_s)

        group.kill(receiver)
        # Removed with the group: freeing gigabytes now would stall the others' syncs.
        shutil.move(group.directory / receiver.host.id, group.directory / f"wiped-{pipeline}")
        receiver.process.log.unlink()
        wait_for("it to be missed", lambda: not is_secondary())
        group.start_again(receiver)
        restarted_s = time.monotonic()
        copying = watch.until("the copy", is_installed)
        catching_up = watch.until("it to catch up", is_secondary)

        after = watch.calm(calm_s)
        failed = writes.end()
    return Copy(pipeline, before, copying, catching_up, after,
                attempts=_times_logged(primary, "gets a full copy") - attempts_before,
                failed=failed, is_whole=stocked.has_the_groups_data(receiver))


def measure(stocked: Stocked) -> list[Copy]:
    copies = []
    for pipeline in PIPELINES:
        copies.append(copy := _trial(stocked, pipeline))
        progress(f"holdfast: full copy, pipeline {pipeline}: {copy.copying.seconds:.1f} s, "
                 f"{copy.share_kept:.0%} kept")
    return copies


def verdicts(copies: list[Copy], keys: int) -> Iterator[Verdict]:
    attempts = max(each.attempts for each in copies)
    is_whole = all(each.is_whole for each in copies)
    yield Verdict(f"full copy of {keys:,} keys under load", "1 attempt, data whole",
                  f"{attempts}, data {'whole' if is_whole else 'wrong'}",
                  attempts == 1 and is_whole)

    kept, failed = min(each.share_kept for each in copies), sum(each.failed for each in copies)
    yield Verdict("full copy: throughput kept", f"{_LEAST_SHARE_KEPT:.0%}",
                  f"{kept:.0%}" + (f", {failed:,} errors" if failed else ""),
                  kept >= _LEAST_SHARE_KEPT and not failed)

    receiving_mib = max(each.copying.peak_receiver_mib for each in copies)
    any_mib = max(max(phase.peak_primary_mib, phase.peak_receiver_mib)
                  for each in copies for phase in (each.copying, each.catching_up))
    yield Verdict("full copy: peak memory",
                  f"{_MOST_MEMBER_MIB} MiB; {_MOST_RECEIVING_MIB} MiB while receiving",
                  f"{any_mib:,.0f} MiB; {receiving_mib:,.0f} MiB",
                  any_mib <= _MOST_MEMBER_MIB and receiving_mib <= _MOST_RECEIVING_MIB)


def sections(copies: list[Copy]) -> Iterator[str]:
    yield table(
        ["full copy under", "phase", "seconds", "writes/s", "primary's peak MiB",
         "receiver's peak MiB"],
        [[load_title(Load("write", each.pipeline)), title, f"{phase.seconds:.1f}",
          f"{phase.per_second:,.0f}", f"{phase.peak_primary_mib:,.0f}",
          f"{phase.peak_receiver_mib:,.0f}"]
         for each in copies
         for title, phase in [("before", each.before), ("copying", each.copying),
                              ("catching up", each.catching_up), ("after", each.after)]], 2)
