"""Members that join, leave and are replaced while the group serves."""

import contextlib
import struct
import time

import pytest

from harness import Ledger, Load, Port, exact_clients, run_program, wait_until
from harness.clock import FakeClock
from harness.library import Status, puppets, url_of
from harness.peer import introduce
from harness.wire import Connection

SHORT_LOG = {"checkpoint_size": "256KiB", "log_retention": "256KiB"}
COUNTERS = 4


def refusal(member, status=1, **changes):
    result = run_program("holdfast-server", *member.arguments(**changes))
    assert result.returncode == status, result.stderr
    return result.stderr.splitlines()[-1]


def count_on(client):
    goal = int(client.call("counted")) + 5 * COUNTERS
    wait_until(lambda: int(client.call("counted")) >= goal, "the counters go on")


def test_from_one_to_five_and_back_with_a_client_that_knows_only_the_first(make_group, mode):
    group = make_group(1, members=None, replication=mode, **SHORT_LOG)
    with puppets() as make:
        client = make("blocking" if mode == "sync" else "async", url_of(group["a"], timeout="25s"))
        client.call("start_counting", COUNTERS)
        promises = []
        for _ in range(4):
            group.add(through=group.members[-1])
            promises.append(group.status()["survives"])
            count_on(client)
        for text, start in zip(promises, ["a crash of the primary", "the loss of any 1 member",
                                          "the loss of any 1 member", "the loss of any 2 members"]):
            assert text.startswith(start) and ("async" in text) == (mode == "async")
        for _ in range(4):
            group.remove(group.primary())
            count_on(client)
        acknowledged = int(client.call("stop_counting"))
    (last,) = group
    stored = last.resp().call("MGET", *(f"counter:{i}" for i in range(COUNTERS)))
    assert sum(map(int, stored)) == acknowledged
    assert "the only member with a vote" in group.status()["survives"]
    assert "last member" in group.tool("member", "remove", last.id).stderr
    last.kill()
    group.start()


def test_a_client_turns_to_members_that_it_never_listed(make_group):
    group = make_group(1)
    with puppets() as make:
        client = make("blocking", url_of(group["a"], timeout="25s"))
        client.call("increment", "count")
        group.add(), group.add()
        client.call("increment", "count")
        group["a"].kill()
        assert client.call("increment", "count") == "3"


