"""A network for directed graphs (Rossi et al. 2023)."""

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

from torch import Tensor, nn

from dropedge_lab.errors import check_flag, check_number
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import BOTH_WAYS
from dropedge_lab.models.hooks import activated, observed
from dropedge_lab.models.layers import Linear, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation, Features
from dropedge_lab.ops.rescaling import unit_rows


class DirectedConv(nn.Module):
    """activation(α·S·H·W₁ + (1−α)·Sᵀ·H·W₂ + b). A term whose share is 0 has no weights."""

    def __init__(self, inputs: int, outputs: int, alpha: float) -> None:
        super().__init__()
        bound, self.alpha = inputs**-0.5, alpha
        self.from_targets = uniform(bound, inputs, outputs) if alpha > 0 else None
        self.from_sources = uniform(bound, inputs, outputs) if alpha < 1 else None
        self.bias = uniform(bound, outputs)

    @property
    def main_weight(self) -> Tensor | None:
        return self.from_targets if self.alpha >= 0.5 else self.from_sources

    def forward(self, x: Features, adjacency: Adjacency, activation: Activation) -> Tensor:
        # Each node receives from the sources of its arcs, so this matrix is Sᵀ.
        matrix = adjacency.draw()
        sides = (
            (self.alpha, matrix.transposed, self.from_targets),
            (1 - self.alpha, matrix, self.from_sources),
        )
        terms = [(share, side, weight) for share, side, weight in sides if weight is not None]
        return activated(partial(functional.convolve_each, terms, x, self.bias), activation, x)


class DirGNN(Backbone):
    """Dir-GNN: each layer weighs what a node points to apart from what points to it.

    Hₗ₊₁ = σ(α·S·Hₗ·W₁ + (1−α)·Sᵀ·Hₗ·W₂ + b), where S = D_out^-½ A D_in^-½ has no self-loops,
    whatever the run's normalisation and direction. An undirected edge counts as two arcs.

    depth:             the number of convolutions.
    hidden, dropout:   see `Backbone`.
    alpha:             α. At 1 a node reads only the targets of its arcs, and at 0 only the sources.
    jumping_knowledge: score the classes by a linear layer on the maximum over all the layers.
    unit_rows:         scale each node's hidden features to length 1, after the dropout.

    >>> import dropedge_lab as lab
    >>> adjacency, _ = lab.directed(4, source=[0, 1, 2], target=[1, 2, 3])
    >>> x, labels, split = [[0], [1], [2], [3]], [0, 0, 1, 1], lab.Split([0, 3], [1], [2])
    >>> graph = lab.Graph(adjacency, x, labels, split, directed=True)
    >>> result = lab.fit(graph, lab.DirGNN(depth=2), settings=lab.TrainSettings(epochs=5))
    """

    sparse_input = True
    normalization = NORMALIZATIONS["sym"]
    reads_direction = BOTH_WAYS
    cuda_graph_safe = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.5,
        alpha: float = 0.5,
        jumping_knowledge: bool = True,
        unit_rows: bool = False,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.alpha = check_number("model.alpha", alpha, 0, 1)
        self.jumping_knowledge = check_flag("model.jumping_knowledge", jumping_knowledge)
        self.unit_rows = check_flag("model.unit_rows", unit_rows)

    @classmethod
    def ignored_settings(cls, arguments: Mapping[str, Any]) -> dict[str, str]:
        return {"direction": "it reads the arcs both ways", "normalization": "it has its own"}

    def build(self, features: int, classes: int) -> None:
        *widths, last = [features, *[self.hidden] * (self.depth - (not self.jumping_knowledge))]
        self.layers = nn.ModuleList(DirectedConv(each, self.hidden, self.alpha) for each in widths)
        self.output: Linear | DirectedConv = (
            Linear(last, classes)
            if self.jumping_knowledge
            else DirectedConv(last, classes, self.alpha)
        )

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        activation, outputs = Activation(True, self.dropout if self.training else 0.0), []
        for layer in self.layers:
            assert isinstance(layer, DirectedConv)
            h = layer(x, adjacency, activation)
            x = observed(unit_rows(h) if self.unit_rows else h, layer.main_weight)
            outputs.append(x)
        if isinstance(self.output, DirectedConv):
            return observed(self.output(x, adjacency, NO_ACTIVATION), self.output.main_weight)
        return observed(self.output(reduce(_larger, outputs)), self.output)


def _larger(best: Tensor, h: Tensor) -> Tensor:
    # The gradient of `maximum` would take over a third of the epoch.
    return best + (h - best).relu_() if h.requires_grad else best.maximum(h)
