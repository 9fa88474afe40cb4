"""A client of the native protocol, written from proto/client.proto without libholdfast."""

import hmac
import importlib.util
import itertools
import struct
import subprocess
import tempfile

from .programs import ROOT
from .waiting import PATIENCE_S
from .wire import HOST, Connection, to_bytes


def compile_messages(name):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["protoc", f"-I{ROOT}/proto", f"--python_out={scratch}", f"{name}.proto"],
                       check=True)
        spec = importlib.util.spec_from_file_location(f"{name}_pb2", f"{scratch}/{name}_pb2.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


pb = compile_messages("client")


class NativeError(Exception):
    """A Greeting or Response whose code is not OK."""

    def __init__(self, refusal):
        super().__init__(f"{pb.Code.Name(refusal.code)}: {refusal.message}")
        self.code = refusal.code
        self.message = refusal.message


def preamble(protocol=b"C", version=None):
    if version is None:
        version = 3 if protocol == b"P" else 1
    return b"\x89HF" + protocol + struct.pack("<I", version)


def frame(contents):
    return struct.pack("<I", len(contents)) + contents


def prove(secret, challenge, purpose=b"holdfast admin", claim=b""):
    text = frame(purpose) + frame(challenge) + frame(claim)
    return hmac.digest(to_bytes(secret), text, "sha256")


def command(*words):
    return pb.Command(words=map(to_bytes, words))


def _take_value(values):
    value = next(values)
    match kind := value.WhichOneof("kind"):
        case "null":
            return None
        case "simple":
            return value.simple.decode()
        case "array":
            return [_take_value(values) for _ in range(value.array)]
        case "map":
            return {_take_value(values): _take_value(values) for _ in range(value.map)}
    return getattr(value, kind)


def reply_of(response):
    """A command's reply, in the shapes that RespClient gives. An error is returned."""
    if response.code != pb.CODE_OK:
        return NativeError(response)
    values = iter(response.values)
    reply = _take_value(values)
    assert next(values, None) is None, "values follow the reply"
    return reply


class NativeClient(Connection):
    """Connects and reads the Greeting, which is raised as a NativeError if it is a refusal."""

    def __init__(self, port, timeout_s=PATIENCE_S, version=1, host=HOST, tls=None):
        super().__init__(port, timeout_s, host, tls)
        self._ids = itertools.count(1)
        self.send_bytes(preamble(version=version))
        self.greeting = pb.Greeting.FromString(self.read_frame())
        if self.greeting.code != pb.CODE_OK:
            self.close()
            raise NativeError(self.greeting)

    def login(self, password=None, secret=None):
        proof = prove(secret, self.greeting.challenge) if secret else b""
        self.request(login=pb.Login(password=to_bytes(password or ""), secret_proof=proof))

    def call(self, *words, timeout_ms=0):
        """The reply to one command. An error is raised."""
        return reply_of(self.request(command=command(*words), timeout_ms=timeout_ms))

    def pipeline(self, commands):
        """Sends the commands in one write. Errors are returned among the other replies."""
        requests = [pb.Request(id=next(self._ids), command=command(*words)) for words in commands]
        self.send_bytes(b"".join(frame(request.SerializeToString()) for request in requests))
        responses = [self.read() for _ in requests]
        assert [response.id for response in responses] == [request.id for request in requests]
        return [reply_of(response) for response in responses]

    def request(self, **fields):
        """The Response to a Request with these fields. An error is raised."""
        sent_id = self.send(**fields)
        response = self.read()
        if response.code != pb.CODE_OK:
            raise NativeError(response)
        assert response.id == sent_id
        return response

    def send(self, **fields):
        request = pb.Request(id=next(self._ids), **fields)
        self.send_bytes(frame(request.SerializeToString()))
        return request.id

    def read(self):
        return pb.Response.FromString(self.read_frame())

    def read_frame(self):
        (size,) = struct.unpack("<I", self.read_bytes(4))
        return self.read_bytes(size)
