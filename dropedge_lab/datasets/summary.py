"""Summary statistics of a graph, computed in time linear in its size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from dropedge_lab.datasets.assembly.features import treatment
from dropedge_lab.graph import UNLABELLED, Cleaning, Graph

_ROLES = {role: role for role in ("id", "label", "split", "source", "target")} | {
    "weight": "edge weight"
}


@dataclass(frozen=True)
class Degrees:
    """Statistics of the nodes' numbers of neighbours, whatever the edges' weights."""

    min: int
    median: float
    mean: float
    max: int


@dataclass(frozen=True)
class Summary:
    """A graph's statistics, as plain Python values so that `dataclasses.asdict` gives JSON.

    edges:          undirected edges.
    components:     connected components, each isolated node being one.
    majority_share: the largest class's share of the labelled nodes; None without labels.
    edge_homophily: of the edges with two labelled ends, the share within one class; None if none.
    columns:        what was done with each column or file of features.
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
    class_counts: dict[str, int]
    majority_share: float | None
    edge_homophily: float | None
    cleaning: Cleaning
    columns: dict[str, str]
    roles: dict[str, str | None]
    notes: list[str]


def summarize(graph: Graph) -> Summary:
    """Sizes, degrees, components, class balance, homophily and what was cleaned."""
    degrees = np.diff(graph.adjacency.indptr)
    # On a symmetric matrix, strong components are the same, and SciPy needs no transpose for them.
    components, membership = connected_components(graph.adjacency, connection="strong")
    known = graph.labels[graph.labels != UNLABELLED]
    counts = np.bincount(known, minlength=graph.num_classes)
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
        unlabelled=graph.num_nodes - known.size,
        degree=Degrees(
            int(degrees.min()), float(np.median(degrees)), float(degrees.mean()), int(degrees.max())
        ),
        class_counts=dict(zip(graph.class_names, counts.tolist(), strict=True)),
        majority_share=float(counts.max() / known.size) if known.size else None,
        edge_homophily=_edge_homophily(graph, degrees),
        cleaning=graph.cleaning,
        columns=_columns(graph),
        roles={role: graph.roles.get(role) for role in _ROLES},
        notes=list(graph.notes),
    )


def roles_text(roles: Mapping[str, str | None]) -> str:
    """Such as `'paper' is the id, 'topic' is the label`; empty if no column has a role."""
    named = ((roles.get(role), word) for role, word in _ROLES.items())
    return ", ".join(f"{column!r} is the {word}" for column, word in named if column)


def remarks(graph: Graph) -> list[str]:
    """What a command says before it uses a graph: its roles in one line, and its notes."""
    roles = roles_text(graph.roles)
    return [f"{graph.name}: {roles}."] * bool(roles) + [*graph.notes]


def _columns(graph: Graph) -> dict[str, str]:
    used = {each["name"]: treatment(each) for each in graph.preprocessing.get("features", ())}
    left_out = graph.preprocessing.get("left_out", {})
    return used | {name: f"left out: {reason}" for name, reason in left_out.items()}


def _edge_homophily(graph: Graph, degrees: np.ndarray) -> float | None:
    labels = graph.labels.astype(np.int32)
    tails, heads = np.repeat(labels, degrees), labels[graph.adjacency.indices]
    known = (tails != UNLABELLED) & (heads != UNLABELLED)
    return float((tails == heads)[known].mean()) if known.any() else None
