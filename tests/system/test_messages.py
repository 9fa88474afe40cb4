"""Messages and keyspace events: who gets them, when, and what becomes of a slow subscriber."""

import socket

import pytest

from harness import Ledger, RespError, wait_until
from test_refill import SHORT_LOG, VALUE_SIZE, full_copies, outgrow_the_log

MIB = 1 << 20
EVENTS = "notify-keyspace-events"


def subscribe(member, name, verb="SUBSCRIBE"):
    client = member.resp()
    assert client.call(verb, name) == [verb.lower().encode(), name.encode(), 1]
    return client


def drain(subscriber):
    """The (channel, message) of all that was acknowledged so far, which comes before a pong."""
    subscriber.send("PING")
    return [tuple(word.decode() for word in push[-2:])
            for push in iter(subscriber.read, [b"pong", b""])]


def texts(subscriber):
    return [text for _, text in drain(subscriber)]


def test_every_member_delivers_once_and_in_order_across_a_failover(make_group, mode):
    group = make_group(replication=mode, request_timeout="20s")
    primary, survivors = group.primary(), group.secondaries()
    subscribers = {member: subscribe(member, "news") for member in group}
    publisher = survivors[0].resp()
    wait_until(lambda: publisher.call("PUBSUB", "NUMSUB", "news") == [b"news", 3], "all count")
    assert publisher.pipeline(["PUBLISH", "news", n] for n in range(100)) == [3] * 100
    for subscriber in subscribers.values():
        assert texts(subscriber) == [str(n) for n in range(100)]

    for n in range(2000):
        publisher.send("PUBLISH", "news", n)
        if n == 1000:
            primary.kill()
    assert all(isinstance(publisher.read(), int) for _ in range(2000))
    heard = [[int(text) for text in texts(subscribers[member])] for member in survivors]
    assert heard[0] == heard[1] == sorted(set(heard[0]))
    assert heard[0][-999:] == list(range(1001, 2000))
    assert mode == "async" or len(heard[0]) == 2000
    wait_until(lambda: publisher.call("PUBSUB", "NUMSUB", "news") == [b"news", 2], "two are left")

    primary.start()
    late = subscribe(primary, "news")
    publisher.call("PUBLISH", "news", "fresh")
    assert texts(late) == ["fresh"]
    late.close()
    wait_until(lambda: publisher.call("PUBSUB", "NUMSUB", "news") == [b"news", 2], "it is gone")


def test_the_message_of_an_entry_that_is_cut_reaches_nobody(make_group, mode):
    group = make_group(relayed=True, replication=mode, request_timeout="1s")
    old = group.primary()
    subscribers = [subscribe(member, "news") for member in group]
    publisher = old.resp()
    group.isolate(old)
    publisher.send("PUBLISH", "news", "cut")
    new = group.primary(among=group.others(old))
    outcome = publisher.read()  # Otherwise the old primary would send it again.
    assert isinstance(outcome, RespError) or mode == "async"
    new.resp().call("PUBLISH", "news", "kept")
    group.heal()
    group.wait_whole()
    assert "which never committed" in old.log()
    for subscriber in subscribers:
        assert subscriber.read() == [b"message", b"news", b"kept"]
        assert drain(subscriber) == []


def test_a_subscription_on_a_lagging_member_begins_at_the_present(make_group):
    group = make_group(relayed=True, request_timeout="2s")
    primary, (lagging, _) = group.primary(), group.secondaries()
    publisher, early = primary.resp(), subscribe(lagging, "news")
    group.isolate(lagging)
    publisher.call("PUBLISH", "news", "before")
    with pytest.raises(RespError, match="^MASTERDOWN .* nothing was subscribed to"):
        lagging.resp().call("SUBSCRIBE", "news")
    assert drain(early) == []  # A PING needs no primary.

    late = lagging.resp()
    late.send("SUBSCRIBE", "news")
    group.heal()
    assert late.read() == [b"subscribe", b"news", 1]
    publisher.call("PUBLISH", "news", "after")
    assert (texts(early), texts(late)) == (["before", "after"], ["after"])


def test_a_full_copy_closes_subscribers_and_brings_the_setting(make_group):
    group = make_group(**SHORT_LOG)
    primary, (lagging, _) = group.primary(), group.secondaries()
    subscriber, discoverer = subscribe(lagging, "news"), subscribe(lagging, "+switch-master")
    lagging.freeze()
    wait_until(lambda: len(primary.resp().call("ROLE")[2]) == 1, "it is taken for down")
    ledger = Ledger(group, VALUE_SIZE)
    for _ in range(2):  # The first fills what the links and the kernel hold.
        primary.resp().call("CONFIG", "SET", EVENTS, "Eg")
        outgrow_the_log(group, ledger)
    lagging.thaw()
    assert subscriber.read_until_closed() == b""
    assert full_copies(lagging) == 1

    group.wait_whole()
    group.switch_to(lagging)
    assert discoverer.read()[1] == b"+switch-master"
    assert lagging.resp().call("CONFIG", "GET", EVENTS) == [EVENTS.encode(), b"gE"]


def test_pushes_keep_their_place_among_replies(group):
    for member in group.primary(), group.secondaries()[0]:
        with member.resp() as client:
            client.call("HELLO", 3)
            client.pipeline([["PUBLISH", "c", "early"], ["SUBSCRIBE", "c"]])
            for words in ["PUBLISH", "c", "own"], ["UNSUBSCRIBE"], ["PUBLISH", "c", "late"]:
                client.send(*words)
            assert [client.read() for _ in range(4)] == [
                1, [b"message", b"c", b"own"], [b"unsubscribe", b"c", 0], 0]

    waiter, holder = group.secondaries()[0].resp(), group.primary().resp()
    holder.call("LOCK.ACQUIRE", "door", 60000)
    waiter.pipeline([["HELLO", 3], ["SUBSCRIBE", "c"]])
    waiter.send("LOCK.ACQUIRE", "door", 60000, "WAIT", 60000)
    holder.call("PUBLISH", "c", "knock")
    assert waiter.read() == [b"message", b"c", b"knock"]


