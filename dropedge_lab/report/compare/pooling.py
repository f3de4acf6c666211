"""A method's gain over all its cells at once, which is surer than its gain in any one."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from dropedge_lab.report.aggregate.rows import OK, Row
from dropedge_lab.report.aggregate.statistics import TOLERANCE, Difference, paired_difference
from dropedge_lab.report.compare.sections import search_of_seed


@dataclass(frozen=True)
class Pooled:
    """The mean gain over `cells` cells. It was above zero in `ahead` of them."""

    gain: Difference
    cells: int
    ahead: int


def pooled(pairs: Iterable[tuple[Row, Row | None]]) -> Pooled | None:
    """Pool the finished pairs of a row and its reference; None if there are fewer than two.

    Each seed's gains are averaged over the cells before the test. So the cells need not be
    independent, as they are not when they share a split or their initial weights.
    """
    whole = [(row, other) for row, other in pairs if other and row.status == other.status == OK]
    # A `setup` axis marks a search from before the data or the settings changed.
    whole = [pair for pair in whole if "setup" not in pair[0].axes]
    rows = [row for pair in whole for row in pair]
    if len(whole) < 2 or not (seeds := set.intersection(*({*row.test_scores} for row in rows))):
        return None
    ours, theirs = (
        {seed: fmean(row.test_scores[seed] for row in side) for seed in seeds}
        for side in zip(*whole, strict=True)
    )
    overlap = max(row.overlap for row in rows)
    gain = paired_difference(ours, theirs, overlap, search_of_seed(rows))
    ahead = sum(
        fmean(row.test_scores[seed] - other.test_scores[seed] for seed in seeds) > TOLERANCE
        for row, other in whole
    )
    return Pooled(gain, len(whole), ahead) if gain else None
