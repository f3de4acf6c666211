"""The marks that tables use. In every format, a line under each explains those that it has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dropedge_lab.records import DROPEDGE, NO_METHOD
from dropedge_lab.report.aggregate.rows import SKIPPED, Row
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.gain import EQUIVALENT, HELPS, HURTS
from dropedge_lab.report.layouts import captions
from dropedge_lab.report.layouts.cells import COLLAPSED, NO_SUCH_DEPTH, verdict
from dropedge_lab.report.table import Bold, Table, is_bold

VERDICTS = {HELPS: "↑", HURTS: "↓", EQUIVALENT: "≈"}
TICKS = {True: "✓", False: "✗"}
_MEANINGS = {HELPS: "better than", HURTS: "worse than", EQUIVALENT: "equivalent to"}


def mark(contrast: Contrast | None) -> str:
    """To append to a score."""
    return f" {VERDICTS[name]}" if (name := verdict(contrast)) in VERDICTS else ""


def with_legend(table: Table, rows: Sequence[Row], reference: str) -> Table:
    return replace(table, legend=[*_legend(table, rows, reference)])


def _legend(table: Table, rows: Sequence[Row], reference: str) -> Iterator[tuple[str, str]]:
    results = [text for row in table.rows for text in row[table.labels :]]
    if any(map(is_bold, results)):
        yield Bold("Bold"), "the best mean in its group of rows"
    for name, sign in VERDICTS.items():
        if any(text.endswith(sign) for text in results):
            yield sign, f"shown to be {_MEANINGS[name]} {reference}"
    if any(COLLAPSED in text for text in results):
        answer = captions.trivial_answer([row for row in rows if row.collapsed], "predicting")
        yield COLLAPSED, f"the mean includes collapsed runs, which did no better than {answer}"
    if NO_SUCH_DEPTH in results:
        yield NO_SUCH_DEPTH, _why_skipped([row for row in rows if row.status == SKIPPED])
    if any(text in TICKS.values() for row in table.rows for text in row[: table.labels]):
        yield from ((TICKS[True], "with"), (TICKS[False], "without"))


def _why_skipped(skipped: Sequence[Row]) -> str:
    why = "the model cannot be built at this depth"
    unbuilt = {(row.model, row.depth) for row in skipped if row.is_original}
    others = {row.method for row in skipped} - {NO_METHOD, DROPEDGE}
    if others or any((row.model, row.depth) not in unbuilt for row in skipped):
        why += ", or the method cannot work on this model or graph"
    return why
