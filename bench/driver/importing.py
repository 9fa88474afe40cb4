"""How long `holdfast import` takes to copy the sessions of one server of the peer."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .findings import Verdict
from .group import Member
from .holdfast import Holdfast
from .options import Options
from .peer import Peer
from .processes import BenchError, progress, run
from .throughput import load_command

_IMPORT_LIMIT_S = 30


@dataclass(frozen=True)
class Import:
    sessions: int
    seconds: float
    is_whole: bool


def _each_key(options: Options, member: Member, mode: str) -> Any:
    arguments = [mode, f"--keys={options.sessions}", "--pipeline=64"]
    return json.loads(run(load_command(options, member, arguments), timeout_s=None))


def measure(options: Options, holdfast: Holdfast, peer: Peer) -> Import:
    with peer.alone(options.scratch) as source, holdfast.running(options.scratch) as group:
        progress(f"{peer.name}: setting {options.sessions:,} keys, to be imported")
        if failed := _each_key(options, source, "fill")["failed"]:
            raise BenchError(f"{peer.name} refused {failed:,} of the keys")
        members = ",".join(str(member.address) for member in group.members)

        began_s = time.perf_counter()
        printed = run([options.programs / "holdfast", "--server", members, "import",
                       f"redis://{source.address}", "--json"], timeout_s=None)
        seconds = time.perf_counter() - began_s
        progress(f"holdfast: imported them in {seconds:.1f} s")

        ours = _each_key(options, group.await_primary(), "digest")
        theirs = _each_key(options, source, "digest")
        return Import(options.sessions, seconds,
                      json.loads(printed)["copied"] == ours["succeeded"] == options.sessions
                      and ours["digest"] == theirs["digest"])


def verdicts(done: Import) -> Iterator[Verdict]:
    yield Verdict(f"import of {done.sessions:,} sessions",
                  f"under {_IMPORT_LIMIT_S} s, data whole",
                  f"{done.seconds:,.1f} s, data {'whole' if done.is_whole else 'wrong'}",
                  done.seconds < _IMPORT_LIMIT_S and done.is_whole)
