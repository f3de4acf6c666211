"""Summary statistics of a graph, computed in time linear in its size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dropedge_lab.datasets.assembly.encoding import treatment
from dropedge_lab.datasets.assembly.features import CATEGORY, DATE, NUMBER, TAGS
from dropedge_lab.datasets.assembly.tasks import CLASSES, MULTILABEL, REGRESSION
from dropedge_lab.datasets.remarks import ROLES
from dropedge_lab.graph import Cleaning, Graph

_Ends = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Degrees:
    """Statistics of the nodes' numbers of neighbours, whatever the edges' weights."""

    min: int
    median: float
    mean: float
    max: int


@dataclass(frozen=True)
class Spread:
    """Statistics of the known values of a numeric target."""

    min: float
    median: float
    mean: float
    max: float
    std: float


@dataclass(frozen=True)
class Summary:
    """A graph's statistics, as plain Python values so that `dataclasses.asdict` gives JSON.

    edges:          undirected edges or, if `directed`, arcs. The other figures ignore direction.
    both_ways:      the pairs of nodes for which the source has an edge each way.
    components:     connected components, each isolated node being one.
    class_counts:   the nodes that have each class or label.
    majority_share: the commonest one's share of the labelled nodes; None without any.
    edge_homophily: of the edges with two labelled ends, the share within one class; for several
                    labels, the mean share of the two ends' labels that both have.
    target, edge_correlation: in regression, its spread, and its correlation across the edges.
    columns:        what was done with each column or file of features.
    types:          the type of each column of the node table, where it is known.
    edge_columns, edge_types: the same for the edge list.
    roles:          the column that has each role, or None.
    """

    name: str
    split: str
    nodes: int
    edges: int
    features: int
    classes: int
    isolated: int
    components: int
    largest_component: int
    train: int
    val: int
    test: int
    unlabelled: int
    degree: Degrees
    cleaning: Cleaning
    columns: dict[str, str]
    types: dict[str, str]
    edge_columns: dict[str, str]
    edge_types: dict[str, str]
    roles: dict[str, str | None]
    notes: list[str]
    task: str
    directed: bool
    both_ways: int
    class_counts: dict[str, int] = field(default_factory=dict)
    majority_share: float | None = None
    edge_homophily: float | None = None
    target: Spread | None = None
    edge_correlation: float | None = None


def summarize(graph: Graph) -> Summary:
    """Sizes, degrees, components, the labels' balance and homophily, and what was cleaned."""
    simple, known = graph.as_undirected(), graph.is_labelled
    degrees = np.diff(simple.adjacency.indptr)
    # On a symmetric matrix, strong components are the same, and SciPy needs no transpose for them.
    components, membership = connected_components(simple.adjacency, connection="strong")
    among_known = simple.adjacency if known.all() else simple.adjacency[known][:, known]
    ends = sp.triu(among_known, format="coo").coords
    figures = _FIGURES[graph.task.name](graph, graph.labels[known], ends) if known.any() else {}
    return Summary(
        name=graph.name,
        split=graph.split.name,
        nodes=graph.num_nodes,
        edges=graph.num_edges,
        features=graph.num_features,
        classes=graph.num_classes,
        isolated=int((degrees == 0).sum()),
        components=int(components),
        largest_component=int(np.bincount(membership).max()),
        train=graph.split.train.size,
        val=graph.split.val.size,
        test=graph.split.test.size,
        unlabelled=int((~known).sum()),
        degree=Degrees(
            int(degrees.min()), float(np.median(degrees)), float(degrees.mean()), int(degrees.max())
        ),
        cleaning=graph.cleaning,
        columns=_columns(graph),
        types=_types(graph),
        edge_columns=_edge_columns(graph),
        edge_types=_edge_types(graph),
        roles={role: graph.roles.get(role) for role in ROLES},
        notes=list(graph.notes),
        task=graph.task.name,
        directed=graph.directed,
        both_ways=simple.cleaning.reversed,
        **figures,
    )


def _columns(graph: Graph) -> dict[str, str]:
    used = {each["name"]: treatment(each) for each in graph.preprocessing.get("features", ())}
    return used | _left_out(graph.preprocessing.get("left_out", {}))


def _edge_columns(graph: Graph) -> dict[str, str]:
    if (table := graph.edge_table) is None:
        return {}
    fates = dict.fromkeys(table.columns, "kept for each row")
    if weight := graph.roles.get("weight"):
        fates[weight] = f"repeated edges take the {graph.repeated}"
    return fates | _left_out(table.left_out)


def _left_out(reasons: Mapping[str, str]) -> dict[str, str]:
    return {name: f"left out: {reason}" for name, reason in reasons.items()}


def _types(graph: Graph) -> dict[str, str]:
    label = {CLASSES: CATEGORY, MULTILABEL: TAGS, REGRESSION: NUMBER}[graph.task.name]
    of_roles = _by_column(graph, {"id": "id", "label": label, "split": CATEGORY})
    return {**graph.preprocessing.get("types", {}), **of_roles}


def _edge_types(graph: Graph) -> dict[str, str]:
    types = _by_column(graph, {"source": "id", "target": "id", "weight": NUMBER})
    if (table := graph.edge_table) is not None:
        types |= {name: DATE if name in table.dates else NUMBER for name in table.columns}
    return types


def _by_column(graph: Graph, by_role: Mapping[str, str]) -> dict[str, str]:
    return {name: value for role, value in by_role.items() if (name := graph.roles.get(role))}


# Each task's figures, from the known labels and the two ends of the edges among their nodes.


def _of_classes(graph: Graph, labels: np.ndarray, ends: _Ends) -> dict[str, Any]:
    counts = np.bincount(labels, minlength=graph.num_classes)
    return _shares(graph, counts, len(labels), labels[ends[0]] == labels[ends[1]])


def _of_several_labels(graph: Graph, labels: np.ndarray, ends: _Ends) -> dict[str, Any]:
    tails, heads = (np.packbits(labels, axis=1)[end] for end in ends)
    both, either = (np.bitwise_count(bits).sum(1) for bits in (tails & heads, tails | heads))
    return _shares(graph, labels.sum(0), len(labels), both[either > 0] / either[either > 0])


def _shares(graph: Graph, counts: np.ndarray, nodes: int, alike: np.ndarray) -> dict[str, Any]:
    return {
        "class_counts": dict(zip(graph.class_names, counts.tolist(), strict=True)),
        "majority_share": float(counts.max() / nodes),
        "edge_homophily": float(alike.mean()) if alike.size else None,
    }


def _of_numbers(graph: Graph, labels: np.ndarray, ends: _Ends) -> dict[str, Any]:
    spread = Spread(*(float(each(labels)) for each in (np.min, np.median, np.mean, np.max, np.std)))
    tails, heads = labels[np.concatenate(ends)], labels[np.concatenate(ends[::-1])]
    correlation = float(np.corrcoef(tails, heads)[0, 1]) if tails.size and np.ptp(tails) else None
    return {"target": spread, "edge_correlation": correlation}


_FIGURES = {CLASSES: _of_classes, MULTILABEL: _of_several_labels, REGRESSION: _of_numbers}
