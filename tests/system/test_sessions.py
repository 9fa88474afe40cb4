"""Sessions through stock Redis clients, on the primary and on secondaries, and under races."""

import json
import re
import subprocess
import time

import pytest
import redis

from harness import PATIENCE_S, wait_until
from harness.sessions import App, race


def redis_cli(member, *words):
    """The reply, which travels as RESP3, in redis-cli's JSON."""
    result = subprocess.run(
        ["redis-cli", "-h", member.host, "-p", str(member.port), "-3", "--json", *map(str, words)],
        capture_output=True, timeout=PATIENCE_S, check=True)
    return json.loads(result.stdout)


def test_a_session_lives_its_life_through_every_member(group):
    for member in group:
        app, other = App(member), App(group.others(member)[0])
        guest = app.create("FIELDS", "cart", "apples")
        assert re.fullmatch("[0-9a-f]{48}", guest)
        assert other("SESSION.INCR", guest, "views", 2) == 2

        signed_in = app("SESSION.ROTATE", guest, "USER", member.id)
        assert other.get(guest) is None
        version = other("SESSION.SET", signed_in, "theme", "dark", "flash", "hello")
        assert app.get(signed_in) == {
            "user": member.id, "version": version,
            "fields": {"cart": "apples", "flash": "hello", "theme": "dark", "views": "2"}}
        assert app("SESSION.DEL", signed_in, "flash", "missing") == 1
        assert app("SESSION.TOUCH", signed_in) == 1

        (listed,) = other.list(member.id, "FIELDS", "theme")
        assert listed["fields"] == {"theme": "dark"}
        assert abs(listed["created_ms"] / 1000 - time.time()) < PATIENCE_S
        assert app.get(listed["handle"]) is None, "a handle opens a session"
        assert app("SESSION.REVOKE", member.id, listed["handle"]) == 1
        assert other.get(signed_in) is None


def test_redis_cli_gets_maps_in_resp3(group):
    primary, secondary = group.primary(), group.secondaries()[0]
    first = redis_cli(secondary, "session.create", "fields", "cart", "apples")
    second = redis_cli(primary, "session.rotate", first, "grace", 60_000)
    version, sums = redis_cli(secondary, "session.update", second, "incr", "n", 4, "del", "cart")
    assert sums == [4]
    assert redis_cli(secondary, "session.get", first) == {
        "user": None, "version": version, "fields": {"n": "4"}}
    full = redis_cli(primary, "session.get", first, "full")
    assert (full["rotated"], full["idle_ms"]) == (1, 30 * 60 * 1000)

    assert redis_cli(secondary, "session.end", second) == 1
    assert redis_cli(secondary, "session.get", second) is None
    events = redis_cli(secondary, "session.events")["events"]
    assert [(event["event"], event["reason"], event["handle"]) for event in events] == [
        ("created", "", full["handle"]), ("ended", "logout", full["handle"])]


def test_parallel_changes_all_survive_and_a_stale_save_is_refused(group):
    app = App(group.primary())
    session_id = app.create()
    stale = app.get(session_id)["version"]

    def request(app, number):
        for turn in range(20):
            app("SESSION.UPDATE", session_id, "SET", f"{number}.{turn}", "x", "INCR", "total", 1)

    race(group, 9, request)
    assert app.attempt("SESSION.SAVE", session_id, stale, "total", 0) == "CONFLICT"
    session = app.get(session_id)
    assert (len(session["fields"]), session["fields"]["total"]) == (181, "180")

    saves = race(group, 9, lambda app, number: app.attempt(
        "SESSION.SAVE", session_id, session["version"], "by", number))
    (winner,) = [number for number, reply in enumerate(saves) if reply != "CONFLICT"]
    assert app.get(session_id)["fields"] == {"by": str(winner)}


def test_racing_rotations_have_one_successor(group):
    app = App(group.secondaries()[0])
    for grace_ms, refusal in [(0, "NOSESSION"), (60_000, "CONFLICT")] * 3:
        old = app.create("USER", "ann", "CAP", 1)
        replies = race(group, 9,
                       lambda app, _: app.attempt("SESSION.ROTATE", old, "GRACE", grace_ms))
        (successor,) = [reply for reply in replies if reply != refusal]
        assert app.handles("ann") == [app.handle(successor)]
        assert app("SESSION.TOUCH", old) == (grace_ms > 0)

    sent_at = time.monotonic()
    newest = app("SESSION.ROTATE", successor, "GRACE", 300)
    wait_until(lambda: app.get(successor) is None, "the grace period ends")
    assert time.monotonic() > sent_at + 0.29
    assert app.get(newest)["user"] == "ann"


