"""The settings and layers common to the backbones that stack graph convolutions."""

from typing import ClassVar

from torch import nn

from dropedge_lab.errors import check_flag
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.layers import GraphConv


class Convolutional(Backbone):
    """The base class of the models that stack `GraphConv` layers.

    depth:       the number of convolutions from input to output, both included.
    hidden, dropout: see `Backbone`.
    self_weight: add H·W_self to every layer (`withloop` in the DropEdge authors' code).
    batch_norm:  apply batch normalisation in every layer, the last one too (their `withbn`).
    """

    sparse_input = True
    has_bias: ClassVar[bool] = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.5,
        self_weight: bool = False,
        batch_norm: bool = False,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.self_weight = check_flag("model.self_weight", self_weight)
        self.batch_norm = check_flag("model.batch_norm", batch_norm)

    def hidden_layers(self, inputs: int, count: int) -> nn.ModuleList:
        """A chain of `count` convolutions, each with ReLU and dropout."""
        widths = [inputs, *[self.hidden] * count][:count]
        return nn.ModuleList(self._layer(width, self.hidden, hidden=True) for width in widths)

    def output_layer(self, inputs: int, classes: int) -> GraphConv:
        """The last convolution, with no ReLU or dropout."""
        return self._layer(inputs, classes, hidden=False)

    def _layer(self, inputs: int, outputs: int, *, hidden: bool) -> GraphConv:
        return GraphConv(
            inputs,
            outputs,
            bias=self.has_bias,
            self_weight=self.self_weight,
            batch_norm=self.batch_norm,
            relu=hidden,
            dropout=self.dropout if hidden else 0.0,
        )
