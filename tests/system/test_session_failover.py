"""What sessions and their feed keep through failovers, restarts and full copies."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Ledger, RespError, wait_until
from harness.sessions import App, pairs
from test_refill import SHORT_LOG, VALUE_SIZE, full_copies, outgrow_the_log


def test_an_ended_session_stays_ended(group):
    app = App(group.secondaries()[0])
    ids = logged_out, revoked, rotated, capped, expired = [
        app.create("USER", user, "IDLE", idle_ms, "FIELDS", "cart", "apples")
        for user, idle_ms in zip("abcde", [600_000] * 4 + [1])]
    version = app.get(logged_out)["version"]
    app("SESSION.END", logged_out)
    app("SESSION.ENDALL", "b")
    live = [app("SESSION.ROTATE", rotated), app.create("USER", "d", "CAP", 1)]
    wait_until(lambda: app.get(expired, "NOTOUCH") is None, "the session expires")

    def assert_slow_requests_are_refused():
        app = App(group.secondaries()[0])
        for ended in ids:
            assert app.attempt("SESSION.SAVE", ended, version, "cart", "pears") == "NOSESSION"
            assert app.attempt("SESSION.SET", ended, "cart", "pears") == "NOSESSION"
            assert app.get(ended) is None
        assert [app.handles(user) for user in "abcde"] == [
            [], [], [app.handle(live[0])], [app.handle(live[1])], []]

    assert_slow_requests_are_refused()
    group.primary().kill()
    assert_slow_requests_are_refused()
    group.kill()
    group.start()
    assert_slow_requests_are_refused()


def test_an_active_user_survives_failover_but_not_the_absolute_timeout(group):
    idle_s, absolute_s = 3, 5
    app = App(group.secondaries()[0])
    sent_at = time.monotonic()
    active, idle = [app.create("IDLE", idle_s * 1000, "ABSOLUTE", absolute_s * 1000)
                    for _ in range(2)]
    created_at = time.monotonic()
    handles = app.handle(idle), app.handle(active)

    def view_pages_until(age_s):
        while (asked_at := time.monotonic()) < sent_at + age_s and app.get(active):
            assert asked_at < created_at + absolute_s + 0.5, "its life was extended"
            time.sleep(0.02)

    # The renewal that carries it past its first deadline is the old primary's.
    view_pages_until(1.5)
    group.primary().kill()
    group.primary()
    time.sleep(max(0, sent_at + idle_s * 1.15 - time.monotonic()))
    view_pages_until(60)
    assert time.monotonic() > sent_at + absolute_s - 0.1
    assert app.get(idle) is None
    assert {event["handle"]: event["reason"] for event in app.events()["events"]} == dict(
        zip(handles, ["idle", "absolute"]))


def test_the_feed_resumes_across_failover_with_what_expired_meanwhile(group):
    app = App(group.secondaries()[0])
    app.create("USER", "read before")
    position = app.events()["next"]
    app("SESSION.END", app.create("USER", "missed"))
    client = group.primary().resp()
    client.pipeline(("SET", key, "long-lived", "EX", 3600) for key in range(5000))
    client.pipeline(("SESSION.CREATE", "USER", number % 50, "IDLE", 1000) for number in range(300))
    group.primary().kill()

    # Reading the feed touches no session, so it is the sweep that ends them.
    events = []
    while len(events) < 602:
        page = app.events("FROM", position, "COUNT", 70, "WAIT", 20_000)
        assert page["events"] and not page["gap"]
        events += page["events"]
        position = page["next"]
    assert [event["user"] for event in events[:2]] == ["missed"] * 2
    created, expired = [sorted(event["handle"] for event in events[2:] if event["event"] == kind)
                        for kind in ("created", "expired")]
    assert created == expired and len(set(created)) == 300

    group.kill()
    group.start()
    app = App(group.primary())
    assert app.events("FROM", events[99]["position"], "COUNT", 1000)["events"][0]["position"] == (
        events[100]["position"])
    assert app.events("FROM", position) == {"next": position, "gap": 0, "events": []}


def test_a_waiting_consumer_hears_of_a_logout_on_the_next_primary(group):
    consumer, app = map(App, group.secondaries())
    session_id = app.create("USER", "ann")
    position = consumer.events("FROM", "now")["next"]
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(consumer.events, "FROM", position, "WAIT", 25_000)
        group.primary().kill()
        group.primary()
        assert not page.done()
        app("SESSION.END", session_id)
        assert [event["reason"] for event in page.result()["events"]] == ["logout"]


def test_an_async_failover_announces_its_gap_and_repeats_no_token(make_group):
    group = make_group(relayed=True, replication="async", request_timeout="1s")
    old = group.primary()
    client = old.resp()

    # A busy machine may let the lease lapse before the writes. Then there is nothing to lose.
    for attempt in range(10):
        group.switch_to(old)
        client.call("SESSION.CREATE", "USER", "kept")
        group.wait_whole()
        group.isolate(old)
        replies = lost_id, lost_token, page = client.pipeline([
            ("SESSION.CREATE", "USER", "lost"), ("LOCK.ACQUIRE", attempt, 60_000),
            ("SESSION.EVENTS", "FROM", "now")])
        app = App(group.primary(among=group.others(old)))
        if not any(isinstance(reply, RespError) for reply in replies):
            break
        group.heal()
        group.wait_whole()

    assert app.get(lost_id) is None
    assert app("LOCK.ACQUIRE", attempt, 60_000) > lost_token
    for user in "x", "y":
        app.create("USER", user)
    resumed = app.events("FROM", pairs(page)[b"next"])
    assert (resumed["gap"], [event["user"] for event in resumed["events"]]) == (1, ["x", "y"])


def files_holding(group, needles):
    """The files that hold any of them, among the members' logs and data directories."""
    contents = {path.relative_to(group.directory): path.read_bytes()
                for path in group.directory.rglob("*") if path.is_file()}
    return [path for path, data in contents.items() if any(needle in data for needle in needles)]


