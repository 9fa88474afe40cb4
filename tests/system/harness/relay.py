"""One member's way to another, which a test can cut."""

import contextlib
import socket
import threading

from .wire import HOST


class Relay:
    """Passes connections on to a port. While it is cut they stay open, and nothing gets through."""

    def __init__(self, target_port):
        self._target = (HOST, target_port)
        self._listener = socket.create_server((HOST, 0))
        self.address = f"{HOST}:{self._listener.getsockname()[1]}"
        self._forth, self._back = threading.Event(), threading.Event()
        self.heal()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, forth=True, back=True):
        """`forth` is what the dialling side sends, and `back` what it is sent."""
        if forth:
            self._forth.clear()
        if back:
            self._back.clear()

    def heal(self):
        """What was held up arrives late, as it would after TCP's retransmissions."""
        self._forth.set()
        self._back.set()

    def close(self):
        self.heal()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        self._forth.wait()
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._pump, args=(far, near, self._back), daemon=True)
            back.start()
            self._pump(near, far, self._forth)
            back.join()

    def _pump(self, source, sink, whole):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                whole.wait()
                sink.sendall(data)
        whole.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
