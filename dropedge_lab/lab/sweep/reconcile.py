"""Before a sweep trains, brings the ledger and MLflow into agreement about its studies.

- What both have is not sent again, whatever the experiment is called by now.
- What the user has deleted in MLflow is trained again.
- What only the ledger has is sent again.
- What only MLflow has is taken back into the ledger, and not trained.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.storage.destination import LOCAL
from dropedge_lab.lab.storage.reading import read_run
from dropedge_lab.lab.storage.run_tags import RunSummary
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep import identity
from dropedge_lab.lab.sweep.entries import training_entry
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import FAILED, Record
from dropedge_lab.remarks import say

_MOST_RESTARTS = 100
_ENVIRONMENT = ("threads", "device", "hardware", "version", "commit", "libraries")


def recover_generations(sync: MlflowSync, studies: Sequence[Study], runs: list[RunSummary]) -> None:
    """Tell a new ledger how often `fresh` has restarted each study, as MLflow's runs show."""
    keys = {run.tags.get("study") for run in runs}
    sync.store.set_generations(
        (study.lineage, generation)
        for study in studies
        if not sync.store.generation(study.lineage) and not sync.store.summaries(study.key)
        for generation in range(1, _MOST_RESTARTS)
        if identity.study_key(study.identity, generation) in keys
    )


def deleted_keys(sync: MlflowSync, runs: list[RunSummary]) -> set[str]:
    """The trainings that the user has deleted, and that have not been trained again since."""
    active, deleted = {run.key for run in runs if not run.deleted}, set()
    for run in runs:
        if run.deleted and run.key not in active:
            record, entry = read_run(run, sync.store)[0], sync.store.entry_of_run(run.key)
            if record and entry and entry.ended <= record.time:
                deleted.add(run.key)
    return deleted


def reconcile(
    sync: MlflowSync, studies: Sequence[Study], runs: list[RunSummary], sent: set[str]
) -> None:
    """`sent` is what the ledger had sent before `runs` were read."""
    store, sweep = sync.store, identity.sweep_key(study.key for study in studies)
    by_key = {study.key: study for study in studies}
    stored = {key for study in by_key for key in store.summaries(study)}
    run_ids, recovered, times = {}, 0, defaultdict(list)
    for run in runs:
        study = by_key.get(run.tags.get("study", ""))
        record = read_run(run, store)[0] if study else None
        is_new = not run.deleted and run.key not in stored
        if study and record and is_new and _take_back(sync, study, run, record):
            stored.add(run.key)
            recovered += 1
        if record and run.key in stored:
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
    store.link(sync.address, {key: run_ids[key] for key in run_ids.keys() - outdated})
    lost = sent & stored - {run.key for run in runs}
    store.forget(sync.address, lost | outdated)
    if recovered:
        say(f"Took back from MLflow what the ledger lacked: {_trainings(recovered)}.")
    if lost:
        say(
            f"Deleted for good from MLflow, and sent again from the store: {_trainings(len(lost))}."
        )
    weighted = (run for run in runs if "weights" in run.tags and not run.deleted)
    if elsewhere := {r.key for r in weighted if r.tags.get("study") in by_key} - stored:
        say(
            f"MLflow has {_trainings(len(elsewhere))} whose weights are not in this store. Those "
            "that this sweep needs are trained again, and tables count each once."
        )


def _take_back(sync: MlflowSync, study: Study, run: RunSummary, record: Record) -> bool:
    """Write a run into the ledger, unless it never counted as done or is another store's."""
    job = study.job_of(record, run.tags.get("trial", ""))
    if job is None or job.key != run.key:
        return False
    weights = f"weights/{Path(run.tags['weights']).name}" if "weights" in run.tags else ""
    if weights and sync.address.target != LOCAL and not (sync.store.folder / weights).is_file():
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
        ended=record.time,
    )
    sync.store.add(
        sync.address,
        training_entry(job, outcome, weights=weights),
        study.key,
        study.summary(job, outcome),
    )
    sync.store.link(sync.address, {run.key: run.run_id})
    return True


def _every_epoch(points: list[tuple[int, float]]) -> list[float]:
    """MLflow has only some epochs of a search trial; the others repeat the next that it has."""
    values: list[float] = []
    for step, value in points:
        values += [value] * (step + 1 - len(values))
    return values


def _trainings(count: int) -> str:
    return f"{count} training{'s' * (count != 1)}"
