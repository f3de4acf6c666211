"""`table=time`: how long training took, as in Huang et al.'s Table 5."""

from collections import defaultdict

from dropedge_lab.report.aggregate.rows import SKIPPED, Row, deviation, mean
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten, rows_of
from dropedge_lab.report.published import published_seconds
from dropedge_lab.report.table import Group, Report, Result, Table

_COLUMNS = ("New graph (s)", "Training (s)", "Epochs", "ms/epoch", "Against Original")
_NOTE = (
    "These are wall-clock times, so other work on the machine affects them. Against Original is the"
    " change in time per epoch. It reflects every setting that differs, not {} alone."
)


def time_report(sections: list[Section], methods: Comparisons) -> Report:
    figures = (published_seconds(row) for row in rows_of(sections))
    notes = [
        f"Published: {source}, on other hardware, for 400 epochs, including the time to build a"
        " new graph."
        for source in sorted({figure.source for figure in figures if figure})
    ]
    treated = cells.treatment(*sections, several="the method")
    tables = [_table(section) for section in sections]
    data = [flatten(row, methods.at_depth, {}) for row in rows_of(sections)]
    return Report(tables, [_NOTE.format(treated), *notes], data)


def _table(section: Section) -> Table:
    n = captions.seeds_stated(section)
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for line, depth, row in section.shown():
        if row.status == SKIPPED:
            continue
        arm = cells.variant_name(line, row, with_rate=True)
        original = None if row.is_original else line.pair(depth)[0]
        in_paper = cells.figure(published_seconds(row))
        groups[line.label].append([str(depth), arm, *_times(row, original, n), in_paper])
    return Table(
        captions.title(section, "training time"),
        captions.method(section),
        ["Depth", "Arm", *_COLUMNS, "Published (s)"],
        [Group(rows, label) for label, rows in groups.items()],
        labels=2,
        right=True,
        notes=captions.problems(section),
    ).without_blanks()


def _times(row: Row, original: Row | None, n: int) -> list[str]:
    """The row's text for each of `_COLUMNS`."""
    seconds = [run.seconds for run in row.runs]
    total, epochs = mean(seconds), mean(run.epochs for run in row.runs)
    if total is None:
        return ["", "not timed" if row.n else cells.absence(row), "", "", ""]
    pace, original_pace = _seconds_per_epoch(row), original and _seconds_per_epoch(original)
    rewiring = mean(run.rewire_seconds for run in row.runs)
    spent = cells.spread(total, deviation(seconds), "{:.2f}".format) + cells.count(row.n, n)
    return [
        f"{rewiring:.2f}" if rewiring else "",
        Result(spent, row),
        f"{epochs:.0f}" if epochs else "",
        f"{1000 * pace:.1f}" if pace else "",
        f"{pace / original_pace - 1:+z.0%}" if pace and original_pace else "",
    ]


def _seconds_per_epoch(row: Row) -> float | None:
    return mean(run.seconds / run.epochs for run in row.runs if run.seconds and run.epochs)
