"""Attach methods to a model, and run their hooks whenever the model runs."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import (
    EDGE_HOOKS,
    NO_HIDDEN_LAYER,
    PASS_HOOKS,
    Layer,
    Method,
    Pass,
    overrides,
)
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.between import Dropped, visiting
from dropedge_lab.models.survey import survey
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features
from dropedge_lab.ops.sparse import SparseMatrix

# The model's attribute that holds its methods, and so the prefix of their keys in its state_dict.
ATTRIBUTE = "attached_methods"

Methods = Method | Sequence[Method] | None


def attach(model: Backbone, methods: Methods) -> None:
    """Give a built model copies of these methods. With none, it stays as it is.

    Call it between `model.build(features, classes)` and `model.prepare(graph)`, which then also
    builds and prepares the methods. After that, `load_state_dict` takes the weights of a model
    that `fit` trained with the same methods.
    """
    if not (methods := as_list(methods)):
        return
    if hasattr(model, ATTRIBUTE):
        raise InputError("This model has its methods already. Start from a new, unbuilt model.")
    # The methods' sizes depend on the layers, and finding those takes a graph.
    vars(model)["prepare"] = partial(_prepare, model, Attached(copy.deepcopy(methods)))


def as_list(methods: Methods) -> list[Method]:
    """The methods that `fit` was given, checked."""
    if methods is None:
        return []
    listed: list[Any] = list(methods) if isinstance(methods, list | tuple) else [methods]
    for method in listed:
        if not isinstance(method, Method):
            raise InputError(f"A method must be a Method, such as PairNorm(); got {method!r}.")
        hooks = *EDGE_HOOKS, *PASS_HOOKS
        if not overrides(method, *hooks) and method.dropped_share() != 0:
            raise InputError(
                f"{type(method).__name__} would do nothing. Define one of {', '.join(hooks)}."
            )
    return listed


def methods_of(model: nn.Module, *hooks: str) -> list[Method]:
    """Those of a model's methods that define any of these hooks."""
    return [method for method in getattr(model, ATTRIBUTE, ()) if overrides(method, *hooks)]


def training_losses(
    model: Backbone, x: Features, sample: Callable[[], Adjacency], nodes: Tensor, labels: Tensor
) -> Iterator[Tensor]:
    """The model's losses of one epoch, after its methods. `sample` draws the edges of a pass."""
    if not methods_of(model, *PASS_HOOKS):
        return model.losses(x, sample(), nodes, labels)
    attached = getattr(model, ATTRIBUTE)

    def passes(methods: list[Method]) -> Iterator[Pass]:
        def again(count: int) -> Pass:
            return next(passes(methods[:count]))

        adjacency = sample()
        for loss, latest in attached.recorded(model.losses(x, adjacency, nodes, labels)):
            if latest.scores is None:
                raise NotApplicableError(
                    f"{attached.names} needs whole forward passes, but {type(model).__name__} "
                    "trains without them, as mini-batch models do. Choose a full-batch model; in "
                    "a `losses` of your own, call self(x, adjacency)."
                )
            run = Pass(
                loss=loss,
                scores=latest.scores,
                x=x,
                adjacency=adjacency,
                nodes=nodes,
                labels=labels,
                again=partial(again, 0),
                _hidden=latest.hidden,
            )
            for count, method in enumerate(methods):
                changed = method.loss(replace(run, again=partial(again, count)))
                run = replace(run, loss=_checked(method, "loss", changed, loss))
            yield run

    return (run.loss for run in passes(methods_of(model, "loss")))


@dataclass
class _Record:
    """What a forward pass leaves for the loss."""

    hidden: list[Tensor] = field(default_factory=list)
    scores: Any = None


