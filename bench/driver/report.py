"""A run's results as Markdown. No I/O."""

import shlex
from collections.abc import Iterator
from statistics import median

from . import churn
from .busy import Busy
from .failover import Trial
from .findings import Report, spread_cells, table
from .results import Results
from .targets import FAULT_TITLES, judge, load_title, side_title
from .throughput import CONNECTIONS, Load, Round, Rounds
from .write_kinds import key_count


def _load_cells(rounds: list[Round]) -> list[str]:
    rates = [each.per_second for each in rounds]
    return [f"{median(rates):,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}",
            f"{median(each.p50_ms for each in rounds):.2f}",
            f"{median(each.p99_ms for each in rounds):.2f}",
            f"{median(each.cpu_us for each in rounds):.1f}",
            f"{sum(each.failed for each in rounds):,}"]


def _fault_cells(trials: list[Trial]) -> list[str]:
    pauses_ms = [each.pause_ms for each in trials]
    return [str(len(trials)), f"{median(pauses_ms):,.1f}", f"{max(pauses_ms):,.1f}",
            f"{max(each.calm_pause_ms for each in trials):,.1f}",
            f"{sum(each.errors for each in trials):,}",
            f"{sum(each.lost_writes for each in trials):,} of "
            f"{sum(each.writes for each in trials):,}",
            f"{sum(each.stale_reads for each in trials):,} of "
            f"{sum(each.reads for each in trials):,}"]


def _load_table(rounds_of: Rounds) -> str:
    return table(
        ["load", "system", "requests/s", "spread", "p50 ms", "p99 ms", "CPU µs/request", "errors"],
        [[load_title(load), name, *_load_cells(rounds)]
         for load, by_name in rounds_of.items() for name, rounds in by_name.items()], 2)


def _loads(results: Results) -> Iterator[str]:
    options = results.options
    yield (f"{options.keys:,} keys and {CONNECTIONS} connections. Rounds: {options.rounds}, each "
           f"of at least {options.seconds:g} s and, for writes, {options.writes:,} requests. "
           "Figures are medians; latency is that of a whole pipeline.")
    yield _load_table(results.rounds)


def _kinds(results: Results) -> Iterator[str]:
    options = results.options
    yield (f"{key_count(options):,} strings, as many hashes, and {CONNECTIONS} connections. "
           f"Rounds: {options.rounds}, each of {options.seconds:g} s. Figures are medians.")
    yield _load_table(results.kinds)


def _logged_cell(rounds: list[Round]) -> str:
    shares = [each.logged for each in rounds if each.logged is not None]
    return f"{median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})" if shares else "all"


def _views(results: Results) -> Iterator[str]:
    options = results.options
    yield (f"{options.sessions:,} sessions and {CONNECTIONS} connections. Rounds: "
           f"{options.rounds}, each of {options.view_seconds:g} s, after {options.warm_up:g} s of "
           "warming up. Figures are medians.")
    yield table(
        ["page views", "views/s", "spread", "p50 ms", "p99 ms", "CPU µs/view", "errors",
         "views that wrote to the log"],
        [[side_title(side, results), *_load_cells(rounds), _logged_cell(rounds)]
         for side, rounds in results.views.items()], 1)


def _end_alls(results: Results) -> str:
    return table(
        ["end all, among", "calls", "median ms", "middle half"],
        [[f"{size:,} sessions", str(len(times_ms)), *spread_cells(times_ms, 3)]
         for size, times_ms in results.end_alls.items()], 1)


def _field_times(results: Results) -> str:
    return table(
        ["one field, of", "calls", "median ms", "middle half"],
        [[f"{size:,}", str(len(times_ms)), *spread_cells(times_ms, 3)]
         for size, times_ms in results.field_times.items()], 1)


def _delays(results: Results) -> str:
    return table(
        ["others' waits while", "the command ms", "longest read ms", "without it",
         "longest write ms", "without it"],
        [[each.cause, *(f"{ms:,.1f}" for ms in (
            each.command_ms, each.during.read_ms, each.calm.read_ms, each.during.write_ms,
            each.calm.write_ms))] for each in results.delays], 1)


