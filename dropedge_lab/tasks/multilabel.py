"""Each node has any number of labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import UNLABELLED, Origin, Task, names_or_numbers

SEPARATORS = ";|,"


@dataclass(frozen=True)
class Multilabel(Task):
    """The labels are N×L of 0 and 1, a row of −1 where unknown. A model gives their log-odds.

    In a column, the first of `SEPARATORS` that occurs joins a node's labels.
    """

    name = "multilabel"
    metrics = ("average_precision", "roc_auc", "macro_f1", "micro_f1")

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


def _parts(values: Sequence[str]) -> list[list[str]]:
    used = (mark for mark in SEPARATORS if any(mark in value for value in values))
    separator = next(used, SEPARATORS[0])
    return [list(filter(None, map(str.strip, value.split(separator)))) for value in values]
