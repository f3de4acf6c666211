"""Graphs from SciPy matrices and NetworkX graphs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array
from dropedge_lab.datasets.assembly.arrays import array_source
from dropedge_lab.datasets.assembly.features import DATE
from dropedge_lab.datasets.assembly.names import Names, quoted_list
from dropedge_lab.datasets.assembly.source import Preprocessing, assemble
from dropedge_lab.datasets.assembly.tasks import settled
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.contents import read_contents
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.edge_rows import edge_columns
from dropedge_lab.datasets.tabular.header import as_name
from dropedge_lab.datasets.tabular.networkx_graph import (
    attribute_names,
    edge_arrays,
    edge_attributes,
    node_attributes,
)
from dropedge_lab.datasets.tabular.settings import (
    NodeColumns,
    check_types_name_columns,
    is_first_version,
)
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, Graph, Split
from dropedge_lab.tasks.task import UNLABELLED


def from_scipy(
    adjacency: Any,
    features: Any = None,
    labels: ArrayLike | None = None,
    *,
    ids: ArrayLike | None = None,
    unlabelled: Names = None,
    task: str | None = None,
    directed: bool = False,
    time: ArrayLike | None = None,
    split: Split | str | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str = "graph",
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Make a `Graph` from an adjacency matrix and arrays.

    adjacency:     N×N edge weights, sparse or dense. Self-loops are removed.
    features:      N×F, sparse or dense, used as they are. Default: four statistics of the degrees.
    labels:        N classes, numbers or lists of names, or N×L of 0 and 1. None, NaN, "" or a
                   negative class marks a node to predict.
    ids:           a name for each node. Default: its number.
    unlabelled:    other labels, such as `unknown`, that mark a node to predict.
    task:          `classes`, `multilabel` or `regression`. Default: what the labels make plain.
    directed:      whether to keep entry [s, t] as an arc from s to t, and not make it symmetric.
    time:          N numbers or dates.
    split:         a `Split`, `random` or `time`. Default: by `time` if given, else at random.
    split_seed:    the seed of a random split.
    fractions:     the training, validation and test shares of a split at random or by time.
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
    matrix = adjacency if sp.issparse(adjacency) else as_array("The adjacency", adjacency)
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
        times=time,
    )
    return assemble(
        source,
        name,
        task=task,
        directed=directed,
        split="given" if isinstance(split, Split) else split,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )


def from_networkx(
    graph: Any,
    *,
    label: Hashable | None = None,
    features: Sequence[str] | None = None,
    types: Mapping[str, str] | None = None,
    weight: Hashable | None = "weight",
    unlabelled: Names = None,
    missing: str = "fill",
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: Split | str | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Make a `Graph` from a NetworkX graph, with its nodes in the same order.

    graph:    any NetworkX graph.
    label:    the node attribute with the labels; a node without it is one to predict.
    features: node attributes, encoded as `load_csv` encodes columns. Default: all the others.
    weight:   the edge attribute with the weights, 1 where it is absent; None ignores them.
    time:     the node attribute with the times.
    split:    a `Split`, `random` or `time`. Default: by `time`, the attributes' own, or at random.
    types, missing: see `load_csv`.
    unlabelled, task, directed, split_seed, fractions, name, preprocessing: see `from_scipy`.

    >>> import networkx as nx
    >>> import dropedge_lab as lab
    >>> graph = lab.from_networkx(nx.karate_club_graph(), label="club")
    >>> graph.num_nodes, graph.class_names
    (34, ('Mr. Hi', 'Officer'))
    """
    if not (hasattr(graph, "nodes") and hasattr(graph, "edges")):
        raise InputError(f"from_networkx takes a NetworkX graph; got {type(graph).__name__}.")
    name, records = str(name or graph.name or "graph"), dict(graph.nodes(data=True))
    keys = attribute_names(records.values())
    features = [features] if isinstance(features, str) else features
    names = NodeColumns(features=features).for_split(split, time, fractions)
    names = names.checked(types, missing, preprocessing)
    wanted = names.trained if preprocessing else [] if label is None else [*(features or ()), label]
    for key in wanted or ():
        if key not in keys:
            raise InputError(
                f"No node has the attribute {key!r}; they have {quoted_list(keys) or 'none'}."
            )
    if label in (features or ()):
        raise InputError(f"The label {label!r} cannot be a feature too; take it out of features.")

    notes, dialect = list[str](), Dialect(None, ".", None, is_first_version(preprocessing))
    ends, weights = edge_arrays(name, graph, weight)
    roles = {"label": as_name(label), "weight": None if weights is None else as_name(weight)}
    source = array_source(
        name,
        len(records),
        list(ends.T),
        weights=weights,
        labels=None if label is None else [record.get(label) for record in records.values()],
        ids=list(map(str, records)),
        masks=_masks(split, len(records)),
        notes=notes,
        roles=roles,
    )
    listed = edge_attributes(name, graph, dialect)
    kept, left_out = edge_columns(listed, listed.header.matching(str(weight)), names.types)
    if kept:
        values = {} if weights is None else {str(weight): np.array(weights, np.float64)}
        values |= {each.name: np.asarray(each.values) for each in kept}
        dates = frozenset(each.name for each in kept if each.kind == DATE)
        table = EdgeTable(ends[:, 0], ends[:, 1], values, dates)
        source = replace(source, edge_table=table, edge_left_out=left_out)
    if preprocessing or label is not None:
        others = [key for key in keys if isinstance(key, str) and key != label]
        labels = np.full(len(records), UNLABELLED)
        if source.labels and not preprocessing:
            labels = settled(source.labels, task, unlabelled, []).codes
        sheet = node_attributes(name, records, others, dialect)
        if not preprocessing:
            check_types_name_columns(names.types, [sheet.header, listed.header])
        read = read_contents(sheet, names, (), labels, notes)
        notes += (
            f"The attribute {key!r} was left out: {why}." for key, why in read.left_out.items()
        )
        source = replace(
            source,
            features=read.features,
            masks=source.masks if isinstance(split, Split) else read.masks,
            left_out=read.left_out,
            roles=roles | {"split": read.split, "time": read.time},
            times=read.times,
        )
    return assemble(
        replace(source, has_direction=graph.is_directed()),
        name,
        task=task,
        directed=directed,
        split="given" if isinstance(split, Split) else split,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )


def _masks(split: Split | str | None, nodes: int) -> list[np.ndarray] | None:
    if split is None or isinstance(split, str):
        return None
    if not isinstance(split, Split):
        raise InputError(f"split must be a Split(train, val, test), or None; got {split!r}.")
    parts = [getattr(split, part) for part in SPLIT_PARTS]
    if any(part.size and not 0 <= part[0] <= part[-1] < nodes for part in parts):
        raise InputError(f"The split names nodes outside 0…{nodes - 1}.")
    return [np.isin(np.arange(nodes), part) for part in parts]
