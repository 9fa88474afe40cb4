"""libholdfast while members fail, through both of its APIs."""

import contextlib
import time

import pytest

from harness import PATIENCE_S, wait_until
from harness.library import LossyRelay, Status, puppets, url_of
from harness.relay import Relay

APIS = ["blocking", "async"]


@pytest.fixture
def connect(make_group):
    """connect(api, *places, **parameters) gives a Puppet, which ends before the members do."""
    with puppets() as make:
        yield lambda api, *places, **parameters: make(
            api, url_of(*places, **{"timeout": "25s", **parameters}))


def primary_first(group):
    return [group.primary(), *group.secondaries()]


def test_an_outage_is_unavailable_and_never_not_found(make_group, connect):
    group = make_group(password="open@sesame")
    clients = [connect(api, *group, password="open%40sesame", timeout="400ms") for api in APIS]
    session = group.primary().resp().call("SESSION.CREATE").decode()

    def assert_unavailable():
        for words in [("get", "missing"), ("view", session), ("increment", "count")]:
            started = time.monotonic()
            for client in clients:
                client.begin(*words)
            assert [client.end()[0] for client in clients] == [Status.UNAVAILABLE] * 2
            assert time.monotonic() - started < 4

    group.kill()
    assert_unavailable()
    group["a"].start()  # It listens, but has no majority.
    assert_unavailable()

    group.start()
    for client in clients:
        wait_until(lambda: client.attempt("view", session)[0] == Status.OK, "the client is served")
    assert group.primary().resp().call("GET", "count") is None


@pytest.mark.parametrize("api", APIS)
def test_a_write_whose_reply_is_lost_applies_once(group, connect, api):
    primary, *others = primary_first(group)
    with contextlib.closing(LossyRelay(primary.port)) as relay:
        client = connect(api, relay, *others, silence="20s", listed_only="yes")
        assert client.call("increment", "count") == "1"

        def lose_a_reply(then):
            relay.has_lost.clear()
            relay.lose_next_reply()
            client.begin("increment", "count")
            assert relay.has_lost.wait(PATIENCE_S)
            others[0].resp().call("INCRBY", "count", 100)
            then()
            relay.hang_up()
            return client.end()

        assert lose_a_reply(then=lambda: None) == (Status.OK, "2")
        assert lose_a_reply(then=primary.kill) == (Status.OK, "103")
    assert group.primary().resp().call("GET", "count") == b"203"


def test_a_frozen_primary_is_left_by_reads_writes_and_waits(group, connect):
    members = primary_first(group)
    writers, readers, waiters = ([connect(api, *members) for api in APIS] for _ in range(3))
    for client in writers + readers + waiters:
        client.call("set", "colour", "teal")
    holder = members[1].resp()
    tokens = [holder.call("LOCK.ACQUIRE", api, 600_000) for api in APIS]
    for api, waiter in zip(APIS, waiters):
        waiter.begin("lock", api, 600_000, 600_000)
    assert not waiters[0].has_ended(within_s=0.7)  # Longer than a member may be silent.

    members[0].freeze()
    started = time.monotonic()
    for writer, reader in zip(writers, readers):
        writer.begin("increment", "count")
        reader.begin("get", "colour")
    assert sorted(writer.end() for writer in writers) == [(Status.OK, "1"), (Status.OK, "2")]
    assert [reader.end() for reader in readers] == [(Status.OK, "teal")] * 2
    for api, token, waiter in zip(APIS, tokens, waiters):
        assert holder.call("LOCK.RELEASE", api, token) == "OK"
        status, granted = waiter.end()
        assert status == Status.OK and int(granted) > token
    assert time.monotonic() - started < 10  # TCP would take minutes.

    # The copies that it was sent do not apply when it wakes.
    members[0].thaw()
    group.wait_whole()
    assert members[0].resp().call("GET", "count") == b"2"


@pytest.mark.parametrize("api, counters", [("blocking", 24), ("async", 500)])
def test_counters_stay_exact_across_a_kill_and_a_switchover(group, connect, api, counters):
    client = connect(api, *group, connections=8)
    client.call("start_counting", counters)

    def count_on():
        goal = int(client.call("counted")) + 3 * counters
        wait_until(lambda: int(client.call("counted")) >= goal, "the counters go on")

    count_on()
    victim = group.primary()
    victim.kill()
    count_on()
    victim.start()
    group.wait_whole()
    group.switch_to(victim)
    count_on()
    wait_until(lambda: client.call("primary") == group.primary().address, "it follows the primary")

    acknowledged = int(client.call("stop_counting"))
    stored = group.primary().resp().call("MGET", *(f"counter:{i}" for i in range(counters)))
    assert sum(map(int, stored)) == acknowledged


