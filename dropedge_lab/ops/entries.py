"""Chosen rows of a sparse matrix, at a cost that depends on those rows alone."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import Csr, SparseMatrix


@dataclass(frozen=True)
class Entries:
    """A matrix as a list of entries, ordered by row."""

    row: Tensor
    column: Tensor
    value: Tensor
    shape: tuple[int, int]

    @classmethod
    def of_rows(cls, matrix: SparseMatrix, rows: Tensor) -> "Entries":
        """The non-zeros of matrix[rows]. Dropped edges, even if stored as zeros, are left out."""
        indptr, indices, values = matrix.rows
        starts = indptr.index_select(0, rows).long()
        lengths = indptr.index_select(0, rows + 1) - starts
        row = torch.repeat_interleave(lengths)
        shift = starts - (lengths.cumsum(0) - lengths)
        place = torch.arange(len(row), device=row.device) + shift.index_select(0, row)
        column, value = indices.index_select(0, place).long(), values.index_select(0, place)
        return cls(row, column, value, (len(rows), matrix.shape[1])).where(value != 0)

    def where(self, keep: Tensor) -> "Entries":
        if keep.all():
            return self
        place = keep.nonzero()[:, 0]
        row, column, value = (v.index_select(0, place) for v in (self.row, self.column, self.value))
        return Entries(row, column, value, self.shape)

    def scaled(self, factor: Tensor) -> "Entries":
        """Each entry times its own factor."""
        return replace(self, value=self.value * factor.to(self.value.dtype))

    def compact(self, also: Tensor | None = None) -> tuple["Entries", Tensor]:
        """This matrix with only the columns in use or in `also`, and their old numbers, sorted."""
        wanted = self.column if also is None else torch.cat([self.column, also])
        kept, column = wanted.unique(return_inverse=True)
        shape = self.shape[0], len(kept)
        return replace(self, column=column[: len(self.column)], shape=shape), kept

    def matrix(self) -> SparseMatrix:
        order = self.column.int().argsort(stable=True)
        turned = self.row.index_select(0, order).int(), self.value.index_select(0, order)
        return SparseMatrix(
            Csr(_starts(self.row, self.shape[0]), self.column.int(), self.value),
            Csr(_starts(self.column, self.shape[1]), *turned),
            order,
        )


def take_rows(x: Features, rows: Tensor) -> Features:
    """x[rows], which stays sparse if x is."""
    if isinstance(x, Tensor):
        return x.index_select(0, rows)
    return Entries.of_rows(x, rows).matrix()


def row_sums(matrix: Csr, columns: int) -> Tensor:
    # A product, since a GPU's scattered sums differ from run to run.
    return matrix.times(matrix.values.new_ones(columns, 1))[:, 0]


def squared_column_norms(matrix: SparseMatrix) -> Tensor:
    squares = matrix.columns._replace(values=matrix.columns.values.square())
    return row_sums(squares, matrix.shape[0])


def _starts(index: Tensor, size: int) -> Tensor:
    return torch.bincount(index + 1, minlength=size + 1).cumsum(0).int()
