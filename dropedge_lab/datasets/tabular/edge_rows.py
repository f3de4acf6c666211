"""Edges as any file gives them, before their ends are matched with the nodes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from dropedge_lab.datasets.assembly.features import DATE, LARGEST, NUMBER, Feature
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.datasets.tabular.column_types import ID, IGNORE, LEFT_OUT, infer_type
from dropedge_lab.datasets.tabular.column_values import read_values, type_setting
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.settings import typed_places
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError

_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """The edges of one file.

    names:    the ids that the file mentions, as text.
    ends:     E×2 indices into `names`.
    roles:    the columns that are the `source`, the `target` and the `weight`.
    row:      names the place of the edge at an index.
    columns:  the other columns that are numbers or dates.
    left_out: why each of the rest is not kept.
    has_direction: False if the file declares its edges undirected.
    """

    file: str
    names: np.ndarray
    ends: np.ndarray
    weights: np.ndarray | None
    roles: dict[str, str | None]
    row: Callable[[int], str] = lambda index: f"row {index + 1}"
    header: Header | None = None
    columns: Collection[Feature] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    has_direction: bool = True

    def error(self, name: int, message: str) -> InputError:
        """An error in the first row that has this one of `names`."""
        first = int((self.ends == name).any(1).argmax())
        return InputError(f"{self.file}, {self.row(first)}: {message}")


def edge_columns(
    sheet: Sheet, taken: Collection[int | None], types: Mapping[str, str]
) -> tuple[list[Feature], dict[str, str]]:
    """The columns that are numbers or dates, and why each other one is left out."""
    header, kept, left_out = sheet.header, [], {}
    given = typed_places(header, types)
    for place, cells in enumerate(sheet.columns):
        if place in taken or cells.dialect.first_version:
            continue
        title, step = header.title(place), len(cells) // _SAMPLE + 1
        sample = cells[np.arange(0, len(cells), step)]
        kind = given.get(place) or (infer_type(title, sample) if header.cells[place] else ID)
        if kind in (NUMBER, DATE):
            header.find("an edge's column", title)  # Its name must be its own.
            fix = f"correct it, or set {type_setting(title, IGNORE)}"
            kept.append(Feature(title, kind, read_values(title, cells, kind, fix)[:, 0]))
        else:
            left_out[title] = LEFT_OUT.get(kind, f"its type is {kind}, and not number or date")
    return kept, left_out


def checked_weights(
    values: np.ndarray, error: Callable[[int, str], InputError], texts: np.ndarray | None = None
) -> np.ndarray:
    """`values`, if each is finite and not negative. `texts` are how they are written."""
    if not (fine := (values >= 0) & (values <= LARGEST)).all():
        place = int(fine.argmin())
        text = f"{values[place]:g}".replace("nan", "") if texts is None else texts[place].strip()
        problem = "negative" if values[place] < 0 else "not a finite number"
        raise error(
            place,
            f"the weight {f'{quoted(text)} is {problem}' if text else 'is missing'}; give one "
            "of 0 or more, or ignore the weights with dataset.weight=false.",
        )
    return values
