"""The hit rates of a space's LRU and LFU, and of the exact algorithms on the same trace."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from .exact_caches import Lfu, Lru
from .findings import Verdict, table
from .group import Group
from .options import Options
from .processes import BenchError, progress
from .resp import Connection, as_map

_EXPONENT = 0.99
_REQUESTS_FOR_A_KEY = 6
_KEYS_FOR_A_PLACE = 10
_AT_ONCE = 100  # Requests in a pipeline.
_WARM_UP_SHARE = 1 / 3
_PREFIX = "cache:"
_VALUE = "x" * 100

_EXACT: dict[str, Callable[[int], Lru | Lfu]] = {"lru": Lru, "lfu": Lfu}
POLICIES = [*_EXACT]

_MOST_POINTS_LOST = 2


@dataclass(frozen=True)
class HitRate:
    policy: str
    requests: int
    capacity: int  # The most keys that the space ever held.
    percent: float
    exact_percent: float


class _Cache(Protocol):
    def get(self, keys: list[int]) -> list[bool]: ...

    def add(self, keys: list[int]) -> None: ...


class _Exact:
    def __init__(self, policy: str, capacity: int) -> None:
        self._cache = _EXACT[policy](capacity)

    def get(self, keys: list[int]) -> list[bool]:
        return [self._cache.get(key) for key in keys]

    def add(self, keys: list[int]) -> None:
        for key in keys:
            self._cache.add(key)


def _name(key: int) -> str:
    return f"{_PREFIX}{key:010}"


class _Space:
    """It must be the group's only one."""

    def __init__(self, connection: Connection, policy: str, capacity: int) -> None:
        self._connection = connection
        self.most_keys = 0
        connection.call("SPACE.SET", _PREFIX, "EVICT", policy,
                        "MAX-DATA", str(capacity * len(_name(0) + _VALUE)))

    def get(self, keys: list[int]) -> list[bool]:
        values = self._connection.pipeline([["GET", _name(key)] for key in keys])
        return [value == _VALUE for value in values]

    def add(self, keys: list[int]) -> None:
        *_, (space,) = self._connection.pipeline(
            [*(["SET", _name(key), _VALUE] for key in keys), ["SPACE.LIST"]])
        self.most_keys = max(self.most_keys, as_map(space)["keys"])


def zipf_trace(keys: int, requests: int) -> list[int]:
    """A key's number says nothing of its rank."""
    dice = random.Random(1)
    return dice.choices(dice.sample(range(keys), keys),
                        [rank ** -_EXPONENT for rank in range(1, keys + 1)], k=requests)


def _percent(cache: _Cache, trace: list[int]) -> float:
    """Plays an app that fills the cache with what it has missed."""
    hits: list[bool] = []
    for first in range(0, len(trace), _AT_ONCE):
        keys = trace[first:first + _AT_ONCE]
        hits += (found := cache.get(keys))
        cache.add([*dict.fromkeys(key for key, is_hit in zip(keys, found) if not is_hit)])
    counted = hits[int(len(hits) * _WARM_UP_SHARE):]
    return 100 * sum(counted) / len(counted)


def measure(options: Options, group: Group, policy: str) -> HitRate:
    keys = max(_KEYS_FOR_A_PLACE, options.cache_requests // _REQUESTS_FOR_A_KEY)
    trace, capacity = zipf_trace(keys, options.cache_requests), keys // _KEYS_FOR_A_PLACE
    progress(f"holdfast: {len(trace):,} requests to a cache that evicts by {policy}")
    with closing(Connection(group.await_primary().address, timeout_s=30)) as connection:
        space = _Space(connection, policy, capacity)
        percent = _percent(space, trace)
    if not 0 < space.most_keys <= capacity:
        raise BenchError(f"a space with room for {capacity:,} keys held {space.most_keys:,}")
    return HitRate(policy, len(trace), space.most_keys, percent,
                   _percent(_Exact(policy, space.most_keys), trace))


def verdicts(rates: list[HitRate]) -> Iterator[Verdict]:
    for each in rates:
        yield Verdict(f"hit rate of {each.policy.upper()}",
                      f"at most {_MOST_POINTS_LOST} points under the exact "
                      f"{each.exact_percent:.1f}%", f"{each.percent:.1f}%",
                      each.percent >= each.exact_percent - _MOST_POINTS_LOST)


def sections(rates: list[HitRate]) -> Iterator[str]:
    yield table([f"eviction, under Zipf {_EXPONENT}", "requests", "keys that fit", "hit rate",
                 "of the exact algorithm"],
                [[each.policy.upper(), f"{each.requests:,}", f"{each.capacity:,}",
                  f"{each.percent:.2f}%", f"{each.exact_percent:.2f}%"] for each in rates], 1)
