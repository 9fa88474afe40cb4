"""Whether a group under full load keeps its primary while other processes want every core."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from .findings import Verdict, table
from .processes import Process, progress
from .stocked import Stocked
from .throughput import duration_flag, generate


@dataclass(frozen=True)
class Busy:
    seconds: float
    spinners: int
    spinners_cores: float
    succeeded: int
    failed: int
    max_ms: float
    elections: int  # Each one begins an epoch, whoever wins it.


def measure(stocked: Stocked) -> Busy:
    options, group = stocked.options, stocked.group
    seconds, first_epoch = options.busy_seconds, group.epoch()
    with ExitStack() as stack:
        spinners = []
        for core in os.sched_getaffinity(0):
            spinners.append(Process(
                ["taskset", "--cpu-list", str(core), "sh", "-c", "while :; do :; done"],
                group.directory / "spinners.log"))
            stack.callback(spinners[-1].kill)
        progress(f"holdfast: {seconds:g} s of writes beside {len(spinners)} spinning processes")
        load = generate(options, group, group.await_primary(),
                        ["write", f"--keys={options.keys}", "--pipeline=16",
                         duration_flag(seconds)])
        spun_s = sum(each.cpu_s() for each in spinners)
    return Busy(seconds, len(spinners), spun_s / seconds, load.succeeded, load.failed, load.max_ms,
                elections=group.epoch() - first_epoch)


def verdicts(busy: Busy) -> Iterator[Verdict]:
    yield Verdict(f"elections in {busy.seconds:,.0f} s of load on busy cores", "0",
                  f"{busy.elections:,}", busy.elections == 0 and busy.succeeded > 0)


def sections(busy: Busy) -> Iterator[str]:
    yield table(
        ["seconds", "spinning processes", "cores that they took", "writes/s", "longest wait ms",
         "errors", "elections"],
        [[f"{busy.seconds:,.0f}", str(busy.spinners), f"{busy.spinners_cores:.2f}",
          f"{busy.succeeded / busy.seconds:,.0f}", f"{busy.max_ms:,.0f}", f"{busy.failed:,}",
          f"{busy.elections:,}"]], 0)
