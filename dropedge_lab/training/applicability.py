"""Say before any training whether methods can work on a model and a graph."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph, Split
from dropedge_lab.methods.attached import as_list
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import visible
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.ring import RING_NODES, ring_adjacency
from dropedge_lab.ops.device import plain_path, seeded
from dropedge_lab.training.estimating import check_methods
from dropedge_lab.training.memory import weight_bytes
from dropedge_lab.training.rehearsal import rehearse
from dropedge_lab.training.transforms import check_effect

# A larger model is tried only by `fit`, after it has checked the memory.
_MOST_WEIGHT_BYTES = 2**28
_FEATURES, _CLASSES = 13, 3
_CPU = torch.device("cpu")


def check_applicable(
    model: Backbone, methods: Sequence[Method], graph: Graph | None = None
) -> None:
    """Raise InputError if the methods cannot work on the unbuilt `model`, or on `graph` if given.

    Other faults are left to `fit`, so that a sweep records them as failed runs.
    """
    graph = graph and visible(graph, model)
    if not (methods := copy.deepcopy(as_list(methods))):
        return
    model = copy.deepcopy(model)
    # Loading the kernels would take longer than the check itself.
    with seeded(0, _CPU), plain_path():
        for method in methods:
            method.on_model(model)
            if graph:
                method.on_graph(graph)
        check_effect(model, methods)
        if isinstance(model, Estimator):
            check_methods(model, methods)
            return
        graph = graph or _made_up_graph()
        try:
            if weight_bytes(graph, model) <= _MOST_WEIGHT_BYTES:
                rehearse(graph, model, methods, _CPU)
        except NotApplicableError:
            raise
        except (Exception, SystemExit):
            return


def _made_up_graph() -> Graph:
    nodes = np.arange(RING_NODES)
    return Graph(
        adjacency=ring_adjacency(),
        features=np.random.default_rng(0).random((RING_NODES, _FEATURES), np.float32),
        labels=nodes % _CLASSES,
        split=Split(nodes, nodes[:0], nodes[:0]),
    )
