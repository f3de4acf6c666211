"""`table=curve`: a column for each value of a setting. For depth, Huang et al.'s Table 2."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH
from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.aggregate.scale import POINTS
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.curves import DEPTH, Curve
from dropedge_lab.report.compare.gain import INCOMPLETE
from dropedge_lab.report.compare.sections import Line
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.baseline import baseline_table
from dropedge_lab.report.layouts.flat import against_baseline, flatten, rows_of
from dropedge_lab.report.layouts.verdicts import explained
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

_AVERAGE = "Average gain"
_Gains = Mapping[Row, Contrast]


def curve_report(
    curves: Sequence[Curve], methods: Comparisons, baseline: Comparisons | None
) -> Report:
    sections, is_depth = [curve.section for curve in curves], curves[0].along == DEPTH
    gains = methods.at_depth if is_depth else methods.at_best
    gaps = (baseline.at_depth if is_depth else baseline.at_best) if baseline else {}
    rows = rows_of(sections)
    tables = []
    for curve in curves:
        tables.append(_table(curve, gains))
        if baseline:
            name = baseline.reference_name
            tables.append(
                baseline_table(curve.section, name, gaps, best=not is_depth, tick=curve.tick)
            )
    has_gains = any(row in gains for row in rows)
    notes = captions.legend(sections, has_gains=has_gains, cites=is_depth)
    if any(table.header[-1] == _AVERAGE for table in tables):
        notes.insert(1, "Average gain: the mean of the gains in that row.")
    if any("→" in text for table in tables for row in table.rows for text in row[1:]):
        notes.append("An arrow leads from the published score without DropEdge to that with it.")
    data = [flatten(row, gains, against_baseline(gaps.get(row)), best=not is_depth) for row in rows]
    shown = (own[row] for own in (gains, gaps) for row in rows if row in own)
    return explained(Report(tables, notes, data), shown)


def _table(curve: Curve, gains: _Gains) -> Table:
    section, is_depth = curve.section, curve.along == DEPTH
    values, groups = section.depths, []
    for label, family in section.by_label():
        lines = family.lines
        rows = [[cells.original(section), *_scores(curve, lines[0], NO_METHOD), ""]]
        # The papers' figures come before the rows of any method that they do not cover.
        covered = [line for line in lines if is_depth and _is_in_papers(line)]
        for _, same_method in groupby(covered, key=lambda line: line.method):
            variants = list(same_method)
            rows += [row for line in variants for row in _compared(curve, line, gains)]
            rows.append(_published(variants[0], [NO_METHOD, variants[0].method], values, gains))
        if is_depth and not covered:
            rows.append(_published(lines[0], [NO_METHOD], values, gains))
        rest = (line for line in lines if line not in covered)
        rows += [row for line in rest for row in _compared(curve, line, gains)]
        groups.append(Group(rows, label))
    table = Table(
        captions.title(section, f"{captions.test_score(section)} by {curve.axis}"),
        captions.method(section) + f" {captions.DEPTH_NOTE}" * curve.chooses_depth,
        ["Depth" if curve.axis == DEPTH else curve.axis, *map(curve.tick, values), _AVERAGE],
        groups,
        notes=[
            f"On {part.name}: " * (len(curve.parts) > 1) + note
            for part in curve.parts
            for note in captions.problems(part)
        ],
        key=section.key,
    )
    # One value has nothing to average.
    return (table if len(values) > 1 else table.with_columns([0, 1])).without_blanks()


def _is_in_papers(line: Line) -> bool:
    return line.method == DROPEDGE or any(published(row, best=False) for row in line.treated)


def _scores(curve: Curve, line: Line, method: str) -> list[str]:
    rows = (line.rows.get((method, value)) for value in curve.section.depths)
    n = captions.seeds_stated(curve.section)
    return [cells.score(row, n, with_depth=curve.chooses_depth) for row in rows]


def _compared(curve: Curve, line: Line, gains: _Gains) -> list[list[str]]:
    """The rows of the line's method: its scores, gains, intervals and verdicts."""
    if not line.treated:
        return []
    section = curve.section
    rates = {row.drop_rate for row in line.treated if row.protocol == NO_SEARCH}
    name = cells.variant_name(line, line.treated[0], with_rate=len(rates) == 1)
    treated = (line.pair(value)[1] for value in section.depths)
    own = [gains.get(row) if row else None for row in treated]
    found, n = [*filter(None, own)], captions.seeds_stated(section)
    is_whole = all(each.verdict != INCOMPLETE for each in found)
    average = mean(each.result.gain for each in found) if is_whole else None
    return [
        [name, *_scores(curve, line, line.method), ""],
        ["Gain", *(cells.gain(each, n) for each in own), cells.signed(average, section.scale)],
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
