"""`format=html`: the answer, its evidence and the detail, in one file with no script or link."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style

from dropedge_lab import __version__
from dropedge_lab.records import CANDIDATES, Curves
from dropedge_lab.report.aggregate.statistics import ALPHA
from dropedge_lab.report.answer import Answer
from dropedge_lab.report.answer.findings import place_names
from dropedge_lab.report.compare.curves import DEPTH, Curve
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import cells, plots
from dropedge_lab.report.page import panels, tables
from dropedge_lab.report.page.charts import STYLE, Charts
from dropedge_lab.report.page.ruler import Ruler
from dropedge_lab.report.table import Report, is_bold, printable


# The default comes first, so that a user's matplotlibrc does not change the page.
@style.context(["default", STYLE])
def as_html(
    name: str | None,
    answers: Sequence[Answer],
    reports: Mapping[str, Report],
    sections: Sequence[Section],
    along: Sequence[Curve],
    curves: Curves | None,
) -> str:
    """`reports` has each table under its `table=` name, first the one that suits the sweep.

    along: the curves of `table=curve`, if it is among them.
    """
    first = next(iter(reports))
    has_depths = any(len(own.depths) > 1 for each in sections for _, own in each.by_label())
    # A group of nodes has no runs or costs of its own.
    has_groups = any(row.group for section in sections for row in section.rows)
    wanted = dict.fromkeys(["cost", "params"], not has_groups)
    wanted |= dict.fromkeys(["methods", "best"], first != CANDIDATES)
    wanted[DEPTH] = has_depths and first != CANDIDATES
    shown = {key: each for key, each in reports.items() if key == first or wanted.get(key, True)}
    by_depth = [Curve(DEPTH, section, [section]) for section in sections if wanted[DEPTH]]
    whole = [] if has_groups else sections
    validation, left_out = panels.validation_plots(whole, curves) if curves else ([], 0)
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    charts = Charts(plots.slots_of([*sections, *(curve.section for curve in along)]))
    environment.tests["bold"] = is_bold
    environment.globals |= {"charts": charts, "Ruler": Ruler, "pieces": tables.pieces}
    return environment.get_template("page.html").render(
        name=name or "Results",
        version=__version__,
        answers=answers,
        first=first,
        reports=tables.once_each(shown),
        score_plots=panels.score_plots(along or by_depth),
        smoothing=panels.smoothing_plots(whole),
        validation=validation,
        validation_left_out=left_out,
        searches=panels.searches(whole),
        places=place_names(whole),
        score=cells.score,
        alpha=ALPHA,
    )


def _printable(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value) if is_text else value
