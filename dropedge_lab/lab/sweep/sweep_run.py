"""The sweep's own run in MLflow: its plans, its state, its progress and its table so far."""

import json
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from dropedge_lab.lab.progress import duration
from dropedge_lab.lab.storage.dashboard import METRICS_TAG
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_tags import (
    AS_OF_TAG,
    BEGAN_TAG,
    DEFINITION_TAG,
    PLAN_TAG,
    STATE_TAG,
    RunSummary,
    moment,
)
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.identity import sweep_key
from dropedge_lab.lab.sweep.pages import ARGUMENTS_TAG, Page, refresh
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import CONFIRM, FAILED, Experiment, Record
from dropedge_lab.remarks import say
from dropedge_lab.report import summarize

_MOST_NAMES = 8
# The table and the reports so far are made again only after this many times as long as they took.
_REST = 50
# A shorter sweep would spend too much of its time on reports.
_SECONDS_BEFORE_REPORTS = 60
_SECONDS_TO_SAY_STOPPED = 5
_NOT_IN_SLOT = ("repeat", "repeats", "own_seeds", "dropped", "command")


@dataclass(frozen=True)
class Progress:
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    training: Sequence[str] = ()

    @property
    def count(self) -> str:
        return f"{self.done}/{self.total}"


class SweepRun:
    """The sweep's own run. The driver sets `progress`, and `MlflowSync`'s thread sends it.

    arguments: the `table` that the sweep ends with, and what its `Reporter` is given.
    """

    def __init__(
        self, sync: MlflowSync, studies: Sequence[Study], command: str, arguments: Mapping[str, Any]
    ) -> None:
        self._sync, self._studies, self._arguments = sync, studies, arguments
        self._command = command
        self.key = sweep_key(study.key for study in studies)
        self.progress = Progress()
        self._stop_key = uuid.uuid4().hex
        self._table_due, self._reports_due = 0.0, time.monotonic() + _SECONDS_BEFORE_REPORTS
        self._pages: list[Page] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the sweep as running; if the block does not end by itself, as stopped."""
        sync, outbox, opening = self._sync, self._sync.store.outbox, self._opening()
        outbox.release_abandoned(sync.address.target)
        try:
            with outbox.unless_completed(sync.address, self._stopped("Killed")):
                try:
                    sync.post(opening)
                    sync.start(self._tell)
                    yield
                except BaseException:
                    stopped, self._stop_key = (
                        self._stopped("Stopped"),
                        "",
                    )  # `_tell` must not undo it.
                    with suppress(StoreError):
                        outbox.revise(stopped)
                    raise
        except BaseException:
            sync.leave(_SECONDS_TO_SAY_STOPPED, lambda: self._refresh(lambda _: False))
            raise

    def announce(self, studies: Iterable[Study]) -> None:
        """Record what is now asked of these studies, and their winners."""
        self._sync.post(self._entry(tags=_plan_tags(studies)))

    def own(self, experiment: Experiment) -> Experiment:
        """The part of an experiment that is this sweep's."""
        keys = {study.key for study in self._studies}
        records, plans = experiment
        return Experiment(
            [record for record in records if record.study in keys or self._ended_with(record)],
            [plan for plan in plans if plan.study in keys],
        )

    def finish(self, ending: str) -> Experiment:
        """Send everything, close the run, and return the whole experiment."""
        sync = self._sync
        sync.flush()
        runs = sync.runs()
        experiment = sync.results(runs)
        failed = any(row.status == FAILED for row in summarize(*self.own(experiment)))
        sync.post(self._state("FAILED" if failed else "FINISHED", ending.removesuffix(".")))
        if runs is not None:
            with sync.tolerating():
                sync.tracker.deliver()
                sync.tracker.mark_replaced(self._replaced(runs))
            with suppress(StoreError):  # `attach` says so, if MLflow takes no files.
                self._pages = self._refresh(lambda sweep: sweep.key != self.key)
        return experiment

    def attach(self, reports: Mapping[str, bytes]) -> None:
        """Add the reports of what `finish` returned to the run's artifacts."""
        try:
            if not self._sync.away:
                for page in self._pages or self._refresh(lambda _: False):
                    if page.sweep.key == self.key:
                        page.attach_reports(reports)
        except StoreError as error:
            say(f"The reports could not be attached to the sweep's run. {error}")

    def _ended_with(self, record: Record) -> bool:
        return bool(record.ensemble.get("sweep") == self.key)

    def _opening(self) -> Entry:
        # With these, a sweep finds its studies again even if the ledger is lost.
        defined = (study.definition for study in self._studies)
        definitions = {DEFINITION_TAG + each.key: json.dumps(asdict(each)) for each in defined}
        metrics = " ".join(sorted({study.cell.metric for study in self._studies}))
        about = {
            "command": self._command,
            METRICS_TAG: metrics,
            ARGUMENTS_TAG: json.dumps(self._arguments),
            BEGAN_TAG: datetime.now(UTC).isoformat(),
        }
        entry = self._state("RUNNING", "Starting")
        tags = {**entry.tags, **about, **_plan_tags(self._studies), **definitions}
        return replace(
            entry, tags=tags, axes=sorted({k for s in self._studies for k in s.cell.axes})
        )

    def _tell(self) -> None:
        """Show the progress and what it has changed, and note how far a kill would find us."""
        sync, progress = self._sync, self.progress
        left = duration(progress.seconds_left) if progress.seconds_left else ""
        state = "Running" + f", about {left} left" * bool(left)
        news = self._state("RUNNING", state, left, "; ".join(progress.training[:_MOST_NAMES]))
        sync.store.outbox.revise(self._stopped("Killed"))
        if sync.away:
            return
        sync.tracker.delivery.show(sync.address, news)
        if (began := time.monotonic()) >= self._reports_due:
            self._refresh(lambda sweep: sweep.key == self.key)
            self._reports_due = began + _REST * (time.monotonic() - began)
        elif began >= self._table_due:
            self._refresh(lambda _: False)
            self._table_due = began + _REST * (time.monotonic() - began)

    def _refresh(self, with_reports: Callable[[RunSummary], bool]) -> list[Page]:
        return refresh(self._sync.tracker, self._sync.address.experiment, with_reports)

    def _stopped(self, how: str) -> Entry:
        state = f"{how}; the same command goes on"
        return replace(self._state("KILLED", state), key=self._stop_key)

    def _state(self, status: str, state: str, time_left: str = "", training: str = "") -> Entry:
        tags = {STATE_TAG: state, AS_OF_TAG: moment(time.time()), "progress": self.progress.count}
        tags |= {"time_left": time_left or "–", "training_now": training or "–"}
        return self._entry(status, tags=tags)

    def _replaced(self, runs: Iterable[RunSummary]) -> Iterator[tuple[RunSummary, bool]]:
        winners = {study.key: study.winner for study in self._studies if study.winner}
        for run in runs:
            winner = winners.get(run.tags.get("study", ""))
            if winner and run.tags.get("stage") == CONFIRM and not run.deleted:
                yield run, run.tags.get("trial") != winner

    def _entry(self, status: str = "RUNNING", **content: Any) -> Entry:
        name, now = f"sweep {self._sync.address.experiment}", time.time()
        key = uuid.uuid4().hex
        return Entry(
            key=key, run=self.key, name=name, started=now, ended=now, status=status, **content
        )


def _plan_tags(studies: Iterable[Study]) -> dict[str, str]:
    """A tag for each plan, which a later plan for the same arm replaces."""
    tags = {}
    for fields in (asdict(plan) for study in studies for plan in study.plans()):
        place = {key: value for key, value in fields.items() if key not in _NOT_IN_SLOT}
        slot = digest({**place, "winner": "", "time": 0, "trials": 0, "seeds": 0})
        tags[PLAN_TAG + slot] = json.dumps(fields)
    return tags
