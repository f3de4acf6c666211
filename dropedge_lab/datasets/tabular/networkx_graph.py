"""A NetworkX graph's attributes as a node table, and its edges as arrays."""

import math
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.names import quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.sheet import ValueSheet
from dropedge_lab.errors import InputError

WEIGHT = "weight"

Records = Mapping[Any, Mapping[Any, Any]]


def attribute_names(records: Iterable[Mapping[Any, Any]]) -> list[Any]:
    return list(dict.fromkeys(key for record in records for key in record))


class AttributeSheet(ValueSheet):
    """The nodes' attributes `keys`, as columns. `records` maps each node to its attributes."""

    def __init__(self, name: str, records: Records, keys: Iterable[str]) -> None:
        nodes = list(records)
        columns = [
            (key, pd.Series([_value(record.get(key)) for record in records.values()], dtype=object))
            for key in keys
        ]
        super().__init__(name, len(nodes), columns, lambda index: f"node {quoted(nodes[index])}")

    def error(self, index: int, message: str) -> InputError:
        return super().error(index, message.replace("column ", "attribute "))


def _value(value: Any) -> Any:
    """NaN is written out, as in a file: a gap among numbers, but a category among text."""
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def edge_arrays(
    name: str, graph: Any, weight: Hashable | None, notes: Notes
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
    elif weight and (others := [k for k in keys if isinstance(edges[0][2].get(k), Real)]):
        notes.append(
            f"{name}: left out the edges' {quoted_list(others)}; dataset.weight can name one."
        )
    return ends.reshape(-1, 2), weights
