"""Ranks, standard errors and Holm's correction, as pure functions."""

import math
from collections.abc import Sequence

import scipy  # It loads scipy.stats, which is slow, only on first use.

ALPHA = 0.05
MIN_PAIRS = 3
# Scores that differ by less than this share of their `Scale.whole` differ only by rounding.
TOLERANCE = 1e-7


def standard_error(score: float, nodes: int) -> float:
    """Of an accuracy that was measured on this many nodes. For other scores it is a rough guide."""
    return math.sqrt(max(score * (1 - score), 0) / nodes)


def ranks(scores: Sequence[float]) -> list[float]:
    """1 for the highest score. Equal scores share the mean of their ranks."""
    return scipy.stats.rankdata([-score for score in scores]).tolist()


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    count = len(p_values)
    adjusted, floor = [1.0] * count, 0.0
    for rank, index in enumerate(sorted(range(count), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (count - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted
