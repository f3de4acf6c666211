"""Computes the pixel positions of a line chart's ticks and points. `parts.html` draws them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dropedge_lab.report.layouts.plots import Plot, Point

WIDTH, HEIGHT = 320, 210
LEFT, RIGHT, TOP, BOTTOM = 46, 308, 8, 172
_MAX_TICKS = 8
_MAX_MARKS = 32


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    """A chart in pixels. `series` has each arm's points; `marks` puts a marker on every one."""

    title: str
    x_label: str
    y_label: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    series: dict[str, list[Point]]
    marks: bool


def depth_chart(plot: Plot) -> Chart:
    """Chart scores against log depth, with the arms offset so that every interval shows."""
    series, gap = plot.series, min(7, 24 / len(plot.series))
    depths = sorted({point.x for points in series.values() for point in points})
    scale = _scale(math.log(depths[0]), math.log(depths[-1]), LEFT + 18, RIGHT - 18)
    ticks: list[Tick] = []
    for depth in depths:
        at = scale(math.log(depth))
        if not ticks or at - ticks[-1].at >= (RIGHT - LEFT) / _MAX_TICKS * 0.7:
            ticks.append(Tick(at, f"{depth:g}"))
    placed = {
        arm: [
            p._replace(x=scale(math.log(p.x)) + gap * (i - (len(series) - 1) / 2)) for p in points
        ]
        for i, (arm, points) in enumerate(series.items())
    }
    return Chart(plot.title, plot.x_label, plot.y_label, ticks, *_vertical(placed), marks=True)


def line_chart(plot: Plot, *, percent: bool) -> Chart:
    """Chart a count from 0, such as epochs or layers. Only points that have runs are marked."""
    series = plot.series
    last = max(1, *(point.x for points in series.values() for point in points))
    scale = _scale(0, last, LEFT, RIGHT)
    step = max(1, _step(last))
    ticks = [Tick(scale(i * step), f"{i * step:g}") for i in range(int(last / step) + 1)]
    placed = {arm: [p._replace(x=scale(p.x)) for p in points] for arm, points in series.items()}
    marks = last <= _MAX_MARKS and all(point.row for each in series.values() for point in each)
    return Chart(plot.title, plot.x_label, plot.y_label, ticks, *_vertical(placed, percent), marks)


def _vertical(
    series: dict[str, list[Point]], percent: bool = True
) -> tuple[list[Tick], dict[str, list[Point]]]:
    """Place values on a y axis with round ticks.

    Percentages are cut off at 0 and 100. Any other axis starts at 0.
    """
    points = [point for each in series.values() for point in each]
    values = [y for point in points for y in (point.y, *(point.interval or ()))]
    values = [*map(_percentage, values)] if percent else [0.0, *values]
    step = _step(max(1.0 if percent else 1e-3, max(values) - min(values)))
    first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
    scale = _scale(first * step, last * step, BOTTOM, TOP)

    def place(point: Point) -> Point:
        ends = [scale(_percentage(end)) for end in point.interval or ()]
        return point._replace(y=scale(point.y), interval=(ends[0], ends[1]) if ends else None)

    ticks = [Tick(scale(i * step), f"{i * step:g}") for i in range(first, last + 1)]
    return ticks, {arm: list(map(place, each)) for arm, each in series.items()}


def _percentage(value: float) -> float:
    return min(100.0, max(0.0, value))


def _step(span: float) -> float:
    """1, 2 or 5 times a power of ten, so that at most six steps cover the span."""
    power = 10.0 ** math.floor(math.log10(span / 6))
    return next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= span)


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    if low == high:
        return lambda _: (start + end) / 2
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)
