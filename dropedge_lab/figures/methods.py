"""The plots that overlay the methods: score against a setting, and smoothing against layer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dropedge_lab.figures.canvas import COLOURS, GREY, panels
from dropedge_lab.report.compare.curves import Curve
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.drawing import draw, literal, look
from dropedge_lab.report.layouts import plots
from dropedge_lab.report.layouts.plots import Plot, Slot
from dropedge_lab.report.table import wrap

_COLOURS = (GREY, *COLOURS)
_MAX_COLUMNS = 4
_TITLE_WIDTH = 36


def method_plots(sections: Sequence[Section]) -> dict[str, Figure]:
    """The figures `depth` and `smoothing`, each with a panel for every data set and backbone."""
    titles = {
        "depth": "Test score by depth: mean and 95% interval",
        "smoothing": f"{plots.SMOOTHING.capitalize()}, by layer (0 is collapsed)",
    }
    makers = {"depth": plots.depth_plots, "smoothing": plots.smoothing_plots}
    return {
        name: _of_sections({each: makers[name](each) for each in sections}, title)
        for name, title in titles.items()
    }


def curve_figure(curves: Sequence[Curve]) -> Figure:
    found = {curve.section: plots.curve_plots(curve) for curve in curves}
    return _of_sections(found, f"Test score by {curves[0].axis}: mean and 95% interval")


def depth_figure(plot: Plot) -> Figure:
    """One plot on its own. Its first arm is the model alone."""
    return _figure([[replace(plot, title="")]], plots.slots([*plot.series]), plot.title)


def _of_sections(plotted: Mapping[Section, Sequence[Plot]], title: str) -> Figure:
    several = len({section.protocol for section in plotted}) > 1
    rows = []
    for section, own in plotted.items():
        data = f"{section.name} ({section.split}{f', protocol {section.protocol}' * several})"
        rows.append([replace(plot, title=f"{data}: {plot.title}") for plot in own])
    return _figure(rows, plots.slots_of([*plotted]), title)


def _figure(rows: Sequence[Sequence[Plot]], slots: Mapping[str, Slot], title: str) -> Figure:
    """A row for each data set or, if there are many methods, for each plot's panels."""
    parts = [[p] if len(p.ticks) == 1 else p.panels(slots) for row in rows for p in row]
    is_split = any(slot.panel for slot in slots.values())
    rows = parts if any(own[1:] for own in parts) else rows
    found = [panel for row in rows for panel in row]
    lengths = {len(row) for row in rows if row}
    columns = lengths.pop() if len(lengths) == 1 else 1
    if not 1 < columns <= _MAX_COLUMNS:
        columns = min(len(found), _MAX_COLUMNS) or 1
    figure, grid = panels(math.ceil(len(found) / columns) or 1, columns, title)
    looks = {name: look(slot.line, _COLOURS) for name, slot in slots.items()}
    handles: dict[str, Line2D] = {}
    for axes, plot in zip(grid.flat, found, strict=False):
        axes.set_title("\n".join(map(literal, wrap(plot.title, _TITLE_WIDTH))), fontsize="medium")
        if len(plot.ticks) == 1:
            _draw_by_name(axes, plot)
        elif is_split:
            _legend(axes, draw(axes, plot, looks), "upper center", 2, bbox_to_anchor=(0.5, -0.21))
        else:
            handles |= draw(axes, plot, looks)
    for axes in grid.flat[len(found) :]:
        axes.set_axis_off()
    if handles:
        ordered = {name: handles[name] for name in slots if name in handles}
        _legend(figure, ordered, "outside lower center", len(handles))
    if is_split:  # Room for the legends, each nearer to its own panel than to the next.
        figure.set_layout_engine("constrained", hspace=0.08)
        figure.set_figheight(1.2 * figure.get_figheight())
    if not found:
        figure.text(0.5, 0.5, "No finished run has measured this.", ha="center")
    return figure


def _legend(
    owner: Axes | Figure, lines: Mapping[str, Line2D], place: Any, columns: int, **more: Any
) -> None:
    names, style = [*map(literal, lines)], {"frameon": False, "handlelength": 2.6, **more}
    owner.legend([*lines.values()], names, loc=place, ncols=columns, fontsize="small", **style)


def _draw_by_name(axes: Axes, plot: Plot) -> None:
    """With one value of the setting there is no line to follow, so each arm has a row."""
    points = [own[0] for own in plot.series.values()]
    axes.plot([point.y for point in points], range(len(points)), "o", color=COLOURS[0], ms=4.5)
    for row, point in enumerate(points):
        if point.interval:
            axes.hlines(row, *point.interval, color=COLOURS[0], linewidth=1)
    axes.set_yticks(range(len(points)), [*map(literal, plot.series)], fontsize="small")
    label = f"{plot.y_label} at {plot.x_label} {plot.ticks[points[0].x]}"
    axes.set(xlabel=literal(label), ylim=(len(points) - 0.5, -0.5))
