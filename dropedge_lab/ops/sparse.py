"""A sparse matrix kept together with its transpose, which the backward pass multiplies by."""

import warnings
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.ops.device import gpu_kernels

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
# The rows in a band, and the fewest entries that its columns should have on average.
_BAND_ROWS, _BAND_ENTRIES = 1024, 24


class Csr(NamedTuple):
    """Compressed rows: int32 `indptr` and `indices`, and float `values`."""

    indptr: Tensor
    indices: Tensor
    values: Tensor

    def numpy(self) -> Arrays:
        return self.indptr.numpy(), self.indices.numpy(), self.values.numpy()

    def entry_rows(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.indptr.diff().long(), output_size=len(self.indices))

    def only(self, rows: Tensor) -> "Csr":
        """The same shape, with the rows that the mask leaves out emptied."""
        lengths = self.indptr.diff()
        kept = rows.repeat_interleave(lengths)
        indptr = torch.cat([self.indptr[:1], (lengths * rows).cumsum(0).int()])
        return Csr(indptr, self.indices[kept], self.values[kept])

    def times(self, dense: Tensor) -> Tensor:
        """This matrix times `dense`, on any device, with no gradient."""
        fits = dense.ndim == 2 and len(self.indices) and dense.numel()
        if fits and (gpu := gpu_kernels(dense)):
            return gpu.product(self.indptr, self.indices, self.values.float(), dense)
        return self._replace(values=self.values.to(dense.dtype)).as_torch(len(dense)) @ dense

    def as_torch(self, columns: int) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled")
            shape = len(self.indptr) - 1, columns
            return torch.sparse_csr_tensor(*self, shape, check_invariants=False)


@dataclass(eq=False)
class KnownProduct:
    """Constant features, and a matrix times them once that has been computed."""

    features: Tensor
    product: Tensor | None = None

    def __post_init__(self) -> None:
        self._version = self.features._version

    def is_of(self, x: object) -> bool:
        """Whether `x` is the features, and has not been changed in place."""
        return x is self.features and self.features._version == self._version


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """A constant matrix by `rows` and by `columns`.

    order: for each entry of `columns`, its place in `rows`.
    known: a cache of this matrix times the features, which a first layer fills.
    message_dropout: the chance that a product leaves out one channel of one entry's message.
    wanted: if given, the only rows that have entries, and the only rows of a result that are read.
    """

    rows: Csr
    columns: Csr
    order: Tensor | None = None
    known: KnownProduct | None = None
    message_dropout: float = 0.0
    wanted: Tensor | None = None

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, device: torch.device) -> "SparseMatrix":
        places = np.arange(matrix.nnz, dtype=np.int32)
        turned = sp.csr_array((places, matrix.indices, matrix.indptr), matrix.shape).tocsc()

        def move(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray) -> Csr:
            parts = (
                indptr.astype(np.int32, copy=False),
                indices.astype(np.int32, copy=False),
                values,
            )
            return Csr(*(torch.as_tensor(part, device=device) for part in parts))

        return cls(
            move(matrix.indptr, matrix.indices, matrix.data),
            move(turned.indptr, turned.indices, matrix.data[turned.data]),
            torch.as_tensor(turned.data, device=device),
        )

    @property
    def values(self) -> Tensor:
        return self.rows.values

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.indptr) - 1, len(self.columns.indptr) - 1

    @cached_property
    def row_arrays(self) -> Arrays:
        return self.rows.numpy()

    @cached_property
    def column_arrays(self) -> Arrays:
        return self.columns.numpy()

    @cached_property
    def bands(self) -> list[Arrays]:
        """Parts that sum to the transpose, and each read few enough rows to keep them in cache.

        There are none if a part's rows would be too short to gain by that.
        """
        (rows, columns), (indptr, indices, values) = self.shape, self.row_arrays
        firsts = range(0, rows, _BAND_ROWS)
        if len(firsts) < 2 or len(values) < _BAND_ENTRIES * len(firsts) * columns:
            return []
        whole = sp.csr_array((values, indices, indptr), self.shape)
        parts = ((first, whole[first : first + _BAND_ROWS].tocsc()) for first in firsts)
        return [(part.indptr, part.indices + first, part.data) for first, part in parts]

    @cached_property
    def transposed(self) -> "SparseMatrix":
        return SparseMatrix(self.columns, self.rows, message_dropout=self.message_dropout)

    @cached_property
    def without_other_rows(self) -> "SparseMatrix":
        """The `wanted` rows alone, for products with no gradient."""
        indptr = self.rows.indptr
        rows = self.rows._replace(indptr=torch.cat([indptr[self.wanted], indptr[-1:]]))
        return SparseMatrix(rows, self.columns)

    @cached_property
    def last_products(self) -> deque[tuple[np.ndarray, np.ndarray]]:
        """`fused.project`'s cache of (weight, product) pairs: a layer's weight and self weight."""
        return deque(maxlen=2)

    def with_values(self, values: Tensor) -> "SparseMatrix":
        """The same pattern with other values, given in the order of `rows`."""
        order, columns = self.order, self.columns
        if order is None:
            order = self.rows.indices.argsort(stable=True)
            columns = columns._replace(indices=self.rows.entry_rows()[order].int())
        turned = columns._replace(values=values.index_select(0, order))
        rows = self.rows._replace(values=values)
        return SparseMatrix(rows, turned, order, message_dropout=self.message_dropout)

    def to_dense(self) -> Tensor:
        place = self.rows.entry_rows(), self.rows.indices.long()
        return self.values.new_zeros(self.shape).index_put_(place, self.values, accumulate=True)
