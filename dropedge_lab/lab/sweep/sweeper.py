"""A Hydra multirun from end to end: plan the studies, drive them, read the results back."""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode

from dropedge_lab.cache import locked
from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import places_argument
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.config.sources import Sources, command_line, gather
from dropedge_lab.lab.config.sweep_file import SweepFile, read_sweep
from dropedge_lab.lab.execution.hardware import slots
from dropedge_lab.lab.execution.pool import LocalWorkers, Workers
from dropedge_lab.lab.execution.signals import stopping_as_ctrl_c
from dropedge_lab.lab.execution.trial import Task, attempt
from dropedge_lab.lab.progress import duration
from dropedge_lab.lab.storage.definition import Definition, digest
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.reading import read_run
from dropedge_lab.lab.storage.run_tags import ReadRun
from dropedge_lab.lab.storage.snapshots import keep_snapshot
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.anytime import Anytime
from dropedge_lab.lab.sweep.catalogue import Catalogue
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.driver import Driver
from dropedge_lab.lab.sweep.ensemble_entry import Origin
from dropedge_lab.lab.sweep.finale import finales_of
from dropedge_lab.lab.sweep.grid import expand
from dropedge_lab.lab.sweep.identity import sweep_key
from dropedge_lab.lab.sweep.outline import note_restarts, outline
from dropedge_lab.lab.sweep.race import Race
from dropedge_lab.lab.sweep.reconcile import deleted_keys, reconcile, unlisted_studies
from dropedge_lab.lab.sweep.reports import comparisons, reports_of, save_reports
from dropedge_lab.lab.sweep.study import studies_of
from dropedge_lab.lab.sweep.sweep_run import SweepRun
from dropedge_lab.records import Experiment, Record
from dropedge_lab.remarks import say


