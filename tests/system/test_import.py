"""`holdfast import` copies a real Redis once."""

import os
import pty
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from harness import PATIENCE_S, FakeClock, Port, program, redis_server, wait_until
from harness.importing import Importer, Source, contents, import_once, skipped
from harness.manual import shell_blocks
from harness.shop import Service
from harness.tls import Authority

ID = "3f9a1c77d2b04e55a1c3e0b9d8f7a6c5"


def failure(group, url, *flags, status=3):
    result = group.tool("import", url, *flags)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.count("\n") == 1 and "hunter2" not in result.stderr
    return result.stderr


def test_strings_of_every_database_arrive_with_their_deadlines(make_group, source):
    group = make_group(1, start=False)
    FakeClock(group["a"]).set_wall(-7200)
    group.start()
    source.fill(2500)
    source.pipeline([["SET", "", ""], ["SET", b"\0\xff\r\n", bytes(range(256))],
                     ["SET", "large", os.urandom(3 << 20)], ["SET", "k" * 16384, 1],
                     ["SET", "far", 1, "PXAT", 2**63 - 1], ["SELECT", 15],
                     ["SET", "sess:1", "elsewhere", "PX", 90000], ["SELECT", 0]])
    target = group["a"].resp()

    assert import_once(group, source.url + "/15")["copied"] == 1
    assert contents(target) == {} and contents(target, 15) == contents(source, 15)
    report = import_once(group, source.url)
    assert (report["copied"], report["keys_before"], report["skipped"]) == (2506, 1, [])
    assert contents(target) == contents(source) and contents(target, 15) == contents(source, 15)
    for key in "sess:0", "sess:2499":
        assert 0 <= source.call("PTTL", key) - target.call("PTTL", key) < 5000


def test_hashes_and_sets_of_any_size_replace_what_was_there(lone, source):
    def hash_of(key, count, size=3):
        return ["HSET", key, *(word for n in range(count) for word in (n, "v" * size))]

    source.pipeline([
        *(hash_of(f"user:{n}", 3) for n in range(300)), hash_of("medium", 600),
        hash_of("big", 5000), hash_of("heavy", 5, 400000), ["HSET", "odd", "", "", b"\0", b"\xff"],
        ["SADD", "few", 1, 2, ""], ["SADD", "many", *range(5000)], ["EXPIRE", "many", 60],
        ["EXPIRE", "user:1", 60], hash_of("spoilt", 5000), ["HSET", "spoilt", "f" * 16385, 1]])
    target = lone["a"].resp()
    target.pipeline([["HSET", "big", "left", 1], ["HSET", "user:2", "left", 1], ["SET", "few", 1]])
    assert skipped(import_once(lone, source.url)) == {"long_field": 1}
    source.call("DEL", "spoilt")
    assert contents(target) == contents(source)
    assert source.call("PTTL", "many") >= target.call("PTTL", "many")


def test_a_few_other_keys_among_many_strings(lone, source):
    source.fill(6000, size=1)
    for n in range(2):
        source.pipeline([["HSET", f"hash:{n}", 1, 2], ["SET", f"empty:{n}", ""],
                         ["RPUSH", f"list:{n}", 1]])
    assert skipped(import_once(lone, source.url)) == {"list": 2}
    assert contents(lone["a"].resp()) == contents(source)


def test_a_malformed_copy_changes_nothing(lone):
    target = lone["a"].resp()
    target.call("SET", "k", "old")
    for reply in target.pipeline(f"HF.IMPORT{rest}".split() for rest in [
            " k -1 STRING v", " k 0 AFTER x STRING v", " k 0 SAME STRING v", " k 0 AFTER 0 SAME",
            " k 0 STRING v w", " k 0 HASH f", " k 0 LIST v", " k 0 SET " + "m" * 16385,
            "FROM k missing 0", "FROM k k 0 AFTER", "FROM k k 0 more"]):
        assert reply.prefix == "ERR"
    assert contents(target) == {b"k": ("string", b"old", False)}


