"""Rows set against a baseline model, and verdicts on DropEdge."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import groupby

from dropedge_lab.records import FAIR, ORIGINAL
from dropedge_lab.report.aggregate.rows import Row, best_by_validation, frozen
from dropedge_lab.report.aggregate.statistics import verdicts
from dropedge_lab.report.compare.sections import BEST, Line, Section


def baseline_rows(sections: Iterable[Section], baseline: str) -> dict[Row, Row]:
    """For each other model's row, the baseline's row that it is compared with.

    That has the same depth (or is likewise the best) and arm, unless the baseline ran only one
    depth or only the original arm, and agrees on the axes that both models have. Validation
    chooses among several.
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
            offers: dict[Hashable, list[Row]] = defaultdict(list)
            for _, depth, row in own.shown():
                offers[row.arm, depth, _variant(row, names)].append(row)
            best = {key: best_by_validation(rows) for key, rows in offers.items()}
            for _, column, row in other.shown():
                key = depths[0] if len(depths) == 1 else column, _variant(row, names)
                if baseline_row := best.get((row.arm, *key)) or best.get((ORIGINAL, *key)):
                    found[row] = baseline_row
    return found


def judge(sections: Iterable[Section]) -> dict[Line, str]:
    """A verdict for each line at its best depth, corrected over all that get one.

    Only the fair protocol gets any: under the others the original arm was not tuned.
    """
    gains = {
        line: gain
        for section in sections
        for line in section.lines
        if section.protocol == FAIR and (gain := line.gain(BEST))
    }
    return dict(zip(gains, verdicts(list(gains.values())), strict=True))


def _axes(rows: Iterable[Row]) -> set[str]:
    return {name for row in rows for name in row.axes}


def _variant(row: Row, names: list[str]) -> Hashable:
    return row.sampler, frozen([row.axes.get(name) for name in names])
