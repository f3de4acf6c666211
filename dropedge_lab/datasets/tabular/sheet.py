"""A table's cells, column by column, whatever format they came in."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import distinct, quoted
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.numerals import read_numbers
from dropedge_lab.errors import InputError


@dataclass(frozen=True, eq=False)
class Cells:
    """One column: text, or the typed values of a Parquet file.

    rows:   each cell's row in the file, from 0; −1 if the file has none for it.
    locate: names one of those rows, for messages.
    """

    values: pa.ChunkedArray
    file: str
    rows: np.ndarray
    locate: Callable[[int], str]
    dialect: Dialect

    def __len__(self) -> int:
        return len(self.rows)

    def strings(self) -> pa.ChunkedArray:
        """The cells as they are written, since an id or a class is text even if it is a number."""
        return as_strings(self.values)

    def text(self) -> np.ndarray:
        return np.asarray(self.strings().to_numpy(), object)

    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Like `names.distinct`, with no Python object for each cell."""
        encoded = self.strings().combine_chunks().dictionary_encode()
        codes, texts = distinct(encoded.dictionary.to_numpy(zero_copy_only=False))
        return codes[encoded.indices.to_numpy()], texts

    def all_differ(self) -> bool:
        parts = (self[:100], self)  # The first few settle most columns.
        return all(len(each.strings().unique()) == len(each) for each in parts)

    def __getitem__(self, indices: slice | np.ndarray) -> "Cells":
        """The cells at these indices. The index −1 gives an empty one."""
        if isinstance(indices, slice):
            return replace(self, values=self.values[indices], rows=self.rows[indices])
        if len(indices) * 200 < len(self) and indices.min(initial=0) >= 0:
            # Arrow's `take` would first copy the whole column.
            chunks = [chunk for at in indices.tolist() for chunk in self.values[at : at + 1].chunks]
            values = pa.chunked_array(chunks, self.values.type)
        else:
            values = self.values.take(pa.array(indices, mask=indices < 0))
        return replace(self, values=values, rows=np.where(indices < 0, -1, self.rows[indices]))

    def row(self, index: int) -> str:
        return _row(self.locate, self.rows[index])

    def error(self, index: int, message: str) -> InputError:
        return InputError(f"{self.file}, {self.row(index)}: {message}")

    def column(self, title: str) -> Column:
        """As labels or times. It holds no cells, so that it may outlive the table."""
        start = f"{self.file}, column {quoted(title)}"
        rows, locate, dialect = self.rows, self.locate, self.dialect

        def parse(column: Column) -> np.ndarray:
            return read_numbers(
                column.values, dialect, lambda at, why: InputError(f"{column.origin_of(at)}: {why}")
            )

        return Column(*self.distinct(), lambda at: f"{start}, {_row(locate, rows[at])}", parse)


def _row(locate: Callable[[int], str], row: int) -> str:
    return "a node that it lacks" if row < 0 else locate(int(row))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of one length. `name` is the file or graph, for messages."""

    name: str
    header: Header
    columns: list[Cells]

    @classmethod
    def of(
        cls,
        name: str,
        titles: list[str] | None,
        columns: Sequence[pa.ChunkedArray],
        dialect: Dialect,
        locate: Callable[[int], str] = lambda row: f"row {row + 1}",
    ) -> "Sheet":
        """With no `titles`, the columns are numbered, and a header may be among the rows."""
        header = Header.of_numbers(len(columns), name) if titles is None else Header(titles, name)
        rows = np.arange(len(columns[0]) if columns else 0, dtype=np.int32)
        return cls(name, header, [Cells(each, name, rows, locate, dialect) for each in columns])

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, indices: slice | np.ndarray) -> "Sheet":
        return replace(self, columns=[cells[indices] for cells in self.columns])

    def without(self, indices: list[int] | np.ndarray) -> "Sheet":
        """Without these rows. Those at either end go with no copy."""
        is_kept = np.ones(len(self), bool)
        is_kept[indices] = False
        start, count = int(is_kept.argmax()), np.count_nonzero(is_kept)
        if is_kept[start : start + count].all():
            return self[start : start + count]
        return self[np.flatnonzero(is_kept)]

    def column(self, place: int) -> Column:
        return self.columns[place].column(self.header.title(place))

    def error(self, index: int, message: str) -> InputError:
        return self.columns[0].error(index, message)


def as_strings(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_string(values.type) or pa.types.is_integer(values.type)):
        values = pa.chunked_array([[*map(as_written, values.to_pylist())]], pa.string())
    return pc.utf8_trim_whitespace(values.cast(pa.string()).fill_null(""))


def as_written(value: Any) -> str:
    """A typed value as a CSV file would have it."""
    if isinstance(value, bytes):  # Hive and Impala store text so; other bytes are ids.
        with suppress(UnicodeDecodeError):
            if value.decode().isprintable():
                return value.decode()
        return value.hex()
    if isinstance(value, float) and (value != value or value.is_integer()):
        return f"{value:.0f}" if value == value else ""
    return "" if value is None else str(value.tolist() if getattr(value, "ndim", 0) else value)
