"""Scores stored predictions, and says how much each node moved the score.

The metrics are those of `training/metrics.py`, in NumPy, so that a report needs no torch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dropedge_lab.predictions import Predicted


class Score(NamedTuple):
    """A metric's value on some nodes.

    influence: for each node, the value's derivative by that node's weight. They sum to 0, and their
               squares to the variance that comes from which nodes were tested.
    """

    value: float
    influence: np.ndarray


def score(metric: str, predicted: Predicted) -> Score:
    """The value is NaN where the metric has none, as ROC AUC on nodes of one class."""
    return METRICS[metric](predicted.scores, predicted.labels)


def _accuracy(scores: np.ndarray, labels: np.ndarray) -> Score:
    right = scores.argmax(1) == labels
    return Score(float(right.mean()), (right - right.mean()) / len(right))


def _macro_f1(scores: np.ndarray, labels: np.ndarray) -> Score:
    answers = scores.argmax(1)
    classes = _occurring(np.concatenate([answers, labels]))
    return _mean([_f1(answers == each, labels == each) for each in classes], len(labels))


def _roc_auc(scores: np.ndarray, labels: np.ndarray) -> Score:
    classes = _occurring(labels)
    if len(classes) == scores.shape[1] == 2:  # Both have the same area.
        return _area(scores[:, 1] - scores[:, 0], labels == 1)
    areas = [_area(scores[:, each], labels == each) for each in classes if len(classes) > 1]
    return _mean(areas, len(labels))


def _average_precision(scores: np.ndarray, labels: np.ndarray) -> Score:
    """Of two classes, only the one that is rarer among these nodes counts."""
    classes = _occurring(labels)
    if scores.shape[1] == 2:
        classes = np.array([int(2 * labels.sum() <= len(labels))])
    return _mean([_precision(scores[:, each], labels == each) for each in classes], len(labels))


METRICS: dict[str, Callable[[np.ndarray, np.ndarray], Score]] = {
    "accuracy": _accuracy,
    "macro_f1": _macro_f1,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
}


def _occurring(classes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(classes))


def _mean(classes: list[Score], nodes: int) -> Score:
    if not classes:
        return Score(np.nan, np.zeros(nodes))
    values, influences = zip(*classes, strict=True)
    return Score(float(np.mean(values)), sum(influences) / len(classes))


def _f1(answered: np.ndarray, actual: np.ndarray) -> Score:
    hits, mentions = 2.0 * (answered & actual), answered.astype(float) + actual
    value = hits.sum() / mentions.sum()
    return Score(value, (hits - value * mentions) / mentions.sum())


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
