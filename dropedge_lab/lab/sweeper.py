"""A Hydra multirun from end to end: plan the studies, drive them, read the results back."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode

from dropedge_lab.lab.composer import Composer
from dropedge_lab.lab.courier import Courier
from dropedge_lab.lab.destination import Destination
from dropedge_lab.lab.driver import Driver
from dropedge_lab.lab.grid import expand
from dropedge_lab.lab.hardware import Slot, slots
from dropedge_lab.lab.progress import duration, say
from dropedge_lab.lab.schema import Options
from dropedge_lab.lab.study import Study, studies_of
from dropedge_lab.lab.sweepfile import SweepFile, read_sweep
from dropedge_lab.lab.trial import Task, attempt
from dropedge_lab.lab.workers import LocalWorkers
from dropedge_lab.report.records import Plan, Record


@dataclass
class Sweep:
    """A sweep that has been planned and checked. Until `run`, nothing has been written."""

    options: Options
    name: str
    studies: list[Study]
    destination: Destination
    slots: list[Slot]
    task: Task
    began: float

    def run(self) -> tuple[list[Record], list[Plan]]:
        """Do what is missing; then read this sweep's records and plans back from MLflow."""
        self.destination.store.create()
        courier = Courier(self.destination, self.name)
        deadline = self.began + 60 * (self.options.minutes or math.inf)
        with closing(LocalWorkers(self.task, self.slots)) as workers:
            driver = Driver(self.studies, workers, courier, deadline)
            say(self._outline(driver.left))
            courier.start()
            try:
                driver.run()
            except BaseException:
                workers.close()
                courier.stop(patience=2)
                raise
        records, plans = courier.flush().read(self.name)
        failed = f"; {driver.failures} failed" if driver.failures else ""
        took = duration(time.monotonic() - self.began)
        if driver.left:
            say(f"Out of time after {took}{failed}; the same command does the other {driver.left}.")
        else:
            say(f"Finished in {took}{failed}.")
        keys = {study.key for study in self.studies}
        return [r for r in records if r.study in keys], [p for p in plans if p.study in keys]

    def _outline(self, left: int) -> str:
        cells = len({id(study.cell) for study in self.studies if not study.cell.skipped})
        reused = sum(study.reused for study in self.studies)
        devices = ", ".join(dict.fromkeys(slot.device for slot in self.slots))
        return (
            f"{self.name}: cells {cells}, trainings to do {left}, done before {reused}; "
            f"workers {len(self.slots)} on {devices}."
        )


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
    destination = Destination.of(options)
    studies = {study.key: study for cell in cells for study in studies_of(cell, destination.store)}
    name = options.name or definition.name
    return Sweep(options, name, [*studies.values()], destination, slots(options), task, began)
