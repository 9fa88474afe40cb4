"""The cost of changing one field of a big hash and of a small one, and of deleting the big one."""

import random
from contextlib import closing

from . import delays
from .group import Group
from .options import Options
from .processes import progress
from .resp import Connection
from .same_cost import MOST_CALLS, SameCost, Times, take_turns

_FEW_FIELDS = 10
_FIELDS_AT_ONCE = 1000

REPORT = SameCost("changing one field of {:,}", "for one of {:,}", "one field, of")


def _key(size: int) -> str:
    return f"hash:{size}"


def _pair(number: int, dice: random.Random) -> list[str]:
    return [f"field:{number}", dice.randbytes(32).hex()]


def measure(options: Options, group: Group) -> Times:
    sizes, dice = sorted({_FEW_FIELDS, options.fields}), random.Random(1)
    progress(f"holdfast: changing single fields of a hash with {options.fields:,}")
    with closing(Connection(group.await_primary().address, timeout_s=30)) as connection:
        for size in sizes:
            for first in range(0, size, _FIELDS_AT_ONCE):
                numbers = range(first, min(first + _FIELDS_AT_ONCE, size))
                connection.call("HSET", _key(size),
                                *(word for number in numbers for word in _pair(number, dice)))
        delays.await_checkpoint(options, group)
        return take_turns(
            sizes, min(MOST_CALLS, max(1, options.fields // 10)),
            lambda size: delays.timed_ms(
                connection, ["HSET", _key(size), *_pair(dice.randrange(size), dice)], expected=0))


def measure_deletion(options: Options, group: Group) -> delays.Delay:
    """Of the hash that measure() has left."""
    return delays.measure(options, group, f"deleting a hash of {options.fields:,} fields",
                          ["DEL", _key(options.fields)], 1)
