"""Diagnose why a model did or did not learn, from measurements of its layers."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from dropedge_lab.errors import InputError, NotApplicableError, check_choice
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.smoothing.bounds import contractions, uncovered
from dropedge_lab.smoothing.layers import MeasuredLayer, measure_layers
from dropedge_lab.smoothing.theory import Smoothing
from dropedge_lab.smoothing.verdict import (
    DIVERGED,
    HEALTHY,
    OVER_SMOOTHED,
    Losses,
    Scores,
    findings,
    layer_span,
    smoothed_layers,
)
from dropedge_lab.tasks.metrics import METRICS

_UNSEEN = (
    "This model's layers cannot all be seen, so nothing is known of over-smoothing. Use the edges "
    "only through GraphConv, products with the adjacency, or layers that subclass PyG's "
    "MessagePassing and return a row for each node."
)


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found.

    verdict:    the first of `findings`: `diverged`, `over-smoothed`, `vanishing gradients`,
                `under-fitted`, `over-fitted` or `healthy`. None if the layers cannot be seen.
    from_layer: where over-smoothing starts, if that is the verdict.
    findings:   each verdict that holds, the most serious first, with its evidence in words.
    covered:    whether Theorem 2's assumptions hold, so that the layers have bounds.
    notes:      other remarks, in sentences.
    layers:     the measurements of each layer; none if some cannot be seen.
    """

    verdict: str | None
    from_layer: int | None
    findings: dict[str, str]
    covered: bool
    notes: tuple[str, ...]
    layers: tuple[MeasuredLayer, ...] = field(repr=False)


def diagnose(
    graph: Graph,
    model: Backbone,
    *,
    normalization: str = "aug_norm",
    history: Sequence[Losses] = (),
) -> Diagnosis:
    """Check a trained model for over-smoothing, vanishing gradients, and under- or over-fitting.

    It measures each layer of a copy of the model, on the CPU, in evaluation mode and on the whole
    graph. The `Diagnosis` has the `verdict`, the evidence in `findings`, and the measured `layers`.

    graph:         the graph that the model read, such as `Result.graph`.
    model:         a trained model, such as `Result.model`.
    normalization: the one that it was trained with.
    history:       `Result.history`, to detect over-fitting after the best epoch.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.GCN(depth=32, hidden=16), settings=lab.TrainSettings(epochs=5))
    >>> diagnosis = lab.diagnose(graph, result.model, history=result.history)
    >>> "vanishing gradients" in diagnosis.findings, len(diagnosis.layers)
    (True, 32)
    """
    check_choice("normalization", normalization, NORMALIZATIONS)
    if not (isinstance(model, Backbone) and model.state_dict()):
        raise InputError("diagnose takes a trained Backbone, such as fit(graph, model).model.")
    if isinstance(model, Estimator):
        raise NotApplicableError(f"{type(model).__name__} has no layers. Choose a neural network.")
    smoothing = Smoothing(graph.without_added())
    graph.check_trainable()
    model = copy.deepcopy(model).cpu().eval()
    layers, scores = measure_layers(graph, model, normalization, smoothing)
    if not layers:
        found = dict(findings([], [], _scores(graph, scores), history))
        found.pop(HEALTHY, None)
        return Diagnosis(
            DIVERGED if DIVERGED in found else None, None, found, False, (_UNSEEN,), ()
        )

    departures = uncovered(model, normalization)
    if graph.added:
        departures.append("a method adds nodes, which these measures leave out")
    if not all(math.isfinite(layer.norm) for layer in layers):
        departures.append("its layers overflow")
    if departures:
        notes = [f"Theorem 2 does not cover this model: {'; '.join(departures)}."]
    else:
        layers = _with_bounds(layers, graph, model, smoothing)
        notes = _contraction_notes(layers)
    if graph.directed:
        notes.append("Smoothing is measured on the undirected graph, as the theorems need.")
    # A model that uses no edges cannot over-smooth, even if its nodes' outputs are alike.
    smoothed = smoothed_layers(layers) if graph.num_edges and type(model) is not MLP else []
    found = dict(findings(layers, smoothed, _scores(graph, scores), history))
    verdict = next(iter(found))
    if smoothed and verdict != OVER_SMOOTHED:
        notes.append(f"Neighbours are all but alike in {layer_span(smoothed)}, yet the model fits.")
    start = smoothed[0] if verdict == OVER_SMOOTHED else None
    return Diagnosis(verdict, start, found, not departures, tuple(notes), tuple(layers))


def _with_bounds(
    layers: list[MeasuredLayer], graph: Graph, model: Backbone, smoothing: Smoothing
) -> list[MeasuredLayer]:
    first, steps = contractions(model, graph, smoothing)
    before = [first, *(layer.distance for layer in layers[:-1])]
    return [
        replace(layer, bound=step.bound(distance), factor=step.factor, radius=step.radius)
        for layer, step, distance in zip(layers, steps, before, strict=True)
    ]


def _contraction_notes(layers: list[MeasuredLayer]) -> list[str]:
    count = sum(layer.radius is None for layer in layers)
    note = (
        f"v is 1 or more in {count} of {len(layers)} layers. There Theorem 2's bound still holds, "
        "but it promises no convergence and has no radius."
    )
    return [note] if count else []


def _scores(graph: Graph, scores: Tensor) -> Scores:
    task, train, val = graph.task, graph.split.train, graph.split.val
    metric, labels, known = task.metric(None), torch.tensor(graph.labels), graph.labels[train]
    targets = torch.tensor(task.targets(known))
    guesses = torch.tensor(task.guess(known)).to(scores).expand(train.size, -1)
    return Scores(
        metric=METRICS[metric].title,
        train_loss=task.loss(scores[train], targets).item(),
        train_score=task.score(metric, scores[train], labels[train]).item(),
        val_score=task.score(metric, scores[val], labels[val]).item(),
        guess_loss=task.loss(guesses, targets).item(),
        guess_score=task.trivial_score(metric, known),
    )
