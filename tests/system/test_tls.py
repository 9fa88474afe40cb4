"""TLS for clients and members: who is let in, what the others are told, and renewal."""

import contextlib
import json
import random
import selectors
import shutil
import socket
import ssl
import subprocess
import time

import pytest
import redis

from harness import (PATIENCE_S, Connection, Group, Load, NativeError, RespClient, RespError,
                     exact_clients, run_program, wait_until)
from harness.library import Status, puppets, url_of
from harness.native import NativeClient
from harness.resp import encode
from harness.tls import Authority

SECRET = "the secret of this group"
APIS = ("blocking", "async")


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls") / "ours")


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls") / "theirs")


@pytest.fixture(scope="module")
def secure(tmp_path_factory, authority):
    directory = tmp_path_factory.mktemp("tls") / "group"
    group = Group(directory, 3, secret=SECRET, password="sesame", tls=authority.context(),
                  request_timeout="20s", **authority.flags("member"))
    try:
        group.start()
        yield group
    finally:
        assert not group.close()
        shutil.rmtree(directory)


def client_hello(context):
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="127.0.0.1").do_handshake()
    return outgoing.read()


def test_stock_clients_work_through_a_secondary(secure, authority):
    member = secure.secondaries()[0]
    result = subprocess.run(["redis-cli", "-h", member.host, "-p", str(member.port), "--tls",
                             "--cacert", authority.certificate, "-a", "sesame", "SET", "by", "cli"],
                            capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.stdout == "OK\n", result.stderr
    url = f"rediss://:sesame@{member.address}?ssl_ca_certs={authority.certificate}"
    with redis.Redis.from_url(url) as client:
        assert client.get("by") == b"cli"
        assert 89 < (client.info()["tls_expires_at"] - time.time()) / 86400 <= 90


def test_large_values_pass_whole(secure):
    value = random.Random(1).randbytes(6 << 20)
    patiently = ("--timeout", "20s")
    assert secure.tool(*patiently, "set", "large", "--stdin", input=value,
                       text=False).returncode == 0
    assert secure.tool(*patiently, "get", "large", text=False).stdout.startswith(value)
    with secure.secondaries()[0].resp() as client:
        assert client.pipeline([("GET", "large")] * 3 + [("DEL", "large")]) == [value] * 3 + [1]


def test_old_versions_are_refused_and_1_2_is_not(secure):
    for version, is_welcome in [("-tls1_1", False), ("-tls1_2", True)]:
        result = subprocess.run(["openssl", "s_client", "-connect", secure["a"].address, version,
                                 "-cipher", "ALL:@SECLEVEL=0", "-quiet"], input=b"QUIT\r\n",
                                capture_output=True, timeout=PATIENCE_S)
        assert (result.stdout == b"+OK\r\n") == is_welcome, result.stderr
        assert (b"alert protocol version" in result.stderr) != is_welcome
        assert b"unexpected eof" not in result.stderr


def test_a_request_that_comes_with_the_handshake_and_the_goodbye_is_answered(secure):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = secure.tls.wrap_bio(incoming, outgoing, server_hostname="127.0.0.1")
    with Connection(secure["a"].port) as wire:
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                break
            wire.send_bytes(outgoing.read())
            incoming.write(wire.socket.recv(1 << 16))
        tls.write(encode("AUTH", "sesame") + encode("ECHO", "bye"))
        wire.send_bytes(outgoing.read())
        wire.socket.shutdown(socket.SHUT_WR)
        incoming.write(wire.read_until_closed())
    assert b"".join(iter(tls.read, b"")) == b"+OK\r\n$3\r\nbye\r\n"


@pytest.mark.parametrize("api", APIS)
def test_the_library_verifies_the_authority_and_the_name(secure, authority, stranger, api):
    def attempt(*words, url=None, **parameters):
        url = url or url_of(*secure, password="sesame", **parameters)
        with puppets() as puppet:
            return puppet(api, url).attempt(*words)

    trust = {"tls_ca_file": authority.certificate}
    by_name = f"holdfasts://:sesame@localhost:{secure['a'].port}"
    assert attempt("set", "k", api * 20, **trust)[0] == Status.OK
    assert attempt("get", "k", url=f"{by_name}?tls_ca_file={authority.certificate}"
                   "&tls_name=127.0.0.1") == (Status.OK, api * 20)
    for cause, given in [
            ("is not trusted", {"tls_ca_file": stranger.certificate}),
            ("is not trusted", {"url": by_name}),
            ("is not for localhost", {"url": f"{by_name}?tls_ca_file={authority.certificate}"}),
            ("is not for 127.0.0.2", {**trust, "tls_name": "127.0.0.2"}),
            ("is not for member", {**trust, "tls_name": "member"}),  # That is its common name.
            ("is not for .", {**trust, "tls_name": "."}),
            ("speaks only TLS", {})]:
        status, message = attempt("set", "k", "never", **given)
        assert (status, cause in message) == (Status.DENIED, True), message


@pytest.mark.parametrize("api, counters", [("blocking", 4), ("async", 500)])
def test_the_library_counts_exactly_across_a_crash(secure, authority, api, counters):
    with puppets() as puppet:
        client = puppet(api, url_of(*secure, password="sesame", timeout="20s",
                                    tls_ca_file=authority.certificate))

        def advance():
            goal = int(client.call("counted")) + 3 * counters
            wait_until(lambda: int(client.call("counted")) >= goal, "it has counted on")

        secure.primary().native().call("FLUSHALL")
        client.call("start_counting", counters)
        advance()
        secure.primary().kill()
        advance()
        client.call("stop_counting")
    secure.start()


def test_a_client_of_the_wrong_kind_is_told_so(secure, authority, member):
    with RespClient(secure["a"].port) as client, pytest.raises(RespError, match="only TLS"):
        client.call("PING")
    with pytest.raises(NativeError, match="only TLS"):
        NativeClient(secure["a"].port)
    result = run_program("holdfast", "--server", member.address, "--tls", "status")
    assert result.returncode == 3 and "does not speak TLS" in result.stderr
    assert "--password-file" not in result.stderr


def test_both_load_generators_use_it(make_group, authority):
    group = make_group(1, tls=authority.context(), **authority.flags("loaded"))
    group.admin("bench", "--workload", "reads", "--keys", "100", "--duration", "50ms",
                "--connections", "2")
    result = run_program("holdfast-load", "--tls-ca-file", authority.certificate, "--keys=500",
                         "--sizes=mixed", "--pipeline=16", "--connections=2", "fill",
                         group.addresses)
    assert json.loads(result.stdout)["succeeded"] == 500


def test_unfinished_handshakes_are_bounded_and_keep_nobody_out(make_group, authority):
    member = make_group(1, max_clients=10, tls=authority.context(),
                        **authority.flags("crowded"))["a"]
    hello = client_hello(authority.context())
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(Connection(member.port, timeout_s=4)) for _ in range(100)]
        for number, connection in enumerate(crowd[50:]):
            connection.send_bytes(hello[:number * 10])
        assert crowd[0].read_until_closed() == b""  # Long before its time is up.
        with member.resp() as client:
            assert client.call("PING") == "PONG"

        # A hello that says it has 100,000 bytes.
        with Connection(member.port, timeout_s=4) as endless:
            record = b"\x16\x03\x01\x40\x00"
            endless.send_bytes(record + b"\x01\x01\x86\xa0" + bytes(16380)
                               + (record + bytes(16384)) * 4)
            endless.read_until_closed()
        wait_until(lambda: "larger than 64 KiB" in member.log(), "it says why")


