"""Graph convolutions with residual connections."""

from torch import Tensor

from dropedge_lab.errors import check_choice, check_number
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.convolutional import Convolutional
from dropedge_lab.models.hooks import observed
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features


class ResGCN(Convolutional):
    """A GCN with residual (skip) connections, to which dropout is not applied.

    Hₗ₊₁ = σ(Â·Hₗ·Wₗ + bₗ) + α·Hₗ (Eq. 3 of Huang et al.). The depth must be at least 3.

    depth, hidden, dropout, self_weight, batch_norm: see `Convolutional`.
    alpha: α, the weight of the skip connection.
    skip:  `layer` for a skip around every hidden-to-hidden layer, as in the equation;
           `stack` for one around them all, as in the authors' scripts.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.ResGCN(depth=8, alpha=0.5)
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
        alpha: float = 1.0,
        skip: str = "layer",
    ) -> None:
        self.alpha = check_number("model.alpha", alpha, 0, 1)
        self.skip = check_choice("model.skip", skip, ("layer", "stack"))
        super().__init__(
            depth=depth,
            hidden=hidden,
            dropout=dropout,
            self_weight=self_weight,
            batch_norm=batch_norm,
        )

    def build(self, features: int, classes: int) -> None:
        self.layers = self.hidden_layers(features, self.depth - 1)
        self.output = self.output_layer(self.hidden, classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        first, *rest = self.layers
        h = skipped = observed(first(x, adjacency), first)
        for layer in rest:
            h = layer(h, adjacency)
            if self.skip == "layer" or layer is rest[-1]:
                h = skipped = h.add(skipped, alpha=self.alpha)
            observed(h, layer)
        return observed(self.output(h, adjacency), self.output)
