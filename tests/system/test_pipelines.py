"""When the replies to a pipeline leave."""

import socket
import struct

from harness import wait_until
from harness.resp import encode

PAGE_VIEW = [("GET", "session"), ("EXPIRE", "session", 600)]


def packets_received(client):
    info = client.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
    return struct.unpack_from("I", info, 152)[0]  # tcpi_data_segs_in


def test_a_read_and_the_write_behind_it_are_answered_in_one_packet(make_group):
    client = make_group(1, replication="async")["a"].resp()
    client.call("SET", "session", "alice")

    def takes_one_packet():
        before = packets_received(client)
        assert client.pipeline(PAGE_VIEW) == [b"alice", 1]
        return packets_received(client) - before == 1

    wait_until(takes_one_packet, "the write is quick enough for the read to wait for it")


def test_a_read_does_not_wait_for_a_write_behind_it_that_is_stuck(make_faulty_group):
    member = make_faulty_group(1, request_timeout="60s")["a"]
    client = member.resp()
    client.call("SET", "session", "alice")
    with member.disk.hang(calls="sync"):
        client.send_bytes(b"".join(encode(*words) for words in PAGE_VIEW))
        assert client.read() == b"alice"
    assert client.read() == 1
