"""Refuse a method that would do nothing on a model, by trying the two on a small graph."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.methods.attached import attach, methods_of, training_losses
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.survey import inputs_of, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.device import plain_path

# A larger model is tried only by `fit`, after it has checked the memory.
_MOST_WEIGHTS = 2**26
_NODES, _FEATURES, _CLASSES = 31, 13, 3


def try_without_data(model: Backbone, method: Method) -> None:
    """`try_on` a made-up graph. Other faults are left to `fit`, as the graph may be their cause."""
    nodes = np.arange(_NODES)
    graph = Graph(
        adjacency=undirected(_NODES, nodes, np.roll(nodes, 1))[0],
        features=np.random.default_rng(0).random((_NODES, _FEATURES), np.float32),
        labels=nodes % _CLASSES,
        split=Split(nodes, nodes[:0], nodes[:0]),
    )
    try:
        outline = copy.deepcopy(model)
        with torch.device("meta"):
            outline.build(_FEATURES, _CLASSES)
        weights = [w for w in outline.parameters() if not torch.nn.parameter.is_lazy(w)]
        if sum(weight.numel() for weight in weights) <= _MOST_WEIGHTS:
            # Loading the kernels would take longer than the trial.
            with plain_path():
                try_on(graph, model, [method])
    except NotApplicableError:
        raise
    except Exception:
        return


def try_on(graph: Graph, model: Backbone, methods: Sequence[Method]) -> None:
    """Compute one loss with a copy of the unbuilt `model`, on a ring of the graph's nodes."""
    ring, model = ring_of(graph, _NODES), copy.deepcopy(model)
    x, matrix = inputs_of(ring)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        model.build(graph.num_features, graph.num_classes)
        attach(model, methods)
        model.prepare(ring)
        train = torch.tensor(ring.split.train), torch.tensor(ring.labels)
        next(training_losses(model.train(), x, lambda: Adjacency.fixed(matrix), *train))
        for method in methods_of(model, "weigh"):
            # The model's own `forward`, in evaluation, so that only the method is random.
            with torch.no_grad():
                model.eval()
                weighed = method.train().weigh(matrix)
                plain, changed = (
                    type(model).forward(model, x, Adjacency.fixed(m)) for m in (matrix, weighed)
                )
            # Scores that are the same for all nodes, as a collapsed model's are, prove nothing.
            if weighed is not matrix and plain.equal(changed) and (plain != plain[0]).any():
                raise NotApplicableError(
                    f"{type(method).__name__} changes the products with Â, and that has no effect "
                    f"on {type(model).__name__}. Choose a model that multiplies by `adjacency`."
                )
