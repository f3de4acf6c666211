"""The one module that knows MLflow."""

import json
import logging
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from dropedge_lab.errors import DropEdgeLabError, InputError, check_choice
from dropedge_lab.lab.storage.destination import FIGURE_EXPERIMENTS, Destination, sqlite_uri
from dropedge_lab.lab.storage.ledger import Address, Entry, StoreError
from dropedge_lab.lab.storage.mlflow_sql import WRITTEN_TAG, RunSummary, follow_move, run_summaries
from dropedge_lab.lab.storage.run_tags import read_plans, read_record
from dropedge_lab.records import Plan, Record
from dropedge_lab.remarks import say

# Telemetry starts at import. The ledger makes long retries needless.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

logging.getLogger("urllib3").setLevel(logging.ERROR)

_KEY_TAG = "key"
_VIEW = "results"
_COLUMNS = {
    "metrics": ("val_acc", "test_acc"),
    "params": ("dataset", "model", "depth", "drop_rate", "seed"),
    "tags": ("stage",),
}


class Tracker:
    """Sends the ledger's outbox to MLflow, and reads records back."""

    def __init__(self, destination: Destination) -> None:
        self._destination, self._store = destination, destination.store
        self._experiments: dict[str, str] = {}
        with self._explaining():
            if not destination.remote:
                self._prepare_database()
            self._client = MlflowClient(destination.uri)

    def deliver(self, until: Callable[[], bool] = lambda: False) -> None:
        """Send what is queued, in order. A kill at any point leaves it safe to send again."""
        target = self._destination.target
        if not self._store.unsent(target):
            return
        with self._explaining(), self._lock():
            # Opening an experiment may queue more: all of it, if MLflow has lost it.
            for address in dict.fromkeys(address for address, _ in self._store.unsent(target)):
                self._open_experiment(address)
            for address, key in self._store.unsent(target):
                if until():
                    return
                self._send(address, self._store.entry(key))
                self._store.mark_sent(address, key)

    def experiments(self) -> dict[str, Experiment]:
        """Those that hold our runs, by name."""
        with self._explaining():
            found = _pages(self._client.search_experiments)
            return {each.name: each for each in found if WRITTEN_TAG in each.tags}

    def experiment(self, name: str | None) -> Experiment:
        """The experiment of this name, or the most recently written: a figure's only if all are."""
        ours = self.experiments()
        if not ours:
            raise InputError(f"{self._destination.public} has no runs yet; train or sweep first.")
        if name is None:
            own = [each for each in ours.values() if each.name not in FIGURE_EXPERIMENTS.values()]
            return max(own or ours.values(), key=lambda each: float(each.tags[WRITTEN_TAG]))
        return ours[check_choice("name", name, ours)]

    def read(self, name: str | None) -> tuple[list[Record], list[Plan]]:
        """The ended trainings and the plans of an experiment."""
        records, plans = [], []
        experiment_id = self.experiment(name).experiment_id
        with self._explaining():
            for run_id, status, tags, metrics in self._summaries(experiment_id):
                plans += read_plans(tags)
                record = read_record(run_id, tags, metrics, status == "FAILED")
                if record and status in ("FINISHED", "FAILED"):
                    records.append(record)
        return records, plans

    def curve(self, record: Record) -> list[tuple[int, float]]:
        """A run's validation score at each epoch."""
        with self._explaining():
            history = self._client.get_metric_history(record.run_id, f"curve/val_{record.metric}")
        return sorted({metric.step: metric.value for metric in history}.items())

    def attach(self, address: Address, run: str, folder: Path) -> None:
        """Add a folder's files to the artifacts of a run that has been delivered."""
        with self._explaining():
            self._client.log_artifacts(self._store.run_id(address, run) or "", str(folder))

    def _summaries(self, experiment_id: str) -> list[RunSummary]:
        if not self._destination.remote:
            return run_summaries(self._store.folder / "mlflow.db", experiment_id)
        runs = self._runs(experiment_id)
        return [(run.info.run_id, run.info.status, run.data.tags, run.data.metrics) for run in runs]

    def _runs(self, experiment_id: str, **query: Any) -> Iterator[Run]:
        return _pages(self._client.search_runs, [experiment_id], max_results=1000, **query)

    def _open_experiment(self, address: Address) -> None:
        name, client = address.experiment, self._client
        if name in self._experiments:
            return
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            self._store.resend(address)
            is_server = self._destination.uri.startswith(("http", "databricks"))
            artifacts = None if is_server else (self._store.folder / "artifacts").as_uri()
            tags = {
                "mlflow.experimentKind": "custom_model_development",
                f"mlflow.sharedViewState.{_VIEW}": _view(),
            }
            try:
                experiment = client.get_experiment(client.create_experiment(name, artifacts, tags))
            except MlflowException:  # A command with another store may have been quicker.
                if (experiment := client.get_experiment_by_name(name)) is None:
                    raise
        elif experiment.lifecycle_stage == "deleted":
            say(f"Restoring the deleted experiment {name}: MLflow keeps its name taken.")
            client.restore_experiment(experiment.experiment_id)
        client.set_experiment_tag(experiment.experiment_id, WRITTEN_TAG, f"{time.time():.3f}")
        self._experiments[name] = experiment.experiment_id

    def _send(self, address: Address, entry: Entry) -> None:
        run_id, ended = self._run_id(address, entry), int(entry.ended * 1000)
        if run_id is None:
            return
        metrics = [Metric(key, value, ended, 0) for key, value in entry.metrics.items()]
        for key, curve in entry.curves.items():
            metrics += [Metric(key, value, ended, step) for step, value in curve]
        params = [Param(key, value) for key, value in entry.params.items()]
        tags = [RunTag(key, value) for key, value in entry.tags.items()]
        self._client.log_batch(run_id, metrics, params, tags, synchronous=True)
        self._client.set_terminated(run_id, "FAILED" if entry.failed else "FINISHED", ended)

    def _run_id(self, address: Address, entry: Entry) -> str | None:
        """The entry's run, created if need be; None if the user has deleted it."""
        experiment_id = self._experiments[address.experiment]
        run_id = self._store.run_id(address, entry.run)
        if run_id:
            active = self._client.get_run(run_id).info.lifecycle_stage == "active"
            if not active and entry.key == entry.run:
                return None
            if not active:  # A sweep's own run holds the plans that its table needs.
                self._client.restore_run(run_id)
            return run_id
        run = None
        if run_id is not None:
            query = f"tags.{_KEY_TAG} = '{entry.run}'"
            found = self._runs(
                experiment_id, filter_string=query, run_view_type=ViewType.ACTIVE_ONLY
            )
            run = next(found, None)
        if run is None:
            self._store.set_run_id(address, entry.run, "")
            tags = {_KEY_TAG: entry.run, "mlflow.source.name": "dropedge-lab"}
            if parent := self._store.run_id(address, entry.parent):
                tags["sweep"] = parent
            run = self._client.create_run(
                experiment_id, int(entry.started * 1000), tags, entry.name
            )
        self._store.set_run_id(address, entry.run, run.info.run_id)
        return run.info.run_id

    def _prepare_database(self) -> None:
        folder = self._store.folder
        database = folder / "mlflow.db"
        if not database.exists():
            with self._lock():
                if not database.exists():
                    # Half a migration would never open again, so it gets its name only when whole.
                    for stale in folder.glob("creating-*.db*"):
                        stale.unlink()
                    draft = folder / f"creating-{uuid.uuid4().hex}.db"
                    MlflowClient(sqlite_uri(draft))
                    for address in self._store.addresses(self._destination.target):
                        self._store.resend(address)
                    draft.replace(database)
        if os.access(database, os.W_OK):
            follow_move(database, (folder / "artifacts").as_uri())

    def _lock(self) -> FileLock:
        return FileLock(self._store.folder / "mlflow.lock")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DropEdgeLabError:
            raise
        except Exception as error:  # MLflow lets through the errors of whichever backend it has.
            cause = self._destination.redact(str(error)).strip().partition("\n")[0][:300]
            raise StoreError(f"MLflow at {self._destination.public} failed: {cause}") from None


def dashboard_page(experiment: Experiment) -> str:
    """The path of an experiment's runs, in the view that we saved with it."""
    query = f"viewStateShareKey={_VIEW}&workflowType=machine_learning"
    return f"/#/experiments/{experiment.experiment_id}/runs?{query}"


def _view() -> str:
    """A saved view: by itself, MLflow's table of runs shows no score and no setting."""
    columns = [f"{kind}.`{name}`" for kind, names in _COLUMNS.items() for name in names]
    state = json.dumps({"selectedColumns": columns})
    return json.dumps({"name": "Results", "createdAt": int(time.time() * 1000), "state": state})


def dashboard_command(destination: Destination, port: int) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a server on loopback, with no job runner."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--no-serve-artifacts"]
    command += ["--default-artifact-root", (destination.store.folder / "artifacts").as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": destination.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    return command, environment


def _pages(search: Callable[..., Any], *arguments: Any, **query: Any) -> Iterator[Any]:
    """Every result of a search, which MLflow otherwise cuts off in silence."""
    token = None
    while True:
        page = search(*arguments, page_token=token, **query)
        yield from page
        if not (token := page.token):
            return
