"""Each node has one class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.tasks.task import LEAST_CHANCE, UNLABELLED, Origin, Task, names_or_numbers

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Classes(Task):
    """The labels are N class indices, −1 where unknown. A model gives each class's logit.

    rare: of two classes, the one with fewer training nodes. Average precision is of it alone.
    """

    name = "classes"
    metrics = ("accuracy", "macro_f1", "micro_f1", "roc_auc", "average_precision")
    takes_softmax = True
    weighed_losses: ClassVar[Mapping[str, str]] = {"cross_entropy": "weight", "nll_loss": "weight"}
    rare: int = 1

    @property
    def yes_columns(self) -> np.ndarray:
        return np.arange(self.width) * float(self.width == 2)

    def names_in(self, values: Sequence[str]) -> list[str]:
        return list(values)

    def encode(self, codes: np.ndarray, values: Sequence[Any], origin: Origin) -> np.ndarray:
        number = {name: code for code, name in enumerate(self.names)}
        return np.array([*(number.get(value, UNLABELLED) for value in values), UNLABELLED])[codes]

    def as_labels(self, given: ArrayLike) -> np.ndarray:
        return whole_numbers("Labels", given)

    def fitted(self, names: Sequence[str], labels: np.ndarray, train: np.ndarray) -> Self:
        names = names_or_numbers(names, int(labels.max(initial=UNLABELLED)) + 1)
        if ((labels < UNLABELLED) | (labels >= len(names))).any():
            raise InputError(f"Labels must lie in 0…{len(names) - 1}, or be −1 if unknown.")
        return replace(self, names=names, rare=int(2 * (labels[train] == 1).sum() <= train.size))

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(labels != UNLABELLED)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def check(self, metric: str, train: np.ndarray, val: np.ndarray) -> None:
        if METRICS[metric].ranks and np.unique(val).size < 2:
            raise InputError(f"metric={metric} needs two classes among the validation nodes.")

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def loss(
        self, scores: "Tensor", targets: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(scores, targets, weights)

    def balanced(self, targets: "Tensor") -> "Tensor":
        """Each class gets the same total, and the nodes a mean of 1. One with no node gets 1."""
        counts = targets.bincount(minlength=self.width)
        weights: Tensor = len(targets) / (counts.count_nonzero() * counts)
        return weights.where(counts > 0, 1)

    def disagreement(self, passes: "Tensor", temperature: float) -> "Tensor":
        """The mean of ‖Pˢᵢ − Qᵢ‖², where Q is the mean P to the power 1/T, renormalised."""
        probabilities = passes.softmax(2)
        target = (probabilities.detach().mean(0).log() / temperature).softmax(1)
        return (probabilities - target).square().sum(2).mean()

    def as_columns(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(labels[:, None] == np.arange(self.width), np.float32)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def scores_for(self, expected: np.ndarray) -> np.ndarray:
        shares = expected.clip(LEAST_CHANCE)
        return np.asarray(np.log(shares / shares.sum(1, keepdims=True)))

    def score(self, metric: str, scores: "Tensor", labels: "Tensor") -> "Tensor":
        from dropedge_lab.tasks.scorers import OF_ANSWERS, OF_RANKINGS

        if metric == "accuracy":
            return (scores.argmax(1) == labels).double().mean()
        answered, actual = self.answers(scores, labels)
        if metric in OF_ANSWERS:
            return OF_ANSWERS[metric](answered, actual)
        # Log-probabilities rank as probabilities do, and saturate later.
        each = OF_RANKINGS[metric](scores.double().log_softmax(1), actual)
        is_of_one = metric == "average_precision" and len(each) == 2
        return each[self.rare].nan_to_num() if is_of_one else each.nanmean()

    def guess(self, labels: np.ndarray) -> np.ndarray:
        counts = np.bincount(labels, minlength=self.width)
        return np.asarray(np.log(counts + np.finfo(float).tiny))

    def predicted(self, scores: "Tensor") -> "Tensor":
        return scores.float().log_softmax(1)

    def answers(self, scores: "Tensor", labels: "Tensor") -> tuple["Tensor", "Tensor"]:
        import torch

        classes = torch.arange(scores.shape[1], device=scores.device)
        return scores.argmax(1)[:, None] == classes, labels[:, None] == classes

    def columns(self, scores: "Tensor") -> dict[str, np.ndarray]:
        # By the scores, which tie less often than the probabilities.
        best = np.array(self.names, object)[scores.argmax(1).numpy()]
        return {"prediction": best, **self._probabilities(scores.softmax(1))}
