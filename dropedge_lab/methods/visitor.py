"""Run the methods' `hidden` hooks in one forward pass of a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, NoReturn

from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.methods.method import Layer, Method, checked, overrides
from dropedge_lab.models.checkpointing import (
    is_in_reentrant_checkpoint,
    recognised,
    signature,
    visit_in_backward,
)
from dropedge_lab.models.user_code import tensors_in
from dropedge_lab.ops import functional
from dropedge_lab.ops.plain import Activation


class _Dropped(NamedTuple):
    """A layer's `output` after dropout, and a function that gives it as it was before."""

    output: Tensor
    undropped: Callable[[], Tensor]


class _Call(NamedTuple):
    """What was true of a layer when it first ran, and may not be when it runs again."""

    follows_features: bool
    follows_dropout: bool


@dataclass(eq=False)
class LayerVisitor:
    """Is called for each layer, and again for those that gradient checkpointing repeats.

    indices:       each hidden layer's index, by the number of its call.
    x:             the features, which do not count as a layer's input.
    hidden:        a list to which it adds each hidden layer's output, if a loss may read them.
    in_users_pass: the model is the user's and needs a gradient, so it may use checkpointing.
    """

    methods: list[Method]
    indices: Mapping[int, int]
    x: object
    hidden: list[Tensor] | None
    in_users_pass: bool
    calls: list[_Call] = field(default_factory=list)
    hidden_lacks_gradient: bool = False
    _signatures: list[Tensor] = field(default_factory=list)
    _last: _Dropped | None = None
    _is_over: bool = False

    def __post_init__(self) -> None:
        # Fusing leaves no output from before the activation, which a loss or another method needs.
        is_alone = len(self.methods) == 1 and self.hidden is None
        self._fuses = is_alone and overrides(self.methods[0], "hidden_activated")

    def __call__(self, h: Tensor, before: object, activation: Activation) -> Tensor:
        dropped = self._last if self._last and self._last.output is before else None
        if self._is_over:
            number = recognised(h, self._signatures)
        else:
            number = self._added(h, before, dropped)
        if number not in self.indices:
            return functional.activate(h, activation)
        call = self.calls[number]
        layer = layer_of(self.indices[number], h, None if call.follows_features else before)
        if call.follows_dropout and layer.input is not None:
            layer = Layer(layer.index, layer.width, dropped.undropped if dropped else _lost_input)
        if self._fuses:
            return self.methods[0].hidden_activated(h, layer, activation)
        for method in self.methods:
            h = checked(method, "hidden", method.hidden(h, layer), h)
        if self.hidden is not None:
            # The user's activation may work in place.
            self.hidden.append(h.clone() if self.in_users_pass else h)
            self.hidden_lacks_gradient |= self.in_users_pass and is_in_reentrant_checkpoint()
        output = functional.activate(h, activation)
        if activation.dropout:
            undropped = partial(functional.activate, h, Activation(activation.relu))
            self._last = _Dropped(output, undropped)
        return output

    def finish(self, scores: object) -> None:
        """End the forward pass. Any later call comes from its backward pass."""
        if self.in_users_pass:
            visit_in_backward(tensors_in((scores, self.hidden)), self)
        # The autograd graph now holds this object, which must not hold the graph in turn.
        self.x, self.hidden, self._last, self._is_over = None, None, None, True

    def _added(self, h: Tensor, before: object, dropped: _Dropped | None) -> int:
        self.calls.append(_Call(before is self.x, dropped is not None))
        if self.in_users_pass:
            self._signatures.append(signature(h))
        return len(self.calls) - 1


def layer_of(index: int, h: Tensor, before: object) -> Layer:
    alike = before if isinstance(before, Tensor) and before.shape == h.shape else None
    return Layer(index, h.shape[1], alike)


def _lost_input() -> NoReturn:
    raise NotApplicableError(
        "A method reads a layer's input from before its dropout, but gradient checkpointing has "
        "not kept that. Turn checkpointing off, or checkpoint those layers together."
    )
