"""One value for each node, as it was read: the labels, or the times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from dropedge_lab.datasets.assembly.names import as_number
from dropedge_lab.tasks.task import Origin


def _plain_numbers(column: "Column") -> np.ndarray:
    return np.array([*map(as_number, column.values)], np.float64)


@dataclass(frozen=True, eq=False)
class Column:
    """N `codes` into the distinct texts `values`; −1 where a node has none.

    origin:  names a node's column and row, for messages.
    parse:   reads the values as numbers, in the way that their file writes them.
    task:    the task, if the form of the source tells it.
    names:   the labels of a matrix's columns, whose rows the values spell out.
    is_array: it came as numbers, among which a negative class means none.
    """

    codes: np.ndarray
    values: Sequence[str]
    origin: Origin
    parse: Callable[["Column"], np.ndarray] = _plain_numbers
    task: str | None = None
    names: Sequence[str] = ()
    is_array: bool = False

    def numbers(self) -> np.ndarray:
        """Each value as a number, or NaN."""
        return self.parse(self)

    def counts(self) -> np.ndarray:
        """How many nodes have each value."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def origin_of(self, code: int) -> str:
        """Where a value is first found."""
        return self.origin(int(np.argmax(self.codes == code)))

    def reordered(self, order: np.ndarray) -> "Column":
        origin = self.origin
        return replace(self, codes=self.codes[order], origin=lambda node: origin(order[node]))

    def keeping(self, kept: Sequence[bool] | np.ndarray) -> "Column":
        """With only the `kept` values. The nodes that had another have none."""
        kept = np.asarray(kept, bool)
        codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.codes]
        return replace(self, codes=codes, values=[*compress(self.values, kept)])
