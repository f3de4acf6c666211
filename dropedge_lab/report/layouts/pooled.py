"""Gains pooled over cells: a table that follows `table=methods` and `table=best`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dropedge_lab.report.aggregate.scale import POINTS
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.table import Group, Table


def pools_in(sections: Iterable[Section], comparisons: Comparisons) -> list[Contrast]:
    """The pools that have a row in these sections."""
    shown = {row for section in sections for row in section.rows}
    return [*{pool: None for side, pool in comparisons.pooled.items() if side.rows[0] in shown}]


def pooled_table(pools: Sequence[Contrast], heading: str, reference: str) -> Table:
    # A column has one unit, so if any pool has several targets, all are shown in points.
    known = [each for each in pools if each.result.gain is not None]
    scale = known[0].result.scale if known else POINTS
    if len({(each.result.scale.metric, each.row.data_hash) for each in known}) > 1:
        scale, pools = POINTS, [replace(each, result=each.result.in_points()) for each in pools]
    rows = [
        [
            each.name,
            str(each.result.cells),
            *(str(n) if each.result.n else "" for n in (each.result.ahead, each.result.n)),
            cells.gain_with_interval(each, each.result.n),
            each.verdict or "",
        ]
        for each in pools
    ]
    caption = (
        f"The mean gain over {reference}, in {captions.gain_unit(scale)}. A cell is a data set,"
        " model and depth. Each one that finished counts once, whether or not it is shown."
    )
    metrics = {row.scale.metric for each in pools for row, _ in each.pairs}
    if scale.metric.is_percentage and not all(metric.is_percentage for metric in metrics):
        caption += f" A fall in an error counts as a percentage of that of {captions.SAME_ANSWER}."
    header = [heading, "Cells", "Ahead in", "Seeds", "Gain [95% CI]", "Verdict"]
    return Table(
        "Gain pooled over cells", caption, header, [Group(rows)], key="pooled"
    ).without_blanks()
