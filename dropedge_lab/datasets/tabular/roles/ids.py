"""Which column of a node table holds the ids that the edges use."""

import re
import shlex
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.names import as_number, matched, plain
from dropedge_lab.datasets.tabular.column_types import is_named_like_an_id
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError

ID_NAMES = ("id", "node_id", "node")
# Values of dataset.id for a table with no id column, and the number of its first row.
_ROW_NUMBERS = {"row": 0, "row1": 1}
_INDEX = re.compile(r"|index|unnamed\d*|level0")
_NEO4J_ID = re.compile(r".*:ID(\(.*\))?")

# A column's index, or a key of _ROW_NUMBERS.
Key = int | str


class IdChoice:
    """The id column, which is `key`. Unless the user gave it, `settle` tests it on the edges.

    given: dataset.id.
    saved: the id column that a model was trained with.
    taken: the columns that have another role.
    """

    def __init__(
        self, sheet: Sheet, given: str | None, saved: str | None, taken: Collection[int]
    ) -> None:
        self._sheet, self._taken, header = sheet, taken, sheet.header
        self._indexes: dict[Key, pd.Index] = {}
        if given is None and saved and (saved in _ROW_NUMBERS or header.matching(saved)):
            given = saved
        usual = [*filter(_NEO4J_ID.fullmatch, header.cells), *filter(header.matching, ID_NAMES)]
        name = given or next(iter(usual), None)
        self._is_given, self._is_named = given is not None, name is not None
        self.key: Key = 0
        if name and not header.matching(name) and plain(name).replace("number", "") in _ROW_NUMBERS:
            self.key = plain(name).replace("number", "")
        elif name:
            self.key = header.find("dataset.id", name, or_number=True)

    @property
    def title(self) -> str:
        return self.key if isinstance(self.key, str) else self._sheet.header.title(self.key)

    def text(self) -> np.ndarray:
        """The ids, in the order of the rows."""
        return np.asarray(self.index(self.key))

    def index(self, key: Key) -> pd.Index:
        if key not in self._indexes:
            if isinstance(key, int):
                ids = self._sheet.columns[key].text()
            else:
                ids = (np.arange(len(self._sheet)) + _ROW_NUMBERS[key]).astype(str)
            self._indexes[key] = pd.Index(ids, dtype=object)
        return self._indexes[key]

    def known(self, cells: Iterable[str]) -> set[str]:
        """Those of an edge list's cells that are ids, by the column that has most of them."""
        names = np.array([*{*cells}], object)
        held = self._rows(self.key, names) >= 0
        if not (held.any() or self._is_given):
            held = max([held, *(self._rows(key, names) >= 0 for key in self._others())], key=np.sum)
        return {*names[held]}

    def advice(self, names: np.ndarray) -> str:
        """The settings that would make ids of all these names, or an empty string."""
        keys = self._others()
        # Unless the table's own ids are consecutive, row numbers would shuffle the nodes.
        if not self._is_named or (np.diff([*map(as_number, self.text())]) == 1).all():
            keys += [key for key in _ROW_NUMBERS if key != self.key]
        keys = [key for key in keys if self._rows(key, names).min(initial=0) >= 0]
        return f"set {self._options(keys)}" if keys else ""

    def is_off_by_one(self, names: np.ndarray) -> bool:
        """Whether the ids count from 0 or 1, and these names do so from the other."""
        ids, ends = (np.array([*map(as_number, each)]) for each in (self.text(), names))
        return {ids.min(), ends.min()} == {0, 1} and np.ptp(ends) <= np.ptp(ids) == len(ids) - 1

    def settle(self, names: np.ndarray) -> None:
        """Keep the column, move to the only one that holds the edges' ends, or refuse."""
        if self._is_given or not len(names):
            return
        # Its name outranks a column that only happens to hold the same numbers.
        is_stated = self._is_like_an_id(self.key) and not self._is_index(self.key)
        keys = [self.key, *self._others(like_ids=self._is_named or is_stated)]
        if len(self._sheet.columns) == 1 and self._taken:
            keys = [*_ROW_NUMBERS]
        elif self._is_named:
            keys = [key for key in keys if not self._is_index(key)]
        elif not (is_stated or self._sheet.header.numbered):
            keys += _ROW_NUMBERS
        if len(keys) < 2:
            return
        rows = {key: self._rows(key, names) for key in keys}
        shares = {key: np.mean(each >= 0) for key, each in rows.items()}
        most = max(shares.values())
        if most <= 0.5 or (shares[keys[0]] < most and (self._is_named or most < 1)):
            return  # The first edge that fits no node is reported, with advice.
        best = [key for key in keys if shares[key] == most]
        best.sort(key=lambda key: (isinstance(key, str), self._is_index(key)))
        if isinstance(best[0], str) and isinstance(keys[0], int):
            return  # Row numbers fit any table, so the user must ask for them.
        if self._is_like_an_id(best[0]):
            best = [key for key in best if isinstance(key, int)]
        if any((rows[key] != rows[best[0]]).any() for key in best):
            raise InputError(
                f"{self._sheet.name}: the edges' ids fit it in several ways; set "
                f"{self._options(best)}."
            )
        self.key = best[0]

    def _others(self, *, like_ids: bool = False) -> list[Key]:
        """The other columns that could be ids: no value is in two rows, and none is a fraction."""
        return [
            place
            for place, cells in enumerate(self._sheet.columns)
            if place != self.key
            and place not in self._taken
            and (not like_ids or self._is_like_an_id(place))
            and not any(as_number(text) % 1 > 0 or len(text) > 200 for text in cells[:5].text())
            and cells.all_differ()
        ]

    def _rows(self, key: Key, names: np.ndarray) -> np.ndarray:
        """The row of each name under this reading, or −1."""
        ids = self.index(key)
        return matched(names, ids if ids.is_unique else ids.unique())

    def _is_like_an_id(self, key: Key) -> bool:
        title = key if isinstance(key, str) else self._sheet.header.cells[key]
        return is_named_like_an_id(title) or plain(title) == "node"

    def _is_index(self, key: Key) -> bool:
        """Whether pandas or R may have added the column on its own."""
        return isinstance(key, int) and bool(_INDEX.fullmatch(plain(self._sheet.header.cells[key])))

    def _options(self, keys: Iterable[Key]) -> str:
        def option(key: Key) -> str:
            if isinstance(key, str):
                return f"dataset.id={key} for the row number, from {_ROW_NUMBERS[key]}"
            unnamed = "" if self._sheet.header.cells[key] else " for the column with no name"
            return shlex.quote(f"dataset.id={self._sheet.header.title(key)}") + unnamed

        return " or ".join(map(option, keys))
