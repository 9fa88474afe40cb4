"""The figures that holdfast must reach, and whether a run reached them. No I/O."""

from collections.abc import Iterator
from statistics import median

from . import churn
from .big_hash import FieldTimes
from .busy import Busy
from .delays import Delay
from .end_all import EndAlls
from .failover import Fault, Trial
from .findings import Verdict
from .full_copy import Copy
from .holdfast import Holdfast
from .importing import Import
from .page_views import Side
from .recovery import Recovery
from .results import Results
from .round_trip import Pair
from .throughput import Load, Round
from .write_kinds import PLAIN, KindRounds

FAULT_TITLES = {
    Fault.KILL: "primary killed",
    Fault.FREEZE: "primary frozen",
    Fault.CUT_OFF: "primary cut off",
    Fault.SWITCHOVER: "planned switchover",
}

_MODE_TITLES = {"write": "sync writes", "read": "reads", PLAIN: "plain writes",
                "hash": "hash writes", "script": "a small script"}

_LEAST_RATIO = {
    Load("write", 1): 1.2,
    Load("write", 16): 1.2,
    Load("read", 1): 0.8,
    Load("read", 16): 0.5,
}

_LEAST_VIEW_RATIO = {Side.STRICT: 3.0, Side.LOSSY: 1.0}
_SAME_TIME_RATIO = 1.2  # At most.
_SAME_RATIO_SHARE = 0.9  # At least.
_MOST_CLIENT_RATIO = 1.15

_LONGEST_PAUSE_MS = {Fault.KILL: 300, Fault.FREEZE: 800, Fault.CUT_OFF: 800, Fault.SWITCHOVER: 20}

_DELAY_LIMIT_MS = 20
_IMPORT_LIMIT_S = 30

_LONGEST_RECOVERY_MS = 1000
_LEAST_SHARE_KEPT = 0.6
_MOST_RECEIVING_MIB = 64
_MOST_MEMBER_MIB = 3 * 200 + 64  # Two overlays and a list for cleaning, of the default size.


def load_title(load: Load) -> str:
    title = _MODE_TITLES[load.mode]
    return title if load.pipeline == 1 else f"{title}, pipelines of {load.pipeline}"


def side_title(side: Side, results: Results) -> str:
    return Holdfast.name if side == Side.HOLDFAST else f"{side} {results.peer_name}"


def _ratio(ours: list[Round], theirs: list[Round]) -> float:
    peer_rate = median(each.per_second for each in theirs)
    return median(each.per_second for each in ours) / peer_rate if peer_rate else 0


def _judge_rate(subject: str, least_ratio: float, ours: list[Round], theirs: list[Round],
                peer: str) -> Verdict:
    ratio = _ratio(ours, theirs)
    failed = sum(each.failed for each in ours + theirs)
    return Verdict(subject, f"{least_ratio} × {peer}",
                   f"{ratio:.2f} ×" + (f", {failed:,} errors" if failed else ""),
                   ratio >= least_ratio and not failed)


def _judge_end_all(times_ms: EndAlls) -> Verdict:
    few, many = sorted(times_ms)
    ratio = median(times_ms[many]) / median(times_ms[few])
    return Verdict(f"end all, among {many:,} sessions",
                   f"at most {_SAME_TIME_RATIO} × the time among {few:,}", f"{ratio:.2f} ×",
                   ratio <= _SAME_TIME_RATIO)


def _judge_kinds(kinds: KindRounds, peer: str) -> Iterator[Verdict]:
    for load, rounds in kinds.items():
        plain = kinds.get(Load(PLAIN, load.pipeline), {})
        if load.mode == PLAIN or peer not in rounds or peer not in plain:
            continue
        plain_ratio = _ratio(plain[Holdfast.name], plain[peer])
        verdict = _judge_rate(load_title(load), _SAME_RATIO_SHARE * plain_ratio,
                              rounds[Holdfast.name], rounds[peer], peer)
        is_sound = not any(each.failed for series in plain.values() for each in series)
        yield verdict._replace(
            target=f"{_SAME_RATIO_SHARE:.0%} of plain writes' {plain_ratio:.2f} × {peer}",
            met=verdict.met and is_sound)


def _judge_field(times_ms: FieldTimes) -> Verdict:
    few, many = min(times_ms), max(times_ms)
    ratio = median(times_ms[many]) / median(times_ms[few])
    return Verdict(f"changing one field of {many:,}",
                   f"at most {_SAME_TIME_RATIO} × the time for one of {few:,}", f"{ratio:.2f} ×",
                   ratio <= _SAME_TIME_RATIO)


def _judge_delay(delay: Delay) -> Verdict:
    worst_ms = max(delay.during.read_ms, delay.during.write_ms)
    calm_ms = max(delay.calm.read_ms, delay.calm.write_ms)
    return Verdict(f"{delay.cause}: others' longest wait", f"under {_DELAY_LIMIT_MS} ms",
                   f"{worst_ms:,.1f} ms; {calm_ms:,.1f} ms without it", worst_ms < _DELAY_LIMIT_MS)


def _judge_import(done: Import) -> Verdict:
    return Verdict(f"import of {done.sessions:,} sessions",
                   f"under {_IMPORT_LIMIT_S} s, data whole",
                   f"{done.seconds:,.1f} s, data {'whole' if done.is_whole else 'wrong'}",
                   done.seconds < _IMPORT_LIMIT_S and done.is_whole)


