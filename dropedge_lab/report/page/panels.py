"""Builds what the page shows besides tables: the charts, and the settings that mattered."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from dropedge_lab.records import ARMS, Curves
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.statistics import mean_interval
from dropedge_lab.report.compare.influence import Influence, influences
from dropedge_lab.report.compare.sections import Line, Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.page.charts import Chart, Point, curve_chart, depth_chart

# A chart has two curves, and each costs one query to MLflow.
MAX_CURVE_CHARTS = 100
CURVE_POINTS = 200


@dataclass(frozen=True)
class Gallery:
    title: str
    caption: str
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Searches:
    """One line's searches, pooled over its depths."""

    title: str
    caption: str
    influences: Sequence[Influence]


def depth_galleries(sections: Sequence[Section], links: Mapping[Row, str]) -> list[Gallery]:
    galleries = []
    for section in sections:
        label, charts = captions.test_score(section), []
        for line in section.lines:
            series = _by_arm(line, lambda row: _mean(row, links[row]))
            points = [point for each in series.values() for point in each]
            if len(points) > 1 or any(point.interval for point in points):
                charts.append(depth_chart(line.name, label, series))
        if charts:
            caption = captions.method(section, statistic="Mean")
            galleries.append(Gallery(captions.title(section, label), caption, charts))
    return galleries


def curve_galleries(sections: Sequence[Section], curves: Curves) -> tuple[list[Gallery], int]:
    """Chart validation curves, each line's best depths first, and count the cells left out."""
    ranked = [_best_first(line) for section in sections for line in section.lines]
    in_turn = (cell for turn in zip_longest(*ranked) for cell in turn if cell)
    chosen = set(islice(in_turn, MAX_CURVE_CHARTS))
    galleries = []
    for section in sections:
        label, charts = captions.score_name(section, "validation"), []
        for line in section.lines:
            for depth in sorted({depth for _, depth in line.rows if (line, depth) in chosen}):
                if chart := _curves(line, depth, label, curves):
                    charts.append(chart)
        if charts:
            title = captions.title(section, label)
            galleries.append(Gallery(title, f"Protocol {section.protocol}.", charts))
    return galleries, sum(map(len, ranked)) - len(chosen)


def searches(sections: Sequence[Section]) -> list[Searches]:
    found = []
    for section in sections:
        for line in section.lines:
            # Both arms try the same hyper-parameters, so pooling them would count each twice.
            arms = ([row for row in line.arm(arm) if row.trials] for arm in reversed(ARMS))
            if rows := next(filter(None, arms), None):
                caption = (
                    f"{captions.plural(sum(len(row.search) for row in rows), 'trial')} of the "
                    f"{cells.ARM_NAMES[rows[0].arm]} arm, at depth "
                    f"{', '.join(str(row.depth) for row in rows)}. Protocol {section.protocol}."
                )
                title = captions.title(section, line.name)
                found.append(Searches(title, caption, influences(row.search for row in rows)))
    return found


def _by_arm(line: Line, point: Callable[[Row], Point]) -> dict[str, list[Point]]:
    series = {arm: [point(row) for row in line.arm(arm) if row.n] for arm in ARMS}
    return {arm: points for arm, points in series.items() if points}


def _mean(row: Row, link: str) -> Point:
    assert row.test_mean is not None
    interval = mean_interval([100 * score for score in row.test_scores.values()])
    about = f"{cells.ARM_NAMES[row.arm]}, depth {row.depth}: {100 * row.test_mean:.1f}"
    if interval:
        about += f" [{interval[0]:.1f}, {interval[1]:.1f}]"
    about += f", n={row.n}" + (f", {row.collapsed} collapsed" if row.collapsed else "")
    return Point(row.depth, 100 * row.test_mean, interval, about, link)


def _best_first(line: Line) -> list[tuple[Line, int]]:
    rows = sorted((row for row in line.rows.values() if row.n), key=lambda r: -(r.val_mean or 0))
    return list(dict.fromkeys((line, row.depth) for row in rows))


def _curves(line: Line, depth: int, label: str, curves: Curves) -> Chart | None:
    """Chart each arm's run on the first seed that both have, whatever it scored."""
    rows = [row for arm in ARMS if (row := line.rows.get((arm, depth))) and row.n]
    seeds = [set(row.test_scores) for row in rows]
    shared = set.intersection(*seeds)
    series, drawn = {}, []
    for row, own in zip(rows, seeds, strict=True):
        run = next(run for run in row.runs if run.seed == min(shared or own))
        curve = sorted((epoch, score) for epoch, score in curves(run) if math.isfinite(score))
        if curve:
            thinned = [*curve[: -1 : math.ceil(len(curve) / CURVE_POINTS)], curve[-1]]
            series[row.arm] = [Point(epoch, 100 * score) for epoch, score in thinned]
            drawn.append(str(run.seed))
    title = f"{line.name}, depth {depth}, seed {' and '.join(dict.fromkeys(drawn))}"
    return curve_chart(title, label, series) if series else None
