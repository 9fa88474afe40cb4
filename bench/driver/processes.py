"""Child processes that cannot outlive the benchmark, and waiting for things to happen."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

Watcher = Callable[[], bool]
WATCH_INTERVAL_S = 0.25

# Covers the one case that no cleanup of ours can: the driver itself is killed outright.
_DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


class BenchError(Exception):
    """Something could not be measured. The message says why."""


def unwatched() -> bool:
    return False


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _name(command: Sequence[str | Path]) -> str:
    return " ".join(map(str, command))


def _outcome(command: Sequence[str | Path], status: int, printed: str, warnings: str) -> str:
    if status != 0:
        raise BenchError(f"`{_name(command)}` failed: {warnings.strip() or status}")
    sys.stderr.write(warnings)
    return printed


def run(command: Sequence[str | Path], timeout_s: float | None = 30, stdin: str = "") -> str:
    """Returns what the command printed. Its warnings are passed on."""
    try:
        done = subprocess.run([*_DIE_WITH_PARENT, *command], input=stdin, capture_output=True,
                              text=True, errors="replace", timeout=timeout_s)
    except subprocess.TimeoutExpired:
        raise BenchError(f"`{_name(command)}` did not end in {timeout_s} s") from None
    return _outcome(command, done.returncode, done.stdout, done.stderr)


def run_watched(command: Sequence[str | Path], watch: Watcher) -> str:
    """As run(), with no time limit. Once `watch` gives true, the command gets SIGUSR1."""
    with subprocess.Popen([*_DIE_WITH_PARENT, *command], stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          errors="replace") as child:
        try:
            while True:
                try:
                    printed, warnings = child.communicate(timeout=WATCH_INTERVAL_S)
                    return _outcome(command, child.returncode, printed, warnings)
                except subprocess.TimeoutExpired:
                    if watch():
                        child.send_signal(signal.SIGUSR1)
                        watch = unwatched
        finally:
            child.kill()


def wait_for(what: str, attempt: Callable[[], T | None], timeout_s: float = 30,
             interval_s: float = 0.05) -> T:
    """Repeats `attempt` until it gives something true. An error counts as "not yet"."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            result, cause = attempt(), ""
            if result:
                return result
        except (BenchError, OSError) as error:
            cause = f": {error}"
        if time.monotonic() > deadline:
            raise BenchError(f"waited {timeout_s:g} s for {what}{cause}")
        time.sleep(interval_s)


class Process:
    """A server. Signals go to its process group, so that they reach what it has forked."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.command, self.log = command, log
        with log.open("ab") as output:
            self._child = subprocess.Popen([*_DIE_WITH_PARENT, *command], stdin=subprocess.DEVNULL,
                                           stdout=output, stderr=output, process_group=0)
        self.pid = self._child.pid
        self._killed = False

    def freeze(self) -> None:
        """Returns once every thread has stopped."""
        os.killpg(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self) -> None:
        os.killpg(self.pid, signal.SIGCONT)

    def kill(self) -> None:
        # Nothing else reaps the child, so until then its id cannot have been reused.
        if not self._killed:
            self._killed = True
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()

    def has_ended(self) -> bool:
        return self._killed or bool(
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def crash(self) -> str | None:
        """If it has ended by itself, says so, with its last words."""
        if self._killed or not self.has_ended():
            return None
        last_lines = self.log.read_text(errors="replace").splitlines()[-3:]
        return f"{self.log.stem} ended: {' / '.join(last_lines)}"

    def cpu_s(self) -> float:
        """User and system time so far, with that of the children that it has reaped."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def own_memory_mib(self) -> float:
        """What is resident, less mapped files, whose pages the kernel may take back."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        if not (found := re.search(r"^RssAnon:\s*(\d+) kB", status, re.MULTILINE)):
            raise BenchError(f"{self.log.stem} has ended")
        return int(found[1]) / 1024

    def private_mib(self) -> float:
        """Its own memory, and the pages of a forked child that the two no longer share."""
        total_kib = 0
        for child in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split():
            with suppress(OSError):  # It has just ended.
                pages = Path(f"/proc/{child}/smaps_rollup").read_text()
                total_kib += sum(map(int, re.findall(r"Private_Dirty:\s*(\d+) kB", pages)))
        return self.own_memory_mib() + total_kib / 1024
