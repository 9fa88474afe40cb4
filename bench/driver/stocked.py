"""A holdfast group that holds every key, for the scenarios that disturb it under load."""

import itertools
import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .group import Member
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .processes import BenchError, Process, run, wait_for
from .resp import ask
from .throughput import fill, load_command


class Offsets(NamedTuple):
    """Indexes in the log, as the primary knows them."""

    last: int
    synced: dict[int, int]  # By the port of each secondary that is up.


def offsets(primary: Member) -> Offsets:
    role = ask(primary.address, "ROLE")
    if role[0] != "master":
        raise BenchError(f"{primary.host.id} is no longer the primary")
    return Offsets(role[1], {int(port): int(index) for _, port, index in role[2]})


class Writes:
    """holdfast-load, writing until it is told to end."""

    def __init__(self, process: Process) -> None:
        self._process = process

    def check(self) -> None:
        if crash := self._process.crash():
            raise BenchError(crash)

    def end(self) -> int:
        """Returns how many writes failed."""
        os.kill(self._process.pid, signal.SIGUSR1)
        wait_for("the load to end", self._process.has_ended, 60, interval_s=0.01)
        printed = self._process.log.read_text()
        if "{" not in printed:
            raise BenchError(f"the load failed: {printed}")
        return int(json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]["failed"])


class Stocked:
    def __init__(self, options: Options, group: HoldfastGroup, checked_keys: int) -> None:
        self.options, self.group = options, group
        self._checked_keys = checked_keys
        self._seeds = itertools.count(1)

    @contextmanager
    def writing(self, primary: Member, pipeline: int) -> Iterator[Writes]:
        """Enters once writes are arriving. No two loads write the same values."""
        seed, idle_index = next(self._seeds), offsets(primary).last
        process = Process(
            load_command(self.options, primary, ["write", f"--keys={self.options.keys}",
                                                 f"--pipeline={pipeline}", f"--seed={seed}",
                                                 "--duration=24h"]),
            self.group.directory / f"load-{seed}.log")
        try:
            wait_for("the load to begin", lambda: offsets(primary).last > idle_index)
            yield Writes(process)
        finally:
            process.kill()

    def contents(self, primary: Member) -> tuple[int, int, str]:
        """How many keys it has, how many of ours are missing or wrong, and their values' digest.
        Only a primary answers from its own data."""
        result = json.loads(run(load_command(
            self.options, primary, ["digest", f"--keys={self._checked_keys}", "--pipeline=64"]),
            timeout_s=None))
        offsets(primary)  # It must still be the primary.
        return ask(primary.address, "DBSIZE"), result["failed"], result["digest"]

    def has_the_groups_data(self, member: Member) -> bool:
        """Compares it with the primary, whose place it then takes. Nothing may be writing."""
        primary = self.group.await_primary()
        if primary is member:
            raise BenchError(f"{member.host.id} became the primary before it was checked")
        expected = self.contents(primary)
        self.group.make_primary(member)
        return self.contents(member) == expected and expected[1] == 0


@contextmanager
def stocked_group(options: Options, holdfast: Holdfast) -> Iterator[Stocked]:
    with holdfast.running(options.scratch) as group:
        assert isinstance(group, HoldfastGroup)
        fill(options, holdfast.name, group)
        yield Stocked(options, group, options.keys)
