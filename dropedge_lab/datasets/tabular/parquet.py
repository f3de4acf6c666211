"""Edge lists and node tables in Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.edge_rows import EMPTY_END, EdgeRows, checked_weights
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.roles.ends import EdgeColumns, choose_ends, note_two_kinds
from dropedge_lab.datasets.tabular.sheet import ValueSheet
from dropedge_lab.errors import InputError, TooLargeError

_PANDAS_INDEX = "__index_level_"


def read_parquet_nodes(path: Path) -> ValueSheet:
    with _opened(path, "nodes") as file:
        frame = file.read().to_pandas()
    if frame.empty:
        raise InputError(f"{path} has no nodes.")
    index = frame.index
    # pandas' index comes first, as in its CSV files. One that only counts the rows is no column.
    is_count = index.names == [None] and index.equals(pd.RangeIndex(len(frame)))
    levels = [] if is_count else [index.get_level_values(at) for at in range(index.nlevels)]
    columns = [
        (str(level.name or ""), level.to_series()) for level in levels if level.name not in frame
    ]
    columns += [(str(name).strip(), values) for name, values in frame.items()]
    return ValueSheet(str(path), len(frame), columns)


def read_parquet_edges(path: Path, names: EdgeColumns, notes: Notes) -> EdgeRows:
    def error(index: int, message: str) -> InputError:
        return InputError(f"{path}, row {index + 1}: {message}")

    with _opened(path, "edges") as file:
        titles, count = file.schema_arrow.names, file.metadata.num_rows
        header = Header(["" if t.startswith(_PANDAS_INDEX) else t for t in titles], str(path))
        columns = choose_ends(header, names, notes)

        def column(place: int) -> pa.ChunkedArray:
            return file.read([titles[header.find("an edge", header.title(place), or_number=True)]])[
                0
            ]

        found, codes = _encoded(column(columns.source), column(columns.target))
        weights = None
        if columns.weight is not None:
            numbers = column(columns.weight).cast(pa.float64(), safe=False).to_numpy()
            weights = checked_weights(numbers, error)
    check_limit(path, "nodes", len(found))
    ends = codes.reshape(2, count).T
    if (empty := found == "").any():
        raise error(int(empty[ends].any(1).argmax()), EMPTY_END)
    edges = EdgeRows(str(path), found, ends, weights, columns.roles)
    note_two_kinds(edges, header, notes)
    return edges


def _encoded(*sides: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids as text, and each cell's index among them. A missing id is empty."""
    kind = sides[0].type
    if any(side.type != kind for side in sides) or pa.types.is_dictionary(kind):
        kind = pa.large_string()
    cells = pa.chunked_array([chunk for side in sides for chunk in side.cast(kind).chunks], kind)
    chunks = cells.dictionary_encode(null_encoding="encode").chunks
    if not chunks:
        return np.empty(0, object), np.empty(0, np.int32)
    names = chunks[-1].dictionary.cast(pa.large_string()).fill_null("").to_numpy(False)
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
    return np.array([*map(str.strip, names)], object), codes


@contextmanager
def _opened(path: Path, rows_are: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            check_limit(path, rows_are, file.metadata.num_rows)
            yield file
    except MemoryError as error:
        raise TooLargeError(f"{path} does not fit in memory; use a part of the graph.") from error
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet {rows_are}: {error}") from error
