"""Runs the commands of docs/runbook.md, each section's on the failure that it is about.

Only the names of the machines and the directory are changed, to those of a group on loopback.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE_S, Ledger, program, wait_until
from harness.manual import shell_blocks

SECTIONS = shell_blocks("docs/runbook.md")
SECRET = "the runbook's own secret"


class Operator:
    """Types a section's blocks of commands, one block at a time."""

    def __init__(self, group, title):
        self._group = group
        self.blocks = list(SECTIONS[title])

    def type_next(self):
        """Returns what the tool printed, and waits until any member started is in the group."""
        lines = self.blocks.pop(0).replace("\\\n", "").splitlines()
        return "".join(self._type(line) for line in lines if not line.startswith("#"))

    def _type(self, line):
        name, *words = shlex.split(line, comments=True)
        if name == "holdfast-server":
            self._serve(words)
            return ""
        assert name == "holdfast"
        result = subprocess.run(
            [program(name), *self._translate(words)], input="", capture_output=True, text=True,
            timeout=PATIENCE_S, check=False)
        assert result.returncode == 0 or "status" in words, f"{line}: {result.stderr}"
        return result.stdout

    def _translate(self, words):
        group = self._group
        variables = {
            "$group": ["--server", group.addresses, "--secret-file", group.secret_file],
            "$access": ["--secret-file", group.secret_file, "--no-client-auth"],
        }
        for word in words:
            if match := re.fullmatch(r"db-(\w)2?:7379", word):
                yield group[match[1]].address
            elif match := re.fullmatch(r"/var/lib/holdfast-(\w)", word):
                yield str(group[match[1]].data)
            else:
                yield from variables.get(word, [word])

    def _serve(self, words):
        member = self._group[words[words.index("--id") + 1]]
        member.arguments = lambda: list(self._translate(words))
        member.start()
        self._group.wait_whole()


@pytest.fixture
def follow(make_group):
    """follow(title, size) gives a group with data and its operator, who must type everything."""
    cases = []

    def begin(title, size=3, **options):
        group = make_group(size, secret=SECRET, no_client_auth=True, **options)
        ledger = Ledger(group)
        ledger.fill(group["a"], 100)
        group.wait_whole()
        cases.append((group, Operator(group, title), ledger))
        return cases[-1][:2]

    yield begin
    for group, operator, ledger in cases:
        assert operator.blocks == []
        ledger.fill(group.primary(), 50)
        ledger.assert_nothing_lost(group.primary())
        assert group.status()["advice"] is None


def test_every_section_with_commands_has_a_test():
    source = Path(__file__).read_text()
    assert [title for title, blocks in SECTIONS.items()
            if blocks and f'follow("{title}"' not in source] == []


def test_a_member_is_down(follow):
    group, operator = follow("A member is down")
    group["c"].kill()
    wait_until(lambda: group.status()["advice"], "c is missed")
    assert "member c is down" in operator.type_next()
    operator.type_next()


def test_a_disk_is_lost(follow):
    group, operator = follow("A disk is lost")
    group["c"].kill()
    shutil.rmtree(group["c"].data)
    operator.type_next()


def test_a_machine_is_replaced(follow):
    group, operator = follow("A machine is replaced")
    group.replace(group["c"], start=False)
    operator.type_next()


def test_a_member_has_a_new_address(follow):
    group, operator = follow("A member has a new address")
    group["c"].stop()
    group["c"].move()
    operator.type_next()


def test_adding_and_removing_members(follow):
    group, operator = follow("Adding and removing members")
    group.add(start=False)
    operator.type_next()
    assert "is removed" in operator.type_next()
    assert group["d"].wait_exit() == 0


def test_a_pairs_secondary_is_gone(follow):
    group, operator = follow("A pair's secondary is gone", 2)
    group.replace(group["b"], start=False)
    assert "the primary is a" in operator.type_next()
    operator.type_next()
    group.add(start=False)
    operator.type_next()
    assert group.status()["spare_members"] == 1


def test_a_majority_is_gone(follow):
    group, operator = follow("A majority is gone")
    group["a"].stop()
    group.admin("set", "missed-by-a", "value")
    group.kill()
    group["a"].start()
    assert "failover --force" in operator.type_next()
    assert "the primary is a" in operator.type_next()
    operator.type_next()
    assert " missed-by-a " in operator.type_next()


def test_the_primary_is_down_and_failover_is_manual(follow):
    group, operator = follow("The primary is down, and failover is manual")
    group.admin("failover-mode", "manual")
    group["a"].kill()
    assert "the primary is b" in operator.type_next()
    group.start()


def test_the_group_is_overloaded(follow):
    group, operator = follow("The group is overloaded", 1)
    assert "\nload         requests wait " in operator.type_next()
    operator.type_next()
    assert '"slack_ms":60000' in group.admin("space", "list", "--json")


def test_the_store_is_full(follow):
    group, operator = follow("The store is full", 1, max_data="1MB")
    pages = (f"pages:{number}" for number in range(100))
    assert any(group.tool("set", page, "x" * 100_000).returncode == 3 for page in pages)
    assert re.search(r"^data .* of 1MB \(9\d%\)$", operator.type_next(), re.M)
    operator.type_next()
    wait_until(lambda: group.tool("set", "precious", "x" * 100_000).returncode == 0, "it fits")


def test_a_backlog_grows(follow):
    group, operator = follow("A backlog grows", 1)
    group.admin("queue", "put", "orders", "tea", "pears")
    assert re.search(r"^ready +2$.*^leased +0$", operator.type_next(), re.M | re.S)
    assert re.search(r"^max-size +1GB$", operator.type_next(), re.M)


def test_a_queue_has_dead_letters(follow):
    group, operator = follow("A queue has dead letters", 1)
    group.admin("queue", "config", "orders", "--max-attempts", "1")
    group.admin("queue", "put", "orders", "tea", "pears", "figs")
    for line in group.admin("queue", "take", "orders", "--count", "3").splitlines():
        group.admin("queue", "nack", "orders", line.split()[0])
    assert operator.type_next().split()[2::3] == ["tea", "pears", "figs"]
    assert (operator.type_next(), operator.type_next()) == ("1\n", "2\n")
    assert group.admin("queue", "take", "orders").endswith(" 1 tea\n")
