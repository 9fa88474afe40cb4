"""docs/failures.md names real tests."""

import re

from harness import ROOT


def test_each_failure_names_tests_and_they_exist():
    sources = "".join(path.read_text() for path in (ROOT / "tests/system").glob("test_*.py"))
    existing = set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))
    rows = re.findall(r"^\| (?!failure \|)(.*?) \| .* \|(.*)\|$",
                      (ROOT / "docs/failures.md").read_text(), re.MULTILINE)
    assert rows
    for failure, cell in rows:
        named = set(re.findall(r"`(\w+)`", cell))
        assert named, f"no test covers: {failure}"
        assert not named - existing, f"{failure}: there is no such test"
