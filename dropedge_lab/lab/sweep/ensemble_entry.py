"""An ensemble's calibration, its one test, and the entry that records them."""

import json
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch

from dropedge_lab.lab.config.overrides import places_argument
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_files import path_of
from dropedge_lab.lab.storage.run_tags import RECORD_TAG, SEARCH_DATA_TAG
from dropedge_lab.lab.sweep.candidates import rare_count
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.members import Member, mean_answers
from dropedge_lab.predictions import Predicted, Predictions, as_file
from dropedge_lab.records import ENSEMBLE, FAIR
from dropedge_lab.report.compare.scores import interval
from dropedge_lab.training.ensemble import Calibration, blended, calibrate


@dataclass(frozen=True)
class Deputies:
    """The keys of the runs whose weights predict for a member."""

    member: Member
    keys: Sequence[str]
    are_refits: bool


@dataclass(frozen=True)
class Origin:
    """The sweep that makes an ensemble: the key of its run, and the command that repeats it."""

    key: str
    command: str


def identity(deputies: Sequence[Deputies]) -> str:
    """Equal for two ensembles that have the same scores and give the same predictions."""
    return digest([[run.entry.key for run in each.member.runs] + [*each.keys] for each in deputies])


def ensemble_entry(cell: Cell, deputies: Sequence[Deputies], sweep: Origin) -> tuple[Entry, bytes]:
    """The entry, and the file of its predictions."""
    graph, members = cell.graph, [each.member for each in deputies]
    calibration, predictions, metrics = _tested(cell, members)
    shares = {key: each.member.weight / len(each.keys) for each in deputies for key in each.keys}
    about = _about(cell, predictions, metrics) | {
        "sweep": sweep.key,
        "identity": identity(deputies),
        "members": [*map(_listed, deputies)],
        "runs": list(shares),
    }
    key, now, file = uuid.uuid4().hex, time.time(), as_file(predictions, exact=True)
    place = cell.place() | {"model": ENSEMBLE, "depth": 0}
    record = place | {"protocol": FAIR, "time": now, "seed": cell.config.seed, "drop_rate": 0.0}
    inherited = members[0].runs[0].entry.tags
    tags = {name: inherited[name] for name in ("data_hash", SEARCH_DATA_TAG) if name in inherited}
    tags |= {"stage": ENSEMBLE, "predictions": path_of("predictions", file)}
    # With a time limit the same sweep would go further, so only the saved ensemble repeats it.
    saved = f"dropedge-lab predict run={key}" + places_argument(
        cell.config.store, cell.composer.config_dirs
    )
    tags["command"] = saved if cell.config.minutes else sweep.command
    entry = Entry(
        key=key,
        run=key,
        parent=sweep.key,
        name=f"{ENSEMBLE} {graph.name}/{graph.split.name}",
        started=now,
        ended=now,
        params={name: str(value) for name, value in place.items() if name != "depth"},
        tags=tags | {RECORD_TAG: json.dumps(record | {"ensemble": about})},
        metrics=metrics,
        saved={"members": shares, "calibration": asdict(calibration), **graph.task.as_json()},
    )
    return entry, file


def _tested(
    cell: Cell, members: Sequence[Member]
) -> tuple[Calibration, Predictions, dict[str, float]]:
    """Only here, with every choice made, are the test nodes read."""
    task, metric = cell.graph.task, cell.metric

    def blend(part: str) -> Predicted:
        found = [mean_answers(cell.graph, each.runs, part) for each in members]
        scores = blended(task, [each.scores for each in found], [each.weight for each in members])
        return replace(found[0], scores=scores)

    val = blend("val")
    calibration = calibrate(task, metric, val.scores, val.labels)
    parts, metrics = [], {}
    for part, found in (("val", val), ("test", blend("test"))):
        decided = torch.tensor(calibration.deciding(task, found.scores))
        metrics[f"{part}_score"] = task.score(metric, decided, torch.tensor(found.labels)).item()
        metrics[f"majority_{part}_score"] = task.trivial_score(metric, found.labels)
        parts.append(replace(found, scores=task.predicted(decided).numpy()))
    return calibration, Predictions(*parts), metrics


def _about(cell: Cell, predictions: Predictions, metrics: Mapping[str, float]) -> dict[str, Any]:
    """What a recommendation says of the score."""
    graph, test = cell.graph, predictions.test
    about: dict[str, Any] = {
        "folds": cell.folds,
        "interval": interval(cell.metric, test),
        "trivial": metrics["majority_test_score"],
        "tested": test.nodes.size,
        "labelled": int(graph.is_labelled.sum()),
        "unlabelled": int((~graph.is_labelled).sum()),
    }
    if graph.task.takes_softmax and graph.task.width == 2:
        about["rare"] = {
            "name": graph.class_names[graph.task.rare],  # type: ignore[attr-defined]
            "validated": rare_count(graph, predictions.val.nodes),
            "tested": rare_count(graph, test.nodes),
        }
    return about


def _listed(deputies: Deputies) -> dict[str, Any]:
    job, weight = deputies.member.runs[0].job, deputies.member.weight
    listed = {"study": job.study, "name": job.cell.title}
    return listed | {"weight": weight, "is_refitted": deputies.are_refits}
