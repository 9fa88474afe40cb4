"""The installed man pages and bash completion, which both come from the programs' help."""

import os
import re
import shlex
import shutil

import pytest

from harness import run_program
from harness.installed import Installation


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    yield Installation(directory)
    shutil.rmtree(directory)


def helps(name, *command):
    """That of a program or a command, and those of all the commands below it."""
    yield (text := run_program(name, *command, "--help").stdout)
    for listing in re.findall(r"^Commands:\n(.*?)\n\n", text, re.M | re.S):
        for word in set(re.findall(r"^  (\S+)", listing, re.M)) - {"help"}:
            yield from helps(name, *command, word)


@pytest.mark.parametrize("name", ["holdfast", "holdfast-server"])
def test_the_man_page_says_all_that_the_help_does(installed, name):
    page = installed.run("man", "--warnings=w", name, env={
        "MANPATH": str(installed.prefix / "share/man"), "MANWIDTH": "400", "LC_ALL": "C.UTF-8"})
    assert page.startswith(f"{name.upper()}(1)") and "troff:" not in page
    lines = {" ".join(line.removeprefix("Usage:").split())
             for text in helps(name) for line in text.splitlines()} - {"Commands:", "Options:"}
    page = " ".join(page.split())
    assert len(lines) > 50 and [line for line in lines if line not in page] == []


def test_completion(installed, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    expected = {
        "holdfast fail": "failover failover-mode",
        "holdfast session end": "end end-all",
        "holdfast help session ro": "rotate",
        "holdfast --server db1:7379 --json sess": "session",
        "holdfast --secret-file session sta": "status",
        "holdfast session create --id": "--idle",
        "holdfast get --id": "",
        "holdfast replication ": "async sync",
        "holdfast --timeout ": "",
        "holdfast get k --secret-file f": "file folder",
        "holdfast get f": "",
        "holdfast-server --max-cl": "--max-client-memory --max-clients",
        "holdfast-server --replication ": "async sync",
        "holdfast-server --replication=a": "async",
        "holdfast-server --data f": "folder",
        "holdfast-server --witness --min": "--min-copies",
    }
    script = """
        source /usr/share/bash-completion/bash_completion
        compopt() { :; } # It works only under readline.
        try() {
            COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY=()
            __load_completion "$2"
            $(complete -p "$2" | cut -d ' ' -f 3)
            echo $(printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort -u)
        }
    """ + "\n".join(shlex.join(["try", line, *re.sub("[=:]", r" \g<0> ", line).split(" ")])
                    for line in expected)
    printed = installed.run("bash", "-c", script, cwd=tmp_path, env={
        "PATH": f"{installed.prefix}/bin:{os.environ['PATH']}",
        "XDG_DATA_DIRS": str(installed.prefix / "share")})
    assert dict(zip(expected, printed.splitlines())) == expected
