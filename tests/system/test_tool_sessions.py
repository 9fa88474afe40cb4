"""`holdfast session` and `holdfast lock` against real members."""

import base64
import contextlib
import json
import re
import select
import subprocess

import pytest

from harness import PATIENCE_S, program, run_program, wait_until
from harness.tool import AN_ID, Tool

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
HOUR_MS = 3_600_000


@pytest.fixture
def single(make_group):
    return make_group(1)


@pytest.fixture
def session(single):
    return Tool(single, "session")


@pytest.fixture
def lock(single):
    return Tool(single, "lock")


@contextlib.contextmanager
def running(group, *words):
    with subprocess.Popen([program("holdfast"), "--server", group.addresses, *words], bufsize=0,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def read_line(process):
    assert select.select([process.stdout], [], [], PATIENCE_S)[0], "nothing was printed"
    return process.stdout.readline().decode()


def as_map(flat):
    return dict(zip(flat[::2], flat[1::2]))


def b64(data):
    return base64.b64encode(data).decode()


def test_a_session_is_created_read_rotated_and_ended(session):
    old = session.word("create", "--user", "alice", "--idle", "30m", "--absolute", "12h",
                       "cart=tea", "query=a=b", "empty=")
    assert re.fullmatch(AN_ID, old)
    assert session("set", old, "cart=milk", "theme=dark") == ""
    assert session("get", old, "query") == "a=b\n"
    assert session("get", f" {old}\r\n", "cart", "--raw") == "milk"
    assert session("get", old, "empty") == "\n"
    assert session.fails("get", old, "missing") == 1
    assert re.fullmatch(
        rf"handle   \w+\nuser     alice\nversion  \d+\.\d+\ncreated  {TIME}\n"
        r"expires  in 3\dm\w* if unused, and in 1[12]h\w* at the latest\n\n"
        r'cart=milk\nempty=""\nquery="a=b"\ntheme=dark\n', session("get", old))

    new = session.word("rotate", old, "--grace", "1h")
    assert re.fullmatch(AN_ID, new) and new != old
    assert "\nrotated " in session("get", old)
    assert session.fails("rotate", old) == 1
    newest = session.json("rotate", new)["id"]
    assert session.fails("get", new) == 1
    assert session("touch", newest) == session("end", newest) == ""
    assert session.fails("get", newest) == 1


def test_fields_versions_and_json(session):
    sid = session.json("create", "--idle=1h", "--absolute", "2 hours", "a=1", "b=2")["id"]
    read = session.json("get", sid)
    first = read.pop("version")
    assert 0.9 * HOUR_MS < read.pop("ttl_ms") < read.pop("absolute_ttl_ms") <= 2 * HOUR_MS
    assert read.pop("created_ms") > 0 and read.pop("handle")
    assert read == {"user": None, "idle_ms": HOUR_MS, "rotated": False,
                    "fields": {"a": "1", "b": "2"}}

    second = session.json("set", sid, "c=3", "--if-version", first)["version"]
    assert session.json("get", sid, "c") == {"field": "c", "value": "3", "version": second}
    for words in [("set", sid, "c=4"), ("del", sid, "c"), ("incr", sid, "c")]:
        assert session.fails(*words, "--if-version", first) == 1
    assert session.fails("save", sid, first, "z=1") == 1

    assert session("incr", sid, "a") == "2\n"
    assert session.json("incr", sid, "n", "-5")["value"] == -5
    third = session.json("del", sid, "b", "c", "missing")["version"]
    assert session.json("get", sid)["fields"] == {"a": "2", "n": "-5"}
    fourth = session.json("save", sid, third, "z=text")["version"]
    assert session.json("get", sid)["fields"] == {"z": "text"}
    assert session.fails("incr", sid, "z") == 3
    assert session("save", sid, fourth) == ""
    assert session.json("get", sid)["fields"] == {}
    assert session.json("touch", sid) == {"touched": True}
    assert session.json("end", sid) == {"ended": True}


def test_an_unknown_malformed_ended_or_expired_id_is_status_1(session):
    expired, ended = session.word("create", "--idle", "200ms"), session.word("create")
    session("end", ended)
    wait_until(lambda: session.run("get", expired, "--no-touch").returncode == 1, "it expires")
    for sid in ["0" * 48, "", "not an id", expired, ended]:
        for command, *rest in [["get"], ["get", "a"], ["set", "a=1"], ["del", "a"], ["incr", "a"],
                               ["save", "1.1"], ["touch"], ["rotate"], ["end"], ["lock"],
                               ["extend-lock", "1"], ["unlock", "1"]]:
            assert session.fails(command, sid, *rest, "--json") == 1


def test_a_full_session_refuses_more(session):
    sid = session.word("create", *(f"f{i}=v" for i in range(1024)))
    assert len(session.json("get", sid)["fields"]) == 1024
    result = session.run("set", sid, "another=v")
    assert result.returncode == 3 and "1024" in result.stderr


def test_a_users_sessions(session):
    ids = [session.word("create", "--user", "bob", f"device=d{i}", "secret=s") for i in range(4)]
    ids.append(session.word("rotate", session.word("create"), "--user", "bob", "--cap", "4"))
    assert session.fails("get", ids.pop(0)) == 1
    assert session.fails("create", "--user", "bob", "--cap", "4", "--refuse-at-cap") == 1

    handles = [session.json("get", sid)["handle"] for sid in ids]
    text = session("list", "--user", "bob", "device")
    listed = session.json("list", "--user", "bob", "device")["sessions"]
    assert [line.split()[0] for line in text.splitlines()] == handles
    assert re.match(rf"\w+  {TIME}  3\dm\w*  device=d1\n", text)
    assert [row["handle"] for row in listed] == handles and listed[1]["fields"] == {"device": "d2"}
    assert not re.search(AN_ID, text + str(listed))

    assert session.fails("get", handles[0]) == 1
    assert session.fails("revoke", "--user", "eve", handles[0]) == 1
    assert session.json("revoke", "--user", "bob", handles[0]) == {"revoked": True}
    assert session("end-all", "--user", "bob", "--except", ids[2]) == "2\n"
    assert [session.run("get", sid).returncode for sid in ids] == [1, 1, 0, 1]
    assert session.json("end-all", "--user", "bob") == {"ended": 1}
    assert session("end-all", "--user", "bob") == "0\n"
    assert session("list", "--user", "bob") == ""
    assert session.json("list", "--user", "bob") == {"sessions": []}


def test_users_text_stays_text(session):
    user = "a b\n\x1b[2J\u009b\u202e"
    shown = r'"a b\x0a\x1b[2J\xc2\x9b\xe2\x80\xae"'
    sid = session.word("create", "--user", user, "name=José", "x\ty=-", b"bytes=\xff\\")
    pairs = [r'bytes="\xff\x5c"', "name=José", r'"x\x09y"="-"']
    lines = session("get", sid).splitlines()
    assert lines[1] == f"user     {shown}" and lines[-3:] == pairs
    assert session.word("list", "--user", user, "name", "x\ty", "bytes").endswith("  ".join(pairs))
    assert session.word("events").endswith(f"  {shown}")

    read = session.json("get", sid)
    assert (read["user"], read["fields"]) == (user, {"name": "José", "x\ty": "-"})
    assert read["fields_base64"] == {b64(b"bytes"): b64(b"\xff\\")}
    assert session.json("get", sid, "bytes")["value_base64"] == b64(b"\xff\\")


def test_redis_clients_and_the_tool_share_sessions_and_locks(group):
    session, lock = Tool(group, "session"), Tool(group, "lock")
    redis = group.secondaries()[0].resp()
    ours = session.word("create", "--user", "alice", "cart=tea")
    read = as_map(redis.call("SESSION.GET", ours))
    assert (read[b"user"], read[b"fields"]) == (b"alice", [b"cart", b"tea"])

    theirs = redis.call("SESSION.CREATE", "USER", "alice", "FIELDS", "cart", b"a\0b", "", "")
    read = session.json("get", theirs)
    assert (read["fields"], read["fields_base64"]) == ({"": ""}, {b64(b"cart"): b64(b"a\0b")})
    assert session("get", redis.call("SESSION.ROTATE", theirs), "cart") == "a\0b\n"
    assert redis.call("LOCK.RELEASE", "job", lock.word("acquire", "job")) == "OK"

    by_url = run_program("holdfast", "--server", f"holdfast://{group.addresses}", "session", "end",
                         ours)
    assert by_url.returncode == 0 and redis.call("SESSION.GET", ours) is None


def test_events_are_printed_and_resumed(session):
    assert session("events") == ""
    session("end", session.word("create", "--user", "alice"))
    session("create", "--absolute", "1ms")
    wait_until(lambda: "expired" in session("events"), "the expiry is recorded")

    rows = [line.split() for line in session("events").splitlines()]
    assert [(kind, reason, user) for _, _, kind, reason, _, user in rows] == [
        ("created", "-", "alice"), ("ended", "logout", "alice"), ("created", "-", "-"),
        ("expired", "absolute", "-")]
    assert re.fullmatch(TIME, rows[0][1]) and rows[0][4] == rows[1][4] != rows[2][4]

    page = session.json("events", "--from", rows[1][0])
    assert (page["next"], page["gap"], len(page["events"])) == (rows[3][0], False, 2)
    assert page["events"][0].pop("time_ms") > 0
    assert page["events"][0] == {"position": rows[2][0], "event": "created", "reason": None,
                                 "handle": rows[2][4], "user": None}
    assert session.json("events", "--from", "now") == {**page, "events": []}
    assert session.fails("events", "--from", "nonsense") == 3


@pytest.mark.parametrize("count", [1000, 2001])
def test_events_go_on_page_after_page(single, session, count):
    single["a"].resp().pipeline(("SESSION.CREATE", "USER", i) for i in range(count))
    users = [str(i) for i in range(count)]
    assert [line.split()[-1] for line in session("events").splitlines()] == users
    assert [event["user"] for event in session.json("events")["events"]] == users


def test_a_gap_is_announced(make_group, session):
    session("create")
    position = session.json("events")["next"]
    other = Tool(make_group(1), "session")
    other("create")
    gap, event = other("events", "--from", position).splitlines()
    assert gap.startswith("gap: ") and "created" in event
    assert other.json("events", "--from", position)["gap"] is True


def test_following_outlasts_a_failover_but_not_the_group(group):
    session = Tool(group, "session")
    session("create", "--user", "first")
    with running(group, "session", "events", "--follow", "--timeout", "20s") as text:
        assert read_line(text).endswith("  first\n")
        group.primary().kill()
        session("create", "--user", "second", "--timeout", "20s")
        assert read_line(text).endswith("  second\n")

    with running(group, "session", "events", "--follow", "--json", "--timeout", "500ms") as pages:
        page = json.loads(read_line(pages))
        assert [event["user"] for event in page["events"]] == ["first", "second"]
        group.kill()
        assert pages.wait(PATIENCE_S) == 3
        assert f"--from {page['next']}" in pages.stderr.read().decode()


def test_a_named_lock(single, lock):
    first = lock.word("acquire", "job", "--lease", "1h")
    assert lock.fails("acquire", "job") == lock.fails("acquire", "job", "--wait", "20ms") == 1
    assert lock.json("check", "job", first) == {"held": True}
    assert lock.json("extend", "job", first, "--lease", "2h") == {"extended": True}
    with running(single, "lock", "acquire", "job", "--wait", "1m", "--lease", "1h",
                 "--json") as waiter:
        assert lock.json("release", "job", first) == {"released": True}
        second = json.loads(read_line(waiter))["token"]
        assert waiter.wait(PATIENCE_S) == 0 and int(second) > int(first)
    for command in ["check", "extend", "release"]:
        assert lock.fails(command, "job", first) == 1
    assert lock("extend", "job", second, "--lease", "50ms") == ""
    assert int(lock.word("acquire", "job", "--wait", "20s")) > int(second)


def test_a_sessions_lock_fences_its_writes(session):
    sid = session.word("create")
    first = session.word("lock", sid, "--lease", "1h")
    assert session.fails("lock", sid) == 1
    version = session.json("set", sid, "n=1", "--fence", first)["version"]
    assert session.json("extend-lock", sid, first, "--lease", "50ms") == {"extended": True}
    second = session.json("lock", sid, "--wait", "20s")["token"]
    for words in [("set", sid, "n=2"), ("del", sid, "n"), ("incr", sid, "n"),
                  ("save", sid, version)]:
        assert session.fails(*words, "--fence", first) == 1
    assert session.fails("unlock", sid, first) == 1
    assert session("incr", sid, "n", "--fence", second) == "2\n"
    assert session.json("unlock", sid, second) == {"released": True}
