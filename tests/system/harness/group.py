"""A group of real members on loopback."""

import itertools
import json
import string

from .member import Member
from .native import NativeError, pb
from .programs import run_program
from .relay import Relay
from .waiting import wait_until


class Group:
    """Members a, b, c..., which group["a"] and iteration give.

    `secret` and `password` are texts, which are put in `secret_file` and `password_file`. With
    `relayed`, members reach each other through relays, so that isolate() can cut them off. Any
    other option is a flag for every member, as in replication="async" or no_client_auth=True.
    """

    def __init__(self, directory, size, *, secret=None, password=None, relayed=False, **options):
        directory.mkdir()
        self.directory = directory
        self.secret, self.secret_file = secret, self._write_line("secret", secret)
        self.password, self.password_file = password, self._write_line("password", password)
        self.members = [Member(self, member_id) for member_id in string.ascii_lowercase[:size]]
        pairs = itertools.permutations(self.members, 2) if relayed else []
        self.relays = {(source, target): Relay(target.port) for source, target in pairs}
        for member in self:
            member.options.update(members=self._members_flag(member), secret_file=self.secret_file,
                                  client_password_file=self.password_file)
            member.options.update(options)

    def __iter__(self):
        return iter(self.members)

    def __getitem__(self, member_id):
        return {member.id: member for member in self}[member_id]

    @property
    def addresses(self):
        """As the tool's --server takes them."""
        return ",".join(member.address for member in self)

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

        return wait_until(find, "there is a primary")

    def secondaries(self):
        """The members that are awake, less the primary."""
        return [member for member in self.others(self.primary()) if member.awake]

    def wait_whole(self):
        """Waits until every member that is awake has a vote, and all that was committed before."""
        committed = self.primary().status().commit_index
        wait_until(lambda: self._is_whole(committed), "every member has caught up and has a vote")

    def tool(self, *arguments, server=None, **options):
        """Runs `holdfast`, with the group's secret, on one member or on the list of all.

        Returns a CompletedProcess. The options are those of subprocess.run().
        """
        return run_program("holdfast", "--server", server.address if server else self.addresses,
                           *(["--secret-file", self.secret_file] if self.secret else []),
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
        problems = [problem for member in self for problem in member.close()]
        for relay in self.relays.values():
            relay.close()
        return problems

    def _write_line(self, name, text):
        if text is None:
            return None
        path = self.directory / name
        path.touch(mode=0o600)
        path.write_text(text + "\n")
        return path

    def _members_flag(self, source):
        return ",".join(f"{target.id}={self.relays.get((source, target), target).address}"
                        for target in self)

    def _is_whole(self, committed):
        primary = self.primary()
        voting = {row.id for row in primary.status().members
                  if row.role in (pb.MemberStatus.ROLE_PRIMARY, pb.MemberStatus.ROLE_SECONDARY)}
        views = [member.status() for member in self if member.awake]
        return all(view.answered_by in voting and view.primary == primary.id
                   and view.commit_index >= committed for view in views)


def _serves_as_primary(member):
    if not member.awake or member.status().primary != member.id:
        return False
    try:
        with member.native() as client:
            client.call("PTTL", "any key", timeout_ms=200)
    except NativeError as error:
        if error.code != pb.CODE_UNAVAILABLE:
            raise
        return False
    return member.status().primary == member.id
