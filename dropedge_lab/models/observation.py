"""Shows an observer each layer's output, at no cost to a model that nobody is watching.

By default a layer is a `GraphConv` or a product with Â, so a backbone need do nothing. One whose
layers are more than that, or less, passes the output of each through `observed`.
"""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar

from torch import Tensor, nn

from dropedge_lab.models.layers import GraphConv
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features

# Called with a layer's output, and the matrix W that the layer multiplied by, if any.
Observer = Callable[[Tensor, Tensor | None], None]

_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


def observed(h: Tensor, source: nn.Module | Tensor | None = None) -> Tensor:
    """Return `h`, a layer's output. `source` is the layer's W, or the module with that `weight`."""
    if observer := _observer.get():
        observer(h, source.get_parameter("weight") if isinstance(source, nn.Module) else source)
    return h


def observe(model: nn.Module, x: Features, adjacency: Adjacency, observer: Observer) -> Tensor:
    """The class scores. `observer` sees each layer as it is computed, and the scores last."""
    last: object = None

    def see(h: Tensor, weight: Tensor | None) -> None:
        nonlocal last
        last = h
        observer(h, weight)

    with ExitStack() as stack:
        stack.callback(_observer.reset, _observer.set(see))
        scores = model(x, adjacency)
        if last is None:
            del scores
            for layer in model.modules():
                if isinstance(layer, GraphConv):
                    hook = layer.register_forward_hook(lambda layer, _, h: observed(h, layer))
                    stack.enter_context(hook)
            scores = model(x, _ObservedAdjacency(adjacency.draw))
        if scores is not last:
            observed(scores)
    return scores


class _ObservedAdjacency(Adjacency):
    def __matmul__(self, h: Tensor) -> Tensor:
        return observed(super().__matmul__(h))

    def mix(self, h: Tensor, scale: float, plus: Tensor) -> Tensor:
        return observed(super().mix(h, scale, plus))