def test_what_is_skipped_is_listed_without_ids(make_group, tmp_path):
    group = make_group(1, max_value="1KiB")
    with redis_server(tmp_path, "--databases", "20") as port, Source(port) as source:
        source.pipeline([
            *(["RPUSH", f"queue:{n}", 1] for n in range(25)), ["ZADD", "\033[2J\n", 1, "a"],
            ["XADD", "nightly_report_events", "*", "a", 1], ["SET", f"sess:{ID}", "x" * 1025],
            ["SET", b"s:\x81:" + ID[4:12].encode() + b"[\x02\xf3\x94\x05", "x" * 1025],
            ["SET", "k" * 16385, 1], ["SET", "fits", "x" * 1024], ["SELECT", 17], ["SET", "a", 1]])
        text, report = group.admin("import", source.url), import_once(group, source.url)
    assert skipped(report) == {"list": 25, "zset": 1, "stream": 1, "large_value": 2, "long_key": 1,
                               "far_database": 1}
    assert list(contents(group["a"].resp())) == [b"fits"]
    assert ID[4:12] not in text + str(report) and "\033" not in text and len(text) < 2000
    for line in ("skipped 25, since holdfast has no lists", "  and 5 more", "  db 0  sess:3f9a***",
                 r'  db 0  "\x1b[2J\x0a"', "  db 0  nightly_report_events"):
        assert line in text.splitlines()
    assert text.endswith(": 1 copied, 31 skipped\n")


def test_a_second_import_replaces_all_but_what_was_renewed_here(lone, source):
    source.fill(3)
    import_once(lone, source.url)
    target = lone["a"].resp()
    target.pipeline([["SET", "sess:0", "newer", "EX", 7200], ["SET", "own", 1]])
    source.call("SET", "sess:1", "changed", "KEEPTTL")
    assert skipped(import_once(lone, source.url)) == {"newer_on_holdfast": 1}
    assert target.call("MGET", "sess:0", "sess:1", "own") == [b"newer", b"changed", b"1"]


def test_a_state_file_carries_logouts_to_the_next_import(lone, source, tmp_path):
    group, target, state = lone, lone["a"].resp(), tmp_path / "state"
    source.fill(5)
    source.call("SET", ID, "secret value")
    import_once(group, source.url, "--state", state)
    source.pipeline([["DEL", "sess:0"], ["SET", "sess:1", "stale", "EX", 7200],
                     ["SET", "sess:2", "changed"]])
    target.pipeline([["DEL", "sess:1", "sess:3"], ["SET", "own", 1]])

    report = import_once(group, source.url, "--state", state)
    assert [report[name] for name in ("copied", "deleted", "unchanged")] == [1, 1, 3]
    assert skipped(report) == {"deleted_on_holdfast": 1}
    assert set(contents(target)) == {b"sess:2", b"sess:4", b"own", ID.encode()}
    assert ID.encode() not in state.read_bytes() and b"secret" not in state.read_bytes()

    with closing(Port()) as other:
        assert "another address" in failure(group, f"redis://{other.address}", "--state", state)
    state.write_text("notes\n" * 9000)
    assert "some other file" in failure(group, source.url, "--state", state)
    assert state.read_text() == "notes\n" * 9000


def test_a_state_is_refused_only_if_holdfast_has_lost_its_copies(lone, source, tmp_path):
    target, state = lone["a"].resp(), tmp_path / "state"
    source.pipeline([["RPUSH", "queue", 1], ["SET", "brief", 1, "PX", 500]])
    import_once(lone, source.url, "--state", state)
    wait_until(lambda: target.call("DBSIZE") == 0, "the only copy has expired")
    source.fill(30)
    assert import_once(lone, source.url, "--state", state)["copied"] == 30
    target.pipeline([["FLUSHALL"], ["SET", "login since", 1]])
    assert "remove the file" in failure(lone, source.url, "--state", state)


