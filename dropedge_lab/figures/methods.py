"""The plots that overlay the methods: score against a setting, and smoothing against layer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dropedge_lab.figures.canvas import literal, panels, style
from dropedge_lab.report.compare.curves import Curve
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import plots
from dropedge_lab.report.table import wrap

_MARKERS = "so^Dv"
_MAX_COLUMNS = 4
_TITLE_WIDTH = 36
_MAX_MARKERS = 16
# At one value, the methods stand side by side on this share of the axis.
_SPREAD = 0.05


def method_plots(sections: Sequence[Section]) -> dict[str, Figure]:
    """The figures `depth` and `smoothing`, each with a panel for every data set and backbone."""
    titles = {
        "depth": "Test score by depth: mean and 95% interval",
        "smoothing": f"{plots.SMOOTHING.capitalize()}, by layer (0 is collapsed)",
    }
    makers = {"depth": plots.depth_plots, "smoothing": plots.smoothing_plots}
    return {
        name: _figure({each: makers[name](each) for each in sections}, title)
        for name, title in titles.items()
    }


def curve_figure(curves: Sequence[Curve]) -> Figure:
    found = {curve.section: plots.curve_plots(curve) for curve in curves}
    return _figure(found, f"Test score by {curves[0].axis}: mean and 95% interval")


def depth_figure(plot: plots.Plot) -> Figure:
    """One plot on its own, with its legend inside."""
    figure, grid = panels(1, 1, plot.title)
    axes, numbers = grid[0, 0], {name: number for number, name in enumerate(plot.series)}
    _draw(axes, plot, numbers)
    axes.legend(axes.lines, [*map(literal, numbers)], frameon=False, handlelength=3)
    return figure


def _figure(plotted: Mapping[Section, Sequence[plots.Plot]], title: str) -> Figure:
    sections = list(plotted)
    several = len({section.protocol for section in sections}) > 1
    rows = [
        [(f"{s.name} ({s.split}{f', protocol {s.protocol}' * several})", plot) for plot in own]
        for s, own in plotted.items()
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
    along = math.log if plot.is_log else float
    ticks = [*map(along, plot.ticks)]
    spread = _SPREAD * (max(ticks) - min(ticks) or 1) if ticks else 0
    for index, (name, points) in enumerate(plot.series.items()):
        xs = [along(p.x) + spread * ((index + 0.5) / len(plot.series) - 0.5) for p in points]
        look, every = _look(numbers[name]), math.ceil(len(points) / _MAX_MARKERS)
        axes.plot(xs, [point.y for point in points], markevery=every, **look)
        for x, point in zip(xs, points, strict=True):
            if point.interval:
                axes.vlines(x, *point.interval, color=look["color"], lw=0.9)
    axes.set(xlabel=literal(plot.x_label), ylabel=literal(plot.y_label))
    if ticks:
        axes.set_xticks(ticks, [*map(literal, plot.ticks.values())])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_ylim(bottom=0)


def _look(number: int) -> dict[str, Any]:
    return {**style(number), "marker": _MARKERS[number % len(_MARKERS)], "ms": 3.5, "lw": 1.2}
