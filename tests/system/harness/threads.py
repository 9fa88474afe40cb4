"""What the threads of a stuck process are doing."""

import subprocess
from pathlib import Path

from .waiting import PATIENCE_S


def describe_threads(pid):
    """Each thread's name, state, wait channel and kernel stack, and then its own stack by gdb.

    What this machine will not show is replaced by the reason.
    """
    lines = []
    for task in sorted(Path(f"/proc/{pid}/task").glob("*")):
        state = _read(task / "stat").rpartition(") ")[2][:1]
        lines.append(f"thread {task.name} '{_read(task / 'comm')}': state {state}, "
                     f"wchan {_read(task / 'wchan')}")
        lines += [f"    {frame}" for frame in _read(task / "stack").splitlines()]
    return "\n".join([*lines, _backtraces(pid)])


def _read(path):
    try:
        return path.read_text().strip()
    except OSError as error:
        return f"({path.name}: {error.strerror})"


def _backtraces(pid):
    try:
        return subprocess.run(
            ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p", str(pid),
             "-ex", "thread apply all backtrace"], stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE_S).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"(gdb: {error})"
