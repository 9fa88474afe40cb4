"""What every scenario reports in: verdicts, tables in Markdown, and the data of charts. No I/O."""

import json
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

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
    headings: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    charts: dict[str, Any] = field(default_factory=dict)  # By the name of the chart's file.
    is_complete: bool = True  # Whether everything could be measured.

    @staticmethod
    def from_saved(text: str) -> "Report":
        """Raises ValueError unless `text` is what --json saves."""
        try:
            report = Report(**json.loads(text)["report"])
            report.verdicts = [Verdict(*each) for each in report.verdicts]
        except (KeyError, TypeError):
            raise ValueError("it holds no report") from None
        return report

    def add(self, other: "Report") -> None:
        """Where both have a chart, the other's is kept."""
        self.headings += [each for each in other.headings if each not in self.headings]
        self.verdicts += other.verdicts
        self.sections += other.sections
        self.remarks += other.remarks
        self.charts |= other.charts
        self.is_complete &= other.is_complete

    def markdown(self) -> str:
        parts = [*self.headings]
        if rows := [[*each[:3], "met" if each.met else "**missed**"] for each in self.verdicts]:
            parts.append(table(["figure", "target", "holdfast", "verdict"], rows, 4))
        parts += [*self.sections, "\n".join(f"- {remark}" for remark in self.remarks)]
        return "\n\n".join(filter(None, parts))
