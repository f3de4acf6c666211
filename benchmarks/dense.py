"""An epoch's dense products alone, with no zeros to skip: work that fusing cannot save."""

from collections import Counter
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import dropedge_lab as lab
from benchmarks.timing import DROP_RATE, Step, our_epoch, seconds
from dropedge_lab.ops import launch
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.launch import ABSENT, OPEN

# The left factor's rows and columns, and the right one's columns.
Shape = tuple[int, int, int]


class _Shapes(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen = Counter[Shape]()

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_product = operation.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.addmm)
        if is_product and args[-2].layout == torch.strided:
            self.seen[*args[-2].shape, args[-1].shape[1]] += 1
        return operation(*args, **kwargs or {})


def product_shapes(graph: lab.Graph, model: lab.Backbone) -> Counter[Shape]:
    """How often an epoch of the plain path multiplies dense matrices of each shape."""
    with plain_path():
        epoch = our_epoch(graph, model, DROP_RATE, torch.device("cpu"))
        with _Shapes() as shapes:
            epoch()
    return shapes.seen


def dense_products(graph: lab.Graph, model: lab.Backbone) -> Step:
    """A function that computes them all, each by the faster of PyTorch and our kernel."""
    fastest = [
        (_fastest(shape, graph.num_nodes), count)
        for shape, count in product_shapes(graph, model).items()
    ]

    def multiply_all() -> None:
        for product, count in fastest:
            for _ in range(count):
                product()

    return multiply_all


def _fastest(shape: Shape, nodes: int) -> Step:
    rows, terms, columns = shape
    right = _random(terms, columns)
    if terms == nodes:  # A weight's gradient, whose left factor is a transpose.
        x, weight = _random(terms, rows), _random(rows, columns)
        left, ours = (
            x.T,
            partial(launch.layer_gradients, None, x, weight, ABSENT, OPEN, right, False),
        )
    else:
        left = _random(rows, terms)
        ours = partial(launch.layer, None, left, right, ABSENT, ABSENT, OPEN)
    theirs = partial(torch.mm, torch.from_numpy(left), torch.from_numpy(right))
    return min(ours, theirs, key=lambda product: min(seconds(product) for _ in range(4)))


def _random(rows: int, columns: int) -> launch.Array:
    return torch.from_numpy(launch.empty(rows, columns)).uniform_(1, 2).numpy()
