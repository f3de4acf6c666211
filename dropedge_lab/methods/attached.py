"""Attach methods to a model, and run their hooks whenever the model runs."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, cast

import torch
from torch import Tensor, nn

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import (
    HOOKS,
    NO_HIDDEN_LAYER,
    PASS_HOOKS,
    Method,
    Pass,
    checked,
    overrides,
)
from dropedge_lab.methods.visitor import LayerVisitor, layer_of
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.hooks import hooked
from dropedge_lab.models.survey import Survey, survey
from dropedge_lab.models.user_code import is_user_code, lent
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

# The model's attribute that holds its methods, and so the prefix of their keys in its state_dict.
ATTRIBUTE = "attached_methods"

Methods = Method | Sequence[Method] | None


def attach(model: Backbone, methods: Methods, surveyed: Survey | None = None) -> None:
    """Give a built model copies of these methods.

    Call it between `model.build(features, classes)` and `model.prepare(graph)`, which then also
    builds and prepares the methods. After that, `load_state_dict` takes the weights of a model
    that `fit` trained with the same methods.

    surveyed: the survey of another copy of the model, which saves making one.
    """
    methods = copy.deepcopy(as_list(methods))
    if methods and hasattr(model, ATTRIBUTE):
        raise InputError("This model has its methods already. Start from a new, unbuilt model.")
    # The methods' sizes depend on the layers, and finding those takes a graph.
    vars(model)["prepare"] = partial(_prepare, model, Attached(methods), surveyed)


def as_list(methods: Methods) -> list[Method]:
    """The methods that `fit` was given, checked."""
    if methods is None:
        return []
    given: list[Any] = list(methods) if isinstance(methods, list | tuple) else [methods]
    for method in given:
        if not isinstance(method, Method):
            raise InputError(f"A method must be a Method, such as PairNorm(); got {method!r}.")
        if not overrides(method, *HOOKS) and method.dropped_share() != 0:
            raise InputError(
                f"{type(method).__name__} would do nothing. Define one of {', '.join(HOOKS)}."
            )
    for picker, other in product(given, given):
        if overrides(picker, "examples") and other.compares_features and other.dropped_share() != 0:
            raise NotApplicableError(
                f"{type(other).__name__} would choose edges by the features that "
                f"{type(picker).__name__} hides from an epoch. Choose another sampler."
            )
    return given


def methods_of(model: nn.Module, *hooks: str) -> list[Method]:
    """A model's methods or, given hooks, those of them that define any."""
    methods = getattr(model, ATTRIBUTE, ())
    return [method for method in methods if not hooks or overrides(method, *hooks)]


def training_losses(
    model: Backbone,
    data: Callable[[], tuple[Features, Tensor, Tensor]],
    sample: Callable[[], Adjacency],
) -> Iterator[Tensor]:
    """The model's losses of one epoch, after its methods.

    data:   gives the features, the training nodes and their labels.
    sample: draws the edges of a pass.
    """
    if not methods_of(model, *PASS_HOOKS):
        x, nodes, labels = data()
        return model.losses(x, sample(), nodes, labels)
    attached = getattr(model, ATTRIBUTE)

    def passes(methods: list[Method]) -> Iterator[Pass]:
        def again(count: int) -> Pass:
            return next(passes(methods[:count]))

        def run(loss: Tensor, latest: _Record, count: int) -> Pass:
            x, nodes, labels = data()
            return Pass(
                loss=loss,
                scores=latest.scores,
                x=x,
                adjacency=adjacency,
                nodes=nodes,
                labels=labels,
                task=model.task,
                again=partial(again, count),
                _hidden=latest.read_hidden,
            )

        (x, nodes, labels), adjacency = data(), sample()
        for loss, latest in attached.recorded(model.losses(x, adjacency, nodes, labels)):
            if latest.scores is None:
                raise NotApplicableError(
                    f"{attached.names} needs whole forward passes, but {type(model).__name__} "
                    "trains without them, as mini-batch models do. Choose a full-batch model; in "
                    "a `losses` of your own, call self(x, adjacency)."
                )
            total = loss
            for count, method in enumerate(methods):
                total = checked(method, "loss", method.loss(run(total, latest, count)), loss)
            yield run(total, latest, 0)

    return (run.loss for run in passes(methods_of(model, "loss")))


@dataclass
class _Record:
    """What a forward pass leaves for the loss."""

    scores: Any = None
    hidden: list[Tensor] = field(default_factory=list)
    lacks_gradient: bool = False

    def read_hidden(self) -> list[Tensor]:
        if self.lacks_gradient:
            raise NotApplicableError(
                "The loss reads hidden features, but reentrant checkpointing gives them no "
                "gradient. Call checkpoint with use_reentrant=False."
            )
        return self.hidden


