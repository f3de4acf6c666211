"""`table=depth`: every backbone at every depth, in the shape of Huang et al.'s Table 2."""

from collections.abc import Mapping
from itertools import groupby

from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH
from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.aggregate.scale import POINTS, Scale
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.gain import INCOMPLETE
from dropedge_lab.report.compare.sections import Line, Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.baseline import baseline_table
from dropedge_lab.report.layouts.flat import against_baseline, flatten, rows_of
from dropedge_lab.report.layouts.verdicts import explained
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

_AVERAGE = "Average gain"
_Gains = Mapping[Row, Contrast]


def depth_report(
    sections: list[Section], methods: Comparisons, baseline: Comparisons | None
) -> Report:
    """A table for each section, with a column for each depth."""
    gains, gaps, rows = methods.at_depth, baseline.at_depth if baseline else {}, rows_of(sections)
    tables = []
    for section in sections:
        tables.append(_table(section, gains))
        if baseline:
            tables.append(baseline_table(section, baseline.reference, gaps, best=False))
    notes = captions.legend(sections, has_gains=any(row in gains for row in rows))
    if any(table.header[-1] == _AVERAGE for table in tables):
        notes.insert(1, "Average gain: the mean of the gains in that row.")
    if any("→" in text for table in tables for row in table.rows for text in row[1:]):
        notes.append("An arrow leads from the published Original score to the DropEdge one.")
    data = [flatten(row, gains, against_baseline(gaps.get(row))) for row in rows]
    shown = (own[row] for own in (gains, gaps) for row in rows if row in own)
    return explained(Report(tables, notes, data), shown)


def _table(section: Section, gains: _Gains) -> Table:
    depths, n, scale = section.depths, captions.seeds_stated(section), section.scale
    groups = []
    for label, family in section.by_label():
        lines = family.lines
        rows = [["Original", *_scores(lines[0], NO_METHOD, depths, n), ""]]
        # The papers' figures come before the rows of any method that they do not cover.
        covered = [line for line in lines if _is_in_papers(line)]
        for _, same_method in groupby(covered, key=lambda line: line.method):
            variants = list(same_method)
            rows += [row for line in variants for row in _compared(line, depths, n, gains, scale)]
            rows.append(_published(variants[0], [NO_METHOD, variants[0].method], depths, gains))
        if not covered:
            rows.append(_published(lines[0], [NO_METHOD], depths, gains))
        rows += [
            row
            for line in lines
            if line not in covered
            for row in _compared(line, depths, n, gains, scale)
        ]
        groups.append(Group(rows, label))
    table = Table(
        captions.title(section, f"{captions.test_score(section)} by depth"),
        captions.method(section),
        ["Depth", *map(str, depths), _AVERAGE],
        groups,
        notes=captions.problems(section),
    )
    # One depth has nothing to average.
    return (table if len(depths) > 1 else table.with_columns([0, 1])).without_blanks()


def _is_in_papers(line: Line) -> bool:
    return line.method == DROPEDGE or any(published(row, best=False) for row in line.treated)


def _scores(line: Line, method: str, depths: list[int], n: int) -> list[str]:
    return [cells.score(line.rows.get((method, depth)), n) for depth in depths]


def _compared(
    line: Line, depths: list[int], n: int, gains: _Gains, scale: Scale
) -> list[list[str]]:
    """The rows of the line's method: its scores, gains, intervals and verdicts."""
    if not line.treated:
        return []
    rates = {row.drop_rate for row in line.treated if row.protocol == NO_SEARCH}
    name = cells.variant_name(line, line.treated[0], with_rate=len(rates) == 1)
    by_depth = {row.depth: gains[row] for row in line.treated if row in gains}
    own = [by_depth.get(depth) for depth in depths]
    is_whole = all(each.verdict != INCOMPLETE for each in by_depth.values())
    average = mean(each.result.gain for each in by_depth.values()) if is_whole else None
    return [
        [name, *_scores(line, line.method, depths, n), ""],
        ["Gain", *(cells.gain(each, n) for each in own), cells.signed(average, scale)],
        ["95% interval", *map(cells.interval, own), ""],
        ["Verdict", *map(cells.verdict, own), ""],
    ]


def _published(line: Line, methods: list[str], depths: list[int], ours: _Gains) -> list[str]:
    """The Published row: `original → DropEdge`, and its average gain over the depths we ran."""
    arms = [method for method in methods if line.originals or method != NO_METHOD]
    texts, gains = [], []
    for depth in depths:
        rows = [line.rows.get((arm, depth)) for arm in arms]
        figures = [published(row, best=False) if row else None for row in rows]
        texts.append(" → ".join(cells.figure(f) or "?" for f in figures) if any(figures) else "")
        known = [f.fraction for f in figures if f and f.fraction is not None]
        if line.pair(depth)[1] in ours:
            gains.append(known[1] - known[0] if len(known) == 2 else None)
    return ["Published", *texts, "" if None in gains else cells.signed(mean(gains), POINTS)]
