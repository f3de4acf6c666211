"""The graph that a run uses, once its methods have changed it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method, overrides
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import visible
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops.device import seeded

_CPU = torch.device("cpu")


def transformed(graph: Graph, methods: Sequence[Method]) -> Graph:
    """The graph after each method's `transform`. Those that pick `examples` come last.

    They hide labels that they have added, which a later transform would copy.
    """
    for method in sorted(methods, key=lambda each: overrides(each, "examples")):
        if overrides(method, "transform"):
            with seeded(0, _CPU):
                graph = _transformed(graph, method)
    return graph


def rewired(
    graph: Graph, model: Backbone, methods: Sequence[Method], seed: int
) -> tuple[Graph, float]:
    """The graph with the edges that this model and methods use, and the seconds to make them."""
    graph, seconds = visible(graph, model), 0.0
    for method in methods:
        if method.replaces_graph():
            seen = lent(graph.with_training_labels(), method.rewire)
            started = time.perf_counter()
            with seeded(seed, _CPU):
                adjacency = method.rewire(seen, seed)
            seconds += method.rewire_seconds or time.perf_counter() - started
            # The edge table would still tell of the real edges.
            table = graph.edge_table if method.dropped_share() == 0 else None
            graph = replace(graph, adjacency=adjacency, edge_table=table)
    return graph, seconds


def _transformed(graph: Graph, method: Method) -> Graph:
    """If training sees only some nodes, a node's features are made from those seen by then."""
    stages = _stages(graph)
    results = [_called(method, graph.subgraph(nodes)) for nodes in stages]
    if stages and any(
        (each.adjacency != graph.adjacency[nodes][:, nodes]).nnz
        for each, nodes in zip(results, stages, strict=True)
    ):
        raise NotApplicableError(
            f"{type(method).__name__} makes new edges from all the nodes, but this split hides "
            "some from training. Choose another method or split."
        )
    whole = _called(method, graph)
    features = whole.features
    if stages:
        parts, rows = [features], np.arange(graph.num_nodes)
        for nodes, result in reversed([*zip(stages, results, strict=True)]):
            rows[nodes] = sum(part.shape[0] for part in parts) + np.arange(nodes.size)
            parts.append(result.features)
        is_sparse = any(map(sp.issparse, parts))
        features = (sp.vstack([*map(sp.csr_array, parts)]) if is_sparse else np.vstack(parts))[rows]
    return replace(graph, adjacency=whole.adjacency, directed=whole.directed, features=features)


def _stages(graph: Graph) -> list[np.ndarray]:
    """The nodes that training sees and that validation sees, unless they see all."""
    if (periods := graph.split.periods) is not None:
        return [np.flatnonzero(periods <= last) for last in (0, 1)]
    return [graph.split.train] * graph.inductive


def _called(method: Method, graph: Graph) -> Graph:
    result = method.transform(lent(graph.with_training_labels(), method.transform))
    if not isinstance(result, Graph) or result.num_nodes != graph.num_nodes:
        raise InputError(
            f"{type(method).__name__}.transform must return a Graph of the same "
            f"{graph.num_nodes:,} nodes; got {result!r}."
        )
    return result
