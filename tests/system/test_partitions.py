"""Members that run but cannot reach a majority."""

import time

import pytest

from harness import Ledger, Load, RespError, exact_clients, pb, wait_until
from harness.native import command

TIMEOUT_S = 0.5
LEASE_S = 0.1
SLACK_S = 2  # For a busy machine.


def timed(call):
    started = time.monotonic()
    return call(), time.monotonic() - started


def test_a_cut_off_sync_primary_acknowledges_and_shows_nothing(make_group):
    group = make_group(relayed=True, request_timeout="1s")
    old = group.primary()
    writer, reader = old.resp(), old.resp()
    writer.call("SET", "colour", "before")

    group.isolate(old)
    writer.send("SET", "colour", "doomed")
    reader.send("GET", "colour")
    assert writer.read().prefix in ("OUTCOMEUNKNOWN", "MASTERDOWN")
    seen = reader.read()
    assert seen == b"before" or seen.prefix == "MASTERDOWN"

    new = group.primary(among=group.others(old))
    assert new.resp().call("SET", "colour", "after", "GET") == b"before"
    with pytest.raises(RespError, match="^MASTERDOWN unavailable"):
        reader.call("GET", "colour")

    group.heal()
    group.wait_whole()
    group.switch_to(old)
    assert reader.call("GET", "colour") == b"after"


def test_a_cut_off_primary_stops_reading_when_its_lease_ends(make_group, mode):
    group = make_group(relayed=True, replication=mode, request_timeout="1s")
    old = group.primary()
    reader = old.resp()
    reader.call("SET", "colour", "settled")
    group.wait_whole()

    group.isolate(old)
    lease_ends = time.monotonic() + LEASE_S  # Long before it gives up its office.
    with pytest.raises(RespError, match="^MASTERDOWN"):
        while True:
            sent_at = time.monotonic()
            assert reader.call("GET", "colour") == b"settled"
            assert sent_at < lease_ends


def test_a_cut_off_async_primary_soon_stops_and_reports_what_was_lost(make_group):
    group = make_group(relayed=True, replication="async", max_lag="300ms", request_timeout="1s")
    old, ledger = group.primary(), Ledger(group)
    client = old.resp()

    # A busy machine may let the lease lapse before the first write. Then there is nothing to lose.
    for _ in range(10):
        group.switch_to(old)
        assert ledger.write(client)
        group.isolate(old)
        deadline = time.monotonic() + 10
        while ledger.write(client):
            assert time.monotonic() < deadline, "it goes on acknowledging"
        new = group.primary(among=group.others(old))
        group.heal()
        group.wait_whole()
        if lost := ledger.lost(new):
            break
    assert lost, "async mode waited for a secondary"
    ledger.assert_loss_within(old, 0.3)
    assert "were acknowledged and are lost" in old.log()


def test_writers_on_both_sides_of_partitions_lose_nothing(make_group):
    group = make_group(relayed=True, request_timeout="500ms")
    ledger = Ledger(group)
    with ledger.load() as load:
        for _ in range(3):
            old = group.primary()
            group.isolate(old)
            new = group.primary(among=group.others(old))
            for _ in range(20):
                ledger.write(new.resp())
            group.heal()
            group.wait_whole()
            load.advance()
    ledger.assert_nothing_lost(group.primary())


def test_connections_ride_out_partitions(make_group):
    group = make_group(relayed=True, request_timeout="20s")
    with Load(exact_clients(group)) as load:
        for _ in range(2):
            old = group.primary()
            group.isolate(old)
            group.primary(among=group.others(old))
            group.heal()
            load.advance(10)
            group.wait_whole()


def test_one_cut_link_deposes_nobody(make_group):
    group = make_group(relayed=True)
    primary, (far, _) = group.primary(), group.secondaries()
    epoch = primary.status().epoch

    group.cut(primary, far)
    # Its wait for a primary spans several of its own election timeouts.
    with pytest.raises(RespError, match="^MASTERDOWN unavailable"):
        far.resp().call("GET", "key")
    assert primary.resp().call("SET", "key", "value") == "OK"

    group.heal()
    group.wait_whole()
    assert far.resp().call("GET", "key") == b"value"
    assert primary.status().epoch == epoch


@pytest.mark.parametrize("survivor_role", ["primary", "secondary"])
def test_without_a_majority_requests_fail_in_time_and_never_miss(make_group, mode, survivor_role):
    group = make_group(replication=mode, request_timeout=f"{TIMEOUT_S * 1000:.0f}ms")
    survivor = group.primary() if survivor_role == "primary" else group.secondaries()[0]
    resp, native = survivor.resp(), survivor.native()
    resp.call("SET", "login", "yes")
    group.wait_whole()
    for member in group.others(survivor):
        member.kill()
    wait_until_lease_is_over(resp)

    reads = [("GET", "login"), ("GET", "missing"), ("EXISTS", "missing"), ("TTL", "login"),
             ("DBSIZE",), ("SCAN", 0)]
    writes = [("DEL", "missing"), ("SET", "new", 1)]
    replies, took_s = timed(lambda: resp.pipeline(reads + writes))
    assert took_s < TIMEOUT_S + SLACK_S
    assert all(str(reply).startswith("MASTERDOWN unavailable") for reply in replies[:len(reads)])
    assert all(reply.prefix in ("MASTERDOWN", "OUTCOMEUNKNOWN") for reply in replies[len(reads):])

    replies, took_s = timed(lambda: native.pipeline(reads))
    assert took_s < TIMEOUT_S + SLACK_S
    assert [reply.code for reply in replies] == [pb.CODE_UNAVAILABLE] * len(reads)

    group.start()
    assert resp.call("GET", "login") == b"yes"


def wait_until_lease_is_over(client):
    wait_until(lambda: isinstance(client.pipeline([("GET", "login")])[0], RespError),
               "reads stop being answered")


def test_a_logged_write_without_a_majority_has_an_unknown_outcome(make_group):
    group = make_group(request_timeout=f"{TIMEOUT_S * 1000:.0f}ms")
    primary = group.primary()
    resp, native = primary.resp(), primary.native()
    for secondary in group.secondaries():
        secondary.freeze()

    native.send(command=command("SET", "native", 1))
    (reply,), took_s = timed(lambda: resp.pipeline([("SET", "resp", 1)]))
    assert str(reply).startswith("OUTCOMEUNKNOWN outcome unknown")
    assert native.read().code == pb.CODE_OUTCOME_UNKNOWN
    assert took_s < TIMEOUT_S + SLACK_S


def test_a_native_request_can_shorten_the_wait(make_group):
    group = make_group(start=False, request_timeout="20s")
    group["a"].start()
    client = group["a"].native()
    client.send(command=command("GET", "key"), timeout_ms=100)
    response, took_s = timed(client.read)
    assert response.code == pb.CODE_UNAVAILABLE
    assert took_s < SLACK_S
