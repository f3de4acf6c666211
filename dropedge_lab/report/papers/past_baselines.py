"""Lays out and sums up the attempts to improve on settings that are known to be strong."""

from collections.abc import Iterator

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row, best_by_validation
from dropedge_lab.report.aggregate.selection import comparison_key
from dropedge_lab.report.aggregate.statistics import HELPS
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.papers.contests import Contest, contest_report, finished, label, name
from dropedge_lab.report.papers.findings import graph_names
from dropedge_lab.report.papers.gains import DROPEDGE_VERDICTS, judged, stated
from dropedge_lab.report.table import Report


def recipe_with_dropedge(sections: list[Section]) -> Report:
    contests = [
        Contest(section, {label(alone): alone, f"{label(row)} at rate {row.drop_rate}": row})
        for section, alone, row in _recipe_with_dropedge(sections)
    ]
    rule = "the recipe was tuned without DropEdge, which favours the first row"
    return contest_report(contests, rule)


def recipe_headline(sections: list[Section]) -> Iterator[str]:
    """An item of Markdown for each graph."""
    for section, alone, row in _recipe_with_dropedge(sections):
        for each, word in judged({section.name: [(row, alone)]}).values():
            graph = graph_names([section.name])
            yield (
                f"**{DROPEDGE_VERDICTS[word]} a strong recipe on {graph}.** At rate"
                f" {row.drop_rate}, [its gain](#dropedge-where-depth-is-needed) is"
                f" {stated(each.gain)}. The recipe was tuned without it."
            )


def _recipe_with_dropedge(sections: list[Section]) -> Iterator[tuple[Section, Row, Row]]:
    """The recipe alone, and at its best drop rate by validation."""
    for section in sections:
        alone = [row for row in finished(section) if row.method == NO_METHOD]
        dropping = [row for row in finished(section) if row.method != NO_METHOD]
        if alone and dropping:
            yield section, alone[0], best_by_validation(dropping)


def search_against_fixed(sections: list[Section]) -> Report:
    contests = []
    for section in sections:
        rows = sorted(finished(section), key=lambda row: row.trials)
        named = {
            f"{label(r)}, {'searched' if r.trials else 'with fixed settings'}": r for r in rows
        }
        contests += [Contest(section, named)] * bool(rows)
    return contest_report(contests, "the search includes input dropout")


def against_grand(sections: list[Section], grand: list[Section]) -> Report:
    return contest_report(
        list(_against_grand(sections, grand)),
        "GRAND ran its authors' recipe, and each other row is tuned separately",
        "The other rows are in order of validation score.",
    )


def grand_headline(sections: list[Section], grand: list[Section]) -> Iterator[str]:
    """An item of Markdown, on each graph's best combination by validation."""
    pairs = {}
    for section, rows in _against_grand(sections, grand):
        reference, best, *_ = rows.values()
        if best.searches > 1:
            pairs[f"{name(best.model)} on {graph_names([section.name])}"] = [(best, reference)]
    if found := judged(pairs):
        does = "can" if any(word == HELPS for _, word in found.values()) else "does not clearly"
        gains = (f"{stated(it.gain)} for {which}" for which, (it, _) in found.items())
        yield (
            f"**A backbone with DropEdge and a consistency loss {does} beat GRAND.** On the"
            " [public split](#can-a-combination-beat-grand), with the backbone chosen by"
            f" validation, the difference is {', and '.join(gains)}."
        )


def _against_grand(sections: list[Section], grand: list[Section]) -> Iterator[Contest]:
    references = {comparison_key(row): row for section in grand for row in finished(section)}
    for section in sections:
        rows = sorted(finished(section), key=lambda row: -(row.val_mean or 0))
        if rows and (reference := references.get(comparison_key(rows[0]))):
            yield Contest(section, {label(row): row for row in (reference, *rows)})
