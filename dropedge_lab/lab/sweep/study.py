"""One search in one cell, then its winner's reruns: which job is next, and what is left."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from dropedge_lab.lab.config.schema import MAX_SEEDS
from dropedge_lab.lab.execution.pruning import MAX_EARLIER_TRIALS, progress
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep import identity
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.search import Search
from dropedge_lab.records import (
    CONFIRM,
    DROPEDGE,
    NO_SEARCH,
    ORIGINAL,
    PAPER,
    SEARCH,
    SINGLE,
    Plan,
)

_NO_DROPPING = {"drop_rate": 0.0}
_UNSEARCHED = "fixed"


def studies_of(cell: Cell, store: Store) -> list["Study"]:
    """One study for each arm under `fair`; one for both under `paper`."""
    protocol = cell.config.protocol
    arms: tuple[str, ...] = (DROPEDGE, ORIGINAL) if cell.drops else (ORIGINAL,)
    # Plain runs are pooled only if they share their split.
    is_plain = not (cell.space or cell.varies_split)
    if is_plain and (protocol != PAPER or "drop_rate" in cell.axes):
        return [Study(cell, store, NO_SEARCH, arms[:1])]
    if protocol == PAPER:
        return [Study(cell, store, protocol, arms)]
    return [Study(cell, store, protocol, (arm,)) for arm in arms]


class Study:
    """The first of `arms` is searched, and the winner is rerun in all of them.

    It is named by a hash of what determines its results, and by no budget, path or hardware. So
    a later command finds its trials in the store, and does only what is missing.
    """

    def __init__(self, cell: Cell, store: Store, protocol: str, arms: tuple[str, ...]) -> None:
        self.cell, self.protocol, self.arms = cell, protocol, arms
        config = cell.config
        self._fixed = _NO_DROPPING if arms[0] == ORIGINAL else {}
        self._space = {key: value for key, value in cell.space.items() if key not in self._fixed}
        self._setup = identity.setup_hash(cell)
        self._prunes = config.prune and bool(self._space)
        method = config.search if self._space else "random"
        # Whether a trial depends on the results of those before it.
        self.adaptive = self._prunes or method == "tpe"
        self.identity = identity.study_hash(cell, self._setup, protocol, arms, method, self._prunes)
        self.generation = store.generation(self.identity) + config.fresh
        self.key = identity.study_key(self.identity, self.generation)
        self._stored = store.summaries(self.key)

        self._search = Search(self._space, (config.seed, self.generation, cell.place()), method)
        self.trials = int(min(config.trials, self._search.size)) if cell.space else 0
        self.searched: dict[int, Mapping[str, Any]] = {}
        self.winner = ""
        self.started = 0
        # Handed out, by this command or an earlier one.
        self.reruns_begun = 0
        # Of whole trainings, and of search trials, which may have been pruned.
        self.seconds: list[float] = []
        self._trial_seconds: list[float] = []
        for summary in self._stored.values():
            self._note_time(summary)
        self._numbers: deque[int] = deque()
        self._reruns: deque[tuple[str, str, Mapping[str, Any]]] = deque()
        self.running = 0
        self._searching = not cell.skipped
        self.reused = 0
        if self._searching:
            self._resume()

    @property
    def trials_left(self) -> int:
        """Search trials not yet handed out."""
        return len(self._numbers)

    @property
    def trials_begun(self) -> int:
        return self.trials - self.trials_left

    @property
    def reruns_left(self) -> int:
        """Reruns not yet handed out, though the winner may not be known."""
        return len(self.arms) * len(self.cell.seeds) if self._searching else len(self._reruns)

    @property
    def has_job(self) -> bool:
        return bool(self._numbers or self._reruns)

    @property
    def trial_share(self) -> float:
        """How much of a whole training's time a search trial has taken."""
        if not (self._prunes and self.seconds and self._trial_seconds):
            return 1
        return fmean(self._trial_seconds) / fmean(self.seconds)

    def next_job(self) -> Job:
        self.started += 1
        job = partial(Job, cell=self.cell, protocol=self.protocol, study=self.key, arm=self.arms[0])
        if self._numbers:
            number = self._numbers.popleft()
            self.running += 1
            point = {**self._search.ask(number), **self._fixed}
            # No rerun has this seed, so the luck that made a trial win is not counted again.
            seed = self.cell.config.seed + MAX_SEEDS
            trial = self.cell.trial(point)
            trial = replace(trial, seed=seed, score_test=False, earlier=self._earlier_progress())
            key = identity.trial_key(self.key, number)
            return job(key=key, trial=trial, point=point, stage=SEARCH, number=number)
        key, arm, values = self._reruns.popleft()
        stage = SINGLE if self.protocol == NO_SEARCH else CONFIRM
        self.reruns_begun += 1
        return job(
            key=key,
            cell=self.cell.of_seed(values["seed"]),
            trial=self.cell.trial(values),
            point=values,
            stage=stage,
            arm=arm,
            winner=self.winner,
            search_data_hash=self.cell.graph.fingerprint if self.cell.varies_split else "",
        )

    def summary(self, job: Job, outcome: Outcome) -> dict[str, Any]:
        """What a later command needs of a training. The test score is not part of it."""
        scores, epochs = outcome.curves.get("val_score", []), job.trial.train.epochs
        judged = self._prunes and job.number is not None
        return {
            "number": job.number,
            "point": {key: job.point[key] for key in self._space},
            "progress": progress(scores, epochs, pruned=outcome.pruned) if judged else [],
            "pruned": outcome.pruned,
            "score": outcome.metrics.get("val_score"),
            "loss": outcome.metrics.get("val_loss"),
            "seconds": outcome.metrics.get("seconds"),
        }

    def finish(self, job: Job, summary: Mapping[str, Any]) -> None:
        self._note_time(summary)
        if job.number is not None:
            self.running -= 1
            self._search.tell(job.number, summary["score"])
            self.searched[job.number] = summary
            self._choose_if_ready()

    def cut_short(self, trials: int) -> None:
        """End the search after this many trials, or with those begun if they are more."""
        while self._numbers and self.trials > trials:
            self._numbers.pop()
            self.trials -= 1
        if self._searching:
            self._choose_if_ready()

    def plans(self) -> list[Plan]:
        cell, plain = self.cell, self.protocol == NO_SEARCH
        return [
            Plan(
                **cell.place(),
                protocol=self.protocol,
                axes={} if plain else cell.axes,
                arm=arm,
                study=self.key,
                setup=self._setup,
                winner=self.winner,
                time=time.time(),
                trials=self.trials,
                seeds=len(cell.seeds),
                drop_rate=cell.config.drop_rate if plain else None,
                skipped=cell.skipped,
            )
            for arm in self.arms
        ]

    def _note_time(self, summary: Mapping[str, Any]) -> None:
        if summary["score"] is None:
            return
        if not summary["pruned"]:
            self.seconds.append(summary["seconds"])
        if summary["number"] is not None:
            self._trial_seconds.append(summary["seconds"])

    def _earlier_progress(self) -> tuple[list[float], ...]:
        if not self._prunes:
            return ()
        curves = [summary["progress"] for summary in self.searched.values() if summary["progress"]]
        return tuple(curves[-MAX_EARLIER_TRIALS:])

    def _resume(self) -> None:
        # Those beyond today's budget too: their points have been tried.
        trials = [summary for summary in self._stored.values() if summary["number"] is not None]
        for summary in sorted(trials, key=lambda summary: summary["number"]):
            self._search.replay(summary["point"], summary["score"])
        for number in range(self.trials):
            if stored := self._stored.get(identity.trial_key(self.key, number)):
                self.searched[number] = stored
                self.reused += 1
            else:
                self._numbers.append(number)
        self._choose_if_ready()

    def _choose_if_ready(self) -> None:
        if self._numbers or self.running:
            return
        self._searching = False
        point: Mapping[str, Any] = {}
        if self.trials:
            ranks = [
                (-summary["score"], summary["loss"], number)
                for number, summary in self.searched.items()
                if summary["score"] is not None
            ]
            if not ranks:
                return
            number = min(ranks)[-1]
            point, self.winner = self.searched[number]["point"], str(number)
        elif self.protocol != NO_SEARCH:
            self.winner = _UNSEARCHED
        for seed in self.cell.seeds:
            for arm in self.arms:
                key = identity.rerun_key(self.key, self.winner, arm, seed)
                if key in self._stored:
                    self.reused += 1
                    self.reruns_begun += 1
                    continue
                values = {**point, **(_NO_DROPPING if arm == ORIGINAL else {}), "seed": seed}
                self._reruns.append((key, arm, values))
