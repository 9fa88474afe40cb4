"""How long it takes to end a user's ten sessions, among many and among a hundredth of them.

Two groups run side by side and take turns call by call, so the disk's moods fall on both alike.
"""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median

from .findings import Verdict, spread_cells, table
from .holdfast import Holdfast
from .options import Options
from .processes import BenchError, progress
from .resp import Connection
from .throughput import create_sessions

SESSIONS_FOR_A_USER = 10  # As holdfast-load creates them.
_MOST_CALLS = 500

EndAlls = dict[int, list[float]]  # Each call's milliseconds, by the number of sessions.

_SAME_TIME_RATIO = 1.2  # At most.


def time_ms(connection: Connection, user_number: int) -> float:
    """Replaces the sessions afterwards, so that the population stays the same."""
    user = f"user:{user_number:09}"
    began_s = time.perf_counter()
    ended = connection.call("SESSION.ENDALL", user)
    elapsed_s = time.perf_counter() - began_s
    if ended != SESSIONS_FOR_A_USER:
        raise BenchError(f"SESSION.ENDALL ended {ended} of a user's {SESSIONS_FOR_A_USER} sessions")
    create = ["SESSION.CREATE", "USER", user, "FIELDS", "data", "x" * 512]
    connection.pipeline([create] * SESSIONS_FOR_A_USER)
    return elapsed_s * 1000


def measure(options: Options, holdfast: Holdfast) -> EndAlls:
    sizes = [options.sessions // 100, options.sessions]
    calls = min(_MOST_CALLS, sizes[0] // SESSIONS_FOR_A_USER)
    users = {size: random.Random(size).sample(range(size // SESSIONS_FOR_A_USER), calls)
             for size in sizes}
    times_ms: EndAlls = {size: [] for size in sizes}
    with ExitStack() as stack:
        groups = {size: stack.enter_context(holdfast.running(options.scratch)) for size in sizes}
        for size, group in groups.items():
            create_sessions(options, holdfast.name, group, size)
        connections = {}
        for size, group in groups.items():
            group.await_quiet()
            connections[size] = stack.enter_context(
                closing(Connection(group.await_primary().address, timeout_s=30)))

        progress(f"holdfast: ending all sessions of {calls} users in each group")
        for number in range(calls):
            for size in sizes[::-1] if number % 2 else sizes:
                times_ms[size].append(time_ms(connections[size], users[size][number]))
    return times_ms


def verdicts(times_ms: EndAlls) -> Iterator[Verdict]:
    few, many = sorted(times_ms)
    ratio = median(times_ms[many]) / median(times_ms[few])
    yield Verdict(f"end all, among {many:,} sessions",
                  f"at most {_SAME_TIME_RATIO} × the time among {few:,}", f"{ratio:.2f} ×",
                  ratio <= _SAME_TIME_RATIO)


def sections(end_alls: EndAlls) -> Iterator[str]:
    yield table(
        ["end all, among", "calls", "median ms", "middle half"],
        [[f"{size:,} sessions", str(len(times_ms)), *spread_cells(times_ms, 3)]
         for size, times_ms in end_alls.items()], 1)
