"""Opening what earlier commands recorded, for the commands that only read."""

from pathlib import Path
from typing import TYPE_CHECKING

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.records import Experiment
from dropedge_lab.report.records_file import read_records

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker


def open_tracker(destination: Destination) -> "Tracker":
    """MLflow, first given whatever a stopped command had not yet sent it."""
    store = destination.store
    if not (destination.remote or store.exists or (store.folder / "mlflow.db").exists()):
        raise InputError(f"There are no runs in {store.folder}; train first, or set store.")
    from dropedge_lab.lab.storage.tracking import Tracker

    tracker = Tracker(destination)
    tracker.deliver()
    return tracker


class Recorded:
    """The experiments in MLflow, in a file of records, or in both."""

    def __init__(self, destination: Destination | None, file: str | None = None) -> None:
        self._filed = {} if file is None else read_records(Path(file).expanduser())
        self._tracker = open_tracker(destination) if destination else None
        self._tracked = self._tracker.experiments() if self._tracker else {}
        # A file keeps no curves.
        self.curves = self._tracker.curve if self._tracker and not self._filed else None

    def choose(self, name: str | None) -> str:
        """The name, checked; by default MLflow's latest, or else the file's first."""
        if self._tracker and (name is None or not self._filed):
            return str(self._tracker.experiment(name).name)
        if not self._filed:
            raise InputError("The file of records is empty.")
        return check_choice("name", name or next(iter(self._filed)), self._filed | self._tracked)

    def read(self, name: str) -> Experiment:
        """Empty if there is none of this name."""
        records, plans = self._filed.get(name, Experiment([], []))
        if self._tracker and name in self._tracked:
            more_records, more_plans = self._tracker.read(name)
            return Experiment(records + more_records, plans + more_plans)
        return Experiment(records, plans)
