"""`holdfast status` for people, and --watch."""

import contextlib
import json
import os
import pty
import subprocess

from harness import program, wait_until


@contextlib.contextmanager
def watching(group, *flags, **options):
    with subprocess.Popen([program("holdfast"), "--server", group.addresses, "--timeout", "2s",
                           "status", "--watch", *flags], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_verdict_comes_first_and_the_table_names_who_is_down(group):
    def lines():
        return group.tool("status").stdout.splitlines()

    primary, (lost, other) = group.primary(), group.secondaries()
    wait_until(lambda: lines()[0] == "OK: the group can survive a failure", "all is well")
    lost.kill()
    printed = lines()  # At once: a script that stops members in turn goes by this.
    assert printed[0].startswith("AT RISK: ")
    assert printed[2].startswith(f"advice       member {lost.id} is down")
    header, *rows = printed[4:8]
    at = header.index("ROLE")
    assert {row.split()[0]: row[at:].split()[0] for row in rows} == {
        primary.id: "primary", other.id: "secondary", lost.id: "down"}
    other.kill()
    wait_until(lambda: lines()[0] == "DOWN: there is no primary", "status sees the outage")


def test_watch_goes_on_through_an_outage(lone):
    with watching(lone, "--json", stdout=subprocess.PIPE) as process:
        reports = map(json.loads, process.stdout)
        assert next(reports)["primary"] == "a"
        lone["a"].kill()
        assert "unavailable" in next(each for each in reports if not each["primary"])["error"]
        lone.start()
        assert next(each for each in reports if each["primary"])["epoch"] > 1


def test_watch_redraws_a_terminal_in_colour(lone):
    ours, theirs = pty.openpty()
    with open(ours) as screen, open(theirs, "w") as terminal, watching(
            lone, stdout=terminal, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""}):
        assert screen.readline().startswith("\033[H\033[J20")
        assert screen.readline().startswith("\033[1;33mAT RISK: ")
