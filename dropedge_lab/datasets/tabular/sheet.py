"""A node table's cells, column by column, whatever format they came in."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import distinct, plain, quoted
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.numerals import digit_pattern, plain_numbers, read_numbers
from dropedge_lab.datasets.tabular.text_file import Dialect, TextFile
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import Origin


class Sheet:
    """Columns of one length.

    name:    the file or graph, for messages.
    columns: each is text, floats, or N×k floats. An empty cell is "" or NaN.
    rows:    the number of each row in the file.
    table:   the text file, if it is one; its dialect says how numbers are written.
    """

    name: str
    header: Header
    columns: list[np.ndarray]
    rows: np.ndarray
    table: TextFile | None = None
    notes: Sequence[str] = ()

    def text(self, place: int) -> np.ndarray:
        """A column as it is written, since an id or a class is text even if it is a number."""
        cells = self.columns[place]
        return cells if cells.dtype == object else self._as_text(place)

    def locator(self) -> Origin:
        """Names the row at an index. It holds no cells, so it may outlive the sheet."""
        rows = self.rows
        return lambda index: f"row {rows[index]}"

    def error(self, index: int, message: str) -> InputError:
        return InputError(f"{self.name}, {self.locator()(index)}: {message}")

    def column(self, place: int) -> Column:
        """A column of labels or times."""
        start = f"{self.name}, column {quoted(self.header.title(place))}"
        row, table = self.locator(), self.table

        def parse(column: Column) -> np.ndarray:
            return read_numbers(
                column.values, table, lambda at, why: InputError(f"{column.origin_of(at)}: {why}")
            )

        return Column(*distinct(self.text(place)), lambda index: f"{start}, {row(index)}", parse)

    def drop_remarks(self, ends: np.ndarray) -> list[int]:
        """Drop rows of units and footers, and return their numbers.

        They are among the first or last two, look like no other row, and hold no id in `ends`.
        """
        if not self.table or len(self.rows) < 8 or any(c.dtype != object for c in self.columns):
            return []  # Such a row has no number, so it makes every column text.
        forms = [
            {digit_pattern(cell.strip()) for cell in cells[2:-2][:100] if not is_blank(cell)}
            for cells in self.columns
        ]

        def is_remark(index: int) -> bool:
            row = [cells[index].strip() for cells in self.columns]
            is_like = any(digit_pattern(c) in {"0", *f} for c, f in zip(row, forms, strict=True))
            return not (is_like or np.isin(row, ends).any())

        odd = [*takewhile(is_remark, (0, 1)), *takewhile(is_remark, (-1, -2))]
        if not odd or {"0"} not in forms[1:]:
            return []
        numbers, self.rows = sorted(self.rows[odd].tolist()), np.delete(self.rows, odd)
        self.columns = [np.delete(cells, odd) for cells in self.columns]
        return numbers

    def _as_text(self, place: int) -> np.ndarray:
        raise NotImplementedError


class SomeRows(Sheet):
    """The rows of another sheet at these indices."""

    def __init__(self, whole: Sheet, indices: np.ndarray) -> None:
        self.name, self.header, self.table = whole.name, whole.header, whole.table
        self.columns, self.rows = [cells[indices] for cells in whole.columns], whole.rows[indices]
        self._whole, self._indices = whole, indices

    def error(self, index: int, message: str) -> InputError:
        return self._whole.error(self._indices[index], message)

    def _as_text(self, place: int) -> np.ndarray:
        return np.asarray(self._whole.text(place)[self._indices])


class TextSheet(Sheet):
    """A delimited file.

    known: names that its header may have, to tell it from a title.
    text:  columns that will be wanted as text. Any other costs a second pass if it is.
    """

    table: TextFile

    def __init__(
        self,
        path: Path,
        dialect: Dialect,
        has_header: bool,
        known: Collection[str],
        text: Collection[str],
    ) -> None:
        # A column's number is no sign of the header, since a node may have it as a value.
        names = {plain(name) for name in known if has_header and not name.isdecimal()} - {""}
        self.name = str(path)
        self.table = table = TextFile(
            path, dialect, lambda row: len(names & {*map(plain, row.cells)})
        )
        if has_header:
            table.check_header_is_whole()
            first = table.header or next(filter(table.spans, table.rows))
            hint = (
                " or, if they are split wrongly, set dataset.separator. If that row is a node, "
                "set dataset.nodes_header=false"
            )
            self.header = Header(table.titles(first), f"{path}, row {first.number}", hint=hint)
        else:
            # A title has one cell, or fewer fields. A node may end in empty cells.
            least = 1 + (table.width > 2)
            body = [r for r in table.rows if len(r.cells) >= least and r.fields >= table.width]
            first = body[0]
            self.header = Header.of_numbers(max(len(row.cells) for row in body), self.name)
        if above := [row.number for row in table.rows if row.number < first.number]:
            self.notes = [f"{path.name}: rows above row {first.number} were taken as a title."]
        self._after = first.number if has_header else max(above, default=0)
        table.check_length("nodes")
        wanted = {0, *(place for name in text for place in self.header.matching(name))}
        self.rows, read = self._read(wanted, {*range(len(self.header.cells))} - wanted)
        self.columns = list(read.values())

    def _as_text(self, place: int) -> np.ndarray:
        return self._read({place}, set())[1][place]

    def _read(self, text: set[int], rest: set[int]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Read the row numbers, and the cells of each column.

        text: the columns to keep as text.
        rest: those to keep as floats, in an eighth of the memory, if they hold only plain numbers.
        """
        table, rows, late = self.table, [], set()
        parts: dict[int, list[np.ndarray]] = {place: [] for place in text | rest}
        numeric = set(rest)
        for numbers, cells in table.blocks(self._after, len(self.header.cells)):
            for place, kept in parts.items():
                values = plain_numbers(table, cells[:, place]) if place in numeric else None
                if values is None and place in numeric:
                    numeric.remove(place)
                    late |= {place} if kept else set()
                kept.append(cells[:, place].copy() if values is None else values)
            rows.append(numbers)
        if not rows:
            raise self.header.error("there are no nodes below this header.")
        if late:  # A column that began with numbers is text after all, so read it again as text.
            parts.clear()
            return self._read(text | (rest - numeric), numeric)
        check_limit(self.name, "nodes", sum(map(len, rows)))
        return np.concatenate(rows), {key: np.concatenate(parts.pop(key)) for key in sorted(parts)}


