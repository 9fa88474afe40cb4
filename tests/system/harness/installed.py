"""The build as `cmake --install` leaves it, and compiling against that alone."""

import os
import shlex
import subprocess

from .programs import BUILD
from .waiting import PATIENCE_S

WARNINGS = ["-Wall", "-Wextra", "-Werror"]


class Installation:
    """It is installed in one place and then moved, so whatever names its prefix is caught."""

    def __init__(self, directory):
        self.prefix = directory / "moved"
        self.environment = dict(os.environ)
        self.run("cmake", "--install", BUILD, "--prefix", directory / "installed")
        (directory / "installed").rename(self.prefix)

        (package,) = self.prefix.glob("**/pkgconfig/holdfast.pc")
        self.lib = package.parents[1]
        self.environment["PKG_CONFIG_PATH"] = str(package.parent)
        sanitized = "HOLDFAST_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
        self.sanitizer_flags = ["-fsanitize=address,undefined"] if sanitized else []

    def attempt(self, *command, env=None, **options):
        """Returns a CompletedProcess, with both outputs in `stdout`."""
        return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=4 * PATIENCE_S,
                              env={**self.environment, **(env or {})}, **options)

    def run(self, *command, **options):
        """Runs a command that must succeed, and returns what it printed."""
        result = self.attempt(*command, **options)
        assert result.returncode == 0, f"{command}: {result.stdout}"
        return result.stdout

    def pkg_config(self, *arguments):
        return shlex.split(self.run("pkg-config", *arguments))

    def compile(self, compiler, *arguments, **options):
        self.run(compiler, *WARNINGS, *self.sanitizer_flags, *arguments, **options)
