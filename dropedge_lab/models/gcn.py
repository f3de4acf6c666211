"""Plain stacks of graph convolutions (Kipf and Welling 2017)."""

from torch import Tensor

from dropedge_lab.models.convolutional import Convolutional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class GCNb(Convolutional):
    """A graph convolutional network with biases, which is what most papers call "GCN".

    Hₗ₊₁ = σ(Â·Hₗ·Wₗ + bₗ) (Eq. 2 of Huang et al.).

    depth, hidden, dropout, self_weight, batch_norm: see `Convolutional`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GCNb(depth=4, hidden=64)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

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
    """A graph convolutional network without biases. `GCNb` has them.

    Hₗ₊₁ = σ(Â·Hₗ·Wₗ) (Eq. 1 of Huang et al.).

    depth, hidden, dropout, self_weight, batch_norm: see `Convolutional`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GCN(depth=2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    has_bias = False
    reads_neighbours_only = True
    cuda_graph_safe = True
