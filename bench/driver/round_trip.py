"""What libholdfast's blocking calls add to a bare round trip, as holdfast-round-trip times them."""

import json
from typing import NamedTuple

from .holdfast import Holdfast
from .options import Options
from .processes import progress, run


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
