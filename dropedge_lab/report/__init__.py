"""Tables from plain records: records → rows → sections → a layout → a format."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import Curves, Plan, Record
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import best_run, narrow, summarize
from dropedge_lab.report.compare.sections import Section, arrange
from dropedge_lab.report.formats.data import as_csv, as_json
from dropedge_lab.report.formats.latex import as_latex
from dropedge_lab.report.formats.markdown import as_markdown
from dropedge_lab.report.formats.text import as_text
from dropedge_lab.report.layouts.best import best_report
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.layouts.params import params_report
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.table import Report

__all__ = ["FORMATS", "TABLES", "Plan", "Record", "Row", "best_run", "report", "summarize"]

TABLES = ("depth", "best", "params", "time")
# The tables that can compare models with a baseline.
COMPARING = ("depth", "best")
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
    table: str = "best",
    format: str = "text",
    baseline: str | None = None,
    dataset: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    width: int = 100,
    curves: Curves | None = None,
    name: str | None = None,
) -> str:
    """One of `TABLES` in one of `FORMATS`, ending in a newline.

    `dataset` and `model` keep only those named; a `baseline` model is always kept.
    Text is laid out for `width` columns. HTML holds every table, under the title `name`, and
    alone reads `curves`.
    """
    check_choice("table", table, TABLES)
    check_choice("format", format, FORMATS)
    rows = narrow(summarize(records, plans), dataset=dataset)
    models = {row.model for row in narrow(rows, model=model)}
    if baseline is not None:
        models.add(check_choice("baseline", baseline, sorted({row.model for row in rows})))
    sections = arrange(row for row in rows if row.model in models)
    if format == "html":
        from dropedge_lab.report.page import as_html

        reports = {
            each: _lay_out(each, sections, baseline if each in COMPARING else None)
            for each in TABLES
        }
        return as_html(reports, sections, curves, name)
    laid_out = _lay_out(table, sections, baseline)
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


def _lay_out(table: str, sections: list[Section], baseline: str | None) -> Report:
    if table == "depth":
        return depth_report(sections, baseline)
    if table == "best":
        return best_report(sections, baseline)
    if baseline is not None:
        raise InputError(f"table={table} compares no models; use baseline= with depth or best.")
    return params_report(sections) if table == "params" else time_report(sections)
