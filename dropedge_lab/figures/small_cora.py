"""Figures 4 and 5 of Huang et al.: untrained models of width 2, with no ReLU, on Small-Cora."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import ortho_group

from dropedge_lab.figures.canvas import COLOURS, GREY, panels, style
from dropedge_lab.graph import Graph
from dropedge_lab.smoothing.theory import Smoothing

DEPTH = 400
_MODELS: dict[str, dict[str, float]] = {
    "GCN": {},
    "GCN-b": {"bias": 0.05},
    "ResGCN": {"alpha": 0.2},
    "APPNP": {"teleport": 0.5},
}
_RATES, _SHOWN_RATE, _SHOWN_DEPTHS = (0.0, 0.5, 0.7), 0.5, (10, 100, DEPTH)


def models_table(graph: Graph, seed: int) -> pd.DataFrame:
    """The numbers of Figure 4, which compares four models.

    Rows with a `distance` make the curves, and rows with a `node` the scatter plots.
    """
    parts = [
        _simulate(graph, model, 0.0, seed, (0, DEPTH) if model == "GCN" else (DEPTH,))
        for model in _MODELS
    ]
    return pd.concat(parts, ignore_index=True)


def dropedge_table(graph: Graph, seed: int) -> pd.DataFrame:
    """The numbers of Figure 5, which compares drop rates.

    One draw of edges serves all layers, and the distance is to that draw's own subspace.
    """
    parts = [
        _simulate(graph, "GCN", rate, seed, _SHOWN_DEPTHS if rate == _SHOWN_RATE else ())
        for rate in _RATES
    ]
    return pd.concat(parts, ignore_index=True)


def _simulate(
    graph: Graph, model: str, drop_rate: float, seed: int, shown: Collection[int]
) -> pd.DataFrame:
    """Run DEPTH random layers: d_M at every depth, and the nodes' outputs at the `shown` ones."""
    smoothing = Smoothing(graph).sampled(drop_rate, seed)
    bias, alpha, teleport = (_MODELS[model].get(key, 0.0) for key in ("bias", "alpha", "teleport"))
    weights = ortho_group.rvs(2, DEPTH, np.random.default_rng(seed))
    outputs = [start := graph.features.astype(np.float64)]
    for weight in weights:
        mixed = smoothing.propagate(h := outputs[-1])
        if teleport:
            outputs.append((1 - teleport) * mixed + teleport * start)
        else:
            outputs.append(mixed @ weight + bias + alpha * h)
    curve = {
        "depth": range(DEPTH + 1),
        "distance": [smoothing.distance(h) for h in outputs],
        "components": smoothing.components,
    }
    nodes = {
        "node": graph.ids.tolist(),
        "degree": np.diff(graph.adjacency.indptr),
        "component": Smoothing(graph).component,
    }
    clouds = [{"depth": d, **nodes, "x": outputs[d][:, 0], "y": outputs[d][:, 1]} for d in shown]
    run: Mapping[str, Any] = {"model": model, "drop_rate": drop_rate}
    return pd.concat(pd.DataFrame({**run, **part}) for part in (curve, *clouds))


def draw_models(data: pd.DataFrame) -> Figure:
    figure, (top, bottom) = panels(2, 4, "Over-smoothing on Small-Cora (dot size: degree)")
    curves, clouds = data[data.distance.notna()], data[data.node.notna()]
    _scatter(top[0], clouds[clouds.depth == 0], "(a) Input")
    top[0].legend(fontsize="small")
    for number, model in enumerate(_MODELS):
        if number:
            for name, line in (("GCN", 0), (model, number)):
                _curve(top[number], curves[curves.model == name], name, line)
            top[number].set_title(f"({'abcd'[number]}) GCN and {model}")
        last = clouds[(clouds.model == model) & (clouds.depth == DEPTH)]
        _scatter(bottom[number], last, f"({'efgh'[number]}) {model}, depth {DEPTH}")
    return figure


def draw_dropedge(data: pd.DataFrame) -> Figure:
    title = "GCN with DropEdge on Small-Cora (dot size and colour: as before dropping)"
    figure, ((first, *rest),) = panels(1, 4, title)
    curves, clouds = data[data.distance.notna()], data[data.node.notna()]
    for number, (rate, curve) in enumerate(curves.groupby("drop_rate")):
        _curve(first, curve, f"p = {rate:g}: {curve.components.iloc[0]:.0f} components", number)
    first.set_title("(a) Distance")
    for axes, letter, (depth, cloud) in zip(rest, "bcd", clouds.groupby("depth"), strict=True):
        _scatter(axes, cloud, f"({letter}) p = {_SHOWN_RATE}, depth {depth}")
    rest[0].legend(fontsize="small")
    return figure


def _curve(axes: Axes, curve: pd.DataFrame, label: str, number: int) -> None:
    axes.semilogy(curve.depth, curve.distance, label=label, **style(number))
    axes.set(xlabel="depth", ylabel="distance to the subspace, $d_M$")
    axes.legend(fontsize="small")


def _scatter(axes: Axes, cloud: pd.DataFrame, title: str) -> None:
    largest_first = sorted((part for _, part in cloud.groupby("component")), key=len, reverse=True)
    for part, colour, marker in zip(largest_first, (GREY, COLOURS[4]), "o^", strict=True):
        label = f"component of {len(part)} nodes"
        sizes = 5 + 1.2 * part.degree
        axes.scatter(part.x, part.y, sizes, colour, marker=marker, alpha=0.7, lw=0, label=label)
    axes.set(title=title, xlabel="feature 1", ylabel="feature 2")
    axes.locator_params(nbins=4)
