"""Runs the chosen scenarios and prints the report. bench/run prepares the machine for it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import (backlog, backups, big_hash, busy, churn, comparison, crowd, delays, end_all, expiry,
               footprint, full_copy, hit_rates, importing, large, latency, metrics, network,
               overload, page_views, paths, recovery, report, round_trip, takes_and_puts, timeline,
               tls, write_kinds)
from .arena import Arena, Setup, resting, setup_title
from .etcd import Etcd
from .failover import Fault, run_trial
from .findings import Report
from .group import System
from .holdfast import Holdfast
from .options import COMPARISON, Options, parse
from .peer import Peer
from .processes import BenchError, progress
from .results import Results, describe_machine
from .stocked import stocked_group
from .throughput import Load

_EXIT_MISSED = 1
_EXIT_FAILED = 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _unwind(number: int, _frame: object) -> None:
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # A second Ctrl-C must not cut the cleaning short.
    sys.exit(128 + number)


def _save(results: Results) -> None:
    if results.options.json:
        results.options.json.write_text(results.to_json(report.compose(results)))


@contextmanager
def _noting_failure(title: str, results: Results) -> Iterator[None]:
    """What cannot be measured does not stop the rest, and an interrupt loses nothing that was."""
    try:
        yield
    except (BenchError, OSError) as error:
        results.problems.append(f"{title}: {error}")
        progress(results.problems[-1])
    finally:
        _save(replace(results, problems=[*results.problems, f"whatever came after {title}"]))


def _measure_fault(fault: Fault, system: System, results: Results) -> None:
    options = results.options
    trials = results.trials.setdefault(fault, {}).setdefault(system.name, [])
    for number in range(options.trials if isinstance(system, Holdfast) else options.peer_trials):
        title = f"{system.name}: {fault}, trial {number + 1}"
        with _noting_failure(title, results):
            trial = run_trial(system, fault, options.scratch)
            trials.append(trial)
            progress(f"{title}: paused {trial.pause_ms:,.1f} ms, {trial.errors} errors, "
                     f"{trial.lost_writes} lost, {trial.stale_reads} stale")


def _measure_restarts(holdfast: Holdfast, results: Results) -> None:
    """The two share a group, which takes a while to fill."""
    options = results.options
    with stocked_group(options, holdfast) as stocked:
        if "recovery" in options.scenarios:
            recovery.measure(stocked, results.recoveries)
        if "full-copy" in options.scenarios:
            results.copies = full_copy.measure(stocked)


def _measure_redis_features(holdfast: Holdfast, peer: Peer | None, results: Results) -> None:
    options = results.options
    if "big-hash" in options.scenarios:
        with _noting_failure("big hash", results), holdfast.running(options.scratch) as group:
            results.field_times = big_hash.measure(options, group)
            results.delays.append(big_hash.measure_deletion(options, group))
    if "flush" in options.scenarios:
        with _noting_failure("flush", results), stocked_group(options, holdfast) as stocked:
            results.delays.append(delays.measure_flush(options, stocked.group))
    if "import" in options.scenarios and peer:
        with _noting_failure("import", results):
            results.imported = importing.measure(options, holdfast, peer)
    if "write-kinds" in options.scenarios:
        with _noting_failure("kinds of writes", results):
            write_kinds.measure(options, [holdfast, peer] if peer else [holdfast], results.kinds)


def _measure_overload(holdfast: Holdfast, peer: Peer | None, results: Results) -> None:
    options = results.options
    systems: dict[str, System] = {holdfast.name: holdfast}
    if peer:
        systems[overload.UNSHED] = holdfast.with_flags(*overload.UNSHED_FLAGS)
        systems[setup_title(Setup.STRICT, peer.name)] = peer
    for title, system in systems.items():
        with (_noting_failure(f"{title}: overload", results),
              system.running(options.scratch) as group):
            overload.measure(options, title, group, results.curves)


def _measure_pressure(holdfast: Holdfast, peer: Peer | None, results: Results) -> None:
    options = results.options
    if "connections" in options.scenarios:
        with _noting_failure("connections", results):
            results.crowd = crowd.measure(options, holdfast)
    if "overload" in options.scenarios:
        _measure_overload(holdfast, peer, results)
    for policy in hit_rates.POLICIES if "hit-rates" in options.scenarios else []:
        with (_noting_failure(f"the hit rate of {policy}", results),
              holdfast.running(options.scratch) as group):
            results.hit_rates.append(hit_rates.measure(options, group, policy))
    if "expiry" in options.scenarios:
        with _noting_failure("expiry", results), stocked_group(options, holdfast) as stocked:
            results.expiry = expiry.measure(stocked)
    if "backlog" in options.scenarios:
        with _noting_failure("backlog", results):
            results.take_times = backlog.measure(options, holdfast)
    if "takes-and-puts" in options.scenarios:
        with (_noting_failure("limit checks and queue puts", results),
              stocked_group(options, holdfast) as stocked):
            takes_and_puts.measure(stocked, results.takes_and_puts)


def _compare(arena: Arena, results: Results) -> None:
    options, chosen = arena.options, set(arena.options.scenarios)
    if chosen & {"latency", "footprint"}:
        chosen.add("writes")  # They give the peaks, of throughput and of memory.

    def take_turns(scenario: str, *loads: Load) -> None:
        for load in loads:
            if scenario in chosen:
                comparison.measure(arena, load, results.rounds, results.floors_us)
            if "paths" in chosen and load.mode != "view" and load.connections > 1:
                paths.measure(arena, load, results.paths)

    take_turns("writes", comparison.WRITES, comparison.PIPELINED_WRITES)
    take_turns("views", comparison.VIEWS, comparison.PIPELINED_VIEWS)
    if "latency" in chosen:
        latency.measure(arena, results.rounds, results.points)
    # Light loads leave no work behind, and should not pay for the heavy ones before them.
    with arena.attempt("the groups at rest"), resting(options, arena.contenders):
        if "footprint" in chosen:
            results.footprints = footprint.measure(arena)
    take_turns("reads", comparison.READS, comparison.PIPELINED_READS)
    take_turns("writes", comparison.ONE_WRITE)


def _measure(options: Options) -> Results:
    holdfast = Holdfast(options.programs, options.member_flags)
    peer = Peer(options.peer) if options.peer else None
    systems: list[System] = [holdfast, peer] if peer else [holdfast]
    with_etcd = [*systems, Etcd(options.etcd)] if options.etcd else systems
    options.scratch.mkdir(parents=True, exist_ok=True)
    results = Results(options, {system.name: system.version for system in with_etcd},
                      describe_machine(options.scratch), peer_name=peer.name if peer else "")
    attempt = partial(_noting_failure, results=results)
    # Failovers first: a disk that is discarding the loads' gigabytes stalls syncs for a long while.
    for fault in options.faults:
        for system in systems:
            _measure_fault(fault, system, results)
    for system in with_etcd if "timeline" in options.scenarios else []:
        with (_noting_failure(f"{system.name}: timeline", results),
              system.running(options.scratch) as group):
            results.timelines[system.name] = timeline.measure(system.name, group,
                                                              options.timeline_seconds)
    if "round-trip" in options.scenarios:
        with _noting_failure("round trips", results):
            results.round_trips = round_trip.measure(options, holdfast)
    if "end-all" in options.scenarios:
        with _noting_failure("end all", results):
            results.end_alls = end_all.measure(options, holdfast)
    _measure_redis_features(holdfast, peer, results)
    _measure_pressure(holdfast, peer, results)
    if "page-views" in options.scenarios:
        with _noting_failure("page views", results):
            page_views.measure(options, holdfast, peer, results.views)
    if set(COMPARISON) & set(options.scenarios):
        with _noting_failure("the comparison", results), ExitStack() as stack:
            _compare(Arena(options, with_etcd, stack, attempt), results)
    if "metrics" in options.scenarios:
        with _noting_failure("metrics", results):
            metrics.measure(options, holdfast, results.watched)
    if "tls" in options.scenarios:
        with _noting_failure("TLS", results):
            tls.measure(options, results.tls)
    if {"recovery", "full-copy"} & set(options.scenarios):
        with _noting_failure("recovery and full copy", results):
            _measure_restarts(holdfast, results)
    if "backup" in options.scenarios:
        with _noting_failure("backup", results):
            results.backups = backups.measure(options, holdfast)
    if "busy" in options.scenarios:
        with _noting_failure("busy", results), stocked_group(options, holdfast) as stocked:
            results.busy = busy.measure(stocked)
    if "churn" in options.scenarios:
        with _noting_failure("churn", results), holdfast.running(options.scratch) as group:
            results.churn = churn.measure(options, group)
    if "large" in options.scenarios:
        with _noting_failure("large", results):
            results.large = large.Large(options.keys)
            large.measure(options, holdfast, results.large, attempt)
    return results


def _run(options: Options) -> Report:
    if Fault.CUT_OFF in options.faults:
        network.isolate_driver()
    results = _measure(options)
    _save(results)
    return report.compose(results)


def _join(files: list[Path]) -> Report:
    findings = Report()
    for file in files:
        try:
            findings.add(Report.from_saved(file.read_text()))
        except ValueError as error:
            raise BenchError(f"{file} was not saved by --json: {error}") from None
    return findings


def _publish(findings: Report, directory: Path) -> None:
    pictures = "".join(f"\n![{name}]({name}.svg)\n" for name in findings.charts)
    (directory / "report.md").write_text(f"{findings.markdown()}\n{pictures}")
    if findings.charts:
        from . import charts  # Nothing else needs matplotlib.
        charts.draw(findings.charts, directory)


def main() -> int:
    for number in _STOP_SIGNALS:
        signal.signal(number, _unwind)
    options = parse()
    try:
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
        findings = _join(options.report) if options.report else _run(options)
        print(findings.markdown())
        if options.out:
            _publish(findings, options.out)
    except (BenchError, OSError) as error:
        progress(f"bench/run: {error}")
        return _EXIT_FAILED
    if not findings.is_complete:
        return _EXIT_FAILED
    return 0 if all(verdict.met for verdict in findings.verdicts) else _EXIT_MISSED


if __name__ == "__main__":
    sys.exit(main())
