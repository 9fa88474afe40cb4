"""Limit checks and queue puts, beside plain writes on the same group in the same run."""

import itertools
from collections.abc import Iterator

from .findings import Verdict
from .holdfast import Holdfast
from .processes import BenchError
from .resp import as_map, ask
from .stocked import Stocked
from .throughput import (PIPELINES, Load, Rounds, duration_flag, generate, judge_rate, load_table,
                         load_title, record, rotated)
from .write_kinds import PLAIN

_QUEUE = "orders"
# The limits are never reached: a denial writes nothing, so it would flatter them.
_WORDS: dict[str, list[str]] = {
    PLAIN: [],
    "strict": ["LIMIT.TAKE", "{key}", "1000/h"],
    "smooth": ["LIMIT.TAKE", "{key}", "1000/d", "SMOOTH"],
    "put": ["QUEUE.PUT", _QUEUE, "{value}"],
}

_LEAST_RATIO = 0.7


def measure(stocked: Stocked, rounds: Rounds) -> None:
    """Adds each round to `rounds` as it ends, so that an error loses none."""
    options, group = stocked.options, stocked.group
    seeds, puts = itertools.count(1), 0
    for number, pipeline in itertools.product(range(options.rounds), PIPELINES):
        for kind in rotated([*_WORDS], number):
            result = generate(options, group, group.await_primary(),
                              ["write", f"--keys={options.keys}", f"--pipeline={pipeline}",
                               f"--seed={next(seeds)}", duration_flag(options.seconds)],
                              words=_WORDS[kind])
            record(rounds, Load(kind, pipeline), Holdfast.name, result)
            puts += result.succeeded if kind == "put" else 0
    ready = as_map(ask(group.await_primary().address, "QUEUE.STATS", _QUEUE))["ready"]
    if ready != puts:
        raise BenchError(f"the queue holds {ready:,} messages after {puts:,} puts")


def verdicts(rounds: Rounds) -> Iterator[Verdict]:
    for load, by_name in rounds.items():
        if load.mode != PLAIN and (plain := rounds.get(Load(PLAIN, load.pipeline))):
            yield judge_rate(load_title(load), _LEAST_RATIO, by_name[Holdfast.name],
                             plain[Holdfast.name], "plain writes")


def sections(rounds: Rounds) -> Iterator[str]:
    yield load_table(rounds)
