"""One holdfast-server process, and what a test may do to it."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from .native import NativeClient, pb
from .programs import BUG_MARKS, program
from .resp import RespClient
from .threads import describe_threads
from .waiting import PATIENCE_S, wait_until
from .wire import HOST, Connection, Port


class Member:
    """`program`, `options` and `environment` may be changed; they apply from the next start()."""

    def __init__(self, group, member_id, name=None):
        name = name or member_id
        self.id = member_id
        self.host = HOST
        self._reservations = [Port()]
        self.port = self._reservations[0].number
        self.address = self._reservations[0].address
        self.data = group.directory / name
        self.options = {"id": member_id, "data": self.data, "listen": self.address}
        self.environment = {}
        self.program = "holdfast-server"  # Of the build, unless it is an absolute path.
        self.exit_hooks = []  # Each is called with the pid of a process that has ended.
        self.process = None
        self.frozen = False
        self._group = group
        self._log = group.directory / f"{name}.log"
        self._log.touch()
        self._final_log = None

    def __repr__(self):
        return f"member {self.id}"

    @property
    def awake(self):
        return self.process is not None and not self.frozen

    def arguments(self, **changes):
        """The command line: max_lag="1s" is --max-lag 1s, True a bare flag, and None no flag."""
        words = []
        for name, value in {**self.options, **changes}.items():
            flag = "--" + name.replace("_", "-")
            if value is True:
                words.append(flag)
            elif value is not None:
                words += [flag, str(value)]
        return words

    def start(self, wait=True):
        """Starts the process, and waits until it listens."""
        assert self.process is None, f"{self} is running"
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [program(self.program), *self.arguments()], stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, env={**os.environ, **self.environment})
        if wait:
            self.wait_listening()

    def wait_listening(self):
        def listens():
            self.assert_alive()
            try:
                Connection(self.port, host=self.host).close()
            except ConnectionError:
                return False
            return True

        wait_until(listens, f"{self} listens")

    def assert_alive(self):
        status = self.process.poll()
        assert status is None, f"{self} ended by itself, with status {status}"

    def wait_exit(self):
        """Waits for an end that the test expects, and returns the exit status."""
        try:
            status = self.process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self} did not end within {PATIENCE_S} s. Its threads:\n"
                                 + describe_threads(self.process.pid)) from None
        for hook in self.exit_hooks:
            hook(self.process.pid)
        self.process, self.frozen = None, False
        return status

    def stop(self, how=signal.SIGTERM):
        """A clean stop."""
        self.assert_alive()
        self.process.send_signal(how)
        # A stray SIGCONT discards the SIGSTOP that LeakSanitizer waits for as the process exits.
        if self.frozen:
            self.thaw()
        status = self.wait_exit()
        assert status == 0, f"{self} answered {how.name} with status {status}"

    def reload(self, news):
        """Sends SIGHUP, and waits until the log has one more line with `news` in it."""
        before = self.log().count(news)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log().count(news) > before, f"{self} says {news}")

    def kill(self):
        self.assert_alive()
        self.process.kill()
        self.wait_exit()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.frozen = True

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.frozen = False

    def reserve_port(self, host=HOST):
        """A Port that lasts as long as the member."""
        self._reservations.append(port := Port(host))
        return port

    def move(self, host=HOST):
        """Gives it another port from the next start(). The old one stays dead."""
        port = self.reserve_port(host)
        self.host, self.port, self.address = host, port.number, port.address
        self.options["listen"] = self.address

    def wipe(self):
        """Kills the member if it runs, and removes its data directory."""
        if self.process is not None:
            self.kill()
        shutil.rmtree(self.data)

    def resp(self, login=True, timeout_s=PATIENCE_S):
        """A new connection, logged in with the group's password if it has one."""
        client = RespClient(self.port, timeout_s, self.host, self._group.tls)
        if login and self._group.password:
            client.call("AUTH", self._group.password)
        return client

    def native(self, login=True, timeout_s=PATIENCE_S):
        """A new connection, logged in with whatever the group has."""
        client = NativeClient(self.port, timeout_s, host=self.host, tls=self._group.tls)
        if login and (self._group.password or self._group.secret):
            client.login(self._group.password, self._group.secret)
        return client

    def status(self):
        """The group as this member sees it: a Status of client.proto."""
        self.assert_alive()
        with self.native() as client:
            return client.request(get_status=pb.GetStatus()).status

    def log(self):
        """Everything that the member has printed, in all its runs."""
        if self._final_log is not None:
            return self._final_log
        return self._log.read_text(errors="backslashreplace")

    def memory_bytes(self):
        """Resident memory that no file backs."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def close(self):
        """Ends the member for good, and returns what was wrong with it."""
        problems = []
        if self.process is not None:
            try:
                self.stop()
            except AssertionError as problem:
                problems.append(str(problem))
        if self.process is not None:
            self.process.kill()
            self.wait_exit()
        for reservation in self._reservations:
            reservation.close()
        self._final_log = self.log()
        return problems + [f"{self}: {line}" for line in self._final_log.splitlines()
                           if any(mark in line for mark in BUG_MARKS)]
