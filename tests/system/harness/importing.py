"""`holdfast import`, and comparing what it copied with its source."""

import json
import queue
import signal
import subprocess
import threading

from .programs import BUG_MARKS, program
from .resp import RespClient
from .waiting import PATIENCE_S

_READERS = {"string": "GET", "hash": "HGETALL", "set": "SMEMBERS"}


class Source(RespClient):
    """A connection to Redis, which knows its URL."""

    def __init__(self, port):
        super().__init__(port)
        self.url = f"redis://127.0.0.1:{port}"

    def fill(self, count, size=100):
        self.pipeline(["SET", f"sess:{n}", f"{n:0{size}}", "EX", 3600] for n in range(count))


def contents(client, database=0):
    """Every string, hash and set: its type, its value, and whether it has a deadline."""
    client.call("SELECT", database)
    keys, cursor = set(), None
    while cursor != b"0":
        cursor, page = client.call("SCAN", cursor or 0, "COUNT", 5000)
        keys.update(page)
    kinds = zip(keys, client.pipeline(["TYPE", key] for key in keys))
    kinds = {key: kind for key, kind in kinds if kind in _READERS}
    values = client.pipeline([_READERS[kind], key] for key, kind in kinds.items())
    times_left = client.pipeline(["PTTL", key] for key in kinds)
    client.call("SELECT", 0)
    shapes = {"string": bytes, "set": set, "hash": lambda flat: dict(zip(flat[::2], flat[1::2]))}
    return {key: (kind, shapes[kind](value), left >= 0)
            for (key, kind), value, left in zip(kinds.items(), values, times_left)}


def import_once(group, url, *flags):
    """The report of an import that succeeds, and says nothing else."""
    result = group.tool("import", url, "--json", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def skipped(report):
    return {each["reason"]: each["count"] for each in report["skipped"]}


class Importer:
    """`holdfast import --json` in the background, for a `with`."""

    def __init__(self, group, url, *flags):
        self.process = subprocess.Popen(
            [program("holdfast"), "--server", group.addresses, "import", url, "--json",
             *map(str, flags)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self._events = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def expect(self, name):
        """The next event of that name."""
        while (event := self._events.get(timeout=PATIENCE_S)) and event["event"] != name:
            pass
        assert event, f"it ended with no '{name}': {self.process.stderr.read()}"
        return event

    def finish(self, how=signal.SIGTERM):
        """Sends the signal, unless it is None, and gives the report of an import that succeeds."""
        if how:
            self.process.send_signal(how)
        report = self.expect("done")
        assert self.process.wait(PATIENCE_S) == 0, self.process.stderr.read()
        return report

    def failure(self):
        """What it says as it fails."""
        status, message = self.process.wait(PATIENCE_S), self.process.stderr.read()
        assert status == 3 and not any(mark in message for mark in BUG_MARKS), message
        return message

    def _listen(self):
        for line in self.process.stdout:
            self._events.put(json.loads(line))
        self._events.put(None)
