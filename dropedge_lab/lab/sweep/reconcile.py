"""Before a sweep trains, brings the ledger and MLflow into agreement about its studies.

- What both have is not sent again, whatever the experiment is called by now.
- What the user has deleted in MLflow is trained again.
- What only the ledger has is sent again.
- What only MLflow has is taken back into the ledger, and not trained.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.storage.definition import Definition
from dropedge_lab.lab.storage.destination import LOCAL
from dropedge_lab.lab.storage.migration import definitions_of
from dropedge_lab.lab.storage.run_files import tagged_paths
from dropedge_lab.lab.storage.run_tags import ReadRun, RunSummary, read_definitions
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.entries import training_entry
from dropedge_lab.lab.sweep.identity import sweep_key
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import FAILED, Record
from dropedge_lab.remarks import say

_ENVIRONMENT = ("threads", "device", "hardware", "version", "commit", "libraries")


def unlisted_studies(runs: Sequence[ReadRun], stored: Iterable[Definition]) -> list[Definition]:
    """The studies that MLflow shows, and that are not among the ledger's `stored` ones."""
    known = {each.key for each in stored}
    tagged = {each.key: each for read in runs for each in read_definitions(read.run)}
    defined = known | tagged.keys()
    untagged = (read for read in runs if not read.record or read.record.first_study not in defined)
    found = [*tagged.values(), *definitions_of(untagged, {})]
    return [each for each in found if each.key not in known]


def deleted_keys(sync: MlflowSync, runs: Sequence[ReadRun]) -> set[str]:
    """The trainings that the user has deleted, and that have not been trained again since."""
    active, deleted = {run.key for run, _, _ in runs if not run.deleted}, set()
    for run, record, _ in runs:
        if record and run.deleted and run.key not in active:
            entry = sync.store.entry_of_run(run.key)
            if entry and entry.ended <= record.time:
                deleted.add(run.key)
    return deleted


def reconcile(
    sync: MlflowSync, studies: Sequence[Study], runs: Sequence[ReadRun], sent: set[str]
) -> bool:
    """Return whether the ledger has gained trainings. `sent` is what it had sent before `runs`."""
    store, sweep = sync.store, sweep_key(study.key for study in studies)
    by_key = {study.key: study for study in studies}
    stored = {key for study in by_key for key in store.summaries(study)}
    run_ids, recovered, times = {}, 0, defaultdict(list)
    for run, record, _ in runs:
        if record and record.study in by_key:
            is_new = not run.deleted and run.key not in stored
            if is_new and _take_back(sync, by_key[record.study], run, record):
                stored.add(run.key)
                recovered += 1
            if run.key in stored:
                is_good = not run.deleted and record.status != FAILED
                times[run.key].append(math.inf if is_good else record.time)
        if not run.deleted and (run.key in times or run.key == sweep):
            run_ids[run.key] = run.run_id
    # Deleted or failed here, and since trained again under another name.
    outdated = {
        key
        for key, each in times.items()
        if math.inf not in each and max(each) < store.entry(key).ended
    }
    store.outbox.link(sync.address, {key: run_ids[key] for key in run_ids.keys() - outdated})
    lost = sent & stored - {run.key for run, _, _ in runs}
    store.outbox.forget(sync.address, lost | outdated)
    if recovered:
        say(f"Took back from MLflow what the ledger lacked: {_trainings(recovered)}.")
    if lost:
        say(
            f"Deleted for good from MLflow, and sent again from the store: {_trainings(len(lost))}."
        )
    weighted = (run for run, _, _ in runs if "weights" in run.tags and not run.deleted)
    if elsewhere := {r.key for r in weighted if r.tags.get("study") in by_key} - stored:
        say(
            f"MLflow has {_trainings(len(elsewhere))} whose weights are not in this store. Those "
            "that this sweep needs are trained again, and tables count each once."
        )
    return bool(recovered)


def _take_back(sync: MlflowSync, study: Study, run: RunSummary, record: Record) -> bool:
    """Write a run into the ledger, unless it never counted as done or is another store's."""
    job = study.job_of(record, run.tags.get("trial", ""))
    if job is None or (job.key != run.key and record.status == FAILED):
        return False
    job = replace(job, key=run.key)
    paths = tagged_paths(run.tags)
    is_here = all((sync.store.folder / path).is_file() for path in paths.values())
    if not is_here and sync.address.target != LOCAL:
        return False
    curves = [name for name in run.metrics if name.startswith("curve/")]
    outcome = Outcome(
        metrics={name: value for name, value in run.metrics.items() if name not in curves},
        curves={
            name.removeprefix("curve/").replace(record.metric, "score"): _every_epoch(
                sync.tracker.history(run.run_id, name)
            )
            for name in curves
        },
        environment={name: run.tags[name] for name in _ENVIRONMENT if name in run.tags},
        reason=record.reason,
        diverged="diverged" in run.tags,
        pruned="pruned" in run.tags,
        smoothing=list(record.smoothing),
        importance=record.importance,
        ended=record.time,
    )
    sync.store.add(
        sync.address,
        training_entry(job, outcome, paths=paths),
        study.key,
        study.summary(job, outcome),
    )
    sync.store.outbox.link(sync.address, {run.key: run.run_id})
    return True


def _every_epoch(points: list[tuple[int, float]]) -> list[float]:
    """MLflow has only some epochs of a search trial; the others repeat the next that it has."""
    values: list[float] = []
    for step, value in points:
        values += [value] * (step + 1 - len(values))
    return values


def _trainings(count: int) -> str:
    return f"{count} training{'s' * (count != 1)}"
