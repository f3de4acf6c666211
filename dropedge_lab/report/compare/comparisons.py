"""Pairs rows with a baseline model's, and gives the verdicts on methods."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import groupby

from dropedge_lab.records import NO_METHOD, PAPER
from dropedge_lab.report.aggregate.rows import Row, best_by_validation, frozen
from dropedge_lab.report.aggregate.statistics import verdicts
from dropedge_lab.report.compare.sections import BEST, Line, Section


def baseline_rows(sections: Iterable[Section], baseline: str) -> dict[Row, Row]:
    """Map each row of the other models to the baseline's row that it is compared with.

    The two rows have the same depth (or each its best), the same arm, and the same value on every
    grid axis that both models have. A baseline that ran at one depth is used at every depth, and
    one that lacks an arm stands in with its original.
    If several rows match, validation chooses.
    """
    found = {}
    for section in sections:
        own = section.with_lines(line for line in section.lines if line.model == baseline)
        depths = own.depths
        shared = _axes(own.rows)
        for model, lines in groupby(section.lines, key=lambda line: line.model):
            if model == baseline:
                continue
            other = section.with_lines(lines)
            names = sorted(shared & _axes(other.rows) | {"setup"})
            matches: dict[Hashable, list[Row]] = defaultdict(list)
            for _, depth, row in own.shown():
                matches[row.method, depth, _variant(row, names)].append(row)
            for line, column, row in other.shown():
                depth = depths[0] if len(depths) == 1 else column
                alone = line.rows.get((NO_METHOD, column), row)
                rows = matches[row.method, depth, _variant(row, names)]
                if rows := rows or matches[NO_METHOD, depth, _variant(alone, names)]:
                    alike = [each for each in rows if each.beside == alone.beside]
                    found[row] = best_by_validation(alike or rows)
    return found


def judge(sections: Iterable[Section]) -> dict[Line, str]:
    """Say whether each line's method helps at its best depth, Holm-corrected over all of them.

    The paper's protocol supports no verdict, as it tunes the method and not the original arm.
    """
    gains = {
        line: gain
        for section in sections
        for line in section.lines
        if section.protocol != PAPER and (gain := line.gain(BEST))
    }
    return dict(zip(gains, verdicts(list(gains.values())), strict=True))


def _axes(rows: Iterable[Row]) -> set[str]:
    return {name for row in rows for name in row.axes}


def _variant(row: Row, names: list[str]) -> Hashable:
    return frozen([row.axes.get(name) for name in names])
