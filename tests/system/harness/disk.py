"""A member's disk, which a test can make slow, stuck, broken or full, or cut the power to.

    disk = FaultyDisk(member)       # Before the member starts.
    with disk.hang(files="log"):    # Without `with`, a fault lasts until heal().
        wait_until(disk.struck, "a call hangs")

`files` is "log", "store" or "other", and `calls` is "write" (with pwrite, their vectored forms and
fallocate), "sync" (fsync and fdatasync) or "commit" (a write with O_DSYNC, which is how LMDB ends a
transaction). Leaving one out means all. faulty_disk.c does the work.
"""

import atexit
import contextlib
import errno
import functools
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from .programs import ROOT

FILES = ("log", "store", "other")
CALLS = ("write", "sync", "commit")
SECTOR_SIZE = 512
_USED = struct.Struct("=Q")
_UNDO = struct.Struct("=QQQ")


@functools.cache
def build_shim(name):
    """Compiles tests/system/NAME.c into a library for preload()."""
    directory = tempfile.mkdtemp(prefix="shim-")
    atexit.register(shutil.rmtree, directory)
    library = Path(directory, f"{name}.so")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                    ROOT / f"tests/system/{name}.c"], check=True)
    return library


def preload(member, library):
    """Adds a library to those that the member starts with."""
    environment = member.environment
    environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {library}".strip()
    environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"


class FaultyDisk:
    """With `power_cuts`, it keeps what lose_power() needs, which slows every write a little."""

    def __init__(self, member, power_cuts=False):
        self._data = member.data.resolve()
        self._control = self._data.with_name(f"disk-of-{self._data.name}")
        self._control.mkdir()
        self._unsynced = self._control / "unsynced"
        if power_cuts:
            self._unsynced.mkdir()
        preload(member, build_shim("faulty_disk"))
        member.environment.update(FAULTY_DISK=str(self._control), FAULTY_DISK_ROOT=str(self._data))

    def hang(self, files=None, calls=None):
        return self._rule("hang", files, calls)

    def slow(self, delay_s, files=None, calls=None):
        return self._rule(f"slow {delay_s * 1e6:.0f}", files, calls)

    def shorten(self, files=None):
        """Each write takes only the first half of its bytes."""
        return self._rule("short", files, "write")

    def fail(self, files=None, calls=None, error=errno.EIO, once=False):
        """With `once`, a second try would succeed, as it does in Linux after a failed sync."""
        if once:
            (self._control / "armed").touch()
        return self._rule(f"{'once' if once else 'fail'} {error}", files, calls)

    def fill(self, room_bytes=0):
        """Leaves so much room: files grow no further, with ENOSPC, and fstatvfs() says so.

        Overwriting still works, and what the member deletes is room again.
        """
        return self._set({"capacity": str(self.used_bytes() + room_bytes)})

    def used_bytes(self):
        total = 0
        for directory, _, names in os.walk(self._data):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    found = Path(directory, name).stat()
                    total += max(found.st_size, found.st_blocks * SECTOR_SIZE)
        return total

    def struck(self):
        """Whether a call has met a fault since the latest was set."""
        return (self._control / "struck").exists()

    def heal(self):
        self._clear([path.name for path in self._control.iterdir() if path.is_symlink()])

    def lose_power(self, random=None):
        """Takes back what the member, which must be dead, wrote and did not sync.

        All of it goes, unless `random` is given. That picks, for each sector, how many of the
        writes to it had reached the disk. Names are not taken back: a file stays created, renamed
        or removed. Returns the number of bytes that were taken back.
        """
        lost_bytes = sum(_undo(journal.with_suffix(".file"), _read_journal(journal), random)
                         for journal in sorted(self._unsynced.glob("*.undo")))
        self.write_back()
        return lost_bytes

    def write_back(self):
        """Lets all that the dead member wrote reach the disk, as the kernel would in time."""
        for path in self._unsynced.iterdir():
            path.unlink()

    def _rule(self, text, files, calls):
        assert files in (None, *FILES) and calls in (None, *CALLS)
        return self._set({f"{kind}.{call}": text for kind in FILES for call in CALLS
                          if files in (None, kind) and calls in (None, call)})

    def _set(self, settings):
        (self._control / "struck").unlink(missing_ok=True)
        for name, text in settings.items():
            (self._control / "next").symlink_to(text)
            (self._control / "next").replace(self._control / name)
        ending = contextlib.ExitStack()
        ending.callback(self._clear, settings)
        return ending

    def _clear(self, names):
        for name in names:
            (self._control / name).unlink(missing_ok=True)


def _read_journal(path):
    """(offset, the bytes that were there, the file's size) before each write, oldest first."""
    journal = path.read_bytes().ljust(_USED.size, b"\0")
    place, end = _USED.size, _USED.size + _USED.unpack_from(journal)[0]
    writes = []
    while place < end:
        offset, size, file_size = _UNDO.unpack_from(journal, place)
        place += _UNDO.size
        old_size = max(0, min(size, file_size - offset))
        writes.append((offset, journal[place:place + old_size].ljust(size, b"\0"), file_size))
        place += old_size
    return writes


def _undo(path, writes, random):
    sectors = {}
    for offset, old, _ in writes:
        for start in range(offset - offset % SECTOR_SIZE, offset + len(old), SECTOR_SIZE):
            first = max(start, offset)
            part = old[first - offset:start + SECTOR_SIZE - offset]
            sectors.setdefault(start, []).append((first, part))

    lost_bytes = 0
    with path.open("r+b") as file:
        sizes = [file_size for _, _, file_size in writes] + [path.stat().st_size]
        for versions in sectors.values():
            kept = random.randint(0, len(versions)) if random else 0
            for offset, old in reversed(versions[kept:]):
                lost_bytes += os.pwrite(file.fileno(), old, offset)
        file.truncate(min(sizes[-1], random.choice(sizes) if random else sizes[0]))
    return lost_bytes
