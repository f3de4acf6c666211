"""Initial residual and identity mapping (Chen et al. 2020)."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from dropedge_lab.errors import check_number
from dropedge_lab.models.backbone import Backbone, TrainingDefaults
from dropedge_lab.models.hooks import activated, observed
from dropedge_lab.models.layers import Dropout, Linear, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features


class GCNII(Backbone):
    """GCNII: a GCN that can be deep, since each layer mixes in H₀ and keeps W near the identity.

    Hₗ₊₁ = σ(((1−α)·Â·Hₗ + α·H₀)·((1−βₗ)·I + βₗ·Wₗ)). One linear layer makes H₀ from the features,
    and another gives the class scores.

    depth:             the number of convolutions, without the two linear layers.
    hidden:            see `Backbone`.
    dropout:           the dropout rate before every layer. The H₀ that is mixed in has none.
    alpha:             α, the share of H₀ in each layer.
    lamda:             λ in βₗ = log(λ/l + 1), spelt as in the authors' code.
    conv_weight_decay: the weight decay of the Wₗ. The two linear layers take the run's.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GCNII(depth=16, alpha=0.1, lamda=0.5)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4)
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
        for mapping in self._identity_mappings(self.weights, 1):
            support = adjacency.mix(h, 1 - self.alpha, residual)
            layer = partial(functional.linear, support, mapping, None)
            h = observed(activated(layer, activation, h), mapping)
        return h

    def _identity_mappings(self, weights: Tensor, share: float) -> Sequence[Tensor]:
        """Each layer's identity mapping, share·(1−βₗ)·I + βₗ·Wₗ.

        Adding I to W, and not H to H·W, saves a pass over the nodes.
        """
        numbers = torch.arange(1, self.depth + 1, dtype=weights.dtype, device=weights.device)
        beta = torch.log1p(self.lamda / numbers)[:, None, None]
        identity = torch.eye(self.hidden, dtype=weights.dtype, device=weights.device)
        return torch.lerp(share * identity, weights, beta).unbind()

    def weight_decay(self, name: str, default: float) -> float:
        return default if name.startswith(("input.", "output.")) else self.conv_weight_decay


class GCNIIStar(GCNII):
    """GCNII*: GCNII with separate weights for the propagated term and for H₀.

    Hₗ₊₁ = σ(βₗ·(Â·Hₗ·Wₗ + H₀·W′ₗ) + (1−βₗ)·((1−α)·Â·Hₗ + α·H₀)). This follows the authors' code;
    PyG differs, and scales the two terms by 1−α and α before the weights.

    depth, hidden, dropout, alpha, lamda, conv_weight_decay: see `GCNII`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GCNIIStar(depth=16)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4)
    reads_neighbours_only = True
    cuda_graph_safe = True

    def build(self, features: int, classes: int) -> None:
        super().build(features, classes)
        self.start_weights = uniform(self.hidden**-0.5, *self.weights.shape)

    def _convolve(
        self, h: Tensor, start: Tensor, adjacency: Adjacency, activation: Activation
    ) -> Tensor:
        mappings = self._identity_mappings(self.weights, 1 - self.alpha)
        start_mappings = self._identity_mappings(self.start_weights, self.alpha)
        for mapping, start_mapping in zip(mappings, start_mappings, strict=True):
            messages = functional.linear(h, mapping)
            anchor = functional.linear(start, start_mapping)
            layer = partial(functional.propagate, adjacency.draw(), messages, 1.0, anchor, None)
            h = observed(activated(layer, activation, h), mapping)
        return h
