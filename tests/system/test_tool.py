"""The `holdfast` tool against real members."""

import base64
import json
import os
import re
import subprocess

import pytest

from harness import program, run_program, wait_until

EVERY_BYTE = bytes(range(256))


@pytest.fixture
def single(make_group):
    return make_group(1)


def outcome(group, *words):
    result = group.tool(*words)
    assert len(result.stderr.splitlines()) == (result.returncode != 0), result.stderr
    return result.returncode, result.stdout


def as_json(group, *words):
    return json.loads(group.admin("--json", *words))


def b64(data):
    return base64.b64encode(data).decode()


def test_a_key_is_set_read_and_deleted(single):
    assert outcome(single, "set", "colour", "teal") == (0, "")
    assert outcome(single, "get", "colour") == (0, "teal\n")
    assert single["a"].resp().call("GET", "colour") == b"teal"
    assert outcome(single, "del", "colour") == (0, "")
    for command in ["get", "ttl", "del"]:
        assert outcome(single, command, "colour", "--json") == (1, "")

    assert outcome(single, "set", "--", "--json", "-v") == (0, "")
    assert outcome(single, "get", "--raw", "--", "--json") == (0, "-v")


def test_deadlines(single):
    single.admin("set", "k", "1", "--ttl=30m")
    single.admin("set", "k", "2", "--keep-ttl")
    assert 1700 < int(single.admin("ttl", "k")) <= 1800
    assert 1_700_000 < as_json(single, "get", "k")["ttl_ms"] <= 1_800_000
    single.admin("set", "k", "3")
    assert single.admin("ttl", "k") == "none\n"
    assert as_json(single, "ttl", "k") == {"key": "k", "ttl_ms": None}
    single.admin("set", "k", "4", "--ttl", "50ms")
    wait_until(lambda: outcome(single, "get", "k") == (1, ""), "the key has expired")


def test_a_false_condition_is_status_1(single):
    assert outcome(single, "set", "k", "0", "--if-present") == (1, "")
    first = as_json(single, "set", "k", "1", "--if-absent")["version"]
    assert outcome(single, "set", "k", "0", "--if-absent") == (1, "")
    second = as_json(single, "set", "k", "2", "--if-version", first)["version"]
    assert outcome(single, "set", "k", "0", "--if-version", first) == (1, "")
    assert outcome(single, "del", "k", "--if-version", first) == (1, "")
    assert as_json(single, "get", "k") == {"key": "k", "value": "2", "version": second,
                                           "ttl_ms": None}
    assert as_json(single, "del", "k", "--if-version", second) == {"key": "k", "deleted": True}


def test_counters(single):
    assert single.admin("incr", "n", "--ttl", "1h") == "1\n"
    assert single.admin("incr", "n", "-5") == "-4\n"
    assert as_json(single, "incr", "n", "+10") == {"key": "n", "value": 6}
    assert int(single.admin("ttl", "n")) > 3000
    single.admin("set", "word", "six")
    assert outcome(single, "incr", "word") == (3, "")


@pytest.mark.parametrize("data, field", [
    (b"", {"value": ""}),
    ("tea\n☕".encode(), {"value": "tea\n☕"}),
    (b"a\0b", {"value_base64": "YQBi"}),
    (EVERY_BYTE * 1000, {"value_base64": b64(EVERY_BYTE * 1000)}),
], ids=["empty", "text", "nul", "binary"])
def test_any_bytes_survive(single, data, field):
    key = ["--key-base64", b64(EVERY_BYTE)]
    assert single.tool("set", *key, "--stdin", input=data, text=False).returncode == 0
    assert single["a"].resp().call("GET", EVERY_BYTE) == data
    assert single.tool("get", *key, "--raw", text=False).stdout == data
    assert as_json(single, "get", *key).items() >= {"key_base64": b64(EVERY_BYTE), **field}.items()


