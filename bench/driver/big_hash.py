"""What it costs to change one field of a big hash and of a small one, and to delete the big one.

The two take turns call by call, so the disk's moods fall on both alike.
"""

import random
from collections.abc import Iterator
from contextlib import closing
from statistics import median

from . import delays
from .findings import Verdict, spread_cells, table
from .group import Group
from .options import Options
from .processes import progress
from .resp import Connection

_FEW_FIELDS = 10
_FIELDS_AT_ONCE = 1000
_MOST_CALLS = 500

FieldTimes = dict[int, list[float]]  # Each call's milliseconds, by the number of fields.

_SAME_TIME_RATIO = 1.2  # At most.


def _key(size: int) -> str:
    return f"hash:{size}"


def _pair(number: int, dice: random.Random) -> list[str]:
    return [f"field:{number}", dice.randbytes(32).hex()]


def measure(options: Options, group: Group) -> FieldTimes:
    sizes, dice = sorted({_FEW_FIELDS, options.fields}), random.Random(1)
    times_ms: FieldTimes = {size: [] for size in sizes}
    progress(f"holdfast: changing single fields of a hash with {options.fields:,}")
    with closing(Connection(group.await_primary().address, timeout_s=30)) as connection:
        for size in sizes:
            for first in range(0, size, _FIELDS_AT_ONCE):
                numbers = range(first, min(first + _FIELDS_AT_ONCE, size))
                connection.call("HSET", _key(size),
                                *(word for number in numbers for word in _pair(number, dice)))
        delays.await_checkpoint(options, group)
        for number in range(min(_MOST_CALLS, max(1, options.fields // 10))):
            for size in sizes[::-1] if number % 2 else sizes:
                change = ["HSET", _key(size), *_pair(dice.randrange(size), dice)]
                times_ms[size].append(delays.timed_ms(connection, change, expected=0))
    return times_ms


def measure_deletion(options: Options, group: Group) -> delays.Delay:
    """Of the hash that measure() has left."""
    return delays.measure(options, group, f"deleting a hash of {options.fields:,} fields",
                          ["DEL", _key(options.fields)], 1)


def verdicts(times_ms: FieldTimes) -> Iterator[Verdict]:
    few, many = min(times_ms), max(times_ms)
    ratio = median(times_ms[many]) / median(times_ms[few])
    yield Verdict(f"changing one field of {many:,}",
                  f"at most {_SAME_TIME_RATIO} × the time for one of {few:,}", f"{ratio:.2f} ×",
                  ratio <= _SAME_TIME_RATIO)


def sections(field_times: FieldTimes) -> Iterator[str]:
    yield table(
        ["one field, of", "calls", "median ms", "middle half"],
        [[f"{size:,}", str(len(times_ms)), *spread_cells(times_ms, 3)]
         for size, times_ms in field_times.items()], 1)
