"""Find a model's layers by running it on a small ring of nodes."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.hooks import hooked
from dropedge_lab.models.lineage import Lineage
from dropedge_lab.models.ring import inputs_of, ring_of
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency, CountedDraws
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.plain import Activation


class Survey(NamedTuple):
    """What one forward pass does.

    hidden:   the output and the input of each hidden layer, by its call of `between_layers`.
    calls:    the number of those calls, with those that give the class scores.
    products: how often it reads the adjacency.
    """

    hidden: dict[int, tuple[Tensor, object]]
    calls: int
    products: int


def survey(model: Backbone, graph: Graph) -> Survey:
    """Run a copy of `model`, which is built but not prepared, on a ring of the graph's nodes."""
    ring, model, lineage = ring_of(graph), copy.deepcopy(model), Lineage(graph.task.width)
    calls: list[tuple[Tensor, object]] = []
    # For release 0.2's rule: the last call gave the scores if no weights or product followed it.
    begun: list[nn.Module] = []
    steps_by_last_call = 0

    def visit(h: Tensor, before: object, activation: Activation) -> Tensor:
        nonlocal steps_by_last_call
        if h.ndim != 2:
            raise InputError(
                f"between_layers takes an N×d matrix; {type(model).__name__} gave it a {h.ndim}-D "
                "tensor. Flatten each node's values first."
            )
        calls.append((h, None if before is x else before))
        lineage.add_layer(h)
        steps_by_last_call = len(begun) + draw.count
        return functional.activate(h, activation)

    # `Lineage` cannot see into the kernels, and a run on a GPU must not wait for them to compile.
    with torch.random.fork_rng([]), torch.no_grad(), plain_path():
        x, matrix = inputs_of(ring)
        draw = CountedDraws(matrix)
        model.prepare(ring)
        for module in model.modules() if model.is_from_0_2 else ():
            if list(module.parameters(recurse=False)):
                module.register_forward_pre_hook(lambda module, _: begun.append(module))
        with hooked(visitor=visit), lineage:
            scores = model.cpu().eval()(x, Adjacency(draw))
    check_scores(model, scores, graph.task.width)
    ends = {call for call in range(len(calls)) if lineage.gives_scores(call, scores)}
    if model.is_from_0_2 and calls:
        is_last = steps_by_last_call == len(begun) + draw.count
        ends = {len(calls) - 1} if is_last and calls[-1][0].shape == scores.shape else set()
    hidden = {call: layer for call, layer in enumerate(calls) if call not in ends}
    return Survey(hidden, len(calls), draw.count)


def are_scores(scores: object, classes: int) -> bool:
    return isinstance(scores, Tensor) and scores.shape[1:] == (classes,)


def check_scores(model: nn.Module, scores: object, classes: int) -> None:
    if are_scores(scores, classes):
        return
    got = f"a {type(scores).__name__}"
    if isinstance(scores, Tensor):
        got = f"{scores.shape[1]} columns" if scores.ndim == 2 else f"a {scores.ndim}-D tensor"
    raise InputError(
        f"{type(model).__name__}.forward must return a row for each node and a column for each of "
        f"the {classes} classes; got {got}. End the model with a layer of width `classes`."
    )
