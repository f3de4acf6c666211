"""What commands ask of MLflow: to take the ledger's entries, and to give experiments back."""

from collections.abc import Iterable
from pathlib import Path

from dropedge_lab import records
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.storage.delivery import Delivery
from dropedge_lab.lab.storage.destination import FIGURE_EXPERIMENTS, Destination
from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.mlflow_client import Connection, Experiment
from dropedge_lab.lab.storage.mlflow_sql import WRITTEN_TAG
from dropedge_lab.lab.storage.reading import read_runs
from dropedge_lab.lab.storage.run_tags import REPLACED_TAG, RunSummary
from dropedge_lab.remarks import say


class Tracker:
    """One MLflow. Every failure of it is a `StoreError`."""

    def __init__(self, destination: Destination) -> None:
        self._destination, self._store = destination, destination.store
        self._connection = Connection(destination)
        self._client, self._explaining = self._connection.client, self._connection.explaining
        self.delivery = Delivery(self._connection)

    def deliver(self) -> None:
        self.delivery.deliver()

    def experiments(self) -> dict[str, Experiment]:
        """Those that hold our runs, by name."""
        with self._explaining():
            found = self._connection.experiments()
            return {each.name: each for each in found if WRITTEN_TAG in each.tags}

    def experiment(self, name: str | None) -> Experiment:
        """The experiment that has or had this name; by default, the most recently written.

        A figure's experiment is the default only if there is no other.
        """
        ours = self.experiments()
        if name is not None and name not in ours:
            renamed = self._find(name)
            if renamed and renamed.name in ours:
                say(f"The experiment {name} was renamed {renamed.name}.")
                return renamed
        if not ours:
            raise InputError(f"{self._destination.public} has no runs yet; train or sweep first.")
        if name is None:
            own = [each for each in ours.values() if each.name not in FIGURE_EXPERIMENTS.values()]
            return max(own or ours.values(), key=lambda each: float(each.tags[WRITTEN_TAG]))
        return ours[check_choice("name", name, ours)]

    def read(self, name: str | None) -> records.Experiment:
        """The ended trainings and the plans of an experiment."""
        experiment = self.experiment(name)
        address = Address(self._destination.target, experiment.name)
        if waiting := self._store.outbox.keys(address, only_unsent=True):
            say(
                f"Not shown: {len(waiting)} entries of {experiment.name} that are in the store, "
                "and that MLflow has not accepted."
            )
        with self._explaining():
            runs = self._connection.summaries(experiment.experiment_id)
        return read_runs(runs, self._store, address)

    def summaries(self, name: str) -> list[RunSummary]:
        """Every run, deleted or not, of the experiment that has or had this name, if any."""
        experiment = self._find(name)
        with self._explaining():
            return self._connection.summaries(experiment.experiment_id) if experiment else []

    def curve(self, record: records.Record) -> list[tuple[int, float]]:
        """A run's validation score at each epoch."""
        return self.history(record.run_id, f"curve/val_{record.metric}")

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        with self._explaining():
            points = self._client.get_metric_history(run_id, metric)
        return sorted({point.step: point.value for point in points}.items())

    def attach(self, address: Address, run: str, folder: Path) -> None:
        """Add a folder's files to a run's artifacts, if MLflow has that run."""
        run_id = self._store.outbox.run_id(address, run)
        with self._explaining():
            if run_id and self._connection.active_run(run_id):
                self._client.log_artifacts(run_id, str(folder))

    def mark_replaced(self, runs: Iterable[tuple[RunSummary, bool]]) -> None:
        """Tag each run that is paired with True, and take the tag from the others."""
        with self._explaining():
            for run, replaced in runs:
                if replaced and REPLACED_TAG not in run.tags:
                    self._client.set_tag(run.run_id, REPLACED_TAG, "true", synchronous=True)
                elif REPLACED_TAG in run.tags and not replaced:
                    self._client.delete_tag(run.run_id, REPLACED_TAG)

    def _find(self, name: str) -> Experiment | None:
        with self._explaining():
            return self._connection.find_experiment(name)
