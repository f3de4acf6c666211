"""Blend several models' answers, calibrate the blend, and choose its threshold, on validation."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from scipy.optimize import minimize

from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.tasks.task import Task

_Name = TypeVar("_Name")
_PICKS = 20
# The weights are chosen on no more answers than this, so that choosing stays quick.
_MOST_ANSWERS = 100_000
# A few nodes may be told apart perfectly, which would send the slope to infinity.
_SLOPES, _SHIFTS = (0.25, 4), (-4, 4)
# In log-odds, the nearest to a half first.
_THRESHOLDS = sorted(np.linspace(-6, 6, 49), key=abs)


def blended(task: Task, scores: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """The scores of the weighted mean of the probabilities, or of the numbers."""
    return task.scores_for(np.average([*map(task.expected, scores)], 0, weights))


def choose_weights(
    task: Task, scores: Mapping[_Name, np.ndarray], labels: np.ndarray
) -> dict[_Name, float]:
    """Greedy picks with replacement (Caruana et al. 2004), as many as give the least loss."""
    some = slice(None, None, 1 + len(labels) * task.width // _MOST_ANSWERS)
    loss = _loss(task, labels[some])
    answers = {name: task.expected(each[some].astype(np.float64)) for name, each in scores.items()}
    total, picks, losses = np.zeros(1), [], []
    for count in range(1, _PICKS + 1):
        found = {name: loss(task.scores_for((total + a) / count)) for name, a in answers.items()}
        picks.append(min(found, key=found.__getitem__))
        losses.append(found[picks[-1]])
        total = total + answers[picks[-1]]
    count = 1 + int(np.argmin(np.array(losses, np.float32)))
    return {name: times / count for name, times in Counter(picks[:count]).most_common()}


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling or, with more than two classes, a temperature. Numbers are left alone.

    threshold: the calibrated log-odds above which the second class, or a label, is answered.
    """

    slope: float = 1.0
    shift: float = 0.0
    threshold: float = 0.0

    def calibrated(self, task: Task, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.slope * scores + self.shift * task.yes_columns)

    def deciding(self, task: Task, scores: np.ndarray) -> np.ndarray:
        """Scores that rank the nodes in the same way, and whose best answer obeys the threshold."""
        return np.asarray(self.calibrated(task, scores) - self.threshold * task.yes_columns)


def calibrate(task: Task, metric: str, scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """The threshold is the best by `metric` or, if that only ranks the nodes, by macro-F1."""
    if not task.bounds:
        return Calibration()
    loss, decides = _loss(task, labels), task.yes_columns.any()
    fitted = minimize(
        lambda values: loss(Calibration(*values).calibrated(task, scores)),
        [1.0, 0.0],
        bounds=[_SLOPES, _SHIFTS],
    )
    found = Calibration(*map(float, fitted.x))
    judge, actual = "macro_f1" if METRICS[metric].ranks else metric, torch.tensor(labels)
    return max(
        (replace(found, threshold=float(each)) for each in (_THRESHOLDS if decides else [0])),
        key=lambda each: task.score(
            judge, torch.tensor(each.deciding(task, scores)), actual
        ).item(),
    )


def _loss(task: Task, labels: np.ndarray) -> Callable[[np.ndarray], float]:
    targets = torch.tensor(task.targets(labels))
    # A loss takes its precision from them, and float32 is too coarse for finite differences.
    targets = targets.double() if targets.is_floating_point() else targets
    return lambda scores: task.loss(torch.tensor(scores, dtype=torch.float64), targets).item()
