"""Initial residual and identity mapping (Chen et al. 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dropedge_lab.errors import check_number
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.layers import Dropout, Linear, uniform
from dropedge_lab.models.observation import observed
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features


class GCNII(Backbone):
    """Hₗ₊₁ = σ(((1−α)·Â·Hₗ + α·H₀)·((1−βₗ)·I + βₗ·Wₗ)), between two linear layers.

    Dropout comes before every layer; the H₀ that the layers mix in is not dropped.

    alpha:             α.
    lamda:             λ in βₗ = log(λ/l + 1), spelt as in the authors' code.
    conv_weight_decay: the decay of the Wₗ; the two linear layers take the run's.
    """

    sparse_input = True
    reads_neighbours_only = True
    cuda_graph_safe = True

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
        self.weights = uniform(self.hidden**-0.5, self.depth, self.hidden, self.hidden)
        self.output = Linear(self.hidden, classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        start = self.input(self.drop(x))
        activation = Activation(True, self.drop.activation.dropout)
        h = self._convolve(self.drop(start), start, adjacency, activation)
        return observed(self.output(h), self.output)

    def _convolve(
        self, h: Tensor, start: Tensor, adjacency: Adjacency, activation: Activation
    ) -> Tensor:
        residual = self.alpha * start
        for mapping in self._mappings(self.weights, 1):
            support = adjacency.mix(h, 1 - self.alpha, residual)
            h = observed(functional.linear(support, mapping, activation=activation), mapping)
        return h

    def _mappings(self, weights: Tensor, share: float) -> Sequence[Tensor]:
        """share·(1−βₗ)·I + βₗ·Wₗ for every l: folding I into W saves a pass over the nodes."""
        numbers = torch.arange(1, self.depth + 1, dtype=weights.dtype, device=weights.device)
        beta = torch.log1p(self.lamda / numbers)[:, None, None]
        identity = torch.eye(self.hidden, dtype=weights.dtype, device=weights.device)
        return torch.lerp(share * identity, weights, beta).unbind()

    def weight_decay(self, name: str, default: float) -> float:
        return default if name.startswith(("input.", "output.")) else self.conv_weight_decay


class GCNIIStar(GCNII):
    """GCNII*: Hₗ₊₁ = σ(βₗ·(Â·Hₗ·Wₗ + H₀·W′ₗ) + (1−βₗ)·((1−α)·Â·Hₗ + α·H₀)).

    This is the authors' code. PyG scales the two terms by 1−α and α before the weights.
    """

    reads_neighbours_only = True
    cuda_graph_safe = True

    def build(self, features: int, classes: int) -> None:
        super().build(features, classes)
        self.start_weights = uniform(self.hidden**-0.5, *self.weights.shape)

    def _convolve(
        self, h: Tensor, start: Tensor, adjacency: Adjacency, activation: Activation
    ) -> Tensor:
        mappings = self._mappings(self.weights, 1 - self.alpha)
        start_mappings = self._mappings(self.start_weights, self.alpha)
        for mapping, start_mapping in zip(mappings, start_mappings, strict=True):
            messages, anchor = (
                functional.linear(h, mapping),
                functional.linear(start, start_mapping),
            )
            h = functional.propagate(adjacency.draw(), messages, plus=anchor, activation=activation)
            observed(h, mapping)
        return h
