"""Shapes the tables for a page: each once, with one column of names, and no wider than A4."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dropedge_lab.report.layouts.marks import TICKS
from dropedge_lab.report.table import Group, Report, Table

# In characters of the printed page: its width, a column's padding, and where a name wraps.
_ROOM, _PADDING, _NAME_WIDTH = 112, 2, 30


def once_each(reports: Mapping[str, Report]) -> dict[str, Report]:
    """Without the tables, notes and commands that an earlier report has."""
    found: dict[str, Report] = {}
    for name, report in reports.items():
        parts = {}
        for part in ("tables", "notes", "advice", "commands"):
            earlier = [item for each in found.values() for item in getattr(each, part)]
            parts[part] = [item for item in getattr(report, part) if item not in earlier]
        # The table of all data sets only repeats the scores of the others.
        parts["tables"] = [table for table in parts["tables"] if table.key != "all"]
        found[name] = replace(report, **parts)
    return found


def pieces(table: Table) -> list[Table]:
    """The table or, if it is too wide to print, some of its columns at a time."""
    table = _with_one_name(table)
    widths = [min(width, _NAME_WIDTH) + _PADDING for width in table.widths(_NAME_WIDTH)]
    panels = table.panels(widths, _ROOM)
    return [table.with_columns(columns) for columns in panels] if panels[1:] else [table]


def _with_one_name(table: Table) -> Table:
    """A phone can keep one column in view. A first column that never changes becomes a heading."""
    count, groups = table.labels, table.groups
    is_constant = all(not g.heading and len({row[0] for row in g.rows}) == 1 for g in groups)
    is_heading = is_constant and count > 1 and len(table.rows) > len(groups)
    first = int(is_heading)

    def names(row: Sequence[str]) -> Iterator[str]:
        for header, text in zip(table.header[first:count], row[first:count], strict=True):
            if text:
                yield f"{text} {header}" if text in TICKS.values() else text

    def heading(group: Group) -> str:
        text = group.rows[0][0] if is_heading else group.heading
        return f"{table.header[0]} {text}" if is_heading and text.isdigit() else text

    columns = [c for c in range(first, count) if {r[c] for r in table.rows} - {*TICKS.values()}]
    return replace(
        table,
        header=[" · ".join(table.header[c] for c in columns) or "Method", *table.header[count:]],
        groups=[
            Group([[" · ".join(names(row)), *row[count:]] for row in group.rows], heading(group))
            for group in groups
        ],
        labels=1,
    )
