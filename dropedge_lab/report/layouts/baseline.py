"""`baseline=`: a table of each other model's paired difference from the baseline."""

from collections.abc import Mapping

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.sections import BEST, Section, arm_name, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.table import Group, Table


def baseline_table(section: Section, baseline: str, baseline_rows: Mapping[Row, Row]) -> Table:
    """Tabulate each model minus the baseline. `baseline_rows` maps a row to the baseline's."""
    n, depths = captions.seeds_stated(section), section.depths
    gaps: dict[tuple[str, str], dict[int, str]] = {}
    for line, depth, row in section.shown():
        if gap := difference(row, baseline_rows.get(row)):
            name, arm = line.name_of(row), arm_name(row.method)
            gaps.setdefault((name, arm), {})[depth] = cells.gain_with_interval(gap, n)
    rows = [
        [name, arm, *(by_depth.get(depth, "") for depth in depths)]
        for (name, arm), by_depth in gaps.items()
    ]
    best = depths == [BEST]
    treated = cells.treatment(section, several="the same method")
    caption = (
        f"Each model minus {baseline}, {'each at its best' if best else 'at the same'} depth, both"
        f" with {treated} or both without. Like is set against like: the two share the sampler and"
        f" every grid axis that both have, so this is not a comparison with the best {baseline}."
        " Differences are in percentage points, paired by seed, with a 95% interval that is not"
        " corrected for multiple comparisons."
    )
    pairs = [(row, baseline_rows[row]) for row in section.rows if row in baseline_rows]
    notes = []
    if any(baseline_row.method != row.method for row, baseline_row in pairs):
        notes.append(f"Where {baseline} did not run with {treated}, its Original score is used.")
    if not best and any(baseline_row.depth != row.depth for row, baseline_row in pairs):
        notes.append(
            f"Every depth is compared with {baseline} at depth {pairs[0][1].depth}, its only one."
        )
    if rows and (about := captions.scope(row for pair in pairs for row in pair)):
        notes.append(about)
    if not rows:
        notes.append(f"Nothing to compare: no other model has runs that match those of {baseline}.")
    return Table(
        captions.title(section, f"{captions.test_score(section)} against {baseline}"),
        f"{caption} {captions.method(section, statistic='Mean')}",
        ["Model", "Arm", *(["Difference"] if best else map(str, depths))],
        [Group(rows)],
        labels=2,
        notes=notes,
    ).without_blanks()
