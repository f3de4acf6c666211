"""How a sweep that recommends ends: its ensemble is refitted on all labels, and recorded."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from dropedge_lab.datasets.folds import ALL
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.ensemble_entry import Deputies, Origin, ensemble_entry, identity
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.members import Candidates, Member
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import REFIT, Record
from dropedge_lab.report.aggregate.selection import latest_ensembles

# A refit's time over its candidate's. It has more nodes, but no validation and no patience.
REFIT_COST = 1.3
# One network's last epoch is noisier than the mean of several's best.
_MOST_REFITS = 3


class Finale:
    """For the candidates on one graph, by one metric.

    deleted:  the keys of the entries whose runs the user has deleted.
    standing: the identities of the ensembles that the experiment shows for this sweep.
    """

    def __init__(
        self,
        studies: Sequence[Study],
        sync: MlflowSync,
        sweep: Origin,
        deleted: Collection[str],
        standing: Collection[str],
    ) -> None:
        self._sync, self._sweep, self._deleted, self._standing = sync, sweep, deleted, standing
        self._candidates = Candidates(studies, sync.store)
        self._cell, self._began = self._candidates.cell, time.time()

    def note(self, study: Study) -> None:
        """Read the study's reruns again, if it is one of these."""
        self._candidates.note(study)

    def refit_seconds(self) -> list[float]:
        """What each member of today's best ensemble would take."""
        return [*map(_refit_seconds, self._candidates.members())]

    def refits(self) -> Iterator[list[tuple[Job, float]]]:
        """For each further seed, the members' refits that are still to do, with their seconds."""
        for seed in range(_MOST_REFITS):
            jobs = [(self._refit(m, seed), _refit_seconds(m)) for m in self._candidates.members()]
            yield [(job, seconds) for job, seconds in jobs if not self._has_weights(job.key)]

    def post(self) -> None:
        """Record the ensemble, unless the experiment ends with this one already."""
        deputies = [*map(self._deputies, self._candidates.members())]
        if deputies and identity(deputies) not in self._standing:
            entry, file = ensemble_entry(self._cell, deputies, self._sweep)
            self._sync.post(entry, files={"predictions": file})

    def _deputies(self, member: Member) -> Deputies:
        keys = (self._refit(member, seed).key for seed in range(_MOST_REFITS))
        if refits := [*filter(self._has_weights, keys)]:
            return Deputies(member, refits, are_refits=True)
        # With no time for a refit, the runs that were validated stand in: those that `clean` left.
        own = [run.entry.key for run in member.runs]
        return Deputies(member, [*filter(self._has_weights, own)] or own, are_refits=False)

    def _refit(self, member: Member, seed: int) -> Job:
        """With no validation nodes left, it stops where the candidate's runs were at their best."""
        first = member.runs[: self._cell.folds]
        epochs = round(fmean(run.entry.metrics["best_epoch"] + 1 for run in first))
        job = member.runs[seed % len(member.runs)].job
        point = {**job.point, "seed": self._cell.config.seed + seed}
        point |= {"fold": ALL, "train.epochs": epochs}
        key = digest(job.study, point)
        job = replace(job, key=key, replaces=bool(self._sync.store.entry_of_run(key)))
        trial = job.cell.training(point)
        return replace(job, trial=trial, point=point, stage=REFIT, study="", winner="")

    def _has_weights(self, key: str) -> bool:
        store = self._sync.store
        entry = store.entry_of_run(key)
        if not entry or (key in self._deleted and entry.ended < self._began):
            return False
        return (store.folder / entry.tags["weights"]).is_file()


def _refit_seconds(member: Member) -> float:
    return REFIT_COST * fmean(run.entry.metrics["seconds"] for run in member.runs)


def finales_of(
    studies: Sequence[Study],
    sync: MlflowSync,
    sweep: Origin,
    deleted: Collection[str],
    records: Sequence[Record],
) -> list[Finale]:
    """`records` are the experiment's, from before this command."""
    standing = {
        each.ensemble.get("identity", "")
        for each in latest_ensembles(records)
        if each.ensemble["sweep"] == sweep.key and sync.store.entry_of_run(each.run_id)
    }
    fields = defaultdict(list)
    for study in studies:
        if not study.cell.skipped and study.cell.graph.split.test.size:
            fields[study.cell.graph.fingerprint, study.cell.metric].append(study)
    return [Finale(own, sync, sweep, deleted, standing) for own in fields.values()]
