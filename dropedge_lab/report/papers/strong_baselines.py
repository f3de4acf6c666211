"""Lays out the results page's one table of GRAND and the classic GNNs."""

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import comparison_key
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.published import published, published_rows
from dropedge_lab.report.table import Group, Report, Table

_CAPTION = (
    "Each model ran its authors' recipe, with no search. Scores are the mean ± sd over the runs. On"
    " given splits each run has its own, and a published figure is shown only if it is a mean over"
    " the same ones. GRAND's published figures are means of 100 seeds."
)
_BESIDE = " The last columns are our runs of Chen et al.'s Table 2, on the same split."
_RIVALS = {"gcn_b": "GCN", "gcnii": "GCNII"}
_SOURCES = ("Feng et al. 2020", "Luo et al. 2024")
_HEADER = ("Data set", "Split", "Model", "Depth", "Metric", "Runs", "Ours", "Published", "Source")


def strong_baselines(sections: list[Section], others: list[Section]) -> Report:
    """A row for each data set and model, beside its published score and two of the `others`."""
    rows = [row for section in sections for row in section.rows if row.n]
    rivals = [row for section in others for row in section.rows if row.n]
    rivals = [row for row in rivals if row.method == NO_METHOD]
    lines = [[*_line(row), *_rival_scores(row, rivals)] for row in rows]
    caption = _CAPTION + _BESIDE * any(any(line[len(_HEADER) :]) for line in lines)
    header = (*_HEADER, *_RIVALS.values())
    table = Table("Test scores (%)", caption, header, [Group(lines)], labels=3).without_blanks()
    collapsed = [captions.COLLAPSE_NOTE] * any(row.collapsed for row in rows)
    return Report([table], [*_not_run(rows), *collapsed])


def _rival_scores(row: Row, rivals: list[Row]) -> list[str]:
    alike = {each.model: each for each in rivals if comparison_key(each) == comparison_key(row)}
    return [cells.score(alike.get(model), row.n) for model in _RIVALS]


def _not_run(rows: list[Row]) -> list[str]:
    """A note that names the published recipes with no run."""
    ran = {(row.dataset, row.model) for row in rows}
    missing: dict[str, list[str]] = {}
    for source in _SOURCES:
        for row in published_rows("strong_baselines.csv", source):
            if (row.dataset, row.model) not in ran:
                missing.setdefault(row.model, []).append(row.dataset)
    listed = "; ".join(f"{model} on {captions.in_words(names)}" for model, names in missing.items())
    return [f"Not run: {listed}."] if missing else []


def _line(row: Row) -> list[str]:
    figure = published(row, best=False)
    return [
        *(row.dataset, row.split, row.model, str(row.depth)),
        *(captions.metric_name(row), str(row.n), cells.score(row, row.n)),
        *(cells.figure(figure), figure.source if figure else ""),
    ]
