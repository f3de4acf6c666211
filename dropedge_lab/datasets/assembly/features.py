"""A column of features as it was read, before any encoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

Matrix: TypeAlias = np.ndarray | sp.sparray

COLUMN_KINDS = ("number", "category", "date", "tags", "vector", "text")
NUMBER, CATEGORY, DATE, TAGS, VECTOR, TEXT = COLUMN_KINDS
FILE, INDICES, STRUCTURE, MATRIX = "file", "indices", "structure", "matrix"
# Models compute in float32.
LARGEST = float(np.finfo(np.float32).max)
# A column with at most this share of non-zeros is not centred, which would fill it.
SPARSE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Feature:
    """One column or file, as it was read.

    kind:   one of COLUMN_KINDS; FILE or INDICES for `dataset.features`; STRUCTURE for degrees;
            MATRIX for numbers that are used as they are.
    values: N×k numbers, with NaN for a gap; a date is seconds since 1970 (UTC). For a category or
            text, each node's number among `categories`, with −1 for a gap. For tags, a sparse
            matrix of 0 and 1 with a column for each of `categories`.
    is_asked_for: the user named it, so it is kept even if it gives the label away.
    """

    name: str
    kind: str
    values: Matrix
    categories: Sequence[str] = ()
    is_asked_for: bool = False

    @property
    def is_measured(self) -> bool:
        """Whether it is dense numbers in the user's own units."""
        return self.kind in (NUMBER, DATE, VECTOR, FILE) and isinstance(self.values, np.ndarray)

    @cached_property
    def gaps(self) -> np.ndarray:
        """Whether each node lacks a value, or a part of one."""
        if self.kind in (CATEGORY, TEXT):
            return np.asarray(self.values < 0)
        if self.kind == MATRIX or not isinstance(self.values, np.ndarray):
            return np.zeros(self.values.shape[0], bool)
        return np.asarray(np.isnan(self.values).any(1))


def structure(adjacency: sp.csr_array, periods: np.ndarray | None = None) -> Feature:
    """Features for a graph with none: log(1 + degree), and its neighbours' mean, min and max.

    periods: those of a split by time. Each node's values are then as its own period ends.
    """
    values = _degree_statistics(adjacency)
    if periods is not None:
        for last in (1, 0):
            nodes = np.flatnonzero(periods <= last)
            values[nodes] = _degree_statistics(adjacency[nodes][:, nodes])
    return Feature("degrees", STRUCTURE, values)


def _degree_statistics(adjacency: sp.csr_array) -> np.ndarray:
    degrees = np.diff(adjacency.indptr)
    own, linked = np.log1p(degrees), degrees > 0
    theirs, starts = own[adjacency.indices], adjacency.indptr[:-1][linked]
    values = np.zeros((own.size, 4))
    values[:, 0] = own
    for column, reduction in enumerate((np.add, np.minimum, np.maximum), start=1):
        values[linked, column] = reduction.reduceat(theirs, starts)
    values[linked, 1] /= degrees[linked]
    return values.round(9)  # Rounded, so equal means are equal.


def one_hot(codes: np.ndarray, width: int) -> sp.csr_array:
    """A row for each code, with a 1 in that column; a row of zeros for −1."""
    known = codes >= 0
    entries = np.ones(known.sum(), np.float32), codes[known], np.append(0, known.cumsum())
    return sp.csr_array(entries, shape=(len(codes), width))


def some_of(values: np.ndarray, most: int) -> np.ndarray:
    """All the values or, of more than `most`, always the same sample in their order."""
    if len(values) <= most:
        return values
    # NumPy keeps a bit generator's raw stream the same in every release, unlike its samples.
    places = np.random.PCG64(0).random_raw(most) % np.uint64(len(values))
    return np.asarray(values[np.unique(places)])


def first_unusable(values: Matrix) -> tuple[int, int] | None:
    """The row and column of a value that is missing, infinite or past float32."""
    numbers = values if isinstance(values, np.ndarray) else values.data
    if not numbers.size or -LARGEST <= float(numbers.min()) <= float(numbers.max()) <= LARGEST:
        return None
    first = np.argmin(np.abs(numbers) <= np.float64(LARGEST))
    if isinstance(values, np.ndarray):
        return divmod(int(first), values.shape[1])
    entries = sp.coo_array(values)
    return int(entries.row[first]), int(entries.col[first])