def test_a_message_stands_or_falls_with_its_request(make_group):
    member = make_group(1, max_data="1KiB", max_run_time="50ms")["a"]
    subscriber, client = subscribe(member, "*", "PSUBSCRIBE"), member.resp()
    replies = client.pipeline([
        ["HF.BATCH", 3, "PUBLISH", "c", "batch", 3, "HF.CHECK", "missing", "XX"],
        ["EVAL", "redis.call('PUBLISH', 'c', 'loop') while true do end", 0],
        ["MULTI"], ["PUBLISH", "c", "quota"], ["SET", "k", "v" * 2000], ["EXEC"],
        ["MULTI"], ["PUBLISH", "c", "exec"], ["EXEC"],
        ["EVAL", "return redis.call('PUBLISH', 'c', 'script')", 0]])
    assert [replies[at].prefix for at in (0, 1, 5)] == ["CONFLICT", "ERR", "OOM"]
    assert texts(subscriber) == ["exec", "script"]


def test_keyspace_events_belong_to_the_group(group):
    primary, (first, second) = group.primary(), group.secondaries()
    client = first.resp()
    assert client.call("CONFIG", "SET", EVENTS, "Egx") == "OK"
    assert second.resp().call("CONFIG", "GET", "notify*") == [EVENTS.encode(), b"gxE"]
    subscriber = subscribe(second, "__key*", "PSUBSCRIBE")
    primary.kill()

    client.pipeline([["SELECT", 3], ["SET", "unread", 1, "PX", 1]])
    assert [subscriber.read()[2:] for _ in range(2)] == [
        [b"__keyevent@3__:expire", b"unread"], [b"__keyevent@3__:expired", b"unread"]]

    client.call("CONFIG", "SET", EVENTS, "KEAn")
    session = client.call("SESSION.CREATE")
    client.call("SESSION.SET", session, "cart", 1)
    client.call("SESSION.END", session)
    client.call("LOCK.ACQUIRE", "door", 1000)
    client.call("SCRIPT", "LOAD", "return 1")
    assert drain(subscriber) == []

    group.stop()
    group.start()
    subscriber = subscribe(primary, "__keyspace@0__:k")
    first.resp().call("SET", "k", 1)
    assert texts(subscriber) == ["new", "set"]


def test_settings_are_listed_without_a_primary(make_group):
    group = make_group(relayed=True, request_timeout="1500ms")
    primary, (first, second) = group.primary(), group.secondaries()
    primary.resp().call("CONFIG", "SET", EVENTS, "Ex")
    group.wait_whole()
    settings = primary.resp().call("CONFIG", "GET", "*")
    writer, reader = primary.resp(), first.resp()
    group.isolate(primary)
    group.isolate(first)
    writer.send("CONFIG", "SET", EVENTS, "KA")
    reader.send("CONFIG", "GET", "*")  # It is forwarded, in vain.

    assert reader.read() == settings
    assert second.resp().call("CONFIG", "GET", EVENTS) == [EVENTS.encode(), b"xE"]
    assert writer.read().prefix == "OUTCOMEUNKNOWN"
    with pytest.raises(RespError, match="^MASTERDOWN"):
        writer.call("CONFIG", "GET", EVENTS)


def test_a_slow_subscriber_is_closed_and_a_quick_one_is_not(member):
    slow, quick, client = subscribe(member, "c"), subscribe(member, "c"), member.resp()
    slow.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
    for sent in range(1, 40):
        count = client.call("PUBLISH", "c", b"m" * 4 * MIB)
        assert len(quick.read()[2]) == 4 * MIB
        if count == 1:
            break
    assert 8 < sent < 20
    assert "a subscriber that is" in member.log()


def test_subscriptions_and_matching_have_limits(make_group):
    group = make_group(max_run_time="50ms")
    primary, (secondary, _) = group.primary(), group.secondaries()
    client, epoch = secondary.resp(), primary.status().epoch
    for words, refusal in [
            (["SUBSCRIBE", "c", "c" * 17000], "channel exceeds"),
            (["PUBLISH", "c" * 17000, ""], "channel exceeds"),
            (["PSUBSCRIBE", "p" * 1025], "pattern exceeds"),
            (["PSUBSCRIBE", *range(4097)], "too many subscriptions"),
            (["SUBSCRIBE", *range(100_001)], "too many subscriptions"),
            (["SUBSCRIBE", *(f"{n:16000}" for n in range(1100))], "too many subscriptions")]:
        with pytest.raises(RespError, match=refusal):
            client.call(*words)
    assert client.call("PUBSUB", "CHANNELS") == []

    costly = [f"*{'a' * 100}b{n}" for n in range(200)]
    client.send("PSUBSCRIBE", *costly, "__key*")
    assert [client.read()[2] for _ in range(201)][-1] == 201
    publisher = primary.resp()
    wait_until(lambda: publisher.call("PUBSUB", "NUMPAT") == 201, "the primary knows")
    with pytest.raises(RespError, match="nothing was published"):
        publisher.call("PUBLISH", "a" * 16000, "")
    publisher.call("CONFIG", "SET", EVENTS, "K$")
    publisher.call("SET", "a" * 4000, "v")
    assert client.read()[3] == b"set"
    assert group.primary().status().epoch == epoch
