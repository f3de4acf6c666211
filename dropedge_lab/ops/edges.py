"""A graph's edges on a device: what a sampler chooses from, and how a choice is normalised."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.ops.device import uses_kernels
from dropedge_lab.ops.kernels import edges as kernels
from dropedge_lab.ops.normalization import Normalization, Unnormalized
from dropedge_lab.ops.sparse import Csr, SparseMatrix


class Edges:
    """The entries of an adjacency, row by row: two for each edge or, if `directed`, one an arc.

    Through entry e, node `row[e]` receives from node `column[e]`, which is an arc's source.
    """

    def __init__(
        self, adjacency: sp.csr_array, device: torch.device, directed: bool = False
    ) -> None:
        adjacency = adjacency.T.tocsr() if directed else adjacency
        matrix = SparseMatrix.from_scipy(adjacency, device)
        assert matrix.order is not None
        self._adjacency, self._csr = adjacency, matrix.rows
        self._turned, self._order = matrix.columns if directed else matrix.rows, matrix.order
        self.num_nodes: int = adjacency.shape[0]
        self.device, self.directed = device, directed
        self.column, self.weight = matrix.rows.indices, matrix.values

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def row(self) -> Tensor:
        return self._csr.entry_rows().int()

    @property
    def mirror(self) -> Tensor:
        """For each entry, the one that is the same edge in the other direction."""
        if self.directed:
            raise NotApplicableError(
                "A method reads edges.mirror, but an arc need not have a reverse. Use it with a "
                "model that reads the graph as undirected."
            )
        return self._order

    def normalized(self, normalization: Normalization, keep: Tensor | None = None) -> SparseMatrix:
        """Â of the entries where `keep` is true, with the kept entries' sums as degrees."""
        if keep is None:
            keep = torch.ones(len(self), dtype=torch.bool, device=self.device)
        if isinstance(normalization, Unnormalized):
            return SparseMatrix(self._csr, self._turned, self._order).with_values(
                self.weight * keep
            )
        if not uses_kernels(self.weight):
            return self._normalized_in_place(normalization, keep)
        whole = self._csr.numpy(), self._turned.numpy(), self._order.numpy()
        both = kernels.renormalize(*whole, keep.contiguous().numpy(), self.directed, *normalization)
        rows, columns = (Csr(*map(torch.from_numpy, parts)) for parts in both)
        return SparseMatrix(rows, columns)

    def _normalized_in_place(self, normalization: Normalization, keep: Tensor) -> SparseMatrix:
        """Dropped entries stay as zeros, so no shape depends on the draw and a GPU never waits."""
        weight = self.weight * keep
        ones = weight.new_ones(self.num_nodes, 1)

        def row_factors(csr: Csr, values: Tensor) -> Tensor:
            degree = csr._replace(values=values).times(ones)[:, 0] + normalization.loop
            return torch.where(
                degree > 0, degree ** (-0.5 if normalization.both_sides else -1.0), 0
            )

        left = right = row_factors(self._csr, weight)
        if not normalization.both_sides:
            right = ones[:, 0]
        elif self.directed:
            right = row_factors(self._turned, weight[self._order])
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
