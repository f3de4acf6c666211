"""Tables from plain records: records → rows → sections → comparisons → a layout → a format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from dropedge_lab.errors import InputError, check_choice, check_number
from dropedge_lab.records import CANDIDATES, DROPEDGE, NO_METHOD, Curves, Place, Plan, Record
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import (
    best_ensembles,
    best_run,
    comparison_key,
    narrow,
    summarize,
)
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.gain import MARGIN
from dropedge_lab.report.compare.rescoring import rescored
from dropedge_lab.report.compare.sections import Section, arrange
from dropedge_lab.report.formats.data import as_csv, as_json
from dropedge_lab.report.formats.latex import as_latex
from dropedge_lab.report.formats.markdown import as_markdown
from dropedge_lab.report.formats.text import as_text
from dropedge_lab.report.layouts.best import best_report
from dropedge_lab.report.layouts.candidates import candidates_report
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.layouts.methods import methods_report
from dropedge_lab.report.layouts.params import params_report
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.recommendation import Recommendation, recommend
from dropedge_lab.report.table import Report

__all__ = [
    "FORMATS",
    "TABLES",
    "Plan",
    "Record",
    "Reporter",
    "Row",
    "best_run",
    "choose_table",
    "report",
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
    CANDIDATES: (),
}
FORMATS = {
    "text": ".txt",
    "json": ".json",
    "markdown": ".md",
    "csv": ".csv",
    "latex": ".tex",
    "html": ".html",
}
_COMPARING = {key for keys in TABLES.values() for key in keys}
_TRACE = "Each cell's run ids and command: report table=params."


class Reporter:
    """An experiment, judged once and whole, and any of its tables in any format.

    baseline:       a model to compare the others with. It is always shown.
    by, reference:  the rows of `methods` are the values of `by`, tested against `reference`.
    margin:         a gain that is shown to lie within it is `equivalent`. It is in points, or for
                    an error in the target's units, in percent of the trivial predictor's.
    metric:         scores the test nodes again, from the runs' predictions.
    dataset, model: only those named are shown.
    name, curves:   for HTML, its title and the way to the runs' validation curves.
    places:         the settings, such as ` store=mine`, that a recommendation's command needs.
    """

    def __init__(
        self,
        records: Iterable[Record],
        plans: Iterable[Plan] = (),
        *,
        baseline: str | None = None,
        reference: object = None,
        by: str | None = None,
        margin: float = MARGIN,
        metric: str | None = None,
        dataset: str | Iterable[str] | None = None,
        model: str | Iterable[str] | None = None,
        name: str | None = None,
        curves: Curves | None = None,
        places: str = "",
    ) -> None:
        records, plans = list(records), list(plans)
        self._places, self._name, self._curves = [*records, *plans], name, curves
        self._given: dict[str, Any] = {"baseline": baseline, "reference": reference, "by": by}
        rows = summarize(records, plans)
        kept = narrow(rows, dataset=dataset)
        datasets = {row.dataset for row in kept}
        models = {row.model for row in narrow(kept, model=model)}
        if baseline is not None:
            models.add(check_choice("baseline", baseline, sorted({row.model for row in kept})))
        keys = {comparison_key(row) for row in kept}
        self._ensembles = [each for key, each in best_ensembles(records).items() if key in keys]
        self._recommend = partial(recommend, rows=rows, margin=margin, places=places)
        whole = arrange(rescored(rows, metric, datasets) if metric else rows)
        self._compared = partial(
            Comparisons, whole, margin=check_number("margin", margin, high=100)
        )
        shown = (each.with_models(models) for each in whole if each.rows[0].dataset in datasets)
        self.sections: list[Section] = [section for section in shown if section.lines]
        self._laid_out: dict[str, Report] = {}

    @property
    def tables(self) -> list[str]:
        return tables_of(self._places, **self._given)

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        """One for each graph on which a sweep ended with an ensemble."""
        return [*map(self._recommend, self._ensembles)]

    def choose(self, table: str | None, format: str = "text") -> str:
        return choose_table(table, self._places, format=format, **self._given)

    def render(self, table: str, format: str = "text", width: int = 100) -> str:
        """Ends in a newline. Text is laid out for `width` columns, and HTML holds every table."""
        check_choice("format", format, FORMATS)
        if format == "html":
            from dropedge_lab.report.page import as_html

            reports = {each: self._report(each) for each in {table, *self.tables}}
            return as_html(reports, self.sections, self._curves, self._name, self.recommendations)
        laid_out = self._report(table)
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

    def _report(self, table: str) -> Report:
        shown = self.sections
        layouts: dict[str, Callable[[], Report]] = {
            "depth": lambda: depth_report(shown, self._methods, self._baseline),
            "best": lambda: best_report(shown, self._methods, self._baseline),
            "params": lambda: params_report(shown, self._methods),
            "time": lambda: time_report(shown, self._methods),
            "methods": lambda: methods_report(shown, self._asked),
            CANDIDATES: lambda: candidates_report(shown, self._methods, self._ensembles),
        }
        if table not in self._laid_out:
            self._laid_out[table] = layouts[table]()
        return self._laid_out[table]

    @cached_property
    def _methods(self) -> Comparisons:
        return self._compared("method", None)

    @cached_property
    def _baseline(self) -> Comparisons | None:
        model = self._given["baseline"]
        return None if model is None else self._compared("model", model)

    @property
    def _asked(self) -> Comparisons:
        by, reference = self._given["by"] or "method", self._given["reference"]
        is_usual = by == "method" and reference is None
        return self._methods if is_usual else self._compared(by, reference)


def report(
    records: Iterable[Record],
    plans: Iterable[Plan] = (),
    *,
    table: str | None = None,
    format: str = "text",
    width: int = 100,
    **options: Any,
) -> str:
    """One of `TABLES` in one of `FORMATS`. `options` are those of `Reporter`."""
    reporter = Reporter(records, plans, **options)
    return reporter.render(reporter.choose(table, format), format, width)


def tables_of(places: Sequence[Place], **given: object) -> list[str]:
    """The tables worth writing: `methods` only if it was asked for, or more than DropEdge ran."""
    others = {place.method for place in places} - {NO_METHOD, DROPEDGE}
    has_methods = others or _asks_for_methods(places, given)
    wanted = {"methods": has_methods, CANDIDATES: _has_candidates(places)}
    return [table for table in TABLES if wanted.get(table, True)]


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
    places = list(places)
    if table is None and _has_candidates(places) and not any(map(given.get, _COMPARING)):
        table = CANDIDATES
    if table is None:
        table = (
            "methods"
            if _asks_for_methods(places, given) and given.get("baseline") is None
            else usual
        )
    check_choice("table", table, TABLES)
    for key, value in given.items():
        fitting = [name for name, keys in TABLES.items() if key in keys]
        # The page holds every table.
        if value is not None and fitting and table not in fitting and format != "html":
            raise InputError(
                f"table={table} takes no {key}; use {key}= with {' or '.join(fitting)}."
            )
    return table


def _has_candidates(places: Iterable[Place]) -> bool:
    return any(place.table == CANDIDATES for place in places)


def _asks_for_methods(places: Iterable[Place], given: Mapping[str, object]) -> bool:
    has_settings = any(given.get(key) is not None for key in TABLES["methods"])
    return has_settings or any(place.table == "methods" for place in places)
