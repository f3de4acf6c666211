"""`baseline=`: a table of each other model's difference from the baseline."""

from collections.abc import Callable, Mapping
from typing import Any

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.table import Group, Table


def baseline_table(
    section: Section,
    baseline: str,
    contrasts: Mapping[Row, Contrast],
    *,
    best: bool,
    tick: Callable[[Any], str] | None = None,
) -> Table:
    """Each model minus the baseline, at the same depth or the `best`. `tick` names the columns."""
    n = captions.seeds_stated(section)
    columns = [*map(tick, section.depths)] if tick else ["Difference"]
    gaps: dict[tuple[str, str], dict[str, str]] = {}
    for line, value, row in section.shown():
        if each := contrasts.get(row):
            text = f"{cells.gain_with_interval(each, n)} {each.verdict or ''}".strip()
            text += f" (depth {row.depth} against {each.reference.depth})" * best
            own = gaps.setdefault((line.name_of(row), row.method_name), {})
            own[tick(value) if tick else columns[0]] = text
    rows = [[*names, *(own.get(column, "") for column in columns)] for names, own in gaps.items()]
    where = "each at its best of the depths that both ran" if best else "at the same depth"
    subject = "Each model" if section.scale.metric.higher_is_better else "each model"
    difference = captions.difference(subject, baseline, section.scale)
    caption = (
        f"{difference}, {where}, both with"
        f" {cells.treatment(section, several='the same method')} or both without. Like is set"
        " against like: the two share the sampler and every grid axis that both have, so this is"
        f" not a comparison with the best {baseline}."
    )
    shown = [contrasts[row] for row in section.rows if row in contrasts]
    notes = captions.stand_ins(shown, baseline)
    if not rows:
        notes.append(f"Nothing to compare: no other model has runs that match those of {baseline}.")
    if not best and any(each.reference.depth != each.row.depth for each in shown):
        depth = shown[0].reference.depth
        notes.append(f"Every depth is compared with {baseline} at depth {depth}, its only one.")
    return Table(
        captions.title(section, f"{captions.test_score(section)} against {baseline}"),
        f"{caption} {captions.method(section, statistic='Mean')}",
        ["Model", "Method", *columns],
        [Group(rows)],
        labels=2,
        notes=notes,
        key=f"{section.key} baseline",
    ).without_blanks()
