"""Rows set against a baseline model, and verdicts on DropEdge."""

from collections import defaultdict
from collections.abc import Iterable

from dropedge_lab.report.records import FAIR, ORIGINAL
from dropedge_lab.report.rows import Row, best_by_validation
from dropedge_lab.report.sections import BEST, Line, Section
from dropedge_lab.report.statistics import verdicts


def rivals(sections: Iterable[Section], baseline: str) -> dict[Row, Row]:
    """For each other model's row, the baseline's row that it is compared with.

    That has the same depth (or is likewise the best) and arm, unless the baseline ran only one
    depth or only the original arm, and no conflicting axis. Validation chooses among several.
    """
    found = {}
    for section in sections:
        own = section.with_lines(line for line in section.lines if line.model == baseline)
        depths = own.depths
        offers: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for _, depth, row in own.shown():
            offers[row.arm, depth].append(row)
        for _, column, row in section.shown():
            depth = depths[0] if len(depths) == 1 else column
            offered = offers.get((row.arm, depth)) or offers.get((ORIGINAL, depth), [])
            fitting = [offer for offer in offered if _agree(offer, row)]
            if row.model != baseline and fitting:
                found[row] = best_by_validation(fitting)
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


def _agree(first: Row, second: Row) -> bool:
    shared = first.axes.keys() & second.axes.keys()
    return (
        first.sampler == second.sampler
        and first.axes.get("setup") == second.axes.get("setup")
        and all(first.axes[name] == second.axes[name] for name in shared)
    )