def storm(stack, port, hello, size):
    """Says hello on so many connections, which stay open. Returns when each began."""
    crowd = {}
    for _ in range(size):
        began = time.monotonic()
        crowd[stack.enter_context(Connection(port))] = began
    for connection in crowd:
        connection.send_bytes(hello)
    return crowd


def count_out_of_time(crowd):
    """Each must be answered, or closed once its 5 s are up."""
    count = 0
    with selectors.DefaultSelector() as selector:
        for connection in crowd:
            selector.register(connection.socket, selectors.EVENT_READ, connection)
        while selector.get_map():
            ready = selector.select(PATIENCE_S)
            assert ready, "neither answered nor closed"
            for key, _ in ready:
                selector.unregister(key.fileobj)
                try:
                    assert key.data.read_bytes(1) == b"\x16"
                except ConnectionError:
                    assert time.monotonic() - crowd[key.data] >= 5
                    key.data.close()
                    count += 1
    return count


def test_a_storm_of_handshakes_causes_no_election_and_runs_out_of_time(secure):
    primary = secure.primary()
    epoch = primary.status().epoch
    hello = client_hello(secure.tls)
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(primary.resp())
        stuck = stack.enter_context(Connection(primary.port))
        stuck.send_bytes(hello[:100])
        crowd = storm(stack, primary.port, hello, 900)
        assert client.call("SET", "during", "storm") == "OK"
        # A slow machine does not get to all of them in time. The rest dial again, as clients do.
        while left := count_out_of_time(crowd):
            assert left < len(crowd)
            crowd = storm(stack, primary.port, hello, left)
        assert stuck.read_until_closed() == b""
    assert primary.status().epoch == epoch