def _round_trips(results: Results) -> str:
    return table(
        ["round trip", "runs", "library µs", "middle half", "bare µs", "middle half"],
        [[f"`{call}`", str(len(pairs)), *spread_cells([pair.library_us for pair in pairs], 1),
          *spread_cells([pair.bare_us for pair in pairs], 1)]
         for call, pairs in results.round_trips.items()], 1)


def _faults(results: Results) -> str:
    return table(
        ["failover", "system", "trials", "median pause ms", "worst ms", "worst before the fault ms",
         "errors", "lost writes", "stale reads"],
        [[FAULT_TITLES[fault], name, *_fault_cells(trials)]
         for fault, by_name in results.trials.items()
         for name, trials in by_name.items() if trials], 2)


def _recoveries(results: Results) -> str:
    return table(
        ["recovery of", "checkpoint on disk", "its target", "entries to replay", "first answer ms",
         "recovered ms"],
        [[f"a {each.role}", f"{each.checkpoint_index:,}", f"{each.target_index:,}",
          f"{each.entries:,}", f"{each.answered_ms:,.0f}", f"{each.recovered_ms:,.0f}"]
         for each in results.recoveries], 1)


def _copies(results: Results) -> str:
    return table(
        ["full copy under", "phase", "seconds", "writes/s", "primary's peak MiB",
         "receiver's peak MiB"],
        [[load_title(Load("write", each.pipeline)), title, f"{phase.seconds:.1f}",
          f"{phase.per_second:,.0f}", f"{phase.peak_primary_mib:,.0f}",
          f"{phase.peak_receiver_mib:,.0f}"]
         for each in results.copies
         for title, phase in [("before", each.before), ("copying", each.copying),
                              ("catching up", each.catching_up), ("after", each.after)]], 2)


def _busy(busy: Busy) -> str:
    return table(
        ["seconds", "spinning processes", "cores that they took", "writes/s", "longest wait ms",
         "errors", "elections"],
        [[f"{busy.seconds:,.0f}", str(busy.spinners), f"{busy.spinners_cores:.2f}",
          f"{busy.succeeded / busy.seconds:,.0f}", f"{busy.max_ms:,.0f}", f"{busy.failed:,}",
          f"{busy.elections:,}"]], 0)


def _remarks(results: Results) -> Iterator[str]:
    if flags := results.options.member_flags:
        yield f"holdfast ran with `{shlex.join(flags)}`."
    series = {f"{name}, {load_title(load)}": rounds
              for load, by_name in (results.rounds | results.kinds).items()
              for name, rounds in by_name.items()}
    series |= {f"{side_title(side, results)}, page views": rounds
               for side, rounds in results.views.items()}
    for title, rounds in series.items():
        for number, each in enumerate(rounds, start=1):
            if each.disturbance:
                yield f"{title}, round {number}: {each.disturbance}."
    for problem in results.problems:
        yield f"Not measured: {' '.join(problem.split())}"


def _sections(results: Results) -> Iterator[str]:
    if results.rounds:
        yield from _loads(results)
    if results.views:
        yield from _views(results)
    if results.end_alls:
        yield _end_alls(results)
    if results.round_trips:
        yield _round_trips(results)
    if results.kinds:
        yield from _kinds(results)
    if results.field_times:
        yield _field_times(results)
    if results.delays:
        yield _delays(results)
    if results.trials:
        yield _faults(results)
    if results.recoveries:
        yield _recoveries(results)
    if results.copies:
        yield _copies(results)
    if results.busy:
        yield _busy(results.busy)
    if results.churn:
        yield from churn.sections(results.churn)


def compose(results: Results) -> Report:
    systems = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    heading = f"{systems}, on {results.date}. Every member and client shares {results.machine}."
    return Report([heading], [*judge(results)], [*_sections(results)], [*_remarks(results)])
