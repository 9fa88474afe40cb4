"""The `holdfast` tool, given answers that a healthy member does not give."""

import contextlib
import hashlib
import socket
import socketserver
import struct
import threading

from harness import pb, run_program
from harness.native import frame, preamble

AN_ID = "0123456789abcdef" * 3


@contextlib.contextmanager
def scripted_member(**answer):
    """Gives its address and the requests so far. With no answer, it stays silent."""
    requests = []

    class Handler(socketserver.BaseRequestHandler):
        def read(self, size):
            return self.request.recv(size, socket.MSG_WAITALL)

        def handle(self):
            with contextlib.suppress(OSError):
                self.read(len(preamble()))
                self.request.sendall(frame(pb.Greeting(version=1).SerializeToString()))
                while header := self.read(4):
                    request = pb.Request.FromString(self.read(*struct.unpack("<I", header)))
                    requests.append(request)
                    if answer:
                        response = pb.Response(id=request.id, **answer)
                        self.request.sendall(frame(response.SerializeToString()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield "%s:%d" % server.server_address, requests
        finally:
            server.shutdown()


def tool(address, *words):
    return run_program("holdfast", "--server", address, "--timeout", "1s", *words)


def test_a_refusal_says_when_to_try_again():
    with scripted_member(code=pb.CODE_REFUSED, message="full", retry_after_ms=9000) as (address, _):
        result = tool(address, "session", "create")
    assert (result.returncode, result.stdout) == (3, "")
    assert "nothing changed (try again in 9000ms)" in result.stderr


def test_a_rotation_in_doubt_prints_the_id_that_it_may_have_issued():
    with scripted_member() as (address, requests):
        result = tool(address, "session", "rotate", AN_ID)
    assert result.returncode == 3 and "the id that was printed" in result.stderr
    digests = [hashlib.sha256(sid.encode()).digest()[:24] for sid in (AN_ID, result.stdout.strip())]
    assert {tuple(request.command.words) for request in requests} == {(b"SESSION.ROTATE", *digests)}
