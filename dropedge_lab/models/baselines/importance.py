"""Importance sampling of a matrix's columns, to estimate its product with another."""

import torch
from torch import Tensor

from dropedge_lab.ops.entries import Entries

MAX_SAMPLES = 10_000_000


class ColumnSampler:
    """Draws columns with replacement, with probability q proportional to `importance`."""

    def __init__(self, importance: Tensor) -> None:
        # float64, since a float32 running sum over millions of nodes would lose the smallest terms.
        self._columns = importance.nonzero()[:, 0]
        self._chance = importance.double() / importance.sum(dtype=torch.float64)
        self._bounds = self._chance[self._columns].cumsum(0)[:-1]

    def sample(self, entries: Entries, draws: int) -> Entries:
        """Keep the entries of the drawn columns, each scaled by (times drawn) / (draws·q)."""
        if not len(self._columns):
            return entries
        points = torch.rand(draws, dtype=torch.float64, device=self._bounds.device)
        drawn = self._columns[torch.searchsorted(self._bounds, points, right=True)].sort().values
        before, through = (
            torch.searchsorted(drawn, entries.column, right=side) for side in (False, True)
        )
        counts = through - before
        return entries.scaled(counts / (draws * self._chance[entries.column])).where(counts > 0)
