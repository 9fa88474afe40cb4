"""A relay in front of a member, which tells its peers apart by what they say of themselves.

Unlike a relay for each pair, it needs no --members of its own on each member, so it works for
members that join later.
"""

import collections
import contextlib
import socket
import struct
import threading

from .native import preamble
from .peer import peer_messages
from .relay import Relay


class Way:
    """One peer's connections through a front. It is cut and healed like a Relay."""

    def __init__(self):
        self.forth, self.back = threading.Event(), threading.Event()
        self.heal()

    def cut(self, forth=True, back=True):
        if forth:
            self.forth.clear()
        if back:
            self.back.clear()

    def heal(self):
        self.forth.set()
        self.back.set()

    close = heal


class Front(Relay):
    """ways[id] is that peer's way in. Clients always get through."""

    def __init__(self, target_port):
        self.ways = collections.defaultdict(Way)
        self._introduction = peer_messages().Introduction
        super().__init__(target_port)

    def _serve(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            way = self._greet(near, far)
            back = threading.Thread(target=self._pump, args=(far, near, way.back), daemon=True)
            back.start()
            self._pump(near, far, way.forth)
            back.join()

    def _greet(self, near, far):
        """Passes on what comes before a peer's introduction, and leaves that unread."""
        start = preamble(b"P")
        if near.recv(1, socket.MSG_PEEK) != start[:1] or _peek(near, len(start)) != start:
            return Way()
        far.sendall(near.recv(len(start)))
        near.sendall(far.recv(len(_peek_frame(far))))
        hello = self._introduction.FromString(_peek_frame(near)[4:]).hello
        return self.ways[getattr(peer_messages().Hello.FromString(hello), "from")]


def _peek(source, size):
    data = source.recv(size, socket.MSG_PEEK | socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionError("it has closed")
    return data


def _peek_frame(source):
    return _peek(source, 4 + struct.unpack("<I", _peek(source, 4))[0])
