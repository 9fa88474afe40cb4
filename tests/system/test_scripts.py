"""Lua scripts on a real group: their limits, and what outlives a failover."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from harness import Ledger, RespError
from test_refill import SHORT_LOG, VALUE_SIZE, full_copies, outgrow_the_log

MIB = 1 << 20
WRITE = "redis.call('SET', 'k', 'changed') redis.call('DEL', 'other') "
LOOP = "while true do end"
RUNAWAYS = [
    ("while true do pcall(function() while true do end end) end", "--max-run-time"),
    ("while true do redis.pcall('INCR', 'n') end", "--max-run-time"),
    ("string.find(('a'):rep(100), ('a*'):rep(20) .. 'b')", "--max-run-time"),
    ("local a return a" + " or a" * 150_000, "--max-run-time"),
    ("pcall(function() local s = 'a' while true do s = s .. s end end)", "--max-script-memory"),
    ("local t = {('a'):rep(1e4)} for i = 1, 60 do t = {t, t} end pcall(cjson.encode, t)",
     "--max-script-memory"),
    ("local function f() return 1 + f() end pcall(f)", "stack overflow"),
    ("local t = {} t[1] = t return t", "stack overflow"),
    # On a loaded machine, time runs out before these have 64 MiB.
    ("local t = {('a'):rep(1e5)} for i = 1, 60 do t = {t, t} end return t",
     "reply would be larger|--max-run-time"),
    ("local s = ('a'):rep(1e5) for i = 1, 1e9 do redis.pcall('SET', i, s) end",
     "would change more than|--max-run-time"),
]


def sha(script):
    return hashlib.sha1(script.encode()).hexdigest()


def test_a_runaway_is_stopped_and_changes_nothing(make_group):
    group = make_group(max_script_memory="4MiB", request_timeout="20s")
    with group.secondaries()[0].resp() as client:
        client.call("MSET", "k", "first", "other", "too")
        for script, cause in RUNAWAYS:
            with pytest.raises(RespError, match=f"^ERR .*({cause})"):
                client.call("EVAL", WRITE + script, 0)
            assert client.call("EVAL", "return redis.call('MGET', 'k', 'other')", 0) == [
                b"first", b"too"], script[:80]
        assert client.call("DBSIZE") == 2


def test_runaways_through_every_member_at_once_cause_no_election(make_group):
    group = make_group(request_timeout="60s")
    epoch = group.status()["epoch"]

    def run_away(member):
        with member.resp() as client:
            return client.pipeline([("EVAL_RO", LOOP, 0)] * 3 + [("EVAL", WRITE + LOOP, 0)])

    with ThreadPoolExecutor() as pool:
        replies = [reply for replies in pool.map(run_away, group) for reply in replies]
    assert [reply for reply in replies if "--max-run-time" not in str(reply)] == []
    assert group.status()["epoch"] == epoch


def test_an_error_keeps_the_writes_before_it_in_one_entry(member):
    with member.resp() as client:
        with pytest.raises(RespError, match=r"^WRONGTYPE .* on @user_script:2\.$"):
            client.call("EVAL", "redis.call('SET', 'a', 1) redis.call('SET', 'b', 2)\n"
                        "redis.call('HSET', 'a', 'f', 1) redis.call('SET', 'c', 3)", 0)
        a, b, c = (client.call("HF.GET", key) for key in "abc")
        assert (a[0], b[0], c) == (b"1", b"2", None)
        assert a[1] == b[1], "they have one version"


def test_scripts_in_a_transaction_publish_only_what_stands(make_group):
    group = make_group(max_script_memory="1MiB", request_timeout="20s")
    announce = "redis.call('INCR', 'n') redis.call('PUBLISH', 'news', ARGV[1]) "
    one, another = group.secondaries()
    with one.resp() as client, another.resp() as subscriber:
        subscriber.call("SUBSCRIBE", "news")
        *_, stopped = client.pipeline([
            ["MULTI"], ["EVAL", announce, 0, "void"], ["EVAL", LOOP, 0], ["EXEC"]])
        assert "--max-run-time" in str(stopped)

        *_, (loaded, first, raised, stopped, selected, count) = client.pipeline([
            ["MULTI"], ["SCRIPT", "LOAD", announce], ["EVALSHA", sha(announce), 0, "first"],
            ["EVAL", announce + "error('why')", 0, "second"],
            ["EVAL", announce + "return ('abcdefgh'):rep(1e6)", 0, "void"],
            ["EVAL", "redis.call('SELECT', 1) return redis.call('INCR', 'n')", 0],
            ["GET", "n"], ["EXEC"]])
        assert (loaded.decode(), first, selected, count) == (sha(announce), None, 1, b"2")
        assert "why script: " in str(raised) and "--max-script-memory" in str(stopped)

        client.call("PUBLISH", "news", "last")
        assert [subscriber.read()[2] for _ in range(3)] == [b"first", b"second", b"last"]


def test_a_full_store_still_runs_a_new_script_that_deletes(make_group):
    with make_group(1, max_data="1MiB")["a"].resp() as client:
        client.call("SET", "k", "v" * (MIB - 200))
        with pytest.raises(RespError, match="^OOM"):
            client.call("EVAL", "redis.call('SET', 'more', ('v'):rep(999))", 0)
        assert client.call("EVAL", "return 7 --" + "-" * 999, 0) == 7
        assert client.call("EVAL", "return redis.call('DEL', 'k', 'more')", 0) == 1


def test_scripts_outlive_a_failover_a_restart_and_a_full_copy(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    flushed, loaded, evaluated = "return 0", "return redis.call('INCR', 'n')", "return ARGV[1]"

    def assert_known(member, count):
        with member.resp() as client:
            assert client.call("SCRIPT", "EXISTS", *map(sha, [flushed, loaded, evaluated])) == [
                0, 1, 1]
            assert client.call("EVALSHA", sha(loaded), 0) == count
            assert client.call("EVALSHA_RO", sha(evaluated), 0, "x") == b"x"

    first = group.primary()
    with group.secondaries()[0].resp() as client:
        client.call("EVAL", flushed, 0)
        client.call("SCRIPT", "FLUSH")
        client.call("SCRIPT", "LOAD", loaded)
        client.call("EVAL_RO", evaluated, 0)
        with pytest.raises(RespError, match="^NOSCRIPT"):
            client.call("EVALSHA", sha(flushed), 0)

        # Each is applied once, though the primary dies among them.
        for _ in range(500):
            client.send("EVALSHA", sha(loaded), 0)
        first.kill()
        assert [client.read() for _ in range(500)] == list(range(1, 501))
    assert_known(group.primary(), 501)

    group.stop()
    group.start()
    assert_known(first, 502)

    outgrow_the_log(group, Ledger(group, VALUE_SIZE))
    first.wipe()
    group.start()
    assert full_copies(first) > 0
    group.switch_to(first)
    assert_known(first, 503)
    assert group.tool("check").returncode == 0


def test_redis_py_takes_locks_and_reloads_its_scripts(member):
    with redis.Redis("127.0.0.1", member.port) as client:
        for _ in range(2):
            with client.lock("lock", timeout=60) as lock:
                assert lock.extend(60) and client.pttl("lock") > 60_000
            assert not client.exists("lock")
            client.script_flush()
