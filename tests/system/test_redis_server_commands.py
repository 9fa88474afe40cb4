"""What a member tells of its commands and its clients, and the reference made from the table."""

import re
import subprocess

import pytest
from redis.client import parse_info

from harness import BUILD, ROOT, RespClient, RespError, wait_until


def test_the_reference_is_current():
    printed = subprocess.run([BUILD / "tests/bin/print_command_reference"], check=True,
                             capture_output=True, text=True).stdout
    assert (ROOT / "docs/commands.md").read_text() == printed, \
        "run: cmake --build build -t command-reference"


def describe(client):
    """Arity and keys, by name, of every command and subcommand."""
    rows = client.call("COMMAND")
    assert len(rows) == client.call("COMMAND", "COUNT")
    rows += [child for row in rows for child in row[9]]
    return {row[0].decode(): (row[1], *row[3:6]) for row in rows}


def test_the_table_agrees_with_redis_and_the_reference_names_the_rest(member, redis_port):
    with member.resp() as holdfast, RespClient(redis_port) as redis:
        ours, theirs = describe(holdfast), describe(redis)
        for name in ours:
            assert holdfast.call("COMMAND", "INFO", name.upper())[0][0] == name.encode()
            assert holdfast.call("COMMAND", "DOCS", name)[0] == name.encode()
        names = ["get", "mset", "rename", "sintercard"]
        for mine, its in zip(*(client.call("COMMAND", "INFO", *names)
                               for client in (holdfast, redis))):
            assert set(mine[2]) <= set(its[2]) and set(mine[6]) <= set(its[6])
            assert mine[8][0][-4:-2] == its[8][0][-4:-2]  # Where the search for keys begins.
    changed_in_7_2 = {"command|getkeys"}
    assert {name for name in ours.keys() & theirs.keys()
            if ours[name] != theirs[name]} <= changed_in_7_2
    unsupported = (ROOT / "docs/commands.md").read_text().split("## Not supported")[1]
    missing = {name.upper() for name in theirs.keys() - ours.keys() if "|" not in name}
    assert missing <= set(re.findall(r"`(\S+)`", unsupported))


def test_redis_cli_takes_its_help_from_the_member(member):
    shown = subprocess.run(["redis-cli", "-p", str(member.port), "help", "hf.set"], check=True,
                           capture_output=True, text=True).stdout
    assert "key value [NX|XX|IFVERSION version] [PX ms|KEEPTTL]" in shown


def clients(client, *words):
    return [dict(field.split("=", 1) for field in line.split(" "))
            for line in client.call("CLIENT", *words).decode().splitlines()]


def info(client, section):
    return parse_info(client.call("INFO", section))


def test_clients_are_listed_and_killed(member, redis_port):
    with member.resp() as client, member.resp() as other, RespClient(redis_port) as redis:
        other_id, *_ = other.pipeline([
            ["CLIENT", "ID"], ["HELLO", 3, "SETNAME", "web"], ["SELECT", 2],
            ["CLIENT", "SETINFO", "lib-name", "py"], ["CLIENT", "NO-TOUCH", "on"], ["MULTI"],
            ["GET", "k"]])
        listed, = clients(client, "LIST", "ID", other_id)
        assert listed.items() >= {"name": "web", "db": "2", "lib-name": "py", "flags": "xT",
                                  "multi": "1", "cmd": "get", "resp": "3",
                                  "laddr": member.address}.items()
        assert [name for name in listed if not name.startswith("lib-")] == [
            name for name in clients(redis, "INFO")[0] if not name.startswith("lib-")]
        own, = clients(client, "INFO")
        assert {own["id"], listed["id"]} <= {row["id"] for row in clients(client, "LIST")}

        assert client.call("CLIENT", "KILL", "ID", own["id"]) == 0
        assert client.call("CLIENT", "KILL", listed["addr"]) == "OK"
        assert other.read_until_closed() == b""
        assert client.call("CLIENT", "KILL", "ADDR", own["addr"], "SKIPME", "no") == 1
        assert client.read_until_closed() == b""


def test_reset_logs_out(make_group):
    with make_group(1, password="sesame")["a"].resp() as client:
        assert client.call("RESET") == "RESET"
        with pytest.raises(RespError, match="^NOAUTH"):
            client.call("GET", "k")


