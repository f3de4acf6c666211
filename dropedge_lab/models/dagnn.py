"""Deep adaptive propagation (Liu, Gao and Ji 2020)."""

from torch import Tensor

from dropedge_lab.models.layers import Linear
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class DAGNN(MLP):
    """Output = Σₖ sigmoid(Hₖ·w + b)·Hₖ, with Hₖ = ÂᵏZ for k = 0…depth and Z a two-layer MLP's."""

    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self, *, depth: int, hidden: int = 64, dropout: float = 0.5, input_dropout: float = 0.5
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout, input_dropout=input_dropout)

    def build(self, features: int, classes: int) -> None:
        self.perceptron = self.linear_layers(features, classes, 2)
        self.retain = Linear(classes, 1)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        h = self.perceptron(x)
        output = self.retain(h).sigmoid() * h
        for _ in range(self.depth):
            h = adjacency @ h
            output = output.addcmul(self.retain(h).sigmoid(), h)
        return output
