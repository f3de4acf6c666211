"""Gains pooled over cells: a table that follows `table=methods` and `table=best`."""

from collections.abc import Iterable, Sequence

from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.table import Group, Table


def pools_in(sections: Iterable[Section], comparisons: Comparisons) -> list[Contrast]:
    """The pools that have a row in these sections."""
    shown = {row for section in sections for row in section.rows}
    return [*{pool: None for side, pool in comparisons.pooled.items() if side.rows[0] in shown}]


def pooled_table(pools: Sequence[Contrast], heading: str, reference: str) -> Table:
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
        f"The mean gain over {reference}, in percentage points. Each finished cell of the"
        " experiment counts once, shown or not. It says nothing of cells that were not run."
    )
    caption += f" Protocol {pools[0].row.protocol}."
    header = [heading, "Cells", "Ahead in", "Seeds", "Gain [95% CI]", "Verdict"]
    return Table("Gain pooled over cells", caption, header, [Group(rows)]).without_blanks()
