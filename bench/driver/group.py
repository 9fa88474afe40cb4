"""What the scenarios need of a system: three members, one of which is the primary."""

import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import network
from .network import Address, Host
from .processes import WATCH_INTERVAL_S, BenchError, Process, Watcher, unwatched, wait_for

_QUIET_CORES = 0.1


@dataclass(eq=False)
class Member:
    host: Host
    address: Address
    process: Process


class Group(ABC):
    """Its processes and files last as long as `stack`."""

    # Whether a write is safe on two members only after WAIT.
    needs_wait: bool
    # Whether it has the SESSION.* commands.
    has_sessions: bool
    # Whether a read is meant to be fresh only at a member that says it is the primary.
    fresh_only_at_primary: bool
    # How long a writer awaits a reply before it dials again.
    write_timeout_s: float
    # What holdfast-load needs to speak to it.
    load_flags: tuple[str, ...] = ()

    def __init__(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> None:
        self.directory = directory
        self.hosts = hosts
        self.members: list[Member] = []
        self._stack = stack
        self._processes: list[Process] = []

    @abstractmethod
    def settled_primary(self, members: list[Member]) -> Member | None:
        """The primary, if it is one of `members` and the rest of them follow it."""

    def prepare_for_failover(self) -> None:
        """Returns once the group could survive its primary."""

    def write_address(self, beside: Member) -> Address:
        """Where a client on that member's side of the network should send writes now."""
        return beside.address

    @abstractmethod
    def switch_over(self, primary: Member) -> None:
        """Moves the primary's role as an operator would, and returns once it has moved."""

    @abstractmethod
    def history_mark(self, primary: Member) -> object:
        """Differs after a failover, or anything else that would spoil a round of load."""

    @abstractmethod
    def set_strict(self, is_strict: bool) -> None:
        """Strict, as it starts, a write counts only once it is on disk and replicated."""

    def has_background_job(self) -> bool:
        """Whether work goes on that cpu_s() does not show yet."""
        return False

    def spawn(self, name: str, host: Host, command: list[str | Path]) -> Process:
        process = Process([*host.enter, *command], self.directory / f"{name}.log")
        self._stack.callback(process.kill)
        self._processes.append(process)
        return process

    def kill(self, member: Member) -> None:
        """Until start_again(), it counts in no sum over the group."""
        member.process.kill()
        self._processes.remove(member.process)

    def start_again(self, member: Member) -> None:
        member.process = Process(member.process.command, member.process.log)
        self._stack.callback(member.process.kill)
        self._processes.append(member.process)

    def crashes(self) -> list[str]:
        return [crash for process in self._processes if (crash := process.crash())]

    def await_primary(self, members: list[Member] | None = None) -> Member:
        def outcome() -> Member | list[str] | None:
            return self.crashes() or self.settled_primary(members or self.members)

        primary = wait_for("the members to agree on a primary", outcome, 60, interval_s=0.1)
        if not isinstance(primary, Member):
            raise BenchError("a member is gone")
        return primary

    def cpu_s(self) -> float:
        return sum(process.cpu_s() for process in self._processes)

    def private_mib(self) -> float:
        """Of the member that has the most."""
        return max(member.process.private_mib() for member in self.members)

    def await_quiet(self, watch: Watcher = unwatched) -> None:
        def is_quiet() -> bool:
            before_s = self.cpu_s()
            for _ in range(round(1 / WATCH_INTERVAL_S)):
                watch()
                time.sleep(WATCH_INTERVAL_S)
            return self.cpu_s() - before_s < _QUIET_CORES and not self.has_background_job()

        wait_for("background work to end", is_quiet, 600)

    def freeze(self) -> None:
        for process in self._processes:
            process.freeze()

    def thaw(self) -> None:
        for process in self._processes:
            process.thaw()


class System(ABC):
    name: str
    version: str

    @abstractmethod
    def start(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> Group:
        """Starts the members, and does not wait for them."""

    @contextmanager
    def running(self, scratch: Path, bridged: bool = False) -> Iterator[Group]:
        """A new, empty group. A member that ends by itself is an error."""
        with ExitStack() as stack:
            directory = Path(stack.enter_context(
                tempfile.TemporaryDirectory(prefix=f"bench-{self.name}-", dir=scratch)))
            hosts = network.bridged_hosts(stack, directory) if bridged else network.loopback_hosts()
            group = self.start(stack, directory, hosts)
            try:
                group.await_primary()
                yield group
            except (BenchError, OSError) as error:
                raise BenchError("; ".join([str(error), *group.crashes()])) from None
            if crashes := group.crashes():
                raise BenchError("; ".join(crashes))
