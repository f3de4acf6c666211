"""The two plots that overlay the methods: score against depth, and smoothing against layer."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dropedge_lab.figures.canvas import literal, panels, style
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import plots
from dropedge_lab.report.table import wrap

_MARKERS = "so^Dv"
_MAX_COLUMNS = 4
_TITLE_WIDTH = 36
_MAX_MARKERS = 16
# At one depth, the methods stand side by side within this many doublings of it.
_SPREAD = 0.2


def method_plots(sections: Sequence[Section]) -> dict[str, Figure]:
    """The figures `depth` and `smoothing`, each with a panel for every data set and backbone."""
    titles = {
        "depth": "Test score by depth: mean and 95% interval",
        "smoothing": f"{plots.SMOOTHING.capitalize()}, by layer (0 is collapsed)",
    }
    makers = {"depth": plots.depth_plots, "smoothing": plots.smoothing_plots}
    return {name: _figure(sections, makers[name], title) for name, title in titles.items()}


def depth_figure(plot: plots.Plot) -> Figure:
    """One plot on its own, with its legend inside."""
    figure, grid = panels(1, 1, plot.title)
    axes, numbers = grid[0, 0], {name: number for number, name in enumerate(plot.series)}
    _draw(axes, plot, numbers)
    axes.legend(axes.lines, [*map(literal, numbers)], frameon=False, handlelength=3)
    return figure


def _figure(
    sections: Sequence[Section], make: Callable[[Section], list[plots.Plot]], title: str
) -> Figure:
    several = len({section.protocol for section in sections}) > 1
    rows = [
        [(f"{s.name} ({s.split}{f', protocol {s.protocol}' * several})", plot) for plot in make(s)]
        for s in sections
    ]
    found = [panel for row in rows for panel in row]
    # A row for each data set, if each has as many backbones.
    lengths = {len(row) for row in rows if row}
    columns = lengths.pop() if len(lengths) == 1 else 1
    if not 1 < columns <= _MAX_COLUMNS:
        columns = min(len(found), _MAX_COLUMNS) or 1
    figure, grid = panels(math.ceil(len(found) / columns) or 1, columns, title)
    numbers = plots.styles(sections)
    for axes, (data, plot) in zip(grid.flat, found, strict=False):
        lines = wrap(f"{data}: {plot.title}", _TITLE_WIDTH)
        axes.set_title("\n".join(map(literal, lines)), fontsize="medium")
        _draw(axes, plot, numbers)
    for axes in grid.flat[len(found) :]:
        axes.set_axis_off()
    names = [name for name in numbers if any(name in plot.series for _, plot in found)]
    if names:
        handles = [Line2D([], [], **_look(numbers[name])) for name in names]
        place: dict[str, Any] = {"loc": "outside lower center", "ncols": max(columns, 2) + 1}
        figure.legend(handles, [*map(literal, names)], frameon=False, handlelength=3, **place)
    else:
        figure.text(0.5, 0.5, "No finished run has measured this.", ha="center")
    return figure


def _draw(axes: Axes, plot: plots.Plot, numbers: dict[str, int]) -> None:
    by_depth = plot.x_label == "depth"
    for index, (name, points) in enumerate(plot.series.items()):
        shift = 2 ** (_SPREAD * ((index + 0.5) / len(plot.series) - 0.5)) if by_depth else 1
        look, every = _look(numbers[name]), math.ceil(len(points) / _MAX_MARKERS)
        axes.plot([p.x * shift for p in points], [p.y for p in points], markevery=every, **look)
        for point in points:
            if point.interval:
                axes.vlines(point.x * shift, *point.interval, color=look["color"], lw=0.9)
    axes.set(xlabel=plot.x_label, ylabel=literal(plot.y_label))
    if by_depth:
        depths = sorted({point.x for points in plot.series.values() for point in points})
        axes.set_xscale("log")
        axes.set_xticks(depths, [f"{depth:g}" for depth in depths])
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_ylim(bottom=0)


def _look(number: int) -> dict[str, Any]:
    return {**style(number), "marker": _MARKERS[number % len(_MARKERS)], "ms": 3.5, "lw": 1.2}
