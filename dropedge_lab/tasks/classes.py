"""Each node has one class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import UNLABELLED, Origin, Task, names_or_numbers


@dataclass(frozen=True)
class Classes(Task):
    """The labels are N class indices, −1 where unknown. A model gives each class's logit."""

    name = "classes"
    metrics = ("accuracy", "macro_f1", "micro_f1", "roc_auc", "average_precision")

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
        return replace(self, names=names)

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(labels != UNLABELLED)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels
