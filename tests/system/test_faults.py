"""Single failures that no other file covers. docs/failures.md has the whole list."""

import random
import time

import pytest

from harness import Ledger, Load, RespError, exact_clients, pb, wait_until
from harness.sessions import App
from test_refill import full_copies

MIB = 1 << 20
LEASE_S = 0.1
ELECTION_S = 0.6
EVENTS_WITHIN_MS = 10_000


def test_a_cut_off_async_primary_acknowledges_nothing_after_its_lease(make_group):
    group = make_group(relayed=True, replication="async", max_lag="1m", request_timeout="300ms")
    old, ledger = group.primary(), Ledger(group)
    client = old.resp()
    assert ledger.write(client)
    group.isolate(old)
    lease_ends = time.monotonic() + LEASE_S
    while ledger.write(client, 1):
        assert ledger.acknowledged[-1].sent_at < lease_ends


def test_a_primary_that_returns_empty_before_it_is_missed_does_not_lead(make_group):
    group = make_group(request_timeout="300ms")
    old, others, ledger = group.primary(), group.secondaries(), Ledger(group)
    ledger.fill(old, 200)
    for member in others:
        member.freeze()
    old.wipe()
    old.start()
    with pytest.raises(RespError, match="^MASTERDOWN"):
        old.resp().call("GET", ledger.acknowledged[0].key)

    for member in others:
        member.thaw()
    assert group.primary() is not old
    group.wait_whole()
    for member in group:
        group.switch_to(member)
        ledger.assert_nothing_lost(member)


def test_sync_writes_that_time_out_never_turn_the_mode_to_async(make_faulty_group):
    group = make_faulty_group(request_timeout="200ms")
    primary = group.primary()
    client = primary.resp()
    with group.secondaries()[0].disk.hang("log"), group.secondaries()[1].disk.hang("log"):
        replies = [client.pipeline([("SET", "key", turn)])[0] for turn in range(4)]
        assert replies[0].prefix == "OUTCOMEUNKNOWN"
        assert all(isinstance(reply, RespError) for reply in replies)
        assert {member.status().replication for member in group} == {pb.REPLICATION_SYNC}


@pytest.mark.parametrize("size, cuts", [(3, ["ab"]), (3, ["ba"]), (5, ["ab", "ba", "ca", "de"])],
                         ids=["from-the-primary", "to-the-primary", "several"])
def test_links_that_fail_in_one_direction_depose_nobody(make_group, size, cuts):
    group = make_group(size, relayed=True, request_timeout="20s")
    group.switch_to(group["a"])
    group.wait_whole()
    epoch = group["a"].status().epoch

    with Load(exact_clients([group["a"], group.members[-1]])[::3]) as load:
        for source, target in cuts:
            group.cut(group[source], group[target], both_ways=False)
        until = time.monotonic() + 2 * ELECTION_S
        while time.monotonic() < until:
            load.advance(2)
        group.heal()
        group.wait_whole()
        load.advance(2)
    assert {member.status().epoch for member in group} == {epoch}


@pytest.mark.parametrize("size, mode", [(1, "sync"), (3, "sync"), (3, "async")])
def test_a_power_cut_of_every_member_loses_no_durable_write(make_faulty_group, size, mode):
    group = make_faulty_group(size, power_cuts=True, replication=mode, max_lag="100ms",
                              checkpoint_size="64KiB")
    ledger = Ledger(group, value_size=1000)

    def cut_power(tearing):
        for member in group:  # A write that is acknowledged too early is then long at risk.
            member.disk.slow(0.01, calls="sync")
        load.advance(5)
        group.kill()
        lost_bytes = sum([member.disk.lose_power(tearing) for member in group])
        for member in group:
            member.disk.heal()
        group.start()
        return lost_bytes

    with ledger.load() as load:
        for tearing in None, random.Random(1):
            wait_until(lambda: cut_power(tearing), "a cut meets an unsynced write")
    if mode == "sync":
        ledger.assert_nothing_lost(group.primary())
    else:
        ledger.assert_loss_within(group.primary(), 0.1)


def lag_ms(primary, member):
    return next(row.lag_ms for row in primary.status().members if row.id == member.id)


class Rewriter:
    """Writes 4 MiB over and over, a sixteenth at each step."""

    def __init__(self, member):
        self.steps = 0
        self._client = member.resp()

    def step(self):
        self.steps += 1
        keys = [f"{self.steps % 16}:{number}" for number in range(16)]
        assert self._client.pipeline(("SET", key, self.value()) for key in keys) == ["OK"] * 16
        return True

    def value(self):
        return b"%016d" % self.steps * 1024


