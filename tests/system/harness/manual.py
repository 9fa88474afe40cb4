"""The commands that the docs tell a reader to type."""

import re

from .programs import ROOT


def shell_blocks(page):
    """A page's blocks of shell, in a list for each section's title."""
    sections = re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / page).read_text(), re.M | re.S)
    return {title: re.findall(r"^```sh\n(.*?)^```", body, re.M | re.S) for title, body in sections}
