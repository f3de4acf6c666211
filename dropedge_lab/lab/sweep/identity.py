"""The hashes that name studies and trainings, which must never change from release to release.

A sweep resumes by finding these hashes in the store. They cover what determines a result (data,
code, settings and search space) and no budget, path or hardware. Two rules keep them stable:

- A class that moves is hashed under the path that it was first released with.
- An argument added since then is left out while it has its default, so that default must mean
  "behave as before".

Both rules read released_arguments.txt, where each new class or loader adds a line.
tests/lab/sweep/test_identity.py freezes the hashes.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from dropedge_lab.lab.config.component import parameters_of
from dropedge_lab.lab.config.overrides import PATHS
from dropedge_lab.lab.config.user_code import locate
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.records import NO_SEARCH, repeat_suffix

_LINES = Path(__file__).with_name("released_arguments.txt").read_text().splitlines()[1:]
# By the name of a class or function: its path and its arguments, as first released.
RELEASED = {path.rpartition(".")[2]: (path, rest) for path, *rest in map(str.split, _LINES)}


def digest(*parts: object) -> str:
    """A short hash of JSON values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def identifying_settings(cell: Cell, trial: Trial) -> dict[str, Any]:
    """The settings that tell a training from others. Runs pool in a table only if these agree."""
    owners = {
        "dataset": locate(cell.dataset.target),
        "model": locate(trial.model.target),
        "sampler": locate(trial.sampler.target),
        "train": type(trial.train),
    }
    neutral = {
        f"{group}.{name}": default
        for group, owner in owners.items()
        for name, default in _added_arguments(owner).items()
    }
    added = {part.name: _added_arguments(locate(part.target)) for part in trial.methods}
    for key, (method, name) in trial.method_keys.items():
        if name in added[method]:
            neutral[key] = added[method][name]
    settings = trial.settings() | cell.data_settings()
    return {key: value for key, value in settings.items() if (key, value) not in neutral.items()}


def setup_hash(cell: Cell) -> str:
    """Names the data, code, space and fixed settings: what all depths of a backbone share."""
    trial = cell.trial()
    settings = identifying_settings(cell, trial) | cell.place()
    # The fingerprint covers the sizes that share their names with paths.
    ignored = {"depth", *PATHS, *(cell.space or ["seed"])}
    return digest(
        cell.graph.fingerprint,
        [_released_path(trial.model.target), _released_path(trial.sampler.target)],
        {key: value for key, value in settings.items() if key not in ignored},
        {key: asdict(dimension) for key, dimension in cell.space.items()},
        *["vary_split"] * cell.varies_split,
    )


def study_hash(
    cell: Cell, setup: str, protocol: str, arms: tuple[str, ...], search: str, prunes: bool
) -> str:
    """Names one search in a cell, however often `fresh` has restarted it."""
    axes = {} if protocol == NO_SEARCH else cell.axes
    manner = [search, prunes] if search != "random" or prunes else []
    return digest(setup, cell.config.depth, protocol, arms, axes, *manner)


def cell_hash(alone: Cell, setup: str) -> str:
    """Names a cell whose arms are methods."""
    return digest(setup, alone.config.depth)


def study_key(study: str, generation: int, repeat: int = 0) -> str:
    """Names a study in the store. `generation` counts the restarts by `fresh`."""
    return digest(study, generation) + repeat_suffix(repeat)


def trial_key(study: str, number: int) -> str:
    return digest(study, number)


def rerun_key(study: str, winner: str, arm: str, seed: int) -> str:
    return digest(study, winner, arm, seed)


def sweep_key(studies: Iterable[str]) -> str:
    return digest(sorted(studies))


def _is_released(owner: Any) -> bool:
    return owner.__module__.partition(".")[0] == "dropedge_lab" and owner.__name__ in RELEASED


def _released_path(target: str) -> str:
    """Any other spelling, such as dropedge_lab.GCN in a user's file, is hashed as it is written."""
    owner = locate(target)
    is_current = _is_released(owner) and target == f"{owner.__module__}.{owner.__name__}"
    return RELEASED[owner.__name__][0] if is_current else target


@cache
def _added_arguments(owner: Callable[..., Any]) -> dict[str, Any]:
    """The arguments that our class has gained since its release, and their defaults.

    A user's subclass gains them too, through `**kwargs`, unless it has its own of the same name.
    """
    own: set[str] = set()
    for base in getattr(owner, "__mro__", [owner]):
        if _is_released(base):
            old = {*RELEASED[base.__name__][1], *own}
            return {name: value for name, value in parameters_of(base).items() if name not in old}
        if constructor := getattr(base, "__dict__", {}).get("__init__"):
            own |= parameters_of(constructor).keys()
    return {}
