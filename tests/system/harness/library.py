"""libholdfast in a process of its own, which a test works one call at a time."""

import contextlib
import enum
import select
import socket
import subprocess
import tempfile
import threading

from .programs import BUILD
from .relay import Relay
from .waiting import PATIENCE_S


class Status(enum.IntEnum):
    OK = 0
    NOT_FOUND = 1
    CONFLICT = 2
    INVALID = 3
    TOO_LARGE = 4
    DENIED = 5
    UNAVAILABLE = 6
    OUTCOME_UNKNOWN = 7
    INCOMPATIBLE = 8
    IO = 9
    CORRUPT = 10
    REFUSED = 11
    CANCELLED = 12


def url_of(*places, password=None, **parameters):
    """Each place is a member or a relay."""
    login = f":{password}@" if password else ""
    query = "&".join(f"{name}={value}" for name, value in parameters.items())
    return f"holdfast://{login}{','.join(place.address for place in places)}?{query}"


class Puppet:
    """tests/client/puppet.c, which lists the calls. `api` is "blocking" or "async"."""

    def __init__(self, api, url, program=BUILD / "tests/bin/client_puppet"):
        self._errors = tempfile.TemporaryFile("w+")
        self._process = subprocess.Popen([program, api, url], text=True,
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         stderr=self._errors)

    def begin(self, *words):
        print(*words, file=self._process.stdin, flush=True)

    def has_ended(self, within_s=0):
        return bool(select.select([self._process.stdout], [], [], within_s)[0])

    def end(self):
        """The status of the call that was begun, and its result or its error's message."""
        assert self.has_ended(PATIENCE_S), "the call does not end"
        line = self._process.stdout.readline()
        assert line, self._printed()
        status, text = line.rstrip("\n").split(" ", 1)
        return Status(int(status)), text

    def attempt(self, *words):
        self.begin(*words)
        return self.end()

    def call(self, *words):
        """The result of a call that must succeed."""
        status, text = self.attempt(*words)
        assert status == Status.OK, text
        return text

    def close(self):
        """Checks that it ends well, which under the sanitizers includes leaking nothing."""
        try:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.close()
            assert self._process.wait(PATIENCE_S) == 0, self._printed()
        finally:
            self._process.kill()
            self._process.wait()
            self._process.stdout.close()
            self._errors.close()

    def _printed(self):
        self._errors.seek(0)
        return self._errors.read()


class LossyRelay(Relay):
    """Can lose the next reply. The connection stays open until hang_up()."""

    def __init__(self, target_port):
        self._loses = threading.Event()
        self.has_lost = threading.Event()
        self._victim = None
        super().__init__(target_port)

    def lose_next_reply(self):
        self._loses.set()

    def hang_up(self):
        with contextlib.suppress(OSError):
            self._victim.shutdown(socket.SHUT_RDWR)

    def _pump(self, source, sink, whole):
        with contextlib.suppress(OSError):
            carries_replies = source.getpeername() == self._target
            while data := source.recv(1 << 18):
                if carries_replies and self._loses.is_set():
                    self._loses.clear()
                    self._victim = sink
                    self.has_lost.set()
                    return
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def puppets():
    """Gives a function that makes a Puppet, and closes all that it made."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(contextlib.closing(Puppet(*arguments)))
