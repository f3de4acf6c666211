"""The defaults of searched settings that a trial does not show, since only a class has them."""

import sys
from contextlib import redirect_stdout, suppress
from typing import Any

from dropedge_lab.lab.config.component import parameters, parameters_of
from dropedge_lab.lab.config.overrides import identity_of
from dropedge_lab.lab.config.sweep_file import flatten
from dropedge_lab.lab.sweep.cell import Cell


def hidden_defaults(cell: Cell) -> dict[str, Any]:
    """Those of `model.args.*`, tuples and the like, unless the space begins with them."""
    if cell.skipped:
        return {}
    trial = cell.trial()
    shown, nested = trial.settings(), [f"model.{name}" for name in trial.model.nested]
    written = flatten("model", cell.config.model, "model.")
    found = {}
    for key, dimension in cell.space.items():
        owner, _, name = key.rpartition(".")
        if key in shown and not key.startswith(tuple(f"{each}." for each in nested)):
            continue
        classes = {"model": [trial.model], "method": [*trial.arm.methods]}.get(owner, [])
        signatures = [parameters(each.target) for each in classes]
        signatures += _layers_parameters(cell) if owner in nested else []
        first = dimension.values[0]
        default = written.get(key, next((each[name] for each in signatures if name in each), first))
        with suppress(TypeError):  # No space can hold it: it is a function, or there is no default.
            if identity_of(default) != identity_of(first):
                found[key] = default
    return found


def _layers_parameters(cell: Cell) -> list[dict[str, Any]]:
    """The wrapped class's, then its layers': PyG's GAT leaves `heads` to its GATConv."""
    import torch

    from dropedge_lab.ops.device import seeded

    model = cell.trial().build_model()
    # If it cannot be built, its trials will say why.
    with (
        suppress(Exception, SystemExit),
        seeded(0, torch.device("cpu")),
        redirect_stdout(sys.stderr),
        torch.device("meta"),
    ):
        model.build(cell.graph.num_features, cell.graph.num_classes)
    classes: list[type] = [type(layer) for layer in model.modules() if layer is not model]
    return [*map(parameters_of, classes)]
