"""The candidates' runs on one graph, and which of them validation puts in the ensemble."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dropedge_lab.graph import Graph
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.predictions import Predicted, Predictions, read_file
from dropedge_lab.training.ensemble import choose_weights


@dataclass(frozen=True)
class Rerun:
    job: Job
    entry: Entry
    predictions: Predictions


@dataclass(frozen=True)
class Member:
    """A candidate that is in the ensemble, with all its reruns."""

    weight: float
    runs: Sequence[Rerun]


class Candidates:
    """Those on one graph, by one metric. `cell` has the graph, the metric and the folds."""

    def __init__(self, studies: Sequence[Study], store: Store) -> None:
        first = studies[0]
        # Where splits vary, only the runs on one of them have their nodes in common.
        self.cell = first.cell.on_split(first.repeat, first.seeds[0])
        self._store = store
        self._runs: dict[Study, list[Rerun]] = {study: [] for study in studies}
        self._chosen_from: list[str] = []
        self._weights: dict[str, float] = {}
        for study in studies:
            self.note(study)

    def note(self, study: Study) -> None:
        """Read the study's reruns again, if it is one of these."""
        if study not in self._runs:
            return
        store, known = self._store, {run.entry.key: run for run in self._runs[study]}
        latest: dict[int, Rerun] = {}
        for key, summary in store.summaries(study.key).items():
            if not (run := known.get(key)) and (job := study.rerun_of(summary)):
                entry = store.entry(key)
                stored = read_file(store.folder / entry.tags.get("predictions", ""))
                if stored and entry.tags["data_hash"] == self.cell.graph.fingerprint:
                    run = Rerun(job, entry, stored)
            if run and run.job.winner == study.winner:
                other = latest.setdefault(summary["seed"], run)
                latest[summary["seed"]] = max(run, other, key=lambda each: each.entry.ended)
        self._runs[study] = [latest[seed] for seed in sorted(latest)]

    def members(self) -> list[Member]:
        """The weightiest first. Only a candidate that ran on every fold can be chosen."""
        arms: dict[str, list[Rerun]] = defaultdict(list)
        for study, runs in self._runs.items():
            arms[study.definition.key] += [] if study.dropped else runs
        usable = {
            key: runs
            for key, runs in arms.items()
            if len({run.job.trial.fold for run in runs}) == self.cell.folds
        }
        if not usable:
            return []
        keys = [run.entry.key for runs in usable.values() for run in runs]
        if keys != self._chosen_from:
            graph = self.cell.graph
            found = {key: mean_answers(graph, runs, "val") for key, runs in usable.items()}
            scores = {key: each.scores for key, each in found.items()}
            self._weights = choose_weights(graph.task, scores, next(iter(found.values())).labels)
            self._chosen_from = keys
        return [Member(weight, usable[key]) for key, weight in self._weights.items()]


def mean_answers(graph: Graph, runs: Sequence[Rerun], part: str) -> Predicted:
    """For each node, the mean answer of the runs that had it in this part, as scores."""
    task, found = graph.task, [getattr(run.predictions, part) for run in runs]
    nodes, place = np.unique(np.concatenate([each.nodes for each in found]), return_inverse=True)
    total = np.zeros((nodes.size, task.width))
    np.add.at(total, place, task.expected(task.unpredicted(np.vstack([f.scores for f in found]))))
    scores = task.scores_for(total / np.bincount(place)[:, None])
    return Predicted(nodes, graph.labels[nodes], scores)
