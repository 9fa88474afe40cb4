"""Whether a call takes as long among many things as among few.

The sizes take turns call by call, so the disk's moods fall on both alike.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from .findings import Verdict, spread_cells, table

MOST_CALLS = 500

Times = dict[int, list[float]]  # Each call's milliseconds, by the size.

_SAME_TIME_RATIO = 1.2  # At most.


def take_turns(sizes: list[int], calls: int, time_ms: Callable[[int], float]) -> Times:
    """`time_ms` makes one call at the size that it is given."""
    times_ms: Times = {size: [] for size in sizes}
    for number in range(calls):
        for size in sizes[::-1] if number % 2 else sizes:
            times_ms[size].append(time_ms(size))
    return times_ms


@dataclass(frozen=True)
class SameCost:
    """A scenario's words. Those with braces get a size."""

    subject: str
    baseline: str
    heading: str

    def verdicts(self, times_ms: Times) -> Iterator[Verdict]:
        few, many = min(times_ms), max(times_ms)
        ratio = median(times_ms[many]) / median(times_ms[few])
        yield Verdict(self.subject.format(many),
                      f"at most {_SAME_TIME_RATIO} × the time {self.baseline.format(few)}",
                      f"{ratio:.2f} ×", ratio <= _SAME_TIME_RATIO)

    def sections(self, times_ms: Times) -> Iterator[str]:
        yield table([self.heading, "calls", "median ms", "middle half"],
                    [[f"{size:,}", str(len(each)), *spread_cells(each, 3)]
                     for size, each in times_ms.items()], 1)
