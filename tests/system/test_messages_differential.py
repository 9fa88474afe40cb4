"""Subscribers of holdfast and of Debian's Redis must be sent the same bytes."""

from differential import Source, compare, draw_batch, exchange
from differential.frame import read_exactly
from harness import RespClient

EVENTS = "notify-keyspace-events"


def until_marker(client, command=None):
    """All that arrives, pushes and replies, up to the answer to a PING behind the command."""
    if command:
        client.send(*command)
    client.send("PING", "marker")
    replies = []
    while "marker" not in str(reply := read_exactly(client)):
        replies.append(reply)
    return replies, reply


def unordered(answer):
    """Redis's order among patterns, and among the names that it ends, is that of a hash table."""
    replies, pong = answer
    parts = [parts for _, parts in replies if parts]
    return ([line for line, parts in replies if not parts], sorted(str(p[:-1]) for p in parts),
            sorted(str(p[-1]) for p in parts), pong)


def draw_subscription(source):
    pick, some = source.pick, source.some
    return pick(
        lambda: ["SUBSCRIBE", *some(lambda: [source.key()], 0, 3)],
        lambda: ["PSUBSCRIBE", *some(lambda: [source.pattern()], 0, 3)],
        lambda: ["UNSUBSCRIBE", *some(lambda: [source.key()], 0, 2)],
        lambda: ["PUNSUBSCRIBE", *some(lambda: [source.pattern()], 0, 1)],
        lambda: pick(["PING"], ["PING", "a", "b"], ["GET", "a"], ["GET"], ["NOPE"], ["HELLO", 9],
                     ["CLIENT", "GETNAME"], ["PUBSUB", "NUMPAT"], ["CONFIG", "GET", EVENTS]))()


def test_random_subscriptions(group, redis_port):
    source = Source(1)
    pairs = [(member.resp(), RespClient(redis_port)) for member in [*group, *group]]
    for pair in pairs[:3]:
        for client in pair:
            client.call("HELLO", 3)
    publishers = group.secondaries()[0].resp(), RespClient(redis_port)
    for _ in range(200):
        command = draw_subscription(source)
        ours, theirs = (unordered(until_marker(client, command)) for client in source.pick(*pairs))
        assert ours == theirs, command
        compare(*publishers, [
            ["PUBLISH", source.key(), source.value()],
            ["PUBSUB", "CHANNELS", *source.some(lambda: [source.pattern()], 0, 1)],
            ["PUBSUB", "NUMSUB", source.key(), source.key()], ["PUBSUB", "NUMPAT"]])
        for pair in pairs:
            ours, theirs = (unordered(until_marker(client)) for client in pair)
            assert ours == theirs, command


def sets_a_past_time(command):
    """Redis stores such a key, and expires it when it likes."""
    return any(str(form).upper() in ("EXAT", "PXAT") and time == 1
               for form, time in zip(command, command[1:])) and command[0].upper() != "GETEX"


def test_random_commands_cause_the_events_of_redis(group, redis_port):
    source = Source(2)
    clients = group.primary().resp(), RespClient(redis_port)
    subscribers = group.secondaries()[0].resp(), RespClient(redis_port)
    for subscriber in subscribers:
        subscriber.call("PSUBSCRIBE", "__key*")
    for flags in ["KEAn"] * 5 + ["Eg", "K$", "Eh", "Es", "En", "A", ""]:
        compare(*clients, [["CONFIG", "SET", EVENTS, flags]])
        for command in draw_batch(source) + draw_batch(source):
            if command[0].upper() in ("MULTI", "CONFIG") or sets_a_past_time(command):
                continue
            for client in clients:
                exchange(client, [command])
            ours, theirs = (until_marker(subscriber) for subscriber in subscribers)
            assert ours == theirs, command


def test_the_setting_is_spelt_as_in_redis(member, redis_port):
    source = Source(3)
    with member.resp() as holdfast, RespClient(redis_port) as redis:
        for _ in range(100):
            flags = "".join(source.some(lambda: source.pick(*"Ag$lshzxeKEtmdnk"), 0, 12))
            compare(holdfast, redis, [["CONFIG", "SET", EVENTS, flags], ["CONFIG", "GET", EVENTS]])
        compare(holdfast, redis, [
            ["CONFIG", "SET", EVENTS, "g$lshzxetd"], ["CONFIG", "GET", "notify-*"],
            ["CONFIG", "SET", EVENTS, "K", EVENTS, "E"], ["CONFIG", "SET", EVENTS, "K", "no", "1"],
            ["CONFIG", "GET", EVENTS], ["MULTI"], ["CONFIG", "SET", EVENTS, "Ex"],
            ["CONFIG", "GET", EVENTS], ["EXEC"]])
