"""`dropedge-lab predict`: every node's prediction and probabilities, from a saved run."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, aligned
from dropedge_lab.cli.settings import AS_TYPED, read_settings
from dropedge_lab.datasets.fetch.folders import FOLDER_NAMES, data_folders
from dropedge_lab.datasets.folds import ALL
from dropedge_lab.datasets.remarks import remarks
from dropedge_lab.errors import InputError, check_choice, check_flag
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.runs.prediction import Prediction, is_reader, predict, source_of
from dropedge_lab.lab.runs.reload import BEST, FINDING, SavedRun, load_run
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.imbalance import collapse_warning
from dropedge_lab.remarks import say
from dropedge_lab.report.table import printable
from dropedge_lab.tasks.metrics import METRICS

_SETTINGS = ("run", "output", "format", "nodes", "sort", "spreadsheet", "extrapolate", *FINDING)
_SUFFIXES = {"text": ".csv", "csv": ".csv", "json": ".json"}
_CLASSES_SHOWN = 50
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+\-@]")


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = read_settings(composer, "predict", call.arguments, _SETTINGS, (*AS_TYPED, "sort"))
    wanted = values.pop("run", BEST)
    takes_all = check_choice("nodes", values.pop("nodes", "all"), ("all", "unlabelled")) == "all"
    sort = values.pop("sort", None)
    for_spreadsheet = check_flag("spreadsheet", values.pop("spreadsheet", False))
    extrapolate = check_flag("extrapolate", values.pop("extrapolate", False))
    data = {key: values.pop(key) for key in [*values] if key.startswith("dataset.")}
    if "dataset" in values and is_reader(composer, values["dataset"]):
        data["dataset"] = values.pop("dataset")
    options = {key: value for key, value in values.items() if key not in AS_TYPED}
    output = Output(composer.config(options), "predictions", _SUFFIXES)

    saved = load_run(composer, wanted, values)
    source = source_of(saved, data)
    ranked_by = _ranked_by(sort, saved)
    if output.path:
        _check_replaceable(output.path, saved, source)
    with redirect_stdout(sys.stderr):
        prediction = predict(saved, source, extrapolate=extrapolate, for_labelled=takes_all)
    for line in _remarks(saved, prediction):
        say(line)
    table = prediction.table()
    if not takes_all:
        table = table[~prediction.graph.is_labelled]
        if table.empty:
            raise InputError("Every node has a label; leave out nodes=unlabelled.")
    if ranked_by:
        table = table.sort_values(ranked_by, ascending=False, kind="stable")
    if output.format != "json":
        _treat_formulas(table, escape=for_spreadsheet)
    if output.path is None:
        _write(table, sys.stdout, output.format, "utf-8")
        return 0
    with output.file() as partial:
        # Excel takes a file for UTF-8 only if it begins with a byte-order mark.
        _write(table, partial, output.format, "utf-8-sig" if for_spreadsheet else "utf-8")
    return 0


def _ranked_by(sort: str | None, saved: SavedRun) -> str | None:
    """The column of the class that `sort` names or, for a number, `prediction`."""
    if sort is None:
        return None
    if not (names := saved.entry.saved.get("class_names")):
        return check_choice("For a number, sort", sort, ["prediction"])
    alike = [name for name in names if name.casefold() == sort.casefold()]
    return f"prob_{alike[0] if len(alike) == 1 else check_choice('sort', sort, names)}"


def _check_replaceable(path: Path, saved: SavedRun, source: Cell) -> None:
    if not path.is_file():
        return
    settings = [*saved.cell.dataset.arguments.items(), *source.dataset.arguments.items()]
    # Any text may be a file's name. Unlike pathlib, os.path accepts text that cannot be one.
    named = [Path(os.path.expanduser(v)) for _, v in settings if isinstance(v, str)]  # noqa: PTH111
    store = saved.weights.parents[1]
    files = [*filter(os.path.isfile, named), store / "ledger.db", store / "mlflow.db"]
    folders = [
        saved.weights.parent,
        *(Path(v).expanduser() for k, v in settings if k == "root" and v),
    ]
    for name in FOLDER_NAMES:
        folders += data_folders(source.config.data_dir, name)
    if any(file.exists() and path.samefile(file) for file in files) or any(
        path.is_relative_to(folder.resolve()) for folder in folders
    ):
        raise InputError(f"{path} is part of the data or of the store; choose another output.")


def _remarks(saved: SavedRun, prediction: Prediction) -> Iterator[str]:
    graph = prediction.graph
    yield f"Run {saved.run_id}: {saved.entry.name}."
    if saved.members:
        yield _about_ensemble(saved)
    elif warning := collapse_warning(saved.cell, saved.entry.metrics):
        yield warning
    if prediction.is_own:
        tested = f" {_test_score(saved, prediction)}" if graph.split.test.size else ""
        yield f"{graph.num_nodes:,} nodes.{tested}"
        yield from _by_class(prediction)
        return
    split = "Earlier nodes keep their split" if graph.split.train.size else "split is left empty"
    unlabelled = np.count_nonzero(~graph.is_labelled)
    yield (
        f"{graph.num_nodes:,} nodes, {unlabelled:,} unlabelled, of a graph that differs from the "
        f"one it was trained on. {split}."
    )
    yield from remarks(graph)
    yield from _by_class(prediction)


def _about_ensemble(saved: SavedRun) -> str:
    metric, calibration = METRICS[saved.entry.params["metric"]], saved.entry.saved["calibration"]
    text = f"It blends {len(saved.members)} run{'s' * (len(saved.members) > 1)}."
    if any(each.trial.fold == ALL for each, _ in saved.members):
        score = metric.text(saved.entry.metrics["test_score"])
        text += (
            f" It scored a test {metric.title} of {score}, and then learnt from all known labels."
        )
    if threshold := calibration["threshold"]:
        names = saved.entry.saved["class_names"]
        answer = repr(names[1]) if saved.entry.saved["task"] == "classes" else "a label"
        text += f" It answers {answer} above a probability of {expit(threshold):.3g}."
    return text


def _test_score(saved: SavedRun, prediction: Prediction) -> str:
    """The accuracy or, if the task has none, the run's score, beside what was recorded."""
    recorded = saved.entry.metrics
    name, key = ("accuracy", "acc") if "test_acc" in recorded else (saved.cell.metric, "score")
    scores = prediction.test_score(name), recorded[f"test_{key}"]
    now, then = (METRICS[name].text(score, 2) for score in scores)
    why = "as recorded" if now == then else f"but {then} was recorded, on another device or version"
    return f"Test {METRICS[name].title} {now}, {why}."


