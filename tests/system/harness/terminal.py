"""What the tool shows a person while it works."""

import contextlib
import os
import pty
import subprocess

from .programs import program
from .waiting import PATIENCE_S


def on_terminal(group, *arguments):
    """Runs `holdfast`, which must succeed, and returns what it wrote to standard error."""
    screen, terminal = pty.openpty()
    with subprocess.Popen([program("holdfast"), "--server", group.addresses, *arguments],
                          stdout=subprocess.DEVNULL, stderr=terminal) as tool:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
            while more := file.read(4096):  # A terminal that is closed gives an error.
                shown += more
        assert tool.wait(PATIENCE_S) == 0, shown
    return shown.decode()
