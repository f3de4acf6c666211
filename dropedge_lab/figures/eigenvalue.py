"""Figure 3 of Huang et al.: λ and its bounds against the drop rate, beside sampled graphs' λ."""

import pandas as pd
from matplotlib.figure import Figure

from dropedge_lab.figures.canvas import GREY, panels, style
from dropedge_lab.graph import Graph
from dropedge_lab.smoothing.dropping import SAMPLES, dropping
from dropedge_lab.smoothing.theory import Smoothing

# The drop rates are closer together near 1, where the lower bound rises steeply.
_RATES = [*(step / 20 for step in range(20)), 0.97, 0.98, 0.99, 1.0]


def table(graph: Graph, seed: int) -> pd.DataFrame:
    smoothing = Smoothing(graph)
    rows = [{"dataset": graph.name, **vars(dropping(smoothing, p, seed))} for p in _RATES]
    return pd.DataFrame(rows)


def draw(data: pd.DataFrame) -> Figure:
    figure, ((bounded, sampled, parts),) = panels(1, 3, f"DropEdge and λ on {data.dataset[0]}")
    rate = data.drop_rate
    bounded.fill_between(rate, data.lambda_lower, data.lambda_upper, color=GREY, alpha=0.12, lw=0)
    bounded.plot(rate, data.lambda_upper, label="upper bound γ(p)", color=GREY, linestyle="-.")
    bounded.plot(rate, data.lambda_expected_signed, label="λ(p), signed", **style(0))
    bounded.plot(rate, data.lambda_lower, label="lower bound μ(p)", color=GREY, linestyle=":")
    bounded.set(title="(a) The expected graph (Theorem 3)", ylabel="second eigenvalue")

    # With no edge left there is no eigenvalue to sample.
    some, samples = data[rate < 1], f"mean of {SAMPLES} samples"
    sampled.plot(rate, data.lambda_expected, label="expected graph", **style(0))
    sampled.plot(some.drop_rate, some.lambda_sampled, label=f"{samples}, and range", **style(1))
    spread = some.drop_rate, some.lambda_sampled_min, some.lambda_sampled_max
    sampled.fill_between(*spread, color=style(1)["color"], alpha=0.2, lw=0)
    sampled.set(title="(b) Sampled graphs", ylabel="λ")

    parts.plot(rate, data.components_sampled, label=samples, **style(1))
    parts.set(title="(c) Components (Theorem 4)", ylabel="connected components", ylim=0)
    for axes in figure.axes:
        axes.set_xlabel("drop rate p")
        axes.ticklabel_format(useOffset=False)
        axes.legend(fontsize="small")
    return figure