def test_members_verify_each_other(make_group, secure, authority, stranger):
    def refusal_to_join(seed, **flags):
        newcomer = make_group(1, start=False, secret=SECRET, password="sesame", **flags)["a"]
        result = run_program("holdfast-server",
                             *newcomer.arguments(id="new", members=None, join=seed))
        assert result.returncode == 1
        return result.stderr

    seed = secure["a"]
    assert "speaks only TLS" in refusal_to_join(seed.address)
    assert "is not trusted" in refusal_to_join(seed.address, **stranger.flags("new"))

    # The others dial c by an address that its own list, and so its certificate, does not have.
    group = make_group(start=False, **authority.flags("member"))
    misnamed = group["c"]
    misnamed.options.update(authority.flags("misnamed", hosts="DNS:localhost"))
    misnamed.options["members"] = misnamed.options["members"].replace("c=127.0.0.1", "c=localhost")
    group["a"].start()
    misnamed.start()
    wait_until(lambda: "TLS: its certificate is not for 127.0.0.1" in group["a"].log(),
               "a has refused c")


def test_client_certificates_can_be_required(make_group, authority, stranger, tmp_path):
    certificate, key = Authority(tmp_path / "branch", authority).issue("app", usage="clientAuth")
    group = make_group(2, tls=authority.context((certificate, key)), tls_client_certs="required",
                       **authority.flags("strict"))
    result = group.tool("--tls-cert-file", certificate, "--tls-key-file", key, "set", "k", "v")
    assert result.returncode == 0, result.stderr
    assert "requires a client certificate" in group.tool("get", "k").stderr
    certificate, key = stranger.issue("app")
    with puppets() as puppet:
        for api in APIS:
            status, message = puppet(api, url_of(
                *group, tls_ca_file=authority.certificate, tls_cert_file=certificate,
                tls_key_file=key)).attempt("get", "k")
            assert (status, "unknown ca" in message) == (Status.DENIED, True), message


def test_a_member_does_not_start_with_files_that_cannot_work(make_group, authority, stranger,
                                                             tmp_path):
    good = authority.flags("good")
    member = make_group(1, start=False, **good)["a"]
    locked = tmp_path / "locked.key"
    subprocess.run(["openssl", "pkey", "-in", good["tls_key_file"], "-aes128", "-passout",
                    "pass:word", "-out", locked], check=True)
    for cause, changes in [
            ("give all three", {"tls_key_file": None}),
            ("give all three", {**dict.fromkeys(good), "tls_client_certs": "required"}),
            ("No such file", {"tls_ca_file": tmp_path / "missing"}),
            ("not a regular file", {"tls_cert_file": tmp_path}),
            ("give a certificate in PEM", {"tls_cert_file": good["tls_key_file"]}),
            ("no passphrase", {"tls_key_file": locked}),
            ("is not the key of", {"tls_key_file": authority.issue("other")[1]}),
            ("authorities have signed", {"tls_ca_file": stranger.certificate}),
            ("has expired", authority.flags("expired", days=-1)),
            ("is not for 127.0.0.1", authority.flags("elsewhere", hosts="IP:127.0.0.2")),
            ("is not for db.example", {"advertise": "db.example:1"}),
            ("add clientAuth", {**authority.flags("serving", usage="serverAuth"),
                                "tls_client_certs": "required"})]:
        result = run_program("holdfast-server", *member.arguments(**changes))
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_the_authority_is_replaced_under_load(make_group, authority, stranger, tmp_path):
    live = {name: shutil.copy(path, tmp_path) for name, path in authority.flags("old").items()}
    new = stranger.flags("new", days=3)
    group = make_group(tls=authority.context(), request_timeout="20s", **live)
    epoch = group.primary().status().epoch

    def renew(name, news="reloaded the certificates"):
        shutil.copy(new[name], live[name])
        for member in group:
            member.reload(news)

    with Load(exact_clients(group), first_steps=3) as load:
        with open(live["tls_ca_file"], "a") as both:
            both.write(stranger.certificate.read_text())
        renew("tls_cert_file", "kept the old certificates")  # Its key is not there yet.
        assert group["a"].resp().call("PING") == "PONG"
        renew("tls_key_file")
        renew("tls_ca_file")
        load.advance(3)

    with pytest.raises(ssl.SSLCertVerificationError):
        group["a"].resp()
    group.tls = stranger.context()
    assert group.primary().status().epoch == epoch
    assert "the TLS certificate expires at" in group["a"].log()
    group.secondaries()[0].stop()
    group.start()  # Its links are made anew.
    group.add()
