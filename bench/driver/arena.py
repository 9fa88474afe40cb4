"""Groups that are filled once, and then take turns at every load. Between turns they are frozen."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from enum import StrEnum

from .etcd import Etcd
from .group import Group, Member, System
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .peer import Peer
from .throughput import Load, Round, duration_flag, fill, generate, turn

CHECKPOINTS_IN_A_ROUND = 3
_ETCD_SHARE_OF_KEYS = 10
_LOOK_INTERVAL_S = 1  # Each look at the checkpoint starts a process.

# Surrounds one measurement, given its title. It notes a failure, and lets the run go on.
Attempt = Callable[[str], AbstractContextManager[None]]


class Setup(StrEnum):
    SYNC = "sync"
    ASYNC = "async"
    STRICT = "strict"
    LOSSY = "lossy"
    ETCD = "etcd"


def setup_title(setup: str, peer: str) -> str:
    if setup in (Setup.SYNC, Setup.ASYNC):
        return f"{Holdfast.name}, {setup}"
    return f"{peer}, {setup}" if setup in (Setup.STRICT, Setup.LOSSY) else setup


def etcd_keys(options: Options) -> int:
    return max(1, options.keys // _ETCD_SHARE_OF_KEYS)


class Progress:
    """Counts the checkpoints that holdfast's primary finishes, of entries that come after now."""

    def __init__(self, group: HoldfastGroup, primary: Member) -> None:
        self._group, self._primary = group, primary
        self._index, self._head = group.commit_index(), group.checkpoint(primary).head
        self._looked_s = time.monotonic()
        self._count, self._has_cleaned = 0, False

    def _look(self) -> None:
        now, self._looked_s = self._group.checkpoint(self._primary), time.monotonic()
        self._has_cleaned = now.head > self._head
        if now.whole_index > self._index:
            self._index = now.whole_index
            self._count += 1

    def has_reached(self, count: int, must_clean: bool = False) -> bool:
        if time.monotonic() - self._looked_s >= _LOOK_INTERVAL_S:
            self._look()
        return self._count >= count and (self._has_cleaned or not must_clean)

    def note_in(self, result: Round) -> Round:
        self._look()
        return replace(result, checkpoints=self._count, has_cleaned=self._has_cleaned)


class Contender:
    def __init__(self, options: Options, name: str, group: Group, keys: int) -> None:
        """Fills the group, and leaves it frozen."""
        self.name, self.group, self.keys = name, group, keys
        self.peak_mib = 0.0  # The most private memory that any member has had.
        self._options = options
        self._seeds = itertools.count(1)
        with turn(group):
            fill(replace(options, keys=keys), name, group, self.sample_memory)

    def sample_memory(self) -> bool:
        """As a watcher of a load, it never ends it."""
        self.peak_mib = max(self.peak_mib, self.group.private_mib())
        return False

    @contextmanager
    def turn(self, is_strict: bool = True) -> Iterator[Member]:
        """Gives the primary."""
        with turn(self.group):
            primary = self.group.await_primary()
            self.group.set_strict(is_strict)
            yield primary

    def apply(self, member: Member, load: Load, seconds: float, *flags: str,
              checkpoints: int = 0, must_clean: bool = False) -> Round:
        """In a turn. If given `checkpoints`, holdfast's ends early once it has made that many."""
        arguments = [load.mode, f"--keys={self.keys}", f"--connections={load.connections}",
                     f"--pipeline={load.pipeline}", f"--seed={next(self._seeds)}",
                     duration_flag(seconds), *flags]
        if load.mode == "view":
            arguments.append("--plain")
        if load.mode != "read" and self.group.needs_wait:
            arguments.append("--wait")
        if not (checkpoints and isinstance(self.group, HoldfastGroup)):
            return generate(self._options, self.group, member, arguments, self.sample_memory)
        made = Progress(self.group, member)
        return made.note_in(generate(
            self._options, self.group, member, arguments,
            lambda: self.sample_memory() or made.has_reached(checkpoints, must_clean)))

    def warm(self, primary: Member, load: Load) -> None:
        """A thaw elects a new primary, which sweeps every key, and whose file the other members'
        writes may have pushed out of the page cache."""
        if isinstance(self.group, HoldfastGroup):
            self.group.cache_store(primary)
        self.apply(primary, load, self._options.seconds)

    def take_round(self, load: Load, is_strict: bool = True) -> Round:
        options, group = self._options, self.group
        with self.turn(is_strict) as primary:
            if load.mode == "read":
                self.warm(primary, load)
            elif not load.is_heavy:
                group.await_quiet()  # A freeze is a lull, which starts holdfast's checkpoint.
            if not load.is_heavy or self.name == Etcd.name:
                return self.apply(primary, load, options.seconds)
            seconds = (options.longest_round if isinstance(group, HoldfastGroup)
                       else options.peer_round)
            least = [f"--requests={options.writes}"] if load.mode == "write" else []
            return self.apply(primary, load, seconds, *least, checkpoints=CHECKPOINTS_IN_A_ROUND)


@contextmanager
def resting(options: Options, contenders: list[Contender]) -> Iterator[None]:
    """Thaws them all, and enters once they have finished the work that the loads left."""
    with ExitStack() as stack:
        for each in contenders:
            stack.enter_context(each.turn())
        time.sleep(options.calm_seconds * 0.3)  # A lull is what starts holdfast's checkpoint.
        for each in contenders:
            each.group.await_quiet(each.sample_memory)
        yield


class Arena:
    """Its groups last as long as `stack`."""

    def __init__(self, options: Options, systems: list[System], stack: ExitStack,
                 attempt: Attempt) -> None:
        self.options, self.attempt = options, attempt
        self.contenders: list[Contender] = []
        self.by_setup: dict[Setup, Contender] = {}
        for system in systems:
            group = stack.enter_context(system.running(options.scratch))
            keys = etcd_keys(options) if isinstance(system, Etcd) else options.keys
            self.contenders.append(contender := Contender(options, system.name, group, keys))
            setups = ([Setup.SYNC, Setup.ASYNC] if isinstance(system, Holdfast)
                      else [Setup.STRICT, Setup.LOSSY] if isinstance(system, Peer)
                      else [Setup.ETCD])
            self.by_setup |= dict.fromkeys(setups, contender)

    def take_round(self, setup: Setup, load: Load) -> Round:
        return self.by_setup[setup].take_round(load, setup not in (Setup.ASYNC, Setup.LOSSY))
