"""Builds what the page shows besides tables: the charts, and the settings that mattered."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from dropedge_lab.records import Curves
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.answer.findings import place_names
from dropedge_lab.report.compare.curves import Curve
from dropedge_lab.report.compare.influence import Influence, influences, is_random
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, plots
from dropedge_lab.report.layouts.plots import Plot, Point

# A chart has a curve for each arm, and each costs one query to MLflow.
MAX_CURVE_CHARTS = 100
CURVE_POINTS = 200


@dataclass(frozen=True)
class Searches:
    """One line's searches, pooled over its depths."""

    title: str
    caption: str
    influences: Sequence[Influence]


def score_plots(curves: Sequence[Curve]) -> list[Plot]:
    """Those with a line to follow. A single value is no more than its table says."""
    plotted = _placed({curve.section: plots.curve_plots(curve) for curve in curves})
    return [plot for plot in plotted if any(points[1:] for points in plot.series.values())]


def smoothing_plots(sections: Sequence[Section]) -> list[Plot]:
    return _placed({section: plots.smoothing_plots(section) for section in sections})


def validation_plots(sections: Sequence[Section], curves: Curves) -> tuple[list[Plot], int]:
    """Each model's best depths first, and the number of cells that are left out."""
    families = {section: dict(section.by_label()) for section in sections}
    ranked = [_best_first(family) for each in families.values() for family in each.values()]
    in_turn = (cell for turn in zip_longest(*ranked) for cell in turn if cell)
    panels = 1 + max((slot.panel for slot in plots.slots_of(sections).values()), default=0)
    chosen = set(islice(in_turn, math.ceil(MAX_CURVE_CHARTS / panels)))
    found = {
        section: [
            chart
            for label, family in families[section].items()
            for depth in family.depths
            if (family, depth) in chosen and (chart := _curves(family, label, depth, curves))
        ]
        for section in sections
    }
    return _placed(found), sum(map(len, ranked)) - len(chosen)


def searches(sections: Sequence[Section]) -> list[Searches]:
    """Those that were random, and have enough trials."""
    found = {}
    for section in sections:
        for line in section.lines:
            # Both arms try the same hyper-parameters, so pooling them would count each twice.
            arms = (_random_searches(arm) for arm in (line.treated, line.originals))
            parts = next(filter(None, arms), [])
            if measured := influences(part.search for part in parts):
                caption = (
                    f"{captions.plural(sum(len(part.search) for part in parts), 'trial')} of"
                    f" {line.full_name(parts[0])}, at depth"
                    f" {', '.join(dict.fromkeys(str(part.depth) for part in parts))}."
                )
                title = captions.title(section, line.label if parts[0].is_original else line.name)
                found[parts[0]] = Searches(title, caption, measured)
    return list(found.values())


def _random_searches(rows: Sequence[Row]) -> list[Row]:
    return [p for row in rows for p in row.parts or [row] if p.trials and is_random(p.search)]


def _placed(plotted: Mapping[Section, Sequence[Plot]]) -> list[Plot]:
    """With the data set in each title."""
    places = place_names([*plotted])
    return [replace(p, title=f"{places[s]}: {p.title}") for s, own in plotted.items() for p in own]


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
