"""The peer: a Valkey or Redis primary with two replicas and, for failovers, three Sentinels."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from .group import Group, Member, System
from .network import Address, Host, free_addresses, loopback_hosts
from .processes import BenchError, Process, run, wait_for
from .resp import Connection, Refusal, as_map, ask

_SERVICE = "bench"

_SETTINGS = [
    "appendonly yes",
    "appendfsync always",
    'save ""',  # Snapshots would cost it time and add nothing to the append-only file.
    "repl-diskless-sync-delay 0",
    "repl-timeout 3600",  # Or it would drop its replicas after a minute frozen between turns.
]

# Those of the tutorial in Sentinel's documentation.
_SENTINEL_SETTINGS = [
    f"sentinel down-after-milliseconds {_SERVICE} 5000",
    f"sentinel failover-timeout {_SERVICE} 60000",
    f"sentinel parallel-syncs {_SERVICE} 1",
]


def _info(member: Member, section: str) -> dict[str, str]:
    lines = ask(member.address, "INFO", section).splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _follows(member: Member, primary: Member) -> bool:
    return bool(ask(member.address, "ROLE")[:4] == ["slave", *primary.address, "connected"])


def _knows_everybody(sentinel: Address) -> bool:
    def healthy(kind: str, flags: str) -> list[dict[str, str]]:
        records = map(as_map, ask(sentinel, "SENTINEL", kind, _SERVICE))
        return [record for record in records if record["flags"] == flags]

    links = [replica["master-link-status"] for replica in healthy("REPLICAS", "slave")]
    return links == ["ok", "ok"] and len(healthy("SENTINELS", "sentinel")) == 2


class PeerGroup(Group):
    needs_wait = True
    has_sessions = False
    fresh_only_at_primary = True
    write_timeout_s = 0.1  # Short, so that the client adds little to the pause.

    def __init__(self, program: Path, stack: ExitStack, directory: Path, hosts: list[Host]) -> None:
        super().__init__(stack, directory, hosts)
        self._program = program
        self._sentinels: dict[Host, Address] = {}
        addresses = free_addresses(hosts)
        follow = f"replicaof {addresses[0].ip} {addresses[0].port}"
        for host, address in zip(hosts, addresses):
            settings = _SETTINGS if host == hosts[0] else [*_SETTINGS, follow]
            self.members.append(self._start(f"peer-{host.id}", host, address, settings))
            # A replica that finds nobody there waits a second before it dials again.
            wait_for("the peer to listen", lambda: self.crashes() or ask(address, "ROLE"))

    def _start(self, name: str, host: Host, address: Address, settings: list[str],
               *flags: str) -> Member:
        home = self.directory / name
        home.mkdir()
        # Protected mode would refuse the other hosts of the benchmark's private network.
        lines = [f"bind {address.ip}", f"port {address.port}", "protected-mode no", *settings]
        (home / "server.conf").write_text("\n".join(lines) + "\n")
        command: list[str | Path] = [self._program, home / "server.conf", *flags, "--dir", home]
        return Member(host, address, self.spawn(name, host, command))

    def settled_primary(self, members: list[Member]) -> Member | None:
        claimants = [member for member in members if ask(member.address, "ROLE")[0] == "master"]
        if len(claimants) != 1:
            return None
        primary = claimants[0]
        if not all(_follows(member, primary) for member in members if member != primary):
            return None
        with closing(Connection(primary.address, timeout_s=5)) as connection:
            connection.call("SET", "probe", "")
            replicas = len(members) - 1
            return primary if connection.call("WAIT", str(replicas), "1000") >= replicas else None

    def prepare_for_failover(self) -> None:
        primary = self.await_primary().address
        settings = [f"sentinel monitor {_SERVICE} {primary.ip} {primary.port} 2",
                    *_SENTINEL_SETTINGS]
        self._sentinels = dict(zip(self.hosts, free_addresses(self.hosts)))
        for host, address in self._sentinels.items():
            self._start(f"sentinel-{host.id}", host, address, settings, "--sentinel")
        wait_for("the Sentinels to find each other",
                 lambda: all(map(_knows_everybody, self._sentinels.values())))

    def write_address(self, beside: Member) -> Address:
        sentinel = self._sentinels[beside.host]
        with closing(Connection(sentinel, 1, beside.host.client_ip)) as connection:
            ip, port = connection.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", _SERVICE)
        return Address(ip, int(port))

    def switch_over(self, primary: Member) -> None:
        sentinel = self._sentinels[primary.host]
        try:
            ask(sentinel, "SENTINEL", "FAILOVER", _SERVICE, "COORDINATED")
        except Refusal as refusal:
            if "wrong number of arguments" not in str(refusal):
                raise
            ask(sentinel, "SENTINEL", "FAILOVER", _SERVICE)  # All that Redis and Valkey 8 have.
        wait_for("the Sentinels to name a new primary",
                 lambda: primary.address not in map(self.write_address, self.members))

    def history_mark(self, primary: Member) -> object:
        return f"{_info(primary, 'stats')['sync_full']} full copies"

    def set_strict(self, is_strict: bool) -> None:
        self.needs_wait = is_strict
        for member in self.members:
            ask(member.address, "CONFIG", "SET", "appendfsync",
                "always" if is_strict else "everysec")

    def has_background_job(self) -> bool:
        jobs = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        states = [_info(member, "persistence") for member in self.members]
        return any(state[job] != "0" for state in states for job in jobs)


class Peer(System):
    def __init__(self, program: Path) -> None:
        self._program = program
        found = re.match(r"(\w+) server v=(\S+)", run([program, "--version"]))
        if not found:
            raise BenchError(f"{program} is neither valkey-server nor redis-server")
        self.name, self.version = found.groups()

    def start(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> Group:
        return PeerGroup(self._program, stack, directory, hosts)

    @contextmanager
    def alone(self, scratch: Path) -> Iterator[Member]:
        """One empty server, which keeps nothing on disk."""
        host = loopback_hosts()[0]
        (address,) = free_addresses([host])
        with tempfile.TemporaryDirectory(prefix="bench-source-", dir=scratch) as directory:
            process = Process([self._program, "--bind", address.ip, "--port", str(address.port),
                               "--save", "", "--dir", directory], Path(directory, "source.log"))
            try:
                wait_for("the peer to listen", lambda: bool(ask(address, "ROLE")))
                yield Member(host, address, process)
            finally:
                process.kill()
