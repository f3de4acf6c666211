"""Lays out a contest: models named in words, each tested against the first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import OK, Row
from dropedge_lab.report.aggregate.statistics import Difference, verdicts
from dropedge_lab.report.compare.sections import Section, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.papers.scores import score_with_interval
from dropedge_lab.report.table import Group, Report, Table

_NAMES = {
    "appnp": "APPNP",
    "classic_gcn": "Classic GCN",
    "gcn": "GCN",
    "gcn_b": "GCN",
    "gcnii": "GCNII",
    "grand": "GRAND",
    "jknet": "JKNet",
    "resgcn": "ResGCN",
    "consistency": "a consistency loss",
    "dropedge": "DropEdge",
    "dropedge_nested": "nested DropEdge",
    "dropmessage": "DropMessage",
    "dropnode": "DropNode",
    "nodenorm": "NodeNorm",
    "pairnorm": "PairNorm",
    "skipnode": "SkipNode",
}


class Contest(NamedTuple):
    """Finished rows by their labels. The caption describes the section."""

    section: Section
    rows: Mapping[str, Row]


def finished(section: Section) -> list[Row]:
    """The rows that have all their seeds, and are not from before a change of settings."""
    return [row for row in section.rows if row.status == OK and "setup" not in row.axes]


def name(key: str) -> str:
    """A model, a method or a combination of methods, as the papers call it."""
    return " and ".join(_NAMES.get(part, part) for part in key.split("+"))


def label(row: Row) -> str:
    model = f"{name(row.model)}, {row.depth} layers"
    return model if row.method == NO_METHOD else f"{model}, with {name(row.method)}"


def contest_report(contests: Sequence[Contest], rule: str, order: str = "") -> Report:
    """A table for each contest. The verdicts are corrected over all of them.

    rule:  how the rows were tuned, for the caption.
    order: a sentence on the order of the rows.
    """
    gains: dict[Row, Difference] = {}
    for contest in contests:
        first, *rivals = contest.rows.values()
        gains |= {row: gain for row in rivals if (gain := difference(row, first))}
    words = dict(zip(gains, verdicts(list(gains.values())), strict=True))
    tables = []
    for section, rows in contests:
        n = captions.seeds_stated(section)
        lines = [
            [
                text,
                score_with_interval(row, n),
                cells.gain_with_interval(gains.get(row), n),
                words.get(row, ""),
            ]
            for text, row in rows.items()
        ]
        judged = {text: (gains[row], words[row]) for text, row in rows.items() if row in gains}
        # The rule and the labels already say which rows had no search.
        problems = captions.problems(section, name_unsearched=False)
        tables.append(
            Table(
                captions.title(section, captions.test_score(section)),
                captions.method(section, statistic="Mean [95% interval]", rule=rule),
                ["Model", f"Test {captions.metric_name(section)} (%)", "Gain", "Verdict"],
                [Group(lines)],
                notes=[*captions.borderline_notes(judged), *problems],
            )
        )
    shown = [row for contest in contests for row in contest.rows.values()]
    about = "Gain: over the first row, in percentage points, paired by seed."
    notes = [
        " ".join(filter(None, [about, order, captions.scope(shown)])),
        *captions.verdict_notes(words.values()),
        *captions.symbols(shown),
    ]
    return Report(tables, notes)
