"""`format=html`: every table and chart in one file, which runs no script and loads nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style

from dropedge_lab import __version__
from dropedge_lab.records import Curves
from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS
from dropedge_lab.report.compare.influence import MIN_TRIALS
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import plots
from dropedge_lab.report.page import panels
from dropedge_lab.report.page.charts import STYLE, Charts
from dropedge_lab.report.recommendation import Recommendation
from dropedge_lab.report.table import Report, printable


# The default comes first, so that a user's matplotlibrc does not change the page.
@style.context(["default", STYLE])
def as_html(
    reports: Mapping[str, Report],
    sections: Sequence[Section],
    curves: Curves | None,
    name: str | None,
    recommendations: Sequence[Recommendation],
) -> str:
    """Render the page. `reports` holds each laid-out table under its `table=` name."""
    rows = [row for section in sections for row in section.rows if row.n]
    links = {each: f"cell-{n}" for n, row in enumerate(rows, 1) for each in (row, *row.parts)}
    galleries, left_out = panels.curve_galleries(sections, curves) if curves else ([], 0)
    styles = plots.styles(sections)
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "links": links,
        "styles": styles,
        "charts": Charts(styles, links),
    }
    return environment.get_template("page.html").render(
        name=name or "Results",
        version=__version__,
        reports=reports,
        recommendations=recommendations,
        sections=sections,
        lacks_commands=not all(row.runs[0].command for row in rows),
        by_depth=panels.depth_galleries(sections),
        smoothing=panels.smoothing_galleries(sections),
        curves=galleries,
        curves_left_out=left_out,
        searches=panels.searches(sections),
        alpha=ALPHA,
        min_seeds=MIN_PAIRS,
        min_trials=MIN_TRIALS,
    )


def _printable(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value) if is_text else value
