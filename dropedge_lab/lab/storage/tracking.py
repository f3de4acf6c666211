"""What commands ask of MLflow: to take the ledger's entries, and to give experiments back."""

from collections.abc import Iterable

from dropedge_lab.lab.storage.delivery import Delivery
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.mlflow_client import Connection, summary_of
from dropedge_lab.lab.storage.readers import Reader
from dropedge_lab.lab.storage.run_tags import REPLACED_TAG, ExperimentSummary, RunSummary
from dropedge_lab.lab.storage.sweep_pages import SweepPages
from dropedge_lab.records import Experiment
from dropedge_lab.remarks import say


class Tracker(Reader):
    """One MLflow, through its client. Every failure of it is a `StoreError`."""

    def __init__(self, destination: Destination) -> None:
        super().__init__(destination)
        self._connection = Connection(destination)
        self._client, self._explaining = self._connection.client, self._connection.explaining
        self.pages = SweepPages(self._connection)
        self.delivery = Delivery(self._connection, self.pages)

    def deliver(self) -> None:
        self.delivery.deliver()

    def read(self, name: str | None) -> Experiment:
        experiment = self.experiment(name)
        if waiting := self._store.outbox.keys(self.address(experiment), only_unsent=True):
            say(
                f"Not shown: {len(waiting)} entries of {experiment.name} that are in the store, "
                "and that MLflow has not accepted."
            )
        return super().read(experiment.name)

    def runs(self, experiment: ExperimentSummary) -> list[RunSummary]:
        with self._explaining():
            return self._connection.summaries(experiment.experiment_id)

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        with self._explaining():
            points = self._client.get_metric_history(run_id, metric)
        return sorted({point.step: point.value for point in points}.items())

    def find(self, name: str) -> ExperimentSummary | None:
        with self._explaining():
            found = self._connection.find_experiment(name)
        return summary_of(found) if found else None

    def mark_replaced(self, runs: Iterable[tuple[RunSummary, bool]]) -> None:
        """Tag each run that is paired with True, and take the tag from the others."""
        with self._explaining():
            for run, replaced in runs:
                if replaced and REPLACED_TAG not in run.tags:
                    self._client.set_tag(run.run_id, REPLACED_TAG, "true", synchronous=True)
                elif REPLACED_TAG in run.tags and not replaced:
                    self._client.delete_tag(run.run_id, REPLACED_TAG)

    def _listed(self) -> list[ExperimentSummary]:
        with self._explaining():
            return [*map(summary_of, self._connection.experiments())]
