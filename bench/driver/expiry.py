"""How other requests fare while a great many keys, all with one deadline, expire."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from .findings import Verdict, table
from .processes import BenchError, Watcher, progress, unwatched
from .resp import ask
from .stocked import Stocked
from .throughput import Round, duration_flag, generate

_KEYS_FOR_AN_OTHER = 100
_VIEWS_A_SECOND = 2000
_PATIENCE_S = 120

_P99_LIMIT_MS = 20


@dataclass(frozen=True)
class Expiry:
    keys: int
    left: int  # Of those, when the driver gave up waiting.
    calm: Round
    during: Round  # From the deadline until the last key was gone.


def measure(stocked: Stocked) -> Expiry:
    options, group = stocked.options, stocked.group
    primary = group.await_primary()
    others = ["--prefix=app:", f"--keys={max(1, options.keys // _KEYS_FOR_AN_OTHER)}"]

    def each_key(*words: str) -> Round:
        result = generate(options, group, primary,
                          ["fill", f"--keys={options.keys}", "--pipeline=16"], words=words)
        if result.failed:
            raise BenchError(f"{words[0]} failed for {result.failed:,} keys")
        return result

    def view(seconds: float, watch: Watcher = unwatched) -> Round:
        return generate(options, group, primary, [
            "view", "--plain", *others, duration_flag(seconds), f"--rate={_VIEWS_A_SECOND}"], watch)

    generate(options, group, primary, ["fill", *others])
    staying = ask(primary.address, "DBSIZE") - options.keys

    def left() -> int:
        return int(ask(primary.address, "DBSIZE") - staying)

    # A rehearsal tells how far ahead the deadline must be, for every key to get it in time.
    ahead_s = 2 * each_key("EXPIRE", "{key}", "86400").seconds + 2 * options.seconds + 0.5
    deadline_s = time.time() + ahead_s
    progress(f"holdfast: {options.keys:,} keys are to expire in {ahead_s:.1f} s")
    each_key("PEXPIREAT", "{key}", str(round(deadline_s * 1000)))
    time.sleep(max(0, deadline_s - time.time() - 1.5 * options.seconds - 0.25))
    calm = view(options.seconds)
    if time.time() >= deadline_s:
        raise BenchError("the keys' deadline came before the load was ready")
    time.sleep(max(0, deadline_s - time.time() - 0.05))  # The load takes a moment to start.
    during = view(_PATIENCE_S, lambda: left() == 0)
    return Expiry(options.keys, left(), calm, during)


def verdicts(expiry: Expiry) -> Iterator[Verdict]:
    during = expiry.during
    flaws = [f"{count:,} {flaw}" for flaw, count in [
        ("errors", during.failed + during.dropped), ("keys left", expiry.left)] if count]
    yield Verdict(f"{expiry.keys:,} keys expiring at once: others' p99",
                  f"under {_P99_LIMIT_MS} ms",
                  ", ".join([f"{during.p99_ms:,.1f} ms; {expiry.calm.p99_ms:,.1f} ms before",
                             *flaws]), during.p99_ms < _P99_LIMIT_MS and not flaws)


def sections(expiry: Expiry) -> Iterator[str]:
    yield table(
        [f"{_VIEWS_A_SECOND:,} page views a second", "seconds", "p50 ms", "p99 ms", "longest ms",
         "failed or dropped"],
        [[title, *(f"{figure:,.1f}" for figure in (each.seconds, each.p50_ms, each.p99_ms,
                                                   each.max_ms)), f"{each.failed + each.dropped:,}"]
         for title, each in [("before the deadline", expiry.calm),
                             (f"until {expiry.keys:,} keys have expired", expiry.during)]], 1)
