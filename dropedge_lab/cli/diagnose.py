"""`dropedge-lab diagnose`: how a graph smooths, and why a run did or did not learn."""

import json
import math
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from dropedge_lab.cache import is_stream
from dropedge_lab.cli.diagnosis_text import graph_text, run_text, title
from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.cli.settings import AS_TYPED, read_settings
from dropedge_lab.errors import InputError, check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import Config
from dropedge_lab.lab.execution.hardware import slots
from dropedge_lab.lab.runs.prediction import is_reader
from dropedge_lab.lab.runs.reload import SavedRun, load_run
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.remarks import say
from dropedge_lab.smoothing.diagnosis import Diagnosis, diagnose
from dropedge_lab.smoothing.dropping import dropping
from dropedge_lab.smoothing.theory import Smoothing

_SETTINGS = (
    "run dataset drop_rate seed format output data_dir download store tracking_uri name device "
    "threads model method"
)
_OF_A_TRAINING = (
    "model",
    "method",
    "depth",
    "recipe",
    "train",
    "sampler",
    "normalization",
    "direction",
    "metric",
)
_PICTURES = (".png", ".pdf")


class _Epoch(NamedTuple):
    train_loss: float
    val_loss: float


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = _values(composer, call.arguments)
    options = composer.config({k: v for k, v in values.items() if _is_option(k)})
    check_number("drop_rate", options.drop_rate, 0, 1)
    check_count("seed", options.seed, low=0)
    if options.device not in ("auto", "cpu"):
        raise InputError(f"diagnose works on the CPU only; leave out device={options.device}.")
    is_picture = Path(options.output or "").suffix.lower() in _PICTURES
    output = Output(options, "diagnose")
    if "run" not in values:
        if is_picture:
            raise InputError(
                "Only a run has a plot; for a graph's, use dropedge-lab figure lambda."
            )
        data = _of_graph(Cell(composer, values).graph, options.drop_rate, options.seed)
        output.write(_json(data) if output.format == "json" else graph_text(data, output.width))
        return 0

    # These two choose the samples, and must not change the run's own.
    where = {key: value for key, value in values.items() if key not in ("run", "drop_rate", "seed")}
    if is_reader(composer, where.get("dataset", "")):
        del where["dataset"]  # It comes with the paths of the run's files, and names no graph.
    saved = load_run(composer, values["run"], where, has_layers=True)
    torch.set_num_threads(slots("cpu", 1, options.threads)[0].threads)
    with redirect_stdout(sys.stderr):
        restored = saved.restored()
        model, graph = restored.model, restored.graph
        diagnosis = _of_run(saved, model, graph)
    rate = options.drop_rate if "drop_rate" in values else saved.trial.arm.drop_rate
    data = _of_graph(graph.without_added(), rate, options.seed)
    picture = _picture(options, output, saved) if diagnosis.layers else None
    if is_picture:
        output.path = None
        if not picture:
            say(f"There are no layers to plot, so {options.output} is not written.")
    if output.format == "json":
        about = {"run_id": saved.run_id, "run": saved.entry.name}
        output.write(_json(about | data | asdict(diagnosis)))
    else:
        heading = f"Run {saved.run_id}: {saved.entry.name}\n"
        output.write(heading + graph_text(data, output.width) + run_text(diagnosis, output.width))
    if picture:
        from dropedge_lab.figures.canvas import save_picture
        from dropedge_lab.figures.diagnosis import draw

        figure = draw(diagnosis, f"{saved.entry.name}: {title(diagnosis)}")
        say(f"Wrote {save_picture(figure, picture)}")
    return 0


def _values(composer: Composer, arguments: list[str]) -> dict[str, Any]:
    has_run = any(argument.startswith("run=") for argument in arguments)
    for key in (argument.partition("=")[0] for argument in arguments):
        if key.partition(".")[0] in _OF_A_TRAINING and not (has_run and key in ("model", "method")):
            raise InputError(f"{key} is a setting of a training; train, then diagnose run=ID.")
    as_typed = AS_TYPED if has_run else ()
    return read_settings(composer, "diagnose", arguments, _SETTINGS.split(), as_typed)


def _is_option(key: str) -> bool:
    return key.partition(".")[0] not in AS_TYPED


def _of_graph(graph: Graph, drop_rate: float, seed: int) -> dict[str, Any]:
    for note in graph.notes:
        say(note)
    if graph.directed:
        say("λ and the other figures of the graph need symmetry, so they ignore its direction.")
        graph = graph.as_undirected()
    smoothing = Smoothing(graph)
    return {
        "dataset": graph.name,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "components": smoothing.components,
        "lambda": smoothing.lambda_,
        **asdict(dropping(smoothing, drop_rate, seed)),
    }


def _of_run(saved: SavedRun, model: Backbone, graph: Graph) -> Diagnosis:
    curves, trial = saved.entry.curves, saved.trial
    pairs = zip(curves["curve/train_loss"], curves.get("curve/val_loss", ()), strict=False)
    history = [_Epoch(train, val) for (_, train), (_, val) in pairs]
    found = diagnose(graph, model, normalization=trial.normalization, history=history)
    if (sampler := trial.arm.settings.get("sampler", "uniform")) != "uniform":
        note = (
            f"The run used sampler={sampler}. The expected and sampled figures are for "
            "uniform DropEdge, on the graph that the run was evaluated on."
        )
        return replace(found, notes=(*found.notes, note))
    return found


def _picture(options: Config, output: Output, saved: SavedRun) -> Path | None:
    """The file that `output` names, or one in the folder that it names, or else in the store."""
    if output.path and output.path.suffix.lower() in _PICTURES:
        return output.path
    if (
        output.path
        and not is_stream(output.path)
        and output.path != Path(options.output or "").expanduser().resolve()
    ):
        return output.path.with_suffix(".png")
    store = saved.weights.parents[1]
    if os.access(store, os.W_OK):
        return store / "diagnoses" / f"{Path(saved.run_id).name}.png"
    say("The store is read-only; for the plot, add output=FILE.png.")
    return None


def _json(data: Any) -> str:
    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return [*map(finite, value)]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(data), indent=2) + "\n"
