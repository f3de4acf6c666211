"""Each node has a number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import Origin, Task

if TYPE_CHECKING:
    from torch import Tensor

# A float64 cannot hold the square of a much larger number.
_LARGEST = 1e150


@dataclass(frozen=True)
class Regression(Task):
    """The labels are N numbers, NaN where unknown. A model gives (label − mean) / scale.

    mean, scale: the training labels' mean and standard deviation.
    is_saved:    they are a stored run's, and stay so on any graph.
    """

    name = "regression"
    metrics = ("r2", "rmse", "mae")
    bounds = None
    mean: float = 0.0
    scale: float = 1.0
    is_saved: bool = field(default=False, compare=False)

    @property
    def width(self) -> int:
        return 1

    def names_in(self, values: Sequence[str]) -> list[str]:
        return []

    def encode(self, codes: np.ndarray, values: Sequence[Any], origin: Origin) -> np.ndarray:
        labels = np.array([*map(_number, values), math.nan])[codes]
        for node in np.flatnonzero(abs(labels) > _LARGEST)[:1].tolist():
            raise InputError(
                f"{origin(node)}: regression needs a finite number, but found "
                f"{str(values[codes[node]])[:40]!r}. Correct it or leave it empty, or name it in "
                "dataset.unlabelled."
            )
        return np.asarray(labels)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"mean": self.mean, "scale": self.scale}

    def restored(self, saved: Mapping[str, Any]) -> Self:
        return replace(self, mean=saved["mean"], scale=saved["scale"], is_saved=True)

    def as_labels(self, given: ArrayLike) -> np.ndarray:
        labels = as_array("Labels", given)
        if labels.shape[1:] not in ((), (1,)) or labels.dtype.kind not in "biuf":
            raise InputError(
                "Regression needs one number for each node; "
                f"got {labels.dtype.name} values of shape {labels.shape}."
            )
        labels = labels.astype(np.float64).reshape(-1)
        for row in np.flatnonzero(abs(labels) > _LARGEST)[:1]:
            raise InputError(f"Labels must be finite, or NaN if unknown; see row {row}.")
        labels[np.isnan(labels)] = math.nan  # NaNs that differ in their bits would hash apart.
        return labels

    def fitted(self, names: Sequence[str], labels: np.ndarray, train: np.ndarray) -> Self:
        if self.is_saved or not train.size:
            return self
        known = labels[train]
        return replace(self, mean=float(known.mean()), scale=float(known.std()) or 1.0)

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(~np.isnan(labels))

    def blank(self, labels: np.ndarray) -> np.ndarray:
        return np.full_like(labels, math.nan)

    def check(self, metric: str, train: np.ndarray, val: np.ndarray) -> None:
        if train.min() == train.max():
            raise InputError(f"Every training node's target is {train[0]:g}; some must differ.")
        if metric == "r2" and val.min() == val.max():
            raise InputError("metric=r2 needs two values among the validation nodes; try rmse.")

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return ((labels[:, None] - self.mean) / self.scale).astype(np.float32)

    def loss(
        self, scores: "Tensor", targets: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        return (scores - targets).square().mean()

    def disagreement(self, passes: "Tensor", temperature: float) -> "Tensor":
        """The variance of the passes. A number cannot be sharpened, so T has no effect."""
        return (passes - passes.detach().mean(0)).square().mean()

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def scores_for(self, expected: np.ndarray) -> np.ndarray:
        return expected

    def score(self, metric: str, scores: "Tensor", labels: "Tensor") -> "Tensor":
        errors = self.predicted(scores)[:, 0] - labels
        if metric == "mae":
            return errors.abs().mean()
        if metric == "rmse":
            return errors.square().mean().sqrt()
        unexplained = errors.square().mean() / (labels - labels.mean()).square().mean()
        return (-unexplained + 1).where(labels.min() < labels.max(), math.nan)

    def guess(self, labels: np.ndarray) -> np.ndarray:
        return np.array([(labels.mean() - self.mean) / self.scale])

    def predicted(self, scores: "Tensor") -> "Tensor":
        return scores.double() * self.scale + self.mean

    def unpredicted(self, kept: np.ndarray) -> np.ndarray:
        return (kept - self.mean) / self.scale

    def answers(self, scores: "Tensor", labels: "Tensor") -> tuple["Tensor", "Tensor"]:
        return scores[:, :0].bool(), scores[:, :0].bool()

    def columns(self, scores: "Tensor") -> dict[str, np.ndarray]:
        return {"prediction": self.predicted(scores)[:, 0].numpy()}


def _number(value: Any) -> float:
    """Infinite for what is no number. `float` alone would read the code 1_2 as twelve."""
    try:
        return math.inf if "_" in str(value) else float(value)
    except ValueError:
        return math.inf