def test_no_file_holds_a_session_id(make_group):
    group = make_group(request_timeout="20s", **SHORT_LOG)
    ids = []

    def use_sessions(marker):
        for member in group:
            app = App(member)
            ids.append(app.create("FIELDS", "note", marker))
            ids.append(app("SESSION.ROTATE", ids[-1], "USER", member.id))
            ids.append(app("SESSION.ROTATE", ids[-1], "GRACE", 600_000))
            app("SESSION.LOCK", ids[-2], 600_000)
            app("SESSION.ENDALL", member.id, "EXCEPT", ids[-1])
            assert app.attempt("SESSION.ROTATE", ids[-2]) == "CONFLICT"
            app("HF.BATCH", 3, "SET", "key", "value", 2, "SESSION.GET", ids[-1])
            misplaced = member.resp().pipeline([
                ("SESSION.ENDALL", member.id, ids[-1]), ("SESSION.LOCK", ids[-1], ids[-1]),
                ("SESSION.CREATE", ids[-1]), ("HF.BATCH", 2, "SESION.END", ids[-1])])
            assert all(isinstance(reply, RespError) for reply in misplaced)
        group.wait_whole()

    def assert_no_file_holds_an_id(marker, where):
        group.stop()
        forms = [form for text in ids
                 for form in (text.encode(), text.upper().encode(), bytes.fromhex(text))]
        assert files_holding(group, forms) == []
        # The same search does find what is stored.
        for needle in marker.encode(), hashlib.sha256(ids[-1].encode()).digest()[:24]:
            assert {path.parts[0] for path in files_holding(group, [needle])
                    if path.parts[1] == where} == {"a", "b", "c"}
        group.start()

    use_sessions("a value that is in the log")
    assert_no_file_holds_an_id("a value that is in the log", where="log")

    use_sessions("a value that is checkpointed")
    outgrow_the_log(group, Ledger(group, VALUE_SIZE))
    copied = group.secondaries()[0]
    copied.wipe()
    group.start()
    assert full_copies(copied) > 0
    assert_no_file_holds_an_id("a value that is checkpointed", where="store")

    group.switch_to(copied)
    app = App(copied)
    assert app.get(ids[-2])["fields"] == {"note": "a value that is checkpointed"}
    assert app.handles("c") == [app.handle(ids[-1])]
    assert app.attempt("SESSION.LOCK", ids[-1], 1) == "CONFLICT"
