"""Draws the page's charts with Matplotlib, as inline SVG in the colours of the reader's theme."""

import io
import re
from collections.abc import Mapping
from itertools import count
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dropedge_lab.report.drawing import draw, look
from dropedge_lab.report.layouts.plots import Plot, Point, Slot
from dropedge_lab.report.table import printable

# Matplotlib cannot draw in a variable of style.css, so each has a colour that stands in for it.
_VARIABLES = ("c0", "c1", "c2", "c3", "soft", "rule")
_STAND_INS = {name: f"#00010{number}" for number, name in enumerate(_VARIABLES)}
_FONT_SIZE = 12
_COLOURS = [*_STAND_INS.values()][:4]
_LABEL_CHARACTERS = 28  # What fits beside a chart.
STYLE = {
    "svg.fonttype": "none",
    "font.size": _FONT_SIZE,
    "axes.grid": True,
    "axes.titley": 1,  # Otherwise each chart is measured, to find room for a title.
    "grid.color": _STAND_INS["rule"],
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], _STAND_INS["soft"]),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
}


class Charts:
    """Draws under `STYLE`, and always on the same axes, since new ones cost more than a chart."""

    def __init__(self, slots: Mapping[str, Slot]) -> None:
        self.slots, self._drawn = slots, count()
        self._looks = {name: look(slot.line, _COLOURS) for name, slot in slots.items()}
        self._figure = Figure((320 / 72, 210 / 72), frameon=False)
        self._axes = self._figure.add_axes((0.18, 0.19, 0.78, 0.77), frameon=False)
        self._axes.xaxis.set_label_coords(0.5, -0.15)
        self._axes.yaxis.set_label_coords(-0.17, 0.5)
        self.keys = [self._key(line) for line in range(len(_COLOURS))]

    def chart(self, plot: Plot) -> Markup:
        """A marker describes its point when the pointer is on it."""
        axes = self._axes
        for artist in [*axes.lines, *axes.collections]:
            artist.remove()
        described: dict[str, list[Point]] = {}
        for name, line in draw(axes, plot, self._looks).items():
            if line.get_markevery() is None and plot.series[name][0].about:
                line.set_gid(group := f"arm-{len(described)}")
                described[group] = plot.series[name]
        axes.yaxis.label.set_fontsize(
            _FONT_SIZE * min(1, _LABEL_CHARACTERS / len(axes.get_ylabel()))
        )
        svg = self._svg(self._figure)
        for group, points in described.items():
            for marker, point in zip(svg.findall(f".//*[@id='{group}']//use"), points, strict=True):
                SubElement(marker, "title").text = printable(point.about)
        about = f"{plot.title}: {plot.y_label} by {plot.x_label}"
        return _inline(svg, {"role": "img", "aria-label": printable(about)})

    def _key(self, line: int) -> Markup:
        """A piece of the line, for the legends. They share one drawing, which has ids in it."""
        figure = Figure((34 / 72, 10 / 72), frameon=False)
        figure.add_artist(Line2D([0, 0.5, 1], [0.5] * 3, markevery=[1], **look(line, _COLOURS)))
        return _inline(self._svg(figure), {"id": f"key-{line}"})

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
