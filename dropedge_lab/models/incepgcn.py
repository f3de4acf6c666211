"""Inception GCN: parallel branches of different lengths (Rong et al. 2020)."""

from torch import Tensor, nn

from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.convolutional import Convolutional
from dropedge_lab.models.hooks import observed
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class IncepGCN(Convolutional):
    """Inception GCN: parallel branches of 1…depth−2 convolutions, between two shared layers.

    Every branch starts from the input layer's output. The output layer reads that output and all
    the branches', concatenated.

    depth: the length of the longest path, at least 3. The number of layers is quadratic in it.
    hidden, dropout, self_weight, batch_norm: see `Convolutional`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.IncepGCN(depth=4)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4)
    min_depth = 3
    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.8,
        self_weight: bool = False,
        batch_norm: bool = False,
    ) -> None:
        super().__init__(
            depth=depth,
            hidden=hidden,
            dropout=dropout,
            self_weight=self_weight,
            batch_norm=batch_norm,
        )

    def build(self, features: int, classes: int) -> None:
        (self.input,) = self.hidden_layers(features, 1)
        self.branches = nn.ModuleList(
            self.hidden_layers(self.hidden, length) for length in range(1, self.depth - 1)
        )
        self.output = self.output_layer(self.hidden * (self.depth - 1), classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        outputs = [observed(self.input(x, adjacency), self.input)]
        *_, longest = self.branches
        for branch in self.branches:
            h = outputs[0]
            for layer in branch.children():
                h = layer(h, adjacency)
                if branch is longest:
                    observed(h, layer)
            outputs.append(h)
        return observed(self.output(outputs, adjacency), self.output)

    def relative_cost(self) -> float:
        return 2 + (self.depth - 1) * (self.depth - 2) / 2