def test_empty_and_slow_secondaries_attach_together_under_heavy_writes(make_faulty_group):
    group = make_faulty_group(5, start=False, request_timeout="20s", checkpoint_size="1MiB",
                              log_retention="1MiB")
    for member in group:  # What the sanitizer holds back is not the member's.
        member.environment["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    group.start()
    primary, (empty, slow, *_) = group.primary(), group.secondaries()
    empty.wipe()
    slow.kill()
    writer = Rewriter(primary)

    with Load([writer]) as load:
        usual_bytes = primary.memory_bytes()
        slow.disk.slow(0.01, calls="sync")
        empty.start()
        slow.start()

        def has_written_on(goal):
            assert primary.memory_bytes() < usual_bytes + 32 * MIB  # Its buffers take 5 to 17.
            return writer.steps > goal and full_copies(empty) and full_copies(slow)

        goal = writer.steps + 160  # 40 MiB
        wait_until(lambda: has_written_on(goal), "both have their copies", timeout_s=120)
        slow.disk.heal()
        load.advance(2)
    group.wait_whole()
    wait_until(lambda: lag_ms(primary, empty) == lag_ms(primary, slow) == 0, "all is on disk")
    assert [full_copies(empty), full_copies(slow)] == [1, 1]
    for member in empty, slow:
        group.switch_to(member)
        assert member.resp().call("GET", f"{writer.steps % 16}:15") == writer.value()


def test_a_scan_or_copy_that_stalls_or_dies_lets_the_store_reuse_its_pages(make_faulty_group):
    group = make_faulty_group(request_timeout="20s", checkpoint_size="1MiB", log_retention="1MiB")
    primary, (receiver, _) = group.primary(), group.secondaries()
    receiver.kill()
    writer, scanner = Rewriter(primary), primary.resp()

    def size_after_rewriting(times):
        for _ in range(16 * times):
            writer.step()
        return (primary.data / "store/data.mdb").stat().st_size

    # Under an open snapshot, each rewriting would add its 4 MiB at least.
    limit = size_after_rewriting(3) + 8 * MIB
    assert scanner.call("SCAN", 0, "COUNT", 1)[0] != b"0"
    primary.disk.slow(0.02, files="store", calls="write")  # So that the receiver is caught in time.
    receiver.start()
    wait_until(lambda: "gets a full copy" in primary.log(), "a copy begins")
    receiver.disk.hang("store")
    primary.disk.heal()
    assert size_after_rewriting(3) < limit and full_copies(receiver) == 0
    receiver.kill()
    assert size_after_rewriting(3) < limit

    receiver.disk.heal()
    group.start()
    assert full_copies(receiver) == 1


def test_status_shows_the_lag_of_a_stream_that_has_stalled(make_faulty_group):
    group = make_faulty_group()
    primary, (stalled, _) = group.primary(), group.secondaries()
    with stalled.disk.hang("log"):
        primary.resp().call("SET", "key", "value")
        wait_until(lambda: lag_ms(primary, stalled) >= 300, "the lag shows", timeout_s=5)
    wait_until(lambda: lag_ms(primary, stalled) == 0, "it has caught up")


def store_lasting_keys(member, count):
    with member.resp() as client:
        for start in range(0, count, 10_000):
            client.pipeline(
                ("HF.BATCH", *(word for key in range(first, first + 100)
                               for word in (5, "SET", f"lasting:{key}", "x" * 100, "EX", 86_400)))
                for first in range(start, start + 10_000, 100))
        assert client.call("DBSIZE") == count


@pytest.mark.timeout(600)
def test_sessions_expire_among_many_keys_while_the_consumer_is_away(make_group, full_size):
    key_count, session_count, life_ms = (1_000_000, 10_000, 3000) if full_size else (
        20_000, 200, 500)
    group = make_group(request_timeout="20s")
    primary, (reader, _) = group.primary(), group.secondaries()
    store_lasting_keys(primary, key_count)
    app = App(reader)
    app.create("USER", "user 0")
    position = app.events("FROM", "now")["next"]
    primary.resp().pipeline(("SESSION.CREATE", "USER", f"user {number % 50}", "ABSOLUTE", life_ms)
                            for number in range(session_count))
    time.sleep(life_ms / 1000 * 0.8)
    primary.kill()  # The next one begins its sweep afresh.

    # Nothing reads a session or its user, and the consumer asks only where the feed ends.
    def events_so_far():
        return int(app.events("FROM", "now")["next"].split("-")[2]) - int(position.split("-")[2])

    wait_until(lambda: events_so_far() == 2 * session_count, "every session has ended")
    times_ms = {"created": {}, "expired": {}}
    while (page := app.events("FROM", position, "COUNT", 1000))["events"]:
        assert not page["gap"]
        for event in page["events"]:
            times_ms[event["event"]][event["handle"]] = event["time_ms"]
        position = page["next"]
    delays_ms = [times_ms["expired"][handle] - created_ms - life_ms
                 for handle, created_ms in times_ms["created"].items()]
    print(f"the latest event came {max(delays_ms)} ms after its deadline")
    assert len(delays_ms) == session_count and -10 < min(delays_ms)
    assert max(delays_ms) <= EVENTS_WITHIN_MS

    # A listing would have to write, if it found an expired session in the user's index.
    primary = group.primary()
    committed = primary.status().commit_index
    assert [len(App(primary).list(f"user {number}")) for number in range(50)] == [1] + [0] * 49
    assert primary.status().commit_index == committed
    assert app("DBSIZE") == key_count
