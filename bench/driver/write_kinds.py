"""Hash writes and a small script, beside plain writes on the same groups in the same run."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack

from .findings import Verdict
from .group import Group, System
from .holdfast import Holdfast
from .options import Options
from .processes import BenchError, progress
from .resp import ask
from .throughput import (CONNECTIONS, PIPELINES, Load, Round, Rounds, duration_flag, generate,
                         judge_rate, load_table, load_title, rate_ratio, record, rotated, turn)

PLAIN = "plain"
_KINDS = [PLAIN, "hash", "script"]

# A store's "save, unless the session has ended".
_SCRIPT = """
if not redis.call('GET', KEYS[1]) then return false end
return redis.call('SET', KEYS[1], ARGV[1], 'EX', 86400)
"""

KindRounds = Rounds  # Each load's mode is a kind.

_SAME_RATIO_SHARE = 0.9  # At least.


def key_count(options: Options) -> int:
    return max(1, options.keys // 10)


def _fill(options: Options, name: str, group: Group) -> None:
    progress(f"{name}: setting {key_count(options):,} strings and hashes")
    strings = ["fill", f"--keys={key_count(options)}", "--pipeline=16"]
    for arguments in strings, [*strings, "--hashes"]:
        if failed := generate(options, group, group.await_primary(), arguments).failed:
            raise BenchError(f"{name} refused {failed:,} of the keys")


def _apply(options: Options, group: Group, load: Load, number: int) -> Round:
    primary = group.await_primary()
    arguments = ["write", f"--keys={key_count(options)}", f"--pipeline={load.pipeline}",
                 f"--seed={zlib.crc32(f'{load} {number}'.encode())}",
                 duration_flag(options.seconds)]
    if load.mode == "hash":
        arguments.append("--hashes")
    if load.mode == "script":
        arguments.append(f"--script={ask(primary.address, 'SCRIPT', 'LOAD', _SCRIPT)}")
    if group.needs_wait:
        arguments.append("--wait")
    return generate(options, group, primary, arguments)


def _take_turn(options: Options, name: str, group: Group, number: int, rounds: KindRounds) -> None:
    for pipeline in PIPELINES:
        for kind in rotated(_KINDS, number):
            load = Load(kind, pipeline)
            record(rounds, load, name, _apply(options, group, load, number))


def measure(options: Options, systems: list[System], rounds: KindRounds) -> None:
    """Adds each round to `rounds` as it ends, so that an error loses none."""
    with ExitStack() as stack:
        groups = {}
        for system in systems:
            groups[system.name] = stack.enter_context(system.running(options.scratch))
            with turn(groups[system.name]):
                _fill(options, system.name, groups[system.name])
        for number in range(options.rounds):
            for name, group in groups.items():
                with turn(group):
                    _take_turn(options, name, group, number, rounds)


def verdicts(kinds: KindRounds, peer: str) -> Iterator[Verdict]:
    for load, rounds in kinds.items():
        plain = kinds.get(Load(PLAIN, load.pipeline), {})
        if load.mode == PLAIN or peer not in rounds or peer not in plain:
            continue
        plain_ratio = rate_ratio(plain[Holdfast.name], plain[peer])
        verdict = judge_rate(load_title(load), _SAME_RATIO_SHARE * plain_ratio,
                             rounds[Holdfast.name], rounds[peer], peer)
        is_sound = not any(each.failed for series in plain.values() for each in series)
        yield verdict._replace(
            target=f"{_SAME_RATIO_SHARE:.0%} of plain writes' {plain_ratio:.2f} × {peer}",
            met=verdict.met and is_sound)


def sections(kinds: KindRounds, options: Options) -> Iterator[str]:
    yield (f"{key_count(options):,} strings, as many hashes, and {CONNECTIONS} connections. "
           f"Rounds: {options.rounds}, each of {options.seconds:g} s. Figures are medians.")
    yield load_table(kinds)