def test_a_scan_spans_pages_and_no_key_forges_a_line(single):
    assert as_json(single, "scan") == {"keys": []}
    plain = [f"user:{number}" for number in range(2500)]
    odd = {b"a\nuser:1": r'"a\x0auser:1"', b"\x1b[2J": r'"\x1b[2J"', b"": '""', b" a": '" a"',
           b'"a\\': r'"\x22a\x5c"', b"\xff\0": r'"\xff\x00"'}
    single["a"].resp().call("MSET", *(word for key in [*plain, *odd] for word in (key, "")))

    assert sorted(single.admin("scan", "user:").splitlines()) == sorted(plain)
    assert sorted(single.admin("scan").splitlines()) == sorted([*plain, *odd.values()])
    found = [row["key"].encode() if "key" in row else base64.b64decode(row["key_base64"])
             for row in as_json(single, "scan")["keys"]]
    assert sorted(found) == sorted([*map(str.encode, plain), *odd])


def test_lost_output_is_a_failure(single):
    single.admin("set", "k", "v" * 100_000)
    command = [program("holdfast"), "--server", single.addresses, "get", "k"]
    closed = subprocess.run(command, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE)
    assert closed.returncode == 3 and b"standard output" in closed.stderr

    reader, writer = os.pipe()
    os.close(reader)
    abandoned = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (abandoned.returncode, abandoned.stderr) == (3, b"")


def test_logins(make_group, tmp_path):
    group = make_group(1, secret="the secret of this group", password="open sesame")
    notepad, wrong = tmp_path / "notepad", tmp_path / "wrong"
    notepad.write_bytes(b"\xef\xbb\xbfopen sesame \r\n\r\n")
    wrong.write_text("a wrong guess\n")

    def run(*words):
        return run_program("holdfast", *words, "--server", group.addresses)

    assert run("set", "k", "v", "--password-file", notepad).returncode == 0
    assert run("get", "k", "--secret-file", group.secret_file).stdout == "v\n"
    for words in [["get", "k"], ["get", "k", "--password-file", wrong],
                  ["status", "--secret-file", wrong], ["status", "--password-file", notepad]]:
        result = run(*words)
        assert result.returncode == 3 and "--secret-file" in result.stderr
        assert "wrong guess" not in result.stderr and "sesame" not in result.stderr


def test_a_group_is_administered_through_a_secondary(group):
    primary, (secondary, successor) = group.primary(), group.secondaries()

    def run(*words):
        result = group.tool(*words, server=secondary)
        assert result.returncode == 0, result.stderr
        return result.stdout

    status = json.loads(run("status", "--json"))
    assert status.items() >= {"primary": primary.id, "answered_by": primary.id,
                              "replication": "sync"}.items()
    rows = [(member.id, member.address, "primary" if member is primary else "secondary")
            for member in group]
    assert [(row["id"], row["address"], row["role"]) for row in status["members"]] == rows
    assert all(row["lag_ms"] >= 0 for row in status["members"])
    assert len(json.loads(run("member", "list", "--json"))["members"]) == 3
    row = r"(?m)^(\w) +(\S+) +(\w+) +\d+ ms"
    assert re.findall(row + "$", run("member", "list")) == rows
    assert re.findall(row + r" +(?:good|-) +(?:\w+ ago|-)$", run("status")) == rows

    assert run("replication", "async") == "replication is async\n"
    after = json.loads(run("failover", "--to", successor.id, "--json"))
    assert (after["primary"], after["replication"]) == (successor.id, "async")
    assert after["epoch"] > status["epoch"] and group.primary() is successor
    group.wait_whole()
    assert run("failover").startswith(f"the primary is {group.primary().id},")
    assert group.primary() is not successor
    assert outcome(group, "failover", "--to", "nobody") == (3, "")


def test_a_frozen_primary_and_then_no_majority(group):
    group.admin("set", "k", "v")
    primary, (second, last) = group.primary(), group.secondaries()
    primary.freeze()
    frozen_first = ",".join(member.address for member in [primary, second, last])
    assert group.admin("--server", frozen_first, "--timeout", "20s", "get", "k") == "v\n"

    primary.kill()
    second.kill()
    wait_until(lambda: not last.status().primary, "the last member knows of no primary")
    status, printed = outcome(group, "status", "--json")
    assert status == 3 and json.loads(printed)["primary"] is None
    status, printed = outcome(group, "status")
    assert status == 3 and "no primary" in printed
    for words in [["get", "missing"], ["set", "k", "w"]]:
        result = group.tool(*words, "--timeout", "600ms")
        assert result.returncode == 3 and "unavailable" in result.stderr
