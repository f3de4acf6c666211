"""Jumping knowledge (Xu et al. 2018)."""

from torch import Tensor

from dropedge_lab.models.convolutional import Convolutional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class JKNet(Convolutional):
    """A jumping knowledge network: a GCN whose output layer reads every earlier layer.

    Output = Â·[H₁ … Hₗ]·W + b. The depth must be at least 3.

    depth, hidden, dropout, self_weight, batch_norm: see `Convolutional`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.JKNet(depth=8)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    min_depth = 3
    reads_neighbours_only = True
    cuda_graph_safe = True

    def build(self, features: int, classes: int) -> None:
        self.layers = self.hidden_layers(features, self.depth - 1)
        self.output = self.output_layer(self.hidden * len(self.layers), classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        outputs = []
        for layer in self.layers:
            x = layer(x, adjacency)
            outputs.append(x)
        return self.output(outputs, adjacency)
