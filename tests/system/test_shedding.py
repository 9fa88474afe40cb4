"""Too much load is refused, costly work is shared out, and neither brings about an election."""

import contextlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import RespError, running_group, wait_until
from harness.native import command, frame, pb
from harness.resp import encode

MIB = 1 << 20
REFUSAL = "TRYAGAIN refused: overloaded; try again in 100 ms"
COSTLY_INCR = "for i = 1, tonumber(ARGV[1]) do end return redis.call('incr', KEYS[1])"
PATIENT = {"request_timeout": "20s", "max_run_time": "20s"}  # For a busy machine.
RELEASE = 'if redis.call("get", KEYS[1]) == ARGV[1] then return redis.call("del", KEYS[1]) end'


def costly_incr(primary, key, seconds):
    """The words of an INCR that takes about that much of the primary's CPU time."""
    def loop_s():
        return int(Path(f"/proc/{primary.process.pid}/schedstat").read_text().split()[0]) / 1e9

    turns = 4_000_000
    with primary.resp() as client:
        before_s = loop_s()
        client.call("EVAL", COSTLY_INCR, 1, "trial", turns)
    return "EVAL", COSTLY_INCR, 1, key, int(turns * seconds / (loop_s() - before_s))


def figure(member, name):
    with member.resp() as client:
        return int(client.call("INFO").decode().split(f"\n{name}:")[1].split()[0])


class Flood:
    """Connections that send at a steady pace, without waiting for replies, inside a `with` block.

    After a stall a member admits everything for up to 2.5 s, which would take minutes to run. So
    each connection has a limited number unanswered.
    """

    UNANSWERED_LIMIT = 40

    def __init__(self, member, words, pause_s=0.005):
        self._clients = [member.resp() for _ in range(16)]
        self._request, self._pause_s = encode(*words), pause_s
        self._ending = threading.Event()
        self._pool = ThreadPoolExecutor(1 + len(self._clients))
        self.replies = [[] for _ in self._clients]

    def __enter__(self):
        self._jobs = [self._pool.submit(self._send),
                      *map(self._pool.submit, itertools.repeat(self._read), self._clients,
                           self.replies)]
        return self

    def __exit__(self, *_):
        self._ending.set()
        for job in self._jobs:
            job.result()
        self._pool.shutdown()

    def errors(self):
        return {str(reply) for replies in self.replies for reply in replies
                if isinstance(reply, RespError)}

    def admitted(self):
        return [[reply for reply in replies if isinstance(reply, int)] for replies in self.replies]

    def advance(self, count):
        goal = len(self.replies[0]) + count
        wait_until(lambda: len(self.replies[0]) >= goal, "the flood is answered")

    def _send(self):
        sent = [0] * len(self._clients)
        while not self._ending.wait(self._pause_s):
            for number, client in enumerate(self._clients):
                if sent[number] - len(self.replies[number]) < self.UNANSWERED_LIMIT:
                    client.send_bytes(self._request)
                    sent[number] += 1
        for client in self._clients:
            client.send("PING")

    @staticmethod
    def _read(client, replies):
        with client:
            replies.extend(iter(client.read, "PONG"))


@pytest.fixture(scope="module")
def shared_group(tmp_path_factory):
    with running_group(tmp_path_factory.mktemp("shedding"), 3, **PATIENT) as group:
        yield group


@pytest.fixture
def group(shared_group):
    """Shared and emptied, so each test leaves every member running."""
    with shared_group.primary().resp() as client:
        client.call("FLUSHALL")
    return shared_group


@pytest.fixture(params=["primary", "secondary"])
def member(request, group):
    """Whatever a test does to it, there is no election."""
    epoch = group.primary().status().epoch
    yield group.primary() if request.param == "primary" else group.secondaries()[0]
    assert [each.status().epoch for each in group] == [epoch] * 3


def refusal_of(native, *words):
    native.send(command=command(*words))
    response = native.read()
    return response if response.code != pb.CODE_OK else None


