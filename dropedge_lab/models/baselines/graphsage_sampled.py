"""GraphSAGE with sampled neighbours (Hamilton, Ying and Leskovec 2017)."""

import torch
from torch import Tensor

from dropedge_lab.errors import check_count
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.baselines.minibatch import BlockSampler, MiniBatch, SampledBlock
from dropedge_lab.ops.entries import Entries
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

MAX_FANOUT = 2**31 - 1


class SampledGraphSAGE(MiniBatch):
    """`GraphSAGE` trained on mini-batches, in which a node averages a sample of its neighbours.

    Hₗ₊₁ = σ(Hₗ·W_self + D⁻¹A·Hₗ·W + b).

    depth, hidden, dropout, batch_size: see `MiniBatch`.
    input_fanout: the largest number of neighbours that a node draws in the first layer.
    fanout:       the same in every later layer.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.SampledGraphSAGE(depth=2, input_fanout=5, fanout=3)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4, epochs=40)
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

        def sample(targets: Tensor) -> SampledBlock:
            drawn = _sample_neighbours(Entries.of_rows(matrix, targets), fanout)
            entries, sources = drawn.compact(targets)
            own = torch.searchsorted(sources, targets)
            return SampledBlock(matrix=entries.matrix(), sources=sources, own=own)

        return sample


def _sample_neighbours(entries: Entries, fanout: int) -> Entries:
    """Draw at most `fanout` entries of each row without replacement, rescaled to be unbiased."""
    row = entries.row
    degree = row.bincount(minlength=entries.shape[0])
    # Sorting by row, and then by a random key, shuffles the entries within each row.
    place = (row * 2**32 + torch.randint_like(row, 2**32)).argsort(stable=True)
    rank = place - (degree.cumsum(0) - degree)[row]
    return entries.scaled((degree / fanout).clamp(min=1)[row]).where(rank < fanout)
