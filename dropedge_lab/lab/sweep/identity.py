"""What determines a training or a study, and how two studies differ."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from operator import attrgetter
from typing import Any

from dropedge_lab.lab.config.component import parameters
from dropedge_lab.lab.config.schema import SETTINGS
from dropedge_lab.lab.config.user_code import locate
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.lab.storage.definition import SPLIT_SETTINGS, Definition, digest
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.defaults import hidden_defaults
from dropedge_lab.lab.sweep.revisions import parts_of, revised


def sweep_key(studies: Iterable[str]) -> str:
    return digest(sorted(studies))


def identifying_settings(cell: Cell, trial: Trial) -> dict[str, Any]:
    """The settings that tell a training from others. Runs pool in a table only if these agree."""
    settings = trial.settings() | cell.data_settings()
    if not cell.graph.directed:  # It has no say there.
        settings.pop("direction", None)
    return (
        settings
        | revised("training", ["training"], settings)
        | revised("model", parts_of(trial.model), settings)
        | revised("method", parts_of(*trial.arm.methods), settings)
    )


def define(cell: Cell, protocol: str) -> Definition:
    """The study that this cell asks for."""
    trial, config = cell.training(), cell.config
    search = config.search if cell.space else "random"
    settings = identifying_settings(cell, trial) | cell.place()
    settings |= {
        "data": cell.graph.fingerprint,
        "protocol": protocol,
        "search": search,
        "prune": bool(cell.space) and config.prune,
        "vary_split": cell.varies_split,
        # By name alone, so that a class can move to another file.
        "model_class": locate(trial.model.target).__name__,
        "method_classes": [locate(each.target).__name__ for each in trial.arm.methods],
    }
    if cell.folds > 1:
        settings["folds"] = cell.folds
    if cell.tuned:
        hidden = hidden_defaults(cell) if search == "guided" else {}
        settings |= revised("search", ["search"], settings | {"hidden_defaults": hidden})
    left_out = {*SPLIT_SETTINGS, *(cell.space or ["seed"])}
    fixed = {key: value for key, value in settings.items() if key not in left_out}
    space = {key: asdict(dimension) for key, dimension in cell.space.items()}
    return Definition(**json.loads(json.dumps({"settings": fixed, "space": space})))


def differences(stored: Definition, asked: Definition, cell: Cell) -> list[str]:
    """The settings and dimensions in which a stored study is not the one that `cell` asks for.

    A setting that the stored one lacks was added since, and makes no difference at its default.
    """
    before, now = stored.settings, asked.settings
    changed = {key for key in before if key not in now or before[key] != now[key]}
    added = now.keys() - before.keys() - {*stored.unknown}
    changed |= {key for key in added if not _is_default(cell, key, now[key])}
    changed |= stored.space.keys() ^ asked.space.keys()
    both = stored.space.keys() & asked.space.keys()
    changed |= {key for key in both if not _is_same(stored.space[key], asked.space[key])}
    return sorted(changed)


def _is_same(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> bool:
    if "tried" not in stored:
        return stored == asked
    if "values" in asked:
        return all(value in asked["values"] for value in stored["tried"])
    low, high = asked["low"], asked["high"]
    return all(type(value) is type(low) and low <= value <= high for value in stored["tried"])


def _is_default(cell: Cell, key: str, value: Any) -> bool:
    group, dot, _ = key.partition(".")
    if group == "train" or not dot:
        return key in SETTINGS and attrgetter(key)(cell.composer.config({})) == value
    trial, argument = cell.trial(), key.rpartition(".")[2]
    owners = {"dataset": [cell.dataset], "model": [trial.model]}.get(group, [*trial.arm.methods])
    spellings = [value, tuple(value)] if isinstance(value, list) else [value]
    return any(
        (argument, v) in parameters(each.target).items() for each in owners for v in spellings
    )
