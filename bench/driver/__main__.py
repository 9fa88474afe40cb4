"""Runs the chosen scenarios and prints the report. bench/run prepares the machine for it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from . import (big_hash, busy, churn, delays, end_all, full_copy, importing, network, page_views,
               recovery, report, round_trip, throughput, write_kinds)
from .failover import Fault, run_trial
from .group import System
from .holdfast import Holdfast
from .options import Options, parse
from .peer import Peer
from .processes import BenchError, progress
from .results import Results, describe_machine
from .stocked import stocked_group

_EXIT_MISSED = 1
_EXIT_FAILED = 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _unwind(number: int, _frame: object) -> None:
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # A second Ctrl-C must not cut the cleaning short.
    sys.exit(128 + number)


@contextmanager
def _noting_failure(title: str, results: Results) -> Iterator[None]:
    """What cannot be measured does not stop the rest."""
    try:
        yield
    except (BenchError, OSError) as error:
        results.problems.append(f"{title}: {error}")
        progress(results.problems[-1])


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
            results.recoveries = recovery.measure(stocked)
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


def _measure(options: Options) -> Results:
    holdfast = Holdfast(options.programs, options.member_flags)
    peer = Peer(options.peer) if options.peer else None
    systems: list[System] = [holdfast, peer] if peer else [holdfast]
    options.scratch.mkdir(parents=True, exist_ok=True)
    results = Results(options, {system.name: system.version for system in systems},
                      describe_machine(options.scratch))
    # Failovers first: a disk that is discarding the loads' gigabytes stalls syncs for a long while.
    for fault in options.faults:
        for system in systems:
            _measure_fault(fault, system, results)
    if "round-trip" in options.scenarios:
        with _noting_failure("round trips", results):
            results.round_trips = round_trip.measure(options, holdfast)
    if "end-all" in options.scenarios:
        with _noting_failure("end all", results):
            results.end_alls = end_all.measure(options, holdfast)
    _measure_redis_features(holdfast, peer, results)
    if "page-views" in options.scenarios:
        with _noting_failure("page views", results):
            page_views.measure(options, holdfast, peer, results.views)
    if options.modes:
        with _noting_failure("throughput", results):
            throughput.measure(options, systems, results.rounds)
    if {"recovery", "full-copy"} & set(options.scenarios):
        with _noting_failure("recovery and full copy", results):
            _measure_restarts(holdfast, results)
    if "busy" in options.scenarios:
        with _noting_failure("busy", results), stocked_group(options, holdfast) as stocked:
            results.busy = busy.measure(stocked)
    if "churn" in options.scenarios:
        with _noting_failure("churn", results), holdfast.running(options.scratch) as group:
            results.churn = churn.measure(options, group)
    return results


def main() -> int:
    for number in _STOP_SIGNALS:
        signal.signal(number, _unwind)
    options = parse()
    try:
        if Fault.CUT_OFF in options.faults:
            network.isolate_driver()
        results = _measure(options)
        findings = report.compose(results)
        print(findings.markdown())
        if options.json:
            options.json.write_text(results.to_json(findings))
    except (BenchError, OSError) as error:
        progress(f"bench/run: {error}")
        return _EXIT_FAILED
    if results.problems:
        return _EXIT_FAILED
    return 0 if all(verdict.met for verdict in findings.verdicts) else _EXIT_MISSED


if __name__ == "__main__":
    sys.exit(main())
