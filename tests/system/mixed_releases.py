"""Groups in which some members run an older release. scripts/roll runs it, and CI does not."""

import hashlib
import os
from pathlib import Path

import pytest

from harness import Ledger, Load, RespError, everything, run_program, wait_until
from harness.library import puppets, url_of
from test_older_members import NEWER_WRITES
from test_refill import SHORT_LOG, VALUE_SIZE, full_copies, outgrow_the_log
from test_upgrade import Counter

OLDER = Path(os.environ["HOLDFAST_OLDER"])
OLD, NEW = OLDER / "holdfast-server", "holdfast-server"
SECRET = "the-secret-of-the-group"


def run_as(group, member, release):
    if member.process is not None:
        member.stop()
    member.program = release
    group.start()


@pytest.fixture
def make_old_group(make_group):
    def make(*size, **options):
        group = make_group(*size, start=False, **options)
        for member in group:
            member.program = OLD
        group.start()
        return group

    return make


class Sample:
    """Some of every kind of data that version 3 of the peer protocol has."""

    def __init__(self, client):
        call = client.call
        call("CONFIG", "SET", "notify-keyspace-events", "Ex")
        call("SCRIPT", "LOAD", "return 'flushed'")
        call("SCRIPT", "FLUSH")
        call("SCRIPT", "LOAD", everything.SCRIPT)
        client.pipeline([("SELECT", 15), ("SET", "gone", 1), ("FLUSHDB",), ("SET", "far", "away"),
                         ("SELECT", 0)])
        call("MSET", *[word for pair in everything.STRINGS.items() for word in pair])
        for key, fields in everything.HASHES.items():
            call("HSET", key, *[word for pair in fields.items() for word in pair])
        for key, members in everything.SETS.items():
            call("SADD", key, *members)
        call("PEXPIREAT", "timed", everything.DEADLINE_MS)
        self._sessions = [call("SESSION.CREATE", "USER", "ada", "FIELDS", "cart", "t" * size)
                          for size in (3, 5000, 1, 1)]
        call("SESSION.END", self._sessions[2])
        self._sessions.append(call("SESSION.ROTATE", self._sessions[3], "GRACE", 600000))
        self._token = call("LOCK.ACQUIRE", "lock", 600000)
        self._first = self._read(client)

    def assert_kept(self, member):
        with member.resp() as client:
            assert self._read(client) == self._first

    def _read(self, client):
        call = client.call
        sessions = [call("SESSION.GET", each, "NOTOUCH") for each in self._sessions]
        return [
            [call("HF.GET", key)[:2] for key in everything.STRINGS],
            [everything.pairs(call("HGETALL", key)) for key in everything.HASHES],
            [set(call("SMEMBERS", key)) for key in everything.SETS],
            call("PEXPIRETIME", "timed") // 60000,
            client.pipeline([("SELECT", 15), ("KEYS", "*"), ("SELECT", 0)]),
            call("CONFIG", "GET", "notify-keyspace-events"),
            call("EVALSHA", hashlib.sha1(everything.SCRIPT.encode()).hexdigest(), 0),
            [each and everything.pairs(each)[b"fields"] for each in sessions],
            len(call("SESSION.LIST", "ada")),
            call("SESSION.EVENTS", "COUNT", 6),
            call("LOCK.CHECK", "lock", self._token),
        ]


def test_a_roll_there_and_back_under_load_costs_either_library_no_error(make_old_group, mode):
    group = make_old_group(replication=mode, secret=SECRET, password="sesame")
    sample, ledger = Sample(group.primary().resp()), Ledger(group)
    with puppets() as connect:
        clients = [connect(api, url_of(*group, password="sesame"), *library)
                   for api in ("blocking", "async") for library in ([], [OLDER / "client_puppet"])]
        counters = [Counter(client, f"counter{number}") for number, client in enumerate(clients)]
        with Load(counters) as load, ledger.load():
            for release in NEW, OLD:
                for member in group:
                    run_as(group, member, release)
                    for leader in group:
                        group.switch_to(leader)
                        load.advance()
                        for other in group:
                            sample.assert_kept(other)
                    group.admin("check")
    ledger.assert_nothing_lost(group.primary())


@pytest.mark.parametrize("giver, taker", [(NEW, OLD), (OLD, NEW)], ids=["to-old", "to-new"])
def test_a_full_copy_goes_from_either_release_to_the_other(make_group, giver, taker):
    group = make_group(start=False, request_timeout="20s", **SHORT_LOG)
    for member in group:
        member.program = giver
    group.start()
    sample, ledger = Sample(group.primary().resp()), Ledger(group, VALUE_SIZE)
    outgrow_the_log(group, ledger)
    wiped = group.secondaries()[0]
    wiped.wipe()
    run_as(group, wiped, taker)
    assert full_copies(wiped) == 1
    group.switch_to(wiped)
    sample.assert_kept(wiped)
    ledger.assert_nothing_lost(wiped)


