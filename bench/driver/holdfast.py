"""A holdfast group, with its default settings unless --member-flags changes them."""

import json
import secrets
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from .findings import MIB
from .group import Group, Member, System
from .network import Host, free_addresses
from .processes import run
from .resp import ask

_STORE = "store/data.mdb"


class Checkpoint(NamedTuple):
    """What data.mdb says. A batch is half written while the two indexes differ."""

    whole_index: int
    target_index: int
    head: int  # Of the stream of values. Only cleaning moves it.

    @property
    def is_half_written(self) -> bool:
        return self.target_index > self.whole_index


def read_checkpoint(data: Path) -> Checkpoint:
    """The layout is in docs/storage.md. mdb_dump prints each key and value as a line of hex."""
    lines = run(["mdb_dump", "-n", "-s", "meta", data / _STORE]).split()
    state = bytes.fromhex(lines[lines.index(b"state".hex()) + 1])
    target_index, head, _tail, _live_size, _epoch, index = struct.unpack_from("<6Q", state)
    return Checkpoint(index, target_index, head)


class HoldfastGroup(Group):
    needs_wait = False
    has_sessions = True
    fresh_only_at_primary = False
    write_timeout_s = 5  # Longer than the server's own limit, so that the server answers first.

    def __init__(self, programs: Path, flags: list[str], stack: ExitStack, directory: Path,
                 hosts: list[Host]) -> None:
        super().__init__(stack, directory, hosts)
        self._programs = programs
        self._is_strict = True
        self._secret = directory / "secret"
        self._secret.touch(0o600)
        self._secret.write_text(secrets.token_hex(32))

        places = list(zip(hosts, free_addresses(hosts)))
        listed = ",".join(f"{host.id}={address}" for host, address in places)
        for host, address in places:
            process = self.spawn(f"holdfast-{host.id}", host, [
                programs / "holdfast-server", "--id", host.id, "--data", directory / host.id,
                "--listen", str(address), "--members", listed, "--replication", "sync",
                "--secret-file", self._secret, "--no-client-auth", *flags])
            self.members.append(Member(host, address, process))

    def _tool(self, member: Member, *words: str) -> str:
        return run([self._programs / "holdfast", "--server", str(member.address),
                    "--secret-file", self._secret, *words])

    def long_job(self, *words: str | Path) -> Any:
        """What the tool reports, however long it takes."""
        members = ",".join(str(member.address) for member in self.members)
        return json.loads(run([self._programs / "holdfast", "--server", members, "--secret-file",
                               self._secret, *words, "--json"], timeout_s=None))

    def _status(self, member: Member) -> Any:
        return json.loads(self._tool(member, "status", "--json"))

    def _probe(self, member: Member) -> None:
        ask(member.address, "SET", "probe", "")

    def settled_primary(self, members: list[Member]) -> Member | None:
        # A member that has just been thawed may still believe in the past. A write cannot.
        for member in members:
            self._probe(member)
        status = self._status(members[0])
        roles = {each["id"]: each["role"] for each in status["members"]}
        rest = [member for member in members if roles[member.host.id] != "secondary"]
        return rest[0] if [member.host.id for member in rest] == [status["primary"]] else None

    def switch_over(self, primary: Member) -> None:
        self._tool(primary, "failover")

    def history_mark(self, primary: Member) -> object:
        return f"epoch {self._status(primary)['epoch']}"

    def set_strict(self, is_strict: bool) -> None:
        if is_strict != self._is_strict:
            self._tool(self.members[0], "replication", "sync" if is_strict else "async")
            self._is_strict = is_strict

    def has_background_job(self) -> bool:
        """A batch that waits for the disk takes little CPU."""
        return any(self.checkpoint(member).is_half_written
                   for member in self.members if not member.process.has_ended())

    def cache_store(self, member: Member) -> None:
        with (self.directory / member.host.id / _STORE).open("rb", buffering=0) as store:
            while store.read(MIB):
                pass

    def checkpoint(self, member: Member) -> Checkpoint:
        return read_checkpoint(self.directory / member.host.id)

    def make_primary(self, member: Member) -> None:
        if self.await_primary() is not member:
            self._tool(member, "failover", "--to", member.host.id)

    def role(self, member: Member, primary: Member) -> str:
        return next(str(each["role"]) for each in self._status(primary)["members"]
                    if each["id"] == member.host.id)

    def epoch(self) -> int:
        return int(self._status(self.await_primary())["epoch"])

    def commit_index(self) -> int:
        return int(self._status(self.members[0])["commit_index"])


class Holdfast(System):
    name = "holdfast"

    def __init__(self, programs: Path, flags: list[str]) -> None:
        self._programs, self._flags = programs, flags
        self.version = run([programs / "holdfast-server", "--version"]).split()[-1]

    def with_flags(self, *flags: str) -> "Holdfast":
        return Holdfast(self._programs, [*self._flags, *flags])

    def start(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> Group:
        return HoldfastGroup(self._programs, self._flags, stack, directory, hosts)