def test_a_client_that_lists_one_member_follows_the_primary_or_stays(make_group, connect):
    group = make_group(relayed=True)
    primary, secondary, _ = primary_first(group)
    follower = connect("blocking", secondary)
    stayer = connect("blocking", secondary, listed_only="yes")
    for client in (follower, follower, stayer, stayer):
        client.call("increment", "count")
    assert follower.call("primary") == group.relays[secondary, primary].address
    assert stayer.call("primary") == ""

    secondary.freeze()
    assert follower.call("increment", "count") == "5"


@pytest.mark.parametrize("api", APIS)
def test_a_stale_read_needs_no_primary_and_keeps_to_its_bound(group, connect, api):
    primary, secondary, third = primary_first(group)
    client = connect(api, primary, secondary, timeout="1s")
    primary.resp().call("SET", "colour", "teal")
    wait_until(lambda: client.attempt("get", "colour", 60_000) == (Status.OK, "teal"), "it is read")
    group.wait_whole()
    third.kill()
    primary.kill()
    assert client.call("get", "colour", 60_000) == "teal"
    assert client.attempt("get", "colour")[0] == Status.UNAVAILABLE
    assert client.attempt("get", "colour", 100)[0] == Status.UNAVAILABLE


def is_cached(client, *words):
    hits = client.call("hits")
    client.call(*words)
    return client.call("hits") != hits


def warm(client, *words):
    wait_until(lambda: is_cached(client, *words), "the cache serves it")


@pytest.mark.parametrize("api", APIS)
def test_the_cache_follows_writes_and_deadlines(make_group, connect, api):
    group = make_group(1)
    other = group["a"].resp()
    # With so long a lag, only an invalidation can explain a change.
    client = connect(api, *group, cache="1MiB", cache_lag="60s")
    other.call("SET", "colour", "teal")
    warm(client, "get", "colour")
    assert not is_cached(client, "get", "colour", 1000)
    assert not is_cached(client, "get", "colour", 0, 1)

    for number in range(50):
        client.call("set", "colour", number)
        assert client.call("get", "colour") == str(number)
    warm(client, "get", "colour")
    other.call("SET", "colour", "plum")
    wait_until(lambda: client.call("get", "colour") == "plum", "the write is seen")
    warm(client, "get", "colour")
    other.call("FLUSHALL")
    wait_until(lambda: client.attempt("get", "colour")[0] == Status.NOT_FOUND, "the flush is seen")

    session = other.call("SESSION.CREATE", "USER", "ann").decode()
    warm(client, "view", session)
    client.call("end_all", "ann")
    assert client.attempt("view", session)[0] == Status.NOT_FOUND


def test_a_cached_entry_ends_with_its_key_even_if_nobody_says_so(make_group, connect):
    member = make_group(1)["a"]
    client = connect("blocking", member, cache="1MiB", cache_lag="60s", silence="20s")
    member.resp().call("SET", "colour", "teal")
    warm(client, "get", "colour")
    member.resp().call("SET", "brief", "here", "PX", 1500)
    expired = time.monotonic() + 1.5
    warm(client, "get", "brief")
    member.freeze()
    time.sleep(max(0, expired - time.monotonic()))
    assert is_cached(client, "get", "colour")
    client.begin("get", "brief")
    assert not client.has_ended(within_s=0.2)
    member.thaw()
    assert client.end()[0] == Status.NOT_FOUND


def test_cached_page_views_keep_a_session_alive(make_group, connect):
    member = make_group(1)["a"]
    client = connect("blocking", member, cache="1MiB")
    session = member.resp().call("SESSION.CREATE", "USER", "ann", "IDLE", 2000).decode()
    until = time.monotonic() + 3
    while time.monotonic() < until:
        assert client.call("view", session) == "ann"
        time.sleep(0.01)
    assert int(client.call("hits")) > 0


def test_a_cache_that_loses_its_link_stops_serving_a_revoked_session(make_group, connect):
    member = make_group(1)["a"]
    lag_s = 0.5
    with contextlib.closing(Relay(member.port)) as relay:
        # One soon gives the link up. The other notices nothing, so only the bound protects it.
        hasty = connect("async", relay, cache="1MiB", cache_lag=f"{lag_s}s", timeout="1s")
        patient = connect("blocking", relay, cache="1MiB", cache_lag=f"{lag_s}s", silence="20s")
        clients = [hasty, patient]
        other = member.resp()
        session = other.call("SESSION.CREATE", "USER", "ann").decode()
        other.call("SET", "colour", "teal")
        for client in clients:
            warm(client, "view", session)
            warm(client, "get", "colour")

        relay.cut()
        assert other.call("SESSION.END", session) == 1
        time.sleep(lag_s)  # The bound itself is what is tested.
        for client in clients:
            client.begin("view", session)
        assert hasty.end()[0] == Status.UNAVAILABLE
        assert not patient.has_ended()
        relay.heal()
        assert patient.end()[0] == Status.NOT_FOUND

        # Once it serves again, it has dropped even what did not change.
        other.call("SET", "size", "large")
        warm(hasty, "get", "size")
        assert not is_cached(hasty, "get", "colour")
        assert hasty.attempt("view", session)[0] == Status.NOT_FOUND
