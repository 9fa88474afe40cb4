"""Debian's Redis, which replies are compared with."""

import contextlib
import subprocess

from .waiting import wait_until
from .wire import Connection, Port


def _is_listening(port):
    try:
        Connection(port).close()
    except ConnectionError:
        return False
    return True


@contextlib.contextmanager
def redis_server(directory, *flags, port=None):
    """Runs an empty Redis on loopback, and gives its port. A Port that is given stays open."""
    own = contextlib.ExitStack()
    port = port or own.enter_context(contextlib.closing(Port()))
    # Debian's redis-server is a link to this program, which goes by the name that it is given.
    process = subprocess.Popen(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port.number), "--save", "", *flags],
        executable="redis-check-rdb", cwd=directory, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: _is_listening(port.number), "Redis listens")
        yield port.number
    finally:
        process.kill()
        process.wait()
        own.close()
