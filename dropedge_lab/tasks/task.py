"""The base class of the tasks. Importing a task loads no PyTorch, so that reports can use it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.tasks.metrics import METRICS

if TYPE_CHECKING:
    from torch import Tensor

UNLABELLED = -1
MAX_CLASSES = 100_000
# A probability stays this far from 0 and 1, so that its logarithm is finite.
LEAST_CHANCE = 1e-7

# Says where a node's label was read, such as "nodes.csv, column 'income', row 7".
Origin = Callable[[int], str]


@dataclass(frozen=True)
class Task:
    """What is predicted of each node. `graph.task` is one, and so is a built model's `task`.

    `labels` are as a graph has them, `targets` as a loss takes them, and `scores` are a model's
    output, with a row for each node.

    names: of the classes or labels, if it has any.
    """

    name: ClassVar[str]
    # Those that fit it, its default first.
    metrics: ClassVar[tuple[str, ...]]
    # Whether a node's scores compete, so that a model may end in a softmax.
    takes_softmax: ClassVar[bool] = False
    # PyTorch's losses that take `balanced` weights and smoothing, with the weights' argument.
    weighed_losses: ClassVar[Mapping[str, str]] = {}
    # The range of an `expected` label.
    bounds: ClassVar[tuple[float, float] | None] = (0, 1)
    names: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """The number of columns of a model's output."""
        return len(self.names)

    @property
    def yes_columns(self) -> np.ndarray:
        """1 for each column of the scores that says yes in a choice between two answers."""
        return np.zeros(self.width)

    def metric(self, given: str | None) -> str:
        """The metric to use: `given` if it fits the task, or the default for None."""
        if given is not None and check_choice("metric", given, METRICS) not in self.metrics:
            raise InputError(
                f"metric={given} does not fit the task, which is {self.name}; "
                f"choose one of {', '.join(self.metrics)}."
            )
        return given or self.metrics[0]

    # From a column to labels. The column is N `codes` into its distinct `values`, −1 for no label.

    def named_by(self, values: Sequence[str]) -> Self:
        """The task with the names that these values hold."""
        return replace(self, names=tuple(self.names_in(values)))

    def names_in(self, values: Sequence[str]) -> list[str]:
        """The classes or labels that these values hold."""
        raise NotImplementedError

    def encode(self, codes: np.ndarray, values: Sequence[Any], origin: Origin) -> np.ndarray:
        """The column as a graph's labels. A name that the task lacks is passed over."""
        raise NotImplementedError

    def as_json(self) -> dict[str, Any]:
        """All that `task_from` needs to make it again."""
        return {"task": self.name, "class_names": list(self.names)}

    def restored(self, saved: Mapping[str, Any]) -> Self:
        return replace(self, names=tuple(saved.get("class_names", ())))

    # A graph's labels.

    def as_labels(self, given: ArrayLike) -> np.ndarray:
        """`given` in the one form that a graph keeps, with a row for each node."""
        raise NotImplementedError

    def fitted(self, names: Sequence[str], labels: np.ndarray, train: np.ndarray) -> Self:
        """The task of a graph with these names, if any, labels and training nodes."""
        raise NotImplementedError

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        """A boolean for each node."""
        raise NotImplementedError

    def blank(self, labels: np.ndarray) -> np.ndarray:
        """Labels of the same shape, all unknown."""
        return np.full_like(labels, UNLABELLED)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """The groups that a random split divides evenly, numbered from 0; −1 for no label."""
        return np.where(self.is_labelled(labels), 0, UNLABELLED)

    # Training.

    def check(self, metric: str, train: np.ndarray, val: np.ndarray) -> None:
        """Raise InputError if these labels leave nothing to learn, or nothing to score."""
        raise NotImplementedError

    def targets(self, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def loss(
        self, scores: "Tensor", targets: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        """The mean loss of some nodes."""
        raise NotImplementedError

    def balanced(self, targets: "Tensor") -> "Tensor":
        """The `weights` with which rare answers count as much as common ones."""
        raise NotImplementedError

    def disagreement(self, passes: "Tensor", temperature: float) -> "Tensor":
        """The consistency penalty (Feng et al. 2020) of S passes' scores, S×N×width."""
        raise NotImplementedError

    # Labels and answers in one form, N×width, in which they can be averaged.

    def as_columns(self, labels: np.ndarray) -> np.ndarray:
        """What a model that is sure of these labels would have `expected`."""
        return self.targets(labels)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities, or the number, that these scores stand for."""
        raise NotImplementedError

    def scores_for(self, expected: np.ndarray) -> np.ndarray:
        """The inverse of `expected`. They are finite."""
        raise NotImplementedError

    # Scoring and predicting.

    def score(self, metric: str, scores: "Tensor", labels: "Tensor") -> "Tensor":
        """A float64 on the scores' device; NaN where the metric has no value."""
        raise NotImplementedError

    def guess(self, labels: np.ndarray) -> np.ndarray:
        """The trivial predictor: the one row of scores with the least loss on these labels."""
        raise NotImplementedError

    def trivial_score(self, metric: str, labels: np.ndarray) -> float:
        import torch

        scores = torch.tensor(self.guess(labels)).expand(len(labels), -1)
        return self.score(metric, scores, torch.tensor(labels)).item()

    def predicted(self, scores: "Tensor") -> "Tensor":
        """The scores as `Predicted` keeps them."""
        raise NotImplementedError

    def unpredicted(self, kept: np.ndarray) -> np.ndarray:
        """The scores again, from what `Predicted` keeps."""
        return kept

    def answers(self, scores: "Tensor", labels: "Tensor") -> tuple["Tensor", "Tensor"]:
        """Whether each node is given each of `names`, and whether it has it."""
        raise NotImplementedError

    def columns(self, scores: "Tensor") -> dict[str, np.ndarray]:
        """What `predict` writes: `prediction`, and any probabilities."""
        raise NotImplementedError

    def _probabilities(self, shares: "Tensor") -> dict[str, np.ndarray]:
        return {
            f"prob_{name}": each for name, each in zip(self.names, shares.numpy().T, strict=True)
        }


def names_or_numbers(names: Sequence[str], count: int) -> tuple[str, ...]:
    """`names`, which must differ, or else the numbers below `count`."""
    if (count := len(names) or count) > MAX_CLASSES:
        raise InputError(
            f"The labels imply {count:,} classes, over the limit of {MAX_CLASSES:,}; "
            "number the classes from 0."
        )
    if len(set(names)) < len(names):
        raise InputError("Two classes have the same name; give each its own.")
    return tuple(names or map(str, range(count)))