class Attached(nn.ModuleList):
    """A model's methods, in the order in which they apply."""

    # The number of hidden layers, and of calls of `between_layers` that a pass may make.
    layers = calls = products = 0
    _record: _Record | None = None

    @property
    def names(self) -> str:
        return "+".join(type(method).__name__ for method in self)

    def recorded(self, losses: Iterable[Tensor]) -> Iterator[tuple[Tensor, _Record]]:
        """Each loss, with the last forward pass that was made for it."""
        remaining = iter(losses)
        while True:
            record = self._record = _Record()
            try:
                loss = next(remaining, None)
            finally:
                self._record = None
            if loss is None:
                return
            yield loss, record

    def forward(self, model: Backbone, x: Features, adjacency: Adjacency, **options: Any) -> Any:
        """The model's own `forward`, with the hooks on the matrix and between the layers."""
        changers, weighers = methods_of(model, "hidden"), methods_of(model, "weigh")
        hidden, calls = list[Tensor](), 0
        recorded = self._record is not None and bool(methods_of(model, "loss"))

        def visit(h: Tensor, before: object) -> Tensor:
            nonlocal calls
            index, calls = calls, calls + 1
            if index >= self.layers:
                return h
            layer = _layer(index, h, None if before is x else before)
            for method in changers:
                h = _checked(method, "hidden", method.hidden(h, layer), h)
            if recorded:
                hidden.append(h)
            return h

        def visit_activated(h: Tensor, activation: Activation) -> Tensor:
            nonlocal calls
            index, calls = calls, calls + 1
            if index >= self.layers:
                return functional.activate(h, activation)
            return fused(changers[0], h, Layer(index, h.shape[1], None), activation)

        # If only one method changes the layers, its `_hidden_activated` may do `hidden` and the
        # activation in one pass. A subclass may redefine `hidden`, and so does not inherit that.
        is_alone = len(changers) == 1 and not recorded
        fused: Any = is_alone and vars(type(changers[0])).get("_hidden_activated")
        if weighers:
            adjacency = copy.copy(adjacency)
            adjacency.draw = partial(_weighed, adjacency.draw, weighers)
        with visiting(visit if changers or recorded else None, visit_activated if fused else None):
            scores = type(model).forward(model, x, adjacency, **options)
        if changers and calls != self.calls:
            raise NotApplicableError(
                f"{self.names} needs the same layers in every pass, but {type(model).__name__} "
                f"ran {self.calls} and then {calls}. Make its forward run every layer each time."
            )
        if self._record is not None:
            self._record.hidden, self._record.scores = hidden, scores
        return scores


def _prepare(model: Backbone, attached: Attached, graph: Graph) -> None:
    """The model's `prepare` after `attach`: it also builds the methods, and wraps `forward`."""
    del vars(model)["prepare"]
    found = survey(model, graph)
    model.prepare(graph)
    layers = [_layer(index, *arguments) for index, arguments in enumerate(found.hidden)]
    attached.layers, attached.calls, attached.products = len(layers), found.calls, found.products
    for method in attached:
        assert isinstance(method, Method)
        _check_needs(method, model, len(layers), found.products)
        # Leave the random state alone, so that runs with and without the method share dropout.
        with torch.random.fork_rng([]):
            method.build(layers)
            method.on_attach(graph)
    model.add_module(ATTRIBUTE, attached.train(model.training))
    evaluated = methods_of(model, "hidden", "weigh")
    if methods_of(model, *PASS_HOOKS):
        vars(model)["forward"] = partial(attached.forward, model)
    vars(model).update(
        reads_neighbours_only=model.reads_neighbours_only and all(m.row_by_row for m in evaluated),
        cuda_graph_safe=model.cuda_graph_safe and all(m.cuda_graph_safe for m in attached),
    )


def _check_needs(method: Method, model: Backbone, layers: int, products: int) -> None:
    name, host = type(method).__name__, type(model).__name__
    if overrides(method, *PASS_HOOKS) and not list(model.parameters()):
        raise NotApplicableError(
            f"{name} cannot act on {host}, which learns nothing. Choose a GNN."
        )
    if overrides(method, "hidden") and not layers:
        raise NotApplicableError(f"{name} acts between layers, but {host} {NO_HIDDEN_LAYER}")
    if overrides(method, "weigh") and not products:
        raise NotApplicableError(
            f"{name} acts on the edges, but {host} never reads `adjacency`. Choose a GNN."
        )


def _layer(index: int, h: Tensor, before: object) -> Layer:
    if isinstance(before, Dropped) and before.output.shape == h.shape:
        return Layer(index, h.shape[1], before.undropped)
    if isinstance(before, Tensor) and before.shape == h.shape:
        return Layer(index, h.shape[1], before)
    return Layer(index, h.shape[1], None)


def _weighed(draw: Callable[[], SparseMatrix], methods: list[Method]) -> SparseMatrix:
    matrix = draw()
    for method in methods:
        matrix = _checked(method, "weigh", method.weigh(matrix), matrix)
        if matrix.values.requires_grad:
            raise InputError(
                f"{type(method).__name__}.weigh returned values that need a gradient, but products "
                "treat Â as a constant. Detach them, or learn through `hidden` instead."
            )
    return matrix


def _checked(method: Method, hook: str, result: Any, like: Tensor | SparseMatrix) -> Any:
    """A hook's result, which must be of the kind and shape that the hook was given."""
    kind = Tensor if isinstance(like, Tensor) else SparseMatrix
    if isinstance(result, kind) and result.shape == like.shape:
        return result
    got = f"shape {tuple(result.shape)}" if isinstance(result, kind) else type(result).__name__
    raise InputError(
        f"{type(method).__name__}.{hook} must return a {kind.__name__} of shape "
        f"{tuple(like.shape)}; got {got}."
    )
