"""packaging/proxies/, with only addresses, paths and the password changed, over groups with TLS."""

import shutil

import pytest

from harness import ROOT, Port, RespClient, RespError, wait_until
from harness.haproxy import start_haproxy
from harness.shop import Service
from harness.tls import Authority
from harness.web import watched

PROXIES = ROOT / "packaging/proxies"
PASSWORD = "the shards' password"
KEYS = [f"sess:{number}" for number in range(200)]


def log_in(proxy):
    client = RespClient(proxy.port.number)
    assert client.call("AUTH", PASSWORD) == "OK"
    return client


def eventually(action, what):
    def attempt():
        try:
            return action()
        except (RespError, ConnectionError):
            return None

    return wait_until(attempt, what)


class Proxies:
    def __init__(self, make_group, directory):
        self._make_group, self._directory = make_group, directory
        self._authority = Authority(directory / "keys")
        self._tls = self._authority.flags("member", hosts="IP:127.0.0.1,DNS:db.example")
        self.services, self.stats_port = [], Port()

    def group(self, size, **options):
        return watched(self._make_group, size, secret="the shards' own secret", password=PASSWORD,
                       tls=self._authority.context(), **self._tls, **options)

    def haproxy(self, group, expected_name="db.example"):
        service = self._service("haproxy")
        start_haproxy(service, group, self._authority, expected_name)
        return service

    def twemproxy(self, first, second):
        service = self._service("nutcracker")
        text = (PROXIES / "nutcracker.yml").read_text()
        for old, new in [("127.0.0.1:22121", service.address), ("127.0.0.1:6379", first.address),
                         ("127.0.0.1:6380", second.address), ("CHANGE-ME", PASSWORD)]:
            text = text.replace(old, new)
        service.log.with_suffix(".yml").write_text(text)
        service.start("/usr/sbin/nutcracker", "--conf-file", service.log.with_suffix(".yml"),
                      "--output", service.log, "--stats-addr", "127.0.0.1",
                      "--stats-port", str(self.stats_port.number))
        return service

    def _service(self, name):
        self.services.append(Service(f"{name}-{len(self.services)}", self._directory))
        return self.services[-1]


@pytest.fixture
def proxies(make_group, tmp_path_factory):
    directory = tmp_path_factory.mktemp("proxies")
    yield (proxies := Proxies(make_group, directory))
    for service in proxies.services:
        print(service.log.read_text()[-2000:])
        if service.process:
            service.kill()
        service.port.close()
    proxies.stats_port.close()
    shutil.rmtree(directory)


def test_haproxy_spreads_clients_and_frees_those_of_a_frozen_member(proxies):
    group = proxies.group(3, request_timeout="20s")
    haproxy = proxies.haproxy(group)
    clients = [log_in(haproxy) for _ in range(6)]
    assert [client.call("INCR", "visits") for client in clients] == [1, 2, 3, 4, 5, 6]

    def reads(client):
        try:
            return client.call("GET", "visits")
        except ConnectionError:
            return "closed"

    group.primary().freeze()
    assert {reads(client) for client in clients} == {b"6", "closed"}
    assert [log_in(haproxy).call("INCR", "visits") for _ in range(3)] == [7, 8, 9]


def test_haproxy_sends_newcomers_past_a_stopping_member_and_leaves_it_its_clients(proxies):
    group = proxies.group(3, drain_delay="1m")
    haproxy = proxies.haproxy(group)
    leaver = group.secondaries()[0]

    def clients_of_leaver():
        clients = [log_in(haproxy) for _ in range(6)]
        return [client for client in clients
                if b"tcp_port:%d\r" % leaver.port in client.call("INFO", "server")]

    client, *_ = wait_until(clients_of_leaver, "it has a client")
    leaver.process.terminate()
    wait_until(lambda: not clients_of_leaver(), "it gets no more")
    assert client.call("INCR", "visits") == 1
    group.kill()


def test_haproxy_refuses_a_member_with_another_name(proxies):
    haproxy = proxies.haproxy(proxies.group(1), expected_name="other.example")
    with pytest.raises(ConnectionError):
        log_in(haproxy)


def test_twemproxy_shards_keys_and_loses_none_in_a_failover(proxies):
    groups = [proxies.group(3), proxies.group(3)]
    fronts = [proxies.haproxy(group) for group in groups]
    twemproxy = proxies.twemproxy(*fronts)
    client = log_in(twemproxy)
    assert set(client.pipeline(("SET", key, key, "EX", 600) for key in KEYS)) == {"OK"}
    first, second = ({key.decode() for key in log_in(front).call("KEYS", "*")} for front in fronts)
    assert sorted([*first, *second]) == sorted(KEYS) and min(len(first), len(second)) > 50

    # What docs/scaling.md says of commands.
    one, other = min(first), min(second)
    both = "return redis.call('EXISTS', KEYS[1], KEYS[2])"
    assert client.call("EVAL", both, 2, one, other) == 1
    assert client.call("HSET", f"{{{one}}}:cart", "tea", 1) == 1
    assert client.call("EVAL", both, 2, one, f"{{{one}}}:cart") == 2
    assert client.call("EXPIRE", other, 900) == 1 and client.call("TTL", other) > 600
    for words in ["MULTI", "WATCH k", "SCAN 0", "KEYS *", "PUBLISH c m", "SUBSCRIBE c", "SELECT 1",
                  "INFO", "HELLO 3", "CLIENT SETNAME a", "SCRIPT LOAD s", "SESSION.CREATE"]:
        with pytest.raises(ConnectionError):
            log_in(twemproxy).call(*words.split())

    assert client.call("DEL", one, other) == 2
    expected = [None if key in (one, other) else key.encode() for key in KEYS]
    for group in groups:
        group.primary().kill()
    assert eventually(lambda: log_in(twemproxy).call("MGET", *KEYS), "both serve") == expected

    # A shard that is down gives errors, and never "no such key". The other goes on.
    groups[0].kill()
    for _ in range(3):
        with pytest.raises(RespError):
            client.call("GET", max(first))
    assert client.call("GET", max(second)) == max(second).encode()
