"""The two places where a run looks into a model's forward pass.

`between_layers` is before a layer's activation, where a `Method` may change the features.
`observed` is after the whole layer, where `diagnose` measures them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from torch import Tensor, nn

from dropedge_lab.models.checkpointing import backward_visitor
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation

# Takes a layer's output, its input and its activation, and returns the activated output.
Visitor = Callable[[Tensor, object, Activation], Tensor]
# Takes a layer's output, and the matrix W that the layer multiplied by, if any.
Observer = Callable[[Tensor, Tensor | None], None]


class _Hooks(NamedTuple):
    visitor: Visitor | None = None
    observer: Observer | None = None


_NO_HOOKS = _Hooks()
_hooks = ContextVar("hooks", default=_NO_HOOKS)


@contextmanager
def hooked(**hooks: Any) -> Iterator[None]:
    """Set the `visitor` of `between_layers` and `activated`, or the `observer` of `observed`."""
    token = _hooks.set(_hooks.get()._replace(**hooks))
    try:
        yield
    finally:
        _hooks.reset(token)


def current_visitor() -> Visitor | None:
    return _hooks.get().visitor or backward_visitor()


def is_hooked() -> bool:
    """Whether `between_layers` or `observed` now does anything."""
    return bool(current_visitor() or _hooks.get().observer)


def between_layers(h: Tensor, before: object = None) -> Tensor:
    """Apply the run's methods, such as PairNorm, to a layer's output. With none, return `h`.

    A backbone calls it once for each layer, before the activation. `GraphConv` does so by itself.
    The output layer may call it too: methods leave the class scores alone.

    h:      the layer's output, with a row for each node.
    before: the layer's input, for methods such as SkipNode. It counts only if shaped like `h`.

    >>> import dropedge_lab as lab
    >>> class SGC(lab.Backbone):
    ...     def build(self, features, classes):
    ...         self.linear = lab.Linear(features, classes)
    ...
    ...     def forward(self, x, adjacency):
    ...         for _ in range(self.depth):
    ...             x = lab.between_layers(adjacency @ x, x)
    ...         return self.linear(x)
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, SGC(depth=8), method=lab.PairNorm(), settings=settings)
    """
    visitor = current_visitor()
    return visitor(h, before, NO_ACTIVATION) if visitor else h


def activated(
    layer: Callable[[Activation], Tensor], activation: Activation, before: object
) -> Tensor:
    """activation(between_layers(the layer's output)), fused into the layer if no method acts."""
    visitor = current_visitor()
    return visitor(layer(NO_ACTIVATION), before, activation) if visitor else layer(activation)


def observed(h: Tensor, source: nn.Module | Tensor | None = None) -> Tensor:
    """Report `h` as a layer's output to the observer, if there is one, and return it.

    source: the layer's weight matrix W, or the module that has it as `weight`.
    """
    if observer := _hooks.get().observer:
        observer(h, source.get_parameter("weight") if isinstance(source, nn.Module) else source)
    return h
