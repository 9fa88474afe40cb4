"""A connection that misbehaves is told why and closed, and nobody else notices."""

import contextlib
import mmap
import random
import socket
import struct
import time

import pytest

from harness import Connection, NativeClient, NativeError, RespError, pb
from harness.native import command, frame, preamble
from harness.resp import encode

MIB = 1 << 20


@pytest.fixture
def member(make_group):
    """A lone member, whose other clients must be served as before when the test is over."""
    member = make_group(1)["a"]
    bystanders = [member.resp(), member.native()]
    bystanders[0].call("SET", "bystander", "here")
    yield member
    assert [client.call("GET", "bystander") for client in bystanders] == [b"here", b"here"]


def request_frame(**fields):
    return frame(pb.Request(**fields).SerializeToString())


def send_and_hang_up(member, data):
    with Connection(member.port) as connection:
        try:
            connection.send_bytes(data)
            connection.socket.shutdown(socket.SHUT_WR)
        except OSError:
            pass  # It has refused us already.
        return connection.read_until_closed()


BAD_RESP = {
    "count is no number": b"*x\r\n",
    "too many words": b"*99999999\r\n",
    "no bulk header": b"*1\r\n:1\r\n",
    "negative size": b"*1\r\n$-5\r\n",
    "size overflows": b"*1\r\n$99999999999999999999999\r\n",
    "oversized word": b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1073741824\r\n",
    "word overruns its size": b"*1\r\n$4\r\nPINGPONG\r\n",
    "endless line": b"x" * 70_000,
}


@pytest.mark.parametrize("name", BAD_RESP)
def test_malformed_resp_gets_an_error_after_the_replies_before_it(member, name):
    client = member.resp()
    client.send_bytes(encode("INCR", "count") + BAD_RESP[name])
    assert client.read() == 1
    assert str(client.read()).startswith("ERR Protocol error")
    assert client.read_until_closed() == b""


BAD_NATIVE = {
    "not protobuf": (frame(b"\xff" * 20), pb.CODE_INVALID),
    "cut-off field": (frame(b"\x08\x02\x22\x50abc"), pb.CODE_INVALID),
    "no id": (request_frame(command=command("PING")), pb.CODE_INVALID),
    "empty frame": (frame(b""), pb.CODE_INVALID),
    "oversized frame": (struct.pack("<I", 33 * MIB), pb.CODE_TOO_LARGE),
    "largest size": (b"\xff\xff\xff\xff", pb.CODE_TOO_LARGE),
}


@pytest.mark.parametrize("name", BAD_NATIVE)
def test_a_malformed_native_frame_gets_an_error_after_the_replies_before_it(member, name):
    data, code = BAD_NATIVE[name]
    client = member.native()
    client.send_bytes(request_frame(id=1, command=command("INCR", "count")) + data)
    assert client.read().values[0].integer == 1
    error = client.read()
    assert (error.id, error.code) == (0, code) and error.message
    assert client.read_until_closed() == b""


def test_a_native_request_that_means_nothing_is_refused(member):
    for fields in [{}, {"command": command()}, {"set_replication": pb.SetReplication()},
                   {"set_replication": pb.SetReplication(replication=77)},
                   {"failover": pb.Failover(to="x" * 1000)}]:
        with pytest.raises(NativeError) as refusal:
            member.native().request(**fields)
        assert refusal.value.code in (pb.CODE_INVALID, pb.CODE_INCOMPATIBLE), fields


@pytest.mark.parametrize("data", [
    b"\x89XYZ\x01\x00\x00\x00", preamble(b"Q"), preamble(b"P") + frame(b"\xff" * 20),
    preamble(b"P") + frame(b""), preamble(b"P") + b"\xff\xff\xff\xff",
], ids=["no preamble", "unknown protocol", "peer garbage", "peer empty", "peer oversized"])
def test_a_malformed_opening_closes_the_connection(member, data):
    with Connection(member.port) as connection:
        connection.send_bytes(data)
        connection.read_until_closed()


