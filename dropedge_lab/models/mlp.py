"""A perceptron on the features alone."""

from functools import partial

from torch import Tensor, nn

from dropedge_lab.errors import check_number
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.hooks import activated, observed
from dropedge_lab.models.layers import Dropout, Linear
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class MLP(Backbone):
    """A multi-layer perceptron that ignores the graph: a baseline that shows whether edges help.

    Hₗ₊₁ = σ(Hₗ·Wₗ + bₗ).

    depth, hidden: see `Backbone`.
    dropout:       the dropout rate of the hidden layers.
    input_dropout: the dropout rate of the features.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.MLP(depth=2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    sparse_input = True
    reads_edges = False
    cuda_graph_safe = True

    def __init__(
        self, *, depth: int, hidden: int = 128, dropout: float = 0.8, input_dropout: float = 0.0
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.input_dropout = check_number("model.input_dropout", input_dropout, 0, 1, below=True)

    def build(self, features: int, classes: int) -> None:
        self.perceptron = self.linear_layers(features, classes, self.depth)

    def linear_layers(self, features: int, classes: int, count: int) -> nn.Sequential:
        """Input dropout, then `count` linear layers with ReLU and dropout between them."""
        *widths, last = [features, *[self.hidden] * (count - 1)]
        hidden = (Linear(width, self.hidden, relu=True, dropout=self.dropout) for width in widths)
        return nn.Sequential(Dropout(self.input_dropout), *hidden, Linear(last, classes))

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        drop, *layers = self.perceptron
        h = drop(x)
        for layer in layers:
            assert isinstance(layer, Linear)
            linear = partial(functional.linear, h, layer.weight, layer.bias)
            h = observed(activated(linear, layer.activation, h), layer)
        return h
