"""Clients that work through whichever member they reach, and record what they are told."""

import time

from harness import NativeError, RespError, pb
from harness.native import command, reply_of

from .history import Outcome
from .workload import CONFLICT, NO_SESSION

PAUSE_S = 0.02  # Between a client's pipelines, at most. It bounds the history, and Python's share.
TAG_LIFE_MS = 30 * 60 * 1000
RETRY_S = 10

_ANSWERS = {"CONFLICT": CONFLICT, "NOSESSION": NO_SESSION,
            pb.CODE_CONFLICT: CONFLICT, pb.CODE_NOT_FOUND: NO_SESSION}
_FAILURES = {"MASTERDOWN": Outcome.NOT_APPLIED, pb.CODE_UNAVAILABLE: Outcome.NOT_APPLIED,
             "TRYAGAIN": Outcome.NOT_APPLIED, pb.CODE_REFUSED: Outcome.NOT_APPLIED,
             "OOM": Outcome.NOT_APPLIED, pb.CODE_FULL: Outcome.NOT_APPLIED,
             "OUTCOMEUNKNOWN": Outcome.UNKNOWN, pb.CODE_OUTCOME_UNKNOWN: Outcome.UNKNOWN}


class _Client:
    """A worker for harness.Load. `now` gives the history's time."""

    native = False

    def __init__(self, number, group, workload, random, now):
        self.history = []
        self.retries = 0
        self._name = f"{'native' if self.native else 'resp'}-{number}"
        self._group, self._workload, self._random, self._now = group, workload, random, now
        self._home = number
        self._member = self._connection = None

    def step(self):
        time.sleep(self._random.uniform(0, PAUSE_S))
        if self._random.random() < 0.02:
            self._disconnect()
        if not self._connect():
            return False
        return self.perform([self._workload.draw(self._random, self.native)
                             for _ in range(self._random.choice([1, 1, 1, 2, 4]))])

    def perform(self, calls):
        """Sends them in one pipeline, and returns whether all were done."""
        for call in calls:
            call.operation.sent_at = self._now()
        self._exchange(calls)
        for call in calls:
            operation = call.operation
            operation.answered_at = operation.answered_at or self._now()
            if operation.outcome is Outcome.DONE or operation.kind != "read":
                self.history.append(operation)
        return all(call.operation.outcome is Outcome.DONE for call in calls)

    def _connect(self):
        """Mostly to its own member, so that every member has clients when a fault strikes."""
        if self._connection is None:
            members = list(self._group)
            self._member = (members[self._home % len(members)] if self._random.random() < 0.6
                            else self._random.choice(members))
            # The impatient move on from a paused member. The others are there when it wakes.
            timeout_s = self._random.choice([0.3, 3])
            try:
                connect = self._member.native if self.native else self._member.resp
                self._connection = connect(timeout_s=timeout_s)
            except (ConnectionError, TimeoutError):
                return False
            except NativeError as refusal:
                assert refusal.code in _FAILURES, refusal
                return False
        return True

    def _disconnect(self):
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _record(self, call, reply):
        """Returns what became of this copy of the call."""
        operation = call.operation
        if isinstance(reply, (RespError, NativeError)):
            code = reply.code if self.native else reply.prefix
            if code in _FAILURES:
                return _FAILURES[code]
            assert code in _ANSWERS, f"{operation.client}: {call.words[0]} got: {reply}"
            reply = _ANSWERS[code]
        operation.answered_at = self._now()
        operation.result = call.result_of(reply)
        return Outcome.DONE


class RedisClient(_Client):
    """Never sends anything twice."""

    def _exchange(self, calls):
        try:
            if self._connect():
                for call in calls:
                    call.operation.client = f"{self._name} via {self._member.id}"
                    self._connection.send(*call.words)
                for call in calls:
                    call.operation.outcome = self._record(call, self._connection.read())
        except (ConnectionError, TimeoutError):
            self._disconnect()


class TaggingClient(_Client):
    """Tags its writes, and sends them again through any member until it has their answers."""

    native = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._lanes = []
        self._sequence = 0

    def _exchange(self, calls):
        self._sequence += 1
        while len(self._lanes) < len(calls):
            self._lanes.append(self._random.randbytes(16))
        open_calls = [(call, self._tagged(call, lane)) for call, lane in zip(calls, self._lanes)]
        for call in calls:
            call.operation.outcome = Outcome.NOT_APPLIED

        # Some give up at once, which puts their "unavailable" to the test.
        deadline = self._now() + self._random.choice([0, RETRY_S, RETRY_S, RETRY_S])
        while True:
            answered = list(self._attempt(open_calls))
            open_calls = [pair for pair in open_calls
                          if not any(pair[0] is call for call in answered)]
            if not open_calls or self._now() > deadline:
                return
            self.retries += len(open_calls)
            self._disconnect()
            time.sleep(PAUSE_S)

    def _tagged(self, call, lane):
        tagged = command(*call.words)
        tagged.tag.CopyFrom(pb.Tag(lane=lane, sequence=self._sequence,
                                   expires_ms=int(time.time() * 1000) + TAG_LIFE_MS))
        return tagged

    def _attempt(self, open_calls):
        """Yields the calls whose answer is final. "Full" is: the tag keeps it for every copy."""
        if not self._connect():
            return
        operations = [call.operation for call, _ in open_calls]
        earlier = [operation.outcome for operation in operations]
        for operation in operations:
            operation.outcome = Outcome.UNKNOWN
            operation.client = f"{self._name} via {self._member.id}"
        timeout_ms = self._random.choice([0, 0, 100])
        try:
            for _, tagged in open_calls:
                self._connection.send(command=tagged, timeout_ms=timeout_ms)
            for (call, _), before in zip(open_calls, earlier):
                response = self._connection.read()
                outcome = self._record(call, reply_of(response))
                # That this copy was not applied says nothing of an earlier one.
                call.operation.outcome = before if outcome is Outcome.NOT_APPLIED else outcome
                if outcome is Outcome.DONE or response.code == pb.CODE_FULL:
                    yield call
        except (ConnectionError, TimeoutError):
            self._disconnect()
