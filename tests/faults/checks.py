"""The promises, as checks of a finished history. Each yields what it finds wrong, as text."""

from collections import Counter
from dataclasses import dataclass

from .history import Outcome
from .linearizability import find_violation, offending_part
from .workload import family, ledger_value

LINES_SHOWN = 40


def _listing(title, operations):
    lines = [f"  {operation}" for operation in operations]
    if (hidden := len(lines) - LINES_SHOWN) > 0:
        lines[LINES_SHOWN // 2:-LINES_SHOWN // 2] = [f"  ... and {hidden} more ..."]
    return "\n".join([title, *lines])


def check_linearizable(key, operations):
    if violation := find_violation(operations):
        states = " or ".join(sorted(map(repr, violation.states)))
        yield (_listing(f"{key} is not linearizable:", offending_part(operations, violation))
               + f"\nIt held {states}, and no order explains\n  {violation.culprit}")


def check_exactly_once(key, operations):
    """A counter's last reading counts each acknowledged increment, and no other but the unknown."""
    last = max(operations, key=lambda operation: operation.sent_at)
    if family(key) == "counter" and last.kind == "read":
        increments = [operation for operation in operations if operation.kind == "increment"]
        done = sum(operation.outcome is Outcome.DONE and operation.answered_at < last.sent_at
                   for operation in increments)
        possible = sum(operation.outcome is not Outcome.NOT_APPLIED for operation in increments)
        if not done <= (last.result or 0) <= possible:
            yield (f"{key} ends at {last.result}, after {done} acknowledged increments and "
                   f"{possible - done} unknown ones")


def check_refusals(key, operations):
    """Nobody sees a register's value whose writer was told that it was not applied."""
    if family(key) != "register":
        return
    refused = {operation.argument[1] if operation.kind == "compare-and-swap"
               else operation.argument: operation for operation in operations
               if operation.outcome is Outcome.NOT_APPLIED and operation.argument}
    for operation in operations:
        if operation.result in refused:
            yield _listing(f"{key} took a refused write:",
                           [refused.pop(operation.result), operation])


@dataclass
class Loss:
    """The acknowledged writes of one epoch that are gone."""

    epoch: int
    writes: list

    @property
    def window_s(self):
        """The primary's own span was no shorter, however slowly the clients ran."""
        return max(0, max(write.sent_at for write in self.writes)
                   - min(write.answered_at for write in self.writes))


def find_losses(appends, found):
    """`found` has the ledger's final value for each key, or None."""
    losses = {}
    for write in appends:
        if write.outcome is Outcome.DONE and found[write.key] is None:
            epoch = write.result[0]
            losses.setdefault(epoch, Loss(epoch, [])).writes.append(write)
    return list(losses.values())


def check_ledger(appends, found):
    versions = Counter(write.result for write in appends if write.outcome is Outcome.DONE)
    for write in appends:
        if found[write.key] not in (None, ledger_value(write.key)):
            yield f"{write.key} has a value that nobody wrote"
        if write.outcome is Outcome.NOT_APPLIED and found[write.key] is not None:
            yield _listing(f"{write.key} took a refused write:", [write])
        if versions[write.result] > 1:
            yield _listing(f"{write.key} shares its version with another write:", [write])


def check_loss(loss, appends, max_lag_s):
    """What an epoch loses is the end of what it acknowledged, and spans at most the lag."""
    first = min(write.result for write in loss.writes)
    tail = [write for write in appends
            if write.outcome is Outcome.DONE and first <= write.result < (loss.epoch + 1, 0)]
    if len(tail) > len(loss.writes):
        yield _listing(f"epoch {loss.epoch} lost these writes, and kept later ones:", loss.writes)
    if loss.window_s > max_lag_s:
        yield _listing(f"epoch {loss.epoch} lost {loss.window_s:.3f} s of writes:", loss.writes)


def check_nothing_lost(loss):
    yield _listing(f"epoch {loss.epoch} lost {len(loss.writes)} acknowledged writes:", loss.writes)
