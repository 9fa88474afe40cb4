"""Both sides of the peers' handshake, written from proto/peer.proto."""

import functools
import os
import struct

from .native import compile_messages, frame, preamble, prove


@functools.cache
def peer_messages():
    return compile_messages("peer")


def introduce(connection, secret, hello):
    """Says a Hello with those fields on a new connection, and returns the Welcome."""
    messages = peer_messages()
    connection.send_bytes(preamble(b"P"))
    challenge = _read(connection.read_bytes, messages.Challenge).challenge
    claim = messages.Hello(**hello).SerializeToString()
    proof = prove(secret, challenge, b"holdfast dial", claim)
    connection.send_bytes(
        frame(messages.Introduction(hello=claim, proof=proof).SerializeToString()))
    return _read(connection.read_bytes, messages.Welcome)


def welcome(listener, secret):
    """Welcomes the next dialler, as one that names no version, and hangs up."""
    messages = peer_messages()
    with listener.accept()[0] as accepted, accepted.makefile("rb") as stream:
        accepted.settimeout(listener.gettimeout())
        stream.read(len(preamble(b"P")))
        accepted.sendall(frame(messages.Challenge(challenge=os.urandom(32)).SerializeToString()))
        claim = _read(stream.read, messages.Introduction).hello
        proof = prove(secret, messages.Hello.FromString(claim).challenge, b"holdfast accept", claim)
        accepted.sendall(frame(messages.Welcome(proof=proof).SerializeToString()))


def _read(read_bytes, kind):
    (size,) = struct.unpack("<I", read_bytes(4))
    return kind.FromString(read_bytes(size))