def test_the_older_tool_works_a_group_of_this_release(make_group):
    group = make_group(secret=SECRET, password="sesame")
    group.primary().resp().call("QUEUE.PUT", "mail", "tea")

    def tool(*words):
        result = run_program(OLDER / "holdfast", "--server", group.addresses, "--secret-file",
                             group.secret_file, *words)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    tool("set", "count", 1, "--ttl", "1h")
    assert [tool("incr", "count"), tool("get", "count"), tool("scan")] == ["2", "2", "count"]
    session = tool("session", "create", "--user", "ada")
    tool("session", "set", session, "cart=tea")
    assert tool("session", "get", session, "cart") == "tea"
    tool("lock", "release", "lock", tool("lock", "acquire", "lock", "--lease", "1m"))
    heir = group.secondaries()[0]
    tool("failover", "--to", heir.id)
    assert group.primary() is heir
    tool("replication", "async")
    assert "async" in tool("status")
    assert "every member holds the same data" in tool("check")


# The rest is about what came with version 4.

def use(member, words):
    with member.native() as client:
        return client.pipeline([words])[0]


def test_nothing_newer_is_stored_until_the_last_member_is_upgraded(make_old_group, tmp_path):
    group = make_old_group(secret=SECRET, password="sesame", max_data="1MiB")
    first, second, last = group
    for member in first, second:
        run_as(group, member, NEW)
    with first.resp() as client:
        group.switch_to(last)
        assert "unknown command" in str(client.pipeline([("QUEUE.PUT", "mail", "tea")])[0])
        group.switch_to(second)
        guests = client.pipeline([("SESSION.CREATE", "FIELDS", "cart", "t" * 50000)] * 30)
        assert isinstance(guests[-1], RespError) and guests[-1].prefix == "OOM"
        assert client.call("SESSION.END", guests[0]) == 1
    group.admin("backup", tmp_path / "backup")
    too_old = f"too old for this, so nothing changed: upgrade or remove {last.id}"
    for is_down in False, True:
        if is_down:
            last.kill()
        for words in NEWER_WRITES:
            assert too_old in str(use(first, words))
        assert too_old in group.tool("restore", tmp_path / "backup").stderr
    run_as(group, last, OLD)
    group.admin("check")
    run_as(group, last, NEW)
    assert not [words for words in NEWER_WRITES if isinstance(use(first, words), Exception)]


@pytest.mark.parametrize("words", NEWER_WRITES, ids=lambda words: words[0])
def test_an_older_member_that_comes_back_too_late_is_turned_away(make_old_group, words):
    group = make_old_group(secret=SECRET, password="sesame")
    first, second, late = group
    sample = Sample(first.resp())
    late.stop()
    for member in first, second:
        member.stop()
        member.program = NEW
        member.start()
    assert not isinstance(use(group.primary(), words), Exception)

    late.start(wait=False)
    told = f"the group's data needs 4: upgrade {late.id}"
    wait_until(lambda: told in first.log() and told in late.log(), "both sides say so")
    primary = group.primary([first, second])
    wait_until(lambda: f"{late.address}: {late.id} speaks up to" in primary.log(), "it is dialled")
    status = group.tool("status", server=primary).stdout
    assert f"{late.id} speaks up to 3" in status and f"{late.id} is down" in status
    assert not isinstance(use(first, ("QUEUE.PUT", "other", "tea")), Exception)
    run_as(group, late, NEW)
    group.switch_to(late)
    sample.assert_kept(late)
    group.admin("check")


@pytest.mark.parametrize("place", ["log", "checkpoint"])
@pytest.mark.parametrize("words", NEWER_WRITES, ids=lambda words: words[0])
def test_the_older_release_refuses_newer_data_and_leaves_it_whole(make_old_group, words, place):
    group = make_old_group(1, secret=SECRET, password="sesame")
    member = group["a"]
    sample = Sample(member.resp())
    run_as(group, member, NEW)
    assert not isinstance(use(member, words), Exception)
    if place == "checkpoint":
        group.admin("check")
    member.kill()

    member.program = OLD
    member.start(wait=False)
    assert member.wait_exit() != 0
    assert "newer holdfast" in member.log().splitlines()[-1]
    run_as(group, member, NEW)
    sample.assert_kept(member)
