"""Sends the ledger's outbox to MLflow. What MLflow refuses is set aside, and the rest goes on."""

import time
from collections import deque

from dropedge_lab.lab.storage import dashboard, direct
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.mlflow_client import Connection, Experiment, MlflowError, Run
from dropedge_lab.lab.storage.mlflow_sql import WRITTEN_TAG
from dropedge_lab.lab.storage.run_tags import KEY_TAG, STATE_TAG, as_unicode, first_tags
from dropedge_lab.lab.storage.sweep_pages import SweepPages
from dropedge_lab.remarks import say


class Delivery:
    """Sends one command's entries. A refused one waits for `start_over`, or the next command."""

    def __init__(self, connection: Connection, pages: SweepPages) -> None:
        self._connection, self._client, self._pages = connection, connection.client, pages
        self._destination = connection.destination
        self._store = self._destination.store
        self._experiments: dict[str, str] = {}
        # An address, if its experiment was refused; with a run's key, if only that run was.
        self._refused: set[Address | tuple[Address, str]] = set()
        self._causes: set[tuple[Address, str]] = set()
        self._stamped: set[str] = set()
        self._requeued = False

    def deliver(self) -> None:
        """Send what is queued, in order. A kill at any point leaves it safe to send again.

        It raises only if MLflow does not answer at all.
        """
        target = self._destination.target
        self._store.outbox.release_abandoned(target)
        if not self._store.outbox.unsent(target):
            return
        with self._connection.explaining(), self._store.lock():
            waiting = deque(self._store.outbox.unsent(target))
            while waiting:
                address, key = waiting.popleft()
                if address in self._refused:
                    self._store.outbox.mark_refused(address, key)
                else:
                    self._deliver(address, self._store.entry(key))
                if self._requeued:
                    waiting, self._requeued = deque(self._store.outbox.unsent(target)), False

    def start_over(self) -> None:
        """Forget what was refused and which experiments were open: either may have changed."""
        self._refused.clear()
        self._experiments.clear()

    def show(self, address: Address, entry: Entry) -> None:
        """Send news of a running sweep, which the ledger need not keep."""
        run_id = self._store.outbox.run_id(address, entry.run)
        with self._connection.explaining(), self._store.lock():
            if run_id and (run := self._connection.active_run(run_id)):
                self._pages.write(run, entry)

    def _deliver(self, address: Address, entry: Entry) -> None:
        # A run's later entries wait behind a refused one, so that they arrive in order.
        if (address, entry.run) in self._refused:
            self._store.outbox.mark_refused(address, entry.key)
            return
        try:
            with self._connection.explaining():
                if not self._adds_to_deleted_run(address, entry):
                    self._open_experiment(address)
                    if self._requeued:
                        return
                    self._send(address, entry)
                    self._stamp(self._experiments[address.experiment], entry)
        except MlflowError as error:
            # If MLflow answers another question, this was a refusal and not an outage.
            self._connection.check_answers()
            is_open = address.experiment in self._experiments
            self._refused.add((address, entry.run) if is_open else address)
            is_new = self._store.outbox.mark_refused(address, entry.key)
            if is_new and (address, error.cause) not in self._causes:
                self._causes.add((address, error.cause))
                self._explain(address, f"the run {entry.name!r} of " * is_open, error.cause)
        else:
            self._store.outbox.mark_sent(address, entry.key)

    def _explain(self, address: Address, run: str, cause: str) -> None:
        say(
            f"MLflow at {self._destination.public} refused {run}the experiment "
            f"{address.experiment!r}: {cause}\nThe results are set aside in the store, and are "
            "sent once MLflow accepts them. If the experiment is someone else's, ask for "
            "permission to edit it. Or give another name=…: a sweep then trains nothing again."
        )

    def _open_experiment(self, address: Address) -> None:
        name = address.experiment
        if name in self._experiments:
            return
        experiment = self._connection.find_experiment(name) or self._create_experiment(address)
        if experiment.name != name:
            say(f"The experiment {name} was renamed, so its runs go to {experiment.name}.")
        # This changes nothing, but is refused if we may not write to the experiment.
        written = experiment.tags.get(WRITTEN_TAG, "0")
        self._client.set_experiment_tag(experiment.experiment_id, WRITTEN_TAG, written)
        self._experiments[name] = experiment.experiment_id

    def _stamp(self, experiment_id: str, entry: Entry) -> None:
        """Mark the experiment as the latest, unless the entry only says that a sweep was killed."""
        if experiment_id not in self._stamped and entry.state != "KILLED":
            self._client.set_experiment_tag(experiment_id, WRITTEN_TAG, f"{time.time():.3f}")
            self._stamped.add(experiment_id)

    def _adds_to_deleted_run(self, address: Address, entry: Entry) -> bool:
        """A deleted run or experiment stays deleted. Only a sweep that starts gets a new one."""
        run_id = self._store.outbox.run_id(address, entry.run)
        if not run_id or entry.axes is not None or self._connection.active_run(run_id):
            return False
        if STATE_TAG in entry.tags and (
            found := self._connection.find_experiment(address.experiment)
        ):
            runs = self._connection.summaries(found.experiment_id)
            self._pages.feature_latest(found.experiment_id, runs)
        return True

    def _create_experiment(self, address: Address) -> Experiment:
        client, name = self._client, address.experiment
        deleted = client.get_experiment_by_name(name)
        if (
            not deleted
            and self._destination.remote
            and self._store.outbox.latest_run_ids(address, 1)
        ):
            say(f"MLflow no longer has the experiment {name}, so the store sends it again.")
            self._store.outbox.resend(address)
            self._requeued = True
        if deleted and deleted.lifecycle_stage == "deleted":
            # A deleted experiment keeps its name taken, and only an active one can be renamed.
            retired = f"{name} (deleted, {deleted.experiment_id})"
            client.restore_experiment(deleted.experiment_id)
            client.rename_experiment(deleted.experiment_id, retired)
            client.delete_experiment(deleted.experiment_id)
            say(f"The experiment {name} was deleted, so this is a new one; the old is {retired!r}.")
        artifacts = None if self._destination.is_server else self._store.artifacts
        try:
            created = client.create_experiment(name, artifacts, dashboard.experiment_tags())
            return client.get_experiment(created)
        except Exception:  # A command with another store may have been quicker.
            if experiment := client.get_experiment_by_name(name):
                return experiment
            raise

    def _send(self, address: Address, entry: Entry) -> None:
        if not self._destination.remote and direct.add_run(self._store, address, entry):
            return
        write = self._pages.write if STATE_TAG in entry.tags else self._connection.log
        write(self._run(address, entry), entry)

    def _run(self, address: Address, entry: Entry) -> Run:
        """The entry's run, created if need be."""
        experiment_id = self._experiments[address.experiment]
        run_id, run = self._store.outbox.run_id(address, entry.run), None
        if run_id:
            run = self._connection.active_run(run_id)
            if run and run.info.experiment_id == experiment_id:
                return run
            run = None
        elif run_id is not None:
            query = f"tags.{KEY_TAG} = '{entry.run}'"
            run = next(self._connection.runs(experiment_id, filter_string=query), None)
        if run is None:
            self._store.outbox.set_run_id(address, entry.run, "")
            tags = first_tags(entry.run, self._store.outbox.run_id(address, entry.parent))
            started = int(entry.started * 1000)
            run = self._client.create_run(experiment_id, started, tags, as_unicode(entry.name))
        self._store.outbox.set_run_id(address, entry.run, run.info.run_id)
        return run
