"""Decides whether one key's history is linearizable.

It goes through the history in time, and keeps every *possibility*: a state, the open operations
that have already taken effect, and the unknown ones that have been used up. An operation is made
to take effect only when its answer arrives, after any sequence of other open ones. The history is
wrong at the first answer that leaves no possibility.

Unknown operations stay open for ever. Two things keep them cheap: a possibility is dropped if
another differs only by having used fewer, and equal ones are used in order.
"""

from collections import deque
from dataclasses import dataclass, replace

from .history import MEANINGS, Operation, Outcome

SHRINKING_TRIES = 100
_SENT, _ANSWERED = 0, 1  # In this order, so that operations that touch count as concurrent.


@dataclass
class Violation:
    culprit: Operation  # The first answer that no order explains.
    states: set  # What the key could have held just before that answer.


class _Possibilities:
    """For each (state, open operations that took effect), the least sets of unknown ones used.

    The sets are masks of bits.
    """

    def __init__(self):
        self.least = {}

    def add(self, state, taken, used):
        """Returns whether it was news."""
        known = self.least.get((state, taken), ())
        for other in known:
            if other & used == other:
                return False
        self.least[state, taken] = [other for other in known if other & used != used] + [used]
        return True

    def __iter__(self):
        return ((state, taken, used) for (state, taken), sets in self.least.items()
                for used in sets)


class _Search:
    def __init__(self, state):
        self.possibilities = _Possibilities()
        self.possibilities.add(state, 0, 0)
        self._open = {}  # By bit, which is used again once the answer has arrived.
        self._unknown = {}  # For each (kind, argument), the mask of those that were sent.
        self._unknown_count = 0

    def open(self, operation):
        bit = 1
        while bit in self._open:
            bit <<= 1
        self._open[bit] = operation
        return bit

    def open_for_ever(self, operation):
        call = operation.kind, operation.argument
        self._unknown[call] = self._unknown.get(call, 0) | 1 << self._unknown_count
        self._unknown_count += 1

    def close(self, bit):
        """Keeps the possibilities in which that operation has taken effect, if there are any."""
        seen, kept = _Possibilities(), _Possibilities()
        queue = deque(self.possibilities)
        while queue:
            state, taken, used = queue.popleft()
            taken |= self._satisfied_reads(state)
            if taken & bit:
                kept.add(state, taken & ~bit, used)
            elif seen.add(state, taken, used):
                queue.extend(self._steps(state, taken, used))
        del self._open[bit]
        if kept.least:
            self.possibilities = kept
        return bool(kept.least)

    def _satisfied_reads(self, state):
        """Taking a read as soon as it fits rules nothing out, and saves trying every subset."""
        return sum(bit for bit, operation in self._open.items()
                   if operation.kind == "read" and operation.result == state)

    def _steps(self, state, taken, used):
        for bit, operation in self._open.items():
            if not taken & bit:
                after, result = MEANINGS[operation.kind](state, operation.argument)
                if result == operation.result:
                    yield after, taken | bit, used
        for (kind, argument), sent in self._unknown.items():
            if unused := sent & ~used:
                after, _ = MEANINGS[kind](state, argument)
                if after != state:
                    yield after, taken, used | unused & -unused


def find_violation(operations, first_state=None):
    """A Violation, or None if the operations are linearizable."""
    events = []
    for number, operation in enumerate(operations):
        if operation.outcome is not Outcome.NOT_APPLIED:
            events.append((operation.sent_at, _SENT, number))
        if operation.outcome is Outcome.DONE:
            events.append((operation.answered_at, _ANSWERED, number))

    search, bits = _Search(first_state), {}
    for _, event, number in sorted(events):
        operation = operations[number]
        if operation.outcome is Outcome.UNKNOWN:
            search.open_for_ever(operation)
        elif event == _SENT:
            bits[number] = search.open(operation)
        elif not search.close(bits.pop(number)):
            return Violation(operation, {state for state, _, _ in search.possibilities})
    return None


def as_known_at(operations, moment):
    """The history as it stood then: what had no answer yet is unknown."""
    return [operation if operation.answered_at <= moment
            else replace(operation, outcome=Outcome.UNKNOWN, result=None)
            for operation in operations if operation.sent_at <= moment]


def offending_part(operations, violation):
    """A short end of the history that is wrong by itself, in the order of sending."""
    culprit = violation.culprit
    known = sorted((operation for operation in operations
                    if operation.sent_at <= culprit.answered_at
                    and operation.outcome is not Outcome.NOT_APPLIED),
                   key=lambda operation: operation.sent_at)
    anchors = [operation for operation in known if operation.outcome is Outcome.DONE
               and operation.answered_at < culprit.sent_at and not _is_failed_swap(operation)]
    for anchor in reversed(anchors[-SHRINKING_TRIES:]):
        part = [operation for operation in known if operation.outcome is Outcome.UNKNOWN
                or operation.answered_at >= anchor.sent_at]
        if _is_wrong_after(anchor, part, culprit):
            return _without_needless_reads(anchor, part, culprit)
    return known


def _is_failed_swap(operation):
    return operation.kind == "compare-and-swap" and not operation.result


def _state_after(operation):
    match operation.kind:
        case "write" | "swap":
            return operation.argument
        case "compare-and-swap":
            return operation.argument[1]
        case "delete":
            return None
    return operation.result


def _is_wrong_after(anchor, part, culprit):
    """Starts from the state that the anchor left. What overlaps it may have come before."""
    later = [operation if operation.sent_at > anchor.answered_at
             else replace(operation, outcome=Outcome.UNKNOWN, sent_at=anchor.answered_at)
             for operation in part if operation is not anchor]
    violation = find_violation(later, _state_after(anchor))
    return violation is not None and violation.culprit is culprit


def _without_needless_reads(anchor, part, culprit):
    reads = [operation for operation in part if operation is not anchor
             and (operation.kind == "read"
                  or operation.outcome is Outcome.DONE and _is_failed_swap(operation))]
    for read in reads[-SHRINKING_TRIES:]:
        without = [operation for operation in part if operation is not read]
        if _is_wrong_after(anchor, without, culprit):
            part = without
    return part
