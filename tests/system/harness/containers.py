"""Stands in for a container engine: runs a container's command line on a machine of a Site."""

import re
import shlex
import shutil

from .installed import Installation
from .programs import ROOT, program
from .waiting import PATIENCE_S


def image_user(image):
    """The ids that the Dockerfile gives to holdfast:VERSION or holdfast-shop:VERSION."""
    stage = image.split(":")[0].removeprefix("holdfast-")
    text = (ROOT / "packaging/container/Dockerfile").read_text()
    return tuple(map(int, re.search(rf"AS {stage}$.*?^USER (\d+):(\d+)", text,
                                    re.M | re.S).groups()))


def install_programs(directory):
    """Gives a prefix with the programs of both images."""
    prefix = Installation(directory).prefix
    for name in "shop", "shop-worker", "shop-recommender":
        shutil.copy(program(name), prefix / "bin")
    return prefix


class Container:
    """`mounts` has a path of ours, a path inside and whether it is read-only, for each."""

    def __init__(self, machine, prefix, command, user, variables, mounts):
        self.machine = machine
        self._command = command
        self._as_user = [
            "setpriv", f"--reuid={user[0]}", f"--regid={user[1]}", "--clear-groups",
            "--no-new-privs", "--bounding-set=-all", "env", "--chdir=/", "-i",
            "PATH=/usr/local/bin:/usr/bin", "LD_LIBRARY_PATH=/usr/local/lib",
            *(f"{name}={value}" for name, value in variables.items())]
        self._sources = [source for source, _, _ in mounts]
        self._options = ["--read-only"]
        for source, target, read_only in [(prefix, "/usr/local", True), *mounts]:
            point = machine.files / target[1:]
            (point if source.is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
            if source.is_file():
                point.touch()
            self._options.append(f"--bind{'-ro' if read_only else ''}={source}:{target}")
        self.start()

    def start(self):
        self._process = self.machine.start(*self._options, "--", *self._as_user, *self._command)

    def wait_success(self):
        assert self._process.wait(PATIENCE_S) == 0, self.machine.log.read_text()

    def stop(self):
        self.machine.terminate()
        self.wait_success()

    def private_keys(self):
        """The names of the files in its volumes that hold one."""
        return sorted(path.name for source in self._sources for path in (source, *source.rglob("*"))
                      if path.suffix == ".key")

    def execute(self, command):
        """Gives a CompletedProcess."""
        assert self._process.poll() is None, self.machine.log.read_text()
        return self.machine.attempt(shlex.join([*self._as_user, *command]))
