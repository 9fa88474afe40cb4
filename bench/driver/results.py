"""Everything that a run measured, and the machine that it ran on."""

import datetime
import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .backups import Backups
from .busy import Busy
from .churn import Churn
from .crowd import Crowd
from .delays import Delay
from .expiry import Expiry
from .failover import Trials
from .findings import Report
from .footprint import Footprints
from .full_copy import Copy
from .hit_rates import HitRate
from .importing import Import
from .large import Large
from .latency import Point
from .options import Options
from .overload import Curves
from .page_views import Views
from .processes import run
from .recovery import Recovery
from .round_trip import RoundTrips
from .same_cost import Times
from .throughput import Rounds
from .timeline import Timelines
from .write_kinds import KindRounds


def _flat(rounds: Rounds) -> list[dict[str, object]]:
    return [{"system": name, **load._asdict(), **asdict(each)}
            for load, by_name in rounds.items() for name, series in by_name.items()
            for each in series]


def _listed(times_ms: Times, size_name: str) -> list[dict[str, object]]:
    return [{size_name: size, "times_ms": each} for size, each in times_ms.items()]


@dataclass
class Results:
    options: Options
    versions: dict[str, str]  # By the system's name, holdfast first.
    machine: str
    date: str = field(default_factory=lambda: datetime.date.today().isoformat())
    rounds: Rounds = field(default_factory=dict)
    floors_us: list[float] = field(default_factory=list)
    paths: Rounds = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)
    footprints: Footprints = field(default_factory=dict)
    large: Large | None = None
    timelines: Timelines = field(default_factory=dict)
    views: Views = field(default_factory=dict)
    end_alls: Times = field(default_factory=dict)
    round_trips: RoundTrips = field(default_factory=dict)
    trials: Trials = field(default_factory=dict)
    recoveries: list[Recovery] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    backups: Backups | None = None
    busy: Busy | None = None
    churn: Churn | None = None
    kinds: KindRounds = field(default_factory=dict)
    field_times: Times = field(default_factory=dict)
    delays: list[Delay] = field(default_factory=list)
    imported: Import | None = None
    curves: Curves = field(default_factory=dict)
    hit_rates: list[HitRate] = field(default_factory=list)
    takes_and_puts: Rounds = field(default_factory=dict)
    watched: Rounds = field(default_factory=dict)
    tls: Rounds = field(default_factory=dict)
    take_times: Times = field(default_factory=dict)
    crowd: Crowd | None = None
    expiry: Expiry | None = None
    peer_name: str = ""  # If the run had a peer.
    problems: list[str] = field(default_factory=list)  # Why something was not measured.

    def to_json(self, report: Report) -> str:
        return json.dumps({
            "format": 2, "date": self.date, "versions": self.versions, "machine": self.machine,
            "options": asdict(self.options), "problems": self.problems,
            "rounds": _flat(self.rounds), "floors_us": self.floors_us, "paths": _flat(self.paths),
            "latency": [asdict(each) for each in self.points],
            "footprints": {name: asdict(each) for name, each in self.footprints.items()},
            "large": self.large and {
                "rounds": _flat(self.large.rounds),
                "recoveries": [asdict(each) for each in self.large.recoveries]},
            "page_views": [{"side": side, **asdict(each)}
                           for side, rounds in self.views.items() for each in rounds],
            "end_alls": _listed(self.end_alls, "sessions"),
            "round_trips": [{"call": call, **pair._asdict()}
                            for call, pairs in self.round_trips.items() for pair in pairs],
            "trials": [{"system": name, "fault": fault, **asdict(each)}
                       for fault, by_name in self.trials.items()
                       for name, trials in by_name.items() for each in trials],
            "recoveries": [asdict(each) for each in self.recoveries],
            "full_copies": [asdict(each) for each in self.copies],
            "backups": self.backups and asdict(self.backups),
            "busy": self.busy and asdict(self.busy),
            "churn": self.churn and asdict(self.churn),
            "write_kinds": _flat(self.kinds),
            "field_times": _listed(self.field_times, "fields"),
            "delays": [asdict(each) for each in self.delays],
            "import": self.imported and asdict(self.imported),
            "overload": {title: asdict(each) for title, each in self.curves.items()},
            "hit_rates": [asdict(each) for each in self.hit_rates],
            "takes_and_puts": _flat(self.takes_and_puts),
            "metrics": _flat(self.watched),
            "tls": _flat(self.tls),
            "take_times": _listed(self.take_times, "backlog"),
            "connections": self.crowd and asdict(self.crowd),
            "expiry": self.expiry and asdict(self.expiry),
            "report": asdict(report),
        }, indent=2, default=str) + "\n"


def describe_machine(scratch: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    filesystem, device = run(["df", "--output=fstype,source", scratch]).split()[2:4]
    return (f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
            f"{memory_gib:.0f} GiB, {filesystem} on {device}, Linux {platform.release()}")
