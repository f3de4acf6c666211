"""Estimating a product from some of its matrix's columns, drawn with unequal chances."""

import torch
from torch import Tensor

from dropedge_lab.ops.entries import Entries

MAX_SAMPLES = 10_000_000


class ColumnSampler:
    """Draws columns with replacement, with chance q proportional to `importance`."""

    def __init__(self, importance: Tensor) -> None:
        # In float32, a running sum over millions of nodes would pass over the rare ones.
        self._columns = importance.nonzero()[:, 0]
        self._chance = importance.double() / importance.sum(dtype=torch.float64)
        self._bounds = self._chance[self._columns].cumsum(0)[:-1]

    def sample(self, entries: Entries, draws: int) -> Entries:
        """The entries of the drawn columns, each times (its column's count) / (draws·q)."""
        if not len(self._columns):
            return entries
        points = torch.rand(draws, dtype=torch.float64, device=self._bounds.device)
        drawn = self._columns[torch.searchsorted(self._bounds, points, right=True)].sort().values
        before, through = (
            torch.searchsorted(drawn, entries.column, right=side) for side in (False, True)
        )
        counts = through - before
        return entries.scaled(counts / (draws * self._chance[entries.column])).where(counts > 0)
