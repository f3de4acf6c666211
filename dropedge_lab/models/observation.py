"""Pass each layer's output to a callback, which is how `diagnose` measures a model.

By default every `GraphConv`, every product with Â and every message-passing layer of PyTorch
Geometric counts as a layer, so most models need do nothing. A model whose layers are something
else passes the output of each through `observed`.
"""

import itertools
from collections.abc import Callable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from dropedge_lab.models.hooks import Observer, hooked, observed
from dropedge_lab.models.layers import GraphConv
from dropedge_lab.models.message_passing import (
    first_matrix,
    message_passing_layers,
    node_features,
)
from dropedge_lab.ops.adjacency import Adjacency, CountedDraws
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix


def observe(
    model: nn.Module, inputs: Callable[[], tuple[Features, SparseMatrix]], observer: Observer
) -> Tensor:
    """Run the model, and return its class scores. `observer` gets each layer, the scores last.

    It gets nothing at all from a model that uses the edges outside any layer that can be seen.
    `inputs` gives the features and Â for each pass.
    """
    last: Tensor | None = None
    rows: list[int] = []
    steps: list[int] = []

    def see(h: Tensor, weight: Tensor | None) -> None:
        nonlocal last
        last = h
        observer(h, weight)

    with hooked(observer=see):
        scores, draws = _run(
            model, *inputs(), lambda h, _: rows.append(len(h)), lambda h: steps.append(len(h))
        )
        if last is None:  # The model reported no layer, so run it again with the default ones.
            # Each use of the adjacency needs a layer, with a row for each node.
            if {*rows} != {len(scores)} or draws > len(rows):
                return scores
            del scores
            # A model with one PyG layer, such as APPNP, also shows that layer's propagation steps.
            # The last step is left out, since the layer's own output stands for it.
            shown = len(steps) - 1 if len(rows) == 1 else 0
            scores, _ = _run(model, *inputs(), observed, _first(shown, observed))
        if last is None or not _are_scores_of(last, scores):
            observed(scores)
    return scores


def _run(
    model: nn.Module,
    x: Features,
    matrix: SparseMatrix,
    on_layer: Callable[[Tensor, Tensor | None], object],
    on_step: Callable[[Tensor], object],
) -> tuple[Tensor, int]:
    """Call `on_layer` after each default layer, and `on_step` after each of PyG's `propagate`s.

    Returns the scores, and how often the model used the adjacency.
    """
    draw = CountedDraws(matrix)

    def after_layer(layer: nn.Module, _: object, output: object) -> None:
        on_layer(node_features(output), first_matrix(layer))

    def after_step(layer: nn.Module, _: object, output: Tensor) -> None:
        on_step(output)

    passing = message_passing_layers(model)
    convolutions = [layer for layer in model.modules() if isinstance(layer, GraphConv)]
    with ExitStack() as hooks:
        for layer in (*convolutions, *passing):
            hooks.enter_context(layer.register_forward_hook(after_layer))
        for part in (part for layer in passing for part in layer.modules()):
            if register := getattr(part, "register_propagate_forward_hook", None):
                hooks.enter_context(register(after_step))
        scores: Tensor = model(x, _ObservedAdjacency(draw, on_layer))
    return scores, draw.count


def _first(count: int, function: Callable[[Tensor], object]) -> Callable[[Tensor], object]:
    """`function`, for the first `count` calls only."""
    calls = itertools.count()
    return lambda h: next(calls) < count and function(h)


def _are_scores_of(h: Tensor, scores: Tensor) -> bool:
    """Whether the scores are H, or only its log-softmax."""
    if scores is h:
        return True
    return scores.shape == h.shape and torch.allclose(scores, h.log_softmax(1), atol=1e-6)


class _ObservedAdjacency(Adjacency):
    def __init__(
        self, draw: Callable[[], SparseMatrix], on_layer: Callable[[Tensor, None], object]
    ) -> None:
        super().__init__(draw)
        self._on_layer = on_layer

    def __matmul__(self, h: Tensor) -> Tensor:
        return self._seen(super().__matmul__(h))

    def mix(self, h: Tensor, scale: float, plus: Tensor) -> Tensor:
        return self._seen(super().mix(h, scale, plus))

    def _seen(self, h: Tensor) -> Tensor:
        self._on_layer(h, None)
        return h
