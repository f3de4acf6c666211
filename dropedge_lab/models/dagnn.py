"""Deep adaptive propagation (Liu, Gao and Ji 2020)."""

from torch import Tensor

from dropedge_lab.models.hooks import between_layers, observed
from dropedge_lab.models.layers import Linear
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class DAGNN(MLP):
    """DAGNN: propagates a two-layer perceptron's class scores Z, and learns to weigh each hop.

    Output = Σₖ sigmoid(Hₖ·w + b)·Hₖ, with Hₖ = ÂᵏZ for k = 0…depth.

    depth: the number of propagation steps.
    hidden, dropout, input_dropout: see `MLP`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.DAGNN(depth=10)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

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
            h = observed(between_layers(adjacency @ h, h))
            output = output.addcmul(self.retain(h).sigmoid(), h)
        return output
