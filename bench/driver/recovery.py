"""How soon a member is back after it was killed in the middle of a checkpoint."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from .findings import Verdict, table
from .group import Member
from .holdfast import Checkpoint
from .processes import BenchError, progress, wait_for
from .resp import ask
from .stocked import Stocked, Writes, offsets

_SHARE_WRITTEN = 0.75  # The later the kill, the more log has built up behind the checkpoint.
_MOST_KILLS = 10  # For one trial.
_POLL_S = 0.005
_LONGEST_MS = 1000


@dataclass(frozen=True)
class Recovery:
    role: str  # That it had when it was killed.
    checkpoint_index: int
    target_index: int
    entries: int  # From the checkpoint to the end of the group's log.
    answered_ms: float
    recovered_ms: float
    is_whole: bool


class _Killer:
    """Times the checkpoints that it sees from start to end, so as to kill late in the next."""

    def __init__(self, stocked: Stocked) -> None:
        self._stocked = stocked
        self._length_s = float("inf")

    def _await_late_moment(self, member: Member, writes: Writes) -> None:
        # One that is under way already began at an unknown time.
        watched, began_s = self._stocked.group.checkpoint(member), None

        def is_late() -> bool:
            nonlocal watched, began_s
            writes.check()
            now, now_s = self._stocked.group.checkpoint(member), time.monotonic()
            if now != watched:
                if began_s is not None:
                    self._length_s = now_s - began_s
                watched, began_s = now, now_s if now.is_half_written else None
            return began_s is not None and now_s - began_s >= _SHARE_WRITTEN * self._length_s

        wait_for("a checkpoint to be under way", is_late, 600, interval_s=0.02)

    def kill(self, role: str) -> tuple[Member, Checkpoint]:
        """The dead member's file is the proof. If its checkpoint ended in time, tries again."""
        group = self._stocked.group
        for _ in range(_MOST_KILLS):
            primary = group.await_primary()
            victim = next(each for each in group.members
                          if (each is primary) == (role == "primary"))
            with self._stocked.writing(primary, pipeline=16) as writes:
                self._await_late_moment(victim, writes)
                group.kill(victim)
            if (left := self._stocked.group.checkpoint(victim)).is_half_written:
                return victim, left
            self._length_s *= _SHARE_WRITTEN
            group.start_again(victim)
        raise BenchError(f"none of {_MOST_KILLS} kills came in the middle of a checkpoint")


def _trial(stocked: Stocked, killer: _Killer, role: str) -> Recovery:
    group = stocked.group
    victim, left = killer.kill(role)
    primary = group.await_primary([each for each in group.members if each is not victim])
    group.await_quiet()
    last_index = offsets(primary).last

    began_s = time.monotonic()
    group.start_again(victim)
    wait_for("it to answer", lambda: bool(ask(victim.address, "PING")), interval_s=_POLL_S)
    answered_s = time.monotonic()
    wait_for("it to serve", lambda: bool(ask(victim.address, "SET", "probe", "")),
             interval_s=_POLL_S)
    wait_for("it to hold the whole log",
             lambda: offsets(primary).synced.get(victim.address.port, 0) > last_index,
             interval_s=_POLL_S)
    recovered_s = time.monotonic()

    return Recovery(role, left.whole_index, left.target_index, last_index - left.whole_index,
                    answered_ms=(answered_s - began_s) * 1000,
                    recovered_ms=(recovered_s - began_s) * 1000,
                    is_whole=stocked.has_the_groups_data(victim))


def measure(stocked: Stocked, trials: list[Recovery]) -> None:
    """Adds each trial as it ends, so that an error loses none."""
    killer = _Killer(stocked)
    for number in range(stocked.options.restarts):
        trials.append(trial := _trial(stocked, killer, ("primary", "secondary")[number % 2]))
        progress(f"holdfast: recovery of a {trial.role}, {trial.entries:,} entries: "
                 f"{trial.recovered_ms:,.0f} ms")


def verdicts(trials: list[Recovery], keys: int, longest_ms: int = _LONGEST_MS) -> Iterator[Verdict]:
    worst_ms = max(trial.recovered_ms for trial in trials)
    is_whole = all(trial.is_whole for trial in trials)
    yield Verdict(f"recovery of {keys:,} keys, killed in a checkpoint",
                  f"{longest_ms:,} ms, data whole",
                  f"{worst_ms:,.0f} ms, data {'whole' if is_whole else 'wrong'}",
                  worst_ms <= longest_ms and is_whole)


def sections(trials: list[Recovery]) -> Iterator[str]:
    yield table(
        ["recovery of", "checkpoint on disk", "its target", "entries to replay", "first answer ms",
         "recovered ms"],
        [[f"a {each.role}", f"{each.checkpoint_index:,}", f"{each.target_index:,}",
          f"{each.entries:,}", f"{each.answered_ms:,.0f}", f"{each.recovered_ms:,.0f}"]
         for each in trials], 1)
