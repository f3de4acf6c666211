"""Find a model's layers by running it on a small ring of nodes."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.between import visiting
from dropedge_lab.models.ring import inputs_of, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.sparse import SparseMatrix


class Survey(NamedTuple):
    """What one forward pass does.

    hidden:   the arguments of each call of `between_layers`, except the output layer's.
    calls:    the number of those calls, the output layer's included.
    products: how often it reads the adjacency.
    """

    hidden: list[tuple[Tensor, object]]
    calls: int
    products: int


def survey(model: Backbone, graph: Graph) -> Survey:
    """Run a copy of `model`, which is built but not prepared, on a ring of the graph's nodes."""
    ring, model = ring_of(graph), copy.deepcopy(model)
    hidden: list[tuple[Tensor, object]] = []
    # `followed`: whether a layer or a product has begun since the last call of `between_layers`.
    products, followed = 0, True

    def visit(h: Tensor, before: object) -> Tensor:
        nonlocal followed
        if h.ndim != 2:
            raise InputError(
                f"between_layers takes an N×d matrix; {type(model).__name__} gave it a {h.ndim}-D "
                "tensor. Flatten each node's values first."
            )
        hidden.append((h, None if before is x else before))
        followed = False
        return h

    def start_layer(*_: object) -> None:
        nonlocal followed
        followed = True

    def draw() -> SparseMatrix:
        nonlocal products
        products += 1
        start_layer()
        return matrix

    # A run on a GPU must not wait for the CPU's kernels to compile.
    with torch.random.fork_rng([]), torch.no_grad(), plain_path():
        x, matrix = inputs_of(ring)
        # Call the class's `prepare`, since `attach` replaces the instance's.
        type(model).prepare(model, ring)
        for module in model.modules():
            if list(module.parameters(recurse=False)):
                module.register_forward_pre_hook(start_layer)
        with visiting(visit):
            scores = model.cpu().eval()(x, Adjacency(draw))
    ends_with_scores = not followed and hidden[-1][0].shape == scores.shape
    return Survey(hidden[:-1] if ends_with_scores else hidden, len(hidden), products)