class ValueSheet(Sheet):
    """Typed columns: those of a Parquet file, or the attributes of a graph's nodes.

    where: names the node in a row, for messages.
    """

    def __init__(
        self,
        name: str,
        size: int,
        columns: Sequence[tuple[str, pd.Series]],
        where: Callable[[int], str] = lambda index: f"row {index + 1}",
    ) -> None:
        self.name, self.rows, self._where = name, np.arange(1, size + 1), where
        self.header = Header([title for title, _ in columns], name)
        self._values = [values for _, values in columns]
        self.columns = [_cells(values) for values in self._values]

    def locator(self) -> Origin:
        return self._where

    def _as_text(self, place: int) -> np.ndarray:
        values = self._values[place]
        # pandas holds whole numbers as floats once one of them is missing.
        return _texts(values.convert_dtypes() if values.dtype.kind == "f" else values)


def _cells(values: pd.Series) -> np.ndarray:
    if values.dtype.kind in "iuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    if isinstance(values.dtype, pd.StringDtype):
        return values.to_numpy(object, na_value="")
    present = values.notna().to_numpy()
    if values.dtype == object and present.any() and _is_list(values.iloc[present.argmax()]):
        with suppress(ValueError, TypeError):  # Lists of text, or of several lengths, become text.
            vectors = np.stack(values[present].tolist())
            if vectors.ndim == 2 and vectors.size and vectors.dtype.kind in "biuf":
                cells = np.full((len(values), vectors.shape[1]), np.nan)
                cells[present] = vectors
                return cells
    return _texts(values)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))


def _texts(values: pd.Series) -> np.ndarray:
    def text(value: Any) -> str:
        if isinstance(value, bytes):  # Hive and Impala store text so.
            return value.decode(errors="backslashreplace")
        return str(value.tolist() if isinstance(value, np.ndarray) else value)

    cells = values.astype(object).to_numpy(na_value="").tolist()
    return np.array([*map(text if values.dtype == object else str, cells)], object)
