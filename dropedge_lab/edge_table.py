"""An edge list as it was given, with what an adjacency loses: direction, repeats and columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from dropedge_lab.errors import InputError


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """One row for each edge that was listed, even if the graph merges them or drops direction.

    source, target: each row's ends, as node numbers.
    columns: the numeric and date columns, the weight too. A gap is NaN.
    dates:   the columns that are dates, in seconds since 1970 (UTC).
    left_out: why each of the list's other columns is not here.
    """

    source: np.ndarray
    target: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()
    left_out: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for end in ("source", "target"):
            object.__setattr__(self, end, np.ascontiguousarray(getattr(self, end), np.int32))
        if any(each.shape != (len(self),) for each in (self.target, *self.columns.values())):
            raise InputError("Each row of an edge table needs two ends and a value in each column.")

    def __len__(self) -> int:
        return len(self.source)

    def renumbered(self, numbers: np.ndarray) -> "EdgeTable":
        """With node i as `numbers[i]`, and without the rows that have an end whose number is −1."""
        source, target = numbers[self.source], numbers[self.target]
        kept = (source >= 0) & (target >= 0)
        columns = {name: values[kept] for name, values in self.columns.items()}
        return replace(self, source=source[kept], target=target[kept], columns=columns)

    def adds_to(self, adjacency: sp.csr_array, weight: str | None) -> bool:
        """Whether the rows are anything but the adjacency's entries. `weight` names a column."""
        if len(self) != adjacency.nnz or self.columns.keys() - {weight}:
            return True
        weights = next(iter(self.columns.values()), np.ones(len(self)))
        listed = sp.csr_array((weights, (self.source, self.target)), adjacency.shape, np.float32)
        return bool((listed != adjacency).nnz)

    def digest(self) -> bytes:
        """A hash of the rows, whatever their order and the columns' names."""
        rows = _scrambled(self.source.astype(np.uint64) << 32 | self.target.astype(np.uint64))
        for values in self.columns.values():
            # Adding zero makes −0 into 0; NaN too has several spellings in bits.
            plain = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0)
            rows = _scrambled(rows ^ plain.view(np.uint64))
        dates = [name in self.dates for name in self.columns]
        return repr((len(self), dates, int(rows.sum()))).encode()


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's output function. Stored runs hold its results, so it must never change."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ bits >> 31)
