"""A graph's edges on a device: what a sampler chooses from, and how a choice is normalised."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.ops.device import uses_kernels
from dropedge_lab.ops.kernels import edges as kernels
from dropedge_lab.ops.normalization import Normalization, Unnormalized
from dropedge_lab.ops.sparse import Csr, SparseMatrix


class Edges:
    """The 2E entries of a symmetric adjacency, row by row.

    Through entry e, node `row[e]` receives from node `column[e]`. Entry `mirror[e]` is the same
    edge in the other direction.
    """

    def __init__(self, adjacency: sp.csr_array, device: torch.device) -> None:
        matrix = SparseMatrix.from_scipy(adjacency, device)
        assert matrix.order is not None
        self._adjacency, self._csr = adjacency, matrix.rows
        self.num_nodes: int = adjacency.shape[0]
        self.device = device
        self.column, self.weight, self.mirror = matrix.rows.indices, matrix.values, matrix.order

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def row(self) -> Tensor:
        return self._csr.entry_rows().int()

    def normalized(self, normalization: Normalization, keep: Tensor | None = None) -> SparseMatrix:
        """Â of the entries where `keep` is true, with the kept entries' row sums as degrees."""
        if keep is None:
            keep = torch.ones(len(self), dtype=torch.bool, device=self.device)
        if isinstance(normalization, Unnormalized):
            # A is symmetric, so its transpose has the same pattern.
            return SparseMatrix(self._csr, self._csr, self.mirror).with_values(self.weight * keep)
        if not uses_kernels(self.weight):
            return self._normalized_in_place(normalization, keep)
        both = kernels.renormalize(
            self._csr.numpy(), self.mirror.numpy(), keep.contiguous().numpy(), *normalization
        )
        rows, columns = (Csr(*map(torch.from_numpy, parts)) for parts in both)
        return SparseMatrix(rows, columns)

    def _normalized_in_place(self, normalization: Normalization, keep: Tensor) -> SparseMatrix:
        """Dropped entries stay as zeros, so no shape depends on the draw and a GPU never waits."""
        weight = self.weight * keep
        ones = weight.new_ones(self.num_nodes, 1)
        degree = self._csr._replace(values=weight).times(ones)[:, 0] + normalization.loop
        left = torch.where(degree > 0, degree ** (-0.5 if normalization.both_sides else -1.0), 0)
        right = left if normalization.both_sides else ones[:, 0]
        values = left[self.row] * weight * right[self.column]
        diagonal = normalization.loop * left * right + normalization.identity
        pattern, source = self._with_diagonal
        return pattern.with_values(torch.cat([values, diagonal])[source])

    @cached_property
    def _with_diagonal(self) -> tuple[SparseMatrix, Tensor]:
        """The pattern of A + I, and each entry's place among A's entries followed by I's."""
        adjacency, entries = self._adjacency, len(self)
        # From 1, since SciPy leaves zeros out of a sum.
        places = np.arange(1, entries + self.num_nodes + 1, dtype=np.int32)
        numbered = sp.csr_array(
            (places[:entries], adjacency.indices, adjacency.indptr), adjacency.shape
        ) + sp.diags_array(places[entries:], format="csr", dtype=np.int32)
        pattern = SparseMatrix.from_scipy(numbered, self.device)
        return pattern, pattern.values - 1


def choose(total: int, count: int, generator: torch.Generator) -> Tensor:
    """A mask of exactly `count` among `total` items, drawn uniformly on the generator's device."""
    device = generator.device
    if not uses_kernels(torch.empty(0, device=device, dtype=torch.float32)):
        return torch.randperm(total, generator=generator, device=device) < count
    chosen = np.empty(total, np.bool_)
    seed = torch.randint(2**63 - 1, (), generator=generator).item()
    kernels.choose(chosen, count, np.uint64(seed))
    return torch.from_numpy(chosen)
