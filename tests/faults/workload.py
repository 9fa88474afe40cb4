"""What the clients ask for: operations on registers, counters, sessions and a ledger.

Clients crowd onto a few keys, so that they race. The keys change with each *round*, which keeps
every history short, and leaves old keys behind for the final reading to find.
"""

import hashlib
import itertools
from dataclasses import dataclass
from typing import Callable

from .history import Operation

REGISTERS, COUNTERS, SESSIONS = 3, 2, 2
LEDGER_VALUE_SIZE = 1000  # So that checkpoints, released logs and full copies are frequent.

# Errors that are answers.
CONFLICT, NO_SESSION = "CONFLICT", "NOSESSION"


@dataclass
class Call:
    operation: Operation
    words: tuple
    result_of: Callable  # From the reply.


def family(key):
    """register, counter, session or ledger."""
    return key.partition(":")[0]


def round_of(key):
    return int(key.split(":")[1])


def ledger_value(key):
    return (key.encode() * LEDGER_VALUE_SIZE)[:LEDGER_VALUE_SIZE]


def _text(reply):
    return None if reply is None else reply.decode()


def _number(reply):
    return None if reply in (None, NO_SESSION) else int(reply)


def _as_map(reply):
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2]))


class Workload:
    """Shared by the clients' threads. A race between them only changes what they ask next."""

    def __init__(self):
        self.round = 0
        self._serials = itertools.count()
        self._last_read = {}  # For each register, a value and its version.
        self._sessions = {}  # For each (round, slot), the key of the session that is in use.

    def draw(self, random, native):
        draw = random.choices([self._register, self._counter, self._session, self._ledger],
                              [5, 2, 2, 1])[0]
        return draw(random, native)

    def read(self, key, native):
        operation = Operation(key, "read")
        match family(key):
            case "register":
                return Call(operation, ("HF.GET", key), lambda reply: self._note_read(key, reply))
            case "counter":
                return Call(operation, ("GET", key), _number)
        return Call(operation, ("SESSION.GET", _session_word(key, native)),
                    lambda reply: reply and int(_as_map(_as_map(reply)[b"fields"])[b"count"]))

    def _register(self, random, native):
        key = f"register:{self.round}:{random.randrange(REGISTERS)}"
        value = f"v{next(self._serials)}"
        match random.choice(["read"] * 4 + ["compare-and-swap"] * 2 + ["write", "swap", "delete"]):
            case "read":
                return self.read(key, native)
            case "write":
                return Call(Operation(key, "write", value), ("SET", key, value), lambda _: None)
            case "swap":
                return Call(Operation(key, "swap", value), ("SET", key, value, "GET"), _text)
            case "delete":
                return Call(Operation(key, "delete"), ("DEL", key), bool)
        # No value is written twice, so to compare versions is to compare values.
        expected, version = self._last_read.get(key, (None, None))
        return Call(Operation(key, "compare-and-swap", (expected, value)),
                    ("HF.SET", key, value, *(("IFVERSION", version) if version else ("NX",))),
                    lambda reply: reply != CONFLICT)

    def _note_read(self, key, reply):
        value, version = (reply[0].decode(), reply[1]) if reply else (None, None)
        self._last_read[key] = value, version
        return value

    def _counter(self, random, native):
        key = f"counter:{self.round}:{random.randrange(COUNTERS)}"
        if random.random() < 0.3:
            return self.read(key, native)
        return Call(Operation(key, "increment"), ("INCR", key), int)

    def _session(self, random, native):
        slot = self.round, random.randrange(SESSIONS)
        key = self._sessions.get(slot)
        if key is None or random.random() < 0.04:
            return self._log_in(slot, random, native)
        word, chance = _session_word(key, native), random.random()
        if chance < 0.04:
            return Call(Operation(key, "delete"), ("SESSION.END", word), bool)
        if chance < 0.5:
            return self.read(key, native)
        return Call(Operation(key, "increment if present"), ("SESSION.INCR", word, "count", 1),
                    _number)

    def _log_in(self, slot, random, native):
        """A native client draws the id. A Redis client learns it, and so its key, if it is done."""
        prefix, own_id = f"session:{slot[0]}:", random.randbytes(24).hex()
        operation = Operation(prefix + (own_id if native else "unnamed"), "write", 0)

        def publish(reply):
            self._sessions[slot] = operation.key = prefix + (own_id if native else reply.decode())

        digest = [_session_word(operation.key, native)] if native else []
        return Call(operation, ("SESSION.CREATE", "IDLE", 12 * 3600 * 1000, "FIELDS", "count", 0,
                                *digest), publish)

    def _ledger(self, *_):
        """A key that is written once. Its result is the version, as (epoch, index)."""
        key = f"ledger:{self.round}:{next(self._serials)}"
        return Call(Operation(key, "append"), ("HF.SET", key, ledger_value(key)),
                    lambda reply: tuple(map(int, reply.split(b"."))))


def _session_word(key, native):
    session_id = key.rpartition(":")[2]
    return hashlib.sha256(session_id.encode()).digest()[:24] if native else session_id
