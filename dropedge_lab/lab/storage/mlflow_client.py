"""The connection to MLflow, and the one module that imports it."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy

from dropedge_lab.errors import DropEdgeLabError
from dropedge_lab.lab.storage.blank_database import copy_blank, is_sound, keep_blank
from dropedge_lab.lab.storage.damage import set_aside
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.destination import Destination, sqlite_uri
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.mlflow_sql import MALFORMED_ADVICE, follow_move, run_summaries
from dropedge_lab.lab.storage.run_tags import ExperimentSummary, RunSummary, as_unicode, split_long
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
from mlflow.store.db.utils import _get_latest_schema_revision
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

__all__ = ["Connection", "Experiment", "MlflowError", "Run", "summary_of"]

logging.getLogger("urllib3").setLevel(logging.ERROR)

# How many of an experiment's runs to ask for, when looking for it under a new name.
_RUNS_ASKED = 20


class MlflowError(StoreError):
    """MLflow could not be reached, or refused a request."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"MLflow at {place} failed: {cause}")
        self.cause = cause


class Connection:
    """MLflow's client, with its database checked and its errors explained."""

    def __init__(self, destination: Destination) -> None:
        self.destination, self._store = destination, destination.store
        with self.explaining():
            if not destination.remote:
                self._prepare_own_database()
            elif not destination.is_server:
                self._refuse_to_migrate()
            self.client = MlflowClient(destination.uri)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn any failure into an `MlflowError` that holds no password."""
        try:
            yield
        except DropEdgeLabError:
            raise
        except Exception as error:  # MLflow lets through the errors of whichever backend it has.
            cause = self.destination.redact(str(error)).strip().partition("\n")[0][:300]
            if "malformed" in cause and not self.destination.remote:
                cause += f". {MALFORMED_ADVICE}"
            raise MlflowError(self.destination.public, cause) from None

    def check_answers(self) -> None:
        with self.explaining():
            self.client.search_experiments(max_results=1)

    def experiments(self) -> Iterator[Experiment]:
        return _pages(self.client.search_experiments)

    def find_experiment(self, name: str) -> Experiment | None:
        """The experiment of this name or, after a rename, the one that holds its runs."""
        if experiment := self.client.get_experiment_by_name(name):
            return experiment if experiment.lifecycle_stage == "active" else None
        address = Address(self.destination.target, name)
        for run_id in self._store.outbox.latest_run_ids(address, _RUNS_ASKED):
            if run := self.active_run(run_id):
                return self.client.get_experiment(run.info.experiment_id)
        return None

    def active_run(self, run_id: str) -> Run | None:
        """None if the run was deleted, or purged by `mlflow gc`."""
        try:
            run = self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise
        return run if run.info.lifecycle_stage == "active" else None

    def log(self, run: Run, entry: Entry) -> None:
        """Add an entry to its run, and give that the entry's state."""
        run_id, ended = run.info.run_id, max(int(entry.ended * 1000), run.info.start_time)
        metrics = [Metric(key, value, ended, 0) for key, value in entry.metrics.items()]
        for key, curve in entry.curves.items():
            metrics += [Metric(key, value, ended, step) for step, value in curve]
        params = [Param(key, as_unicode(value)) for key, value in entry.params.items()]
        tags = [RunTag(key, value) for key, value in split_long(entry.tags).items()]
        self.client.log_batch(run_id, metrics, params, tags, synchronous=True)
        if entry.state != "RUNNING":
            self.client.set_terminated(run_id, entry.state, ended)
        elif run.info.status != "RUNNING":
            self.client.update_run(run_id, entry.state)

    def runs(self, experiment_id: str, **query: Any) -> Iterator[Run]:
        return _pages(self.client.search_runs, [experiment_id], max_results=1000, **query)

    def summaries(self, experiment_id: str) -> list[RunSummary]:
        """Every run of an experiment, the deleted ones too."""
        if not self.destination.remote:
            return run_summaries(self._store.mlflow_file, experiment_id)
        return [
            RunSummary(
                run.info.run_id,
                run.info.status,
                run.data.tags,
                run.data.metrics,
                deleted=run.info.lifecycle_stage != "active",
            )
            for run in self.runs(experiment_id, run_view_type=ViewType.ALL)
        ]

    def _prepare_own_database(self) -> None:
        database = self._store.mlflow_file
        if not is_sound(database):
            with self._store.lock():
                if not is_sound(database):
                    self._create_own_database()
        if os.access(database, os.W_OK):
            follow_move(database, self._store.artifacts)
        # This process may have had the same runs open in the folder that they were copied from.
        _artifact_repos_cache.clear()

    def _create_own_database(self) -> None:
        folder, database = self._store.folder, self._store.mlflow_file
        fate = f"damaged, and is now {set_aside(database)}" if database.exists() else "missing"
        if fate != "missing" or self._store.outbox.has_runs(self.destination.target):
            say(
                f"{database} was {fate}. Rebuilding it from the ledger: the runs get new ids, "
                "and what was renamed, deleted or noted in the dashboard is lost."
            )
        for address in self._store.outbox.addresses(self.destination.target):
            self._store.outbox.resend(address)
        for stale in folder.glob("creating-*.db*"):
            stale.unlink()
        if copy_blank(self._store):
            return
        # Half a migration would never open again, so it gets its name only when whole.
        draft = folder / f"creating-{uuid.uuid4().hex}.db"
        MlflowClient(sqlite_uri(draft))
        keep_blank(draft)
        draft.replace(database)

    def _refuse_to_migrate(self) -> None:
        """MLflow would upgrade an older database unasked, and its owner could then not open it."""
        engine = sqlalchemy.create_engine(self.destination.uri, poolclass=sqlalchemy.NullPool)
        with engine.connect() as database:
            tables = sqlalchemy.inspect(database).get_table_names()
            query = sqlalchemy.text("SELECT version_num FROM alembic_version")
            revision = database.scalar(query) if "alembic_version" in tables else None
        if "experiments" in tables and revision != _get_latest_schema_revision():
            raise MlflowError(
                self.destination.public,
                "the database is of another version of MLflow, and was left as it is. Set "
                "tracking_uri to its server, or back it up and run `mlflow db upgrade` on it.",
            )


def summary_of(experiment: Experiment) -> ExperimentSummary:
    return ExperimentSummary(experiment.experiment_id, experiment.name, experiment.tags)


def _pages(search: Callable[..., Any], *arguments: Any, **query: Any) -> Iterator[Any]:
    """Every result of a search, which MLflow otherwise cuts off in silence."""
    token = None
    while True:
        page = search(*arguments, page_token=token, **query)
        yield from page
        if not (token := page.token):
            return
