"""The faulty disk does what the other tests rely on, shown on a program that only makes calls."""

import errno
import os
import random
import subprocess
import sys
import time

import pytest

from harness import PATIENCE_S, FaultyDisk, wait_until

# Python's own os.pwrite is pwrite64, so this calls the names that the server and LMDB do.
CALLER = """
import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
log, store = (os.open(f"{name}/file", os.O_RDWR | os.O_CREAT) for name in ("log", "store"))
def checked(result): return -ctypes.get_errno() if result < 0 else result
def put(fd, data, at): return checked(libc.pwrite(fd, data, len(data), ctypes.c_long(at)))
def append(fd, data): return checked(libc.write(fd, data, len(data)))
def reserve(fd, size): return checked(libc.fallocate(fd, 1, ctypes.c_long(0), ctypes.c_long(size)))
def sync(fd): return checked(libc.fdatasync(fd))
for line in sys.stdin:
    print(eval(line), flush=True)
"""


class Machine:
    def __init__(self, data):
        for name in "log", "store":
            (data / name).mkdir(parents=True)
        self.data, self.environment = data, {}
        self.disk = FaultyDisk(self, power_cuts=True)
        self.process = subprocess.Popen(
            [sys.executable, "-Sc", CALLER], cwd=data, env={**os.environ, **self.environment},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, call):
        print(call, file=self.process.stdin, flush=True)

    def __call__(self, *calls):
        for call in calls:
            self.send(call)
        return [int(self.process.stdout.readline()) for _ in calls]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "data")
    yield machine
    machine.disk.heal()
    machine.process.communicate(timeout=PATIENCE_S)


def test_a_fault_strikes_only_its_files_and_calls_and_only_while_it_lasts(machine):
    calls = "put(log, b'four', 0)", "append(log, b'four')", "reserve(log, 9)", "sync(log)"
    with machine.disk.fail("store"):
        assert machine(*calls) == [4, 4, 0, 0] and not machine.disk.struck()
    with machine.disk.fail("log", "write", errno.ENOSPC):
        assert machine(*calls) == [-errno.ENOSPC] * 3 + [0] and machine.disk.struck()
    with machine.disk.shorten():
        assert machine(*calls) == [2, 2, 0, 0]
    with machine.disk.fail(calls="sync", once=True):
        assert machine("sync(store)", "sync(log)", "sync(store)") == [-errno.EIO, 0, 0]
    with machine.disk.slow(0.05):
        started = time.monotonic()
        assert machine(*calls) == [4, 4, 0, 0] and time.monotonic() > started + 0.2


def test_a_hanging_write_lands_when_the_disk_returns(machine):
    with machine.disk.hang():
        machine.send("put(log, b'late', 0)")
        wait_until(machine.disk.struck, "it hangs")
        assert (machine.data / "log/file").read_bytes() == b""
    assert machine.process.stdout.readline() == "4\n"


def test_a_full_disk_takes_overwrites_and_what_fits(machine):
    machine("put(log, b'x', 0)", "reserve(log, 1 << 18)")
    machine.disk.fill(room_bytes=1 << 16)
    assert machine("put(store, bytes(1 << 17), 0)", "put(store, b'x', 1 << 16)",
                   "reserve(log, 1 << 19)", "put(log, bytes(1 << 18), 0)") == [
        1 << 16, -errno.ENOSPC, -errno.ENOSPC, 1 << 18]
    (machine.data / "log/file").unlink()
    assert machine("put(store, bytes(1 << 17), 0)") == [1 << 17]


def test_a_power_cut_takes_back_exactly_what_was_not_synced(machine):
    machine("put(log, b'a' * 1000, 0)", "sync(log)", "put(log, b'b' * 1000, 500)",
            "put(log, b'c' * 100, 450)", "put(store, b'kept', 0)", "sync(store)")
    (machine.data / "log/file").rename(machine.data / "log/renamed")
    assert machine.disk.lose_power() == 1100
    assert (machine.data / "log/renamed").read_bytes() == b"a" * 1000
    assert (machine.data / "store/file").read_bytes() == b"kept"


def test_a_power_cut_may_leave_each_sector_at_any_of_its_versions(machine):
    machine("put(log, b'a' * 51200, 0)", "sync(log)", "put(log, b'b' * 51200, 0)",
            "put(log, b'c' * 51200, 0)")
    machine.disk.lose_power(random.Random(1))
    contents = (machine.data / "log/file").read_bytes()
    assert {contents[start:start + 512] for start in range(0, 51200, 512)} == {
        letter * 512 for letter in (b"a", b"b", b"c")}
