"""Diffusion-convolutional neural networks (Atwood and Towsley 2016)."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from dropedge_lab.errors import check_count
from dropedge_lab.models.backbone import Backbone, TrainingDefaults
from dropedge_lab.models.baselines.minibatch import batches
from dropedge_lab.models.layers import Dropout, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN


class DCNN(Backbone):
    """A diffusion-convolutional network: it classifies from the features' random-walk averages.

    Output = Σₖ tanh(wₖ ⊙ PᵏX)·Wₖ + b over k = 0…depth, with P = D⁻¹A and one entry of wₖ for each
    feature.

    depth:      the number of steps.
    dropout:    the dropout rate after the tanh.
    batch_size: the largest number of training nodes in a mini-batch.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.DCNN(depth=2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(lr=0.05, weight_decay=1e-4, epochs=30)
    normalization = NEIGHBOUR_MEAN

    def __init__(self, *, depth: int, dropout: float = 0.5, batch_size: int = 256) -> None:
        super().__init__(depth=depth, dropout=dropout)
        self.batch_size = check_count("model.batch_size", batch_size)

    def build(self, features: int, classes: int) -> None:
        hops = self.depth + 1
        self.gain = nn.Parameter(torch.ones(hops, features))
        self.drop = Dropout(self.dropout)
        self.weight = uniform((hops * features) ** -0.5, hops, features, classes)
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, x: Tensor, adjacency: Adjacency) -> Tensor:
        return self._scores(self._hops(x, adjacency))

    def losses(
        self, x: Tensor, adjacency: Adjacency, nodes: Tensor, labels: Tensor
    ) -> Iterator[Tensor]:
        # PᵏX has no parameters, so one diffusion serves all the batches of an epoch.
        hops = [hop.index_select(0, nodes) for hop in self._hops(x, adjacency)]
        places = torch.arange(len(nodes), device=nodes.device)
        for batch, batch_labels in batches(places, labels, self.batch_size):
            scores = self._scores(hop.index_select(0, batch) for hop in hops)
            yield self.task.loss(scores, batch_labels)

    def _hops(self, x: Tensor, adjacency: Adjacency) -> Iterator[Tensor]:
        yield x
        for _ in range(self.depth):
            x = adjacency @ x
            yield x

    def _scores(self, hops: Iterable[Tensor]) -> Tensor:
        scores: Tensor = self.bias
        for hop, gain, weight in zip(hops, self.gain, self.weight, strict=True):
            scores = scores + functional.linear(self.drop((gain * hop).tanh_()), weight)
        return scores
