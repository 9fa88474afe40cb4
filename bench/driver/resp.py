"""A small blocking RESP2 client. It never retries or redials, so nothing is hidden from the
accounting. Threads: one for each connection."""

import socket
from contextlib import closing
from typing import Any

from .network import Address
from .processes import BenchError


class Refusal(BenchError):
    """The server answered with an error."""


class Connection:
    """After any exception it is good only for closing."""

    def __init__(self, address: Address, timeout_s: float, source_ip: str | None = None) -> None:
        self.address = address
        source = (source_ip, 0) if source_ip else None
        self._socket = socket.create_connection(address, timeout_s, source)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def call(self, *words: str) -> Any:
        return self.pipeline([list(words)])[0]

    def pipeline(self, commands: list[list[str]]) -> list[Any]:
        """Each reply is a str, an int, None or a list of replies."""
        self.send(commands)
        return self.receive(len(commands))

    def send(self, commands: list[list[str]]) -> None:
        request = bytearray()
        for words in commands:
            request += b"*%d\r\n" % len(words)
            for word in map(str.encode, words):
                request += b"$%d\r\n%s\r\n" % (len(word), word)
        self._socket.sendall(request)

    def receive(self, count: int) -> list[Any]:
        return [self._read_reply() for _ in range(count)]

    def _whole(self, received: bytes, size: int = 0) -> str:
        if len(received) < size or not received.endswith(b"\r\n"):
            raise ConnectionError(f"{self.address} closed the connection")
        return received[:-2].decode(errors="replace")

    def _read_reply(self) -> Any:
        line = self._whole(self._input.readline())
        kind, text = line[:1], line[1:]
        if kind == "+":
            return text
        if kind == ":":
            return int(text)
        if kind == "-":
            raise Refusal(text)
        if kind not in ("$", "*"):
            raise BenchError(f"{self.address} does not speak RESP2")
        size = int(text)
        if size < 0:
            return None
        if kind == "*":
            return [self._read_reply() for _ in range(size)]
        return self._whole(self._input.read(size + 2), size + 2)


def as_map(reply: list[Any]) -> dict[str, Any]:
    return dict(zip(reply[::2], reply[1::2]))


def ask(address: Address, *words: str) -> Any:
    """One command, on a connection of its own."""
    with closing(Connection(address, timeout_s=5)) as connection:
        return connection.call(*words)
