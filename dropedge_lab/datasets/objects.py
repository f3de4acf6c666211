"""Graphs from SciPy matrices and NetworkX graphs."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dropedge_lab.datasets.assembly.arrays import array_source, checked_matrix
from dropedge_lab.datasets.assembly.features import VECTOR, Feature
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import listed, quoted
from dropedge_lab.datasets.assembly.source import Preprocessing, assemble, trained_columns
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.columns import is_identifier, read_column
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, Graph, Split


def from_scipy(
    adjacency: Any,
    features: Any = None,
    labels: ArrayLike | None = None,
    *,
    ids: ArrayLike | None = None,
    split: Split | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str = "graph",
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Make a `Graph` from an adjacency matrix and arrays.

    adjacency:     N×N edge weights, sparse or dense. It is made symmetric, without self-loops.
    features:      N×F, sparse or dense, used as they are. Default: four statistics of the degrees.
    labels:        N numbers or names; None, NaN, "" or a negative number for a node to predict.
    ids:           a name for each node. Default: its number.
    split:         a `Split`. Default: a `random_split`.
    split_seed:    the seed of a random split.
    fractions:     the training, validation and test shares of a random split.
    name:          the graph's name in tables and messages.
    preprocessing: another graph's `preprocessing`, to predict with a model trained on it. The
                   features and classes are then encoded as there, and no split is made.

    >>> import numpy as np
    >>> import scipy.sparse as sp
    >>> import dropedge_lab as lab
    >>> chain = sp.eye_array(10, k=1)
    >>> lab.from_scipy(chain, features=np.eye(10), labels=["art"] * 5 + ["law"] * 5)
    Graph('graph', nodes=10, edges=9, features=10, classes=2, split='random')
    """
    matrix = adjacency if sp.issparse(adjacency) else np.asarray(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(f"The adjacency must be a square matrix of numbers; got {matrix.shape}.")
    entries, nodes = sp.coo_array(matrix), matrix.shape[0]
    source = array_source(
        name,
        nodes,
        entries.coords,
        weights=entries.data,
        features=features,
        labels=labels,
        ids=ids,
        masks=_masks(split, nodes),
    )
    return assemble(
        source, name, split_seed=split_seed, fractions=fractions, preprocessing=preprocessing
    )


def from_networkx(
    graph: Any,
    *,
    label: Hashable | None = None,
    features: Sequence[str] | None = None,
    weight: Hashable | None = "weight",
    split: Split | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Make a `Graph` from a NetworkX graph, with its nodes in the same order.

    graph:    any NetworkX graph. Its edges are made undirected.
    label:    the node attribute with the classes; a node without it is one to predict.
    features: node attributes, encoded as `load_csv` encodes columns. Default: all the others.
    weight:   the edge attribute with the weights, 1 where it is absent; None ignores them.
    split, split_seed, fractions, name, preprocessing: see `from_scipy`.

    >>> import networkx as nx
    >>> import dropedge_lab as lab
    >>> graph = lab.from_networkx(nx.karate_club_graph(), label="club")
    >>> graph.num_nodes, graph.class_names
    (34, ('Mr. Hi', 'Officer'))
    """
    if not (hasattr(graph, "nodes") and hasattr(graph, "edges")):
        raise InputError(f"from_networkx takes a NetworkX graph; got {type(graph).__name__}.")
    name, records = str(name or graph.name or "graph"), dict(graph.nodes(data=True))
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    features = [features] if isinstance(features, str) else features
    kinds: dict[str, str | None] = {}
    if preprocessing:
        kinds |= trained_columns(preprocessing)
    elif label is not None:
        others = [key for key in keys if isinstance(key, str) and key != label]
        kinds = dict.fromkeys(others if features is None else features)
    for key in [*kinds, *([] if preprocessing or label is None else [label])]:
        if key not in keys:
            raise InputError(
                f"No node has the attribute {key!r}; they have {listed(keys) or 'none'}."
            )
    if label in kinds:
        raise InputError(f"The label {label!r} cannot be a feature too; take it out of features.")

    number = {node: index for index, node in enumerate(records)}
    edges = list(graph.edges(data=True))
    source = array_source(
        name,
        len(number),
        [np.array([number[edge[end]] for edge in edges], np.int64) for end in (0, 1)],
        weights=None if weight is None else [edge[2].get(weight, 1) for edge in edges],
        labels=None if label is None else [record.get(label) for record in records.values()],
        ids=list(map(str, records)),
        masks=_masks(split, len(number)),
    )
    chosen = features is not None
    read = {key: _read_attribute(name, key, kind, records, chosen) for key, kind in kinds.items()}
    found = [each for each in read.values() if isinstance(each, Feature)]
    one_hot = sum(len(each.categories) for each in found)
    check_limit(name, "one-hot features", one_hot, "list fewer attributes in features")
    left_out = {key: each for key, each in read.items() if isinstance(each, str)}
    notes = [f"The attribute {key!r} was left out: {why}." for key, why in left_out.items()]
    source = replace(source, features=found, left_out=left_out, notes=notes)
    return assemble(
        source, name, split_seed=split_seed, fractions=fractions, preprocessing=preprocessing
    )


def _read_attribute(
    name: str, key: str, kind: str | None, records: dict[Any, Any], chosen: bool
) -> Feature | str:
    """One node attribute as a feature, or the reason why it is left out."""

    def error(place: int, message: str) -> InputError:
        message = message.replace("dataset.columns", "features").replace("column", "attribute")
        return InputError(f"{name}, node {quoted(list(records)[place])}: {message}")

    values = [record.get(key) for record in records.values()]
    shapes = [np.shape(value) for value in values]
    if shape := max(shapes):
        for place in (place for place, other in enumerate(shapes) if other != shape):
            raise error(place, f"column {key!r} must have shape {shape}, as in other nodes.")
        return Feature(key, VECTOR, checked_matrix(f"{name}: {key}", values, len(values)))
    cells = np.array(["" if value is None else str(value) for value in values], object)
    if not (chosen or kind) and is_identifier(key, cells):
        return "an identifier"
    return read_column(key, cells, error, kind=kind)


def _masks(split: Split | None, nodes: int) -> list[np.ndarray] | None:
    if split is None:
        return None
    if not isinstance(split, Split):
        raise InputError(f"split must be a Split(train, val, test), or None; got {split!r}.")
    parts = [getattr(split, part) for part in SPLIT_PARTS]
    if any(part.size and not 0 <= part[0] <= part[-1] < nodes for part in parts):
        raise InputError(f"The split names nodes outside 0…{nodes - 1}.")
    return [np.isin(np.arange(nodes), part) for part in parts]
