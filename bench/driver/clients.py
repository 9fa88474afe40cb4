"""The writers and readers of a failover trial. Each has a thread, and records what it sees."""

import gc
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

from .group import Group, Member
from .history import Read, Write, value_of
from .processes import BenchError
from .resp import Connection

_WRITE_INTERVAL_S = 0.0005
_READ_INTERVAL_S = 0.002
_REDIAL_INTERVAL_S = 0.01
_DISCOVERY_INTERVAL_S = 0.1
# Short, so that a frozen member wakes up to a read that began after its successor took writes.
_READ_TIMEOUT_S = 0.2


class Client(ABC):
    """It lives on one member's side of the network."""

    def __init__(self, group: Group, beside: Member) -> None:
        self.group = group
        self.beside = beside
        self.errors: list[str] = []

    @abstractmethod
    def use_one_connection(self, stop: threading.Event) -> None:
        """Dials, and works until `stop` is set, something fails, or it should dial elsewhere."""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.use_one_connection(stop)
            except (BenchError, OSError) as error:
                self.errors.append(str(error))
                time.sleep(_REDIAL_INTERVAL_S)


def _set(connection: Connection, key: str, value: str) -> None:
    if (reply := connection.call("SET", key, value, "EX", "86400")) != "OK":
        raise BenchError(f"SET was answered with {reply!r}")


class Writer(Client):
    def __init__(self, group: Group, beside: Member) -> None:
        super().__init__(group, beside)
        self.writes: list[Write] = []
        self._attempts = 0

    def has_written_since(self, moment_s: float) -> bool:
        return bool(self.writes) and self.writes[-1].began_s > moment_s

    def use_one_connection(self, stop: threading.Event) -> None:
        address = self.group.write_address(self.beside)
        with closing(Connection(address, self.group.write_timeout_s,
                                self.beside.host.client_ip)) as connection:
            while not stop.is_set() and self.group.write_address(self.beside) == address:
                until_s = time.monotonic() + _DISCOVERY_INTERVAL_S
                while time.monotonic() < until_s:
                    self.write_with(partial(_set, connection))

    def write_with(self, put: Callable[[str, str], None]) -> None:
        """Writes a new key, and rests."""
        self._attempts += 1
        key = f"{self.beside.host.id}:{self._attempts:034}"
        began_s = time.monotonic()
        put(key, value_of(key))
        self.writes.append(Write(key, began_s, time.monotonic()))
        time.sleep(_WRITE_INTERVAL_S)


class Reader(Client):
    """Asks its own member, whatever happens to it, for each writer's newest acknowledged key."""

    def __init__(self, group: Group, beside: Member, writers: list[Writer]) -> None:
        super().__init__(group, beside)
        self.reads: list[Read] = []
        self._writers = writers

    def use_one_connection(self, stop: threading.Event) -> None:
        with closing(Connection(self.beside.address, _READ_TIMEOUT_S,
                                self.beside.host.client_ip)) as connection:
            while not stop.is_set():
                self._read(connection)
                time.sleep(_READ_INTERVAL_S)

    def _read(self, connection: Connection) -> None:
        keys = [writer.writes[-1].key for writer in self._writers if writer.writes]
        commands = [["GET", key] for key in keys]
        began_s = time.monotonic()
        if self.group.fresh_only_at_primary:
            before, *values, after = connection.pipeline([["ROLE"], *commands, ["ROLE"]])
            if before[0] != "master" or after[0] != "master":
                return
        else:
            values = connection.pipeline(commands)
        self.reads += [Read(key, began_s, value) for key, value in zip(keys, values)]


@contextmanager
def working(clients: Sequence[Client]) -> Iterator[None]:
    stop = threading.Event()
    gc.disable()  # A collection stops every client, and would pass for the server's pause.
    with ThreadPoolExecutor(len(clients)) as pool:
        try:
            tasks = [pool.submit(client.run, stop) for client in clients]
            yield
        finally:
            stop.set()
            gc.enable()
    for task in tasks:
        task.result()
