"""The writes that an async failover loses: the old primary saves them, and the tool lists them."""

import errno
import json
import time

from harness import Ledger, RespError, run_program, wait_until
from harness.damage import flip, wait_refilled


def listed(member):
    result = run_program("holdfast", "lost", member.data, "--json")
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def lose_writes(group, ledger, meanwhile=lambda old, new: None):
    """Cuts the primary off while it acknowledges. Returns it, and the writes that are missing."""
    old = group.primary()
    # A busy machine may let the lease lapse before the first write. Then there is nothing to lose.
    for _ in range(10):
        group.switch_to(old)
        client = old.resp()
        assert ledger.write(client)
        group.isolate(old)
        deadline = time.monotonic() + 10
        while ledger.write(client):
            assert time.monotonic() < deadline, "it goes on acknowledging"
        new = group.primary(among=group.others(old))
        meanwhile(old, new)
        group.heal()
        group.start()
        if lost := ledger.lost(new):
            return old, lost
    raise AssertionError("async mode waited for a secondary")


def async_group(make_group, **options):
    return make_group(relayed=True, replication="async", max_lag="300ms", request_timeout="1s",
                      **options)


def test_the_file_holds_exactly_the_acknowledged_writes_that_are_missing(make_group):
    group = async_group(make_group)
    ledger = Ledger(group)
    old, lost = lose_writes(group, ledger)
    wait_until(lambda: "holdfast lost" in old.log(), "the log says so")
    assert [(row["key"], row["value"].encode(), row["position"], row["database"], row["operation"],
             row["certain"]) for row in listed(old)] == [
        (write.key, ledger.value_of(write.key), f"{write.epoch}.{write.index}", "0", "set", True)
        for write in lost]


def test_a_primary_that_was_restarted_cannot_know_what_it_acknowledged(make_group):
    group = async_group(make_group)
    old, lost = lose_writes(group, Ledger(group), lambda old, new: old.kill())
    rows = wait_until(lambda: listed(old), "the file is written")
    assert {row["key"] for row in rows} >= {write.key for write in lost}
    assert not any(row["certain"] for row in rows)


def test_a_member_waits_for_room_to_save_them(make_faulty_group):
    group = async_group(make_faulty_group)

    def deny_room(old, new):
        with old.disk.fail("other", "write", errno.ENOSPC):
            group.heal()
            wait_until(lambda: "nearly full" in old.log(), "it lacks room")
            old.stop()
            old.start()
            wait_until(lambda: old.log().count("nearly full") > 1, "it still does")

    old, lost = lose_writes(group, Ledger(group), deny_room)
    rows = wait_until(lambda: listed(old), "the file is written")
    assert {row["key"] for row in rows} >= {write.key for write in lost}


def test_a_member_of_an_older_history_waits_for_room_to_save_them(make_faulty_group):
    pair = make_faulty_group(2)
    old = pair["a"]
    pair["b"].stop()
    pair.admin("set", "dropped", "value")
    old.kill()
    pair["b"].start()
    pair.admin("failover", "--force", "--yes")
    with old.disk.fail("other", "write", errno.ENOSPC):
        old.start(wait=False)
        wait_until(lambda: "waits for room" in old.log(), "it lacks room")
    wait_refilled(pair, old)
    assert [row["key"] for row in listed(old)] == ["dropped"]


def test_they_are_saved_before_a_full_copy_replaces_the_log(make_group):
    group = async_group(make_group, checkpoint_size="64KiB", log_retention="0")

    def outrun(old, new):
        client, store = new.resp(), new.data / "store/data.mdb"
        for step in range(3):
            value = f"checkpoint {time.monotonic()} {step}".encode()
            client.call("SET", "filler", value * 3000)
            wait_until(lambda: value in store.read_bytes(), "a checkpoint")
        old.kill()  # Or the entries that the relay holds would reach it.

    old, lost = lose_writes(group, Ledger(group), outrun)
    assert "installed a full copy" in old.log()
    assert {row["key"] for row in listed(old)} >= {write.key for write in lost}


def test_a_cut_in_sync_mode_saves_nothing(make_group):
    group = make_group(relayed=True, request_timeout="300ms")
    old = group.primary()
    for restarts in (False, True):
        def drops_an_entry():
            cuts = old.log().count("dropping log entries")
            group.switch_to(old)
            group.isolate(old)
            old.resp().pipeline([("SET", "key", "never acknowledged")])
            if restarts:
                old.kill()
            group.primary(among=group.others(old))
            group.heal()
            group.start()
            return old.log().count("dropping log entries") > cuts

        wait_until(drops_an_entry, "the old primary drops an entry")
        assert listed(old) == [] and "holdfast lost" not in old.log()


def test_the_list_is_in_words_and_outlives_damage_to_itself(make_group):
    group = async_group(make_group)
    old = group.primary()

    def loses_a_logout():
        client = old.resp()
        session = client.call("SESSION.CREATE", "USER", "ann")
        group.wait_whole()
        group.isolate(old)
        replies = client.pipeline([("SET", "two\nlines", b"\x1b[2J\xff"), ("SELECT", 3),
                                   ("SET", "key", "value"), ("FLUSHDB",),
                                   ("LOCK.ACQUIRE", "job", 60000), ("SESSION.END", session)])
        group.primary(among=group.others(old))
        group.heal()
        group.wait_whole()
        group.switch_to(old)  # For that it must have synced all that follows the cut.
        return not any(isinstance(reply, RespError) for reply in replies)

    wait_until(loses_a_logout, "the old primary acknowledges while it is cut off")
    rows = listed(old)
    assert [(row["database"], row["operation"]) for row in rows[-5:]] == [
        ("0", "set"), ("3", "set"), ("3", "flush"), ("lock", "acquire"), ("session", "logout")]
    assert rows[-1]["user"] == "ann" and rows[-2]["key"] == "job"
    text = run_program("holdfast", "lost", old.data).stdout
    assert len(text.splitlines()) == len(rows) and "\x1b" not in text
    wait_until(lambda: f"{old.id} has saved {len(rows)} lost write" in group.admin("status"),
               "status says so")

    flip(old.data / "lost-writes", 29)
    result = run_program("holdfast", "lost", old.data / "lost-writes")
    assert result.returncode == 3 and "damaged" in result.stderr
    assert result.stdout.splitlines() == text.splitlines()[1:]
    (old.data / "lost-writes").unlink()
    wait_until(lambda: "lost writes" not in group.admin("status"), "status forgets them")
