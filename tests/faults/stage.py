"""The group under test, with a faulty disk and clock under each member."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from harness import FakeClock, FaultyDisk, Group

# Small enough that checkpoints and full copies happen all through a run.
SMALL_FILES = {"checkpoint_size": "256KiB", "log_retention": "256KiB"}
REQUEST_TIMEOUTS = ["2s", "300ms"]  # One is longer than an election, and one shorter.
TOOL_FAILED = 3


class Stage:
    def __init__(self, directory, settings):
        self.settings = settings
        self.group = Group(directory, settings.size, relayed=True, replication=settings.mode,
                           max_lag=f"{settings.max_lag_ms}ms", **SMALL_FILES)
        self.primary = None  # When the group was last whole.
        self.bytes_taken_back = 0
        self._wrong_clock = None
        self._may_exit = set()
        for number, member in enumerate(self.group):
            self.equip(member, number)

    def equip(self, member, number):
        member.disk = FaultyDisk(member, power_cuts=True)
        member.clock = FakeClock(member)
        member.options["request_timeout"] = REQUEST_TIMEOUTS[number % len(REQUEST_TIMEOUTS)]

    def recover(self):
        """Starts what is stopped, and waits until the group is whole."""
        self.group.start()
        self.primary = self.group.primary()

    def epoch(self):
        return max(member.status().epoch for member in self.group)

    def lose_power(self, member, random):
        self.bytes_taken_back += member.disk.lose_power(random.choice([None, random]))

    def pass_wrong_clock_to(self, member):
        """Sets the clock right that is wrong now. Call it before any other fault of an episode."""
        if previous := self._wrong_clock:
            previous.clock.set_wall(0)
            if previous.clock.rate != 1:
                previous.clock.set_rate(1)
                previous.kill()
                previous.start()
        self._wrong_clock = member

    @contextlib.contextmanager
    def asking(self, *arguments):
        """Runs the tool meanwhile. It may fail, but only as a request that could not be met."""
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(self.group.tool, *arguments, "--timeout", "1s")
            yield
        result = run.result()
        assert result.returncode in (0, TOOL_FAILED), f"holdfast {arguments}: {result.stderr}"

    @contextlib.contextmanager
    def allowing_exit(self, member):
        """For a fault at which a member may stop itself. It is left stopped in any case."""
        self._may_exit.add(member)
        yield
        if member.process and not self.reap(member):
            member.process.kill()
            member.wait_exit()
        self._may_exit.remove(member)

    def reap(self, member):
        """Whether the member has ended by itself, which it may only as allowing_exit() says."""
        if member in self._may_exit and member.process.poll() == 1:
            member.wait_exit()
            return True
        if member not in self._may_exit or member.process.returncode is not None:
            member.assert_alive()
        return False

    def count_in_logs(self, text):
        return sum(member.log().count(text) for member in self.group)

    def close(self):
        """Ends every member, and returns what was wrong with them."""
        for member in self.group:
            member.disk.heal()
        return self.group.close()