def test_the_excess_is_refused_but_no_logout(group, member):
    client, native = member.resp(), member.native()
    sessions = [client.call("SESSION.CREATE", "USER", "ada") for _ in range(4)]
    tokens = [client.call("LOCK.ACQUIRE", f"lock:{n}", 60_000) for n in range(4)]
    client.pipeline(("SET", f"{kind}:{n}", "x") for kind in "abcde" for n in range(4))
    release = client.call("SCRIPT", "LOAD", RELEASE)

    def log_out(n):
        """Behind a request that is refused, so that these would be too. Returns whether it was."""
        first, *replies = client.pipeline([
            ("GET", "anything"), ("SESSION.END", sessions[n]), ("DEL", f"a:{n}"),
            ("LOCK.RELEASE", f"lock:{n}", tokens[n]), ("EXPIRE", f"b:{n}", 0),
            ("EVALSHA", release, 1, f"c:{n}", "x"), ("MULTI",), ("UNLINK", f"d:{n}"), ("EXEC",),
            ("HF.BATCH", 2, "GET", "anything", 2, "DEL", f"e:{n}"), ("QUEUE.STATS", "orders"),
            ("CONFIG", "SET", "notify-keyspace-events", "")])
        assert not [reply for reply in replies if str(reply) == REFUSAL]
        return str(first) == REFUSAL

    with Flood(member, costly_incr(group.primary(), "count", 0.003)) as flood:
        wait_until(lambda: member.status().load.shedding, "the member sheds")
        refusal = wait_until(lambda: refusal_of(native, "GET", "anything"), "a call is refused")
        assert (refusal.code, refusal.retry_after_ms) == (pb.CODE_REFUSED, 100)
        turns = itertools.cycle(range(4))
        for _ in range(4):
            wait_until(lambda: log_out(next(turns)), "a logout follows a refusal")
        flood.advance(50)

    assert flood.errors() == {REFUSAL}
    wait_until(lambda: not figure(member, "holdfast_shedding"), "shedding ends")
    admitted = flood.admitted()
    assert all(counts == sorted(counts) for counts in admitted)
    assert sorted(sum(admitted, [])) == list(range(1, int(client.call("GET", "count")) + 1))
    assert client.call("KEYS", "?:*") == client.call("SESSION.LIST", "ada") == []
    assert figure(member, "shed_requests") == member.status().load.shed_count > 0
    assert "overloaded" in member.log()


def test_cache_traffic_goes_before_the_rest(make_group):
    member = make_group(1, **PATIENT)["a"]
    client = member.resp()
    client.call("SPACE.SET", "cache:", "EVICT", "lru")
    with Flood(member, costly_incr(member, "cache:count", 0.003)) as flood:
        wait_until(flood.errors, "the cache is refused")
        rounds = [(client.pipeline([("SET", "sess:1", "x")])[0],
                   client.pipeline([("SET", "cache:1", "x")])[0]) for _ in range(60)]
    sessions, cache = ([str(reply) for reply in each].count(REFUSAL) for each in zip(*rounds))
    assert sessions < cache
    assert figure(member, "shed_requests") - figure(member, "shed_cache_requests") == sessions


def test_deep_pipelines_are_slowed_and_not_refused(group, member):
    clients = [member.resp() for _ in range(16)]
    pipeline = [costly_incr(group.primary(), "count", 0.0002)] * 100
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda client: [client.pipeline(pipeline) for _ in range(2)], clients))
    assert clients[0].call("GET", "count") == b"3200"


def test_a_client_whose_replies_are_off_is_only_slowed(make_group):
    member = make_group(1, **PATIENT)["a"]
    client = member.resp()
    with Flood(member, costly_incr(member, "count", 0.003)) as flood:
        wait_until(flood.errors, "the flood is refused")
        client.send("CLIENT", "REPLY", "OFF")
        for _ in range(20):
            client.send("INCR", "unheard")
            flood.advance(1)
        client.call("CLIENT", "REPLY", "ON")
    assert client.call("GETDEL", "unheard") == b"20"  # Unlike GET, it cannot be refused.


def test_a_crowd_of_costly_pipelines_is_refused(make_group):
    member = make_group(1, **PATIENT)["a"]
    clients = [member.resp() for _ in range(16)]
    pipeline = [costly_incr(member, "count", 0.004)] * 100
    with ThreadPoolExecutor(len(clients)) as pool:
        replies = sum(pool.map(lambda client: client.pipeline(pipeline), clients), [])
    refused = list(map(str, replies)).count(REFUSAL)
    assert 0 < refused == len(replies) - int(clients[0].call("GETDEL", "count"))


def test_a_brief_stall_of_the_disks_is_not_overload(make_faulty_group):
    # With the usual target, a busy machine's own waits would be overload.
    member = make_faulty_group(1, shed_target="100ms", **PATIENT)["a"]
    with Flood(member, ("INCR", "count"), pause_s=0.01) as flood:
        flood.advance(10)
        with member.disk.hang(files="log"):
            wait_until(member.disk.struck, "a call hangs")
            time.sleep(1)  # The length of the stall.
        flood.advance(50)
    assert not flood.errors()


