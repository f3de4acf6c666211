"""The numbers of the plots that overlay a backbone's methods. `drawing.py` draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.comparisons import score_interval
from dropedge_lab.report.compare.curves import DEPTH, Curve
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells

SMOOTHING = "mean cosine distance between neighbours"
# Values that span this ratio are spaced by their logarithm.
_WIDE = 16
# More lines than these and the model alone cannot be told apart.
METHODS_IN_PANEL = 3


class Point(NamedTuple):
    """A point with its 95% interval, if any. `about` describes it."""

    x: float
    y: float
    interval: tuple[float, float] | None = None
    about: str = ""


class Slot(NamedTuple):
    """An arm's panel, and its line's number in that. The model alone is line 0 of every panel."""

    panel: int
    line: int


@dataclass(frozen=True)
class Plot:
    """One backbone on one data set. `series` has the points of each arm, under its name.

    is_percentage: whether y is in percent.
    ticks: if x is a setting, the text of each of its values. `is_log` spaces them by ratio.
    whole: if it is one panel of a plot with many arms, that plot.
    """

    title: str
    x_label: str
    y_label: str
    series: dict[str, list[Point]]
    is_percentage: bool = False
    ticks: Mapping[float, str] = field(default_factory=dict)
    is_log: bool = False
    whole: "Plot | None" = None

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and highest y. The panels of one plot share theirs."""
        points = (point for each in (self.whole or self).series.values() for point in each)
        values = [y for point in points for y in (point.y, *(point.interval or ()))]
        return min(values), max(values)

    def panels(self, slots: Mapping[str, Slot]) -> list["Plot"]:
        """A few methods at a time, each time beside the model alone."""
        numbers = sorted({slots[name].panel for name in self.series if slots[name].line}) or [0]
        parts = (
            {k: v for k, v in self.series.items() if slots[k].panel == number or not slots[k].line}
            for number in numbers
        )
        return [replace(self, series=series, whole=self) for series in parts]


def arms(family: Section) -> dict[str, list[Row]]:
    """The finished rows of lines that share an original arm, under each arm's name."""
    found: dict[str, list[Row]] = {}
    for line, _, row in family.shown():
        if row.test_scores:
            found.setdefault(cells.variant_name(line, row), []).append(row)
    return dict(sorted(found.items(), key=lambda item: not item[1][0].is_original))


def slots_of(sections: Sequence[Section]) -> dict[str, Slot]:
    """Each arm's, so that it looks the same in every plot."""
    names = [name for each in sections for _, family in each.by_label() for name in arms(family)]
    return slots([*dict.fromkeys([*map(cells.original, sections[:1]), *names])])


def slots(names: Sequence[str]) -> dict[str, Slot]:
    """The first name is that of the model alone. The others fill the panels evenly."""
    methods = max(len(names) - 1, 1)
    size = math.ceil(methods / math.ceil(methods / METHODS_IN_PANEL))
    places = [Slot(0, 0), *(Slot(index // size, index % size + 1) for index in range(methods))]
    return dict(zip(names, places, strict=False))


def depth_plots(section: Section) -> list[Plot]:
    """Mean test score against depth."""
    return curve_plots(Curve(DEPTH, section, [section]))


def curve_plots(curve: Curve) -> list[Plot]:
    """Mean test score against the curve's setting. Values that are no numbers are evenly spaced."""
    section, values = curve.section, curve.section.depths
    is_numeric = not any(isinstance(value, str) for value in values)
    xs = dict(zip(values, values if is_numeric else range(len(values)), strict=True))
    ticks = {x: curve.tick(value) for value, x in xs.items()}
    is_log = curve.along == DEPTH or (is_numeric and 0 < _WIDE * values[0] <= values[-1])
    plots = []
    for label, family in section.by_label():
        series: dict[str, dict[float, Point]] = {name: {} for name in arms(family)}
        for line in family.lines:
            for (_, value), row in line.rows.items():
                if row.test_scores:
                    name, x = cells.variant_name(line, row), xs[value]
                    series[name][x] = score_point(name, row, x, f"{curve.axis} {ticks[x]}")
        if series:
            points = {name: [own[x] for x in sorted(own)] for name, own in series.items()}
            labels = label + _mishaps(family), curve.axis, captions.test_score(section)
            plots.append(Plot(*labels, points, section.scale.metric.is_percentage, ticks, is_log))
    return plots


def smoothing_plots(section: Section) -> list[Plot]:
    """Smoothing against layer, at the greatest of the depths that most arms measured."""
    plots = []
    for label, family in section.by_label():
        by_depth: dict[int, dict[str, list[Point]]] = {}
        for name, rows in arms(family).items():
            for row in rows:
                if points := _layers(name, row):
                    by_depth.setdefault(row.depth, {})[name] = points
        if by_depth:
            depth = max(by_depth, key=lambda each: (len(by_depth[each]), each))
            plots.append(
                Plot(
                    f"{label}, depth {depth}{_mishaps(family)}",
                    "layer",
                    "cosine distance",
                    by_depth[depth],
                )
            )
    return plots


def score_point(name: str, row: Row, x: float, where: str) -> Point:
    scale, score, ends = row.scale, row.test_mean or 0, score_interval(row)
    about = f"{name}, {where}: {scale.text(score)}"
    if ends:
        about += f" [{scale.text(ends[0])}, {scale.text(ends[1])}]"
    interval = (scale.factor * ends[0], scale.factor * ends[1]) if ends else None
    about += f", n={row.n}" + (f", {row.collapsed} collapsed" if row.collapsed else "")
    about += cells.mishaps([row])
    return Point(x, scale.factor * score, interval, about)


def _mishaps(family: Section) -> str:
    """For a title: the runs that failed, which no point holds, and those that diverged."""
    found: dict[str, list[Row]] = {}
    for line, _, row in family.shown():
        if cells.mishaps([row]):
            found.setdefault(cells.variant_name(line, row), []).append(row)
    parts = [
        f"{name} at depth {captions.in_words([str(r.depth) for r in rows])}{cells.mishaps(rows)}"
        for name, rows in found.items()
    ]
    return f" ({captions.first_few(parts)})" if parts else ""


def _layers(name: str, row: Row) -> list[Point]:
    """Each layer's mean over the seeds that gave it a finite value."""
    layers: dict[int, list[float]] = {}
    for run in row.runs:
        for layer, value in enumerate(run.smoothing, 1):
            if math.isfinite(value):
                layers.setdefault(layer, []).append(value)
    return [
        Point(layer, fmean(values), None, f"{name}, layer {layer}: {fmean(values):.3g}")
        for layer, values in sorted(layers.items())
    ]
