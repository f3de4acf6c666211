"""Graph random neural networks (Feng et al. 2020)."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from dropedge_lab.errors import check_count, check_flag, check_number
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.hooks import between_layers, is_hooked, observed
from dropedge_lab.models.layers import Linear
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features
from dropedge_lab.ops.sparse import SparseMatrix

# How many float32 values fit in a core's own cache, and in one cache line.
_CACHED, _LINE = 180_000, 16


class GRAND(Backbone):
    """GRAND: a perceptron on randomly propagated features, trained to agree with itself.

    Each pass zeroes rows of X at the rate δ, and gives the mean of ÂᵏX over k = 0…depth to a
    two-layer perceptron. Evaluation multiplies X by 1 − δ instead. The loss is that of
    `Consistency`: the passes' mean loss, plus λ times their disagreement on all nodes.

    depth:         K, the number of propagation steps.
    hidden, dropout, input_dropout: see `MLP`. Input dropout comes after the propagation.
    node_dropout:  δ. Unlike the `DropNode` sampler, it leaves the edges in place.
    batch_norm:    whether to apply batch normalisation before each dropout.
    passes:        S, the number of passes in an epoch. They share the epoch's sample of edges.
    strength:      λ, the weight of the penalty.
    temperature:   T, at most 1. A lower one makes the passes' common target more confident.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GRAND(depth=4, passes=2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 32,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        node_dropout: float = 0.5,
        batch_norm: bool = False,
        passes: int = 4,
        strength: float = 1.0,
        temperature: float = 0.5,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.input_dropout = check_number("model.input_dropout", input_dropout, 0, 1, below=True)
        self.node_dropout = check_number("model.node_dropout", node_dropout, 0, 1, below=True)
        self.batch_norm = check_flag("model.batch_norm", batch_norm)
        self.passes = check_count("model.passes", passes, 1, 64)
        self.strength = check_number("model.strength", strength)
        self.temperature = check_number("model.temperature", temperature, 0.01, 1)
        # With nothing between Â and W, Â(XW) equals (ÂX)W, and is far cheaper.
        self.weights_first = not (input_dropout or batch_norm)
        vars(self)["sparse_input"] = self.weights_first

    def build(self, features: int, classes: int) -> None:
        # Only a softmax cancels the negative mean of the authors' weights.
        output = _linear if self.task.takes_softmax else Linear
        self.first, self.output = _linear(features, self.hidden), output(self.hidden, classes)
        self.input_norm = nn.BatchNorm1d(features) if self.batch_norm else None
        self.hidden_norm = nn.BatchNorm1d(self.hidden) if self.batch_norm else None

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        if self.weights_first:
            assert self.first.bias is not None
            h = self._propagate(functional.linear(x, self.first.weight), adjacency)
            h = h + self.first.bias
        else:
            assert isinstance(x, Tensor)
            h = self._propagate(x, adjacency)
            h = self.first(self._drop(h, self.input_norm, self.input_dropout))
        h = observed(between_layers(h).relu(), self.first)
        return observed(self.output(self._drop(h, self.hidden_norm, self.dropout)), self.output)

    def losses(
        self, x: Features, adjacency: Adjacency, nodes: Tensor, labels: Tensor
    ) -> Iterator[Tensor]:
        scores = [self(x, adjacency) for _ in range(self.passes)]
        supervised = torch.stack([self.task.loss(s.index_select(0, nodes), labels) for s in scores])
        penalty = self.task.disagreement(torch.stack(scores), self.temperature)
        yield supervised.mean() + self.strength * penalty

    def relative_cost(self) -> float:
        return self.depth * self.passes

    def _propagate(self, x: Tensor, adjacency: Adjacency) -> Tensor:
        """The mean of ÂᵏX with dropped rows, by Horner's rule: X + Â(X + Â(X + …))."""
        kept = x.new_full((len(x), 1), 1 - self.node_dropout)
        kept = (kept.bernoulli() if self.training else kept) / (self.depth + 1)
        draws = (adjacency.draw() for _ in range(self.depth))

        def averaged(columns: Tensor, matrices: Iterable[SparseMatrix]) -> Tensor:
            h = term = columns * kept
            for matrix in matrices:
                h = observed(between_layers(functional.propagate(matrix, h, 1, term), h))
            return h

        if self.weights_first or not x.is_cpu or is_hooked():
            return averaged(x, draws)
        # A few columns at a time stay in the cache through all the steps.
        drawn, width = list(draws), _LINE * max(_CACHED // len(x) // _LINE, 1)
        return torch.cat([averaged(columns, drawn) for columns in x.split(width, 1)], 1)

    def _drop(self, h: Tensor, norm: nn.BatchNorm1d | None, rate: float) -> Tensor:
        dropout = Activation(dropout=rate if self.training else 0.0)
        if norm is None:
            return functional.activate(h, dropout)
        return functional.batch_norm(h, norm, dropout)


def _linear(inputs: int, outputs: int) -> Linear:
    """A layer drawn as the authors' are: from a normal with mean −1/√outputs, and that spread."""
    layer = Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, -(outputs**-0.5), outputs**-0.5)
    return layer
