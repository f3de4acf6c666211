"""Predict, then propagate (Klicpera et al. 2019)."""

from torch import Tensor

from dropedge_lab.errors import check_number
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class APPNP(MLP):
    """Hₗ₊₁ = (1−β)·Â·Hₗ + β·H₀, Eq. 4 of Huang et al., on a two-layer perceptron's class scores.

    depth:    the number of propagation steps.
    teleport: β.
    """

    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        teleport: float = 0.1,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout, input_dropout=input_dropout)
        self.teleport = check_number("model.teleport", teleport, 0, 1)

    def build(self, features: int, classes: int) -> None:
        self.perceptron = self.linear_layers(features, classes, 2)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        h = self.perceptron(x)
        restart = self.teleport * h
        for _ in range(self.depth):
            h = adjacency.mix(h, 1 - self.teleport, restart)
        return h
