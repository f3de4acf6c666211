"""An adjacency matrix in a Matrix Market file."""

import zlib
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.limits import check_limit, too_large
from dropedge_lab.datasets.assembly.names import matched
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows, checked_weights
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.settings import EdgeColumns, is_off
from dropedge_lab.errors import InputError


def read_matrix_market(
    path: Path, names: EdgeColumns, nodes: IdChoice | None, notes: list[str]
) -> EdgeRows:
    try:
        size, columns, entries, _, field, symmetry = scipy.io.mminfo(path)
        check_limit(path, "nodes", size)
        check_limit(path, "edges", entries)
        if size != columns or field == "complex":
            raise InputError(
                f"{path} is a {field} {size:,}×{columns:,} matrix; an adjacency is square and real."
            )
        matrix = sp.coo_array(scipy.io.mmread(path, spmatrix=False))
    except InputError:
        raise
    except MemoryError as error:
        raise too_large(path) from error
    except (ValueError, OverflowError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} as Matrix Market: {error}") from error
    # SciPy mirrors a symmetric file's entries, which would count as reversed edges.
    stored = slice(None) if symmetry == "general" else matrix.row >= matrix.col
    ends = np.column_stack(matrix.coords)[stored]
    weights = None
    if field != "pattern" and not is_off(names.weight):
        weights = checked_weights(
            matrix.data[stored].astype(np.float64),
            lambda at, text: InputError(f"{path}, entry {(ends[at] + 1).tolist()}: {text}"),
        )
    roles = {"source": "row", "target": "column", "weight": None if weights is None else "value"}
    ids = _ids(path, size, nodes, notes)
    return EdgeRows(str(path), ids, ends, weights, roles, has_direction=symmetry == "general")


def _ids(path: Path, size: int, nodes: IdChoice | None, notes: list[str]) -> np.ndarray:
    """The id of each row of the matrix: its number in the file, unless the table has others."""
    numbers = np.arange(size + 1).astype(str).astype(object)
    ids = np.array(nodes.text() if nodes else [], object)
    places = matched(ids, numbers)
    if len(ids) and places.min() == 0 and places.max() < size:
        notes.append(f"{path} counts from 1 and the node table from 0, so row 1 is node 0.")
        return numbers[:-1]
    if len(ids) != size or places.min() >= 1:
        return numbers[1:]
    notes.append(f"{path}: its rows were taken to be in the order of the node table.")
    return ids
