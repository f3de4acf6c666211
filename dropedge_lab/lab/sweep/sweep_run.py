"""The sweep's own run in MLflow: its plans, its state, its progress and its table so far."""

import json
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from dropedge_lab.lab.progress import duration
from dropedge_lab.lab.storage.dashboard import METRICS_TAG
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_tags import DEFINITION_TAG, PLAN_TAG, RunSummary
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.identity import sweep_key
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import CONFIRM, FAILED, Experiment, Record
from dropedge_lab.report import report, summarize

# The description is a tag of 8,000 characters, and the user may write in it too.
_LONGEST_TABLE, _LONGEST_COMMAND, _MOST_NAMES = 4000, 1000, 8
# The table so far is made again only after this many times as long as it took.
_REST = 50
_SECONDS_TO_SAY_STOPPED = 5
_NOT_IN_SLOT = ("repeat", "repeats", "own_seeds", "dropped", "command")
_STOPPED = "**Stopped.** Finished trainings are kept; run the same command to go on."


@dataclass(frozen=True)
class Progress:
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    training: Sequence[str] = ()


class SweepRun:
    """The sweep's own run. The driver sets `progress`, and `MlflowSync`'s thread sends it."""

    def __init__(self, sync: MlflowSync, studies: Sequence[Study], command: str) -> None:
        self._sync, self._studies, self._command = sync, studies, command
        self.key = sweep_key(study.key for study in studies)
        self._margin = studies[0].cell.config.margin
        self.progress = Progress()
        self._tabled, self._table_due = -1, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the sweep as running; if the block does not end by itself, as killed."""
        sync = self._sync
        sync.store.outbox.release_abandoned(sync.address.target)
        stopped = self._entry(status="KILLED", tags=_now(), description={"state": _STOPPED})
        try:
            with sync.store.outbox.unless_completed(sync.address, stopped):
                sync.post(self._opening())
                sync.start(self._news)
                yield
        except BaseException:
            sync.leave(_SECONDS_TO_SAY_STOPPED)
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
        """Send everything, close the run with its table, and return the whole experiment."""
        sync = self._sync
        sync.flush()
        runs = sync.runs()
        experiment = sync.results(runs)
        own = self.own(experiment)
        failed = any(row.status == FAILED for row in summarize(*own))
        sync.post(
            self._entry(
                status="FAILED" if failed else "FINISHED",
                tags={"progress": f"{self.progress.done}/{self.progress.total}", **_now()},
                description={"state": ending, "table": _table(own, self._margin)},
            )
        )
        if runs is not None:
            with sync.tolerating():
                sync.tracker.deliver()
                sync.tracker.mark_replaced(self._replaced(runs))
        return experiment

    def _ended_with(self, record: Record) -> bool:
        return bool(record.ensemble.get("sweep") == self.key)

    def _opening(self) -> Entry:
        command = " ".join(self._command[:_LONGEST_COMMAND].splitlines())
        # With these, a sweep finds its studies again even if the ledger is lost.
        defined = (study.definition for study in self._studies)
        definitions = {DEFINITION_TAG + each.key: json.dumps(asdict(each)) for each in defined}
        metrics = " ".join(sorted({study.cell.metric for study in self._studies}))
        about = {"command": self._command, METRICS_TAG: metrics}
        entry = self._entry(
            tags={**about, **_plan_tags(self._studies), **definitions},
            description={"state": "**Starting.**", "table": "", "command": f"    {command}"},
        )
        return replace(entry, axes=sorted({k for s in self._studies for k in s.cell.axes}))

    def _news(self) -> Entry:
        progress = self.progress
        count, names = f"{progress.done}/{progress.total}", progress.training[:_MOST_NAMES]
        left = "" if progress.seconds_left is None else duration(progress.seconds_left)
        state = f"**Running:** {count} trainings done{f', about {left} left' if left else ''}."
        if names:
            state += "\n\nTraining now:\n" + "".join(f"\n    {name}" for name in names)
        description = {"state": state}
        if progress.done != self._tabled and (began := time.monotonic()) >= self._table_due:
            so_far = self.own(self._sync.results(self._sync.runs()))
            description["table"] = _table(so_far, self._margin)
            self._tabled, self._table_due = (
                progress.done,
                began + _REST * (time.monotonic() - began),
            )
        tags = {"progress": count, **_now(left, "; ".join(names))}
        return self._entry(tags=tags, description=description)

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


def _now(time_left: str = "", training: str = "") -> dict[str, str]:
    return {"time_left": time_left or "–", "training_now": training or "–"}


def _plan_tags(studies: Iterable[Study]) -> dict[str, str]:
    """A tag for each plan, which a later plan for the same arm replaces."""
    tags = {}
    for fields in (asdict(plan) for study in studies for plan in study.plans()):
        place = {key: value for key, value in fields.items() if key not in _NOT_IN_SLOT}
        slot = digest({**place, "winner": "", "time": 0, "trials": 0, "seeds": 0})
        tags[PLAN_TAG + slot] = json.dumps(fields)
    return tags


def _table(experiment: Experiment, margin: float) -> str:
    if not any(row.n for row in summarize(*experiment)):
        return "No winner has been rerun yet, so there is no table."
    text = report(*experiment, format="markdown", margin=margin)
    if len(text) <= _LONGEST_TABLE:
        return text
    start = text[:_LONGEST_TABLE].rpartition("\n")[0]
    return f"{start}\n\n… The rest is in report.html, under Artifacts, once the sweep has ended."
