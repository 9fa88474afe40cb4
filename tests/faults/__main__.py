"""The command line of scripts/faults."""

import argparse
import functools
import secrets
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from .catalogue import CATALOGUE
from .history import Outcome
from .plan import faults_for
from .runner import Run, Settings

PROBLEMS_SHOWN = 3
INTERRUPTED = 130


def _bounded(least, most):
    def number(text):
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {most}")
        return int(text)

    return number


def _fault_names(text):
    names = tuple(name.strip().lower() for name in text.split(","))
    if unknown := [name for name in names if name not in CATALOGUE]:
        raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(CATALOGUE)}")
    return names


def _parse_settings():
    parser = argparse.ArgumentParser(
        "scripts/faults", allow_abbrev=False,
        description="Injects faults into a real group under load, and checks what clients saw.",
        epilog="Put --sanitize first to run under the sanitizers. The exit status is 0 if every "
               "promise was kept, 1 if not, and 2 on wrong usage.")
    parser.add_argument("--faults", type=_bounded(1, 10_000), default=50, metavar="N",
                        help="how many (50)")
    parser.add_argument("--mode", choices=["sync", "async"], default="sync", type=str.lower,
                        help="of replication (sync)")
    parser.add_argument("--size", type=_bounded(1, 7), default=3, metavar="N", help="members (3)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1 << 32), metavar="N",
                        help="decides the faults (a random one)")
    parser.add_argument("--max-lag-ms", type=_bounded(10, 60_000), default=1000, metavar="N",
                        help="the members' --max-lag (1000)")
    parser.add_argument("--only", type=_fault_names, default=(), metavar="FAULT,...",
                        help=f"some of: {', '.join(CATALOGUE)}")
    parser.add_argument("--judge-as-sync", action="store_true",
                        help="hold async mode to sync mode's promises, which it should fail")
    settings = Settings(**vars(parser.parse_args()))
    if not faults_for(settings):
        parser.error(f"a group of {settings.size} is too small for each of those faults")
    return settings


def _report(settings, findings, took_s):
    outcomes, losses = findings.outcomes, findings.losses
    kinds = ", ".join(f"{count} {name}" for name, count in findings.faults.most_common())
    print(f"""
{settings.mode} mode, {settings.size} members, seed {settings.seed}, {took_s:.0f} s
faults      {findings.faults.total()}: {kinds}
group       {findings.epochs} epochs, {findings.full_copies} full copies, \
{findings.repairs} repairs, {findings.bytes_taken_back} unsynced bytes taken back
recovery    at most {findings.longest_recovery_s:.1f} s from the end of a fault until the group \
was whole and every client served
operations  {outcomes[Outcome.DONE]} done, {outcomes[Outcome.NOT_APPLIED]} not applied, \
{outcomes[Outcome.UNKNOWN]} unknown; {findings.retries} sent again
checked     the histories of {findings.keys_checked} keys""")
    if losses:
        print(f"lost        {sum(len(loss.writes) for loss in losses)} ledger writes in "
              f"{len(losses)} failovers; the longest window was "
              f"{max(loss.window_s for loss in losses) * 1000:.0f} ms, with a --max-lag of "
              f"{settings.max_lag_ms} ms")


def _report_problems(problems, directory):
    (directory / "problems.txt").write_text("\n\n".join(problems) + "\n")
    # The first is often the cause of the others. Of those, the shortest are the easiest to read.
    for problem in [problems[0], *sorted(problems[1:], key=len)][:PROBLEMS_SHOWN]:
        print(f"\n{problem}")
    print(f"\nFAILED. All {len(problems)} of the problems, the history, the faults and the "
          f"members' logs and files are in {directory}")


def main():
    settings = _parse_settings()
    sys.setswitchinterval(0.001)  # The relays are threads too, and carry the heartbeats.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = Path(tempfile.mkdtemp(prefix="holdfast-faults-"))
    print(f"Seed {settings.seed}. A * marks the primary.", flush=True)
    started_at = time.monotonic()
    try:
        findings = Run(settings, directory, functools.partial(print, flush=True)).perform()
    except KeyboardInterrupt:
        shutil.rmtree(directory)
        return INTERRUPTED
    _report(settings, findings, time.monotonic() - started_at)
    if findings.problems:
        _report_problems(findings.problems, directory)
        return 1
    shutil.rmtree(directory)
    print("\nPASSED")
    return 0


sys.exit(main())
