"""How long it takes to end a user's ten sessions, among many and among a hundredth of them."""

import random
import time
from contextlib import ExitStack, closing

from .holdfast import Holdfast
from .options import Options
from .processes import BenchError, progress
from .resp import Connection
from .same_cost import MOST_CALLS, SameCost, Times, take_turns
from .throughput import create_sessions

SESSIONS_FOR_A_USER = 10  # As holdfast-load creates them.

REPORT = SameCost("end all, among {:,} sessions", "among {:,}", "end all, among so many sessions")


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


def measure(options: Options, holdfast: Holdfast) -> Times:
    sizes = [options.sessions // 100, options.sessions]
    calls = min(MOST_CALLS, sizes[0] // SESSIONS_FOR_A_USER)
    users = {size: random.Random(size).sample(range(size // SESSIONS_FOR_A_USER), calls)
             for size in sizes}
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
        times_ms = take_turns(sizes, calls,
                              lambda size: time_ms(connections[size], users[size].pop()))
    return times_ms
