"""The place between two layers, where a `Method` may read or change the hidden features."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from torch import Tensor

from dropedge_lab.ops import functional
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation

# Called with a layer's output and its input, and returns the output to go on with.
Visitor = Callable[[Tensor, object], Tensor]
# Called with a layer's output and its activation, which it applies in the same pass over the nodes.
FusedVisitor = Callable[[Tensor, Activation], Tensor]


class Dropped(NamedTuple):
    """A layer's `output` after dropout, and a function that gives it as it was before."""

    output: Tensor
    undropped: Callable[[], Tensor]


@dataclass
class _Visit:
    visitor: Visitor
    fused: FusedVisitor | None
    last: Dropped | None = None


_visit: ContextVar[_Visit | None] = ContextVar("visit", default=None)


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
    if (visit := _visit.get()) is None:
        return h
    return visit.visitor(h, visit.last if visit.last and visit.last.output is before else before)


def is_visited() -> bool:
    """Whether `between_layers` now does anything."""
    return _visit.get() is not None


def activated(
    layer: Callable[[Activation], Tensor], activation: Activation, before: object
) -> Tensor:
    """activation(between_layers(the layer's output)), fused into the layer if no method acts."""
    if (visit := _visit.get()) is None:
        return layer(activation)
    if visit.fused:
        return visit.fused(layer(NO_ACTIVATION), activation)
    h = between_layers(layer(NO_ACTIVATION), before)
    output = functional.activate(h, activation)
    undropped = partial(functional.activate, h, Activation(activation.relu))
    visit.last = Dropped(output, undropped) if activation.dropout else None
    return output


@contextmanager
def visiting(visitor: Visitor | None, fused: FusedVisitor | None = None) -> Iterator[None]:
    """Send each call of `between_layers` to `visitor`, and of `activated` to `fused` if given."""
    token = _visit.set(_Visit(visitor, fused) if visitor else None)
    try:
        yield
    finally:
        _visit.reset(token)
