"""The command line."""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path

from .failover import Fault

_BUILD = Path(__file__).resolve().parents[2] / "build"
COMPARISON = ["writes", "views", "reads", "paths", "latency", "footprint"]
_PRESSURE = ["overload", "hit-rates", "takes-and-puts", "backlog", "connections", "expiry"]
_SCENARIOS = [*COMPARISON, "timeline", *Fault, "page-views", "end-all", "round-trip", "recovery",
              "full-copy", "backup", "write-kinds", "big-hash", "flush", "import", "tls", "metrics",
              *_PRESSURE]
_EVERY_SCENARIO = [*_SCENARIOS, "busy", "churn", "large"]
_SETS = {"comparison": [*COMPARISON, "timeline"], "failovers": [*Fault], "pressure": _PRESSURE}
# Every scenario together would take --quick past three minutes.
_QUICK_SCENARIOS = [*_SETS["comparison"], *_SETS["failovers"]]

# So that the short rounds of --quick pass through checkpoints too.
_QUICK_FLAGS = ["--checkpoint-size", "10MiB"]

# name: (type, in a full run, with --quick, help)
_SIZES = {
    "keys": (int, 1_000_000, 50_000, "keys in the store"),
    "rounds": (int, 3, 1, "rounds of each load"),
    "seconds": (float, 3, 0.3, "length of a light round, such as one of reads"),
    "longest-round": (float, 20, 0.7, "seconds after which holdfast's heavy round ends, even if it "
                                      "has not made three checkpoints"),
    "peer-round": (float, 8, 0.5, "length of the peer's heavy round"),
    "writes": (int, 50_000, 1_000, "least number of writes in a heavy round"),
    "latency-seconds": (float, 90, 3, "most that a judged open loop lasts; the peer's lasts half"),
    "timeline-seconds": (float, 8, 8, "least time that a timeline goes on after the kill"),
    "sessions": (int, 1_000_000, 20_000, "sessions in the store, a multiple of 1000"),
    "warm-up": (float, 75, 1, "seconds of page views before holdfast's first round of them"),
    "view-seconds": (float, 12, 0.5, "length of a round of page views"),
    "runs": (int, 500, 20, "runs of 100 calls of each kind, for round-trip"),
    "trials": (int, 5, 1, "trials of each failover for holdfast"),
    "peer-trials": (int, 2, 0, "trials of each failover for the peer"),
    "restarts": (int, 3, 1, "trials of recovery"),
    "calm-seconds": (float, 10, 1, "seconds of load before and after a copy, and of idling"),
    "busy-seconds": (float, 600, 5, "length of busy"),
    "churn-seconds": (float, 3600, 10, "length of churn"),
    "churn-keys": (int, 500_000, 5_000, "keys in churn"),
    "churn-rate": (int, 1_500, 5_000, "changes a second in churn"),
    "fields": (int, 100_000, 10_000, "fields of the big hash"),
    "delay-seconds": (float, 10, 1, "how long delays are watched for, in big-hash and flush"),
    "flood-seconds": (float, 8, 0.3, "length of each load of overload"),
    "cache-requests": (int, 600_000, 30_000, "requests to each cache of hit-rates"),
    "backlog": (int, 5_000_000, 100_000, "messages in the long queue, a multiple of 1000"),
    "connections": (int, 10_000, 2_000, "connections whose memory is measured"),
}


@dataclass(frozen=True)
class Options:
    scenarios: list[str]
    faults: list[Fault]
    keys: int
    rounds: int
    seconds: float
    longest_round: float
    peer_round: float
    writes: int
    latency_seconds: float
    timeline_seconds: float
    sessions: int
    warm_up: float
    view_seconds: float
    runs: int
    trials: int
    peer_trials: int
    restarts: int
    calm_seconds: float
    busy_seconds: float
    churn_seconds: float
    churn_keys: int
    churn_rate: int
    fields: int
    delay_seconds: float
    flood_seconds: float
    cache_requests: int
    backlog: int
    connections: int
    member_flags: list[str]
    peer: Path | None
    etcd: Path | None
    programs: Path
    scratch: Path
    json: Path | None
    out: Path | None
    report: list[Path]


