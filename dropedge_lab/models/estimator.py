"""The base class of the models that learn by other means than gradients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.ops.adjacency import Adjacency

_OF_STEPS = ("lr", "weight_decay", "optimizer", "schedule", "warmup", "clip", "label_smoothing")
_UNREAD = (*(f"train.{name}" for name in _OF_STEPS), "normalization", "direction")


class Estimator(Backbone):
    """A model that reads whole graphs, in which only the training nodes have labels."""

    @classmethod
    def ignored_settings(cls, arguments: object) -> dict[str, str]:
        return dict.fromkeys(_UNREAD, "it is no neural network")

    def learn(
        self, seen: Graph, validated: Graph, nodes: np.ndarray, weights: Tensor | None, seed: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Learn from `seen`, and yield each epoch's training loss and validation scores.

        validated, nodes: the validation nodes, in `seen` itself unless that lacks them.
        weights:          the task's `balanced` ones, or None.
        """
        raise NotImplementedError

    def keep(self, epochs: int) -> None:
        """Learning is over: forget all but these first epochs."""

    def scores(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """A row for each of these nodes, as `forward` would give."""
        raise NotImplementedError

    def importance(self) -> dict[str, float]:
        """If it can tell, each input's share in what it has learnt, the largest first."""
        return {}

    def forward(self, x: Any, adjacency: Adjacency) -> Tensor:
        raise NotApplicableError(f"{type(self).__name__} has no layers. Choose a neural network.")
