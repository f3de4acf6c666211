"""Writes to the pages of sweeps and of their experiments, and mends what has become untrue."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dropedge_lab.lab.storage import dashboard, descriptions
from dropedge_lab.lab.storage.descriptions import DESCRIPTION_TAG, REPORT
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.mlflow_client import Connection, MlflowError, Run
from dropedge_lab.lab.storage.pictures import (
    STATE_PICTURE,
    TABLE_PICTURE,
    state_picture,
    table_picture,
)
from dropedge_lab.lab.storage.reading import addresses_of
from dropedge_lab.lab.storage.run_tags import (
    AS_OF_TAG,
    BEGAN_TAG,
    STATE_TAG,
    ExperimentSummary,
    RunSummary,
)

_NOT_YET = "Not made yet. The sweep makes this as it goes, and so does dropedge-lab ui."
_OLD_STATES = {"FINISHED": "Finished", "FAILED": "Finished, with failures", "KILLED": "Stopped"}


class SweepPages:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, connection.client
        self._store, self._target = connection.destination.store, connection.destination.target

    def write(self, run: Run, entry: Entry) -> None:
        """Log an entry that has a sweep's state, and draw that."""
        run_id, experiment_id, tags = run.info.run_id, run.info.experiment_id, entry.tags
        self._connection.log(run, entry)
        state = state_picture(tags[STATE_TAG], tags["progress"], tags.get(AS_OF_TAG, ""))
        files = {STATE_PICTURE: state}
        # Runs are worth sending even to an MLflow that takes no files from us.
        with suppress(MlflowError), self._connection.explaining():
            if STATE_TAG not in run.data.tags:
                files[TABLE_PICTURE] = table_picture(_NOT_YET)
                if not self._client.list_artifacts(run_id):
                    files[REPORT] = _NOT_YET.encode()
            self.attach(run_id, files)
        self._describe(experiment_id, run_id, run.data.tags)
        if entry.axes is not None:
            for key, value in dashboard.views(entry).items():
                self._client.set_experiment_tag(experiment_id, key, value)
            self._feature(experiment_id, run_id)

    def attach(self, run_id: str, files: Mapping[str, bytes], **tags: str) -> None:
        """Add or replace artifacts, and then set the tags."""
        with self._connection.explaining(), TemporaryDirectory() as folder:
            for name, content in files.items():
                (path := Path(folder, Path(name).name)).write_bytes(content)
                self._client.log_artifact(run_id, str(path), name.rpartition("/")[0] or None)
            for key, value in tags.items():
                self._client.set_tag(run_id, key, value, synchronous=True)

    def mend(self, experiment: ExperimentSummary, runs: Sequence[RunSummary]) -> None:
        """Make up for deleted and restored sweeps, edited descriptions and earlier versions."""
        with self._connection.explaining():
            for sweep in (run for run in runs if run.is_live_sweep):
                if sweep.status == "RUNNING":
                    self._end_if_over(sweep, Address(self._target, experiment.name), runs)
                elif STATE_TAG not in sweep.tags:
                    self._draw_old_state(sweep)
                if STATE_TAG in sweep.tags:
                    self._describe(experiment.experiment_id, sweep.run_id, sweep.tags)
            self.feature_latest(experiment.experiment_id, runs)

    def feature_latest(self, experiment_id: str, runs: Sequence[RunSummary]) -> None:
        sweeps = [run for run in runs if run.is_live_sweep]
        latest = max(sweeps, key=lambda run: run.tags.get(BEGAN_TAG, ""), default=None)
        self._feature(experiment_id, latest.run_id if latest else None)

    def _end_if_over(self, sweep: RunSummary, address: Address, runs: Sequence[RunSummary]) -> None:
        """A run that was deleted while its sweep ended has missed that, and since been restored."""
        known = addresses_of(runs, self._store, address)
        entries = [each for each in self._entries(known) if each.run == sweep.key]
        entries.sort(key=lambda entry: entry.ended)
        last = next((each for each in reversed(entries) if STATE_TAG in each.tags), None)
        # Later news is from another store, which runs the same sweep.
        if last and last.state != "RUNNING" and last.tags[AS_OF_TAG] >= sweep.text(AS_OF_TAG):
            tags = {key: value for each in entries for key, value in each.tags.items()}
            self.write(self._client.get_run(sweep.run_id), replace(last, tags=tags))

    def _draw_old_state(self, sweep: RunSummary) -> None:
        run = self._client.get_run(sweep.run_id)
        ended = (run.info.end_time or 1000 * time.time()) / 1000
        state = _OLD_STATES.get(sweep.status, sweep.status)
        tags = {STATE_TAG: state, "progress": sweep.text("progress")}
        entry = Entry(key="", run=sweep.key, name="", started=ended, ended=ended, tags=tags)
        self.write(run, replace(entry, status=sweep.status))

    def _describe(self, experiment_id: str, run_id: str, seen: Mapping[str, str]) -> None:
        ours = descriptions.of_sweep(experiment_id, run_id)
        # The user may have saved a note since the tags were `seen`.
        if self._revised(seen, ours) and (
            text := self._revised(self._client.get_run(run_id).data.tags, ours)
        ):
            self._client.set_tag(run_id, DESCRIPTION_TAG, text, synchronous=True)

    def _feature(self, experiment_id: str, run_id: str | None) -> None:
        ours = descriptions.of_experiment(experiment_id, run_id) if run_id else []
        experiment = self._client.get_experiment(experiment_id)
        if experiment.lifecycle_stage != "active":
            return
        if (text := self._revised(experiment.tags, ours)) is not None:
            for key, value in {DESCRIPTION_TAG: text, **dashboard.sweeps_view()}.items():
                self._client.set_experiment_tag(experiment_id, key, value)

    def _revised(self, tags: Mapping[str, str], ours: list[str]) -> str | None:
        """The description as it should be; None if it is so already."""

        def written() -> Iterator[str]:
            for entry in self._entries(self._store.outbox.addresses(self._target)):
                yield from entry.description.values()

        text = tags.get(DESCRIPTION_TAG, "")
        revised = descriptions.with_ours(descriptions.without_old_text(text, written), ours)
        return None if revised == text else revised

    def _entries(self, addresses: Sequence[Address]) -> Iterator[Entry]:
        for address in addresses:
            yield from map(self._store.entry, self._store.outbox.sweep_entries(address))
