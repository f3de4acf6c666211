"""Which column of a node table holds the ids that the edges use."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.names import as_number, matched, plain, quoted
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import UNLABELLED

ID_NAMES = ("id", "node_id", "node")
# Values of dataset.id for a table with no id column, and the number of its first row.
_ROW_NUMBERS = {"row": 0, "row1": 1}
_INDEX = re.compile(r"|index|unnamed\d*|level0")
_SAMPLE = 20_000
# How far one `_agreement` must exceed another. Chance does that about once in a hundred.
_CLEAR = 7

# A column's index, or a key of _ROW_NUMBERS.
Key = int | str


def is_named_like_an_id(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=I[dD])", " ", name).lower()
    return bool(re.search(r"(^|[\W_])(id|idx|index)$|^unnamed|^(user|node)id$|^#?$", words))


class IdChoice:
    """The id column, which is `key`. Unless the user gave it, `settle` tests it on the edges.

    given: dataset.id.
    saved: the id column that a model was trained with.
    taken: the columns that have another role.
    """

    def __init__(
        self, sheet: Sheet, given: str | None, saved: str | None, taken: Collection[int]
    ) -> None:
        self._sheet, header = sheet, sheet.header
        if given is None and saved and (saved in _ROW_NUMBERS or header.matching(saved)):
            given = saved
        name = given or next((name for name in ID_NAMES if header.matching(name)), None)
        self._is_given, self._is_named = given is not None, name is not None
        self.key: Key = 0
        if name and not header.matching(name) and plain(name).replace("number", "") in _ROW_NUMBERS:
            self.key = plain(name).replace("number", "")
        elif name:
            self.key = header.find("dataset.id", name, or_number=True)
        others = [at for at in range(len(header.cells)) if at not in taken]
        keys = dict.fromkeys([self.key, *others, *_ROW_NUMBERS])
        self._ids = {key: ids for key in keys if (ids := self._as_ids(key)) is not None}

    @property
    def title(self) -> str:
        return self._title(self.key)

    def text(self) -> np.ndarray:
        """The ids, in the order of the rows."""
        if isinstance(self.key, int):
            return self._sheet.text(self.key)
        return self._ids[self.key].to_numpy().astype(str).astype(object)

    def rows(self, names: np.ndarray) -> np.ndarray:
        """The row of each id, or −1. No id may be in two rows."""
        ids = self._ids[self.key]
        return matched(names, ids if ids.dtype == object else [*map(str.strip, self.text())])

    def known(self, cells: Iterable[str]) -> set[str]:
        """Those of an edge list's cells that are ids, by the column that has most of them."""
        names = np.array([*{*cells}], object)
        held = [
            self._rows(key, names) >= 0 for key in ([self.key] if self._is_given else self._ids)
        ]
        return {*names[held[0] if held[0].any() else max(held, key=np.sum)]}

    def advice(self, names: np.ndarray) -> str:
        """The settings that would make ids of all these names, or an empty string."""
        keys = [key for key in self._ids if key != self.key and self._rows(key, names).min() >= 0]
        if self._is_named and not (np.diff([*map(as_number, self.text())]) == 1).all():
            # The table's ids are not consecutive, so row numbers would shuffle the nodes.
            keys = [key for key in keys if isinstance(key, int)]
        return f"set {self._options(keys)}" if keys else ""

    def is_off_by_one(self, names: np.ndarray) -> bool:
        """Whether the ids count from 0 or 1, and these names do so from the other."""
        ids, ends = (np.array([*map(as_number, each)]) for each in (self.text(), names))
        return {ids.min(), ends.min()} == {0, 1} and np.ptp(ends) <= np.ptp(ids)

    def settle(self, edges: EdgeRows, labels: np.ndarray, notes: Notes) -> None:
        """Keep the column, move to the only one that holds the edges' ends, or refuse."""
        if self._is_given or not len(edges.ends):
            return
        used, ends = np.unique(edges.ends[:: len(edges.ends) // _SAMPLE + 1], return_inverse=True)
        readings = self._readings(edges.names[used])
        if not readings:
            return
        first, best = self.key, next(iter(readings))
        if isinstance(best, str) and len(self._sheet.columns) > 1:
            return  # Row numbers fit any table, so the user must ask for them.
        self.key = best
        if len(readings) == 1:
            return
        pairs = np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        fits = {
            key: _agreement(np.append(labels, UNLABELLED)[rows][pairs])
            for key, rows in readings.items()
        }
        own, rival = fits.pop(best), max(fits, key=fits.__getitem__)
        opposed, supported = fits[rival] > own + _CLEAR, own > fits[rival] + _CLEAR
        has_rival_column = any(isinstance(key, int) for key in fits)
        is_stated = self._is_named or (
            isinstance(best, int) and is_named_like_an_id(self._sheet.header.cells[best])
        )
        is_weak = isinstance(best, str) or (
            has_rival_column and (best != first or self._is_index(best))
        )
        evidence = f" (neighbours' classes suggest {self._title(rival)})" if opposed else ""
        options = f"set {self._options(readings)}{evidence}."
        if (opposed and (isinstance(rival, int) or not is_stated)) or (is_weak and not supported):
            raise InputError(
                f"{self._sheet.name}: the edges' ids fit it in several ways; {options}"
            )
        if opposed or is_weak or not (supported or (is_stated and not has_rival_column)):
            notes.warn(
                f"{self._sheet.name}: column {quoted(self.title)} was taken as the id, but the "
                f"edges' ids fit the table in several ways; {options}"
            )

    def _readings(self, names: np.ndarray) -> dict[Key, np.ndarray]:
        """The different ways to give most names a row, the likeliest first."""
        rows = {key: self._rows(key, names) for key in self._ids}
        shares = {key: np.mean(each >= 0) for key, each in rows.items()}
        most = max(shares.values())
        if shares[self.key] < most and (self._is_named or most < 1):
            return {}
        if shares[self.key] == most and len(self._ids[self.key]) < len(self._sheet.rows):
            return {}  # It repeats an id, which is reported by its row.
        readings: dict[Key, np.ndarray] = {}
        for key in (key for key in rows if shares[key] == most > 0.5):
            same = next((k for k, each in readings.items() if (each == rows[key]).all()), None)
            if same is None:
                readings[key] = rows[key]
            elif isinstance(key, int) and self._is_index(same) and not self._is_named:
                readings = {key if k == same else k: each for k, each in readings.items()}
        return readings

    def _as_ids(self, key: Key) -> pd.Index | None:
        """A column's distinct values, if they could be ids or it is the column at hand."""
        sheet = self._sheet
        if isinstance(key, str):
            # In a single column, an empty row is a node with no label, and still counts.
            rows = sheet.rows if len(sheet.columns) == 1 else np.arange(len(sheet.rows))
            return pd.Index(rows - rows[0] + _ROW_NUMBERS[key])
        cells = sheet.columns[key]
        if key != self.key and (cells.ndim > 1 or len({*cells[:100].tolist()}) < len(cells[:100])):
            return None
        if key == self.key or cells.dtype == object:
            ids = pd.Index([*map(str.strip, sheet.text(key))], dtype=object)
        elif (cells == cells.round()).all():
            ids = pd.Index(cells)
        else:
            return None
        return ids if ids.is_unique else ids.unique() if key == self.key else None

    def _rows(self, key: Key, names: np.ndarray) -> np.ndarray:
        """The row of each name under this reading, or −1."""
        ids = self._ids[key]
        if ids.dtype == object:
            return matched(names, ids)
        return ids.get_indexer(np.array([*map(as_number, names)], np.float64))

    def _is_index(self, key: Key) -> bool:
        """Whether pandas or R may have added the column on its own."""
        return isinstance(key, int) and bool(_INDEX.fullmatch(plain(self._sheet.header.cells[key])))

    def _title(self, key: Key) -> str:
        return key if isinstance(key, str) else self._sheet.header.title(key)

    def _options(self, keys: Iterable[Key]) -> str:
        def option(key: Key) -> str:
            if isinstance(key, str):
                return f"dataset.id={key} for the row number, from {_ROW_NUMBERS[key]}"
            unnamed = "" if self._sheet.header.cells[key] else " for the column with no name"
            return f"dataset.id={self._title(key)}{unnamed}"

        return " or ".join(map(option, keys))


def _agreement(classes: np.ndarray) -> float:
    """How far from chance the share of edges within a class is, as a squared z-score.

    classes: E×2, those of each edge's ends. Wrong ids shuffle them, and leave only chance.
    """
    classes = classes[(classes != UNLABELLED).all(1)]
    chance = np.square(np.bincount(classes.ravel()) / max(classes.size, 1)).sum()
    if not 0 < chance < 1:
        return 0
    within = np.mean(classes[:, 0] == classes[:, 1])
    return float(len(classes) * (within - chance) ** 2 / (chance * (1 - chance)))