def test_a_newcomer_takes_a_full_copy_and_everybody_restarts_with_its_first_flags(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    ledger = Ledger(group, 1000)
    ledger.fill(group.primary(), 3000)
    with Load(exact_clients([group["b"]])) as load:
        newcomer = group.add(through=group["c"])
        group.remove(group["c"])  # Through which it joined.
        load.advance()
    assert "installed a full copy" in newcomer.log()
    group.kill()
    group.start()
    newcomer.stop()
    newcomer.options.update(join=None)
    group.start()
    group.switch_to(newcomer)
    group["a"].kill()
    ledger.assert_nothing_lost(newcomer)


def test_a_member_that_slept_through_changes_follows_a_primary_that_it_never_knew(make_group):
    group = make_group(fronted=True)
    sleeper = group["c"]
    sleeper.stop()
    newcomer = group.add()
    group.add()
    group.switch_to(newcomer)
    group.admin("set", "key", "value")
    group.start()
    assert sleeper.resp().call("GET", "key") == b"value"

    group.isolate(newcomer)
    assert group.primary(among=group.others(newcomer)).resp().call("DEL", "key") == 1


def test_a_removed_member_exits_and_stays_out(make_group):
    group = make_group(4)
    running, down = group["c"], group["d"]
    down.kill()
    group.remove(down)
    group.remove(running)
    assert "was removed" in running.log()
    for member in (running, down, down):
        line = refusal(member)
        assert "was removed" in line and "--join" in line
    assert [row["id"] for row in group.status()["members"]] == ["a", "b"]

    group.add("c")  # Its id is free.
    assert "no member has that id" in group.tool("member", "remove", "d").stderr


@pytest.mark.parametrize("fate", ["removed", "replaced"])
def test_a_founder_that_had_not_saved_its_members_is_told_that_it_is_out(group, fate):
    founder = group["c"]
    founder.kill()
    (founder.data / "members").unlink(missing_ok=True)
    (group.remove if fate == "removed" else group.replace)(founder)
    assert "was removed" in refusal(founder)


def test_a_removal_that_would_end_the_majority_is_refused(group):
    group["c"].kill()
    result = group.tool("member", "remove", "b")  # Before c is missed.
    assert result.returncode == 3 and "no majority" in result.stderr
    assert "no further failure" in group.status()["survives"]
    group.admin("set", "key", "value")


def test_joining_under_the_id_of_a_dead_member_replaces_it(make_group):
    group = make_group(request_timeout="20s")
    old = group["a"]
    with Load(exact_clients(group.others(old))) as load:
        new = group.replace(old)
        load.advance()
        assert "replaced" in refusal(old)
        group.switch_to(new)
        load.advance()
    group.kill()
    for member in (new, group["b"]):  # Whose --members has the old machine's address.
        member.start()
    assert group.primary().resp().call("SET", "key", "value") == "OK"


@pytest.mark.parametrize("kind", ["witness", "non_voting"])
def test_a_replacement_that_gives_no_kind_keeps_the_old_one(make_group, kind):
    group = make_group(2)
    group.replace(group.add(**{kind: True}))
    assert group.status()["members"][2]["role"] == kind.replace("_", "-")


def test_a_join_that_cannot_work_is_refused_and_changes_nothing(make_group, tmp_path):
    group = make_group(secret="the group's own secret", no_client_auth=True)
    before = group.status()["members"]
    newcomer = group.add(through=group["b"], start=False)
    (tmp_path / "wrong").write_text("some other group's secret")
    for number, (changes, status, cause) in enumerate([
        ({"secret_file": tmp_path / "wrong"}, 1, "wrong secret"),
        ({"group": "another"}, 1, "--group"),
        ({"id": "c"}, 1, "member c is up"),
        ({"advertise": group["c"].address}, 1, "another member is at"),
        ({"id": None}, 2, "--join needs --id"),
        ({"join": newcomer.address}, 2, "own address"),
        ({"witness": True, "non_voting": True}, 2, "exclude each other"),
        ({"members": f"d={newcomer.address}"}, 2, "keep one"),
        ({"members": f"d={newcomer.address}", "join": None, "witness": True}, 2, "needs --join"),
        ({"join": None, "non_voting": True}, 2, "needs --join"),
    ]):
        assert cause in refusal(newcomer, status, data=tmp_path / str(number), **changes)
    assert [row["address"] for row in group.status()["members"]] == [
        row["address"] for row in before]


def test_a_directory_with_a_group_of_its_own_cannot_join(make_group):
    lone, other = make_group(1, members=None)["a"], make_group(1)["a"]
    lone.stop()
    assert "group of its own" in refusal(lone, join=other.address)


def test_a_newcomer_that_reaches_nobody_founds_nothing_and_can_be_stopped(make_group):
    nobody = Port()
    member = make_group(1, start=False, members=None, join=nobody.address)["a"]
    member.start()
    member.stop()
    nobody.close()
    assert "founding" not in member.log()


def test_a_newcomer_that_reaches_nobody_gives_up_after_ten_seconds(make_group):
    with contextlib.closing(Port()) as nobody:
        member = make_group(1, start=False, members=None, join=nobody.address)["a"]
        clock = FakeClock(member)
        clock.set_rate(10)
        began = time.monotonic()
        member.start(wait=False)
        assert member.wait_exit() == 1
    assert (time.monotonic() - began) * clock.rate >= 10
    assert "check that a member runs there" in member.log()


def test_a_member_takes_fifteen_peers_that_its_log_does_not_list(member):
    wait_until((member.data / "members").exists, "it has saved its group's id")
    (group_id,) = struct.unpack_from("<Q", (member.data / "members").read_bytes(), 12)
    with contextlib.ExitStack() as stack:
        nobody = stack.enter_context(contextlib.closing(Port()))

        def visit(name):
            connection = stack.enter_context(Connection(member.port))
            hello = {"group_name": "holdfast", "group_id": group_id, "from": name, "to": member.id,
                     "address": nobody.address}
            return connection, introduce(connection, "", hello).refusal

        guests = [visit(f"guest{number}") for number in range(15)]
        assert [refused for _, refused in guests] == [""] * 15
        assert "already has links to 15 peers" in visit("another")[1]
        assert visit("guest1")[1] == ""
        guests[0][0].close()
        wait_until(lambda: visit("another")[1] == "", "the place is free")
        assert member.resp().call("SET", "key", "value") == "OK"


def test_a_non_voting_member_serves_but_neither_slows_a_commit_nor_leads(make_group):
    group = make_group(1, request_timeout="20s")
    remote = group.add(non_voting=True)
    assert [(row["role"], row["votes"]) for row in group.status()["members"]] == [
        ("primary", True), ("non-voting", False)]
    assert remote.resp().call("SET", "key", "value") == "OK"
    assert "non-voting" in group.tool("failover", "--to", remote.id).stderr
    remote.freeze()
    Ledger(group).fill(group["a"], 200)
    remote.thaw()
    group.wait_whole()

    group["a"].kill()
    with puppets() as make:
        client = make("blocking", url_of(remote, timeout="1500ms"))
        assert client.attempt("get", "key")[0] == Status.UNAVAILABLE
    assert remote.status().primary == ""


@pytest.mark.parametrize("size", [2, 3])
def test_under_manual_failover_only_the_operator_changes_the_primary(make_group, size):
    group = make_group(size, failover="manual", request_timeout="1500ms")
    assert "failover is manual" in group.status()["survives"]
    ledger, heir = Ledger(group), group.members[-1]
    if size == 3:
        heir.kill()  # So it is behind when it is chosen.
    ledger.fill(group["a"], 200)
    group["a"].kill()
    if size == 3:
        heir.start()
    (reply,) = heir.resp().pipeline([("GET", "key")])
    assert reply.prefix == "MASTERDOWN" and "run `holdfast failover`" in str(reply)

    group.admin("failover", *(["--to", heir.id] if size == 3 else []))
    assert group.primary() is heir
    ledger.assert_nothing_lost(heir)

    group.start()
    assert group.admin("failover-mode", "auto") == "failover is auto\n"
    group.wait_whole()
    heir.kill()
    ledger.assert_nothing_lost(group.primary())
