"""`failover --force`, for a group that has lost its majority."""

import os
import pty

import pytest

from harness import Ledger, RespError, pb, run_program, wait_until
from harness.library import Status, puppets, url_of


def force_at_a_terminal(group, answer):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, answer)
        return group.tool("failover", "--force", stdin=terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_a_stale_secondary_that_starts_first_leads_only_when_forced(make_group):
    group = make_group(request_timeout="1500ms")
    stale, ledger = group["c"], Ledger(group)
    group.admin("set", "early", "kept")
    group.wait_whole()
    stale.kill()
    ledger.fill(group["a"], 500)
    group.kill()

    stale.start()
    with pytest.raises(RespError, match="^MASTERDOWN .*failover --force"):
        stale.resp().call("GET", "early")
    for result in (group.tool("failover", "--force"), force_at_a_terminal(group, b"no\n")):
        assert result.returncode == 3 and "nothing was forced" in result.stderr
        assert "may be lost" in result.stderr and "Missing: a, b" in result.stderr
    assert stale.status().primary == ""

    assert force_at_a_terminal(group, b"yes\n").stdout.startswith("the primary is c")
    assert stale.resp().call("SET", "late", "new") == "OK"
    assert len(ledger.lost(stale)) == 500

    # The older history gives way, although it has the majority, and saves what it drops.
    group.start()
    for member in group.others(stale):
        saved = run_program("holdfast", "lost", member.data).stdout
        assert all(f" {write.key} " in saved for write in ledger.acknowledged)
    stale.kill()
    assert group.primary().resp().call("MGET", "early", "late") == [b"kept", b"new"]


def test_a_member_that_was_removed_after_a_force_still_saves_its_lost_writes(make_group):
    pair = make_group(2)
    pair["b"].stop()
    pair.admin("set", "dropped", "value")
    pair["a"].kill()
    pair["b"].start()
    pair.admin("failover", "--force", "--yes")
    pair.admin("member", "remove", "a")
    pair["a"].start(wait=False)
    assert pair["a"].wait_exit() == 1 and "was removed" in pair["a"].log()
    assert " dropped " in run_program("holdfast", "lost", pair["a"].data).stdout


def test_a_member_that_never_saved_its_list_of_members_refills_after_a_force(group):
    group.admin("set", "key", "kept")
    group.wait_whole()
    group.kill()
    group["c"].start()
    group.admin("failover", "--force", "--yes")

    member = group["a"]
    (member.data / "members").unlink()
    member.options.update(members=None, listen=member.address)
    member.start(wait=False)
    wait_until(lambda: "has refilled" in member.log(), "it has refilled")
    assert member.resp().call("GET", "key") == b"kept"


@pytest.mark.parametrize("fate", ["removed", "replaced"])
def test_a_member_that_was_forced_by_mistake_is_harmless_once_it_is_out(group, fate):
    stray = group["c"]
    group.kill()
    stray.start()
    group.admin("failover", "--force", "--yes")
    stray.kill()
    for member in group.others(stray):
        member.start()
    group.wait_whole()
    group.admin("set", "key", "kept")
    (group.remove if fate == "removed" else group.replace)(stray)

    stray.start(wait=False)
    stray.wait_exit()
    assert "was removed from its group" in stray.log()
    assert not any("gives up its data" in member.log() for member in group)
    assert group.primary().resp().call("GET", "key") == b"kept"


@pytest.mark.parametrize("to", [None, "d"])
def test_force_picks_the_most_complete_member_unless_one_is_named(make_group, to):
    group = make_group(5)
    ledger = Ledger(group)
    group["d"].kill()
    ledger.fill(group["a"], 100)
    group.wait_whole()
    for member_id in "abc":
        group[member_id].kill()
    group["d"].start()

    result = group.tool("failover", "--force", "--yes", *(["--to", to] if to else []),
                        server=group["d"])
    assert result.stdout.startswith(f"the primary is {to or 'e'}"), result.stderr
    assert ("WILL be lost: e" in result.stderr) == (to is not None)
    wait_until(lambda: [row["role"] for row in group.status()["members"]].count("secondary") == 1,
               "the other survivor has a vote again")
    assert len(ledger.lost(group.primary())) == (100 if to else 0)


def test_force_is_refused_while_a_primary_serves_even_by_way_of_a_member_cut_off(make_group):
    group = make_group(relayed=True)
    group.isolate(group["c"])
    for servers in ("ab", "ca"):
        result = run_program("holdfast", "failover", "--force", "--yes", "--server",
                             ",".join(group[member_id].address for member_id in servers))
        assert result.returncode == 3 and "has a primary" in result.stderr
    group.heal()
    assert group.status()["epoch"] == 1


def test_an_order_whose_time_is_up_does_not_force_after_a_later_failure(make_group):
    pair = make_group(2)
    operator = pair["a"].native()
    operator.send(force_failover=pb.ForceFailover(to="a", confirmed=True), timeout_ms=1)
    pair["b"].kill()
    assert "nothing was forced" in operator.read().message
    assert pair["a"].status().epoch == 1


@pytest.mark.parametrize("api", ["blocking", "async"])
def test_the_library_forces_a_pair_and_removes_the_lost_member(make_group, api):
    pair = make_group(2)
    with puppets() as make:
        client = make(api, url_of(*pair, timeout="25s"))
        client.call("increment", "count")
        pair["b"].kill()
        assert client.call("plan_force") == "a without b"
        assert client.call("force", "a") == "a"
        assert client.call("increment", "count") == "2"
        assert client.attempt("remove", "x")[0] == Status.INVALID
        assert client.call("remove", "b") == "1"
