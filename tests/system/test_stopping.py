"""What a member tells systemd and the log as primaries come and go, and how it drains."""

import contextlib
import json
import socket
import threading

import pytest

from harness import PATIENCE_S, wait_until
from harness.resp import encode


def test_every_member_logs_why_each_election_happened(make_group):
    group = make_group(log_format="json")

    def expect(cause, previous=None):
        ending = (f"member {group.primary().id} became the primary"
                  f"{f' in place of {previous.id}' if previous else ''}: {cause}")
        for member in group:
            if member.awake:
                wait_until(lambda: any(json.loads(line)["message"].endswith(ending)
                                       for line in member.log().split("\n")[:-1]),
                           f"{member} logs: {ending}")

    expect("the group was founded")
    old = group.primary()
    group.switch_to(group.secondaries()[0])
    expect("an operator asked for a switchover", old)

    (old := group.primary()).stop()
    group.start()
    expect("the primary was told to stop", old)

    (old := group.primary()).kill()
    expect("the primary's process was gone", old)
    group.start()

    (old := group.primary()).freeze()
    expect("the primary fell silent", old)


def test_systemd_hears_that_a_founder_is_ready_before_the_others_exist(make_group):
    group = make_group(start=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(PATIENCE_S)
        group["a"].environment = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}
        group["a"].start(wait=False)
        assert systemd.recv(256) == b"READY=1\nSTATUS=Waiting for the other members"
        assert group["a"].resp().call("PING") == "PONG"

        group.start()
        while (news := systemd.recv(256)).startswith(b"STATUS=Waiting"):
            pass
        assert news == b"STATUS=Primary in epoch 1"
        group["a"].stop()
        assert systemd.recv(256).startswith(b"STOPPING=1\n")


def count_until_closed(member, key, depth, counts):
    """Keeps `depth` increments in flight, and notes each reply."""
    with member.resp() as client:
        client.send_bytes(encode("INCR", key) * depth)
        with contextlib.suppress(ConnectionError):
            while True:
                counts.append(client.read())
                with contextlib.suppress(ConnectionError):  # Replies may still wait to be read.
                    client.send("INCR", key)


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_a_member_that_stops_answers_every_request_that_ran(make_group, role):
    group = make_group(request_timeout="20s")
    leaver = group.primary() if role == "primary" else group.secondaries()[0]
    replies = {f"depth-{depth}": (depth, []) for depth in (1, 2, 50, 500)}
    threads = [threading.Thread(target=count_until_closed, args=(leaver, key, *rest))
               for key, rest in replies.items()]
    for thread in threads:
        thread.start()
    wait_until(lambda: all(counts for _, counts in replies.values()), "every client is served")
    leaver.stop()
    for thread in threads:
        thread.join()

    survivor = group.primary().resp()
    for key, (_, counts) in replies.items():
        assert counts == list(range(1, int(survivor.call("GET", key)) + 1))
    assert "did not drain" not in leaver.log()


def test_a_forwarded_write_is_awaited_and_a_wait_is_withdrawn(make_group):
    group = make_group(relayed=True, request_timeout="20s")
    primary, leaver = group.primary(), group.secondaries()[0]
    idle, writer, waiter = leaver.resp(), leaver.resp(), leaver.resp()
    waiter.send("QUEUE.TAKE", "jobs", "WAIT", 60000)
    wait_until(lambda: b"blocked_clients:1" in writer.call("INFO", "clients"), "the take waits")
    assert writer.call("SET", "colour", "red") == "OK"

    group.cut(leaver, primary)
    writer.send("SET", "colour", "teal")
    leaver.process.terminate()
    with pytest.raises(ConnectionError):
        idle.read()
    with pytest.raises(ConnectionRefusedError):
        leaver.resp()
    group.heal()

    assert writer.read() == "OK"
    with pytest.raises(ConnectionError):
        waiter.read()
    writer.close()
    assert leaver.wait_exit() == 0 and "did not drain" not in leaver.log()
    assert primary.resp().call("GET", "colour") == b"teal"


def test_during_the_drain_delay_a_member_has_handed_over_and_still_serves(group):
    old = group.primary()
    old.stop()
    old.options["drain_delay"] = "4s"
    group.start()
    group.switch_to(old)

    old.process.terminate()
    group.primary(among=group.others(old))
    with old.resp() as newcomer:
        assert newcomer.call("SET", "colour", "teal") == "OK"
    assert old.wait_exit() == 0
