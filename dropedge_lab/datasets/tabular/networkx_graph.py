"""A NetworkX graph's attributes as a node table, and its edges as arrays."""

import math
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from dropedge_lab.datasets.assembly.names import quoted, quoted_list
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.sheet import Sheet, as_written
from dropedge_lab.errors import InputError

WEIGHT = "weight"

Records = Mapping[Any, Mapping[Any, Any]]


def attribute_names(records: Iterable[Mapping[Any, Any]]) -> list[Any]:
    return list(dict.fromkeys(key for record in records for key in record))


def node_attributes(name: str, records: Records, keys: Iterable[str], dialect: Dialect) -> Sheet:
    """The nodes' attributes `keys`, as columns. `records` maps each node to its attributes."""
    nodes, titles = list(records), list(keys)
    columns = [_column([record.get(key) for record in records.values()]) for key in titles]
    return Sheet.of(name, titles, columns, dialect, lambda index: f"node {quoted(nodes[index])}")


def edge_attributes(name: str, graph: Any, dialect: Dialect) -> Sheet:
    edges = list(graph.edges(data=True))
    keys = [key for key in attribute_names(each for *_, each in edges) if isinstance(key, str)]
    # Gephi and NetworkX number the edges under these names.
    titles = [key for key in keys if key not in ("id", "key", "networkx_key")]
    columns = [_column([record.get(key) for *_, record in edges]) for key in titles]
    return Sheet.of(name, titles, columns, dialect, lambda index: f"edge {edges[index][:2]}")


def _column(values: list[Any]) -> pa.ChunkedArray:
    """Lists of numbers as they are, and anything else as a file would have it."""
    with suppress(ValueError, TypeError, RuntimeError):
        rows = [None if each is None else np.asarray(each, np.float64) for each in values]
        if {row.ndim for row in rows if row is not None} == {1}:
            return pa.chunked_array([rows], pa.list_(pa.float64()))
    # NaN is a gap among numbers, but a category among text.
    texts = ["nan" if isinstance(v, float) and math.isnan(v) else as_written(v) for v in values]
    return pa.chunked_array([texts], pa.string())


def edge_arrays(
    name: str, graph: Any, weight: Hashable | None
) -> tuple[np.ndarray, list[Any] | None]:
    """The E×2 ends, by the nodes' order, and the weights if any edge has the attribute `weight`."""
    number = {node: index for index, node in enumerate(graph.nodes)}
    edges = list(graph.edges(data=True))
    ends = np.array([(number[tail], number[head]) for tail, head, _ in edges], np.int64)
    keys = attribute_names(record for *_, record in edges)
    weights = None
    if weight in keys:
        weights = [record.get(weight, 1) for *_, record in edges]
    elif weight not in (None, WEIGHT) and edges:
        found = quoted_list(keys) or "none"
        raise InputError(f"{name}: no edge has the attribute {weight!r}; they have {found}.")
    return ends.reshape(-1, 2), weights
