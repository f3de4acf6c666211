"""Pass each layer's output to a callback, which is how `diagnose` measures a model.

By default every `GraphConv` and every product with Â counts as a layer, so most models need do
nothing. A model whose layers are something else passes the output of each through `observed`.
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
    """Report `h` as a layer's output to the observer, if there is one, and return it.

    source: the layer's weight matrix W, or the module that has it as `weight`.
    """
    if observer := _observer.get():
        observer(h, source.get_parameter("weight") if isinstance(source, nn.Module) else source)
    return h


def observe(model: nn.Module, x: Features, adjacency: Adjacency, observer: Observer) -> Tensor:
    """Run the model, and return its class scores. `observer` gets each layer, the scores last."""
    last: object = None

    def see(h: Tensor, weight: Tensor | None) -> None:
        nonlocal last
        last = h
        observer(h, weight)

    with ExitStack() as stack:
        stack.callback(_observer.reset, _observer.set(see))
        scores = model(x, adjacency)
        if last is None:  # The model reported no layer, so run it again with the default ones.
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
