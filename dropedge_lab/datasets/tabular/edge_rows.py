"""Edges as any file gives them, before their ends are matched with the nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dropedge_lab.datasets.assembly.features import LARGEST
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.errors import InputError


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """The edges of one file.

    names: the ids that the file mentions, as text.
    ends:  E×2 indices into `names`.
    roles: the columns that are the `source`, the `target` and the `weight`.
    rows:  each edge's row in the file. Default: they count from 1.
    has_direction: False if the file declares its edges undirected.
    """

    file: str
    names: np.ndarray
    ends: np.ndarray
    weights: np.ndarray | None
    roles: dict[str, str | None]
    rows: np.ndarray | None = None
    has_direction: bool = True

    def row(self, index: int) -> int:
        return index + 1 if self.rows is None else int(self.rows[index])


def checked_weights(
    values: np.ndarray, error: Callable[[int, str], InputError], texts: np.ndarray | None = None
) -> np.ndarray:
    """`values` as float32, if each is finite and not negative. `texts` are how they are written."""
    if not (fine := (values >= 0) & (values <= LARGEST)).all():
        place = int(fine.argmin())
        text = f"{values[place]:g}" if texts is None else texts[place].strip()
        problem = "negative" if values[place] < 0 else "not a finite number"
        raise error(
            place,
            f"the weight {f'{quoted(text)} is {problem}' if text else 'is missing'}; give one "
            "of 0 or more, or ignore the weights with dataset.weight=false.",
        )
    return values.astype(np.float32)