def _judge_round_trip(call: str, pairs: list[Pair]) -> Verdict:
    ratio = median(pair.library_us / pair.bare_us for pair in pairs)
    return Verdict(f"`{call}` over a bare round trip", f"at most {_MOST_CLIENT_RATIO - 1:+.0%}",
                   f"{ratio - 1:+.1%}", ratio <= _MOST_CLIENT_RATIO)


def _judge_fault(fault: Fault, trials: list[Trial], planned: int) -> Verdict:
    limit_ms = _LONGEST_PAUSE_MS[fault]
    subject, target = f"{FAULT_TITLES[fault]}: worst pause", f"{limit_ms} ms"
    if len(trials) < planned:
        return Verdict(subject, target, f"{planned - len(trials)} trials did not finish", False)
    worst_ms = max(trial.pause_ms for trial in trials)
    if fault != Fault.SWITCHOVER:
        return Verdict(subject, target, f"{worst_ms:,.1f} ms", worst_ms <= limit_ms)
    errors = sum(trial.errors for trial in trials)
    return Verdict(subject, f"{target}, no error", f"{worst_ms:,.1f} ms, {errors:,} errors",
                   worst_ms <= limit_ms and not errors)


def _judge_safety(subject: str, wrong: int, checked: int) -> Verdict:
    return Verdict(subject, "0", f"{wrong:,} of {checked:,}", wrong == 0 and checked > 0)


def _judge_recovery(trials: list[Recovery], keys: int) -> Verdict:
    worst_ms = max(trial.recovered_ms for trial in trials)
    is_whole = all(trial.is_whole for trial in trials)
    return Verdict(f"recovery of {keys:,} keys, killed in a checkpoint",
                   f"{_LONGEST_RECOVERY_MS:,} ms, data whole",
                   f"{worst_ms:,.0f} ms, data {'whole' if is_whole else 'wrong'}",
                   worst_ms <= _LONGEST_RECOVERY_MS and is_whole)


def _judge_copies(copies: list[Copy], keys: int) -> Iterator[Verdict]:
    attempts = max(each.attempts for each in copies)
    is_whole = all(each.is_whole for each in copies)
    yield Verdict(f"full copy of {keys:,} keys under load", "1 attempt, data whole",
                  f"{attempts}, data {'whole' if is_whole else 'wrong'}",
                  attempts == 1 and is_whole)

    kept, failed = min(each.share_kept for each in copies), sum(each.failed for each in copies)
    yield Verdict("full copy: throughput kept", f"{_LEAST_SHARE_KEPT:.0%}",
                  f"{kept:.0%}" + (f", {failed:,} errors" if failed else ""),
                  kept >= _LEAST_SHARE_KEPT and not failed)

    receiving_mib = max(each.copying.peak_receiver_mib for each in copies)
    any_mib = max(max(phase.peak_primary_mib, phase.peak_receiver_mib)
                  for each in copies for phase in (each.copying, each.catching_up))
    yield Verdict("full copy: peak memory",
                  f"{_MOST_MEMBER_MIB} MiB; {_MOST_RECEIVING_MIB} MiB while receiving",
                  f"{any_mib:,.0f} MiB; {receiving_mib:,.0f} MiB",
                  any_mib <= _MOST_MEMBER_MIB and receiving_mib <= _MOST_RECEIVING_MIB)


def _judge_busy(busy: Busy) -> Verdict:
    return Verdict(f"elections in {busy.seconds:,.0f} s of load on busy cores", "0",
                   f"{busy.elections:,}", busy.elections == 0 and busy.succeeded > 0)


def judge(results: Results) -> Iterator[Verdict]:
    """Leaves out the targets whose scenario, or whose peer, was not run."""
    for load, rounds in results.rounds.items():
        for peer in rounds.keys() - {Holdfast.name}:
            yield _judge_rate(load_title(load), _LEAST_RATIO[load], rounds[Holdfast.name],
                              rounds[peer], peer)
    for side, least_ratio in _LEAST_VIEW_RATIO.items():
        if side in results.views:
            yield _judge_rate("page views", least_ratio, results.views[Side.HOLDFAST],
                              results.views[side], side_title(side, results))
    if results.end_alls:
        yield _judge_end_all(results.end_alls)
    for call, pairs in results.round_trips.items():
        yield _judge_round_trip(call, pairs)
    if len(results.versions) > 1:
        yield from _judge_kinds(results.kinds, results.peer_name)
    if results.field_times:
        yield _judge_field(results.field_times)
    yield from map(_judge_delay, results.delays)
    if results.imported:
        yield _judge_import(results.imported)
    if results.recoveries:
        yield _judge_recovery(results.recoveries, results.options.keys)
    if results.copies:
        yield from _judge_copies(results.copies, results.options.keys)
    if results.busy:
        yield _judge_busy(results.busy)
    if results.churn:
        yield from churn.verdicts(results.churn)

    ours = {fault: by_name[Holdfast.name] for fault, by_name in results.trials.items()}
    for fault, trials in ours.items():
        yield _judge_fault(fault, trials, results.options.trials)
    if every := [trial for trials in ours.values() for trial in trials]:
        yield _judge_safety("acknowledged writes lost", sum(each.lost_writes for each in every),
                            sum(each.writes for each in every))
        yield _judge_safety("stale reads", sum(each.stale_reads for each in every),
                            sum(each.reads for each in every))
