"""Plot a diagnosis's measures against the layer."""

from dataclasses import asdict

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dropedge_lab.figures.canvas import GREY, panels, style
from dropedge_lab.smoothing.diagnosis import Diagnosis
from dropedge_lab.smoothing.verdict import SMOOTH_MAD, VANISHED_GRADIENT

# Each panel's axis label, its lines, and a level to mark.
_PANELS = {
    "Distance to the subspace": (
        "norm",
        {"distance": "$d_M(H)$", "bound": "Theorem 2's bound", "norm": "‖H‖"},
        None,
    ),
    "Smoothness": (
        "share of ‖H‖, or cosine distance",
        {"relative_distance": "$d_M(H)$/‖H‖", "dirichlet_energy": "Dirichlet energy", "mad": "MAD"},
        ("MAD's threshold", SMOOTH_MAD),
    ),
    "Weights and rank": (
        "value",
        {"singular_value": "largest singular value s", "numerical_rank": "numerical rank of H"},
        None,
    ),
    "Gradients of the training loss": (
        "norm",
        {"gradient": "for H", "weight_gradient": "for W"},
        ("threshold for W", VANISHED_GRADIENT),
    ),
}


def draw(diagnosis: Diagnosis, title: str) -> Figure:
    """Draw four panels on logarithmic axes, which leave out any zeros."""
    data = pd.DataFrame(map(asdict, diagnosis.layers), dtype=float)
    figure, grid = panels(2, 2, title)
    figure.set_size_inches(9, 6.5)
    for axes, (name, (unit, lines, level)) in zip(grid.flat, _PANELS.items(), strict=True):
        for number, (key, label) in enumerate(lines.items()):
            if (values := data[key].where(data[key] > 0)).notna().any():
                axes.semilogy(data.layer, values, label=label, marker=".", **style(number))
        if level:
            axes.axhline(level[1], label=level[0], color=GREY, linestyle=":")
        if axes.lines:
            axes.legend(fontsize="small")
        axes.set(title=name, xlabel="layer", ylabel=unit, xlim=(0.5, len(data) + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
