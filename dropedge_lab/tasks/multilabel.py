"""Each node has any number of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import LEAST_CHANCE, UNLABELLED, Origin, Task, names_or_numbers

if TYPE_CHECKING:
    from torch import Tensor

SEPARATORS = ";|,"


@dataclass(frozen=True)
class Multilabel(Task):
    """The labels are N×L of 0 and 1, a row of −1 where unknown. A model gives their log-odds.

    In a column, the first of `SEPARATORS` that occurs joins a node's labels.
    """

    name = "multilabel"
    metrics = ("average_precision", "roc_auc", "macro_f1", "micro_f1")
    weighed_losses: ClassVar[Mapping[str, str]] = {"binary_cross_entropy_with_logits": "pos_weight"}

    @property
    def yes_columns(self) -> np.ndarray:
        return np.ones(self.width)

    def names_in(self, values: Sequence[str]) -> list[str]:
        names = {name for parts in _parts(values) for name in parts}
        # By length first if all are digits, so that 9 precedes 10.
        return sorted(sorted(names), key=len) if all(map(str.isdigit, names)) else sorted(names)

    def encode(self, codes: np.ndarray, values: Sequence[Any], origin: Origin) -> np.ndarray:
        number = {name: code for code, name in enumerate(self.names)}
        rows = np.zeros((len(values) + 1, self.width), np.int8)
        for row, parts in enumerate(_parts(values)):
            rows[row, [number[name] for name in parts if name in number]] = 1
        rows[-1] = UNLABELLED
        return np.asarray(rows[codes])

    def as_labels(self, given: ArrayLike) -> np.ndarray:
        labels = as_array("Labels", given)
        if labels.ndim != 2 or not labels.shape[1] or labels.dtype.kind not in "biuf":
            raise InputError(
                "Several labels must be a matrix of numbers, with a column for each label; "
                f"got {labels.dtype.name} values of shape {labels.shape}."
            )
        unknown = ((labels == UNLABELLED) | np.isnan(labels)).all(1)
        for row in np.flatnonzero(~unknown & ((labels != 0) & (labels != 1)).any(1))[:1]:
            raise InputError(
                f"Several labels must each be 0 or 1, or all −1 if unknown; see row {row}."
            )
        return np.where(unknown[:, None], np.int8(UNLABELLED), labels == 1)

    def fitted(self, names: Sequence[str], labels: np.ndarray, train: np.ndarray) -> Self:
        names = names_or_numbers(names, labels.shape[1])
        if len(names) != labels.shape[1]:
            raise InputError(f"{labels.shape[1]} labels need one name each; got {len(names)}.")
        return replace(self, names=names)

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(labels[:, 0] != UNLABELLED)

    def check(self, metric: str, train: np.ndarray, val: np.ndarray) -> None:
        for part, labels in (("training", train), ("validation", val)):
            if (labels == labels[0]).all():
                raise InputError(f"Every {part} node has the same labels; some must differ.")

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float32)

    def loss(
        self, scores: "Tensor", targets: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        # A node's loss is the sum over its labels. Against their mean, the weight decay that suits
        # classes would be L times too strong.
        mean = binary_cross_entropy_with_logits(scores, targets, pos_weight=weights)
        return mean * scores.shape[1]

    def balanced(self, targets: "Tensor") -> "Tensor":
        """The nodes with a label weigh as much as those without. If either are none, 1."""
        having, lacking = targets.sum(0), (targets == 0).sum(0)
        return (lacking / having).where(having * lacking > 0, 1)

    def disagreement(self, passes: "Tensor", temperature: float) -> "Tensor":
        """As for classes, with each label as two of them, and the sum over the labels."""
        probabilities = passes.sigmoid()
        target = (probabilities.detach().mean(0).logit(LEAST_CHANCE) / temperature).sigmoid()
        return 2 * (probabilities - target).square().sum(2).mean()

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-np.logaddexp(0, -scores)))

    def scores_for(self, expected: np.ndarray) -> np.ndarray:
        shares = expected.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return np.asarray(np.log(shares / (1 - shares)))

    def score(self, metric: str, scores: "Tensor", labels: "Tensor") -> "Tensor":
        from dropedge_lab.tasks.scorers import OF_ANSWERS, OF_RANKINGS

        answered, actual = self.answers(scores, labels)
        if metric in OF_ANSWERS:
            return OF_ANSWERS[metric](answered, actual)
        return OF_RANKINGS[metric](scores, actual).nanmean()

    def guess(self, labels: np.ndarray) -> np.ndarray:
        return self.scores_for(labels.mean(0))

    def predicted(self, scores: "Tensor") -> "Tensor":
        return scores.float()

    def answers(self, scores: "Tensor", labels: "Tensor") -> tuple["Tensor", "Tensor"]:
        return scores > 0, labels == 1

    def columns(self, scores: "Tensor") -> dict[str, np.ndarray]:
        given = [SEPARATORS[0].join(compress(self.names, row)) for row in (scores > 0).tolist()]
        return {"prediction": np.array(given, object), **self._probabilities(scores.sigmoid())}


def _parts(values: Sequence[str]) -> list[list[str]]:
    used = (mark for mark in SEPARATORS if any(mark in value for value in values))
    separator = next(used, SEPARATORS[0])
    return [list(filter(None, map(str.strip, value.split(separator)))) for value in values]
