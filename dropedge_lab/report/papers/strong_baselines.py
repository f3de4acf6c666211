"""Lays out the results page's one table of GRAND and the classic GNNs."""

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

_CAPTION = (
    "Each model ran its authors' recipe, with no search. Scores are the mean ± sd over the runs. On"
    " given splits each run has its own, and a published figure is shown only if it is a mean over"
    " the same ones. GRAND's published figures are means of 100 seeds."
)
_HEADER = ("Data set", "Split", "Model", "Depth", "Metric", "Runs", "Ours", "Published", "Source")


def strong_baselines(sections: list[Section]) -> Report:
    """A row for each data set and model that was run, beside its published score."""
    rows = [row for section in sections for row in section.rows if row.n]
    lines = [Group([_line(row) for row in rows])]
    table = Table("Test scores (%)", _CAPTION, _HEADER, lines, labels=3)
    return Report([table], [captions.COLLAPSE_NOTE] * any(row.collapsed for row in rows))


def _line(row: Row) -> list[str]:
    figure = published(row, best=False)
    return [
        *(row.dataset, row.split, row.model, str(row.depth)),
        *(captions.metric_name(row), str(row.n), cells.score(row, row.n)),
        *(cells.figure(figure), figure.source if figure else ""),
    ]
