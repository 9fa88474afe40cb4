"""Draws a report's charts. Each has a white ground of its own, so it reads on a dark page too."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import rc_context, ticker  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

_WIDTH = 9
_STYLE = {
    "font.size": 10, "axes.titlesize": 11, "axes.titleweight": "bold", "axes.titlelocation": "left",
    "axes.spines.top": False, "axes.spines.right": False, "grid.color": "#e4e4e4",
    "figure.constrained_layout.use": True, "text.parse_math": False,
    "figure.constrained_layout.h_pad": 0.08, "figure.constrained_layout.w_pad": 0.1,
    "svg.hashsalt": "holdfast",  # The same figures then give the same file.
}


def _colour(title: str) -> str:
    """A hue for each system, and pale for a setup that gives up a protection."""
    is_pale = title.endswith(("async", "lossy", "off"))
    if title.startswith("holdfast"):
        return "#8fc3e8" if is_pale else "#0b62a4"
    if title == "etcd":
        return "#777777"
    return "#f3c08b" if is_pale else "#c8600a"


def _make_logarithmic(axes: Any) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def _throughput(loads: dict[str, dict[str, list[float]]]) -> Figure:
    """Each mode has a row, and each load a scale of its own."""
    rows: dict[str, list[str]] = {}
    for load in loads:
        rows.setdefault(load.split(",")[0], []).append(load)
    heights = [max(len(loads[load]) for load in row) + 1 for row in rows.values()]
    figure = Figure(figsize=(_WIDTH, 0.9 + 0.35 * sum(heights)))
    figure.suptitle("Requests a second. Pale bars answer before a write is on disk or replicated.\n"
                    "Medians, with the lowest and highest round; 50 connections unless stated.",
                    fontsize=10)
    parts = figure.subfigures(len(rows), 1, height_ratios=heights, squeeze=False)[:, 0]
    for part, row in zip(parts, rows.values()):
        for axes, load in zip(part.subplots(1, len(row), sharey=True, squeeze=False)[0], row):
            for title, (lowest, middle, highest) in loads[load].items():
                axes.barh(title, middle, color=_colour(title), ecolor="#222222",
                          xerr=[[middle - lowest], [highest - middle]], error_kw={"lw": 0.8})
                axes.annotate(f"{middle:,.0f}", (highest, title), (4, 0),
                              textcoords="offset points", va="center")
            for title in loads[row[0]].keys() - loads[load].keys():
                axes.annotate("not measured", (0, title), (4, 0), textcoords="offset points",
                              va="center", color="#777777")
            axes.set(title=load, xticks=[],
                     xlim=(0, 1.45 * max(1, *(rates[-1] for rates in loads[load].values()))))
            axes.spines["bottom"].set_visible(False)
            axes.tick_params(length=0)
        axes.invert_yaxis()
    return figure


def _latency(lines: dict[str, list[list[float]]]) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.6))
    figure.supxlabel("durable writes offered a second, in an open loop", fontsize=10)
    panels = figure.subplots(1, 3, sharey=True)
    for column, (axes, name) in enumerate(zip(panels, ["p50", "p99", "p99.9"]), start=1):
        for title, points in lines.items():
            axes.plot([point[0] for point in points], [point[column] for point in points], "o-",
                      color=_colour(title), label=title)
        axes.set(title=name, xlim=(0, None))
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        _make_logarithmic(axes)
        axes.grid()
    panels[0].set_ylabel("milliseconds")
    panels[0].legend(frameon=False)
    return figure


def _failover(lines: dict[str, dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(_WIDTH, 0.6 + 1.4 * len(lines)))
    figure.supxlabel("seconds since the primary was killed", fontsize=10)
    figure.supylabel("one client's writes a second", fontsize=10)
    panels = figure.subplots(len(lines), 1, sharex=True, squeeze=False)[:, 0]
    for axes, (name, line) in zip(panels, lines.items()):
        axes.fill_between(*zip(*line["rates"]), step="post", color=_colour(name), linewidth=0)
        axes.axvline(0, color="#222222", linestyle=":", linewidth=1)
        axes.set(title=f"{name}: a pause of {line['pause_s']:.2f} s", ylim=(0, None))
        axes.margins(x=0)
    return figure


def _overload(lines: dict[str, dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.8))
    goodput, tail, key = figure.subplot_mosaic("GT;KK", height_ratios=[15, 1]).values()
    for title, line in lines.items():
        multiples, rates, p99s_ms = zip(*line["points"])
        goodput.plot(multiples, rates, "o-", color=_colour(title),
                     label=f"{title} (capacity {line['capacity']:,.0f})")
        tail.plot(multiples, p99s_ms, "o-", color=_colour(title))
    goodput.margins(y=0.15)
    goodput.set(title="writes a second that succeed within 1 s", ylim=(0, None))
    goodput.yaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    tail.set(title="p99 of admitted writes, in ms")
    _make_logarithmic(tail)
    for axes in goodput, tail:
        axes.set(xlabel="load offered, as a multiple of its own capacity", xlim=(0, None))
        axes.grid()
    key.legend(*goodput.get_legend_handles_labels(), loc="center", ncols=len(lines), frameon=False,
               fontsize=9)
    key.set_axis_off()
    return figure


def draw(charts: dict[str, Any], directory: Path) -> None:
    painters: dict[str, Callable[[Any], Figure]] = {
        "throughput": _throughput, "latency": _latency, "failover": _failover,
        "overload": _overload}
    with rc_context(_STYLE):
        for name, data in charts.items():
            painters[name](data).savefig(directory / f"{name}.svg", metadata={"Date": None})
