"""Whether a group under full load keeps its primary while other processes want every core."""

import os
from contextlib import ExitStack
from dataclasses import dataclass

from .processes import Process, progress
from .stocked import Stocked
from .throughput import generate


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
                         f"--duration={round(seconds * 1000)}ms"])
        spun_s = sum(each.cpu_s() for each in spinners)
    return Busy(seconds, len(spinners), spun_s / seconds, load.succeeded, load.failed, load.max_ms,
                elections=group.epoch() - first_epoch)
