"""What clients asked and were told, and what each operation means."""

import enum
import json
from dataclasses import asdict, dataclass


class Outcome(str, enum.Enum):
    DONE = "done"
    NOT_APPLIED = "not applied"
    UNKNOWN = "unknown"  # It may take effect at any time after it was sent, or never.


@dataclass(slots=True)
class Operation:
    key: str
    kind: str
    argument: object = None
    sent_at: float = 0
    answered_at: float = 0
    outcome: Outcome = Outcome.UNKNOWN
    result: object = None
    client: str = ""

    def __str__(self):
        argument = "" if self.argument is None else f" {self.argument}"
        answer = repr(self.result) if self.outcome is Outcome.DONE else f"({self.outcome.value})"
        return (f"{self.sent_at:9.4f} to {self.answered_at:9.4f}  {self.client:<16} "
                f"{self.kind}{argument} -> {answer}")


# For each kind: (state, argument) -> (the next state, the result). A missing key's state is None.
MEANINGS = {
    "read": lambda state, _: (state, state),
    "write": lambda _, value: (value, None),
    "swap": lambda state, value: (value, state),
    "compare-and-swap": lambda state, pair: (pair[1], True) if state == pair[0] else (state, False),
    "delete": lambda state, _: (None, state is not None),
    "increment": lambda state, _: ((state or 0) + 1,) * 2,
    "increment if present": lambda state, _: (None if state is None else state + 1,) * 2,
}


def by_key(operations):
    histories = {}
    for operation in operations:
        histories.setdefault(operation.key, []).append(operation)
    return histories


def save(operations, path):
    """One JSON object to a line."""
    with path.open("w") as file:
        file.writelines(json.dumps(asdict(operation)) + "\n" for operation in operations)
