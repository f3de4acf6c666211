"""Initial residual and identity mapping (Chen et al. 2020)."""

import math

from torch import Tensor, nn

from dropedge_lab.errors import check_number
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.layers import Dropout, Linear, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features


class GCNIILayer(nn.Module):
    """σ(((1−α)·Â·H + α·H₀)·((1−β)·I + β·W)), then dropout."""

    def __init__(self, width: int, alpha: float, beta: float, dropout: float) -> None:
        super().__init__()
        self.alpha, self.beta, self.dropout = alpha, beta, dropout
        self.weight = uniform(width**-0.5, width, width)

    def forward(self, h: Tensor, start: Tensor, residual: Tensor, adjacency: Adjacency) -> Tensor:
        """`start` is H₀ and `residual` is α·H₀."""
        support = adjacency.mix(h, 1 - self.alpha, residual)
        return functional.linear(support, self._mapping(self.weight, 1), None, self._activation())

    def _mapping(self, weight: Tensor, share: float) -> Tensor:
        """share·(1−β)·I + β·weight: folding I into the weight saves a pass over the nodes."""
        mapping = self.beta * weight
        mapping.detach().diagonal().add_(share * (1 - self.beta))
        return mapping

    def _activation(self) -> Activation:
        return Activation(True, self.dropout if self.training else 0.0)


class GCNIIStarLayer(GCNIILayer):
    """σ(β·(Â·H·W₁ + H₀·W₂) + (1−β)·((1−α)·Â·H + α·H₀)), then dropout, as in the authors' code."""

    def __init__(self, width: int, alpha: float, beta: float, dropout: float) -> None:
        super().__init__(width, alpha, beta, dropout)
        self.start_weight = uniform(width**-0.5, width, width)

    def forward(self, h: Tensor, start: Tensor, residual: Tensor, adjacency: Adjacency) -> Tensor:
        messages = functional.linear(h, self._mapping(self.weight, 1 - self.alpha))
        anchor = functional.linear(start, self._mapping(self.start_weight, self.alpha))
        return functional.propagate(
            adjacency.draw(), messages, plus=anchor, activation=self._activation()
        )


class GCNII(Backbone):
    """A linear layer gives H₀, `depth` GCNII layers follow, and a linear layer gives the scores.

    Dropout comes before each of them; the H₀ that the layers mix in is not dropped.

    alpha:             α, the share of H₀ in every layer.
    lamda:             λ in βₗ = log(λ/l + 1), spelt as in the authors' code.
    conv_weight_decay: the decay of the layers' W; the two linear layers take the run's.
    """

    sparse_input = True
    layer_type = GCNIILayer

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 64,
        dropout: float = 0.6,
        alpha: float = 0.1,
        lamda: float = 0.5,
        conv_weight_decay: float = 0.01,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.alpha = check_number("model.alpha", alpha, 0, 1)
        self.lamda = check_number("model.lamda", lamda)
        self.conv_weight_decay = check_number("model.conv_weight_decay", conv_weight_decay)

    def build(self, features: int, classes: int) -> None:
        self.drop = Dropout(self.dropout)
        self.input = Linear(features, self.hidden, relu=True)
        self.layers = nn.ModuleList(
            self.layer_type(self.hidden, self.alpha, math.log(self.lamda / index + 1), self.dropout)
            for index in range(1, self.depth + 1)
        )
        self.output = Linear(self.hidden, classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        start = self.input(self.drop(x))
        h, residual = self.drop(start), self.alpha * start
        for layer in self.layers:
            h = layer(h, start, residual, adjacency)
        return self.output(h)

    def weight_decay(self, name: str, default: float) -> float:
        return self.conv_weight_decay if name.startswith("layers.") else default


class GCNIIStar(GCNII):
    """GCNII*: GCNII with separate weights for Â·H and H₀."""

    layer_type = GCNIIStarLayer
