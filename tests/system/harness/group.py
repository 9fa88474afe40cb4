"""A group of real members on loopback."""

import itertools
import json
import shutil
import string
from contextlib import contextmanager

from .front import Front
from .member import Member
from .native import NativeError, pb
from .programs import run_program
from .relay import Relay
from .waiting import wait_until


class Group:
    """Members a, b, c..., which group["a"] and iteration give.

    `secret` and `password` are texts, which are put in `secret_file` and `password_file`. With
    `relayed`, members reach each other through relays, so that isolate() can cut them off;
    `fronted` does the same in a way that also works for members that are added later. Any
    other option is a flag for every member, as in replication="async" or no_client_auth=True.
    """

    def __init__(self, directory, size, *, secret=None, password=None, relayed=False,
                 fronted=False, tls=None, **options):
        directory.mkdir()
        self.directory = directory
        self.tls = tls  # An SSLContext for the harness's own clients.
        self.secret, self.secret_file = secret, self._write_line("secret", secret)
        self.password, self.password_file = password, self._write_line("password", password)
        self.members = [Member(self, member_id) for member_id in string.ascii_lowercase[:size]]
        pairs = itertools.permutations(self.members, 2) if relayed else []
        self.relays = {(source, target): Relay(target.port) for source, target in pairs}
        self.former = []  # Members that were removed or replaced.
        self._is_founded = False
        self._fronted, self._fronts = fronted, {}
        self._options = {"secret_file": self.secret_file,
                         "client_password_file": self.password_file, **options}
        for member in self:
            self._add_front(member)
        for member in self:
            member.options.update({"members": self._members_flag(member), **self._options})

    def __iter__(self):
        return iter(self.members)

    def __getitem__(self, member_id):
        return {member.id: member for member in self}[member_id]

    @property
    def addresses(self):
        """As the tool's --server takes them."""
        return ",".join(member.address for member in self)

    def address_of(self, member):
        """Where the other members reach it, unless the group is `relayed`."""
        return self._fronts.get(member, member).address

    def others(self, member):
        return [other for other in self if other is not member]

    def start(self):
        """Starts the members that are not running, and waits until the group is whole."""
        stopped = [member for member in self if member.process is None]
        for member in stopped:
            member.start(wait=False)
        for member in stopped:
            member.wait_listening()
        self.wait_whole()
        if not self._is_founded:
            self._is_founded = True
            wait_until(lambda: all((member.data / "members").exists() for member in stopped),
                       "the founders have saved their addresses")

    def add(self, member_id=None, *, through=None, start=True, **options):
        """A new member, which joins through any that is awake. Waits until the group is whole."""
        everybody = self.members + self.former
        member_id = member_id or next(letter for letter in string.ascii_lowercase
                                      if all(member.id != letter for member in everybody))
        through = through or next((member for member in self if member.awake), self.members[0])
        member = Member(self, member_id, f"{member_id}-{len(everybody)}")
        self.members.append(member)
        self._add_front(member)
        member.options.update({**self._options, "members": None, "join": through.address})
        if self._fronted:
            member.options["advertise"] = self._fronts[member].address
        member.options.update(options)
        if start:
            member.start()
            self.wait_whole()
        return member

    def remove(self, member):
        """Removes a member with the tool and, if it is awake, waits until it has exited."""
        self.admin("--timeout", "20s", "member", "remove", member.id)
        if member.awake:
            assert member.wait_exit() == 0
        self.forget(member)
        self.wait_whole()

    def replace(self, member, **options):
        """Kills a member for good, and gives a new one with its id. The options are add()'s."""
        if member.process is not None:
            member.kill()
        self.forget(member)
        return self.add(member.id, **options)

    def forget(self, member):
        """Takes a member off the harness's list, and tells the group nothing."""
        self.members.remove(member)
        self.former.append(member)

    def stop(self):
        for member in self:
            if member.process is not None:
                member.stop()

    def kill(self):
        """Kills every member at the same moment: none sees another die."""
        running = [member for member in self if member.process is not None]
        for member in running:
            member.freeze()
        for member in running:
            member.kill()

    def isolate(self, member):
        """Cuts a member off from the others. Clients still reach it."""
        for other in self.others(member):
            self.cut(member, other)

    def cut(self, one, other, both_ways=True):
        """Holds up what `one` sends to `other`, whichever of them dialled."""
        self.relays[one, other].cut(back=both_ways)
        self.relays[other, one].cut(forth=both_ways)

    def heal(self):
        for relay in self.relays.values():
            relay.heal()

    def primary(self, among=None):
        """Waits until a member that is awake is the primary and serves, and returns it."""
        def find():
            return next((member for member in among or self if _serves_as_primary(member)), None)

        return wait_until(_patiently(find), "there is a primary")

    def secondaries(self):
        """The members that are awake, less the primary."""
        return [member for member in self.others(self.primary()) if member.awake]

    def wait_whole(self):
        """Waits until every member that is awake has its place, and all that was committed before.

        In a pair, that includes the secondary's tie-break.
        """
        committed = wait_until(_patiently(lambda: self.primary().status()),
                               "the primary answers").commit_index
        wait_until(_patiently(lambda: self._is_whole(committed)),
                   "every member has caught up and has a vote")

    def tool(self, *arguments, server=None, **options):
        """Runs `holdfast`, with the group's secret, on one member or on the list of all.

        Returns a CompletedProcess. The options are those of subprocess.run().
        """
        return run_program("holdfast", "--server", server.address if server else self.addresses,
                           *(["--secret-file", self.secret_file] if self.secret else []),
                           *(["--tls-ca-file", self._options["tls_ca_file"]] if self.tls else []),
                           *arguments, **options)

    def admin(self, *arguments):
        """Runs `holdfast`, which must succeed, and returns what it printed."""
        result = self.tool(*arguments)
        assert result.returncode == 0, f"holdfast {arguments}: {result.stderr}"
        return result.stdout

    def switch_to(self, member):
        """Makes a member the primary with the tool, unless it is already."""
        if self.primary() is not member:
            self.admin("failover", "--to", member.id)
        assert self.primary() is member

    def status(self):
        """What `holdfast status --json` says."""
        return json.loads(self.admin("status", "--json"))

    def close(self):
        """Ends every member, and returns what was wrong with them."""
        problems = [problem for member in self.members + self.former
                    for problem in member.close()]
        for relay in [*self.relays.values(), *self._fronts.values()]:
            relay.close()
        return problems

    def _write_line(self, name, text):
        if text is None:
            return None
        path = self.directory / name
        path.touch(mode=0o600)
        path.write_text(text + "\n")
        return path

    def _add_front(self, member):
        if not self._fronted:
            return
        self._fronts[member] = Front(member.port)
        for other in set(self.others(member)) & set(self._fronts):
            self.relays[other, member] = self._fronts[member].ways[other.id]
            self.relays[member, other] = self._fronts[other].ways[member.id]

    def _members_flag(self, source):
        def way_to(target):
            return self._fronts.get(target) or self.relays.get((source, target), target)

        return ",".join(f"{target.id}={way_to(target).address}" for target in self)

    def _is_whole(self, committed):
        primary = self.primary()
        status = primary.status()
        placed = [row for row in status.members
                  if row.role not in (pb.MemberStatus.ROLE_DOWN, pb.MemberStatus.ROLE_JOINING)]
        voters = [row for row in status.members if row.votes]
        if len(voters) == 2 and all(row in placed for row in voters) and (
                status.degraded or status.tie_break in ("", primary.id)):
            return False
        voting = {row.id for row in placed}
        views = [member.status() for member in self if member.awake]
        return all(view.answered_by in voting and view.primary == primary.id
                   and view.commit_index >= committed for view in views)


def _patiently(condition):
    """A member that gives up its data closes its port for a moment."""
    def attempt():
        try:
            return condition()
        except ConnectionError:
            return None

    return attempt


def _serves_as_primary(member):
    if not member.awake or member.status().primary != member.id:
        return False
    try:
        with member.native() as client:
            client.call("PTTL", "any key", timeout_ms=200)
    except NativeError as error:
        if error.code not in (pb.CODE_UNAVAILABLE, pb.CODE_REFUSED):  # It may be shedding.
            raise
        return False
    return member.status().primary == member.id


@contextmanager
def running_group(directory, size, **options):
    """A started group for several tests to share. Afterwards every member must have ended well."""
    group = Group(directory / "group", size, **options)
    try:
        group.start()
        yield group
    finally:
        problems = group.close()
        shutil.rmtree(directory)
    assert not problems
