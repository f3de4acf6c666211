"""Features in a file of their own: a .npy, a sparse .npz, or a JSON map to feature indices."""

import json
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.archive import read_sparse
from dropedge_lab.datasets.assembly.arrays import checked_matrix
from dropedge_lab.datasets.assembly.features import FILE, INDICES, Feature, Matrix
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import matched, quoted
from dropedge_lab.datasets.tabular.formats import suffix_of
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.text_file import open_text
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.graph import as_text

NAME = "dataset.features"
SUFFIXES = (".npy", ".npz", ".json")


def read_features(path: Path, nodes: NodeTable, ids: np.ndarray, order: str | None) -> Feature:
    """Read a feature file, with one row for each of `ids`."""
    if suffix_of(path) == ".json":
        return Feature(NAME, INDICES, _index_lists(path, nodes, ids.tolist()))
    matrix = _dense(path) if suffix_of(path) == ".npy" else read_sparse(path)
    matrix = checked_matrix(str(path), matrix, len(nodes.ids), gaps=nodes.names.fills)
    rows = rows_of_matrix(path, nodes, ids, order)
    if isinstance(matrix, np.ndarray):
        values = matrix[rows]
        if rows.min() < 0:
            values = np.where(rows[:, None] < 0, np.nan, values)
        return Feature(NAME, FILE, values)
    if rows.min() < 0:
        matrix = sp.vstack([matrix, sp.csr_array((1, matrix.shape[1]))], format="csr")
    return Feature(NAME, FILE, matrix[rows])


def rows_of_matrix(path: Path, nodes: NodeTable, ids: np.ndarray, order: str | None) -> np.ndarray:
    """The row of each of `ids` in a file with no ids, or −1. `order` is dataset.feature_rows."""
    numbered = (nodes.ids[nodes.order] == as_text(np.arange(len(nodes.ids)))).all()
    if order is None and numbered and (np.diff(nodes.order) != 1).any():
        raise InputError(
            f"The ids in {nodes.sheet.name} are 0…{len(nodes.ids) - 1} out of order, so row k of "
            f"{path} could be the table's row k or node k; set dataset.feature_rows=table or id."
        )
    order = check_choice("dataset.feature_rows", order or "table", ("table", "id"))
    if order == "id" and not numbered:
        raise InputError(f"dataset.feature_rows=id needs the ids 0…{len(nodes.ids) - 1}.")
    listed = nodes.id.text()
    return matched(ids.astype(object), listed if order == "table" else listed[nodes.order])


def _dense(path: Path) -> Matrix:
    try:
        # Mapped first, so that a header that overstates the size allocates nothing.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole .npy array of plain numbers, and pickles are never loaded; "
            "write it with numpy.save(path, numpy.asarray(features, 'float32'))."
        ) from error


def _index_lists(path: Path, nodes: NodeTable, ids: list[str]) -> sp.csr_array:
    given = _json_map(path)
    for place, node in enumerate(nodes.ids.tolist()):
        if node not in given:
            raise InputError(
                f"{path} has no features for node {quoted(node)} ({nodes.sheet.name}, "
                f"{nodes.sheet.columns[0].row(place)}); add it, with [] if it has none, or set "
                "dataset.id."
            )
    for node, indices in given.items():
        if not isinstance(indices, list) or not all(type(i) is int and i >= 0 for i in indices):
            raise InputError(
                f"{path}: node {quoted(node)} has {quoted(json.dumps(indices))}; write a list of "
                "feature indices, which are whole numbers from 0."
            )
    for node in sorted(given.keys() - set(ids))[:1]:
        raise InputError(
            f"{path}: node {quoted(node)} is not in {nodes.sheet.name}; add or remove it."
        )
    lists = [sorted({*given.get(node, ())}) for node in ids]
    width = 1 + max((indices[-1] for indices in lists if indices), default=0)
    if width <= 2 < min(map(len, given.values())):
        raise InputError(
            f"{path}: its lists look like rows of 0 and 1, not feature indices; list the places of "
            "the ones, or save the matrix as a .npy file."
        )
    check_limit(path, "features", width, "number them from 0")
    starts = np.cumsum([0, *map(len, lists)])
    columns = np.fromiter(chain.from_iterable(lists), np.int32, starts[-1])
    return sp.csr_array((np.ones(columns.size, np.float32), columns, starts), (len(ids), width))


def _json_map(path: Path) -> dict[str, Any]:
    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = {key.strip(): value for key, value in pairs}
        if len(result) < len(pairs):
            ((node, _),) = Counter(key.strip() for key, _ in pairs).most_common(1)
            raise InputError(f"{path} has node {quoted(node)} twice; keep one entry for each.")
        return result

    with open_text(path) as file:
        text = file.read()
    try:
        given = json.loads(text, object_pairs_hook=unrepeated)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(given, dict):
        raise InputError(
            f'{path} must map each node to its feature indices, as in {{"a": [0, 7]}}.'
        )
    return given
