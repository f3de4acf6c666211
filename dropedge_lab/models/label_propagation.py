"""Label propagation (Zhou et al. 2003)."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.aggregates.diffusion import spread, symmetric
from dropedge_lab.errors import check_number
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.estimator import Estimator

# The mean label counts as this share of what reaches a typical node.
_PRIOR = 0.02


class LabelPropagation(Estimator):
    """Spreads the known labels along the edges. It reads no features, and learns nothing.

    F ← α·S·F + (1−α)·Y, with S = D^−½·A·D^−½ and Y the training labels. A node's answer is the
    weighted mean of the labels that reach it or, if none does, of them all.

    depth: the number of steps.
    alpha: α. A larger one spreads the labels further.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.LabelPropagation(depth=16))
    """

    training_defaults = TrainingDefaults(epochs=1)
    reads_features = False

    def __init__(self, *, depth: int = 16, alpha: float = 0.8) -> None:
        super().__init__(depth=depth)
        self.alpha = check_number("model.alpha", alpha, 0, 1, below=True)

    def build(self, features: int, classes: int) -> None:
        self.register_buffer("usual", torch.zeros(classes))
        # The logarithms of the class weights, by which they move the odds.
        self.register_buffer("shift", torch.zeros(classes))

    def learn(
        self, seen: Graph, validated: Graph, nodes: np.ndarray, weights: Tensor | None, seed: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        train = seen.split.train
        self.usual = torch.tensor(seen.known_labels()[train].mean(0))
        if weights is not None:
            self.shift = weights.log()
        fitted = self.scores(validated, np.arange(validated.num_nodes))
        train = validated.split.train
        targets = torch.tensor(self.task.targets(validated.labels[train]))
        loss = self.task.loss(torch.tensor(fitted[train]), targets, weights).item()
        return repeat((loss, fitted[nodes]))

    def scores(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        known = graph.known_labels()
        start = np.column_stack([known, np.zeros(len(known), np.float32)])
        start[graph.split.train, -1] = 1
        reached = spread(symmetric(graph), start, self.alpha, self.depth)
        prior = _PRIOR * reached[:, -1].mean() or 1
        sums, mass = reached[nodes, :-1], reached[nodes, -1:]
        means = (sums + prior * self.usual.cpu().numpy()) / (mass + prior)
        return np.asarray(self.task.scores_for(means) + self.shift.cpu().numpy())
