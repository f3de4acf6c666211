"""`baseline=`: a table of each other model's paired difference from the baseline."""

from collections.abc import Mapping

from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.records import ARMS
from dropedge_lab.report.rows import Row
from dropedge_lab.report.sections import BEST, Section, difference
from dropedge_lab.report.table import Group, Table


def baseline_table(section: Section, baseline: str, rivals: Mapping[Row, Row]) -> Table:
    n, depths = captions.seeds_stated(section), section.depths
    gaps: dict[tuple[str, str], dict[int, str]] = {}
    for line, depth, row in section.shown():
        if gap := difference(row, rivals.get(row)):
            name = line.label if row.arm == ARMS[0] else line.name
            gaps.setdefault((name, row.arm), {})[depth] = cells.gain_with_interval(gap, n)
    rows = [
        [name, cells.ARM_NAMES[arm], *(by_depth.get(depth, "") for depth in depths)]
        for (name, arm), by_depth in gaps.items()
    ]
    best = depths == [BEST]
    caption = (
        f"Each model less {baseline} in the same arm, {'each at its best' if best else 'at equal'}"
        " depth: points, paired by seed, with a 95% interval not corrected for the number of rows."
    )
    notes = []
    if any(rivals[row].arm != row.arm for row in section.rows if row in rivals):
        notes.append(f"Where {baseline} has no DropEdge arm, its original arm is used.")
    if not rows:
        notes.append(f"Nothing to compare: no other model shares a cell and seed with {baseline}.")
    return Table(
        captions.title(section, f"{captions.test_score(section)} against {baseline}"),
        f"{caption} {captions.method(section)}",
        ["Model", "Arm", *(["Difference"] if best else map(str, depths))],
        [Group(rows)],
        labels=2,
        notes=notes,
    ).without_blanks()
