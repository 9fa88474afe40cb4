"""Whether the disk stays level while keys of mixed sizes are overwritten, deleted and expire.

The live data is counted here, from what was sent. A member that failed to drop expired keys would
otherwise raise its own allowance.
"""

import math
import random
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from .findings import MIB, Verdict, table
from .group import Group
from .options import Options
from .processes import progress
from .resp import Connection

_KEY_SIZE = 36
# (weight, least bytes, most bytes): about 1 KiB on average.
_SIZES = [(600, 16, 256), (350, 256, 2048), (48, 2048, 16384), (2, 16384, 131072)]
_DELETED_SHARE = 0.1
_EXPIRING_SHARE = 0.1
_PIPELINE = 200
_SAMPLES = 360
_ROWS = 12

_MOST_LIVE_MULTIPLE = 4
_MOST_GROWTH = 0.03
_LEAST_TURNOVERS = 5


@dataclass(frozen=True)
class Sample:
    """Of the member that takes the most, in bytes."""

    at_s: float
    written: int  # Since the fill.
    live: int
    store: int
    log: int


@dataclass(frozen=True)
class Churn:
    keys: int
    per_second: float
    cores: float  # Of the three members.
    samples: list[Sample]


class _Traffic:
    """Draws the commands, and knows what they leave alive."""

    def __init__(self, keys: int, lifetime_s: float) -> None:
        self.written = 0
        self._dice = random.Random(1)
        self._noise = self._dice.randbytes(MIB).hex()
        self._sizes = [(least, most) for weight, least, most in _SIZES for _ in range(weight)]
        self._lifetime_s = lifetime_s
        self._bytes, self._deadlines_s = [0] * keys, [0.0] * keys

    def change(self, number: int) -> list[str]:
        key, fate = f"key:{number:0{_KEY_SIZE - 4}}", self._dice.random()
        if fate < _DELETED_SHARE:
            self._bytes[number] = 0
            return ["DEL", key]
        size, start = self._dice.randint(*self._dice.choice(self._sizes)), self._dice.randrange(MIB)
        lifetime_s = self._lifetime_s if fate < _DELETED_SHARE + _EXPIRING_SHARE else 30 * 86400
        self._bytes[number] = _KEY_SIZE + size
        self._deadlines_s[number] = time.monotonic() + lifetime_s
        self.written += _KEY_SIZE + size
        return ["SET", key, self._noise[start:start + size],
                "PX", str(math.ceil(lifetime_s * 1000))]

    def change_any(self) -> list[str]:
        return self.change(self._dice.randrange(len(self._bytes)))

    def live_bytes(self) -> int:
        now_s = time.monotonic()
        return sum(size for size, end_s in zip(self._bytes, self._deadlines_s) if end_s > now_s)


def _allocated(directory: Path) -> int:
    """Blocks that are set aside count too."""
    total = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total


def _sample(group: Group, traffic: _Traffic, at_s: float) -> Sample:
    homes = [group.directory / member.host.id for member in group.members]
    return Sample(at_s, traffic.written, traffic.live_bytes(),
                  store=max(_allocated(home / "store") for home in homes),
                  log=max(_allocated(home / "log") for home in homes))


def measure(options: Options, group: Group) -> Churn:
    keys, seconds = options.churn_keys, options.churn_seconds
    traffic, samples = _Traffic(keys, lifetime_s=seconds / 60), list[Sample]()
    with closing(Connection(group.await_primary().address, timeout_s=60)) as connection:
        progress(f"holdfast: setting {keys:,} keys, for {seconds:g} s of churn")
        for first in range(0, keys, _PIPELINE):
            connection.pipeline([*map(traffic.change, range(first, min(first + _PIPELINE, keys)))])

        traffic.written, sent, began_s, cpu_before_s = 0, 0, time.monotonic(), group.cpu_s()
        while (at_s := time.monotonic() - began_s) < seconds:
            sent += len(connection.pipeline([traffic.change_any() for _ in range(_PIPELINE)]))
            if at_s >= len(samples) * seconds / _SAMPLES:
                samples.append(_sample(group, traffic, at_s))
                if len(samples) % (_SAMPLES // _ROWS) == 0:
                    progress("holdfast: churn: {} s, MiB written {}, live {}, store {}, log {}"
                             .format(*_cells(samples[-1])))
            time.sleep(max(0, began_s + sent / options.churn_rate - time.monotonic()))
        samples.append(_sample(group, traffic, at_s))
    return Churn(keys, sent / at_s, (group.cpu_s() - cpu_before_s) / at_s, samples)


def verdicts(churn: Churn) -> Iterator[Verdict]:
    last = churn.samples[-1]
    subject = f"disk after {last.at_s:,.0f} s of churn"

    def peak(thirds: int) -> int:
        return max(each.store + each.log for each in churn.samples
                   if each.at_s <= last.at_s * thirds / 3 or thirds == 3)

    growth, turnovers = peak(3) / peak(2) - 1, last.written / max(1, last.live)
    yield Verdict(f"{subject}: growth in the last third",
                  f"at most {_MOST_GROWTH:.0%}, in {_LEAST_TURNOVERS} turnovers or more",
                  f"{growth:.1%}, in {turnovers:.1f}",
                  growth <= _MOST_GROWTH and turnovers >= _LEAST_TURNOVERS)
    multiple = max(each.store / max(1, each.live) for each in churn.samples)
    yield Verdict(f"{subject}: at its largest, less the log",
                  f"at most {_MOST_LIVE_MULTIPLE} × the live data", f"{multiple:.2f} ×",
                  multiple <= _MOST_LIVE_MULTIPLE)


def _cells(sample: Sample) -> list[str]:
    sizes = sample.written, sample.live, sample.store, sample.log
    return [f"{sample.at_s:,.0f}", *(f"{size / MIB:,.0f}" for size in sizes)]


def sections(churn: Churn) -> Iterator[str]:
    yield (f"Churn of {churn.keys:,} keys, at {churn.per_second:,.0f} changes a second. The three "
           f"members took {churn.cores:.0%} of a core.")
    step = math.ceil(len(churn.samples) / _ROWS)
    yield table(["churn, seconds", "written MiB", "live MiB", "store MiB", "log MiB"],
                [_cells(each) for each in churn.samples[::-step][::-1]], 0)
