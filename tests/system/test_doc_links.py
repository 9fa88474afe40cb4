"""The manual holds together: its links lead somewhere, and the README leads to every page."""

import re

from harness import ROOT

README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/*.md"))


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)}


def links_of(page):
    """The file and the anchor, which may be empty, of each link within the repository."""
    return [((page.parent / path).resolve() if path else page, anchor)
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(page))]


def test_every_link_leads_to_a_file_and_a_heading():
    assert [f"{page.name}: {target.name}#{anchor}"
            for page in [README, *DOCS, *ROOT.glob("examples/*/*.md")]
            for target, anchor in links_of(page)
            if not target.exists() or (anchor and anchor not in anchors_of(target))] == []


def test_the_readme_leads_to_every_page():
    assert DOCS and set(DOCS) <= {target for target, _ in links_of(README)}
