"""Theorem 2 for the project's own models: which it covers, and its bound at each layer."""

import torch

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import methods_of
from dropedge_lab.models.appnp import APPNP
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.gcn import GCN, GCNb
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.layers import GraphConv
from dropedge_lab.models.resgcn import ResGCN
from dropedge_lab.smoothing.measures import spectral_norm
from dropedge_lab.smoothing.theory import Contraction, Smoothing


def uncovered(model: Backbone, normalization: str) -> list[str]:
    """The reasons why Theorem 2 does not cover this model in evaluation mode; none if it does.

    A subclass is never covered, since its `forward` may do anything.
    """
    if type(model) not in (GCN, GCNb, ResGCN, APPNP):
        return [f"{type(model).__name__} is none of GCN, GCN-b, ResGCN and APPNP"]
    departures = {
        f"its normalization is {normalization}, not aug_norm": normalization != "aug_norm",
        "it reads the arcs one way, so its Â is not symmetric": model.reads_direction
        != "undirected",
        "it has batch norm": getattr(model, "batch_norm", False),
        "it has self weights": getattr(model, "self_weight", False),
        "its one skip spans the whole stack": getattr(model, "skip", "") == "stack",
        "a method changes its layers": methods_of(model, "hidden", "weigh"),
    }
    return [departure for departure, holds in departures.items() if holds]


def contractions(
    model: Backbone, graph: Graph, smoothing: Smoothing
) -> tuple[float, list[Contraction]]:
    """d_M(H₀) and each layer's contraction, for a covered model.

    APPNP's H₀ is its perceptron's output: the theorem says nothing of the perceptron itself.
    """
    if isinstance(model, APPNP):
        with torch.no_grad():
            start = model.perceptron(input_features(graph, model, torch.device("cpu")))
        step = smoothing.contraction(teleport=model.teleport, start=start)
        return smoothing.distance(start), [step] * model.depth
    layers = [layer for layer in model.modules() if isinstance(layer, GraphConv)]
    alpha = model.alpha if isinstance(model, ResGCN) else 0.0
    return smoothing.distance(graph.features), [
        smoothing.contraction(
            s=spectral_norm(layer.weight),
            bias=layer.bias,
            alpha=0.0 if layer in (layers[0], layers[-1]) else alpha,
        )
        for layer in layers
    ]
