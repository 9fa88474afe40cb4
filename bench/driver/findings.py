"""What every scenario reports in: verdicts, and tables in Markdown. No I/O."""

from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

MIB = 2**20


class Verdict(NamedTuple):
    subject: str
    target: str
    measured: str
    met: bool


def table(header: list[str], rows: list[list[str]], text_columns: int) -> str:
    """The columns after the first `text_columns` hold numbers."""
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def spread_cells(values: list[float], digits: int) -> list[str]:
    """The median, and the middle half."""
    ordered, quarter = sorted(values), len(values) // 4
    return [f"{median(values):.{digits}f}",
            f"{ordered[quarter]:.{digits}f} to {ordered[-1 - quarter]:.{digits}f}"]


@dataclass
class Report:
    headings: list[str]
    verdicts: list[Verdict]
    sections: list[str]
    remarks: list[str]

    def markdown(self) -> str:
        parts = [*self.headings]
        if rows := [[*each[:3], "met" if each.met else "**missed**"] for each in self.verdicts]:
            parts.append(table(["figure", "target", "holdfast", "verdict"], rows, 4))
        parts += [*self.sections, "\n".join(f"- {remark}" for remark in self.remarks)]
        return "\n\n".join(filter(None, parts))
