"""Draws a `Plot` on Matplotlib's axes, for the page and for the PDF files alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from dropedge_lab.report.layouts.plots import Plot
from dropedge_lab.report.table import printable

_DASHES, _MARKERS = ("--", "-", "-.", ":"), "so^D"
_MAX_MARKERS, _MAX_TICKS, _TICK_CHARACTERS = 32, 9, 5
# At one value, the arms stand side by side on this share of the axis, so that every interval shows.
_SPREAD = 0.08


def look(number: int, colours: Sequence[str]) -> dict[str, Any]:
    """How a panel's line with this number is drawn. Lines differ in print without colour too."""
    return {
        "color": colours[number],
        "linestyle": _DASHES[number],
        "marker": _MARKERS[number],
        "fillstyle": "full" if number else "none",
        "markersize": 4.5,
        "linewidth": 1.4,
        "clip_on": False,
    }


def literal(text: str) -> str:
    """Escape a user's text, so that Matplotlib does not read a formula between dollar signs."""
    return printable(text).replace("$", r"\$")


def draw(axes: Axes, plot: Plot, looks: Mapping[str, Mapping[str, Any]]) -> dict[str, Line2D]:
    """Return each arm's line. It sets all that it needs, so the axes can serve again."""
    along, lines = math.log if plot.is_log else float, {}
    spread = _setting_axis(axes, plot) if plot.ticks else _count_axis(axes, plot)
    _score_axis(axes, plot)
    axes.set_xlabel(literal(plot.x_label))
    for index, (name, points) in enumerate(plot.series.items()):
        xs = [along(p.x) + spread * ((index + 0.5) / len(plot.series) - 0.5) for p in points]
        every = None if plot.ticks or len(points) <= _MAX_MARKERS else [-1]
        (lines[name],) = axes.plot(xs, [p.y for p in points], markevery=every, **looks[name])
        if bars := [(x, *p.interval) for x, p in zip(xs, points, strict=True) if p.interval]:
            axes.vlines(*zip(*bars, strict=True), color=looks[name]["color"], linewidth=1)
    return lines


def _setting_axis(axes: Axes, plot: Plot) -> float:
    """Return the room for the arms at one value."""
    texts = {math.log(x) if plot.is_log else x: literal(text) for x, text in plot.ticks.items()}
    spread = _SPREAD * (max(texts) - min(texts) or 1)
    axes.xaxis.set_major_locator(FixedLocator([*texts], _MAX_TICKS))
    axes.xaxis.set_major_formatter(lambda at, _: texts.get(at, ""))
    axes.set_xlim(min(texts) - spread, max(texts) + spread)
    return spread


def _count_axis(axes: Axes, plot: Plot) -> float:
    """Epochs or layers, from 0."""
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(0, max(1, *(p.x for points in plot.series.values() for p in points)))
    return 0


def _score_axis(axes: Axes, plot: Plot) -> None:
    """Scores span a point at least, and errors 1%. The distances by layer start at 0."""
    low, high = plot.span
    if plot.x_label == "layer":
        low, high = 0.0, max(1e-3, high)
    elif plot.is_percentage:
        low, high = min(99.0, low), max(min(99.0, low) + 1, high)
    else:
        high = max(1.01 * low, high)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    power = 0
    if any(len(f"{tick:g}") > _TICK_CHARACTERS for tick in ticks):
        power = math.floor(math.log10(max(map(abs, ticks))))
    axes.set_ylabel(literal(plot.y_label) + f" (×1e{power})" * bool(power))
    axes.set_yticks(ticks, [f"{tick / 10**power:g}" for tick in ticks])
    axes.set_ylim(ticks[0], ticks[-1])
