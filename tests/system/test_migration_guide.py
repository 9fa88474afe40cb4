"""The snippets of docs/migration.md are lines that the tests of the stacks run."""

import re
import textwrap

import test_stacks
import test_stacks_sentinel
from harness import ROOT
from harness.stacks import STACKS

GUIDE = (ROOT / "docs/migration.md").read_text()
# Each follows a link to its file, with no other such link or block between them.
SNIPPETS = re.findall(
    r"\]\(\.\./tests/system/stacks/([^)]+)\)(?:(?!\]\(\.\./tests|```).)*```\w+\n(.*?)```", GUIDE,
    re.DOTALL)


def test_each_snippet_is_a_run_of_whole_lines_of_its_file():
    assert len(SNIPPETS) * 2 == GUIDE.count("```"), "a block has no link to its file"
    for setup, snippet in SNIPPETS:
        lines = (STACKS / setup).read_text().splitlines(keepends=True)
        runs = [textwrap.dedent("".join(lines[start:start + snippet.count("\n")]))
                for start in range(len(lines))]
        assert snippet in runs, f"{setup} does not have:\n{snippet}"


def test_each_tested_stack_has_a_snippet_and_no_other():
    tested = {*test_stacks.SESSIONS, *test_stacks.LIMITERS, *test_stacks_sentinel.SETUPS}
    assert {setup for setup, _ in SNIPPETS} == tested