def test_a_newer_client_protocol_is_refused(member):
    with pytest.raises(NativeError, match="version") as refusal:
        NativeClient(member.port, version=2)
    assert refusal.value.code == pb.CODE_INCOMPATIBLE


@pytest.mark.parametrize("version", [2, 4])
def test_another_version_of_the_peer_protocol_is_refused(member, version):
    with Connection(member.port) as connection:
        connection.send_bytes(preamble(b"P", version))
        assert b"upgrade the older member" in connection.read_until_closed()


def test_damaged_requests_never_harm_the_member(member):
    valid = [encode("SET", "key", "value", "PX", 1000) + encode("MGET", "key", "other"),
             preamble() + request_frame(id=1, command=command("HF.BATCH", 2, "GET", "key"))
             + request_frame(id=2, get_status=pb.GetStatus()),
             preamble(b"P") + frame(bytes(range(8, 80)))]
    chance = random.Random(1)
    for _ in range(600):
        data = bytearray(chance.choice(valid))
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        send_and_hang_up(member, data[:chance.randint(1, 2 * len(data))])


def test_a_declared_length_allocates_nothing_until_its_bytes_arrive(member):
    def mapped_bytes():
        """Unlike what is resident, this counts memory that was never touched."""
        with open(f"/proc/{member.process.pid}/statm") as statm:
            return int(statm.read().split()[0]) * mmap.PAGESIZE

    before = mapped_bytes()
    with contextlib.ExitStack() as stack:
        for _ in range(50):
            for start in b"*262144\r\n$3\r\nSET\r\n", b"*2\r\n$4\r\nECHO\r\n$33000000\r\nx":
                client = stack.enter_context(member.resp())
                client.send_bytes(b"PING\r\n" + start)
                assert client.read() == "PONG"
        assert mapped_bytes() - before < 100 << 20  # Fifty of the first alone would take 200 MiB.


def test_requests_may_arrive_a_byte_at_a_time(member):
    def dribble(connection, data):
        for byte in data:
            connection.send_bytes(bytes([byte]))
            time.sleep(0.001)

    resp, native = member.resp(), member.native()
    dribble(resp, encode("SET", "key", "value"))
    assert resp.read() == "OK"
    dribble(native, request_frame(id=7, command=command("GET", "key")))
    assert native.read().values[0].bulk == b"value"


def test_a_client_that_stops_sending_still_gets_its_replies(group):
    for member in group:
        replies = send_and_hang_up(member, encode("SET", "key", "value") + encode("GET", "key"))
        assert replies == b"+OK\r\n$5\r\nvalue\r\n"


def test_clients_that_vanish_with_requests_under_way_harm_nobody(group):
    for member in [*group] * 30:
        with member.resp() as client:
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.send_bytes((encode("INCR", "count") + encode("GET", "count")) * 50)
    for member in group:
        assert member.resp().call("INCR", "after") == ord(member.id) - ord("a") + 1


def test_the_largest_key_and_value_replicate_and_larger_ones_are_refused(make_group):
    group = make_group(request_timeout="20s")
    key, value = random.randbytes(16 << 10), random.randbytes(16 * MIB)
    client = group.secondaries()[0].resp()
    assert client.call("SET", key, value) == "OK"
    for words in [("SET", key + b"!", "value"), ("APPEND", key, "!")]:
        with pytest.raises(RespError):
            client.call(*words)
    group.primary().kill()
    assert group.secondaries()[0].native().call("GET", key) == value


def test_max_value_lowers_the_limit(make_group):
    client = make_group(1, max_value="1KiB")["a"].native()
    assert client.call("SET", "key", bytes(1024)) == "OK"
    with pytest.raises(NativeError) as refusal:
        client.call("SET", "key", bytes(1025))
    assert refusal.value.code == pb.CODE_TOO_LARGE
    assert client.call("STRLEN", "key") == 1024
