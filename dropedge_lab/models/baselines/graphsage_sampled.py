"""GraphSAGE with sampled neighbours (Hamilton, Ying and Leskovec 2017)."""

import torch
from torch import Tensor

from dropedge_lab.errors import check_count
from dropedge_lab.models.baselines.minibatch import Block, BlockSampler, MiniBatch
from dropedge_lab.ops.entries import Entries
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

MAX_FANOUT = 2**31 - 1


class SampledGraphSAGE(MiniBatch):
    """Hₗ₊₁ = σ(Hₗ·W_self + D⁻¹A·Hₗ·W + b), each node's mean taken over a sample of its neighbours.

    input_fanout: the most neighbours that a node draws in the layer that reads the features.
    fanout:       the same in every later layer.
    """

    normalization = NEIGHBOUR_MEAN

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.8,
        batch_size: int = 256,
        input_fanout: int = 25,
        fanout: int = 10,
    ) -> None:
        super().__init__(
            depth=depth, hidden=hidden, dropout=dropout, batch_size=batch_size, self_weight=True
        )
        self.input_fanout = check_count("model.input_fanout", input_fanout, 1, MAX_FANOUT)
        self.fanout = check_count("model.fanout", fanout, 1, MAX_FANOUT)

    def block_sampler(self, matrix: SparseMatrix, x: Features, layer: int) -> BlockSampler:
        fanout = self.fanout if layer else self.input_fanout

        def sample(targets: Tensor) -> Block:
            entries, sources = _thinned(Entries.of_rows(matrix, targets), fanout).compact(targets)
            own = torch.searchsorted(sources, targets)
            return Block(matrix=entries.matrix(), sources=sources, own=own)

        return sample


def _thinned(entries: Entries, fanout: int) -> Entries:
    """At most `fanout` entries of each row, without replacement, divided by their chance."""
    row = entries.row
    degree = row.bincount(minlength=entries.shape[0])
    # Sorting by row, and within it at random, permutes each row's places among themselves.
    place = (row * 2**32 + torch.randint_like(row, 2**32)).argsort(stable=True)
    rank = place - (degree.cumsum(0) - degree)[row]
    return entries.scaled((degree / fanout).clamp(min=1)[row]).where(rank < fanout)
