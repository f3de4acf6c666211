"""Tables from plain records: records → rows → sections → a layout → a format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import DROPEDGE, NO_METHOD, Curves, Place, Plan, Record
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import best_run, narrow, summarize
from dropedge_lab.report.compare.sections import Section, arrange
from dropedge_lab.report.formats.data import as_csv, as_json
from dropedge_lab.report.formats.latex import as_latex
from dropedge_lab.report.formats.markdown import as_markdown
from dropedge_lab.report.formats.text import as_text
from dropedge_lab.report.layouts.best import best_report
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.layouts.methods import methods_report
from dropedge_lab.report.layouts.params import params_report
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.table import Report

__all__ = [
    "FORMATS",
    "TABLES",
    "Plan",
    "Record",
    "Row",
    "best_run",
    "choose_table",
    "report",
    "select",
    "summarize",
    "tables_of",
]

# Each table, with the settings that say what it compares.
TABLES = {
    "depth": ("baseline",),
    "best": ("baseline",),
    "params": (),
    "time": (),
    "methods": ("reference", "by"),
}
FORMATS = {
    "text": ".txt",
    "json": ".json",
    "markdown": ".md",
    "csv": ".csv",
    "latex": ".tex",
    "html": ".html",
}
_TRACE = "Each cell's run ids and command: report table=params."


def report(
    records: Iterable[Record],
    plans: Iterable[Plan] = (),
    *,
    table: str | None = None,
    format: str = "text",
    baseline: str | None = None,
    reference: object = None,
    by: str | None = None,
    dataset: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    width: int = 100,
    curves: Curves | None = None,
    name: str | None = None,
) -> str:
    """One of `TABLES` in one of `FORMATS`, ending in a newline. See `choose_table` for the default.

    In `methods`, the rows are the values of the setting `by`, and are tested against `reference`.
    `dataset` and `model` keep only those named; a `baseline` model is always kept.
    Text is laid out for `width` columns. HTML holds every table, under the title `name`, and
    alone reads `curves`.
    """
    check_choice("format", format, FORMATS)
    records, plans = list(records), list(plans)
    sections = select(records, plans, dataset=dataset, model=model, baseline=baseline)
    places = [*records, *plans]
    given: dict[str, Any] = {"baseline": baseline, "reference": reference, "by": by}
    table = choose_table(table, places, format=format, **given)
    layouts: dict[str, Callable[[], Report]] = {
        "depth": partial(depth_report, sections, baseline),
        "best": partial(best_report, sections, baseline),
        "params": partial(params_report, sections),
        "time": partial(time_report, sections),
        "methods": partial(methods_report, sections, by or "method", reference),
    }
    if format == "html":
        from dropedge_lab.report.page import as_html

        reports = {each: layouts[each]() for each in {table, *tables_of(places, **given)}}
        return as_html(reports, sections, curves, name)
    laid_out = layouts[table]()
    if table != "params" and format in ("text", "markdown"):
        laid_out = replace(laid_out, notes=[*laid_out.notes, _TRACE])
    renderers: dict[str, Callable[[Report], str]] = {
        "text": partial(as_text, width=width),
        "json": as_json,
        "markdown": as_markdown,
        "csv": as_csv,
        "latex": as_latex,
    }
    return renderers[format](laid_out)


def select(
    records: Iterable[Record],
    plans: Iterable[Plan] = (),
    *,
    dataset: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    baseline: str | None = None,
) -> list[Section]:
    """The sections of these data sets and models, and of the `baseline` model."""
    rows = narrow(summarize(records, plans), dataset=dataset)
    models = {row.model for row in narrow(rows, model=model)}
    if baseline is not None:
        models.add(check_choice("baseline", baseline, sorted({row.model for row in rows})))
    return arrange(row for row in rows if row.model in models)


def tables_of(places: Sequence[Place], **given: object) -> list[str]:
    """The tables worth writing: `methods` only if it was asked for, or more than DropEdge ran."""
    others = {place.method for place in places} - {NO_METHOD, DROPEDGE}
    has_methods = others or _asks_for_methods(places, given)
    return [table for table in TABLES if has_methods or table != "methods"]


def choose_table(
    table: str | None,
    places: Iterable[Place],
    *,
    format: str = "text",
    usual: str = "best",
    **given: object,
) -> str:
    """`table`, checked against the `baseline`, `reference` and `by` that are given.

    By default `methods` if a command asked for it and there is no baseline, and otherwise `usual`.
    """
    if table is None:
        table = (
            "methods"
            if _asks_for_methods(places, given) and given.get("baseline") is None
            else usual
        )
    check_choice("table", table, TABLES)
    for key, value in given.items():
        # The page holds every table.
        if value is not None and key not in TABLES[table] and format != "html":
            fitting = " or ".join(name for name, keys in TABLES.items() if key in keys)
            raise InputError(f"table={table} takes no {key}; use {key}= with {fitting}.")
    return table


def _asks_for_methods(places: Iterable[Place], given: Mapping[str, object]) -> bool:
    has_settings = any(given.get(key) is not None for key in TABLES["methods"])
    return has_settings or any(place.table == "methods" for place in places)
