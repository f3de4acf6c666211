"""How records and plans are kept in the tags and metrics of MLflow runs, and read back."""

import json
from collections.abc import Iterable, Mapping
from itertools import count, takewhile
from typing import NamedTuple

from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.records import FAILED, FINISHED, PRUNED, Plan, Record

RECORD_TAG, PLAN_TAG, SEARCH_DATA_TAG = "record", "plan.", "search_data_hash"
# The run's key in the ledger.
KEY_TAG = "key"
# On the reruns of a winner that a longer search has since replaced.
REPLACED_TAG = "replaced"
# MLflow cuts a tag at this length, so a longer text goes on in `more.1.<tag>`, `more.2.<tag>`…
_LONGEST_TAG = 8000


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

    def text(self, tag: str) -> str:
        """A tag's whole text; empty if there is no such tag."""
        text = self.tags.get(tag, "")
        if len(text) < _LONGEST_TAG:
            return text
        return text + "".join(takewhile(bool, (self.tags.get(_more(n, tag), "") for n in count(1))))


def as_unicode(text: str) -> str:
    """Escape the bytes of a file name that is not UTF-8, which MLflow would refuse."""
    return text.encode(errors="backslashreplace").decode()


def split_long(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags as MLflow can hold them whole."""
    parts = {}
    for tag, text in zip(tags, map(as_unicode, tags.values()), strict=True):
        for number, start in enumerate(range(0, len(text) + 1, _LONGEST_TAG)):
            parts[_more(number, tag) if number else tag] = text[start : start + _LONGEST_TAG]
    return parts


def ledger_summaries(store: Store, address: Address, keys: Iterable[str]) -> list[RunSummary]:
    """These entries as MLflow runs. A run that has not been sent has its key as its id."""
    runs: dict[str, RunSummary] = {}
    for entry in map(store.entry, keys):
        tags = runs[entry.run].tags if entry.run in runs else {KEY_TAG: entry.run}
        run_id = store.run_id(address, entry.run) or entry.run
        runs[entry.run] = RunSummary(run_id, entry.state, {**tags, **entry.tags}, entry.metrics)
    return list(runs.values())


def read_record(run: RunSummary) -> Record | None:
    """None unless the run is one of our trainings, and has ended."""
    tags, metrics = run.tags, run.metrics
    if run.status not in ("FINISHED", "FAILED"):
        return None
    if not {RECORD_TAG, "stage", "data_hash"} <= tags.keys():
        return None
    return Record(
        **json.loads(run.text(RECORD_TAG)),
        run_id=run.run_id,
        stage=tags["stage"],
        status=FAILED if run.status == "FAILED" else PRUNED if "pruned" in tags else FINISHED,
        reason=tags.get("reason", ""),
        val_score=metrics.get("val_score"),
        test_score=metrics.get("test_score"),
        val_acc=metrics.get("val_acc"),
        majority_acc=metrics.get("majority_val_acc"),
        majority_score=metrics.get("majority_val_score"),
        seconds=metrics.get("seconds"),
        rewire_seconds=metrics.get("rewire_seconds"),
        epochs=int(metrics["epochs"]) if "epochs" in metrics else None,
        command=run.text("command"),
        data_hash=tags.get(SEARCH_DATA_TAG, tags["data_hash"]),
        varied_split=SEARCH_DATA_TAG in tags,
        commit=tags.get("commit", ""),
        hardware=tags.get("hardware", ""),
    )


def read_plans(run: RunSummary) -> list[Plan]:
    return [Plan(**json.loads(run.text(tag))) for tag in run.tags if tag.startswith(PLAN_TAG)]


def _more(number: int, tag: str) -> str:
    return f"more.{number}.{tag}"