def test_logging_in_to_the_source(lone, source, tmp_path):
    group, address = lone, source.url.removeprefix("redis://")
    source.fill(1)
    source.pipeline([["ACL", "SETUSER", "reader", "on", ">p@ss/w:rd", "~*", "+@read", "+info",
                      "+select"], ["CONFIG", "SET", "requirepass", "right"]])
    assert "needs a password" in failure(group, source.url)
    assert "password is wrong" in failure(group, f"redis://:hunter2@{address}")
    assert "does not permit this user CLIENT" in failure(
        group, f"redis://reader:p@ss/w:rd@{address}", "--follow")
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfright\r\n")
    for url, *flags in ([f"redis://reader:p%40ss%2Fw%3Ard@{address}/"],
                        [source.url, "--source-password-file", tmp_path / "password"]):
        assert import_once(group, url, *flags)["copied"] == 1

    for url, cause in [("localhost:6379", "not a URL"), ("rediss://:hunter2@localhost", "TLS"),
                       ("redis://hunter2@localhost", "no ':'"), ("redis://me:hunter2", "bad host"),
                       ("redis://:hunter2%@localhost", "%25"), (source.url + "/16", "0 to 15"),
                       (source.url + "?password=hunter2", "no parameters")]:
        assert cause in failure(group, url, status=2)


@pytest.mark.skipif(not shutil.which("socat"), reason="scripts/test installs it")
def test_the_manuals_tunnel_reaches_a_source_with_tls(make_group, tmp_path):
    group, authority = make_group(1), Authority(tmp_path / "keys")
    certificate, key = authority.issue("redis")
    tunnel = Service("socat", tmp_path)
    with closing(tunnel.port), closing(Port()) as secure, redis_server(
            tmp_path, "--tls-port", str(secure.number), "--tls-cert-file", certificate,
            "--tls-key-file", key, "--tls-auth-clients", "no") as port, Source(port) as source:
        source.fill(100)
        (line,) = shell_blocks("docs/import.md")["A source with TLS"]
        line = re.sub(r"\b6380\b", str(tunnel.port.number), line)
        line = line.replace("old-redis:6379", secure.address)
        tunnel.start(*line.replace("redis-ca.crt", str(authority.certificate)).split())
        try:
            assert import_once(group, f"redis://{tunnel.address}")["copied"] == 100
        finally:
            tunnel.kill()


def test_errors_name_their_cause(make_group, source, tmp_path):
    group = make_group(1, max_data="1MiB")
    with closing(Port()) as dead:
        assert "Connection refused" in failure(group, f"redis://{dead.address}")
    assert "is holdfast" in failure(group, f"redis://{group.addresses}")
    with closing(Port()) as bus, redis_server(tmp_path, "--cluster-enabled", "yes",
                                              "--cluster-port", str(bus.number)) as port:
        assert "cluster" in failure(group, f"redis://127.0.0.1:{port}")
    source.fill(3000, size=1000)
    message = failure(group, source.url)
    assert "holdfast is full" in message and "--max-data" in message
    source.call("CLIENT", "PAUSE", 60000)
    assert "silent for 300 ms" in failure(group, source.url, "--timeout", "300ms")


def test_a_failover_is_survived_and_a_dead_source_is_not(group, source):
    source.fill(12000, size=300)
    primary, (secondary, _) = group.primary(), group.secondaries()
    target = secondary.resp()
    with Importer(group, source.url) as importer:
        while target.call("DBSIZE") == 0:
            assert importer.process.poll() is None
        primary.kill()
        assert importer.finish(None)["copied"] == 12000
    keys = [f"sess:{n}" for n in range(12000)]
    assert target.call("MGET", *keys) == source.call("MGET", *keys)
    assert target.call("DBSIZE") == 12000 and min(target.pipeline(["TTL", k] for k in keys)) > 0

    with Importer(group, source.url) as importer:
        while not re.search(b"cmd=(scan|type|strlen|get|pttl)", source.call("CLIENT", "LIST")):
            assert importer.process.poll() is None
        source.send("SHUTDOWN", "NOSAVE")
        assert f"the source {source.url.removeprefix('redis://')}" in importer.failure()


def test_a_terminal_is_shown_progress(lone, source):
    source.fill(10)
    screen, terminal = pty.openpty()
    subprocess.run([program("holdfast"), "--server", lone["a"].address, "import", source.url],
                   stdout=subprocess.DEVNULL, stderr=terminal, timeout=PATIENCE_S, check=True)
    shown = os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert b"100% of 10 keys" in shown and shown.endswith(b"\r\033[K")