def test_replies_do_not_pile_up_behind_a_wait_after_a_logout(make_group):
    member = make_group(1, password="sesame")["a"]
    with member.resp() as client, member.resp() as other:
        client.send_bytes(b"WAIT 1 0\r\nRESET\r\n" + b"PING\r\n" * 5000)
        wait_until(lambda: any(int(row["qbuf"]) > 0 and row["cmd"] == "ping"
                               for row in clients(other, "LIST")), "the rest is left unread")
        assert info(other, "stats")["total_commands_processed"] < 2000


def test_info_counts_keys_and_commands(member):
    with member.resp() as client:
        client.pipeline([["MSET", "a", 1, "b", 2], ["SELECT", 5], ["SADD", "s", 1],
                         ["CONFIG", "RESETSTAT"], ["PING"]])
        assert b"total_commands_processed:2\r\n" in client.call("INFO", "stats")
        assert re.findall(rb"db\d+:keys=\d+", client.call("INFO")) == [b"db0:keys=2", b"db5:keys=1"]


def test_info_counts_hits_and_deadlines_as_redis_does(group, redis_port):
    commands = [
        ["FLUSHALL"], ["CONFIG", "RESETSTAT"], ["SET", "a", 1, "EX", 1000], ["SET", "b", 2],
        ["HSET", "h", "f", 1], ["EXPIRE", "h", 3000], ["SET", "gone", 1, "EX", 9], ["DEL", "gone"],
        ["GET", "a"], ["GET", "x"], ["MGET", "a", "h", "x"], ["INCR", "b"], ["WATCH", "a"],
        ["GETEX", "b"], ["GETDEL", "x"], ["TTL", "a"], ["EXISTS", "a", "x"], ["HGET", "h", "x"],
        ["SMEMBERS", "x"], ["SMEMBERS", "h"], ["MULTI"], ["STRLEN", "a"], ["EXEC"]]
    with group.primary().resp() as client, RespClient(redis_port) as redis:
        for each in client, redis:
            each.pipeline(commands)
        for name in "keyspace_hits", "keyspace_misses":
            assert info(client, "stats")[name] == info(redis, "stats")[name]
        found = info(client, "keyspace")["db0"]
        assert (found["keys"], found["expires"]) == (3, 2)
        assert 1900_000 < found["avg_ttl"] <= 2000_000
        *_, (_, text) = client.pipeline([["MULTI"], ["SETEX", "c", 99, 1], ["INFO"], ["EXEC"]])
        assert b"db0:keys=4,expires=3," in text

        client.pipeline([["SELECT", 1], *(["SET", f"{n:04}", 1, *["EX", 1000] * (n % 2)]
                                          for n in range(1500))])
    with group.secondaries()[0].resp() as client:
        wait_until(lambda: info(client, "keyspace").get("db1", {}).get("keys") == 1500,
                   "the secondary has every key")
        assert info(client, "keyspace")["db1"]["expires"] == 750


def test_info_counts_the_clients_that_wait(group):
    for member in group.primary(), group.secondaries()[0]:
        with member.resp() as client:
            assert client.call("WAIT", 3, 1) == 2
            with member.resp() as waiter:
                waiter.send("WAIT", 3, 0)
                wait_until(lambda: info(client, "clients")["blocked_clients"] == 1, "one waits")
            wait_until(lambda: info(client, "clients")["blocked_clients"] == 0, "none waits")


def test_randomkey_reaches_every_key_and_deadlines_read_back_exactly(member):
    with member.resp() as client:
        keys = {b"sess:%d" % number for number in range(150)}
        client.call("MSET", *(word for key in keys for word in (key, 1)))
        seen = set()
        wait_until(lambda: seen.update(client.pipeline([["RANDOMKEY"]] * 500)) or seen >= keys,
                   "every key has been drawn")
        assert seen == keys
        assert client.pipeline([["PEXPIREAT", "sess:1", 4102444800499], ["PEXPIRETIME", "sess:1"],
                                ["EXPIRETIME", "sess:1"]]) == [1, 4102444800499, 4102444800]
