"""`table=params`: each cell's settings, its run ids, and the command that repeats it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.report.aggregate.rows import Row, belongs_to_method, varying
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
    """A row for each winner, and a column for each setting that differs between them.

    The methods' own settings share one column, so that more methods make it longer and no wider.
    """
    arms: dict[str, list[Row]] = defaultdict(list)
    names = {}
    for line, _, row in section.shown():
        for part in row.parts or [row]:
            arms[arm := cells.variant_name(line, row)].append(part)
            names[part] = arm + f", search {part.repeat + 1}" * bool(row.parts)
    shared, differing = _split({row: _settings(row, of_method=False) for row in names if row.n})
    notes = [f"Every row has {_typed(shared)}."] * bool(shared)
    chosen: dict[Row, dict[str, Any]] = {}
    for arm, own in arms.items():
        fixed, others = _split({row: _settings(row, of_method=True) for row in own if row.n})
        notes += [f"{arm} has {_typed(fixed)}."] * bool(fixed)
        chosen |= others
    columns = sorted({name for settings in differing.values() for name in settings})
    rows = sorted(names, key=lambda row: row.depth)
    n = captions.seeds_stated(section)

    def texts(row: Row) -> list[str]:
        validation = "" if row.val_mean is None else row.val_scale.text(row.val_mean)
        own = differing.get(row, {})
        values = (setting_text(own[name]) if name in own else "" for name in columns)
        scores = validation, cells.score(row, n)
        return [str(row.depth), names[row], *scores, *values, _typed(chosen.get(row, {}))]

    scores = f"Validation ({section.val_scale.unit})", f"Test ({section.scale.unit})"
    return Table(
        captions.title(section, f"settings of {label}"),
        captions.method(section),
        ["Depth", "Method", *scores, *columns, "The method's settings"],
        [Group([texts(row) for row in rows if row.depth == depth]) for depth in _depths(rows)],
        labels=2,
        notes=notes + captions.problems(section),
        key=f"{section.key} {label}",
        commands=[
            (_runs(row, names[row]), row.runs[0].command)
            for row in rows
            if row.n and row.runs[0].command
        ],
    ).without_blanks()


def _depths(rows: Iterable[Row]) -> list[int]:
    return sorted({row.depth for row in rows})


def _settings(row: Row, *, of_method: bool) -> dict[str, Any]:
    settings = {"drop_rate": row.drop_rate} if row.drop_rate else {}
    return {k: v for k, v in (settings | row.settings).items() if belongs_to_method(k) == of_method}


def _split(
    settings: Mapping[Row, dict[str, Any]],
) -> tuple[dict[str, Any], dict[Row, dict[str, Any]]]:
    """Those that all the rows share, and each row's others."""
    names, first = varying(settings.values()), next(iter(settings.values()), {})
    others = {row: {k: v for k, v in own.items() if k in names} for row, own in settings.items()}
    return {k: v for k, v in first.items() if k not in names}, others


def _typed(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={setting_text(value)}" for name, value in settings.items())


def _runs(row: Row, arm: str) -> str:
    ids = " ".join(run.run_id for run in row.runs)
    return f"Depth {row.depth}, {arm}. Run ids: {ids}. To repeat seed {row.runs[0].seed}:"
