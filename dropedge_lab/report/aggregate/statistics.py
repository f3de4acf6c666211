"""Paired differences, their verdicts, and ranks, as pure functions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtr, stdtrit

ALPHA = 0.05
MIN_PAIRS = 3
TOO_FEW = "too few seeds"
# Scores are ratios of node counts, so anything closer than this is rounding.
TOLERANCE = 1e-7


@dataclass(frozen=True)
class Difference:
    """The mean of `n` paired differences, its 95% interval, and the two-sided p-value."""

    mean: float
    n: int
    interval: tuple[float, float] | None = None
    p_value: float | None = None


def paired_difference(
    scores: Mapping[int, float], reference: Mapping[int, float], overlap: float = 0.0
) -> Difference | None:
    """`scores` − `reference` over the seeds that they share, with Student's t interval.

    overlap: if the seeds ran on different splits of one graph, its test nodes ÷ its training nodes.
             Such splits are not independent, so the mean's variance is (1/n + overlap)·s² and not
             s²/n (Nadeau and Bengio 2003).
    """
    gaps = [scores[seed] - reference[seed] for seed in scores.keys() & reference.keys()]
    if not gaps:
        return None
    mean, n = fmean(gaps), len(gaps)
    if n < MIN_PAIRS:
        return Difference(mean, n)
    spread = stdev(gaps)
    if spread < TOLERANCE:
        # Counts of nodes tie by chance, and t would call that certainty: use the sign test.
        return Difference(mean, n, p_value=1.0 if abs(mean) < TOLERANCE else 2.0 ** (1 - n))
    error = spread / math.sqrt(n) * math.sqrt(1 + n * overlap)
    p_value = 2 * float(stdtr(n - 1, -abs(mean) / error))
    return Difference(mean, n, mean_interval(gaps, overlap), p_value)


def mean_interval(values: Sequence[float], overlap: float = 0.0) -> tuple[float, float] | None:
    """Student's 95% interval of the mean; none for too few values, or for equal ones."""
    if len(values) < MIN_PAIRS or (spread := stdev(values)) < TOLERANCE:
        return None
    margin = float(stdtrit(len(values) - 1, 1 - ALPHA / 2)) * spread / math.sqrt(len(values))
    margin *= math.sqrt(1 + len(values) * overlap)
    return fmean(values) - margin, fmean(values) + margin


def ranks(scores: Sequence[float]) -> list[float]:
    """1 for the highest score. Equal scores share the mean of their ranks."""
    return [
        (sum(other > score + TOLERANCE for other in scores) + 1) / 2
        + sum(other >= score - TOLERANCE for other in scores) / 2
        for score in scores
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    count = len(p_values)
    adjusted, floor = [1.0] * count, 0.0
    for rank, index in enumerate(sorted(range(count), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (count - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def verdicts(differences: Sequence[Difference]) -> list[str]:
    """A plain word for each difference; the chance of any false claim among them is `ALPHA`."""
    tested = {i: each.p_value for i, each in enumerate(differences) if each.p_value is not None}
    words = [TOO_FEW] * len(differences)
    for index, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        direction = "helps" if differences[index].mean > 0 else "hurts"
        words[index] = direction if adjusted < ALPHA else "no evidence"
    return words
