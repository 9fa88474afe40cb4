"""Page views: holdfast's session commands, beside the peer with two kinds of durability.

holdfast logs a renewal only once a session's minute of slack is used up, so what a view costs
depends on the views of the minute before. Straight after the fill none would be logged, and after a
turn spent frozen too many would. So it is warmed up first, and makes up for lost time.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from statistics import median

from .findings import Verdict, table
from .group import Group
from .holdfast import Holdfast, HoldfastGroup
from .options import Options
from .peer import Peer, PeerGroup
from .processes import BenchError, progress
from .throughput import (CONNECTIONS, Round, create_sessions, duration_flag, generate, judge_rate,
                         load_cells, session_flags, turn)

_WRITING_SHARE = 0.1
_MAKE_UP_PASSES = 4
_MAKE_UP_SLACK_S = 0.5


class Side(StrEnum):
    HOLDFAST = "holdfast"
    STRICT = "strict"
    LOSSY = "lossy"


Views = dict[Side, list[Round]]

_LEAST_RATIO = {Side.STRICT: 3.0, Side.LOSSY: 1.0}


def logged_share(entries: int, views: int) -> float:
    """The share of views that logged anything. One that writes may have logged a renewal too."""
    renewing_share = entries / views - _WRITING_SHARE
    return _WRITING_SHARE + (1 - _WRITING_SHARE) * renewing_share


def _view(options: Options, group: Group, seed: int, *flags: str) -> Round:
    wait = ["--wait"] if group.needs_wait else []
    return generate(options, group, group.await_primary(),
                    ["view", *session_flags(group, options.sessions), f"--seed={seed}", *wait,
                     *flags])


class _Ours:
    """holdfast's turns."""

    def __init__(self, options: Options, group: HoldfastGroup) -> None:
        self._options = options
        self._group = group
        self._seed = 0
        self._last: Round | None = None
        self._last_ended_s = 0.0

    def _view(self, *flags: str) -> Round:
        self._seed += 1
        return _view(self._options, self._group, self._seed, *flags)

    def _prepare(self, *flags: str) -> int:
        result = self._view(*flags)
        if result.failed:
            raise BenchError(f"holdfast failed {result.failed:,} views between rounds")
        return result.succeeded

    def _make_up(self, per_second: float) -> None:
        """Pipelines the views that it would have served since its last round. That takes time as
        well, so each pass makes up for the one before."""
        made = 0
        for _ in range(_MAKE_UP_PASSES):
            owed = round(per_second * (time.monotonic() - self._last_ended_s)) - made
            if owed <= per_second * _MAKE_UP_SLACK_S:
                return
            made += self._prepare("--pipeline=16", duration_flag(0), f"--requests={owed}")

    def take_turn(self) -> Round:
        options, group = self._options, self._group
        with turn(group):
            if self._last:
                self._make_up(self._last.per_second)
            else:
                progress(f"holdfast: warming up for {options.warm_up:g} s")
                self._prepare(duration_flag(options.warm_up))
            committed = group.commit_index()
            result = self._view(duration_flag(options.view_seconds))
            self._last, self._last_ended_s = result, time.monotonic()
            entries = group.commit_index() - committed
        return replace(result, logged=logged_share(entries, result.succeeded + result.failed))


def _peers_turn(options: Options, group: PeerGroup, side: Side, seed: int) -> Round:
    with turn(group):
        group.set_strict(side == Side.STRICT)
        return _view(options, group, seed, duration_flag(options.view_seconds))


def _record(views: Views, side: Side, result: Round) -> None:
    views.setdefault(side, []).append(result)
    logged = "" if result.logged is None else f", {result.logged:.0%} logged"
    progress(f"page views, {side}, round {len(views[side])}: {result.per_second:,.0f}/s, "
             f"p99 {result.p99_ms:.2f} ms{logged}, {result.failed} failed")


def _start_peer(options: Options, peer: Peer, stack: ExitStack) -> PeerGroup:
    group = stack.enter_context(peer.running(options.scratch))
    assert isinstance(group, PeerGroup)
    with turn(group):
        group.set_strict(False)
        create_sessions(options, peer.name, group, options.sessions)
        group.await_quiet()
    return group


def measure(options: Options, holdfast: Holdfast, peer: Peer | None, views: Views) -> None:
    """Adds each round to `views` as it ends, so that an error loses none."""
    with ExitStack() as stack:
        theirs = _start_peer(options, peer, stack) if peer else None
        group = stack.enter_context(holdfast.running(options.scratch))
        assert isinstance(group, HoldfastGroup)
        create_sessions(options, holdfast.name, group, options.sessions)

        ours = _Ours(options, group)
        for number in range(options.rounds):
            _record(views, Side.HOLDFAST, ours.take_turn())
            if theirs:
                for seed, side in enumerate((Side.STRICT, Side.LOSSY), start=2 * number + 1):
                    _record(views, side, _peers_turn(options, theirs, side, seed))


def side_title(side: Side, peer: str) -> str:
    return Holdfast.name if side == Side.HOLDFAST else f"{side} {peer}"


def verdicts(views: Views, peer: str) -> Iterator[Verdict]:
    for side, least_ratio in _LEAST_RATIO.items():
        if side in views:
            yield judge_rate("page views by `SESSION.*`", least_ratio, views[Side.HOLDFAST],
                             views[side], side_title(side, peer))


def _logged_cell(rounds: list[Round]) -> str:
    shares = [each.logged for each in rounds if each.logged is not None]
    return f"{median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})" if shares else "all"


def sections(views: Views, options: Options, peer: str) -> Iterator[str]:
    yield (f"{options.sessions:,} sessions and {CONNECTIONS} connections. Rounds: "
           f"{options.rounds}, each of {options.view_seconds:g} s, after {options.warm_up:g} s of "
           "warming up. Figures are medians.")
    yield table(
        ["page views by `SESSION.*`", "views/s", "spread", "p50 ms", "p99 ms", "CPU µs/view",
         "errors", "views that wrote to the log"],
        [[side_title(side, peer), *load_cells(rounds), _logged_cell(rounds)]
         for side, rounds in views.items()], 1)
