"""Why a model did or did not learn: its layers beside Theorem 2, and a verdict."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.mlp import MLP
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.smoothing.bounds import contractions, uncovered
from dropedge_lab.smoothing.layers import Layer, measure_layers
from dropedge_lab.smoothing.theory import Smoothing
from dropedge_lab.smoothing.verdict import (
    OVER_SMOOTHED,
    Losses,
    Scores,
    findings,
    layer_span,
    smoothed_layers,
)


@dataclass(frozen=True)
class Diagnosis:
    """
    verdict:    the first of `findings`.
    from_layer: where over-smoothing starts, if that is the verdict.
    findings:   each verdict that holds, the gravest first, with its evidence in words.
    covered:    whether Theorem 2's assumptions hold, so that the layers have bounds.
    """

    verdict: str
    from_layer: int | None
    findings: dict[str, str]
    covered: bool
    notes: tuple[str, ...]
    layers: tuple[Layer, ...] = field(repr=False)


def diagnose(
    graph: Graph,
    model: Backbone,
    *,
    normalization: str = "aug_norm",
    history: Sequence[Losses] = (),
) -> Diagnosis:
    """Measure a copy of a trained model, on the CPU, in evaluation mode and on the whole graph.

    normalization: the one that it was trained with.
    history:       the training's epochs, which show over-fitting after the kept one.
    """
    check_choice("normalization", normalization, NORMALIZATIONS)
    if not (isinstance(model, Backbone) and model.state_dict()):
        raise InputError("diagnose takes a trained Backbone, such as fit(graph, model).model.")
    smoothing = Smoothing(graph)
    graph.check_trainable()
    model = copy.deepcopy(model).cpu().eval()
    layers, scores = measure_layers(graph, model, normalization, smoothing)

    departures = uncovered(model, normalization)
    if not all(math.isfinite(layer.norm) for layer in layers):
        departures.append("its layers overflow")
    if departures:
        notes = [f"Theorem 2 does not cover this model: {'; '.join(departures)}."]
    else:
        layers = _bounded(layers, graph, model, smoothing)
        notes = _on_contraction(layers)
    # Rows can be alike with no edge in use, but nothing has smoothed them.
    smoothed = smoothed_layers(layers) if graph.num_edges and type(model) is not MLP else []
    found = dict(findings(layers, smoothed, _scores(graph, scores), history))
    verdict = next(iter(found))
    if smoothed and verdict != OVER_SMOOTHED:
        notes.append(f"Neighbours are all but alike in {layer_span(smoothed)}, yet the model fits.")
    start = smoothed[0] if verdict == OVER_SMOOTHED else None
    return Diagnosis(verdict, start, found, not departures, tuple(notes), tuple(layers))


def _bounded(
    layers: list[Layer], graph: Graph, model: Backbone, smoothing: Smoothing
) -> list[Layer]:
    first, steps = contractions(model, graph, smoothing)
    before = [first, *(layer.distance for layer in layers[:-1])]
    return [
        replace(layer, bound=step.bound(distance), factor=step.factor, radius=step.radius)
        for layer, step, distance in zip(layers, steps, before, strict=True)
    ]


def _on_contraction(layers: list[Layer]) -> list[str]:
    count = sum(layer.radius is None for layer in layers)
    note = (
        f"v is 1 or more in {count} of {len(layers)} layers. There Theorem 2's bound still holds, "
        "but it promises no convergence and has no radius."
    )
    return [note] if count else []


def _scores(graph: Graph, scores: Tensor) -> Scores:
    train, val = graph.split.train, graph.split.val
    correct = scores.argmax(1).numpy() == graph.labels
    shares = np.unique(graph.labels[train], return_counts=True)[1] / train.size
    return Scores(
        train_loss=cross_entropy(scores[train], torch.as_tensor(graph.labels[train])).item(),
        train_acc=float(correct[train].mean()),
        val_acc=float(correct[val].mean()),
        guess_loss=float(-shares @ np.log(shares)),
        guess_acc=float(shares.max()),
    )
