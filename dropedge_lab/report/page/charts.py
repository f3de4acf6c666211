"""Draws the page's charts with Matplotlib, as inline SVG in the colours of the reader's theme."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.layouts.plots import Plot, Point
from dropedge_lab.report.table import printable

# Matplotlib cannot draw in a variable of style.css, so each has a colour that stands in for it.
_VARIABLES = ("c0", "c1", "c2", "c3", "c4", "c5", "c6", "page", "soft", "rule")
_STAND_INS = {name: f"#00010{number}" for number, name in enumerate(_VARIABLES)}
_FONT_SIZE = 12
# What fits beside a chart.
_TICK_CHARACTERS, _LABEL_CHARACTERS = 5, 28
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": _FONT_SIZE,
    "axes.grid": True,
    "axes.titley": 1,  # Otherwise each chart is measured, to find room for a title.
    "grid.color": _STAND_INS["rule"],
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], _STAND_INS["soft"]),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
}
_DASHES, _MARKERS = ("--", "-", "-.", ":"), "so^Dv"
_MAX_MARKERS, _MAX_DEPTH_TICKS = 32, 9
# At one depth, the arms stand side by side on this share of the axis, so that every interval shows.
_SPREAD = 0.1


class Charts:
    """Draws under `STYLE`, and always on the same axes, since new ones cost more than a chart.

    styles: each arm's number, which gives it a colour, a dash and a marker.
    links:  the id of the element that lists a row's runs.
    """

    def __init__(self, styles: Mapping[str, int], links: Mapping[Row, str]) -> None:
        self._styles, self._links, self._drawn = styles, links, count()
        self._figure = Figure((320 / 72, 210 / 72), frameon=False)
        self._axes = self._figure.add_axes((0.18, 0.19, 0.78, 0.77), frameon=False)
        self._axes.xaxis.set_label_coords(0.5, -0.15)
        self._axes.yaxis.set_label_coords(-0.17, 0.5)

    def key(self, arm: str) -> Markup:
        """A piece of the arm's line, for the legend."""
        figure = Figure((34 / 72, 10 / 72), frameon=False)
        figure.add_artist(Line2D([0, 0.5, 1], [0.5] * 3, markevery=[1], **self._look(arm)))
        return _inline(self._svg(figure), {"aria-hidden": "true"})

    def chart(self, plot: Plot) -> Markup:
        """Each marker of a point that has runs describes it, and links to them."""
        axes = self._axes
        linked: dict[str, list[Point]] = {}
        for line in list(axes.lines):
            line.remove()
        places = self._depth_axis(plot) if plot.x_label == "depth" else self._count_axis(plot)
        self._score_axis(plot)
        axes.set_xlabel(plot.x_label)
        for (arm, points), xs in zip(plot.series.items(), places, strict=True):
            look, ys = self._look(arm), [point.y for point in points]
            if bars := _bars(xs, points):
                axes.plot(*zip(*bars, strict=True), color=look["color"], marker="_", clip_on=False)
            (line,) = axes.plot(xs, ys, **look)
            if points[0].row and (plot.x_label == "depth" or len(points) <= _MAX_MARKERS):
                line.set_gid(name := f"arm-{len(linked)}")
                linked[name] = points
            else:
                line.set_markevery([-1])
        svg = self._svg(self._figure)
        for name, points in linked.items():
            for marker, point in zip(svg.findall(f".//*[@id='{name}']//use"), points, strict=True):
                self._link(marker, point)
        about = f"{plot.title}: {plot.y_label} by {plot.x_label}"
        return _inline(svg, {"aria-label": printable(about)})

    def _look(self, arm: str) -> dict[str, Any]:
        number = self._styles[arm]
        colour = _STAND_INS[f"c{number % 7}"]
        return {
            "color": colour,
            "linestyle": _DASHES[number % len(_DASHES)],
            "marker": _MARKERS[number % len(_MARKERS)],
            "markerfacecolor": colour if number else _STAND_INS["page"],
            "clip_on": False,
        }

    def _depth_axis(self, plot: Plot) -> list[list[float]]:
        """Lay out a logarithmic axis, and return the places of each arm's points on it."""
        depths = sorted({point.x for points in plot.series.values() for point in points})
        ticks = [math.log(depth) for depth in depths]
        span, arms = ticks[-1] - ticks[0] or 1, len(plot.series)
        self._axes.xaxis.set_major_locator(FixedLocator(ticks, _MAX_DEPTH_TICKS))
        self._axes.xaxis.set_major_formatter(lambda at, _: f"{math.exp(at):.0f}")
        self._axes.set_xlim(ticks[0] - _SPREAD * span, ticks[-1] + _SPREAD * span)
        return [
            [math.log(point.x) + _SPREAD * span * ((index + 0.5) / arms - 0.5) for point in points]
            for index, points in enumerate(plot.series.values())
        ]

    def _count_axis(self, plot: Plot) -> list[list[float]]:
        """The same for a count from 0, of epochs or of layers."""
        places = [[point.x for point in points] for points in plot.series.values()]
        self._axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        self._axes.xaxis.set_major_formatter("{x:g}")
        self._axes.set_xlim(0, max(1, *map(max, places)))
        return places

    def _score_axis(self, plot: Plot) -> None:
        """Scores span a point at least, and errors 1%. The distances by layer start at 0."""
        points = [point for each in plot.series.values() for point in each]
        values = [y for point in points for y in (point.y, *(point.interval or ()))]
        if plot.x_label == "layer":
            low, high = 0.0, max(1e-3, *values)
        elif plot.is_percentage:
            low, high = min(99.0, *values), max(min(99.0, *values) + 1, *values)
        else:
            low, high = min(values), max(1.01 * min(values), *values)
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        label, power = printable(plot.y_label), 0
        if any(len(f"{tick:g}") > _TICK_CHARACTERS for tick in ticks):
            power = math.floor(math.log10(max(map(abs, ticks))))
            label += f" (×1e{power})" * bool(power)
        size = _FONT_SIZE * min(1, _LABEL_CHARACTERS / len(label))
        self._axes.set_ylabel(label, fontsize=size)
        self._axes.set_yticks(ticks, [f"{tick / 10**power:g}" for tick in ticks])
        self._axes.set_ylim(ticks[0], ticks[-1])

    def _svg(self, figure: Figure) -> Element:
        """The figure as a tree with no namespaces, which HTML does without."""
        file = io.StringIO()
        # The salt keeps the markers' ids apart from those of other charts.
        with rc_context({"svg.hashsalt": str(next(self._drawn))}):
            figure.savefig(file, format="svg")
        svg = ElementTree.fromstring(file.getvalue())
        for element in svg.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        return svg

    def _link(self, marker: Element, point: Point) -> None:
        assert point.row
        SubElement(marker, "title").text = printable(point.about)
        SubElement(marker, "use", marker.attrib)
        marker.tag, marker.attrib = "a", {"href": f"#{self._links[point.row]}"}


def _bars(xs: Sequence[float], points: Sequence[Point]) -> list[tuple[float, float]]:
    """One line through the ends of every interval, with a gap after each."""
    pairs = zip(xs, points, strict=True)
    return [(x, y) for x, point in pairs if point.interval for y in (*point.interval, math.nan)]


def _inline(svg: Element, attributes: Mapping[str, str]) -> Markup:
    """The drawing alone, which takes its size, font and colours from the page."""
    drawing = Element("svg", {"viewBox": svg.attrib["viewBox"], **attributes})
    drawing.extend(svg.findall("g"))
    for group in drawing.iter("g"):
        group.attrib.pop("id", None)  # Every chart has the same ones.
    for element in drawing.iterfind(".//*[@style]"):
        element.attrib.pop("clip-path", None)
        style = re.sub(r"font-family: [^;]*;? ?", "", element.attrib["style"])
        element.set(
            "style", re.sub(r"#00010(\d)", lambda n: f"var(--{_VARIABLES[int(n[1])]})", style)
        )
    return Markup(re.sub(r"\n *", "", ElementTree.tostring(drawing, encoding="unicode")))