def _scenarios(text: str) -> list[str]:
    words = [word.strip().lower() for word in text.split(",")]
    names = [name for word in words for name in _SETS.get(word, [word])]
    for name in names:
        if name not in _EVERY_SCENARIO:
            raise argparse.ArgumentTypeError(
                f"'{name}' is not one of {', '.join([*_SETS, *_EVERY_SCENARIO])}")
    return names


def _path(text: str) -> Path:
    return Path(text).absolute()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run", allow_abbrev=False,
        description="Runs three members of holdfast beside three of Valkey and of etcd, and prints "
                    "the figures as Markdown. docs/method.md has the method.",
        epilog="Exit status: 0 every target that was measured is met, 1 one is missed, "
               "2 wrong usage, 3 something could not be measured.")
    add = parser.add_argument
    add("--quick", action="store_true",
        help="a short run with few keys; without --scenarios, the comparison and failovers")
    add("--scenarios", type=_scenarios, metavar="LIST",
        help=f"some of {', '.join(_EVERY_SCENARIO)} (all but the last three); `comparison` stands "
             "for the first seven, `failovers` for the next four, and `pressure` for the six "
             "from `overload` on")
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--only-holdfast", action="store_true", help="run no peer")
    peers.add_argument("--peer", type=_path, metavar="PATH",
                       help="a valkey-server or redis-server to use, instead of installing one")
    add("--etcd", type=_path, metavar="PATH",
        help="an etcd to use; with --peer or --only-holdfast, none is run otherwise")
    add("--member-flags", type=shlex.split, metavar="FLAGS",
        help="more flags for holdfast-server, as in --member-flags='--checkpoint-size 64MiB'")
    add("--json", type=_path, metavar="FILE", help="also save every round and trial")
    add("--out", type=_path, metavar="DIR", help="also write report.md and the SVG charts there")
    add("--report", type=_path, nargs="+", default=[], metavar="FILE",
        help="measure nothing, and join the reports that other runs saved with --json")
    add("--programs", type=_path, default=_BUILD / "bin", metavar="DIR",
        help="use the holdfast programs there, instead of building them")
    add("--scratch", type=_path, default=_BUILD, metavar="DIR",
        help="where the members keep their data, which is removed afterwards (build/)")
    for name, (kind, full, quick, text) in _SIZES.items():
        add(f"--{name}", type=kind, metavar="N", help=f"{text} ({full}; {quick} with --quick)")
    return parser


def parse() -> Options:
    parser = _parser()
    given = vars(parser.parse_args())
    is_quick, scenarios = given.pop("quick"), given.pop("scenarios")
    scenarios = scenarios or (_QUICK_SCENARIOS if is_quick else _SCENARIOS)
    if not given.pop("only_holdfast") and not given["peer"] and not given["report"]:
        parser.error("give --peer or --only-holdfast")
    if given["report"] and given["json"]:
        parser.error("--report measures nothing, so there is nothing for --json to save")
    if given["member_flags"] is None:
        given["member_flags"] = _QUICK_FLAGS if is_quick else []
    for name, (_, full, quick, _) in _SIZES.items():
        field = name.replace("-", "_")
        if given[field] is None:
            given[field] = quick if is_quick else full
        elif not 0 < given[field] < 2**32:
            parser.error(f"--{name} must be above 0 and below 2^32")
    for name in "sessions", "backlog":
        if given[name] % 1000:
            parser.error(f"--{name} must be a multiple of 1000")
    if given["json"] and (given["json"].is_dir() or not given["json"].parent.is_dir()):
        parser.error(f"--json: {given['json']} must name a file in a directory that exists")
    return Options(scenarios=scenarios,
                   faults=[fault for fault in Fault if fault in scenarios], **given)
