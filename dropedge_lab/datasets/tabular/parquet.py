"""Edge lists and node tables in Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dropedge_lab.datasets.assembly.limits import check_limit, too_large
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows, checked_weights
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.roles.ends import EdgeColumns, choose_ends, note_two_kinds
from dropedge_lab.datasets.tabular.sheet import ValueSheet
from dropedge_lab.errors import InputError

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

        places = [at for at in (columns.source, columns.target, columns.weight) if at is not None]
        wanted = [titles[header.find("an edge", header.title(at), or_number=True)] for at in places]
        source, target, *rest = pq.read_table(path, columns=wanted, partitioning=None).columns
        found, codes = _encoded(source, target)
        weights = None
        if rest:
            weights = checked_weights(rest[0].cast(pa.float64(), safe=False).to_numpy(), error)
    check_limit(path, "nodes", len(found))
    ends = codes.reshape(2, count).T
    edges = EdgeRows(str(path), found, ends, weights, columns.roles)
    note_two_kinds(edges, header, notes)
    return edges


def _encoded(*sides: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids as text, and each cell's index among them. A missing id is empty."""
    kind = sides[0].type
    is_number = pa.types.is_integer(kind) and all(side.type == kind for side in sides)
    kind = kind if is_number else pa.string()
    cells = pa.chunked_array([chunk.cast(kind) for side in sides for chunk in side.chunks], kind)
    # Grouping looks up many cells at once, and so is twice as quick as `dictionary_encode`.
    table = pa.table({"id": cells, "cell": np.arange(len(cells), dtype=np.int32)})
    groups = table.group_by("id").aggregate([("cell", "list")])
    members, codes = groups["cell_list"].combine_chunks(), np.empty(len(cells), np.int32)
    sizes = members.value_lengths().to_numpy()
    codes[members.flatten().to_numpy()] = np.repeat(np.arange(len(groups), dtype=np.int32), sizes)
    names = groups["id"].cast(pa.large_string()).fill_null("").to_pylist()
    return np.array([*map(str.strip, names)], object), codes


@contextmanager
def _opened(path: Path, rows_are: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            check_limit(path, rows_are, file.metadata.num_rows)
            yield file
    except MemoryError as error:
        raise too_large(path) from error
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet {rows_are}: {error}") from error