class Attached(nn.ModuleList):
    """A model's methods, in the order in which they apply."""

    # From the survey, if a method needs one: each hidden layer's index by its call of
    # `between_layers`, the number of those calls, and the number of products with Â.
    indices: dict[int, int]
    calls = products = 0
    _record: _Record | None = None

    @property
    def names(self) -> str:
        """Of the methods that act within a pass."""
        return "+".join(type(m).__name__ for m in self if overrides(cast(Method, m), *PASS_HOOKS))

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
        hidden = list[Tensor]() if self._record and methods_of(model, "loss") else None
        visitor = None
        if changers or hidden is not None:
            in_users_pass = type(model).runs_user_code and torch.is_grad_enabled()
            visitor = LayerVisitor(changers, self.indices, x, hidden, in_users_pass)
        if weighers:
            adjacency = copy.copy(adjacency)
            adjacency.draw = partial(_draw_weighed, adjacency.draw, weighers)
        with hooked(visitor=visitor):
            scores = type(model).forward(model, x, adjacency, **options)
        if visitor:
            visitor.finish(scores)
            if changers and len(visitor.calls) != self.calls:
                raise NotApplicableError(
                    f"{self.names} needs the same layers in every pass, but {type(model).__name__} "
                    f"ran {self.calls} and then {len(visitor.calls)}. Make its forward run every "
                    "layer each time."
                )
        if record := self._record:
            record.scores, record.hidden = scores, hidden or []
            record.lacks_gradient = bool(visitor and visitor.hidden_lacks_gradient)
        return scores


def needs_survey(methods: Iterable[Method]) -> bool:
    return any(overrides(method, "keep_by_layer", *PASS_HOOKS) for method in methods)


def _prepare(model: Backbone, attached: Attached, found: Survey | None, graph: Graph) -> None:
    """The model's `prepare` after `attach`: it also builds the methods, and wraps `forward`."""
    del vars(model)["prepare"]
    methods = cast(list[Method], list(attached))
    is_needed = needs_survey(methods) and not isinstance(model, Estimator)
    found = found or (survey(model, graph) if is_needed else Survey({}, 0, 0))
    model.prepare(lent(graph, model.prepare))
    if not methods:
        return
    layers = [layer_of(index, *layer) for index, layer in enumerate(found.hidden.values())]
    attached.indices = {call: index for index, call in enumerate(found.hidden)}
    attached.calls, attached.products = found.calls, found.products
    for method in methods:
        _check_needs(method, model, found)
        # Leave the random state alone, so that runs with and without the method share dropout.
        with torch.random.fork_rng([]):
            method.build(layers)
            method.on_attach(graph)
    model.add_module(ATTRIBUTE, attached.train(model.training))
    in_pass, evaluated = methods_of(model, *PASS_HOOKS), methods_of(model, "hidden", "weigh")
    if in_pass:
        vars(model)["forward"] = partial(attached.forward, model)
    vars(model).update(
        reads_neighbours_only=model.reads_neighbours_only and all(m.row_by_row for m in evaluated),
        cuda_graph_safe=model.cuda_graph_safe and all(m.cuda_graph_safe for m in methods),
        runs_user_code=model.runs_user_code or any(is_user_code(type(m)) for m in in_pass),
    )


def _check_needs(method: Method, model: Backbone, found: Survey) -> None:
    name, host = type(method).__name__, type(model).__name__
    if overrides(method, *PASS_HOOKS) and not list(model.parameters()):
        raise NotApplicableError(
            f"{name} cannot act on {host}, which learns nothing. Choose a GNN."
        )
    if overrides(method, "hidden") and not found.hidden:
        raise NotApplicableError(f"{name} acts between layers, but {host} {NO_HIDDEN_LAYER}")


def _draw_weighed(draw: Callable[[], SparseMatrix], methods: list[Method]) -> SparseMatrix:
    matrix = draw()
    for method in methods:
        matrix = weighed(method, matrix)
    return matrix


def weighed(method: Method, matrix: SparseMatrix) -> SparseMatrix:
    """The method's `weigh`, checked. The user's gets its own values, which it may change."""
    given = matrix
    if is_user_code(type(method)):
        given = replace(matrix, rows=matrix.rows._replace(values=matrix.values.clone()))
    result: SparseMatrix = checked(method, "weigh", method.weigh(given), given)
    if result.values.requires_grad:
        raise InputError(
            f"{type(method).__name__}.weigh returned values that need a gradient, but products "
            "treat Â as a constant. Detach them, or learn through `hidden` instead."
        )
    if given is not matrix and given.values._version:
        return result.with_values(result.values)  # The transpose must follow the change.
    return matrix if result is given else result