def test_a_client_that_sends_costly_commands_holds_nobody_up(group, member):
    greedy, bystander, count = member.resp(), member.resp(), 40
    greedy.send_bytes(encode(*costly_incr(group.primary(), "costly", 0.015)) * count)
    assert greedy.read() == 1
    # Any run of 15 will do, since the bystander itself may be stalled for a while.
    seen = [1]
    while len(seen) <= 15 or seen[-1] - seen[-16] >= 14:
        cheap, costly = bystander.pipeline([("INCR", "cheap"), ("GET", "costly")])
        assert cheap == len(seen) and int(costly) < count, seen
        seen.append(int(costly))
    assert [greedy.read() for _ in range(count - 1)] == list(range(2, count + 1))


def test_costly_commands_apply_once_and_in_order_across_a_failover(make_group):
    group = make_group(**PATIENT)
    primary = group.primary()
    client = group.secondaries()[0].resp()
    client.send_bytes(encode(*costly_incr(primary, "count", 0.003)) * 150)
    assert [client.read() for _ in range(10)] == list(range(1, 11))
    primary.kill()
    assert [client.read() for _ in range(140)] == list(range(11, 151))
    assert client.call("GET", "count") == b"150"


def test_a_request_whose_deadline_has_passed_is_dropped_unrun(group, member):
    client, native = member.resp(), member.native()
    before = sum(figure(each, "overdue_requests") for each in group)
    requests = [pb.Request(id=1, command=command(*costly_incr(group.primary(), "count", 0.05))),
                pb.Request(id=2, command=command("SET", "late", "x"), deadline_ms=5),
                pb.Request(id=3, command=command("SET", "timely", "x"), deadline_ms=20_000)]
    native.send_bytes(b"".join(frame(request.SerializeToString()) for request in requests))
    first, late, timely = (native.read() for _ in requests)
    assert (first.code, late.code, timely.code) == (pb.CODE_OK, pb.CODE_REFUSED, pb.CODE_OK)
    assert "deadline" in late.message and late.retry_after_ms > 0
    assert client.call("MGET", "late", "timely") == [None, b"x"]
    assert sum(figure(each, "overdue_requests") for each in group) == before + 1


def test_keys_that_expire_together_go_a_slice_at_a_time(group):
    primary = group.primary()
    client, epoch, count = primary.resp(), primary.status().epoch, 60_000
    fill = "for i = ARGV[1], ARGV[1] + 999 do redis.call('set', i, 'x', 'pxat', ARGV[2]) end"

    def fill_until(due_s):
        client.pipeline(("EVAL", fill, 0, first, int(due_s * 1000))
                        for first in range(0, count, 1000))

    due_s, allowance_s = 0, 0.5
    while time.time() > due_s:  # None may be due before all are there.
        allowance_s *= 2
        fill_until(due_s := time.time() + allowance_s)
    sizes, deadline = [client.call("DBSIZE")], time.monotonic() + 30
    while sizes[-1] > 0:
        assert time.monotonic() < deadline
        sizes.append(client.call("DBSIZE"))
    assert len(set(sizes)) > 3, "requests are answered between the slices"
    assert primary.status().epoch == epoch


@pytest.mark.parametrize("hoard", [
    pytest.param(encode("SET", "key", bytes(6 * MIB))[:-10], id="half-sent"),
    pytest.param(encode("GET", "big") * 20, id="unread"),
    pytest.param(encode("MULTI") + encode("SET", "key", bytes(MIB)) * 6, id="queued"),
])
def test_all_clients_together_hold_bounded_memory(make_group, hoard):
    member = make_group(1, max_client_memory="32MiB", **PATIENT)["a"]
    bystander = member.resp()
    bystander.call("SET", "big", bytes(6 * MIB))
    with contextlib.ExitStack() as hoarders:
        for _ in range(12):
            with contextlib.suppress(ConnectionError):
                hoarders.enter_context(member.resp()).send_bytes(hoard)
        wait_until(lambda: figure(member, "evicted_clients") >= 6, "the largest are closed")
        # INFO may run between a pass's reads and its closing of the excess.
        wait_until(lambda: figure(member, "mem_clients_normal") <= 32 * MIB, "the limit holds")
        assert bystander.call("STRLEN", "big") == 6 * MIB
    assert "--max-client-memory" in member.log()
    wait_until(lambda: figure(member, "mem_clients_normal") < MIB, "the rest is given back")


def test_idle_connections_hold_no_buffers(make_group):
    member = make_group(1)["a"]
    idle = [member.resp() for _ in range(50)]
    for client in idle:
        client.call("SET", "key", bytes(100_000))
    wait_until(lambda: figure(member, "mem_clients_normal") <= MIB + 65536, "they are freed")
    assert all(client.call("STRLEN", "key") == 100_000 for client in idle)
