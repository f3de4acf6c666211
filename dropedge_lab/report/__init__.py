"""Tables from plain records: records → rows → sections → comparisons → a layout → a format."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from dropedge_lab.errors import InputError, check_choice, check_number
from dropedge_lab.records import CANDIDATES, DROPEDGE, NO_METHOD, Curves, Place, Plan, Record
from dropedge_lab.report import answer
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import (
    best_ensembles,
    best_run,
    comparison_key,
    narrow,
    summarize,
)
from dropedge_lab.report.aggregate.style import read_style
from dropedge_lab.report.answer import Answer
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.curves import DEPTH, Curve, axes_of, curves_along
from dropedge_lab.report.compare.gain import MARGIN
from dropedge_lab.report.compare.groups import GROUPS, grouped
from dropedge_lab.report.compare.rescoring import rescored
from dropedge_lab.report.compare.sections import Section, arrange
from dropedge_lab.report.formats.data import as_csv, as_json
from dropedge_lab.report.formats.latex import as_latex
from dropedge_lab.report.formats.markdown import as_markdown
from dropedge_lab.report.formats.text import as_text
from dropedge_lab.report.layouts.best import best_report
from dropedge_lab.report.layouts.candidates import candidates_report
from dropedge_lab.report.layouts.captions import in_words
from dropedge_lab.report.layouts.cost import cost_report
from dropedge_lab.report.layouts.curve import curve_report
from dropedge_lab.report.layouts.marks import with_legend
from dropedge_lab.report.layouts.methods import methods_report
from dropedge_lab.report.layouts.params import params_report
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
    "cost": ("baseline",),
    "methods": ("reference", "by"),
    "curve": ("along", "baseline"),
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
_COMPARING = {key for keys in TABLES.values() for key in keys} | {"groups"}
_TRACE = "Each cell's run ids and command: report table=params."


class Reporter:
    """An experiment, judged once and whole, and any of its tables in any format.

    baseline:       a model to compare the others with. It is always shown.
    by, reference:  the rows of `methods` are the values of `by`, tested against `reference`.
    along:          the setting whose values are the columns of `curve`.
    groups:         scores and judges each group of test nodes: by `degree`, `homophily` or `class`.
    style:          names as they are typed and as they are shown, in order; or their YAML file.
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
        along: str | None = None,
        groups: str | None = None,
        style: Mapping[str, str] | str | os.PathLike[str] | None = None,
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
        self._given |= {"along": along, "groups": groups}
        names = read_style(style)
        rows = [replace(row, style=names) for row in summarize(records, plans)]
        for key in ("dataset", "model", "method"):
            names.check_distinct(key, (getattr(row, key) for row in rows))
        names.note_misspelt({n for r in rows for n in (r.dataset, r.model, *r.method.split("+"))})
        # Two tables of one experiment must differ in their labels, if in anything that they show.
        shapes = (by, baseline, metric, dataset, model)
        self._shape = " ".join(s if isinstance(s, str) else " ".join(s) for s in shapes if s)
        kept = narrow(rows, dataset=dataset)
        datasets = {row.dataset for row in kept}
        models = {row.model for row in narrow(kept, model=model)}
        if baseline is not None:
            models.add(check_choice("baseline", baseline, sorted({row.model for row in kept})))
        keys = {comparison_key(row) for row in kept}
        self._ensembles = [each for key, each in best_ensembles(records).items() if key in keys]
        self._recommend = partial(recommend, rows=rows, margin=margin, places=places)
        rows = rescored(rows, metric, datasets) if metric else rows
        self._notes: list[str] = []
        if groups == "class" and metric not in (None, "accuracy"):
            raise InputError(f"One class has no {metric}; groups=class shows each one's recall.")
        if groups:
            # Only the shown data sets need have a task that fits.
            fitting = [row for row in rows if row.dataset in datasets or groups != "class"]
            rows, left_out = grouped(fitting, groups)
            self._notes = [GROUPS[groups]]
            if left_out:
                self._notes.append(f"Left out, with no score in some run: {in_words(left_out)}.")
        whole = arrange(rows)
        self._compared = partial(
            Comparisons, whole, margin=check_number("margin", margin, high=100)
        )
        shown = (each.with_models(models) for each in whole if each.dataset in datasets)
        self.sections: list[Section] = [section for section in shown if section.lines]
        self._reports: dict[str, Report] = {}

    @property
    def tables(self) -> list[str]:
        return tables_of(self._places, **self._given)

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        """One for each graph on which a sweep ended with an ensemble."""
        return [*map(self._recommend, self._ensembles)]

    def choose(self, table: str | None, format: str = "text") -> str:
        return choose_table(table, self._places, format=format, **self._given)

    def stem(self, table: str) -> str:
        """A name for its file, such as `curve_label_share` or `methods_degree`."""
        along = self._along.rpartition(".")[2] if table == "curve" else None
        return "_".join(filter(None, [table, along, self._given["groups"]]))

    def curves(self, table: str = "curve") -> list[Curve]:
        """Those of `table=curve`, or of `depth`."""
        along = self._along if table == "curve" else DEPTH
        return curves_along(self.sections, along, self._methods)

    def render(self, table: str, format: str = "text", width: int = 100) -> str:
        """Ends in a newline. Text is laid out for `width` columns, and HTML holds every table."""
        check_choice("format", format, FORMATS)
        if format == "html":
            return self._page(table)
        laid_out = self.laid_out(table)
        if table != "params" and format in ("text", "markdown"):
            laid_out = replace(laid_out, advice=[*laid_out.advice, _TRACE])
        renderers: dict[str, Callable[[Report], str]] = {
            "text": partial(as_text, width=width),
            "json": as_json,
            "markdown": as_markdown,
            "csv": as_csv,
            "latex": partial(
                as_latex, label=f"{self._name or ''} {self.stem(table)} {self._shape}"
            ),
        }
        return renderers[format](laid_out)

    def answers(self, table: str | None = None) -> list[Answer]:
        """To what `by`, `reference` or `baseline` ask; by default, to whether the methods help."""
        along = self._along if table == "curve" or self._given["along"] else ""
        asked = [self._baseline] if self._baseline else []
        if self._asked is not self._methods or along or not (asked or self.recommendations):
            asked.insert(0, self._asked)
        found = [answer.of_comparisons(self.sections, each, along) for each in asked]
        return [*found, *map(answer.of_recommendation, self.recommendations)]

    def _page(self, table: str) -> str:
        from dropedge_lab.report.page import as_html

        first = table if table == "curve" else self.choose(None, "html")
        reports = {each: self.laid_out(each) for each in (first, *self.tables) if each != "time"}
        along = self.curves() if "curve" in reports else []
        return as_html(self._name, self.answers(table), reports, self.sections, along, self._curves)

    def laid_out(self, table: str) -> Report:
        shown = self.sections
        layouts: dict[str, Callable[[], Report]] = {
            "depth": lambda: curve_report(self.curves(table), self._methods, self._baseline),
            "curve": lambda: curve_report(self.curves(table), self._methods, self._baseline),
            "best": lambda: best_report(shown, self._methods, self._baseline),
            "params": lambda: params_report(shown, self._methods),
            "time": lambda: cost_report(shown, self._methods, table),
            "cost": lambda: cost_report(shown, self._methods, table, self._baseline),
            "methods": lambda: methods_report(shown, self._asked),
            CANDIDATES: lambda: candidates_report(shown, self._methods, self._ensembles),
        }
        if table not in self._reports:
            found, rows = layouts[table](), [row for each in shown for row in each.rows]
            against = (self._asked if table == "methods" else self._methods).reference_name
            tables = [with_legend(each, rows, against) for each in found.tables]
            self._reports[table] = replace(found, tables=tables, notes=[*self._notes, *found.notes])
        return self._reports[table]

    @cached_property
    def _along(self) -> str:
        """By default the one setting that varies, apart from depth."""
        axes = axes_of(self._methods.sections)
        if self._given["along"] is None and len(axes) > 2:
            raise InputError(f"table=curve needs along=, with one of {', '.join(axes)}.")
        return str(self._given["along"] or axes[-1])

    @cached_property
    def _methods(self) -> Comparisons:
        return self._compared("method", None)

    @cached_property
    def _baseline(self) -> Comparisons | None:
        model = self._given["baseline"]
        return None if model is None else self._compared("model", model)

    @cached_property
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
    wanted: dict[str, object] = {"methods": has_methods, CANDIDATES: _has_candidates(places)}
    wanted["curve"] = given.get("along")
    return [table for table in TABLES if wanted.get(table, True)]


def choose_table(
    table: str | None,
    places: Iterable[Place],
    *,
    format: str = "text",
    usual: str = "best",
    **given: object,
) -> str:
    """`table`, checked against the settings that are given, such as `baseline` or `along`.

    By default the one that those settings or a command asked for, and otherwise `usual`.
    """
    places = list(places)
    if table is None and given.get("along"):
        table = "curve"
    if table is None and _has_candidates(places) and not any(map(given.get, _COMPARING)):
        table = CANDIDATES
    if table is None:
        table = (
            "methods"
            if _asks_for_methods(places, given) and given.get("baseline") is None
            else usual
        )
    check_choice("table", table, TABLES)
    if given.get("groups") and table in ("params", "time", "cost", CANDIDATES):
        raise InputError(
            f"table={table} takes no groups; use it with methods, best, depth or curve."
        )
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
    has_settings = any(given.get(key) is not None for key in (*TABLES["methods"], "groups"))
    return has_settings or any(place.table == "methods" for place in places)