def test_a_cap_holds_under_racing_logins(group):
    def log_in(app, number, *options):
        if number % 2:
            return app.attempt("SESSION.CREATE", *options)
        return app.attempt("SESSION.ROTATE", app.create(), *options)

    def log_in_often(app, number):
        ids = []
        for _ in range(10):
            ids.append(log_in(app, number, "USER", "ann", "CAP", 3))
            assert len(app.list("ann")) <= 3
        return ids

    app = App(group.primary())
    live = [each for ids in race(group, 9, log_in_often) for each in ids if app.get(each)]
    assert len(live) == 3
    assert sorted(map(app.handle, live)) == sorted(app.handles("ann"))

    replies = race(group, 9,
                   lambda app, number: log_in(app, number, "USER", "bob", "CAP", 3, "REFUSE"))
    assert (replies.count("CONFLICT"), len(app.list("bob"))) == (6, 3)


def test_a_password_change_ends_all_other_sessions_in_one_entry(group):
    primary = group.primary()
    app = App(group.secondaries()[0])
    ids = [app.create("USER", "ann") for _ in range(40)]
    bystander = app.create("USER", "anna")

    before = primary.status().commit_index
    assert app("SESSION.ENDALL", "ann", "EXCEPT", ids[17]) == 39
    assert primary.status().commit_index == before + 1
    assert [each for each in ids if app.get(each)] == [ids[17]]
    assert app.handles("ann") == [app.handle(ids[17])]

    assert app("SESSION.ENDALL", "ann") == 1
    assert (app.list("ann"), app.get(ids[17])) == ([], None)
    assert app.get(bystander)["user"] == "anna"


def test_a_thousand_touches_write_at_most_one_entry(group):
    primary = group.primary()
    session_id = App(primary).create()
    for member in primary, group.secondaries()[0]:
        app = App(member)
        before = primary.status().commit_index
        for _ in range(500):
            assert app("SESSION.TOUCH", session_id) == 1
            assert app.get(session_id)
        assert primary.status().commit_index <= before + 1


def test_an_unknown_malformed_or_expired_id_is_not_found(group):
    app = App(group.secondaries()[0])
    real, expired = app.create(), app.create("IDLE", 1)
    wait_until(lambda: app.get(expired, "NOTOUCH") is None, "the session expires")
    other_digit = "1" if real[-1] == "0" else "0"
    for bad in ["", "0" * 48, real[:-1] + other_digit, real[:-1], real + "0", f" {real}", real[:24],
                bytes.fromhex(real), b"\xff\r\n\x00" * 12, "x" * 100_000, expired]:
        assert app.get(bad) is None
        assert (app("SESSION.TOUCH", bad), app("SESSION.END", bad)) == (0, 0)
        for name, *words in [("SET", "a", 1), ("SAVE", "1.1"), ("ROTATE",), ("LOCK", 100)]:
            assert app.attempt(f"SESSION.{name}", bad, *words) == "NOSESSION"
    assert [event["event"] for event in app.events()["events"]].count("created") == 2
    assert app.get(real)


def test_a_client_cannot_choose_its_id(member):
    app = App(member)
    for chosen in "c" * 24, "c" * 48:
        with pytest.raises(redis.ResponseError, match="syntax error"):
            app.create(chosen)
        with pytest.raises(redis.ResponseError, match="syntax error"):
            app("SESSION.ROTATE", app.create(), chosen)
    assert len({app.create() for _ in range(100)}) == 100


def test_a_limit_is_refused_by_name_and_loses_nothing(group):
    app = App(group.secondaries()[0])
    session_id = app.create("FIELDS", "cart", "apples")
    before = app.get(session_id)
    many = [word for number in range(4097) for word in (number, "")]
    for words, cause in [
            (("SESSION.SET", session_id, "big", "x" * 256 * 1024), "bytes .* the limit is 262144"),
            (("SESSION.SET", session_id, *many), "4097 edits; the limit is 4096"),
            (("SESSION.SET", session_id, *many[2:]), "4097 fields; the limit is 1024"),
            (("SESSION.SET", session_id, "n" * 1025, ""), "name has 1025 bytes; the limit is 1024"),
            (("SESSION.ROTATE", session_id, "USER", "u" * 257), "257 bytes; the limit is 256"),
            (("SESSION.CREATE", "IDLE", "30m"), "IDLE, in milliseconds, must be")]:
        with pytest.raises(redis.ResponseError, match=cause):
            app(*words)
    assert app.get(session_id) == before
