"""The HTTP port's health checks and its bounds."""

import contextlib
import select
import signal
import time

from harness import Connection, Load, Port, RespError, run_program, wait_until
from harness.web import Web, watched


def checks(member):
    return [member.web.check(path) for path in ["/livez", "/readyz", "/primary"]]


def test_the_checks_follow_an_election_and_the_loss_of_a_majority(make_group):
    group = watched(make_group)
    old, survivors = group.primary(), group.secondaries()
    assert checks(old) == ["ok", "ok", "ok"]
    assert checks(survivors[0]) == ["ok", "ok", "not the primary"]

    def elected():
        answers = [member.web.check("/readyz") for member in survivors]
        assert answers == ["ok", "ok"] or time.monotonic() > grace_ends_at
        return [member for member in survivors if member.web.check("/primary") == "ok"]

    grace_ends_at = time.monotonic() + 1.9
    old.kill()
    (new,) = wait_until(elected, "a survivor is the primary")
    assert new is group.primary()

    survivors.remove(new)
    survivors[0].kill()
    new.web.wait_for("/readyz", "no primary")
    assert checks(new) == ["ok", "no primary", "no primary"]


def test_a_wiped_member_is_not_ready_until_it_has_its_data_and_its_vote(make_group):
    group = watched(make_group, request_timeout="20s")
    primary, (wiped, other) = group.primary(), group.secondaries()
    primary.resp().pipeline([("SET", f"k{n}", "v" * 1000) for n in range(2000)])
    wiped.wipe()
    wiped.start(wait=False)
    wiped.web.wait_for("/readyz")
    other.kill()  # As a rolling restart would, at once.
    assert wiped.resp().call("SET", "after", "1") == "OK"
    assert wiped.web.metrics()["keys"] >= 2000


def test_a_member_that_asks_to_join_is_alive_but_not_ready(lone):
    newcomer = lone.add(start=False)
    newcomer.web = Web(newcomer)
    lone["a"].freeze()
    newcomer.start(wait=False)
    newcomer.web.wait_for("/livez")
    assert checks(newcomer) == ["ok", "starting", "starting"]
    assert len(newcomer.web.metrics()) == 5 and "group" not in newcomer.web.overview()
    lone["a"].thaw()
    newcomer.web.wait_for("/readyz")


def test_a_draining_member_turns_balancers_away_while_it_still_serves(make_group):
    member = watched(make_group, 1, drain_delay="3s")["a"]
    with member.resp() as client:
        member.process.send_signal(signal.SIGTERM)
        member.web.wait_for("/readyz", "stopping")
        assert checks(member) == ["ok", "stopping", "stopping"]
        assert client.call("SET", "k", "v") == "OK"
    assert member.wait_exit() == 0


def test_a_stuck_loop_is_reported(make_group):
    member = watched(make_group, 1, max_run_time="1600ms")["a"]
    client = member.resp()

    class Spinner:
        def step(self):
            client.send("EVAL", "while true do end", 0)
            return isinstance(client.read(), RespError)

    def metrics_while_stuck():
        metrics = member.web.metrics()
        return metrics["loop_silence_seconds"] > 1.1 and metrics

    with Load([Spinner()], first_steps=0):
        member.web.wait_for("/readyz", "the event loop is stuck")
        assert wait_until(metrics_while_stuck, "the metrics say so")["primary"] == 0
    member.web.wait_for("/primary")


def test_slow_clients_keep_no_check_out(make_group):
    member = watched(make_group, 1)["a"]
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(Connection(member.web.port.number)) for _ in range(200)]
        for connection in crowd:
            with contextlib.suppress(ConnectionError):
                connection.send_bytes(b"GET /metrics HTTP/1.1\r\nHost: x\r\nX-Slow: ")
        assert checks(member) == ["ok", "ok", "ok"]
        closed, _, _ = select.select([each.socket for each in crowd], [], [], 0)
        assert len(crowd) - 64 <= len(closed) < len(crowd) and crowd[0].socket in closed
        crowd[-1].send_bytes(b"1\r\n\r\n")
        assert crowd[-1].read_line() == b"HTTP/1.1 200 OK"


def test_the_port_is_read_only_and_refuses_nonsense(make_group):
    web = watched(make_group, 1)["a"].web
    assert [web.request("/readyz?x=1", method).status
            for method in ["GET", "HEAD", "OPTIONS", "POST", "DELETE"]] == [200, 200, 200, 405, 405]
    missing = web.request("/<b>")
    assert missing.status == 404 and "/metrics" in missing.text and "<b>" not in missing.text
    for request, status in [
        (b"PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n", b"405"),
        (b"GET / HTTP/1.1\r\nCookie: " + b"x" * 33000 + b"\r\n\r\n", b"431"),
    ]:
        with Connection(web.port.number) as connection:
            connection.send_bytes(request)
            assert connection.read_until_closed().split()[1] == status
    with Connection(web.port.number) as connection:  # Kept alive, as scrapers expect.
        connection.send_bytes(b"GET /livez HTTP/1.1\r\nHost: x\r\n\r\n"
                              b"GET /livez HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        assert connection.read_until_closed().count(b"200 OK") == 2


def test_a_taken_port_is_named(member, tmp_path):
    with contextlib.closing(Port()) as port:
        result = run_program("holdfast-server", "--data", tmp_path / "other", "--listen",
                             port.address, "--http", member.address)
    assert result.returncode == 1
    assert f"cannot listen on {member.address}" in result.stderr and "--http" in result.stderr
