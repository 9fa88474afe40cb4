"""A real file system that is small enough to fill: a tmpfs in namespaces of its own."""

import errno
import os
import subprocess
from pathlib import Path

import pytest


class Volume:
    """A process holds the mount, and everybody else reaches it through that one's root."""

    def __init__(self, mount_point, size):
        mount_point.mkdir()
        script = 'mount -t tmpfs -o "size=$1" holdfast "$2" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", size, mount_point],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        said = self._holder.stdout.readline()
        if said != "mounted\n":
            self.close()
            pytest.skip(f"this machine allows no mount in a user namespace: {said}")
        self.path = Path(f"/proc/{self._holder.pid}/root{mount_point.resolve()}")
        self._ballast = self.path / "ballast"

    def fill(self):
        """Takes every free block, as another program might."""
        fd = os.open(self._ballast, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        try:
            while True:
                os.write(fd, bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        finally:
            os.close(fd)

    def free(self):
        self._ballast.unlink()

    def close(self):
        self._holder.communicate()
