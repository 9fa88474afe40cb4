"""How long a take lasts from a queue with a long backlog, and from one with a short one."""

import time
from contextlib import ExitStack, closing

from . import delays
from .group import Group
from .holdfast import Holdfast
from .options import Options
from .processes import BenchError, progress
from .resp import Connection, as_map, ask
from .same_cost import MOST_CALLS, SameCost, Times, take_turns
from .throughput import generate

_SHORT = 1000
_QUEUE = "orders"
_BODY_SIZE = 100
_BODIES_AT_ONCE = 10

REPORT = SameCost("a take, with a backlog of {:,}", "with {:,}", "a take, with a backlog of")


def _fill(options: Options, group: Group, size: int) -> None:
    progress(f"holdfast: queueing {size:,} messages")
    primary = group.await_primary()
    # Few connections, so that the server has no cause to shed any of it.
    generate(options, group, primary,
             ["fill", f"--keys={size // _BODIES_AT_ONCE}", f"--sizes={_BODY_SIZE}", "--pipeline=16",
              "--connections=8"],
             words=["QUEUE.PUTMANY", _QUEUE, "0", *["{value}"] * _BODIES_AT_ONCE])
    if (ready := as_map(ask(primary.address, "QUEUE.STATS", _QUEUE))["ready"]) != size:
        raise BenchError(f"the queue holds {ready:,} of {size:,} messages")


def time_ms(connection: Connection) -> float:
    """Replaces the message afterwards, so that the backlog stays the same."""
    began_s = time.perf_counter()
    messages = connection.call("QUEUE.TAKE", _QUEUE)
    elapsed_s = time.perf_counter() - began_s
    if len(messages) != 1:
        raise BenchError(f"QUEUE.TAKE gave {len(messages)} messages, not 1")
    connection.pipeline([["QUEUE.ACK", _QUEUE, messages[0][2]],
                         ["QUEUE.PUT", _QUEUE, "x" * _BODY_SIZE]])
    return elapsed_s * 1000


def measure(options: Options, holdfast: Holdfast) -> Times:
    sizes = sorted({_SHORT, options.backlog})
    with ExitStack() as stack:
        groups = {size: stack.enter_context(holdfast.running(options.scratch)) for size in sizes}
        for size, group in groups.items():
            _fill(options, group, size)
        delays.await_checkpoint(options, groups[sizes[-1]])
        connections = {size: stack.enter_context(
            closing(Connection(group.await_primary().address, timeout_s=30)))
            for size, group in groups.items()}
        times_ms = take_turns(sizes, min(MOST_CALLS, options.backlog // 100),
                              lambda size: time_ms(connections[size]))
    return times_ms
