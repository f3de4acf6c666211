"""The graph that a run uses, once its methods have changed it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import scipy.sparse as sp
import torch

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method, overrides
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import visible
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops.compiling import clock
from dropedge_lab.ops.device import seeded
from dropedge_lab.training.transform_cache import transform_once

_CPU = torch.device("cpu")


def transformed(graph: Graph, methods: Sequence[Method]) -> Graph:
    """The graph after each method's `transform`. Its own nodes come first, and in order."""
    return timed_transforms(graph, methods)[0]


def timed_transforms(
    graph: Graph, methods: Sequence[Method], model: Backbone | None = None
) -> tuple[Graph, float]:
    """`transformed`, and the seconds that it takes with no cache.

    If the split hides nodes, each of the graph's views is transformed on its own, the smallest
    first. So no later node shapes an earlier view, or what a transform fits on its first call.

    model: refuse a transform that turns out to have no effect on it.
    """
    if not (transforms := _in_order(methods)):
        return graph, 0.0
    stages, seconds = _stages(graph), 0.0
    for method in transforms:
        results, times = zip(*(transform_once(method, each) for each in stages), strict=True)
        if len(widths := {each.num_features for each in results}) > 1:
            raise InputError(
                f"{type(method).__name__}.transform gives {min(widths):,} features on one part of "
                f"this split and {max(widths):,} on another; give every graph the same number."
            )
        if model is not None and _is_unread("edges", method, model, methods):
            _check_features_changed(stages[-1], results[-1], method, model)
        stages, seconds = [*results], seconds + sum(times)
    return replace(stages[-1], views=tuple(stages[:-1])) if stages[1:] else stages[0], seconds


def check_effect(model: Backbone, methods: Sequence[Method]) -> None:
    """Refuse a transform which declares that it changes only what nothing reads."""
    for method in _in_order(methods):
        if method.changes_only and _is_unread(method.changes_only, method, model, methods):
            raise _no_effect(method.changes_only, method, model)


def rewired(
    graph: Graph, model: Backbone, methods: Sequence[Method], seed: int
) -> tuple[Graph, float]:
    """The graph with the edges that this model and methods use, and the seconds to make them."""
    graph, seconds = visible(graph, model), list[float]()

    def rewire(method: Method, view: Graph) -> Graph:
        seen = lent(view.with_training_labels(), method.rewire)
        started = clock()
        with seeded(seed, _CPU):
            adjacency = method.rewire(seen, seed)
        seconds.append(method.rewire_seconds or clock() - started)
        # The edge table would still tell of the real edges.
        table = view.edge_table if method.dropped_share() == 0 else None
        return replace(view, adjacency=adjacency, edge_table=table)

    for method in methods:
        if method.replaces_graph():
            graph = graph.in_every_view(partial(rewire, method))
    return graph, sum(seconds, 0.0)


def _in_order(methods: Sequence[Method]) -> list[Method]:
    """Those that pick `examples` come last: a later one would copy the labels that they hide."""
    transforms = (method for method in methods if overrides(method, "transform"))
    return sorted(transforms, key=lambda each: overrides(each, "examples"))


def _stages(graph: Graph) -> list[Graph]:
    """What training sees and what validation sees, unless they see all; then the whole graph."""
    if graph.views:
        return [*graph.views, replace(graph, views=())]
    if (seen := graph.seen_in_training) is None:
        return [graph]
    validated = [] if graph.split.periods is None else [graph.validation_view()]
    return [graph.subgraph(seen), *validated, graph]


def _is_unread(part: str, method: Method, model: Backbone, methods: Sequence[Method]) -> bool:
    """Whether neither the model nor another method can read these `edges` or `features`."""
    transforms = _in_order(methods)
    later = transforms[transforms.index(method) + 1 :]
    others = (each for each in methods if overrides(each, "correct", "rewire", "loss"))
    if any(each.changes_only != part for each in later) or any(others):
        return False
    return not (model.reads_edges if part == "edges" else model.reads_features)


def _check_features_changed(before: Graph, after: Graph, method: Method, model: Backbone) -> None:
    old, new = before.features, after.features[: before.num_nodes]
    if old.shape == new.shape and not (sp.csr_array(old) != sp.csr_array(new)).nnz:
        raise _no_effect("edges", method, model)


def _no_effect(part: str, method: Method, model: Backbone) -> NotApplicableError:
    return NotApplicableError(
        f"{type(method).__name__} changes only the {part}, but {type(model).__name__} reads none. "
        "Choose a GNN."
    )
