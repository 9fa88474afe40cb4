"""The slow-request log, through SLOWLOG and the tool."""

import json
import time

import pytest
import redis

from harness import RespError

SPIN = "while true do end"  # Until --max-run-time.


def test_slow_requests_are_logged_without_their_keys_or_values(make_group):
    group = make_group(max_run_time="120ms", slow_request="100ms", request_timeout="20s")
    primary, (secondary, _) = group.primary(), group.secondaries()
    for member in group:
        member.resp().call("SLOWLOG", "RESET")  # Reads may have waited for the founding.
    assert group.admin("slowlog").startswith("no slow requests on ")
    with secondary.resp() as client:
        client.call("CLIENT", "SETNAME", "checkout")
        digest = client.call("SCRIPT", "LOAD", SPIN).decode()
        with pytest.raises(RespError):
            client.call("EVALSHA", digest, 1, "sess:hush-key", "hush-value")
        address = "%s:%d" % client.socket.getsockname()

    printed = group.admin("slowlog", "--json", "--server", primary.address)
    report = json.loads(printed)
    assert sorted(report["members"]) == ["a", "b", "c"]
    found = {(each["member"], each["how"]): each for each in report["requests"]
             if each["command"] == "EVALSHA"}
    ran, waited = found[primary.id, "ran"], found[secondary.id, "waited"]
    assert (ran["script"], ran["arguments"], ran["size"], ran["client"]) == (digest, 4, 71, None)
    assert (waited["client"], waited["client_name"]) == (address, "checkout")
    assert 100_000 <= ran["duration_us"] <= waited["duration_us"]
    table = group.admin("slowlog")
    assert f"EVALSHA {digest[:8]}" in table and f"{address} checkout" in table

    with redis.Redis(port=primary.port) as stock:
        (entry,) = [each for each in stock.slowlog_get(-1) if b"EVALSHA" in each["command"]]
    assert entry["command"] == f"EVALSHA {digest} (ran; 4 arguments, 71 bytes)".encode()
    assert entry["duration"] == ran["duration_us"] and abs(entry["start_time"] - time.time()) < 60
    assert "hush" not in printed + table


def test_the_log_is_bounded_and_a_wait_that_was_asked_for_is_not_slow(make_group):
    member = make_group(1, max_run_time="10ms", slow_request="1ms")["a"]
    with member.resp() as client:
        client.pipeline([("EVAL_RO", "for i = 1, 1e6 do end", 0)] * 130)
        assert client.call("SLOWLOG", "LEN") == 128
        ids = [entry[0] for entry in client.call("SLOWLOG", "GET", 1000)]
        assert ids == list(range(ids[0], ids[0] - 128, -1)) and ids[-1] > 0
        assert len(client.call("SLOWLOG", "GET")) == 10
        with pytest.raises(RespError, match="count should be"):
            client.call("SLOWLOG", "GET", -2)

        assert client.call("SLOWLOG", "RESET") == "OK"
        client.call("WAIT", 1, 300)
        assert all(entry[2] < 300_000 for entry in client.call("SLOWLOG", "GET"))
        assert client.call("SLOWLOG", "LEN") <= 1


def test_the_waits_for_one_slow_sync_share_an_entry(make_faulty_group):
    member = make_faulty_group(1, slow_request="200ms", request_timeout="20s")["a"]
    clients = [member.resp() for _ in range(20)]
    clients[0].call("SLOWLOG", "RESET")
    member.disk.slow(0.3, files="log", calls="sync")
    for number, client in enumerate(clients):
        client.send("SET", number, "v")
    assert [client.read() for client in clients] == ["OK"] * 20
    member.disk.heal()
    entries = [dict(zip(each[::2], each[1::2]))
               for each in clients[0].call("SLOWLOG", "DETAILS")[-1]]
    assert {(each[b"how"], each[b"command"]) for each in entries} == {(b"waited", b"SET")}
    assert len(entries) <= 2 and sum(each[b"others"] + 1 for each in entries) == 20
