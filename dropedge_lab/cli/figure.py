"""`dropedge-lab figure`: draw figures of Huang et al., or list them."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import aligned
from dropedge_lab.cli.settings import refuse
from dropedge_lab.errors import InputError, check_choice, check_count
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import Axis, Dimension, Overrides
from dropedge_lab.lab.config.schema import COMPARISONS, OPTIONS
from dropedge_lab.lab.storage.destination import FIGURE_EXPERIMENTS
from dropedge_lab.lab.storage.ledger import check_writable
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from dropedge_lab.lab.sweep.sweeper import Sweep


@dataclass(frozen=True)
class _Curves:
    """A figure of a sweep's losses. The user's settings win over `defaults`."""

    sweep: str
    title: str
    losses: tuple[str, ...]
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    defaults: tuple[str, ...] = ()


_BOTH, _VALIDATION = ("training", "validation"), ("validation",)
_TRAINED = {
    "losses": _Curves(
        "huang_figure1", "Depth and DropEdge", _BOTH, ("dataset", "model"), ("loss",)
    ),
    "backbones": _Curves(
        "huang_figure6", "DropEdge by backbone", _VALIDATION, ("dataset", "depth"), ("model",)
    ),
    "dropout": _Curves(
        "huang_dropout", "DropEdge and dropout", _VALIDATION, ("model", "depth"), ("dataset",)
    ),
    "layerwise": _Curves(
        "huang_layerwise", "Layer-wise DropEdge", _BOTH, ("dataset",), ("loss",), ("drop_rate=0.5",)
    ),
}
FIGURES = {
    "losses": "Figure 1: the losses of GCN-4 and GCN-8 (trains)",
    "lambda": "Figure 3: λ(p) within its bounds, on any dataset",
    "small_cora": "Figures 4 and 5: convergence to the subspace, without and with DropEdge",
    "backbones": "Figure 6: validation loss by backbone (trains)",
    "dropout": "Figure 7a–b: DropEdge with and without dropout (trains)",
    "layerwise": "Figure 7c–d: one draw of edges an epoch, or one a layer (trains)",
    "all": "All of these",
}
_UNREAD = "trials repeats protocol search prune vary_split table format dry_run"


def run(call: Call) -> int:
    if not call.arguments:
        sys.stdout.write(aligned([*FIGURES.items()]))
        return 0
    names = [check_choice("A figure", word, FIGURES) for word in call.arguments if "=" not in word]
    if not names:
        raise InputError(f"Name a figure: {', '.join(FIGURES)}.")
    names = [name for name in FIGURES if name != "all" and {name, "all"} & {*names}]
    arguments = [word for word in call.arguments if "=" in word]
    composer = Composer.create(call.config_dirs)
    values = composer.parse(arguments)
    refuse(values, [*_UNREAD.split(), *COMPARISONS], "does not apply to figure")
    for key, value in values.items():
        if isinstance(value, Dimension):
            raise InputError(f"figure searches nothing; give {key} a value, or a list a,b.")
    fixed = Overrides.of(values).fixed
    options = composer.config({key: value for key, value in fixed.items() if key in OPTIONS})
    folder = Path(options.output or "figures").expanduser().resolve()
    if folder.suffix.lower() in (".png", ".pdf", ".csv") and not folder.is_dir():
        raise InputError("A figure is three files, so output must be a folder.")
    check_writable("output", folder)

    # Every setting is checked before anything is drawn or trained.
    cells = {name: _cell(name, composer, values) for name in names if name not in _TRAINED}
    sweeps = {name: _plan(name, composer, values, arguments) for name in names if name in _TRAINED}
    for name, cell in cells.items():
        (_draw_lambda if name == "lambda" else _draw_small_cora)(cell, folder)
    missing = [_draw_losses(name, sweep, folder) for name, sweep in sweeps.items()]
    return int(any(missing))


def _cell(name: str, composer: Composer, values: Mapping[str, Any]) -> Cell:
    """The settings that a figure with no training reads."""
    groups = {"seed", *OPTIONS} | ({"dataset"} if name == "lambda" else set())
    # Composing them all finds a misspelt one.
    firsts = {k: v.values[0] if isinstance(v, Axis) else v for k, v in values.items()}
    check_count("seed", composer.config(firsts).seed, low=0)
    read = {key: value for key, value in firsts.items() if key.partition(".")[0] in groups}
    if unread := [key for key in values if key not in read]:
        say(f"figure {name} does not read {', '.join(unread)}.")
    if listed := [key for key in read if isinstance(values[key], Axis)]:
        say(f"figure {name} takes only the first {' and '.join(listed)}.")
    return Cell(composer, read)


def _plan(
    name: str, composer: Composer, values: Mapping[str, Any], arguments: list[str]
) -> "Sweep":
    from dropedge_lab.lab.sweep.sweeper import multirun

    one_seed = [] if isinstance(values.get("seed"), Axis) else ["seeds=1"]
    curves = _TRAINED[name]
    # It shares the sweep's trainings. An experiment of its own leaves that sweep's tables alone.
    defaults = [f"name={FIGURE_EXPERIMENTS[name]}", *one_seed, *curves.defaults]
    return multirun(composer, curves.sweep, [*defaults, *arguments])


def _draw_lambda(cell: Cell, folder: Path) -> None:
    from dropedge_lab.figures.eigenvalue import draw, table

    data = table(cell.graph, cell.config.seed)
    _save(draw(data), data, folder, "lambda")


def _draw_small_cora(cell: Cell, folder: Path) -> None:
    from dropedge_lab.datasets.small_cora import load_small_cora
    from dropedge_lab.figures import small_cora

    config = cell.config
    graph = load_small_cora(data_dir=config.data_dir, download=config.download)
    data = small_cora.models_table(graph, config.seed)
    _save(small_cora.draw_models(data), data, folder, "small_cora")
    data = small_cora.dropedge_table(graph, config.seed)
    _save(small_cora.draw_dropedge(data), data, folder, "small_cora_dropedge")


def _draw_losses(name: str, sweep: "Sweep", folder: Path) -> int:
    """Returns how many trainings are missing from the picture."""
    from dropedge_lab.figures.losses import draw, table
    from dropedge_lab.lab.sweep.loss_curves import trainings

    curves = _TRAINED[name]
    found, missing = trainings(sweep)
    data = table(found, curves.losses)
    _save(draw(data, curves.title, curves.rows, curves.columns), data, folder, name)
    return missing


def _save(figure: "Figure", data: "pd.DataFrame", folder: Path, name: str) -> None:
    from dropedge_lab.figures.canvas import save

    print(*save(figure, data, folder, name), sep="\n", flush=True)
