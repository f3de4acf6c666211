"""Try a model on a small ring of nodes before training, to check its output and measure it."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import attach, training_losses
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.ring import RING_NODES, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix


class Footprint(NamedTuple):
    """The bytes that a forward pass saves for the backward pass, and its products with Â."""

    per_node: float
    per_entry: float
    products: int


def rehearse(
    graph: Graph, model: Backbone, device: torch.device, methods: Sequence[Method]
) -> Footprint:
    """Build and run a copy of `model`. Raise unless it gives each node a score for each class."""
    ring, model = ring_of(graph), copy.deepcopy(model)
    model.build(graph.num_features, graph.num_classes)
    attach(model, methods)
    model.prepare(ring)
    x = input_features(ring, model, device)
    matrix = Edges(ring.adjacency, device).normalized(NORMALIZATIONS["aug_rwalk"])
    saved, draws = {}, []

    def note(tensor: torch.Tensor) -> torch.Tensor:
        if tensor is not x and tensor.layout == torch.strided:
            saved[tensor.data_ptr()] = tensor.detach()
        return tensor.detach()

    def draw() -> SparseMatrix:
        draws.append(matrix)
        return matrix

    with torch.autograd.graph.saved_tensors_hooks(note, lambda packed: packed):
        scores = model.to(device).train()(x, Adjacency(draw))
    if not _has_columns(scores, graph.num_classes):
        # In training mode, a model may return something else for its own `losses`.
        with torch.no_grad():
            _check_scores(model, model.eval()(x, Adjacency.fixed(matrix)), graph.num_classes)
    if methods:
        # A method's loss may make further passes, so count what the whole loss saves.
        saved.clear()
        draws.clear()
        train = (torch.tensor(v, device=device) for v in (ring.split.train, ring.labels))
        with torch.autograd.graph.saved_tensors_hooks(note, lambda packed: packed):
            next(training_losses(model.train(), x, lambda: Adjacency(draw), *train))

    def bytes_per(rows: int) -> float:
        return sum(tensor.nbytes for tensor in saved.values() if rows in tensor.shape) / rows

    # The ring has three entries for each node, or two in a model that adds no self-loops.
    per_entry = bytes_per(3 * RING_NODES) + bytes_per(2 * RING_NODES)
    # The kernels also keep a bit for each value.
    return Footprint(bytes_per(RING_NODES) * 33 / 32, per_entry, len(draws))


def _has_columns(scores: object, classes: int) -> bool:
    return isinstance(scores, torch.Tensor) and scores.shape[1:] == (classes,)


def _check_scores(model: Backbone, scores: object, classes: int) -> None:
    if _has_columns(scores, classes):
        return
    got = f"a {type(scores).__name__}"
    if isinstance(scores, torch.Tensor):
        got = f"{scores.shape[1]} columns" if scores.ndim == 2 else f"a {scores.ndim}-D tensor"
    raise InputError(
        f"{type(model).__name__}.forward must return a row for each node and a column for each of "
        f"the {classes} classes; got {got}. End the model with a layer of width `classes`."
    )
