"""Throughput with TLS, for clients and between members, beside a plain group in the same run."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from .arena import Contender, resting
from .findings import Verdict
from .group import Group, Member
from .holdfast import Holdfast, HoldfastGroup
from .network import Host
from .options import Options
from .processes import run
from .throughput import (PIPELINES, Load, Rounds, judge_rate, load_table, load_title, record,
                         rotated)

PLAIN, TLS = "plain", "TLS"

_LEAST_RATIO = 0.7
_READ_TURN_S = 0.3


class _SecureGroup(HoldfastGroup):
    """Its members share a certificate, which is its own authority."""

    def __init__(self, programs: Path, flags: list[str], stack: ExitStack, directory: Path,
                 hosts: list[Host]) -> None:
        certificate, key = directory / "tls.crt", directory / "tls.key"
        run(["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key])
        run(["openssl", "req", "-x509", "-key", key, "-subj", "/CN=bench",
             "-addext", f"subjectAltName=IP:{hosts[0].ip}", "-out", certificate])
        self.load_flags = (f"--tls-ca-file={certificate}",)
        super().__init__(programs, [*flags, *self.load_flags, f"--tls-cert-file={certificate}",
                                    f"--tls-key-file={key}"], stack, directory, hosts)

    def _tool(self, member: Member, *words: str) -> str:
        return super()._tool(member, *self.load_flags, *words)

    def _probe(self, member: Member) -> None:
        self._tool(member, "set", "probe", "")


class _SecureHoldfast(Holdfast):
    def start(self, stack: ExitStack, directory: Path, hosts: list[Host]) -> Group:
        return _SecureGroup(self._programs, self._flags, stack, directory, hosts)


def _read_in_turns(options: Options, contenders: dict[str, Contender], rounds: Rounds) -> None:
    """A read leaves no work behind. So both groups stay awake, and take many short turns, which
    share the machine's mood."""
    with resting(options, [*contenders.values()]):
        primaries = {name: each.group.await_primary() for name, each in contenders.items()}
        for load in (Load("read", pipeline) for pipeline in PIPELINES):
            for name, each in contenders.items():
                each.warm(primaries[name], load)
            for number in range(options.rounds * math.ceil(options.seconds / _READ_TURN_S)):
                for name in rotated([*contenders], number):
                    record(rounds, load, name, contenders[name].apply(
                        primaries[name], load, min(options.seconds, _READ_TURN_S)))


def measure(options: Options, rounds: Rounds) -> None:
    """Adds each round to `rounds` as it ends, so that an error loses none."""
    with ExitStack() as stack:
        contenders = {}
        for name, kind in (PLAIN, Holdfast), (TLS, _SecureHoldfast):
            system = kind(options.programs, options.member_flags)
            group = stack.enter_context(system.running(options.scratch))
            contenders[name] = Contender(options, name, group, options.keys)
        _read_in_turns(options, contenders, rounds)
        for pipeline, number in itertools.product(PIPELINES, range(options.rounds)):
            load = Load("write", pipeline)
            for name in rotated([*contenders], number):
                record(rounds, load, name, contenders[name].take_round(load))


def verdicts(rounds: Rounds) -> Iterator[Verdict]:
    for load, by_name in rounds.items():
        if {PLAIN, TLS} <= by_name.keys():
            yield judge_rate(f"{load_title(load)}, with TLS", _LEAST_RATIO, by_name[TLS],
                             by_name[PLAIN], PLAIN)


def sections(rounds: Rounds) -> Iterator[str]:
    yield load_table(rounds)
