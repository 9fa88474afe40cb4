"""holdfast with ten times the keys, beside a group of the usual size; then its recovery."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from . import recovery
from .arena import Attempt, Contender, resting
from .comparison import PIPELINED_READS, PIPELINED_WRITES, READS, WRITES
from .findings import Verdict
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .recovery import Recovery
from .stocked import Stocked
from .throughput import Load, Rounds, judge_rate, load_table, load_title, record

_MULTIPLE = 10
_LEAST_RATIO = 0.5
_LONGEST_RECOVERY_MS = 2000


@dataclass
class Large:
    usual_keys: int
    rounds: Rounds = field(default_factory=dict)
    recoveries: list[Recovery] = field(default_factory=list)

    @property
    def keys(self) -> int:
        return self.usual_keys * _MULTIPLE


def _title(keys: int) -> str:
    return f"{keys:,} keys"


def _take_turns(options: Options, pair: list[Contender], loads: list[Load], large: Large,
                attempt: Attempt) -> None:
    for load in loads:
        for _ in range(options.rounds):
            for each in pair:
                with attempt(f"{_title(each.keys)}: a round of {load_title(load)}"):
                    record(large.rounds, load, _title(each.keys), each.take_round(load))


def measure(options: Options, holdfast: Holdfast, large: Large, attempt: Attempt) -> None:
    """Adds to `large` as it goes, so that an error loses nothing."""
    beyond_memory = holdfast.with_flags("--read-ahead", "off")
    with (holdfast.running(options.scratch) as usual,
          beyond_memory.running(options.scratch) as group):
        pair = [Contender(options, holdfast.name, usual, large.usual_keys),
                Contender(options, holdfast.name, group, large.keys)]
        _take_turns(options, pair, [WRITES, PIPELINED_WRITES], large, attempt)
        with attempt("the groups at rest"), resting(options, pair):
            pass
        _take_turns(options, pair, [READS, PIPELINED_READS], large, attempt)

        assert isinstance(group, HoldfastGroup)
        group.thaw()
        stocked = Stocked(replace(options, keys=large.keys), group, checked_keys=large.usual_keys)
        with attempt(f"recovery of {_title(large.keys)}"):
            recovery.measure(stocked, large.recoveries)


def verdicts(large: Large) -> Iterator[Verdict]:
    usual, many = _title(large.usual_keys), _title(large.keys)
    for load, by_size in large.rounds.items():
        if {usual, many} <= by_size.keys():
            yield judge_rate(f"{load_title(load)}, among {many}", _LEAST_RATIO, by_size[many],
                             by_size[usual], f"the rate among {usual}")
    if large.recoveries:
        yield from recovery.verdicts(large.recoveries, large.keys, _LONGEST_RECOVERY_MS)


def sections(large: Large) -> Iterator[str]:
    if large.rounds:
        yield load_table(large.rounds)
    if large.recoveries:
        yield from recovery.sections(large.recoveries)
