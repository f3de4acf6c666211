"""FastGCN (Chen, Ma and Xiao 2018)."""

import math

from torch import Tensor

from dropedge_lab.errors import check_count, check_flag
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.baselines.importance import MAX_SAMPLES, ColumnSampler
from dropedge_lab.models.baselines.minibatch import BlockSampler, MiniBatch, SampledBlock
from dropedge_lab.ops.entries import Entries, row_sums, squared_column_norms
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

# How many of a layer's draws fall on a node's neighbours, on average, unless `samples` is given.
DRAWS_PER_NEIGHBOURHOOD = 2


class FastGCN(MiniBatch):
    """FastGCN: `GCNb` trained on mini-batches, with each layer's nodes drawn from the whole graph.

    The layers draw independently, with probability q(u) ∝ ‖Â[:,u]‖².

    depth, hidden, dropout, batch_size: see `MiniBatch`.
    samples:     the number of nodes drawn for each layer, with replacement. Default: enough for
                 a node to find two of the draws among its neighbours, on average.
    exact_input: the first layer reads all of its nodes' neighbours. This equals the authors'
                 precomputed Â·X, which DropEdge would change every epoch.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.FastGCN(depth=2, samples=100)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4, epochs=100)

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.5,
        batch_size: int = 256,
        samples: int | None = None,
        exact_input: bool = True,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout, batch_size=batch_size)
        if samples is not None:
            samples = check_count("model.samples", samples, 1, MAX_SAMPLES)
        self.samples = samples
        self.exact_input = check_flag("model.exact_input", exact_input)

    def block_sampler(self, matrix: SparseMatrix, x: Features, layer: int) -> BlockSampler:
        exact = self.exact_input and layer == 0
        columns = None if exact else ColumnSampler(squared_column_norms(matrix))
        draws = 0 if exact else self.samples or enough_draws(matrix)

        def sample(targets: Tensor) -> SampledBlock:
            entries = Entries.of_rows(matrix, targets)
            if columns is not None:
                entries = columns.sample(entries, draws)
            # A drawn node that no target reads adds nothing, and is not computed.
            entries, sources = entries.compact()
            return SampledBlock(matrix=entries.matrix(), sources=sources)

        return sample


def enough_draws(matrix: SparseMatrix) -> int:
    """The number of draws of which a row of `matrix` reads DRAWS_PER_NEIGHBOURHOOD, on average.

    No fixed number suits every graph: on a large and sparse one, most rows would read none.
    """
    rows, columns = matrix.shape[0], matrix.columns
    importance = squared_column_norms(matrix).double()
    if not importance.any():
        return 1
    # A dropped edge may be stored as a zero.
    is_edge = (columns.values != 0).to(columns.values.dtype)
    readers = row_sums(columns._replace(values=is_edge), rows)
    readers_per_draw = float((importance * readers).sum() / importance.sum())
    return min(math.ceil(DRAWS_PER_NEIGHBOURHOOD * rows / readers_per_draw), MAX_SAMPLES)
