"""Refuse a method that would do nothing on a model, by trying the two on a small graph."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.methods.attached import attach, methods_of, training_losses
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.ring import SMALL_RING_NODES, inputs_of, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.sparse import SparseMatrix

# A larger model is tried only by `fit`, after it has checked the memory.
_MOST_WEIGHTS = 2**26
_FEATURES, _CLASSES = 13, 3


def try_without_data(model: Backbone, method: Method) -> None:
    """`try_on` a made-up graph. Other faults are left to `fit`, as the graph may be their cause."""
    nodes = np.arange(SMALL_RING_NODES)
    graph = Graph(
        adjacency=undirected(nodes.size, nodes, np.roll(nodes, 1))[0],
        features=np.random.default_rng(0).random((nodes.size, _FEATURES), np.float32),
        labels=nodes % _CLASSES,
        split=Split(nodes, nodes[:0], nodes[:0]),
    )
    try:
        outline = copy.deepcopy(model)
        with torch.device("meta"):
            outline.build(_FEATURES, _CLASSES)
        weights = [w for w in outline.parameters() if not torch.nn.parameter.is_lazy(w)]
        if sum(weight.numel() for weight in weights) <= _MOST_WEIGHTS:
            # Loading the kernels would take longer than the check itself.
            with plain_path():
                try_on(graph, model, [method])
    except NotApplicableError:
        raise
    except Exception:
        return


def try_on(graph: Graph, model: Backbone, methods: Sequence[Method]) -> None:
    """Compute one loss with a copy of the unbuilt `model`, on a ring of the graph's nodes."""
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
