"""Stock redis-cli and redis-py, and the handshakes that other clients open with."""

import subprocess
import time

import pytest
import redis

from harness import PATIENCE_S, RespError, wait_until
from harness.resp import encode


def redis_cli(member, *arguments, stdin=b""):
    result = subprocess.run(
        ["redis-cli", "-h", member.host, "-p", str(member.port), *arguments], input=stdin,
        capture_output=True, timeout=PATIENCE_S, check=True)
    return result.stdout.decode()


def redis_py(member, **options):
    return redis.Redis(member.host, member.port, socket_timeout=PATIENCE_S, **options)


def test_redis_cli_loads_through_one_member_and_scans_through_another(group):
    loader, scanner = group.secondaries()
    keys = [f"sess:{number}" for number in range(3000)]
    commands = b"".join(encode("SET", key, "v", "EX", 3600) for key in [*keys, "other"])
    assert "errors: 0, replies: 3001" in redis_cli(loader, "--pipe", stdin=commands)
    assert sorted(redis_cli(scanner, "--scan", "--pattern", "sess:*").split()) == sorted(keys)
    assert redis_cli(scanner, "dbsize") == "3001\n"


def test_redis_cli_speaks_resp3_with_a_password_and_a_database(make_group):
    member = make_group(1, password="open sesame")["a"]
    options = ["-3", "--no-raw", "-a", "open sesame", "-n", "5"]
    assert redis_cli(member, *options, "-x", "set", "k", stdin=b"\x00\xff") == "OK\n"
    assert redis_cli(member, *options, "mget", "k", "missing") == '1) "\\x00\\xff"\n2) (nil)\n'
    assert redis_cli(member, *options, "config", "get", "databases") == '1# "databases" => "16"\n'
    assert "\nrole:master\r\n" in redis_cli(member, *options, "info")
    assert redis_cli(member, "-a", "open sesame", "exists", "k") == "0\n"
    assert redis_cli(member, "get", "k").startswith("NOAUTH Authentication required.")


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_redis_cli_finds_the_biggest_key_of_each_type(group, protocol):
    member = group.secondaries()[0]
    with member.resp() as client:
        client.pipeline(("SET", f"text:{size}", "x" * size) for size in range(1, 301))
        client.pipeline([("HSET", "cart", "tea", 1, "jam", 2), ("HSET", "lone", "tea", 1),
                         ("SADD", "tags", "a", "b", "c")])
    report = " ".join(redis_cli(member, protocol, "--bigkeys").split())
    for line in ("Sampled 303 keys", """Biggest string found '"text:300"' has 300 bytes""",
                 """Biggest hash found '"cart"' has 2 fields""",
                 """Biggest set found '"tags"' has 3 members"""):
        assert line in report


