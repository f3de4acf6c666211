"""Paired differences, their verdicts, and ranks, as pure functions."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev, variance

import scipy  # It loads scipy.stats, which is slow, only on first use.
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
MIN_PAIRS = 3
HELPS, HURTS, NO_EVIDENCE, TOO_FEW = "helps", "hurts", "no evidence", "too few seeds"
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
    scores: Mapping[int, float],
    reference: Mapping[int, float],
    overlap: float = 0.0,
    searches: Mapping[int, int] | None = None,
) -> Difference | None:
    """`scores` − `reference` over the seeds that they share, with Student's t interval.

    overlap:  if the seeds ran on different splits of one graph, its test nodes ÷ its training
              nodes. Such splits are not independent, so overlap·s² is added to the mean's variance
              (Nadeau and Bengio 2003).
    searches: for each seed, the search whose winner it reran. Seeds that share a winner share its
              luck, so where there are several searches, each counts as one observation.
    """
    gaps = {seed: scores[seed] - reference[seed] for seed in scores.keys() & reference.keys()}
    if not gaps:
        return None
    mean, n = fmean(gaps.values()), len(gaps)
    if n < MIN_PAIRS:
        return Difference(mean, n)
    observations = _observations(gaps, searches)
    if (spread := stdev(observations)) < TOLERANCE:
        # Counts of nodes tie by chance, and t would call that certainty: use the sign test.
        p_value = 1.0 if abs(mean) < TOLERANCE else 2.0 ** (1 - len(observations))
        return Difference(mean, n, p_value=p_value)
    error = spread / math.sqrt(len(observations)) * _widening(gaps, observations, overlap)
    p_value = 2 * float(stdtr(len(observations) - 1, -abs(mean) / error))
    return Difference(mean, n, mean_interval(gaps, overlap, searches), p_value)


def mean_interval(
    values: Mapping[int, float], overlap: float = 0.0, searches: Mapping[int, int] | None = None
) -> tuple[float, float] | None:
    """Student's 95% interval of the mean over seeds; none for too few values, or for equal ones."""
    observations = _observations(values, searches)
    if len(values) < MIN_PAIRS or (spread := stdev(observations)) < TOLERANCE:
        return None
    count, mean = len(observations), fmean(values.values())
    margin = float(stdtrit(count - 1, 1 - ALPHA / 2)) * spread / math.sqrt(count)
    margin *= _widening(values, observations, overlap)
    return mean - margin, mean + margin


def _observations(values: Mapping[int, float], searches: Mapping[int, int] | None) -> list[float]:
    """Each search's mean, or with one search each seed's value.

    A search with more seeds weighs more in the mean, so its distance from it is scaled to match.
    """
    groups: dict[int, list[float]] = defaultdict(list)
    for seed, value in values.items():
        groups[searches[seed] if searches else 0].append(value)
    if len(groups) < 2:
        return list(values.values())
    mean, usual = fmean(values.values()), len(values) / len(groups)
    return [mean + len(group) / usual * (fmean(group) - mean) for group in groups.values()]


def _widening(values: Mapping[int, float], observations: list[float], overlap: float) -> float:
    """How many times wider overlapping splits make an interval."""
    if not overlap:
        return 1
    ratio = variance(values.values()) / variance(observations)
    return math.sqrt(1 + len(observations) * overlap * ratio)


def standard_error(score: float, nodes: int) -> float:
    """Of an accuracy that was measured on this many nodes. For other scores it is a rough guide."""
    return math.sqrt(max(score * (1 - score), 0) / nodes)


def ranks(scores: Sequence[float]) -> list[float]:
    """1 for the highest score. Equal scores share the mean of their ranks."""
    return scipy.stats.rankdata([-round(score / TOLERANCE) for score in scores]).tolist()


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
        direction = HELPS if differences[index].mean > 0 else HURTS
        words[index] = direction if adjusted < ALPHA else NO_EVIDENCE
    return words
