"""Loopback ports and connections."""

import socket

from .waiting import PATIENCE_S

HOST = "127.0.0.1"


class Port:
    """A port that the kernel gives to nobody else until close(), even while its member is down.

    It is bound and never listened on: dialling it is refused, and a server that also sets
    SO_REUSEADDR can listen there.
    """

    def __init__(self, host=HOST):
        self._holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._holder.bind((host, 0))
        self.number = self._holder.getsockname()[1]
        self.address = f"[{host}]:{self.number}" if ":" in host else f"{host}:{self.number}"

    def close(self):
        self._holder.close()


def to_bytes(word):
    return word if isinstance(word, bytes) else str(word).encode()


class Connection:
    """Bytes to and from a port. Reading raises ConnectionError if the other side has closed."""

    def __init__(self, port, timeout_s=PATIENCE_S, host=HOST, tls=None):
        self.socket = socket.create_connection((host, port), timeout_s)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self._input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._input.close()
        self.socket.close()

    def send_bytes(self, data):
        self.socket.sendall(data)

    def read_bytes(self, size):
        data = self._input.read(size)
        if len(data) < size:
            raise ConnectionError("the member closed the connection")
        return data

    def read_line(self):
        line = self._input.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the member closed the connection")
        assert line.endswith(b"\r\n"), line
        return line[:-2]

    def read_until_closed(self):
        """Everything that is still to come. Times out unless the other side closes."""
        data = bytearray()
        try:
            while chunk := self._input.read1(1 << 16):
                data += chunk
        except ConnectionResetError:
            pass
        return bytes(data)