def _by_class(prediction: Prediction) -> Iterator[str]:
    """Each class's precision and recall on the test nodes, the rarest first."""
    graph = prediction.graph
    if not (graph.split.test.size and graph.class_names):
        return
    members, answers, hits = prediction.test_counts()
    order = [code for code in np.argsort(members, kind="stable") if members[code] or answers[code]]
    rows = [["class", "test nodes", "precision", "recall"]]
    for code in order[:_CLASSES_SHOWN]:
        shares = (f"{hits[code] / n:.1%}" if n else "–" for n in (answers[code], members[code]))
        rows.append([printable(graph.class_names[code]), f"{members[code]:,}", *shares])
    yield aligned(rows).rstrip("\n")
    if len(order) > _CLASSES_SHOWN:
        yield f"and {len(order) - _CLASSES_SHOWN:,} larger classes"


def _treat_formulas(table: pd.DataFrame, *, escape: bool) -> None:
    """Warn of text that a spreadsheet would run. `escape` quotes it instead, which changes ids."""
    for column in table[["id", "prediction"]].select_dtypes(exclude="number"):
        risky = np.array([bool(_FORMULA.match(text)) for text in table[column]])
        if escape:
            table.loc[risky, column] = "'" + table.loc[risky, column]
        elif risky.any():
            say(
                f"A spreadsheet would run the {column} {table[column][risky].iloc[0]!r} as a "
                "formula; to open the file in one, add spreadsheet=true."
            )


def _write(table: pd.DataFrame, target: Any, format: str, encoding: str) -> None:
    compression = "gzip" if isinstance(target, Path) and target.suffix == ".gz" else None
    if format == "json":
        table.to_json(target, orient="records", indent=2, compression=compression)
    else:
        table.to_csv(target, index=False, encoding=encoding, compression=compression)
