"""Three members of etcd, with its default settings. The driver speaks to its JSON gateway."""

import base64
import http.client
import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from .group import Group, Member, System
from .network import Address, Host, free_addresses
from .processes import BenchError, run


class Gateway:
    """After any exception it is good only for closing."""

    def __init__(self, address: Address, timeout_s: float) -> None:
        self._connection = http.client.HTTPConnection(address.ip, address.port, timeout_s)

    def close(self) -> None:
        self._connection.close()

    def call(self, path: str, request: dict[str, str]) -> Any:
        try:
            self._connection.request("POST", f"/v3/{path}", json.dumps(request).encode())
            response = self._connection.getresponse()
            body = response.read()
        except http.client.HTTPException as error:
            raise BenchError(f"etcd's answer to {path} is broken: {error!r}") from None
        if response.status != http.HTTPStatus.OK:
            raise BenchError(f"etcd refused {path}: {body.decode(errors='replace')}")
        return json.loads(body)

    def put(self, key: str, value: str) -> None:
        self.call("kv/put", {"key": base64.b64encode(key.encode()).decode(),
                             "value": base64.b64encode(value.encode()).decode()})


def _status_after_a_write(member: Member) -> Any:
    with closing(Gateway(member.address, timeout_s=1)) as gateway:
        gateway.put("probe", "")
        return gateway.call("maintenance/status", {})


class EtcdGroup(Group):
    needs_wait = False
    has_sessions = False
    fresh_only_at_primary = False
    write_timeout_s = 0.1  # A write that was forwarded to a dead leader would wait for 7 s.
    load_flags = ("--etcd",)

    def __init__(self, program: Path, stack: ExitStack, directory: Path, hosts: list[Host]) -> None:
        super().__init__(stack, directory, hosts)
        addresses = free_addresses(hosts * 2)
        places = list(zip(hosts, addresses, addresses[len(hosts):]))
        listed = ",".join(f"{host.id}=http://{for_peers}" for host, _, for_peers in places)
        for host, address, for_peers in places:
            process = self.spawn(f"etcd-{host.id}", host, [
                program, f"--name={host.id}", f"--data-dir={directory / host.id}",
                f"--listen-client-urls=http://{address}",
                f"--advertise-client-urls=http://{address}",
                f"--listen-peer-urls=http://{for_peers}",
                f"--initial-advertise-peer-urls=http://{for_peers}", f"--initial-cluster={listed}"])
            self.members.append(Member(host, address, process))

    def settled_primary(self, members: list[Member]) -> Member | None:
        statuses = [_status_after_a_write(member) for member in members]
        leaders = {status.get("leader") for status in statuses}
        return next((member for member, status in zip(members, statuses)
                     if leaders == {status["header"]["member_id"]}), None)

    def switch_over(self, primary: Member) -> None:
        raise BenchError("a switchover of etcd is not measured")

    def history_mark(self, primary: Member) -> object:
        with closing(Gateway(primary.address, timeout_s=30)) as gateway:
            return f"term {gateway.call('maintenance/status', {})['raftTerm']}"

    def set_strict(self, is_strict: bool) -> None:
        assert is_strict


class Etcd(System):
    name = "etcd"

    def __init__(self, program: Path) -> None:
        self._program = program
        printed = run([program, "--version"])
        if not printed.startswith("etcd Version: "):
            raise BenchError(f"{program} is not etcd")
        self.version = printed.split()[2]

    def start(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> Group:
        return EtcdGroup(self._program, stack, directory, hosts)
