"""How a sweep that recommends ends: an ensemble, its one test, and its refit on all labels."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import numpy as np
import torch

from dropedge_lab.datasets.folds import ALL
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_files import path_of
from dropedge_lab.lab.storage.run_tags import RECORD_TAG, SEARCH_DATA_TAG
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.candidates import rare_count
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.predictions import Predicted, Predictions, as_file, read_file
from dropedge_lab.records import ENSEMBLE, FAIR, REFIT
from dropedge_lab.report.compare.scores import interval
from dropedge_lab.training.ensemble import blended, calibrate, choose_weights

# A refit's time over its candidate's. It has more nodes, but no validation and no patience.
REFIT_COST = 1.3
# One network's last epoch is noisier than the mean of several's best.
_MOST_REFITS = 3


@dataclass(frozen=True)
class _Run:
    job: Job
    entry: Entry
    predictions: Predictions


class Finale:
    """The candidates on one graph, by one metric. Each is an arm, with all its reruns.

    deleted: the keys of the entries whose runs the user has deleted.
    """

    def __init__(
        self, studies: Sequence[Study], sync: MlflowSync, sweep: str, deleted: Collection[str]
    ) -> None:
        self._sync, self._sweep, self._deleted = sync, sweep, deleted
        first = studies[0]
        # Where splits vary, only the runs on one of them have their nodes in common.
        self._cell = first.cell.on_split(first.repeat, first.seeds[0])
        self._graph = self._cell.graph
        self._runs: dict[Study, list[_Run]] = {study: [] for study in studies}
        self._chosen_from: list[str] = []
        self._weights: dict[str, float] = {}
        for study in studies:
            self.note(study)

    def note(self, study: Study) -> None:
        """Read the study's reruns again, if it is one of these."""
        if study not in self._runs:
            return
        store, known = self._sync.store, {run.entry.key: run for run in self._runs[study]}
        latest: dict[int, _Run] = {}
        for key, summary in store.summaries(study.key).items():
            if not (run := known.get(key)) and (job := study.rerun_of(summary)):
                entry = store.entry(key)
                stored = read_file(store.folder / entry.tags.get("predictions", ""))
                if stored and entry.tags["data_hash"] == self._graph.fingerprint:
                    run = _Run(job, entry, stored)
            if run and run.job.winner == study.winner:
                other = latest.setdefault(summary["seed"], run)
                latest[summary["seed"]] = max(run, other, key=lambda each: each.entry.ended)
        self._runs[study] = [latest[seed] for seed in sorted(latest)]

    def refit_seconds(self) -> list[float]:
        """What each member of today's best ensemble would take."""
        return [_refit_seconds(runs) for _, runs in self._members()]

    def refits(self) -> Iterator[list[tuple[Job, float]]]:
        """For each further seed, the members' refits that are still to do, with their seconds."""
        for seed in range(_MOST_REFITS):
            jobs = [(self._refit(runs, seed), _refit_seconds(runs)) for _, runs in self._members()]
            yield [(job, seconds) for job, seconds in jobs if not self._has(job.key)]

    def post(self) -> None:
        """Record the ensemble. Only here, with every choice made, are the test nodes read."""
        if not (members := self._members()):
            return
        task, metric, weights = self._graph.task, self._cell.metric, [w for w, _ in members]
        val, test = (
            [self._answers(runs, part) for _, runs in members] for part in Predictions._fields
        )
        scores = blended(task, [each.scores for each in val], weights)
        calibration = calibrate(task, metric, scores, val[0].labels)
        parts, metrics = [], {}
        for part, answers in (("val", val), ("test", test)):
            scores = blended(task, [each.scores for each in answers], weights)
            decided = torch.tensor(calibration.deciding(task, scores))
            labels = answers[0].labels
            metrics[f"{part}_score"] = task.score(metric, decided, torch.tensor(labels)).item()
            metrics[f"majority_{part}_score"] = task.trivial_score(metric, labels)
            parts.append(replace(answers[0], scores=task.predicted(decided).numpy()))
        predictions = Predictions(*parts)
        file = as_file(predictions, exact=True)
        entry = self._entry(members, asdict(calibration), predictions, metrics, file)
        if not self._sync.store.entry_of_run(entry.key) or entry.key in self._deleted:
            self._sync.post(entry, files={"predictions": file}, replace=entry.key in self._deleted)

    def _members(self) -> list[tuple[float, list[_Run]]]:
        """The weight and runs of each candidate that is chosen, of those that ran on every fold."""
        arms: dict[str, list[_Run]] = defaultdict(list)
        for study, runs in self._runs.items():
            arms[study.definition.key] += [] if study.dropped else runs
        folds = self._cell.folds
        usable = {
            k: runs for k, runs in arms.items() if len({r.job.trial.fold for r in runs}) == folds
        }
        if (
            keys := [run.entry.key for runs in usable.values() for run in runs]
        ) != self._chosen_from:
            answers = {key: self._answers(runs, "val") for key, runs in usable.items()}
            scores = {key: each.scores for key, each in answers.items()}
            labels = next((each.labels for each in answers.values()), None)
            self._weights = (
                {} if labels is None else choose_weights(self._graph.task, scores, labels)
            )
            self._chosen_from = keys
        return [(weight, usable[key]) for key, weight in self._weights.items()]

    def _answers(self, runs: Sequence[_Run], part: str) -> Predicted:
        """For each node, the mean answer of the runs that had it in this part, as scores."""
        task, found = self._graph.task, [getattr(run.predictions, part) for run in runs]
        nodes, place = np.unique(
            np.concatenate([each.nodes for each in found]), return_inverse=True
        )
        total = np.zeros((nodes.size, task.width))
        np.add.at(
            total, place, task.expected(task.unpredicted(np.vstack([f.scores for f in found])))
        )
        scores = task.scores_for(total / np.bincount(place)[:, None])
        return Predicted(nodes, self._graph.labels[nodes], scores)

    def _refit(self, runs: Sequence[_Run], seed: int) -> Job:
        """With no validation nodes left, it stops where the candidate's runs were at their best."""
        epochs = round(
            fmean(run.entry.metrics["best_epoch"] + 1 for run in runs[: self._cell.folds])
        )
        job = runs[seed % len(runs)].job
        point = {**job.point, "seed": self._cell.config.seed + seed}
        point |= {"fold": ALL, "train.epochs": epochs}
        key = digest(job.study, point)
        job = replace(job, key=key, replaces=bool(self._sync.store.entry_of_run(key)))
        trial = job.cell.training(point)
        return replace(job, trial=trial, point=point, stage=REFIT, study="", winner="")

    def _has(self, key: str) -> bool:
        store = self._sync.store
        entry = None if key in self._deleted else store.entry_of_run(key)
        return bool(entry and (store.folder / entry.tags["weights"]).is_file())

    def _entry(
        self,
        members: list[tuple[float, list[_Run]]],
        calibration: dict[str, float],
        predictions: Predictions,
        metrics: dict[str, float],
        file: bytes,
    ) -> Entry:
        cell, graph, shares, listed = self._cell, self._graph, dict[str, float](), []
        for weight, runs in members:
            keys = [self._refit(runs, seed).key for seed in range(_MOST_REFITS)]
            # With no time for a refit, the runs that were validated stand in.
            refits = [*filter(self._has, keys)]
            used = refits or [run.entry.key for run in runs]
            shares |= dict.fromkeys(used, weight / len(used))
            member = {"study": runs[0].job.study, "name": runs[0].job.title}
            listed.append(member | {"weight": weight, "is_refitted": bool(refits)})
        test, is_binary = predictions.test, graph.task.takes_softmax and graph.task.width == 2
        about = {
            "sweep": self._sweep,
            "members": listed,
            "runs": list(shares),
            "folds": cell.folds,
            "interval": interval(cell.metric, test),
            "trivial": metrics["majority_test_score"],
            "tested": test.nodes.size,
            "labelled": int(graph.is_labelled.sum()),
            "unlabelled": int((~graph.is_labelled).sum()),
        }
        if is_binary:
            about["rare"] = {
                "name": graph.class_names[graph.task.rare],  # type: ignore[attr-defined]
                "validated": rare_count(graph, predictions.val.nodes),
                "tested": rare_count(graph, test.nodes),
            }
        key, now = digest(self._sweep, shares, calibration), time.time()
        place = cell.place() | {"model": ENSEMBLE, "depth": 0}
        record = place | {"protocol": FAIR, "time": now, "seed": cell.config.seed, "drop_rate": 0.0}
        leader = self._sync.store.entry(next(iter(shares)))
        tags = {
            name: leader.tags[name]
            for name in ("data_hash", SEARCH_DATA_TAG)
            if name in leader.tags
        }
        tags |= {"stage": ENSEMBLE, "predictions": path_of("predictions", file)}
        return Entry(
            key=key,
            run=key,
            parent=self._sweep,
            name=f"{ENSEMBLE} {graph.name}/{graph.split.name}",
            started=now,
            ended=now,
            params={name: str(value) for name, value in place.items() if name != "depth"},
            tags=tags | {RECORD_TAG: json.dumps(record | {"ensemble": about})},
            metrics=metrics,
            saved={"members": shares, "calibration": calibration, **graph.task.as_json()},
        )


def _refit_seconds(runs: Sequence[_Run]) -> float:
    return REFIT_COST * fmean(run.entry.metrics["seconds"] for run in runs)


def finales_of(
    studies: Sequence[Study], sync: MlflowSync, sweep: str, deleted: Collection[str]
) -> list[Finale]:
    fields = defaultdict(list)
    for study in studies:
        if not study.cell.skipped and study.cell.graph.split.test.size:
            fields[study.cell.graph.fingerprint, study.cell.metric].append(study)
    return [Finale(own, sync, sweep, deleted) for own in fields.values()]
