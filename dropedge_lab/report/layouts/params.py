"""`table=params`: each cell's settings, its run ids, and the command that repeats it."""

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.style import setting_text
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells, flat
from dropedge_lab.report.table import Group, Report, Table


def params_report(sections: list[Section], methods: Comparisons) -> Report:
    tables = []
    for section in sections:
        tables += [_table(family, label) for label, family in section.by_label()]
    data = [flat.flatten(r, methods.at_depth, flat.settings(r)) for r in flat.rows_of(sections)]
    return Report(tables, data=data)


def _table(section: Section, label: str) -> Table:
    arms = {
        part: cells.variant_name(line, row) + f", search {part.repeat + 1}" * bool(row.parts)
        for line, _, row in section.shown()
        for part in row.parts or [row]
    }
    rows = sorted(arms, key=lambda row: row.depth)
    n = captions.seeds_stated(section)
    columns = [{"drop_rate": row.drop_rate, **row.settings} if row.n else {} for row in rows]
    settings = [
        [name, *(setting_text(column[name]) if name in column else "" for column in columns)]
        for name in dict.fromkeys(name for column in columns for name in column)
    ]
    scores = [
        ["Method", *(arms[row] for row in rows)],
        [f"Validation ({section.val_scale.unit})", *(_validation(row) for row in rows)],
        [f"Test ({section.scale.unit})", *(cells.score(row, n) for row in rows)],
    ]
    return Table(
        captions.title(section, f"settings of {label}"),
        captions.method(section),
        ["Depth", *(str(row.depth) for row in rows)],
        [Group(scores), Group(settings)],
        notes=captions.problems(section),
        key=f"{section.key} {label}",
        commands=[
            (_runs(row, arms[row]), row.runs[0].command)
            for row in rows
            if row.n and row.runs[0].command
        ],
    ).without_blanks()


def _validation(row: Row) -> str:
    return "" if row.val_mean is None else row.val_scale.text(row.val_mean)


def _runs(row: Row, arm: str) -> str:
    ids = " ".join(run.run_id for run in row.runs)
    return f"Depth {row.depth}, {arm}. Run ids: {ids}. To repeat seed {row.runs[0].seed}:"
