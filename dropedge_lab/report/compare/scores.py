"""Scores stored predictions, and says how much each node moved the score.

The values are those of `Task.score`, which runs in every epoch on the model's device. Here each is
the first step to its derivatives, in NumPy, so that a report needs no torch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dropedge_lab.predictions import Predicted
from dropedge_lab.report.aggregate.scale import scale_of

_NORMAL_95 = 1.96
_FEW = 100


class Score(NamedTuple):
    """A metric's value on some nodes.

    influence: for each node, the value's derivative by that node's weight. They sum to 0, and their
               squares to the variance that comes from which nodes were tested.
    """

    value: float
    influence: np.ndarray


def score(metric: str, predicted: Predicted) -> Score:
    """The value is NaN where the metric has none, as ROC AUC on nodes of one class."""
    return SCORERS[metric](predicted.scores, predicted.labels)


def interval(metric: str, predicted: Predicted) -> tuple[float, float] | None:
    """The 95% interval of one model's score, from the luck of which nodes were tested.

    A share of few nodes can come out perfect by chance, so it is no narrower than Wilson's.
    """
    value, influence = score(metric, predicted)
    if not np.isfinite(value):
        return None
    reach = _NORMAL_95 * float(np.linalg.norm(influence))
    low, high = value - reach, value + reach
    if predicted.task.bounds:
        count, scores, labels = len(influence), predicted.scores, predicted.labels
        if metric != "accuracy" and _has_two_classes(scores, labels):
            count = max(int(np.bincount(labels, minlength=2).min()), 1)
        if count < _FEW or not reach:
            spread = _NORMAL_95**2 / count
            half = (spread * value * (1 - value) + spread**2 / 4) ** 0.5
            low = min(low, (value + spread / 2 - half) / (1 + spread))
            high = max(high, (value + spread / 2 + half) / (1 + spread))
    scale = scale_of(metric)
    return float(scale.clipped(low)), float(scale.clipped(high))


def _accuracy(scores: np.ndarray, labels: np.ndarray) -> Score:
    return average(scores.argmax(1) == labels)


def _macro_f1(scores: np.ndarray, labels: np.ndarray) -> Score:
    answered, actual = _answered(scores, labels), _actual(scores, labels)
    occurring = np.flatnonzero((answered | actual).any(0))
    return _mean([_f1(answered[:, [each]], actual[:, [each]]) for each in occurring], len(labels))


def _micro_f1(scores: np.ndarray, labels: np.ndarray) -> Score:
    return _f1(_answered(scores, labels), _actual(scores, labels))


def _roc_auc(scores: np.ndarray, labels: np.ndarray) -> Score:
    actual = _actual(scores, labels)
    mixed = np.flatnonzero(actual.any(0) & ~actual.all(0))
    if _has_two_classes(scores, labels) and mixed.size:  # Both have the same area.
        return _area(scores[:, 1] - scores[:, 0], actual[:, 1])
    return _mean([_area(scores[:, each], actual[:, each]) for each in mixed], len(labels))


def _average_precision(scores: np.ndarray, labels: np.ndarray) -> Score:
    """Of two classes, only the one that is rarer among these nodes counts."""
    actual = _actual(scores, labels)
    counted = np.flatnonzero(actual.any(0))
    if _has_two_classes(scores, labels):
        counted = np.array([int(2 * labels.sum() <= len(labels))])
    return _mean([_precision(scores[:, each], actual[:, each]) for each in counted], len(labels))


def _r2(scores: np.ndarray, labels: np.ndarray) -> Score:
    if labels.min() == labels.max():
        return _mean([], len(labels))
    unexplained = _ratio(np.square(scores[:, 0] - labels), np.square(labels - labels.mean()))
    return Score(1 - unexplained.value, -unexplained.influence)


def _rmse(scores: np.ndarray, labels: np.ndarray) -> Score:
    squared = average(np.square(scores[:, 0] - labels))
    value = squared.value**0.5
    return Score(value, squared.influence / (2 * value or 1))


def _mae(scores: np.ndarray, labels: np.ndarray) -> Score:
    return average(abs(scores[:, 0] - labels))


SCORERS: dict[str, Callable[[np.ndarray, np.ndarray], Score]] = {
    "accuracy": _accuracy,
    "macro_f1": _macro_f1,
    "micro_f1": _micro_f1,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
    "r2": _r2,
    "rmse": _rmse,
    "mae": _mae,
}


def _actual(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each node has each class or label."""
    is_given = labels == 1 if labels.ndim == 2 else labels[:, None] == np.arange(scores.shape[1])
    return np.asarray(is_given)


def _answered(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return scores > 0 if labels.ndim == 2 else _actual(scores, scores.argmax(1))


def _has_two_classes(scores: np.ndarray, labels: np.ndarray) -> bool:
    return labels.ndim == 1 and scores.shape[1] == 2


def average(values: np.ndarray) -> Score:
    return Score(float(values.mean()), (values - values.mean()) / len(values))


def _ratio(above: np.ndarray, below: np.ndarray) -> Score:
    """Of two sums over the nodes."""
    if not below.any():
        return _mean([], len(below))
    value = float(above.sum() / below.sum())
    return Score(value, (above - value * below) / below.sum())


def _mean(classes: list[Score], nodes: int) -> Score:
    if not classes:
        return Score(np.nan, np.zeros(nodes))
    values, influences = zip(*classes, strict=True)
    return Score(float(np.mean(values)), np.mean(influences, 0))


def _f1(answered: np.ndarray, actual: np.ndarray) -> Score:
    return _ratio(2 * (answered & actual).sum(1), answered.sum(1) + actual.sum(1))


def _area(confidence: np.ndarray, actual: np.ndarray) -> Score:
    """A node's influence follows from the share of its pairs that are in order (DeLong)."""
    level, members, others = _levels(confidence, actual)
    wins = 1 - (others.cumsum() - others / 2) / others.sum()
    losses = (members.cumsum() - members / 2) / members.sum()
    value = (wins * members).sum() / members.sum()
    of_member, of_other = (wins - value) / members.sum(), (losses - value) / others.sum()
    return Score(value, np.where(actual, of_member[level], of_other[level]))


def _precision(confidence: np.ndarray, actual: np.ndarray) -> Score:
    if not actual.any():
        return Score(0.0, np.zeros(len(actual)))
    level, members, others = _levels(confidence, actual)
    passed = (members + others).cumsum()
    precision = members.cumsum() / passed
    value = (precision * members).sum() / members.sum()
    # A node counts in the precision of every member at its level or below.
    as_hit, as_passed = ((each * members / passed)[::-1].cumsum()[::-1] for each in (1, precision))
    influence = actual * (precision - value + as_hit)[level] - as_passed[level]
    return Score(value, influence / members.sum())


def _levels(confidence: np.ndarray, actual: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each node's level of confidence, 0 for the highest, and each level's members and others."""
    _, level, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    members = np.bincount(level, actual)
    return level, members, sizes - members
