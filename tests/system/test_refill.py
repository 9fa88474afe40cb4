"""Members that lost their disk or fell behind, and the log that they catch up from."""

import pytest

from driver.holdfast import read_checkpoint
from harness import Ledger, RespError, wait_until

SHORT_LOG = {"checkpoint_size": "256KiB", "log_retention": "256KiB"}
VALUE_SIZE = 1000
MIB = 1 << 20


def log_bytes(member):
    total = 0
    for path in (member.data / "log").iterdir():
        try:
            total += path.stat().st_size
        except FileNotFoundError:
            pass  # Released just now.
    return total


def full_copies(member):
    return member.log().count("installed a full copy")


def outgrow_the_log(group, ledger):
    """Writes until no running member has the log's beginning any more."""
    ledger.fill(group.primary(), 6 * MIB // VALUE_SIZE)
    wait_until(lambda: all(log_bytes(member) < 3 * MIB for member in group if member.awake),
               "old segments are released")


def assert_is_a_full_member(group, member, ledger):
    """It can lead, it has everything, and its vote makes a majority."""
    group.switch_to(member)
    group.others(member)[0].kill()
    ledger.fill(member, 50)
    ledger.assert_nothing_lost(member)


@pytest.mark.parametrize("source", ["log", "copy"])
@pytest.mark.parametrize("wiped_id, primary_id", [("c", "a"), ("b", "b"), ("a", "b"), ("a", "a")],
                         ids=["secondary", "primary", "founder", "founder-as-primary"])
def test_a_wiped_member_refills_under_writes(make_group, wiped_id, primary_id, source):
    group = make_group(request_timeout="20s", **(SHORT_LOG if source == "copy" else {}))
    group.switch_to(group[primary_id])
    ledger = Ledger(group, VALUE_SIZE)
    if source == "copy":
        outgrow_the_log(group, ledger)

    wiped = group[wiped_id]
    with ledger.load() as load:
        wiped.wipe()
        group.start()
        load.advance()
    assert (full_copies(wiped) > 0) == (source == "copy")
    assert_is_a_full_member(group, wiped, ledger)


def test_a_member_that_fell_behind_the_log_takes_a_copy_and_forgets_deleted_keys(make_group, mode):
    group = make_group(replication=mode, request_timeout="20s", **SHORT_LOG)
    client, behind = group.primary().resp(), group.secondaries()[0]
    client.call("SET", "logged out", "no")
    client.call("SET", "session", "alive", "EX", 1000)
    group.wait_whole()
    behind.stop()
    client.call("DEL", "logged out")
    ledger = Ledger(group, VALUE_SIZE)
    outgrow_the_log(group, ledger)

    group.start()
    assert full_copies(behind) == 1
    behind.kill()  # The copy must be on its disk too.
    group.start()
    assert_is_a_full_member(group, behind, ledger)
    assert behind.resp().call("GET", "logged out") is None
    assert 800 < behind.resp().call("TTL", "session") <= 1000


def test_a_member_killed_in_a_checkpoint_refills_the_only_other_one_that_is_up(make_faulty_group):
    group = make_faulty_group(request_timeout="20s", max_run_time="5s", **SHORT_LOG)
    primary, (behind, lost) = group.primary(), group.secondaries()
    ledger = Ledger(group, VALUE_SIZE)
    behind.stop()
    outgrow_the_log(group, ledger)
    with primary.disk.slow(0.2, "store", "sync"):
        primary.resp().call("MSET", *(word for key in range(10_000) for word in (key, "value")))
        last_index = primary.status().commit_index
        wait_until(lambda: read_checkpoint(primary.data).target_index >= last_index,
                   "the keys' checkpoint has begun")
        primary.kill()
    lost.kill()
    assert read_checkpoint(primary.data).is_half_written

    primary.start(wait=False)
    behind.start()
    assert behind.resp().call("GET", 9_999) == b"value"
    assert full_copies(behind) == 1
    ledger.assert_nothing_lost(behind)


def test_every_disk_is_replaced_in_turn(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    ledger = Ledger(group, VALUE_SIZE)
    with ledger.load() as load:
        for member in group:
            member.wipe()
            group.start()
            load.advance(50)
    group.kill()
    group.start()
    ledger.assert_nothing_lost(group.primary())


def test_two_of_five_refill_together(make_group):
    group = make_group(5, request_timeout="20s", **SHORT_LOG)
    ledger = Ledger(group, VALUE_SIZE)
    outgrow_the_log(group, ledger)
    wiped = group.secondaries()[:2]
    for member in wiped:
        member.wipe()
    group.start()

    group.switch_to(wiped[0])
    for member in [member for member in group if member not in wiped][:2]:
        member.kill()
    ledger.fill(wiped[1], 50)
    ledger.assert_nothing_lost(wiped[0])


def assert_unavailable(members, key):
    for member in members:
        with pytest.raises(RespError, match="^MASTERDOWN unavailable"):
            member.resp().call("GET", key)


def test_an_empty_disk_is_not_a_vote(make_group):
    group = make_group(request_timeout="1s")
    holder, (wiped, behind) = group.primary(), group.secondaries()
    behind.kill()
    holder.resp().call("SET", "login", "yes")
    group.kill()
    wiped.wipe()

    # These two are a majority by name, and neither has the write.
    wiped.start()
    behind.start()
    assert_unavailable([wiped, behind], "login")

    group.start()
    assert wiped.resp().call("GET", "login") == b"yes"


def test_two_empty_members_do_not_found_a_new_group_over_the_third(make_group):
    group = make_group(request_timeout="1s")
    group.primary().resp().call("SET", "login", "yes")
    group.kill()
    group["a"].wipe()
    group["b"].wipe()
    for member in group:
        member.start()
    assert_unavailable(group, "login")


def test_the_log_stays_short_while_the_same_keys_are_rewritten(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    client = group.primary().resp()
    for turn in range(200):
        value = b"%03d" % turn + bytes(VALUE_SIZE)
        assert client.pipeline(("SET", key, value) for key in range(100)) == ["OK"] * 100
    wait_until(lambda: all(log_bytes(member) < 3 * MIB for member in group),
               "20 MiB of log has shrunk")

    group.kill()
    group.start()
    assert group.primary().resp().call("MGET", *range(100)) == [value] * 100
