"""Hash writes and a small script, beside plain writes on the same groups in the same run."""

import zlib
from contextlib import ExitStack

from .group import Group, System
from .options import Options
from .processes import BenchError, progress
from .resp import ask
from .throughput import PIPELINES, Load, Round, Rounds, generate, turn

PLAIN = "plain"
_KINDS = [PLAIN, "hash", "script"]

# A store's "save, unless the session has ended".
_SCRIPT = """
if not redis.call('GET', KEYS[1]) then return false end
return redis.call('SET', KEYS[1], ARGV[1], 'EX', 86400)
"""

KindRounds = Rounds  # Each load's mode is a kind.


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
                 f"--duration={round(options.seconds * 1000)}ms"]
    if load.mode == "hash":
        arguments.append("--hashes")
    if load.mode == "script":
        arguments.append(f"--script={ask(primary.address, 'SCRIPT', 'LOAD', _SCRIPT)}")
    if group.needs_wait:
        arguments.append("--wait")
    return generate(options, group, primary, arguments)


def _take_turn(options: Options, name: str, group: Group, number: int, rounds: KindRounds) -> None:
    first = number % len(_KINDS)  # So that no kind always inherits another's checkpoint.
    for pipeline in PIPELINES:
        for kind in _KINDS[first:] + _KINDS[:first]:
            load = Load(kind, pipeline)
            result = _apply(options, group, load, number)
            progress(f"{name}: {kind} writes, pipeline {pipeline}, round {number + 1}: "
                     f"{result.per_second:,.0f}/s, {result.failed} failed")
            rounds.setdefault(load, {}).setdefault(name, []).append(result)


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
