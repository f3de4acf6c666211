"""The rules that turn a model's measurements into a verdict. Their thresholds are conventions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import NamedTuple, Protocol

from dropedge_lab.smoothing.layers import MeasuredLayer

DIVERGED, OVER_SMOOTHED, VANISHING = "diverged", "over-smoothed", "vanishing gradients"
UNDER_FITTED, OVER_FITTED, HEALTHY = "under-fitted", "over-fitted", "healthy"

SMOOTH_MAD = 1e-3
SMOOTH_DISTANCE = 1e-2
VANISHED_GRADIENT = 1e-6
GOOD_FIT, POOR_FIT = 0.5, 0.2
LOSS_RISE = 1.25
SCORE_GAP = 0.3
_LAST_EPOCHS = 10


class Losses(Protocol):
    """One epoch's losses, as in `Epoch`."""

    @property
    def train_loss(self) -> float: ...
    @property
    def val_loss(self) -> float: ...


@dataclass(frozen=True)
class Scores:
    """A model's losses and scores, beside those of the trivial predictor on the training nodes.

    metric: the title of the task's default metric, which is 1 at best.
    """

    metric: str
    train_loss: float
    train_score: float
    val_score: float
    guess_loss: float
    guess_score: float

    @property
    def fit(self) -> float:
        """How well the model fits the training set, from 0 (as guessing does) to 1.

        It is the share of guessing's errors, or of its loss if more, that the model removes.
        """
        if self.guess_score == 1:
            return self.train_score
        removed = (self.train_score - self.guess_score) / (1 - self.guess_score)
        return max(removed, 1 - self.train_loss / self.guess_loss, 0)


class Finding(NamedTuple):
    verdict: str
    evidence: str


def smoothed_layers(layers: Sequence[MeasuredLayer]) -> list[int]:
    """The numbers of the longest run of layers whose nodes have almost the same output.

    It need not reach the output: with a bias, later layers tell nodes apart again by degree alone.
    MAD is needed beside d_M since a bias's constant rows are alike, and yet outside M.
    """
    stretches = groupby(
        layers, lambda layer: layer.mad < SMOOTH_MAD or layer.relative_distance < SMOOTH_DISTANCE
    )
    numbers = [[layer.layer for layer in stretch] for smooth, stretch in stretches if smooth]
    # The output layer alone does not count: it is smooth whenever a single class is predicted.
    return max((each for each in numbers if each[0] < len(layers)), key=len, default=[])


def findings(
    layers: Sequence[MeasuredLayer],
    smoothed: Sequence[int],
    scores: Scores,
    history: Sequence[Losses],
) -> list[Finding]:
    """Every verdict that holds, the most serious first.

    Smoothed layers and vanishing gradients count only if the fit is poor: a model that fits well
    may be bypassing those layers.
    """
    if not math.isfinite(scores.train_loss):
        return [Finding(DIVERGED, "The training loss is not finite.")]
    fit = (
        f"The fit is {scores.fit:.0%}: training {scores.metric} {scores.train_score:.1%} and loss "
        f"{scores.train_loss:.2f}, against {scores.guess_score:z.1%} and {scores.guess_loss:.2f} "
        "by guessing"
    )
    found = []
    if scores.fit < GOOD_FIT:
        found += _over_smoothed(layers, smoothed) + _vanishing(layers)
    if scores.fit < POOR_FIT:
        found.append(Finding(UNDER_FITTED, f"{fit} (threshold: {POOR_FIT:.0%})."))
    else:
        found += _over_fitted(scores, history)
    fine = f"{fit}. Validation {scores.metric} is {scores.val_score:.1%}."
    return found or [Finding(HEALTHY, fine)]


def _over_smoothed(layers: Sequence[MeasuredLayer], smoothed: Sequence[int]) -> list[Finding]:
    if not smoothed:
        return []
    stretch = layers[smoothed[0] - 1 : smoothed[-1]]
    evidence = (
        f"Neighbours are all but alike in {layer_span(smoothed)}: MAD falls to "
        f"{min(layer.mad for layer in stretch):.2g} and d_M/‖H‖ to "
        f"{min(layer.relative_distance for layer in stretch):.2g} "
        f"(thresholds: {SMOOTH_MAD:g} or {SMOOTH_DISTANCE:g})."
    )
    return [Finding(OVER_SMOOTHED, evidence)]


def _vanishing(layers: Sequence[MeasuredLayer]) -> list[Finding]:
    norms = [layer.weight_gradient for layer in layers if layer.weight_gradient is not None]
    if not norms or norms[0] >= VANISHED_GRADIENT:
        return []
    count = sum(norm < VANISHED_GRADIENT for norm in norms)
    evidence = (
        f"The first weights' gradient has norm {norms[0]:.2g}, and {count} of {len(norms)} "
        f"layers are below the threshold of {VANISHED_GRADIENT:g}."
    )
    return [Finding(VANISHING, evidence)]


def _over_fitted(scores: Scores, history: Sequence[Losses]) -> list[Finding]:
    evidence = []
    if epochs := [epoch for epoch in history if math.isfinite(epoch.val_loss)]:
        best, last = min(epochs, key=lambda epoch: epoch.val_loss), epochs[-_LAST_EPOCHS:]
        val_loss = median(epoch.val_loss for epoch in last)
        train_loss = median(epoch.train_loss for epoch in last)
        if val_loss > LOSS_RISE * best.val_loss and train_loss < best.train_loss:
            evidence.append(
                f"The validation loss rose from {best.val_loss:.2f} to {val_loss:.2f} while the "
                f"training loss fell from {best.train_loss:.2f} to {train_loss:.2f} "
                f"(threshold: a rise of {LOSS_RISE - 1:.0%})."
            )
    if scores.train_score - scores.val_score > SCORE_GAP:
        evidence.append(
            f"{scores.metric[0].upper()}{scores.metric[1:]} is {scores.train_score:.1%} in "
            f"training and {scores.val_score:.1%} in validation "
            f"(threshold: {100 * SCORE_GAP:.0f} points apart)."
        )
    return [Finding(OVER_FITTED, " ".join(evidence))] if evidence else []


def layer_span(numbers: Sequence[int]) -> str:
    return f"layers {numbers[0]}–{numbers[-1]}" if len(numbers) > 1 else f"layer {numbers[0]}"
