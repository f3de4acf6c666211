"""How records and plans are kept in the tags and metrics of MLflow runs, and read back."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import NamedTuple

from dropedge_lab.lab.storage.definition import Definition
from dropedge_lab.old_records import upgraded
from dropedge_lab.records import FAILED, FINISHED, PRUNED, Plan, Record

RECORD_TAG, PLAN_TAG, SEARCH_DATA_TAG = "record", "plan.", "search_data_hash"
DEFINITION_TAG = "definition."
# The run's key in the ledger.
KEY_TAG = "key"
# On the reruns of a winner that a longer search has since replaced.
REPLACED_TAG = "replaced"
# On a sweep's own run: how far it is, the `moment` when that held, and when its last command began.
STATE_TAG, AS_OF_TAG, BEGAN_TAG = "state", "as_of", "began"
# MLflow cuts a tag at this length, so a longer text goes on in `more.1.<tag>`, `more.2.<tag>`…
_LONGEST_TAG = 8000
_COUNTS = ("epochs", "parameters", "peak_bytes")


class ExperimentSummary(NamedTuple):
    experiment_id: str
    name: str
    tags: Mapping[str, str]


class RunSummary(NamedTuple):
    """A run's status, tags and latest metrics."""

    run_id: str
    status: str
    tags: Mapping[str, str]
    metrics: Mapping[str, float]
    deleted: bool = False

    @property
    def key(self) -> str:
        return self.tags.get(KEY_TAG, self.run_id)

    @property
    def is_live_sweep(self) -> bool:
        """Whether it is a sweep's own run, and has not been deleted."""
        return not self.deleted and any(tag.startswith(PLAN_TAG) for tag in self.tags)

    def text(self, tag: str) -> str:
        """A tag's whole text; empty if there is no such tag."""
        text = self.tags.get(tag, "")
        if len(text) < _LONGEST_TAG:
            return text
        return text + "".join(takewhile(bool, (self.tags.get(_more(n, tag), "") for n in count(1))))


class ReadRun(NamedTuple):
    """A run, with its record if it is a training and its plans if it is a sweep's own."""

    run: RunSummary
    record: Record | None
    plans: list[Plan]


def moment(seconds: float) -> str:
    """A time that reads the same everywhere, and sorts as text."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))


def as_unicode(text: str) -> str:
    """Escape the bytes of a file name that is not UTF-8, which MLflow would refuse."""
    return text.encode(errors="backslashreplace").decode()


def first_tags(key: str, sweep_id: str | None) -> dict[str, str]:
    """Those that a run is created with."""
    tags = {KEY_TAG: key, "mlflow.source.name": "dropedge-lab"}
    return tags | ({"sweep": sweep_id} if sweep_id else {})


def split_long(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags as MLflow can hold them whole."""
    parts = {}
    for tag, text in zip(tags, map(as_unicode, tags.values()), strict=True):
        for number, start in enumerate(range(0, len(text) + 1, _LONGEST_TAG)):
            parts[_more(number, tag) if number else tag] = text[start : start + _LONGEST_TAG]
    return parts


def read_tags(run: RunSummary) -> ReadRun:
    """It raises ValueError or TypeError if they were edited."""
    plans = (json.loads(run.text(tag)) for tag in run.tags if tag.startswith(PLAN_TAG))
    command = run.text("command")
    return ReadRun(
        run, _record(run), [Plan(**upgraded(each | {"command": command})) for each in plans]
    )


def read_definitions(run: RunSummary) -> Iterator[Definition]:
    """Those on a sweep's own run, less any that were edited."""
    for tag in run.tags:
        if tag.startswith(DEFINITION_TAG):
            with suppress(ValueError, TypeError):
                yield Definition(**json.loads(run.text(tag)))


def _record(run: RunSummary) -> Record | None:
    """None unless the run is one of our trainings, and has ended."""
    tags, metrics = run.tags, run.metrics
    if run.status not in ("FINISHED", "FAILED"):
        return None
    if not {RECORD_TAG, "stage", "data_hash"} <= tags.keys():
        return None
    fields = dict(
        json.loads(run.text(RECORD_TAG)),
        run_id=run.run_id,
        stage=tags["stage"],
        status=FAILED if run.status == "FAILED" else PRUNED if "pruned" in tags else FINISHED,
        reason=tags.get("reason", ""),
        searched_by=tags.get("search", ""),
        diverged="diverged" in tags,
        val_score=metrics.get("val_score"),
        test_score=metrics.get("test_score"),
        val_acc=metrics.get("val_acc"),
        majority_acc=metrics.get("majority_val_acc"),
        majority_score=metrics.get("majority_val_score"),
        seconds=metrics.get("own_seconds", metrics.get("seconds")),
        rewire_seconds=metrics.get("rewire_seconds"),
        **{key: int(metrics[key]) for key in _COUNTS if key in metrics},
        command=run.text("command"),
        data_hash=tags.get(SEARCH_DATA_TAG, tags["data_hash"]),
        varied_split=SEARCH_DATA_TAG in tags,
        commit=tags.get("commit", ""),
        hardware=tags.get("hardware", ""),
    )
    return Record(**upgraded(fields))


def _more(number: int, tag: str) -> str:
    return f"more.{number}.{tag}"
