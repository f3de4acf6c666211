"""A diagnosis in words and tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.cli.output import aligned
from dropedge_lab.report.table import printable, wrap
from dropedge_lab.smoothing.diagnosis import Diagnosis
from dropedge_lab.smoothing.dropping import SAMPLES

_COLUMNS = {
    "norm": "‖H‖",
    "distance": "d_M",
    "bound": "bound",
    "factor": "v",
    "radius": "r",
    "relative_distance": "d_M/‖H‖",
    "dirichlet_energy": "energy",
    "mad": "MAD",
    "numerical_rank": "rank",
    "singular_value": "s",
    "gradient": "‖∇H‖",
    "weight_gradient": "‖∇W‖",
}


def graph_text(data: Mapping[str, Any], width: int) -> str:
    heading = f"{printable(data['dataset'])}: {data['nodes']:,} nodes, {data['edges']:,} edges"
    rows = [
        ["", "components", "λ", ""],
        ["whole graph", f"{data['components']:,}", f"{data['lambda']:.6f}", ""],
    ]
    note = "A product with Â multiplies d_M, the distance from over-smoothing, by at most λ."
    if rate := data["drop_rate"]:
        bounds = "Theorem 3: {lambda_lower:.6f} ≤ {lambda_expected_signed:.6f} ≤ {lambda_upper:.6f}"
        rows += [
            [
                f"expected at drop rate {rate:g}",
                f"{data['components_expected']:,}",
                f"{data['lambda_expected']:.6f}",
                bounds.format(**data),
            ],
            [
                f"mean of {SAMPLES} samples",
                f"{data['components_sampled']:,.1f}",
                f"{data['lambda_sampled']:.6f}",
                "from {lambda_sampled_min:.6f} to {lambda_sampled_max:.6f}".format(**data),
            ],
        ]
        if data["lambda_expected"] > data["lambda_expected_signed"] + 1e-6:
            note += " Here λ is the size of a negative eigenvalue, which Theorem 3 does not bound."
    else:
        note += " For what DropEdge does to λ, add a rate such as drop_rate=0.5."
    return f"{heading}\n\n{aligned(rows)}\n{_paragraphs([note], width)}"


def run_text(diagnosis: Diagnosis, width: int) -> str:
    layers = [vars(layer) for layer in diagnosis.layers]
    keys = [key for key in _COLUMNS if any(layer[key] is not None for layer in layers)]
    rows = [["layer", *(_COLUMNS[key] for key in keys)]]
    rows += [[layer["layer"], *(_number(layer[key]) for key in keys)] for layer in layers]
    lines = [*diagnosis.notes]
    lines += [f"{name.capitalize()}: {evidence}" for name, evidence in diagnosis.findings.items()]
    table = f"\n{aligned(rows)}" if layers else ""
    return f"{table}\n{_paragraphs(lines, width)}\nVerdict: {title(diagnosis)}\n"


def title(diagnosis: Diagnosis) -> str:
    start = diagnosis.from_layer
    return (diagnosis.verdict or "none") + (f" from layer {start}" if start else "")


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.3g}" if value == 0 or 0.01 <= value < 1000 else f"{value:.1e}"


def _paragraphs(texts: Iterable[str], width: int) -> str:
    return "".join(f"{line}\n" for text in texts for line in wrap(text, width, "  "))
