"""A single or confirming run, back from the store: its settings, its graph and its model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from dropedge_lab.datasets.splits import random_split
from dropedge_lab.datasets.tabular.settings import settling
from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import store_argument
from dropedge_lab.lab.config.schema import COMPONENTS
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.lab.runs.restored import Restored
from dropedge_lab.lab.storage.database import LOST_LEDGER, StoreError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.experiments import read_or_recall
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.remarks import say
from dropedge_lab.report import best_run
from dropedge_lab.tasks import task_from

BEST = "best"
_FILTERS = ("dataset", "model", "method")
# The settings that find a run and its data, and say where it computes.
FINDING = (*_FILTERS, "name", "store", "tracking_uri", "data_dir", "download", "device", "threads")
# MLflow's ids of the trainings, and the keys of those that it has not heard of.
_IDS = """
SELECT run_id FROM runs JOIN entries ON key = run WHERE instr(run_id, ?1) = 1
UNION SELECT key FROM entries WHERE instr(key, ?1) = 1 AND key NOT IN (SELECT run FROM runs)
"""


@dataclass(frozen=True)
class SavedRun:
    """A run whose weights were saved, from which its graph and model can be rebuilt.

    cell:  the run's settings; `cell.config` also has the caller's options, such as `output`.
    entry: its name, `metrics`, `curves` (each epoch's) and `tags`, as MLflow has them.
    members: of an ensemble, its runs with their weights. The first lends it its data's settings.
    """

    run_id: str
    cell: Cell
    entry: Entry
    weights: Path
    members: Sequence[tuple["SavedRun", float]] = ()

    @cached_property
    def trial(self) -> Trial:
        return self.cell.trial()

    @cached_property
    def graph(self) -> Graph:
        """The data that it was trained on, read again."""
        if not (graph := self.trained_graph(self.cell)):
            raise InputError(
                f"The data set {self.cell.graph.name} has changed since run {self.run_id} was "
                "trained; restore its files, or train again."
            )
        return graph

    def trained_graph(self, source: Cell) -> Graph | None:
        """The graph in `source`, if it is the one that was trained on. A new one may not read."""
        wanted, saved = self.entry.tags["data_hash"], self.entry.saved
        with suppress(InputError):
            if source.graph.fingerprint == wanted:
                return source.graph
        if "fractions" not in source.dataset.arguments:
            return None
        is_encoded_otherwise = (saved.get("preprocessing") or {}).get("version") == 1
        # A migrated run lists the settings that may give its columns the roles that they had.
        for reading in saved.get("readings", [{}] if is_encoded_otherwise else []):
            with suppress(InputError):
                cell = replace(source, values={**source.values, **reading})
                given = cell.dataset.arguments
                graph = cell.read(preprocessing=saved["preprocessing"])
                if self.entry.params["split"] == "random":
                    seed, fractions = given["split_seed"], given["fractions"]
                    split = random_split(
                        graph.task.strata(graph.labels), fractions=fractions, seed=seed
                    )
                else:
                    sure = settling(graph.roles, graph.task.name, given.get("unlabelled"))
                    values = {f"dataset.{key}": sure[key] for key in sure.keys() & given.keys()}
                    split = replace(cell, values={**cell.values, **values}).read().split
                if (graph := replace(graph, split=split)).fingerprint == wanted:
                    return graph
        return None

    def model(self) -> Backbone:
        return self.restored().model

    def restored(self, graph: Graph | None = None) -> Restored:
        """Its model, on the CPU, for its own graph or another."""
        if self.members:
            raise NotApplicableError(
                f"Run {self.run_id} is an ensemble; for one model, give run=best with model= or, "
                "in Python, take one of its `members`."
            )
        if not self.weights.exists():
            raise self._weights_gone()
        try:
            weights = load_file(self.weights)
        except (OSError, SafetensorError) as error:
            raise StoreError(f"Cannot read the weights {self.weights}: {error}") from error
        saved = self.entry.saved
        graph = replace(graph or self.trial.on(self.graph), task=task_from(saved))
        return Restored(self.trial, weights, graph, is_from_0_2=saved.get("is_from_0_2", False))

    def _weights_gone(self) -> StoreError:
        return StoreError(
            f"The weights of run {self.run_id} are gone: `clean` removed them, or the file was "
            "deleted. Train it again, then give the run id that this prints:\n"
            f"  {self.entry.tags['command']}{store_argument(self.cell.config.store)}"
        )


def load_run(
    composer: Composer, run: str, given: Mapping[str, Any], *, has_layers: bool = False
) -> SavedRun:
    """The run whose id is or begins with `run`, or the `best` of an experiment.

    given: the caller's other settings. `store`, `tracking_uri` and `name` say where to look, and
           `dataset`, `model` and `method` narrow `best`. The rest, such as `data_dir`,
           replace the run's own.
    has_layers: the `best` must be one neural network.
    """
    values = {key: value for key, value in given.items() if key not in _FILTERS}
    options = composer.config({key: value for key, value in values.items() if "." not in key})
    destination = Destination.of(options)
    filters = {key: str(given[key]) for key in _FILTERS if key in given}
    if run == BEST:
        records, plans = read_or_recall(destination, options.name)
        run = best_run(records, plans, has_layers=has_layers, **filters).run_id
    saved = _from_ledger(composer, destination.store, _whole_id(destination.store, run), values)
    for key, name in filters.items():
        entry = saved.entry
        if name != (own := entry.saved["settings"][key] if key == "method" else entry.params[key]):
            raise InputError(f"{key}={name} only narrows run=best; this run's is {own}.")
    return saved


def _whole_id(store: Store, start: str) -> str:
    ids = sorted(each for (each,) in store.database.read(_IDS, start)) if start else []
    if len(ids) > 1 and start not in ids:
        raise InputError(f"The ids of {len(ids):,} runs begin with {start}; give more of it.")
    return ids[0] if ids else start


def _from_ledger(composer: Composer, store: Store, run: str, values: Mapping[str, Any]) -> SavedRun:
    entry = store.entry_of_run(run)
    if entry is None:
        raise InputError(
            f"The ledger of {store.folder} has no run {run}; give a run's id, or set store. "
            f"If ledger.db was lost: {LOST_LEDGER}"
        )
    if not entry.saved:
        raise InputError(
            f"Run {run} has no weights: only single and confirming runs that finished keep them."
        )
    if shares := entry.saved.get("members"):
        members = [(_from_ledger(composer, store, key, values), w) for key, w in shares.items()]
        first = members[0][0]
        entry = replace(entry, saved=first.entry.saved | entry.saved)
        return replace(first, run_id=run, entry=entry, members=members)
    cell = Cell(composer, {**entry.saved["settings"], **values})
    _check_classes(cell, run, entry)
    if "dataset.task" not in cell.values and composer.takes(cell.values, "dataset.task"):
        # It was saved when every label was a class, even one that now makes another task plain.
        cell = Cell(composer, {**cell.values, "dataset.task": "classes"})
    return SavedRun(run, cell, entry, store.folder / entry.tags["weights"])


def _check_classes(cell: Cell, run: str, entry: Entry) -> None:
    # The store names config files and never code, so opening someone else's imports nothing new.
    for group in COMPONENTS:
        if group in cell.values and cell.values[group] not in cell.composer.options(group):
            raise _needs_config_dir(cell, run, entry, group)
    if not {*cell.values["method"].split("+")} <= {*cell.composer.options("method")}:
        raise _needs_config_dir(cell, run, entry, "method")
    for name in cell.trial().model.wrapped:
        _check_is_at_hand(name, cell, run, entry)
    settings = cell.trial().settings()
    for group in ("model", "sampler", "method"):
        if group not in settings:
            continue
        now, then = settings.get(f"{group}_code"), entry.params.get(f"{group}_code")
        if then and not now:  # We ship a file of the same name.
            raise _needs_config_dir(cell, run, entry, group)
        if now and not then:
            raise InputError(
                f"Run {run} uses the shipped {group}={cell.names[group]}, which your own file of "
                "that name now replaces; leave out its --config-dir."
            )
        if now != then:
            say(f"The code of {group}={cell.names[group]} has changed since run {run} was trained.")


def _check_is_at_hand(name: str, cell: Cell, run: str, entry: Entry) -> None:
    """A class that the store names is imported only from a folder that the user has named."""
    on_path = [Path(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    top = name.replace(":", ".").partition(".")[0]
    spec = find_spec(top) if top.isidentifier() else None
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    homes = {Path(place).parent.resolve() for place in places if Path(place).is_absolute()}
    if not homes & {each.resolve() for each in (*cell.composer.config_dirs, *on_path)}:
        folders = ", ".join(entry.saved["config_dirs"]) or "none"
        raise InputError(
            f"Run {run} has its own class {name}; add its --config-dir (then: {folders}). If the "
            "class is installed, put the folder that holds its package on PYTHONPATH."
        )


def _needs_config_dir(cell: Cell, run: str, entry: Entry, group: str) -> InputError:
    folders = ", ".join(entry.saved["config_dirs"]) or "not recorded"
    return InputError(
        f"Run {run} uses your own {group}={cell.values[group]}; add its --config-dir "
        f"(when it was trained: {folders})."
    )
