"""The base class of the tasks. Importing a task loads no PyTorch, so that reports can use it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.tasks.metrics import METRICS

UNLABELLED = -1
MAX_CLASSES = 100_000

# Says where a node's label was read, such as "nodes.csv, column 'income', row 7".
Origin = Callable[[int], str]


@dataclass(frozen=True)
class Task:
    """What is predicted of each node. `graph.task` is one, and so is a built model's `task`.

    names: of the classes or labels, if it has any.
    """

    name: ClassVar[str]
    # Those that fit it, its default first.
    metrics: ClassVar[tuple[str, ...]]
    names: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """The number of columns of a model's output."""
        return len(self.names)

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
