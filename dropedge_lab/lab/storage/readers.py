"""Reading experiments back, and the two ways to do so that do not wait for MLflow's import."""

from abc import ABC, abstractmethod

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.storage import mlflow_sql
from dropedge_lab.lab.storage.destination import FIGURE_EXPERIMENTS, Destination
from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.mlflow_sql import WRITTEN_TAG
from dropedge_lab.lab.storage.reading import ledger_summaries, read_runs
from dropedge_lab.lab.storage.run_tags import ExperimentSummary, RunSummary
from dropedge_lab.records import Experiment, Record
from dropedge_lab.remarks import say


class Reader(ABC):
    """The experiments of one MLflow. Every failure to read them is a `StoreError`."""

    def __init__(self, destination: Destination) -> None:
        self.destination, self._store = destination, destination.store

    @abstractmethod
    def runs(self, experiment: ExperimentSummary) -> list[RunSummary]:
        """All of them, the deleted ones too."""

    @abstractmethod
    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        """The metric's value at each step."""

    @abstractmethod
    def find(self, name: str) -> ExperimentSummary | None:
        """The experiment of this name or, after a rename, the one that holds its runs."""

    @abstractmethod
    def _listed(self) -> list[ExperimentSummary]:
        """Every experiment that has not been deleted."""

    def experiments(self) -> dict[str, ExperimentSummary]:
        """Those that hold our runs, by name."""
        return {each.name: each for each in self._listed() if WRITTEN_TAG in each.tags}

    def experiment(self, name: str | None) -> ExperimentSummary:
        """The experiment that has or had this name; by default, the most recently written.

        A figure's experiment is the default only if there is no other.
        """
        ours = self.experiments()
        if name is not None and name not in ours:
            renamed = self.find(name)
            if renamed and renamed.name in ours:
                say(f"The experiment {name} was renamed {renamed.name}.")
                return renamed
        if not ours:
            raise InputError(f"{self.destination.public} has no runs yet; train or sweep first.")
        if name is None:
            own = [each for each in ours.values() if each.name not in FIGURE_EXPERIMENTS.values()]
            return max(own or ours.values(), key=lambda each: float(each.tags[WRITTEN_TAG]))
        return ours[check_choice("name", name, ours)]

    def read(self, name: str | None) -> Experiment:
        """The ended trainings and the plans of an experiment."""
        experiment = self.experiment(name)
        return read_runs(self.runs(experiment), self._store, self.address(experiment))

    def curve(self, record: Record) -> list[tuple[int, float]]:
        """A run's validation score at each epoch."""
        return self.history(record.run_id, f"curve/val_{record.metric}")

    def address(self, experiment: ExperimentSummary) -> Address:
        return Address(self.destination.target, experiment.name)


class OwnDatabase(Reader):
    """The store's own MLflow, read in SQL."""

    def runs(self, experiment: ExperimentSummary) -> list[RunSummary]:
        return mlflow_sql.run_summaries(self._store.mlflow_file, experiment.experiment_id)

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        return mlflow_sql.history(self._store.mlflow_file, run_id, metric)

    def find(self, name: str) -> ExperimentSummary | None:
        from dropedge_lab.lab.storage.tracking import Tracker

        return Tracker(self.destination).find(name)

    def _listed(self) -> list[ExperimentSummary]:
        return mlflow_sql.experiment_summaries(self._store.mlflow_file)


class LedgerCopy(Reader):
    """What this store has sent to an MLflow, or is yet to send, without the dashboard's edits."""

    def runs(self, experiment: ExperimentSummary) -> list[RunSummary]:
        address = self.address(experiment)
        return ledger_summaries(self._store, address, self._store.outbox.keys(address))

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        entry = self._store.entry_of_run(run_id)
        return [(step, value) for step, value in entry.curves.get(metric, [])] if entry else []

    def find(self, name: str) -> ExperimentSummary | None:
        return self.experiments().get(name)

    def _listed(self) -> list[ExperimentSummary]:
        addresses = self._store.outbox.addresses(self.destination.target)
        return [
            ExperimentSummary("", each.experiment, {WRITTEN_TAG: str(turn)})
            for turn, each in enumerate(addresses)
        ]
