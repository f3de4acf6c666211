"""An experiment's results as DataFrames, and as tables that show themselves in a notebook."""

import io
import json
from dataclasses import asdict
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from dropedge_lab.records import Experiment
from dropedge_lab.report import Reporter, summarize

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ResultTable:
    """One table. `print` gives it as text, and a notebook draws it."""

    def __init__(self, reporter: Reporter, table: str | None) -> None:
        self._render = partial(reporter.render, reporter.choose(table))
        self._text = self._render("text")  # Now, so that a wrong argument is raised at once.

    @property
    def frame(self) -> pd.DataFrame:
        """Its unrounded figures, with the columns of `format=json`."""
        return pd.DataFrame(json.loads(self.render("json")))

    def render(self, format: str) -> str:
        """As `text`, `markdown`, `latex`, `csv`, `json`, or the `html` page with every table."""
        return self._render(format=format)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        from markdown_it import MarkdownIt

        return str(MarkdownIt("js-default").render(self.render("markdown")))


class Results:
    """What `sweep` and `results` return."""

    def __init__(self, name: str, experiment: Experiment, places: str = "") -> None:
        self.name, self._experiment, self._places = name, experiment, places

    @cached_property
    def recommendation(self) -> str:
        """What a sweep such as `auto` recommends, as the command prints it; or else nothing."""
        found = Reporter(*self._experiment, places=self._places).recommendations
        return "".join(f"{each.text()}\n" for each in found)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each training, with its scores and a column for each setting.

        `in_table` marks the runs that tables average: not trials, nor a replaced winner's reruns.
        """
        counted = {run.run_id for row in summarize(*self._experiment) for run in row.runs}
        rows = []
        for record in sorted(self._experiment.records, key=lambda record: record.time):
            row: dict[str, Any] = {**asdict(record), "in_table": record.run_id in counted}
            del row["predictions"], row["test_hits"]
            settings = row.pop("axes") | row.pop("settings")
            rows.append(row | {key: value for key, value in settings.items() if key not in row})
        return pd.DataFrame(rows)

    def table(self, table: str | None = None, **options: Any) -> ResultTable:
        """One of `methods`, `best`, `depth`, `params`, `time` and `candidates`, as `report` has.

        options: those of `report`: `reference`, `by`, `baseline`, `margin`, `metric`, `dataset`
                 and `model`.
        """
        reporter = Reporter(*self._experiment, name=self.name, places=self._places, **options)
        return ResultTable(reporter, table)

    def plots(self, **options: Any) -> dict[str, "Figure"]:
        """Matplotlib figures that overlay the methods: score by `depth`, and `smoothing` by layer.

        options: `dataset` and `model`, to keep only some, and `metric`.
        """
        from dropedge_lab.figures.methods import method_plots

        figures = method_plots(Reporter(*self._experiment, **options).sections)
        for figure in figures.values():  # A notebook otherwise draws only pyplot's figures.
            vars(figure)["_repr_png_"] = partial(_png, figure)
        return figures

    def __repr__(self) -> str:
        return self.recommendation + repr(self.table())

    def _repr_html_(self) -> str:
        advice = f"<pre>{escape(self.recommendation)}</pre>" if self.recommendation else ""
        return advice + self.table()._repr_html_()


def _png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
