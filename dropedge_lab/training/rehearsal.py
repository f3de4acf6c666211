"""Try a model and its methods on a small ring of nodes, to check and measure them."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import attach, methods_of, needs_survey, training_losses
from dropedge_lab.methods.method import PASS_HOOKS, Method, overrides
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.message_passing import message_passing_layers
from dropedge_lab.models.ring import RING_NODES, labelled_features, ring_of
from dropedge_lab.models.survey import Survey, are_scores, check_scores, survey
from dropedge_lab.ops.adjacency import Adjacency, CountedDraws
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.training.edge_use import check_edge_use
from dropedge_lab.training.task_use import check_task_use


class Rehearsal(NamedTuple):
    """The bytes that a training pass saves for its backward pass, and its products with Â.

    survey: the model's, if its methods need one.
    """

    per_node: float
    per_entry: float
    products: int
    weight_bytes: int
    survey: Survey | None


def rehearse(
    graph: Graph, model: Backbone, methods: Sequence[Method], device: torch.device
) -> Rehearsal:
    """Build a copy of `model`, and make one training pass.

    Raises unless it gives each node a score for each class, and every method has an effect.
    """
    ring, model = ring_of(graph), copy.deepcopy(model)
    model.build_for(graph.num_features, graph.task)
    found = survey(model, graph) if needs_survey(methods) else None
    attach(model, methods, found)
    model.prepare(ring)
    model.to(device).train()
    # The pass may fill a cache in the user's model, and the check of the edges needs none.
    unused = copy.deepcopy(model) if methods and type(model).runs_user_code else model
    data = labelled_features(ring, model, device)
    matrix = Edges(ring.adjacency, device).normalized(NORMALIZATIONS["aug_rwalk"])
    check_task_use(model, data, Adjacency(CountedDraws(matrix)))
    draw, saved = CountedDraws(matrix), {}

    def note(tensor: Tensor) -> Tensor:
        if tensor is not data[0] and tensor.layout == torch.strided:
            saved[tensor.data_ptr()] = tensor.detach()
        return tensor.detach()

    has_pass_hooks = bool(methods_of(model, *PASS_HOOKS))
    with torch.autograd.graph.saved_tensors_hooks(note, lambda packed: packed):
        if has_pass_hooks:  # A method's loss may make further passes.
            output = next(training_losses(model, lambda: data, lambda: Adjacency(draw)))
        else:
            output = model(data[0], Adjacency(draw))
    products = draw.count
    if has_pass_hooks or any(method.draws_by_layer() for method in methods):
        _run_backward(model, methods, output, draw)
    if not (found or are_scores(output, graph.task.width)):
        # In training mode, a model may return something else for its own `losses`.
        with torch.no_grad():
            output = model.eval()(input_features(ring, model, device), Adjacency(draw))
        check_scores(model, output, graph.task.width)
    check_edge_use(unused, ring, device, products)

    def bytes_per(rows: int) -> float:
        return sum(tensor.nbytes for tensor in saved.values() if rows in tensor.shape) / rows

    return Rehearsal(
        # The kernels also keep a bit for each value.
        per_node=bytes_per(RING_NODES) * 33 / 32,
        # The ring has three entries for each node, or two in a model that adds no self-loops.
        per_entry=bytes_per(3 * RING_NODES) + bytes_per(2 * RING_NODES),
        products=products,
        weight_bytes=sum(weight.nbytes for weight in model.parameters()),
        survey=found,
    )


def _run_backward(
    model: Backbone, methods: Sequence[Method], output: object, draw: CountedDraws
) -> None:
    """It shows what checkpointing repeats."""
    if not (isinstance(output, Tensor) and output.requires_grad):
        return
    draws, repeated = draw.count, []
    for layer in message_passing_layers(model):
        layer.register_forward_pre_hook(lambda layer, _: repeated.append(layer))
    output.sum().backward()
    for method in methods:
        by_layer = method.draws_by_layer() and method.dropped_share() != 0
        # A repeated product draws other edges, and a repeated PyG layer gets the first layer's.
        if (by_layer and draw.count > draws) or (
            repeated and (by_layer or overrides(method, "weigh"))
        ):
            raise NotApplicableError(
                f"{type(method).__name__} gives each layer its own edges, but gradient "
                f"checkpointing in {type(model).__name__} would repeat a layer with other ones. "
                "Turn checkpointing off, or draw the edges once for all layers."
            )
