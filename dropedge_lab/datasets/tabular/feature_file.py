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
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.text_file import open_text
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.graph import as_text

NAME = "dataset.features"


def read_features(path: Path, nodes: NodeTable, rows: str | None) -> Feature:
    """Read a feature file, with one row for each node in the order of the sorted ids."""
    name = path.name.lower()
    if name.endswith((".json", ".json.gz")):
        return Feature(NAME, INDICES, _index_lists(path, nodes))
    if not name.endswith((".npy", ".npz")):
        raise InputError(
            f"dataset.features must be a .npy, a sparse .npz or a .json file; got {path}. Features "
            "in text go in the node table."
        )
    matrix = _dense(path) if name.endswith(".npy") else read_sparse(path)
    matrix = checked_matrix(str(path), matrix, len(nodes.ids), gaps=nodes.names.fills)
    return Feature(NAME, FILE, matrix[nodes.order] if _follows_table(path, nodes, rows) else matrix)


def _follows_table(path: Path, nodes: NodeTable, rows: str | None) -> bool:
    """Whether the matrix's rows are in the node table's order, and not in the order of the ids."""
    numbered = (nodes.ids[nodes.order] == as_text(np.arange(len(nodes.ids)))).all()
    if rows is None and numbered and (np.diff(nodes.order) != 1).any():
        raise InputError(
            f"The ids in {nodes.sheet.name} are 0…{len(nodes.ids) - 1} out of order, so row k of "
            f"{path} could be the table's row k or node k; set dataset.feature_rows=table or id."
        )
    rows = check_choice("dataset.feature_rows", rows or "table", ("table", "id"))
    if rows == "id" and not numbered:
        raise InputError(f"dataset.feature_rows=id needs the ids 0…{len(nodes.ids) - 1}.")
    return rows == "table"


def _dense(path: Path) -> Matrix:
    try:
        # Mapped first, so that a header that overstates the size allocates nothing.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole .npy array of plain numbers, and pickles are never loaded; "
            "write it with numpy.save(path, numpy.asarray(features, 'float32'))."
        ) from error


def _index_lists(path: Path, nodes: NodeTable) -> sp.csr_array:
    given, ids = _json_map(path), nodes.ids[nodes.order].tolist()
    for place, node in zip(nodes.order, ids, strict=True):
        indices = given.get(node)
        if node not in given:
            raise InputError(
                f"{path} has no features for node {quoted(node)} ({nodes.sheet.name}, row "
                f"{nodes.sheet.rows[place]}); add it, with [] if it has none, or set dataset.id."
            )
        if not isinstance(indices, list) or not all(type(i) is int and i >= 0 for i in indices):
            raise InputError(
                f"{path}: node {quoted(node)} has {quoted(json.dumps(indices))}; write a list of "
                "feature indices, which are whole numbers from 0."
            )
    for node in sorted(given.keys() - set(ids))[:1]:
        raise InputError(
            f"{path}: node {quoted(node)} is not in {nodes.sheet.name}; add or remove it."
        )
    lists = [sorted({*given[node]}) for node in ids]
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
