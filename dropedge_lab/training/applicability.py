"""Refuse a method that would do nothing on a model, by trying the two on a small graph."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.methods.attached import as_list, attach, methods_of, training_losses
from dropedge_lab.methods.method import Method, overrides
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.ring import SMALL_RING_NODES, inputs_of, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.training.unused_sample import ignores_sample

# A larger model is tried only by `fit`, after it has checked the memory.
_MOST_WEIGHTS = 2**26
_FEATURES, _CLASSES = 13, 3


def check_applicable(
    model: Backbone, methods: Sequence[Method], graph: Graph | None = None
) -> None:
    """Raise InputError if the methods cannot work on the unbuilt `model`, or on `graph` if given.

    Other faults are left to `fit`, so that a sweep records them as failed runs.
    """
    if not (methods := copy.deepcopy(as_list(methods))):
        return
    for method in methods:
        method.on_model(model)
        if graph:
            method.on_graph(graph)
    graph = graph or _made_up_graph()
    try:
        outline = copy.deepcopy(model)
        with torch.device("meta"):
            outline.build(graph.num_features, graph.num_classes)
        weights = [w for w in outline.parameters() if not torch.nn.parameter.is_lazy(w)]
        if sum(weight.numel() for weight in weights) <= _MOST_WEIGHTS:
            # Loading the kernels would take longer than the check itself.
            with plain_path():
                try_on(graph, model, methods)
    except NotApplicableError:
        raise
    except (Exception, SystemExit):
        return


def _made_up_graph() -> Graph:
    nodes = np.arange(SMALL_RING_NODES)
    return Graph(
        adjacency=undirected(nodes.size, nodes, np.roll(nodes, 1))[0],
        features=np.random.default_rng(0).random((nodes.size, _FEATURES), np.float32),
        labels=nodes % _CLASSES,
        split=Split(nodes, nodes[:0], nodes[:0]),
    )


def try_on(graph: Graph, model: Backbone, methods: Sequence[Method]) -> None:
    """Compute one loss with a copy of the unbuilt `model`, on a ring of the graph's nodes."""
    for method in methods:
        drops = overrides(method, "keep", "keep_by_layer") and method.dropped_share() != 0
        if drops and ignores_sample(graph, model, torch.device("cpu")):
            raise NotApplicableError(
                f"{type(method).__name__} drops edges, but {type(model).__name__} never reads "
                "them, or keeps what it computed from earlier ones. Choose a GNN that reads the "
                "edges anew in each forward pass."
            )
    ring, model = ring_of(graph, SMALL_RING_NODES), copy.deepcopy(model)
    x, matrix = inputs_of(ring)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        model.build(graph.num_features, graph.num_classes)
        attach(model, methods)
        model.prepare(ring)
        train = torch.tensor(ring.split.train), torch.tensor(ring.labels)
        loss = next(training_losses(model.train(), x, lambda: Adjacency.fixed(matrix), *train))
        if loss.requires_grad:
            loss.backward()  # So that every kernel is loaded before the run is timed.
        for method in methods_of(model, "weigh"):
            if _is_ignored(method, model, x, matrix):
                raise NotApplicableError(
                    f"{type(method).__name__} changes the products with Â, and that has no effect "
                    f"on {type(model).__name__}. Choose a model that multiplies by `adjacency`."
                )


@torch.no_grad()
def _is_ignored(method: Method, model: Backbone, x: Tensor, matrix: SparseMatrix) -> bool:
    """Whether the method changes the matrix, and the model gives the same scores with either."""
    model.eval()
    weighed = method.train().weigh(matrix)
    if not weighed.message_dropout and torch.allclose(weighed.to_dense(), matrix.to_dense()):
        return False
    # The class's own `forward` applies no method.
    plain, changed = (type(model).forward(model, x, Adjacency.fixed(m)) for m in (matrix, weighed))
    # A collapsed model gives all nodes the same scores, whatever the matrix.
    return bool(plain.equal(changed) and (plain != plain[0]).any())
