"""Stopping hopeless trials. The worker decides, from the trials that had ended when it began."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dropedge_lab.training.fit import Epoch

# A trial's best validation score so far, at each checkpoint that it reached.
Progress = Sequence[float]

MAX_EARLIER_TRIALS = 200
_CHECKPOINTS, _MOST_CHECKPOINTS, _USUAL_GAP = 20, 100, 20
# A trial is credited with a multiple of its gain over the last checkpoint or, since a climb can
# pause, over the last few.
_WINDOW = 3
_CREDITS = {1: 3, _WINDOW: 0.5}
# A deep model's score can lie flat for long while its loss creeps down. Such a trial, still under
# this share of the leader's score, is spared during this share of the epochs.
_UNSTARTED, _GRACE = 0.75, 0.35
_LEAST_FALL = 0.002
# Batch normalisation's running statistics lag, so a deep model can validate at chance while it
# learns. A trial near chance is spared as long, if its training loss falls by this share.
_LEAST_TRAINING_FALL, _NEAR_CHANCE = 0.05, 0.02


def checkpoints(epochs: int, *, often: bool = False) -> tuple[int, ...]:
    """The numbers of epochs after which a trial is judged. `often` adds more to a long training."""
    wanted = min(epochs // _USUAL_GAP, _MOST_CHECKPOINTS) if often else 0
    count = max(wanted, _CHECKPOINTS)
    return tuple(sorted({epochs * step // count for step in range(1, count)} - {0}))


def progress(scores: Sequence[float], ends: Sequence[int], *, pruned: bool) -> list[float]:
    """The best validation score at each checkpoint. An early-stopped trial repeats its last."""
    reached = [end for end in ends if not pruned or end <= len(scores)]
    return [max(scores[:end]) for end in reached] if scores else []


class PruningCallback:
    """An `on_epoch` callback that stops a trial which, at its pace, would not catch the leader.

    Optuna's pruners compare scores alone, and so keep whichever trial starts fastest. `chance` is
    the score of always answering the commonest class. No trial is stopped during its `warmup`.
    """

    def __init__(
        self,
        earlier: Sequence[Progress],
        epochs: int,
        ends: Sequence[int],
        chance: float,
        warmup: int = 0,
    ) -> None:
        self._earlier, self._warmup = earlier, warmup
        self._epochs, self._checkpoints, self._chance = epochs, {*ends}, chance
        self._done, self._score, self._loss = 0, 0.0, math.inf
        self._scores: list[float] = []
        self._losses: list[float] = []
        self._training_losses: list[float] = []
        self.pruned = False

    def __call__(self, epoch: "Epoch") -> bool:
        self._done += 1
        self._score = max(self._score, epoch.val_score)
        self._loss = min(self._loss, epoch.val_loss)
        if self._done in self._checkpoints:
            self._scores.append(self._score)
            self._losses.append(self._loss)
            self._training_losses.append(epoch.train_loss)
            self.pruned = self._is_hopeless(len(self._scores) - 1)
        return self.pruned

    def _is_hopeless(self, step: int) -> bool:
        if not step or self._done <= self._warmup:  # It has no pace yet.
            return False
        back = max(step - _WINDOW, 0)
        leader = max((curve[step] for curve in self._earlier if step < len(curve)), default=0)
        is_starting = (
            self._score < _UNSTARTED * leader and self._loss < self._losses[back] - _LEAST_FALL
        )
        is_lagging = (
            self._score <= self._chance + _NEAR_CHANCE
            and self._training_losses[-1] < (1 - _LEAST_TRAINING_FALL) * self._training_losses[back]
        )
        if self._done < _GRACE * self._epochs and (is_starting or is_lagging):
            return False
        credit = max(
            multiple * (self._score - self._scores[max(step - steps, 0)])
            for steps, multiple in _CREDITS.items()
        )
        return self._score + credit < leader
