"""Builds what the page shows besides tables: the charts, and the settings that mattered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from dropedge_lab.records import Curves
from dropedge_lab.report.compare.influence import Influence, influences
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, plots
from dropedge_lab.report.layouts.plots import Plot, Point

# A chart has a curve for each arm, and each costs one query to MLflow.
MAX_CURVE_CHARTS = 100
CURVE_POINTS = 200


@dataclass(frozen=True)
class Gallery:
    title: str
    caption: str
    charts: Sequence[Plot]

    @property
    def arms(self) -> set[str]:
        return {name for chart in self.charts for name in chart.series}


@dataclass(frozen=True)
class Searches:
    """One line's searches, pooled over its depths."""

    title: str
    caption: str
    influences: Sequence[Influence]


def depth_galleries(sections: Sequence[Section]) -> list[Gallery]:
    galleries = []
    for section in sections:
        charts = []
        for plot in plots.depth_plots(section):
            points = [point for each in plot.series.values() for point in each]
            if len(points) > 1 or any(point.interval for point in points):
                charts.append(plot)
        if charts:
            title = captions.title(section, captions.test_score(section))
            galleries.append(Gallery(title, captions.method(section, statistic="Mean"), charts))
    return galleries


def smoothing_galleries(sections: Sequence[Section]) -> list[Gallery]:
    galleries = []
    for section in sections:
        if charts := plots.smoothing_plots(section):
            title = captions.title(section, plots.SMOOTHING)
            galleries.append(Gallery(title, captions.method(section, statistic="Mean"), charts))
    return galleries


def curve_galleries(sections: Sequence[Section], curves: Curves) -> tuple[list[Gallery], int]:
    """Chart validation curves, each model's best depths first, and count the cells left out."""
    families = {section: dict(section.by_label()) for section in sections}
    ranked = [_best_first(family) for each in families.values() for family in each.values()]
    in_turn = (cell for turn in zip_longest(*ranked) for cell in turn if cell)
    chosen = set(islice(in_turn, MAX_CURVE_CHARTS))
    galleries = []
    for section in sections:
        charts = [
            chart
            for label, family in families[section].items()
            for depth in family.depths
            if (family, depth) in chosen and (chart := _curves(family, label, depth, curves))
        ]
        if charts:
            title = captions.title(section, captions.score_name(section, "validation"))
            galleries.append(Gallery(title, f"Protocol {section.protocol}.", charts))
    return galleries, sum(map(len, ranked)) - len(chosen)


def searches(sections: Sequence[Section]) -> list[Searches]:
    found = {}
    for section in sections:
        for line in section.lines:
            # Both arms try the same hyper-parameters, so pooling them would count each twice.
            arms = ([row for row in arm if row.trials] for arm in (line.treated, line.originals))
            if rows := next(filter(None, arms), None):
                caption = (
                    f"{captions.plural(sum(len(row.search) for row in rows), 'trial')} of the "
                    f"{rows[0].method_name} arm, at depth "
                    f"{', '.join(str(row.depth) for row in rows)}. Protocol {section.protocol}."
                )
                title = captions.title(section, line.label if rows[0].is_original else line.name)
                each = (part.search for row in rows for part in row.parts or [row])
                found[rows[0]] = Searches(title, caption, influences(each))
    return list(found.values())


def _best_first(family: Section) -> list[tuple[Section, int]]:
    rows = sorted(
        (row for row in family.rows if row.test_scores),
        key=lambda row: -row.val_scale.metric.sign * (row.val_mean or 0),
    )
    return list(dict.fromkeys((family, row.depth) for row in rows))


def _curves(family: Section, label: str, depth: int, curves: Curves) -> Plot | None:
    """Chart each arm's run on the first seed that all have, whatever it scored."""
    arms = plots.arms(family)
    rows = {name: row for name in arms for row in arms[name] if row.depth == depth}
    shared = set.intersection(*(set(row.test_scores) for row in rows.values()))
    series, drawn, scale = {}, [], family.val_scale
    for name, row in rows.items():
        run = next(run for run in row.runs if run.seed == min(shared or row.test_scores))
        as_trained = replace(run, metric=row.val_metric)
        curve = sorted(
            (epoch, score) for epoch, score in curves(as_trained) if math.isfinite(score)
        )
        if curve:
            thinned = [*curve[: -1 : math.ceil(len(curve) / CURVE_POINTS)], curve[-1]]
            series[name] = [Point(epoch, scale.factor * score) for epoch, score in thinned]
            drawn.append(str(run.seed))
    title = f"{label}, depth {depth}, seed {' and '.join(dict.fromkeys(drawn))}"
    y_label = captions.score_name(family, "validation")
    return Plot(title, "epoch", y_label, series, scale.metric.is_percentage) if series else None
