"""Mini-batch training of a stack of graph convolutions, each on a sample of the layer below."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from dropedge_lab.errors import check_count
from dropedge_lab.models.gcn import GCNb
from dropedge_lab.models.layers import GraphConv
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.entries import take_rows
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix


@dataclass(frozen=True, kw_only=True)
class SampledBlock:
    """The sampled part of Â for one layer, whose output nodes are the targets.

    matrix:  targets×sources; matrix·H[sources] is an unbiased estimate of (Â·H)[targets].
    sources: the nodes whose rows of H the layer reads.
    own:     each target's index among the sources, for a layer with a self weight.
    """

    matrix: SparseMatrix
    sources: Tensor
    own: Tensor | None = None


BlockSampler = Callable[[Tensor], SampledBlock]


def batches(nodes: Tensor, labels: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Shuffle the nodes into batches of at most `size`, all about equal, so that none is tiny."""
    shuffled = torch.randperm(len(nodes), device=nodes.device)
    for batch in shuffled.tensor_split(-(-len(nodes) // size)):
        yield nodes[batch], labels[batch]


class MiniBatch(GCNb):
    """The base class of the GCNs that train on mini-batches with sampled layers.

    A step samples from the batch down to the input, and computes only the sampled rows. A subclass
    says how to sample one layer, in `block_sampler`. Evaluation uses the whole graph.

    depth, hidden, dropout, self_weight: see `Convolutional`.
    batch_size: the largest number of training nodes in a mini-batch.
    """

    def __init__(
        self, *, depth: int, hidden: int, dropout: float, batch_size: int, self_weight: bool = False
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout, self_weight=self_weight)
        self.batch_size = check_count("model.batch_size", batch_size)

    def block_sampler(self, matrix: SparseMatrix, x: Features, layer: int) -> BlockSampler:
        """A function that samples a block of `matrix` for given targets. Layer 0 is the first."""
        raise NotImplementedError

    def losses(
        self, x: Features, adjacency: Adjacency, nodes: Tensor, labels: Tensor
    ) -> Iterator[Tensor]:
        # Dropping edges takes a pass over the whole graph, so an epoch's batches share one draw.
        samplers = [self.block_sampler(adjacency.draw(), x, layer) for layer in range(self.depth)]
        for targets, batch_labels in batches(nodes, labels, self.batch_size):
            blocks = []
            for sample in reversed(samplers):
                blocks.append(sample(targets))
                targets = blocks[-1].sources
            h = take_rows(x, targets)
            for layer in self.layers:
                assert isinstance(layer, GraphConv)
                h = _convolve(layer, blocks.pop(), h)
            yield self.batch_loss(blocks.pop(), h, batch_labels)

    def batch_loss(self, block: SampledBlock, h: Features, labels: Tensor) -> Tensor:
        """The loss, given the output layer's block and the rows of its sources."""
        return self.task.loss(_convolve(self.output, block, h), labels)


def _convolve(layer: GraphConv, block: SampledBlock, h: Features) -> Tensor:
    plus = None
    if layer.self_weight is not None:
        assert block.own is not None
        plus = functional.linear(take_rows(h, block.own), layer.self_weight)
    messages = functional.linear(h, layer.weight)
    return functional.propagate(block.matrix, messages, 1.0, plus, layer.bias, layer.activation)
