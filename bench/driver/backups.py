"""What a backup costs a group that is under write load, and how long it takes to restore."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .findings import Verdict, table
from .group import Member
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .processes import progress
from .resp import ask
from .stocked import Stocked, offsets, stocked_group
from .throughput import PIPELINES, Load, load_title

_LEAST_SHARE_KEPT = 0.7


@dataclass(frozen=True)
class Backup:
    pipeline: int
    seconds: float
    calm_per_second: float  # Writes, before and after.
    per_second: float
    failed: int

    @property
    def share_kept(self) -> float:
        return self.per_second / self.calm_per_second


@dataclass(frozen=True)
class Backups:
    keys: int
    trials: list[Backup]
    file_mb: float
    restore_seconds: float
    is_whole: bool


def _mark(primary: Member) -> tuple[float, int]:
    """Each write is one entry of the primary's log."""
    return time.monotonic(), offsets(primary).last


def _trial(stocked: Stocked, pipeline: int, path: Path) -> Backup:
    options, primary = stocked.options, stocked.group.await_primary()
    with stocked.writing(primary, pipeline) as writes:
        first_s, first = _mark(primary)
        time.sleep(options.calm_seconds)
        began_s, began = _mark(primary)
        stocked.group.long_job("backup", path)
        ended_s, ended = _mark(primary)
        time.sleep(options.calm_seconds)
        last_s, last = _mark(primary)
        writes.check()
        return Backup(pipeline, ended_s - began_s,
                      (began - first + last - ended) / (began_s - first_s + last_s - ended_s),
                      (ended - began) / (ended_s - began_s), writes.end())


def measure(options: Options, holdfast: Holdfast) -> Backups:
    with stocked_group(options, holdfast) as stocked:
        trials, directory = [], stocked.group.directory
        for pipeline in PIPELINES:
            trials.append(trial := _trial(stocked, pipeline, directory / f"{pipeline}.backup"))
            progress(f"holdfast: backup, pipeline {pipeline}: {trial.seconds:.1f} s, "
                     f"{trial.share_kept:.0%} kept")

        path = directory / "calm.backup"
        expected = stocked.contents(stocked.group.await_primary())
        size = stocked.group.long_job("backup", path)["size"]
        with holdfast.running(options.scratch) as new:
            assert isinstance(new, HoldfastGroup)
            ask(new.await_primary().address, "FLUSHALL")  # Finding the primary writes a key.
            began_s = time.monotonic()
            new.long_job("restore", path)
            seconds = time.monotonic() - began_s
            progress(f"holdfast: restored in {seconds:.1f} s")
            found = Stocked(options, new, options.keys).contents(new.await_primary())
    return Backups(options.keys, trials, size / 1e6, seconds, found == expected and not found[1])


def verdicts(done: Backups) -> Iterator[Verdict]:
    kept = min(each.share_kept for each in done.trials)
    failed = sum(each.failed for each in done.trials)
    yield Verdict(f"backup of {done.keys:,} keys: throughput kept", f"{_LEAST_SHARE_KEPT:.0%}",
                  f"{kept:.0%}" + (f", {failed:,} errors" if failed else ""),
                  kept >= _LEAST_SHARE_KEPT and not failed)
    yield Verdict(f"restore of {done.keys:,} keys", "data whole",
                  f"{done.file_mb:,.0f} MB in {done.restore_seconds:.1f} s, "
                  f"data {'whole' if done.is_whole else 'wrong'}", done.is_whole)


def sections(done: Backups) -> Iterator[str]:
    yield table(["backup under", "seconds", "writes/s before and after", "meanwhile", "kept"],
                [[load_title(Load("write", each.pipeline)), f"{each.seconds:.1f}",
                  f"{each.calm_per_second:,.0f}", f"{each.per_second:,.0f}",
                  f"{each.share_kept:.0%}"] for each in done.trials], 1)
