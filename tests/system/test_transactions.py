"""MULTI, WATCH and WAIT through any member, where one connection to Redis cannot be the judge."""

import time

import pytest
import redis

from harness import PATIENCE_S, Load, NativeError, RespError, wait_until


def transact(client, *commands):
    *_, reply = client.pipeline([["MULTI"], *commands, ["EXEC"]])
    return reply


def last_index(member):
    with member.resp() as client:
        return client.call("ROLE")[1]


def test_only_a_change_to_a_watched_key_aborts(group):
    primary, (first, second) = group.primary(), group.secondaries()
    changes = [
        [["SET", "k", "v"]], [["DEL", "k"]], [["PEXPIRE", "k", 10**7]], [["FLUSHDB"]],
        [["FLUSHALL"]], [["RENAME", "k", "j"]], [["SET", "missing", 1], ["DEL", "missing"]],
        [["HSET", "h", "f", "v"]], [["HSET", "big", 7, 7]], [["SADD", "missing", "m"]],
        [["MULTI"], ["APPEND", "k", ""], ["EXEC"]], [["SET", "missing", 1, "EXAT", 1]],
        [["SELECT", 1], ["SET", "missing", 1], ["MOVE", "missing", 0], ["SELECT", 0]]]
    others = [
        [["GET", "k"]], [["SET", "k", "w", "NX"]], [["INCR", "k"]], [["DEL", "missing"]],
        [["PERSIST", "k"]], [["HDEL", "h", "x"]], [["SET", "j", 1]],
        [["SELECT", 1], ["SET", "k", 1], ["FLUSHDB"], ["SELECT", 0]]]
    with second.resp() as other:
        for member in primary, first:
            with member.resp() as client:
                for commands in changes + others:
                    other.pipeline([["FLUSHALL"], ["SET", "k", "v"], ["HSET", "h", "f", "v"],
                                    ["HSET", "big", *(n // 2 for n in range(600))]])
                    client.pipeline([["WATCH", "k", "h"], ["WATCH", "big", "missing", "k"]])
                    other.pipeline(commands)
                    expected = None if commands in changes else [1]
                    assert transact(client, ["INCR", "n"]) == expected, commands
                    assert client.call("EXISTS", "n") == (expected is not None)

                client.pipeline([["SET", "k", "v"], ["WATCH", "missing"]])
                other.call("FLUSHALL")
                assert transact(client) == []


def test_a_key_that_expires_while_it_is_watched_aborts(member):
    with member.resp() as client:
        client.pipeline([["SET", "k", "v", "PX", 1]])
        time.sleep(0.01)
        client.call("WATCH", "k")
        assert transact(client, ["PING"]) == ["PONG"]
        *_, left_ms = client.pipeline([["SET", "k", "v", "PX", 200], ["WATCH", "k"], ["PTTL", "k"]])
        time.sleep(0.21)
        assert transact(client, ["PING"]) is None or left_ms < 0


def test_a_watch_outlasts_any_number_of_other_changes(member):
    with member.resp() as client, member.resp() as other:
        client.call("WATCH", "k")
        for _ in range(70):
            other.call("MSET", *(number // 2 for number in range(2000)))
        assert transact(client, ["SET", "k", 1]) == ["OK"]


def test_what_only_the_member_can_run_happens_unless_the_transaction_aborts(group):
    with group.secondaries()[0].resp() as client:
        steps = [["CLIENT", "SETNAME", "web"], ["SELECT", 3], ["INCR", "n"], ["CLIENT", "GETNAME"],
                 ["AUTH", "x", "y"], ["ECHO", "e"]]
        afterwards = [["CLIENT", "GETNAME"], ["GET", "n"]]
        replies = client.pipeline([["WATCH", "n"], ["SET", "n", 7], ["MULTI"], *steps, ["EXEC"],
                                   *afterwards])
        assert replies[-3:] == [None, None, b"7"]
        *_, reply, name, number = client.pipeline([["MULTI"], *steps, ["EXEC"], *afterwards])
        assert reply.pop(4).prefix == "WRONGPASS"
        assert (reply, name, number) == (["OK", "OK", 1, b"web", b"e"], b"web", b"1")


def test_a_transaction_is_one_entry_and_one_that_reads_is_none(group):
    primary = group.primary()
    with group.secondaries()[0].resp() as client:
        client.call("SET", "a", 1)
        before = last_index(primary)
        client.call("WATCH", "a")
        assert transact(client, ["GET", "a"], ["SELECT", 0], ["DBSIZE"]) == [b"1", "OK", 1]
        assert last_index(primary) == before
        assert transact(client, *(["INCR", "a"] for _ in range(50)))[-1] == 51
        assert last_index(primary) == before + 1


class Transfers:
    """Moves 1 from a to b, by turns with WATCH and without, and never reconnects."""

    def __init__(self, member):
        self.client = member.resp()
        self.count = 0

    def step(self):
        if self.count % 2 == 0:
            reply = transact(self.client, ["DECR", "a"], ["INCR", "b"])
            assert sum(reply) == 0
        else:
            _, values = self.client.pipeline([["WATCH", "a", "b"], ["MGET", "a", "b"]])
            reply = transact(self.client, ["SET", "a", int(values[0]) - 1],
                             ["SET", "b", int(values[1]) + 1])
            assert reply in (None, ["OK", "OK"])
        self.count += reply is not None
        return reply is not None


def test_transactions_apply_once_and_watches_end_when_the_primary_changes(make_group):
    group = make_group(request_timeout="30s")
    primary, (first, second) = group.primary(), group.secondaries()
    workers = [Transfers(member) for member in (first, first, second, second)]
    with first.resp() as watcher:
        watcher.call("WATCH", "idle")
        with Load(workers) as load:
            primary.kill()
            load.advance()
            group.switch_to(second if group.primary() is first else first)
            load.advance()
        watcher.call("WATCH", "later")
        assert transact(watcher, ["SET", "idle", 1]) is None
        total = sum(worker.count for worker in workers)
        assert watcher.call("MGET", "a", "b") == [b"%d" % -total, b"%d" % total]
    for worker in workers:
        worker.client.close()


def test_a_transaction_past_a_limit_changes_nothing_and_says_why(make_group):
    def assert_refused(client, commands, cause):
        assert cause in str(transact(client, ["SET", "first", 1], *commands))
        assert client.call("EXISTS", "first") == 0

    with make_group(1, max_run_time="10ms", max_data="1MiB")["a"].resp() as client:
        assert_refused(client, [["COMMAND", "DOCS"]] * 2000, "10 ms (--max-run-time)")
    with make_group(1, max_run_time="1m", max_data="20MiB")["a"].resp() as client:
        assert_refused(client, [["SETRANGE", key, 11 << 20, "x"] for key in "ab"], "--max-data")
        assert_refused(client, [["SETRANGE", "a", 15 << 20, "x"]] * 5, "more than 64 MiB")
        assert_refused(client, [["SESSION.CREATE"]], "EXECABORT")
        assert_refused(client, [["LOCK.ACQUIRE", "l", 1000, "WAIT", 5]], "EXECABORT")
        *_, error, reply = client.pipeline([["MULTI"], *[["ECHO", "x" * (11 << 20)]] * 3, ["EXEC"]])
        assert "at most 32 MiB" in str(error) and reply.prefix == "EXECABORT"


def test_a_refused_transaction_invites_no_retry_without_its_watch(make_group):
    def assert_refused(member, prefix):
        with member.resp() as client:
            transaction = [["MULTI"], ["SET", "k", 1], ["EXEC"]]
            replies = client.pipeline([["WATCH", "k"], *transaction, *transaction])
        assert str(replies[3]).startswith(f"EXECABORT Transaction discarded because of: {prefix} ")
        assert replies[6].prefix == prefix

    pair = make_group(2, min_copies=2)
    pair["b"].stop()
    assert_refused(pair["a"], "TRYAGAIN")
    pair["a"].kill()
    pair["b"].options["request_timeout"] = "100ms"
    pair["b"].start()
    assert_refused(pair["b"], "MASTERDOWN")


def test_a_watch_with_too_long_a_key_aborts(member):
    with member.resp() as client:
        assert "key exceeds" in str(client.pipeline([["WATCH", "k", "x" * 20000]])[0])
        assert transact(client, ["SET", "k", 1]) is None
        assert transact(client, ["SET", "k", 1]) == ["OK"]


def test_watches_are_bounded_and_given_back(make_group):
    group = make_group(max_run_time="1m")
    clients = [member.resp() for member in [group.primary(), *group.secondaries()] * 2]
    *watchers, late, _ = clients

    def has_room():
        return late.pipeline([["WATCH", "one"], ["UNWATCH"]])[0] == "OK"

    def watch_all(client):
        """In parts: with no limit on its time, one large command could bring an election."""
        for first in range(0, 1 << 16, 1 << 12):
            client.call("WATCH", *range(first, first + (1 << 12)))

    for client in watchers:
        watch_all(client)
    with pytest.raises(RespError, match="^TRYAGAIN"):
        late.call("WATCH", "one")
    assert transact(late) is None
    for release in lambda: watchers[1].call("UNWATCH"), watchers[1].close:
        watch_all(watchers[1])
        assert not has_room()
        release()
        wait_until(has_room, "the primary has dropped the watches")
    with pytest.raises(RespError, match="at most 65536 keys"):
        watchers[0].call("WATCH", "one more")
    assert transact(watchers[0]) is None
    assert transact(watchers[2]) == []
    for client in clients:
        client.close()


def test_clients_cannot_send_what_members_do_and_native_ones_use_batches(member):
    with member.resp() as client, member.native() as native:
        assert "unknown command" in str(client.pipeline([["hf:exec", 0, 0, ""]])[0])
        for words in ["MULTI"], ["WATCH", "k"]:
            with pytest.raises(NativeError, match="use HF.BATCH"):
                native.call(*words)


def test_redis_py_retries_a_transaction_that_was_overtaken(group):
    client, other = (redis.Redis(member.host, member.port, socket_timeout=PATIENCE_S)
                     for member in group.secondaries())
    seen = []

    def double(pipeline):
        seen.append(int(pipeline.get("n")))
        if len(seen) == 1:
            other.incr("n")
        pipeline.multi()
        pipeline.set("n", 2 * seen[-1])

    with client, other:
        client.set("n", 1)
        client.transaction(double, "n")
        assert (seen, other.get("n")) == ([1, 2], b"4")


def test_wait_counts_the_secondaries_that_have_the_write(make_group, mode):
    group = make_group(replication=mode)
    primary, (first, second) = group.primary(), group.secondaries()
    for member in primary, first:
        with member.resp() as client:
            assert client.pipeline([["SET", "k", 1], ["WAIT", 2, 0], ["WAITAOF", 1, 2, 0],
                                    ["WAIT", 3, 20]]) == ["OK", 2, [1, 2], 2]
            second.freeze()
            assert client.pipeline([["SET", "k", 2], ["WAIT", 1, 0], ["WAIT", 2, 50]])[1:] == [1, 1]
            client.send("WAIT", 2, 0)
            second.thaw()
            assert client.read() == 2


def test_wait_does_not_vouch_for_an_async_write_that_was_lost(make_group):
    group = make_group(replication="async", relayed=True, request_timeout="30s")
    primary = group.primary()
    with primary.resp() as client:
        group.isolate(primary)
        client.send("INCR", "k")  # Acknowledged and lost, unless the lease has run out by now.
        successor = group.primary(among=group.others(primary))
        group.heal()
        group.wait_whole()
        assert client.read() == 1
        with successor.resp() as reader:
            survived = reader.call("GET", "k") is not None
        assert client.call("WAIT", 2, 0) == (2 if survived else 0)
