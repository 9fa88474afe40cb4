"""The group under test, with a faulty disk and clock under each member."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from harness import FakeClock, FaultyDisk, Group, wait_until

# Small enough that checkpoints and full copies happen all through a run.
SMALL_FILES = {"checkpoint_size": "256KiB", "log_retention": "256KiB"}
REQUEST_TIMEOUTS = ["2s", "300ms"]  # One is longer than an election, and one shorter.
TOOL_FAILED = 3
SET_ASIDE = "are set aside in"
REPAIR_TRIES, REPAIR_PAUSE_S = 100, 0.1


class Stage:
    def __init__(self, directory, settings):
        self.settings = settings
        self.group = Group(directory, settings.size, fronted=True, replication=settings.mode,
                           max_lag=f"{settings.max_lag_ms}ms", scrub_interval="2s",
                           **SMALL_FILES)
        self.primary = None  # When the group was last whole.
        self.guest = None  # A member beyond the group's own size.
        self.arriving = set()  # Those that join in this episode, and may not listen yet.
        self.bytes_taken_back = 0
        self._leaving = None
        self._wrong_clock = None
        self._damage = None, None
        self._may_exit = set()
        for number, member in enumerate(self.group):
            self._equip(member, number)

    def _equip(self, member, number):
        member.disk = FaultyDisk(member, power_cuts=True)
        member.clock = FakeClock(member)
        member.options["request_timeout"] = REQUEST_TIMEOUTS[number % len(REQUEST_TIMEOUTS)]

    def recover(self):
        """Starts what is stopped, and waits until the group is whole."""
        for member in self.group:
            if member.process is None:
                member.start(wait=False)
        for member in self.group:
            member.wait_listening()
        self.arriving.clear()
        if self._leaving:
            self._finish_removal()
        self._despite_repairs(self.group.wait_whole)
        self.primary = self._despite_repairs(self.group.primary)

    def epoch(self):
        return self._despite_repairs(lambda: max(member.status().epoch for member in self.group))

    def note_damage(self, member):
        self._damage = member, member and member.log().count(SET_ASIDE)

    def damaged(self):
        """The member whose files may hold damage that it has not noticed, if there is one."""
        member, repairs = self._damage
        return member if member and member.log().count(SET_ASIDE) == repairs else None

    def wipe(self, member, random):
        member.wipe()
        member.disk.write_back()
        self.note_damage(None)
        if self.guest or self.group.former:  # Its --members is out of date.
            member.options.update(members=None, advertise=self.group.address_of(member),
                                  join=random.choice(self.group.others(member)).address)

    def replace(self, old, random):
        through = random.choice(self.group.others(old))
        kind = {flag: old.options.get(flag) for flag in ("witness", "non_voting")}
        new = self.group.replace(old, through=through, start=False, **kind)
        self._forget_faults_of(old)
        self._welcome(new)
        if self.guest is old:
            self.guest = new

    def admit_guest(self, random, kind):
        self.guest = self.group.add(f"guest-{len(self.group.former)}", start=False,
                                    through=random.choice(self.group.members), **kind)
        self._welcome(self.guest)

    def see_guest_off(self):
        """Returns it, for the caller to have it removed. recover() makes sure of that."""
        self._leaving, self.guest = self.guest, None
        self.group.forget(self._leaving)
        self._forget_faults_of(self._leaving)
        return self._leaving

    def _welcome(self, member):
        self._equip(member, len(self.group.former))
        self.arriving.add(member)
        member.start(wait=False)

    def _forget_faults_of(self, member):
        if self._damage[0] is member:
            self.note_damage(None)
        if self._wrong_clock is member:
            self._wrong_clock = None

    def _finish_removal(self):
        member, self._leaving = self._leaving, None

        def is_removed():
            self.group.tool("member", "remove", member.id)  # It fails if that has been done.
            return member.process.poll() is not None

        wait_until(is_removed, f"{member} is removed, and exits")
        status = member.wait_exit()
        assert status == 0, f"{member} answered its removal with status {status}"

    def compare_members(self):
        """The check may be what finds the last damage. That member must then refill, and pass."""
        if self.damaged():
            wait_until(lambda: self.recover() or self.group.tool("check").returncode == 0,
                       "the damaged member passes `holdfast check`")
        result = self.group.tool("check")
        assert result.returncode == 0, f"holdfast check:\n{result.stdout}{result.stderr}"

    def _despite_repairs(self, action):
        """A member that notices its damage closes its connections, and starts again."""
        for _ in range(REPAIR_TRIES if self._damage[0] else 0):
            with contextlib.suppress(ConnectionError):
                return action()
            time.sleep(REPAIR_PAUSE_S)
        return action()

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
        return sum(member.log().count(text) for member in [*self.group, *self.group.former])

    def close(self):
        """Ends every member, and returns what was wrong with them."""
        for member in self.group:
            member.disk.heal()
        return self.group.close()
