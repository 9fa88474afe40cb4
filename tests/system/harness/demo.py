"""scripts/run and scripts/shop, as a newcomer runs them."""

import contextlib
import os
import signal
import subprocess

import pytest

from .programs import BUILD, ROOT
from .waiting import PATIENCE_S, wait_until
from .wire import Port


class Demo:
    """A script, in a process group of its own as it would be in a terminal."""

    def __init__(self, directory, script="scripts/run", options=()):
        self.ports = [Port() for _ in range(3)]
        self._command = [ROOT / script, *options]
        self._directory = directory
        self._output = directory / "output"
        self.process = None

    def start(self):
        ports = ",".join(str(port.number) for port in self.ports)
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [*self._command, "--ports", ports, "--data", self._directory / "my data"],
                env={**os.environ, "HOLDFAST_BUILD": str(BUILD)}, cwd=ROOT, stdout=output,
                stderr=output, stdin=subprocess.DEVNULL, process_group=0,
                # A shell ignores SIGINT in a background job, which the tests may be part of.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def output(self):
        return self._output.read_text()

    def wait_for(self, text):
        def has_said():
            assert self.process.poll() is None, self.output()
            return text in self.output()

        wait_until(has_said, f"the script says {text!r}")

    def suggestions(self):
        self.wait_for("Ctrl-C")
        return [line.strip() for line in self.output().splitlines() if line.startswith("     ")]

    def assert_ends(self, status):
        assert self.process.wait(PATIENCE_S) == status, self.output()
        with pytest.raises(ProcessLookupError):
            os.killpg(self.process.pid, 0)
        self.process = None

    def close(self):
        if self.process is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for port in self.ports:
            port.close()


def type_in(line):
    result = subprocess.run(["bash", "-c", line], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, f"{line}: {result.stderr}"
    return result.stdout
