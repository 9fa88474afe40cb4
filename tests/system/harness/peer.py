"""The dialler's side of the peers' handshake, written from proto/peer.proto."""

import functools
import struct

from .native import compile_messages, frame, preamble, prove


@functools.cache
def peer_messages():
    return compile_messages("peer")


def introduce(connection, secret, hello):
    """Says a Hello with those fields on a new connection, and returns the Welcome."""
    messages = peer_messages()
    connection.send_bytes(preamble(b"P"))
    challenge = _read(connection, messages.Challenge).challenge
    claim = messages.Hello(**hello).SerializeToString()
    proof = prove(secret, challenge, b"holdfast dial", claim)
    connection.send_bytes(
        frame(messages.Introduction(hello=claim, proof=proof).SerializeToString()))
    return _read(connection, messages.Welcome)


def _read(connection, kind):
    (size,) = struct.unpack("<I", connection.read_bytes(4))
    return kind.FromString(connection.read_bytes(size))
