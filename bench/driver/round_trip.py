"""What libholdfast's blocking calls add to a bare round trip, as holdfast-round-trip times them."""

import json
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from .findings import Verdict, spread_cells, table
from .holdfast import Holdfast
from .options import Options
from .processes import progress, run

_MOST_CLIENT_RATIO = 1.15


class Pair(NamedTuple):
    """The mean time of a call, in two runs of which one followed the other."""

    library_us: float
    bare_us: float


RoundTrips = dict[str, list[Pair]]  # By the library's function.


def measure(options: Options, holdfast: Holdfast) -> RoundTrips:
    with holdfast.running(options.scratch) as group:
        group.await_quiet()
        progress(f"holdfast: timing {options.runs:,} runs of each call")
        printed = run([options.programs / "holdfast-round-trip", str(group.await_primary().address),
                       str(options.runs)], timeout_s=None)
    pairs: RoundTrips = {}
    for line in map(json.loads, printed.splitlines()):
        pairs.setdefault(line["call"], []).append(Pair(line["library_us"], line["bare_us"]))
    return pairs


def _judge(call: str, pairs: list[Pair]) -> Verdict:
    ratio = median(pair.library_us / pair.bare_us for pair in pairs)
    return Verdict(f"`{call}` over a bare round trip", f"at most {_MOST_CLIENT_RATIO - 1:+.0%}",
                   f"{ratio - 1:+.1%}", ratio <= _MOST_CLIENT_RATIO)


def verdicts(round_trips: RoundTrips) -> Iterator[Verdict]:
    return (_judge(call, pairs) for call, pairs in round_trips.items())


def sections(round_trips: RoundTrips) -> Iterator[str]:
    yield table(
        ["round trip", "runs", "library µs", "middle half", "bare µs", "middle half"],
        [[f"`{call}`", str(len(pairs)), *spread_cells([pair.library_us for pair in pairs], 1),
          *spread_cells([pair.bare_us for pair in pairs], 1)]
         for call, pairs in round_trips.items()], 1)
