"""Predict, then propagate (Klicpera et al. 2019)."""

from torch import Tensor

from dropedge_lab.errors import check_number
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.hooks import between_layers, observed
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class APPNP(MLP):
    """APPNP: a two-layer perceptron, whose class scores H₀ spread by personalised PageRank.

    Hₗ₊₁ = (1−β)·Â·Hₗ + β·H₀ (Eq. 4 of Huang et al.).

    depth:    the number of propagation steps.
    teleport: β, the share of H₀ in each step.
    hidden, dropout, input_dropout: see `MLP`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.APPNP(depth=10, teleport=0.2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4)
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
            h = observed(between_layers(adjacency.mix(h, 1 - self.teleport, restart), h))
        return h