@dataclass
class Sweep:
    """A sweep that has been planned and checked. Until `run`, nothing has been written.

    table:      the one that its command ends with, and that its page shows.
    experiment: after `run`, the records and plans of every sweep under its name.
    """

    options: Options
    name: str
    cells: list[Cell]
    destination: Destination
    task: Task
    began: float
    file: SweepFile
    command: str
    sources: Sources
    table: str | None = None
    experiment: Experiment = field(default_factory=lambda: Experiment([], []))

    def __post_init__(self) -> None:
        self._plan(self._stored_studies([]))
        self._sync = MlflowSync(self.destination, self.name)
        options = self.options
        # A cluster's workers choose among their own devices.
        device = "auto" if options.cluster else options.device
        # Rounding differs with the number of threads, which otherwise follows from `workers`.
        threads = options.threads or (1 if options.search == "guided" else None)
        self.slots = slots(device, options.workers, threads)

    def run(self) -> Experiment:
        """Do what is missing; then read this sweep's records and plans back from MLflow."""
        store, sync = self.destination.store, self._sync
        deadline = self.began + 60 * (self.options.minutes or math.inf)
        asked = {digest(s.definition.settings, s.definition.space) for s in self.studies}
        lock = store.folder / "locks" / sweep_key(asked)
        with stopping_as_ctrl_c(), closing(self._workers()) as workers:
            store.create()
            with locked(lock, "running this sweep"):
                runs = self._catch_up(writing=True)
                self._read_splits()
                keep_snapshot(store, self.sources, self.name, (s.key for s in self.studies))
                arguments = {"table": self.table or self.options.table, **self._arguments}
                own_run = self._own_run = SweepRun(sync, self.studies, self.command, arguments)
                driver = self._driver(own_run, workers, deadline, runs)
                say(outline(self.name, self.studies, driver.left, self.options, self.slots))
                with own_run.running():
                    try:
                        driver.run()
                    finally:
                        workers.close()
                    self.experiment = own_run.finish(self._ending(driver))
        say(self._ending(driver))
        return own_run.own(self.experiment)

    def look_back(self) -> None:
        """For a dry run: say what would start anew, and count deleted trainings as work to do."""
        if not self.destination.remote or any(study.reused for study in self.studies):
            self._catch_up(writing=False)

    def curve(self, record: Record) -> list[tuple[int, float]]:
        return self._sync.curve(record)

    def publish(self, experiment: Experiment) -> Path:
        """Write every report of what `run` returned, and give their folder."""
        files = reports_of(experiment, name=self.name, curves=self.curve, **self._arguments)
        folder = save_reports(self.destination.store.folder, self.name, files)
        self._own_run.attach(files)
        return folder

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"places": self.places, **comparisons(self.options)}

    @property
    def places(self) -> str:
        """What another command needs to find its runs."""
        return places_argument(self.options.store, self.cells[0].composer.config_dirs)

    def _plan(self, stored: Sequence[Definition], deleted: Collection[str] = ()) -> None:
        self._catalogue, self._deleted = Catalogue(stored), deleted
        self.studies = studies_of(self.cells, self._catalogue, self.destination.store, deleted)
        if self.file.race:  # What an earlier command dropped is not work to do.
            Race(self.studies, waits=not self.options.minutes).judge()

    def _stored_studies(self, runs: Sequence[ReadRun]) -> list[Definition]:
        """Another experiment's search is left out if it may have had another space."""
        store = self.destination.store
        stored = store.definitions()
        stored += unlisted_studies(runs, stored)
        own = store.outbox.studies(self.name) | {r.record.first_study for r in runs if r.record}
        return [each for each in stored if each.knows_space or each.key in own]

    def _runs(self) -> list[ReadRun] | None:
        """The experiment's runs; None if MLflow is away, or its database does not exist yet."""
        store = self.destination.store
        runs = self._sync.runs() if self.destination.remote or store.mlflow_file.exists() else None
        return None if runs is None else [read_run(run, store) for run in runs]

    def _catch_up(self, *, writing: bool) -> list[ReadRun] | None:
        """Plan again by the runs that MLflow shows, and return them. Others may have added some."""
        sync, store = self._sync, self.destination.store
        sent, runs = store.outbox.sent_keys(sync.address), self._runs()
        stored, deleted = self._stored_studies(runs or []), deleted_keys(sync, runs or [])
        self._plan(stored, deleted)
        if writing and runs is not None:
            with sync.tolerating():
                if reconcile(sync, self.studies, runs, sent):
                    self._plan(stored, deleted)
        if count := sum(study.redone for study in self.studies):
            which = "1 run was" if count == 1 else f"{count} runs were"
            say(f"{which} deleted in the dashboard, and will be trained again.")
        if not self.options.fresh:
            plans = [plan for run, _, own in runs or [] if not run.deleted for plan in own]
            note_restarts(self.studies, self._catalogue, plans)
        has_reruns = any(study.reruns_begun and study.seconds for study in self.studies)
        if has_reruns and not (store.folder / "weights").is_dir():
            say(
                "The store's weights/ folder is gone. The tables do not need it; predict does, "
                "and gives the command that trains a run again."
            )
        return runs

    def _ending(self, driver: Driver) -> str:
        failed = f"; {driver.failures} failed" if driver.failures else ""
        took = duration(time.monotonic() - self.began)
        if driver.left:
            return (
                f"Out of time after {took}{failed}; the same command does the other {driver.left}."
            )
        return f"Finished in {took}{failed}."

    def _read_splits(self) -> None:
        """Read every split at the start, in case its file is edited during the sweep."""
        waiting = {
            repr((study.cell.dataset, study.cell.tuned, study.repeat, study.seeds)): study
            for study in self.studies
            if study.reruns_left and study.cell.varies_split
        }
        for study in waiting.values():
            for seed in study.seeds:
                study.cell.on_split(study.repeat, seed).graph.check_trainable()

    def _driver(
        self, own_run: SweepRun, workers: Workers, deadline: float, runs: Sequence[ReadRun] | None
    ) -> Driver:
        common = own_run, self.studies, workers, self._sync, deadline
        if not self.file.recommend:
            return Driver(*common, self.file.race)
        shown = self._sync.results(None if runs is None else [each.run for each in runs]).records
        origin = Origin(own_run.key, self.sources.command)
        finales = finales_of(self.studies, self._sync, origin, self._deleted, shown)
        return Anytime(*common, finales, self.file.race)

    def _workers(self) -> Workers:
        if not self.options.cluster:
            return LocalWorkers(self.task, self.slots, minutes=self.options.trial_minutes)
        if not find_spec("distributed"):
            raise InputError("cluster needs Dask: pip install distributed")
        from dropedge_lab.lab.execution.cluster import ClusterWorkers

        return ClusterWorkers(self.task, self.options)


def multirun(composer: Composer, file: str | None, arguments: Sequence[str]) -> Sweep:
    """Hand the overrides to the sweeper that the config names.

    Hydra's own entry point would first apply them, and it refuses `depth=4` and literal paths.
    """
    config = composer.loader.load_configuration("config", [], RunMode.MULTIRUN)
    sweeper = Plugins.instance().instantiate_sweeper(
        hydra_context=HydraContext(composer.loader, Callbacks(config)),
        task_function=attempt,  # type: ignore[arg-type]
        config=config,
    )
    sweeper.file = file  # type: ignore[attr-defined]
    return sweeper.sweep(list(arguments))


def plan(composer: Composer, task: Task, file: str | None, arguments: Sequence[str]) -> Sweep:
    began = time.monotonic()
    definition = read_sweep(file) if file else SweepFile("multirun")
    cells = expand(composer, definition, composer.parse(arguments), many_seeds=bool(file))
    options = cells[0].config
    name = options.name or definition.name
    destination = Destination.of(options)
    command = command_line(composer.config_dirs, arguments, file, multirun=True)
    choices = (cell.names for cell in cells)
    sources = gather(composer.config_dirs, arguments, choices, file, multirun=True)
    return Sweep(options, name, cells, destination, task, began, definition, command, sources)
