"""Clients that keep working while a test breaks things, and remember what they were told."""

import itertools
import random
import threading
import time
from dataclasses import dataclass

from .resp import RespError
from .waiting import wait_until


class Load:
    """Runs each worker's step() over and over, on a thread of its own, inside a `with` block.

    A step returns whether it got something done. What it raises fails the test.
    """

    def __init__(self, workers, first_steps=20):
        self._workers = list(workers)
        self._first_steps = first_steps
        self._steps = [0] * len(self._workers)
        self._failures = []
        self._ending = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(number,), daemon=True)
                         for number in range(len(self._workers))]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        try:
            self.advance(self._first_steps)
        except BaseException:
            self._ending.set()
            raise
        return self

    def __exit__(self, failure, *_):
        self._ending.set()
        if failure is None:
            for thread in self._threads:
                thread.join()
            self._raise_failure()

    def advance(self, steps=20):
        """Waits until every worker has got that much more done."""
        goals = [done + steps for done in self._steps]

        def reached():
            self._raise_failure()
            return all(done >= goal for done, goal in zip(self._steps, goals))

        wait_until(reached, f"every client has made {steps} more steps")

    def _raise_failure(self):
        if self._failures:
            raise self._failures[0]

    def _run(self, number):
        try:
            while not self._ending.is_set():
                if self._workers[number].step():
                    self._steps[number] += 1
                else:
                    time.sleep(0.01)
        except Exception as failure:
            self._failures.append(failure)


@dataclass
class Write:
    key: str
    sent_at: float
    acknowledged_at: float
    epoch: int
    index: int


class Ledger:
    """Writes of distinct keys through any member, and what became of each."""

    def __init__(self, group, value_size=100):
        self.acknowledged = []
        self.refused = []  # Keys of which the answer was "not applied".
        self._group = group
        self._value_size = value_size
        self._numbers = itertools.count()

    def load(self):
        """Two writers start on each member, and move to another when theirs fails them."""
        return Load(_Writer(self, member, list(self._group)) for member in [*self._group] * 2)

    def write(self, client, count=4):
        """Writes one pipeline, and returns whether all of it was acknowledged."""
        keys = [f"ledger:{next(self._numbers)}" for _ in range(count)]
        sent_at = time.monotonic()
        for key in keys:
            client.send("HF.SET", key, self.value_of(key))
        return all([self._record(key, sent_at, client.read()) for key in keys])

    def fill(self, member, count):
        with member.resp() as client:
            for _ in range(count // 50):
                assert self.write(client, 50)

    def value_of(self, key):
        return (key.encode() * self._value_size)[:self._value_size]

    def lost(self, member):
        """The acknowledged writes that are gone. Checks the others, and the refused ones."""
        versions = {(write.epoch, write.index) for write in self.acknowledged}
        assert len(versions) == len(self.acknowledged), "a version was issued twice"
        with member.resp() as client:
            assert not any(_read_all(client, self.refused)), "a refused write was applied"
            values = _read_all(client, [write.key for write in self.acknowledged])
        found = list(zip(self.acknowledged, values))
        assert not [write for write, value in found
                    if value not in (None, self.value_of(write.key))]
        return [write for write, value in found if value is None]

    def assert_nothing_lost(self, member):
        assert self.acknowledged
        lost = self.lost(member)
        assert len(lost) == 0, f"of {len(self.acknowledged)} writes; the first is {lost[0]}"

    def assert_loss_within(self, member, max_lag_s):
        """What an epoch lost is the end of what it acknowledged, and spans at most the lag."""
        assert self.acknowledged
        lost = self.lost(member)
        for epoch in {write.epoch for write in lost}:
            tail = [write for write in lost if write.epoch == epoch]
            first_index = min(write.index for write in tail)
            assert len(tail) == sum(write.epoch == epoch and write.index >= first_index
                                    for write in self.acknowledged), "the loss has gaps"
            # The primary's own span was no shorter, however slowly this process ran.
            span_s = (max(write.sent_at for write in tail)
                      - min(write.acknowledged_at for write in tail))
            assert span_s <= max_lag_s

    def _record(self, key, sent_at, reply):
        if isinstance(reply, RespError):
            assert reply.prefix in ("MASTERDOWN", "OUTCOMEUNKNOWN"), reply
            if reply.prefix == "MASTERDOWN":
                self.refused.append(key)
            return False
        epoch, index = map(int, reply.split(b"."))
        self.acknowledged.append(Write(key, sent_at, time.monotonic(), epoch, index))
        return True


def _read_all(client, keys):
    pages = (keys[start:start + 500] for start in range(0, len(keys), 500))
    return [value for page in pages for value in client.call("MGET", *page)]


class _Writer:
    def __init__(self, ledger, member, members):
        self._ledger, self._member, self._members = ledger, member, members
        self._client = None

    def step(self):
        try:
            self._client = self._client or self._member.resp(timeout_s=1)
            return self._ledger.write(self._client)
        except (ConnectionError, TimeoutError):
            if self._client:
                self._client.close()
            self._client, self._member = None, random.choice(self._members)
            return False


class ExactClient:
    """One connection that must see no error, and no request run twice or out of its order."""

    _names = itertools.count()

    def __init__(self, client):
        self._client = client
        self._name = f"exact:{next(self._names)}"
        self._round = 0
        client.pipeline([("SET", f"{self._name}:latest", 0), ("SET", f"{self._name}:0", 0)])

    def step(self):
        name, previous, now = self._name, self._round, self._round + 1
        commands, expected = zip(
            (("INCR", f"{name}:count"), now),
            # Run again after the SET behind it, this GET would see the future...
            (("GET", f"{name}:latest"), b"%d" % previous),
            (("SET", f"{name}:latest", now), "OK"),
            # ...and this DEL, which finds nothing, would erase a write.
            (("DEL", f"{name}:{now}"), 0),
            (("SET", f"{name}:{now}", now), "OK"),
            (("GETDEL", f"{name}:{previous}"), b"%d" % previous),
            (("GET", f"{name}:count"), b"%d" % now),
        )
        assert self._client.pipeline(commands) == list(expected)
        self._round = now
        return True


def exact_clients(members):
    """Two for each protocol on each member."""
    return [ExactClient(connect()) for member in members
            for connect in (member.resp, member.native) * 2]
