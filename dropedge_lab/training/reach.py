"""Validation needs only the rows of Â that the validation nodes can reach."""

from itertools import chain, repeat

import torch
from torch import Tensor

from dropedge_lab.models.backbone import Backbone
from dropedge_lab.ops.adjacency import Adjacency, CountedDraws
from dropedge_lab.ops.sparse import SparseMatrix

# Past this share of the entries, another copy of the matrix costs more than it saves.
_WORTH_BELOW = 0.75


class Reach:
    """Gives a model the Â that scores `nodes` as the whole one does; other scores are wrong."""

    def __init__(self, model: Backbone, whole: SparseMatrix, nodes: Tensor) -> None:
        self.whole, self._first_pass = whole, CountedDraws(whole)
        self._last = (
            _last_matrices(whole, nodes, model.depth) if model.reads_neighbours_only else []
        )

    def adjacency(self) -> Adjacency:
        """For one forward pass, with no gradient. The first pass counts the model's products."""
        if not (self._first_pass.count and self._last):
            return Adjacency(self._first_pass)
        earlier = repeat(self.whole, self._first_pass.count - len(self._last))
        return Adjacency(chain(earlier, reversed(self._last)).__next__)


def _last_matrices(whole: SparseMatrix, nodes: Tensor, most: int) -> list[SparseMatrix]:
    """The matrix for the last product, for the one before it, and so on."""
    needed = torch.zeros(whole.shape[0], dtype=torch.bool, device=nodes.device)
    needed[nodes] = True
    lengths, matrices = whole.rows.indptr.diff(), list[SparseMatrix]()
    # A small component is never outgrown, so the copies' total is bounded too.
    room = 2 * len(whole.values)
    while len(matrices) < most:
        entries = int(lengths[needed].sum())
        if entries > min(room, _WORTH_BELOW * len(whole.values)):
            break
        room -= entries
        rows = whole.rows.only(needed)
        matrices.append(SparseMatrix(rows, whole.columns, wanted=needed.nonzero()[:, 0]))
        needed[rows.indices.long()] = True
    return matrices