@pytest.mark.parametrize("options", [[], ["-3", "-P", "10"]], ids=["plain", "pipelined-resp3"])
def test_redis_benchmark_runs_the_supported_commands(make_group, options):
    member = make_group(password="sesame").secondaries()[0]
    result = subprocess.run(
        ["redis-benchmark", "-h", member.host, "-p", str(member.port), "-a", "sesame", "-n", "200",
         "-c", "1", "--csv", "-t", "ping,set,get,incr,sadd,hset,spop,mset", *options],
        capture_output=True, text=True, timeout=PATIENCE_S)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split('"')[1] for line in result.stdout.splitlines()[1:]] == [
        "PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "SADD", "HSET", "SPOP", "MSET (10 keys)"]
    with member.resp() as client:
        assert client.call("GET", "counter:__rand_int__") == b"200"
        assert (client.call("HLEN", "myhash"), client.call("EXISTS", "myset")) == (1, 0)


def test_redis_py_keeps_a_session(make_group):
    group = make_group(password="sesame")
    login = {"username": "default", "password": "sesame", "db": 1}
    with (redis_py(group.secondaries()[0], client_name="web", **login) as client,
          redis_py(group.primary(), **login) as other):
        assert client.client_getname() == "web"
        assert client.set("sess:1", b"\x80data", px=600_000, nx=True)
        assert other.set("sess:1", b"late", nx=True) is None
        assert other.getex("sess:1", exat=int(time.time()) + 7200) == b"\x80data"
        assert 7100 < client.ttl("sess:1") <= 7200

        pipeline = client.pipeline(transaction=False)
        pipeline.incr("hits").rename("sess:1", "sess:2").incr("sess:2").mget("hits", "sess:1")
        hits, renamed, error, values = pipeline.execute(raise_on_error=False)
        assert (hits, renamed, values) == (1, True, [b"1", None])
        assert "not an integer" in str(error)
        assert list(other.scan_iter("sess:*", count=1)) == [b"sess:2"]

        assert client.pexpire("sess:2", 50)
        wait_until(lambda: other.get("sess:2") is None, "the session has expired")

    with redis_py(group.primary(), password="wrong") as stranger:
        with pytest.raises(redis.RedisError, match="invalid username-password pair"):
            stranger.ping()


def assert_roles_are_true(group):
    primary, secondaries = group.primary(), group.secondaries()
    with redis_py(primary) as client, primary.resp() as raw:
        wait_until(lambda: client.info()["connected_slaves"] == 2, "both secondaries are listed")
        info = client.info("replication")
        assert info["role"] == "master"
        assert {info["slave0"]["port"], info["slave1"]["port"]} == {m.port for m in secondaries}
        assert raw.call("ROLE")[0] == raw.call("HELLO", 3)[b"role"] == b"master"
    for member in secondaries:
        with redis_py(member) as client, member.resp() as raw:
            wait_until(lambda: client.info().get("master_port") == primary.port, "it follows")
            assert client.info()["role"] == "slave"
            assert raw.call("ROLE")[:4] == [b"slave", b"127.0.0.1", primary.port, b"connected"]
            assert raw.call("HELLO", 3)[b"role"] == b"replica"


def test_roles_are_true_before_and_after_a_switchover(group):
    assert_roles_are_true(group)
    group.switch_to(group.secondaries()[0])
    assert_roles_are_true(group)


def test_a_scan_skips_nothing_across_a_switchover(group):
    successor, bystander = group.secondaries()
    keys = {b"key:%d" % number for number in range(100)}
    with redis_py(bystander) as client:
        client.mset(dict.fromkeys(keys, "v"))
        scan = client.scan_iter(count=10)
        seen = {next(scan) for _ in range(35)}
        group.switch_to(successor)
        assert seen | set(scan) == keys


def test_a_pipelined_handshake_survives_what_is_not_supported(make_group):
    member = make_group(password="sesame").secondaries()[0]
    with member.resp(login=False) as client:
        hello, *replies = client.pipeline([
            ("HELLO", 3, "AUTH", "default", "sesame"), ("CLIENT", "SETINFO", "LIB-NAME", "node"),
            ("CLIENT", "MAINT_NOTIFICATIONS", "ON"), ("LATENCY", "LATEST"), ("CLUSTER", "NODES"),
            ("CONFIG", "GET", "timeout"), ("GET", "tie-break"), ("ECHO", b"\x00\xff"),
            ("CLIENT", "ID")])
    assert hello[b"proto"] == 3
    assert [reply.prefix if isinstance(reply, RespError) else reply for reply in replies] == [
        "OK", "ERR", "ERR", "ERR", {b"timeout": b"0"}, None, b"\x00\xff", hello[b"id"]]


def test_the_secret_is_no_password_and_the_error_names_the_remedy(make_group):
    group = make_group(1, secret="a secret that only members know")
    with group["a"].resp(login=False) as client:
        bare, with_user, read = client.pipeline([
            ("AUTH", group.secret), ("AUTH", "default", group.secret), ("GET", "k")])
    assert "without any password configured" in str(bare)
    assert with_user.prefix == read.prefix == "NOAUTH"
    assert "holdfast user add" in str(read)
    assert "--client-password-file or --no-client-auth" in str(read)


def test_the_body_of_an_http_request_is_not_run(make_group):
    member = make_group(1)["a"]
    for method in b"POST", b"PUT":
        with member.resp() as browser:
            browser.send_bytes(method + b" / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n")
            assert b"does not speak HTTP" in browser.read_until_closed()
    with member.resp() as client:
        assert client.call("GET", "k") is None
