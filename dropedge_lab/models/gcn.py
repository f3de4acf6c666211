"""Plain stacks of graph convolutions (Kipf and Welling 2017)."""

from torch import Tensor

from dropedge_lab.models.convolutional import Convolutional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class GCNb(Convolutional):
    """Hₗ₊₁ = σ(Â·Hₗ·Wₗ + bₗ): Eq. 2 of Huang et al., and most papers' "GCN"."""

    reads_neighbours_only = True
    cuda_graph_safe = True

    def build(self, features: int, classes: int) -> None:
        self.layers = self.hidden_layers(features, self.depth - 1)
        self.output = self.output_layer(self.hidden if self.layers else features, classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        for layer in self.layers:
            x = layer(x, adjacency)
        return self.output(x, adjacency)


class GCN(GCNb):
    """Hₗ₊₁ = σ(Â·Hₗ·Wₗ): Eq. 1 of Huang et al."""

    has_bias = False
    reads_neighbours_only = True
    cuda_graph_safe = True
