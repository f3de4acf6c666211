"""One search in one cell, then its winner's reruns: which job is next, and what is left."""

import time
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from dropedge_lab.lab.config.overrides import Choice
from dropedge_lab.lab.config.schema import MAX_SEEDS
from dropedge_lab.lab.execution.pruning import MAX_EARLIER_TRIALS, checkpoints, progress
from dropedge_lab.lab.execution.trial import Outcome, is_gpu_fault
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep import identity
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.guided import GuidedSearch
from dropedge_lab.lab.sweep.search import Search
from dropedge_lab.records import (
    CONFIRM,
    DROPEDGE,
    FAIR,
    NO_SEARCH,
    ORIGINAL,
    PAPER,
    SEARCH,
    SINGLE,
    Plan,
    Record,
    arm_of,
)

_NO_DROPPING = {"drop_rate": 0.0}
_UNSEARCHED = "fixed"


class Share(NamedTuple):
    """Which of an arm's `repeats` searches a study is, and the seeds that its winner reruns on."""

    repeat: int
    repeats: int
    seeds: tuple[int, ...]


def studies_of(cell: Cell, store: Store, deleted: Collection[str] = ()) -> list["Study"]:
    """Each of the cell's searches, as often as `repeats` asks and there are seeds for it."""
    studies = []
    for protocol, arms in _searches(cell):
        repeats = cell.config.repeats if cell.space and not cell.skipped else 1
        repeats = min(repeats, len(cell.seeds))
        for repeat in range(repeats):
            share = Share(repeat, repeats, cell.seeds[repeat::repeats])
            studies.append(Study(cell, store, protocol, arms, share, deleted))
    return studies


def _searches(cell: Cell) -> list[tuple[str, tuple[str, ...]]]:
    """One search for each arm under `fair`, and one for both under `paper`. Methods are `fair`."""
    if cell.method:
        protocol = FAIR if cell.tuned or cell.varies_split else NO_SEARCH
        return [(protocol, (arm_of(cell.method),))]
    protocol = cell.config.protocol
    arms: tuple[str, ...] = (DROPEDGE, ORIGINAL) if cell.drops else (ORIGINAL,)
    # Plain runs are pooled only if they share their split.
    is_plain = not (cell.space or cell.varies_split)
    if is_plain and (protocol != PAPER or "drop_rate" in cell.axes):
        return [(NO_SEARCH, arms[:1])]
    if protocol == PAPER:
        return [(protocol, arms)]
    return [(protocol, (arm,)) for arm in arms]


def _failed_by_gpu(store: Store, summaries: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """Older stores hold a GPU's failure as if it were the trial's own, and so as done."""
    failed = (key for key, summary in summaries.items() if summary["score"] is None)
    entries = filter(None, map(store.entry_of_run, failed))
    return {entry.key for entry in entries if is_gpu_fault(entry.tags.get("reason", ""))}


class Study:
    """The first of `arms` is searched, and the winner is rerun in all of them.

    It is named by a hash of what determines its results, and by no budget, path or hardware. So
    a later command finds its trials in the store, and does only what is missing.

    deleted: the keys of stored trainings to do again, since the user deleted their runs.
    """

    def __init__(
        self,
        cell: Cell,
        store: Store,
        protocol: str,
        arms: tuple[str, ...],
        share: Share,
        deleted: Collection[str] = (),
    ) -> None:
        self.cell, self.protocol, self.arms = cell, protocol, arms
        self.repeat, self._repeats, self.seeds = share
        config = cell.config
        self._fixed = _NO_DROPPING if arms[0] == ORIGINAL else {}
        self._space = {key: value for key, value in cell.space.items() if key not in self._fixed}
        setup = identity.setup_hash(cell)
        self._setup = identity.setup_hash(cell.alone) if cell.alone else setup
        method = config.search if self._space else "random"
        self._prunes = bool(self._space) and (config.prune or method == "guided")
        self._guided = method == "guided"
        # Whether a trial depends on the results of those before it.
        self.adaptive = self._prunes or method == "tpe"
        self.identity = identity.study_hash(cell, setup, protocol, arms, method, self._prunes)
        # What `fresh` restarts. A cell's methods restart together, or their draws would differ.
        self.lineage = identity.cell_hash(cell.alone, self._setup) if cell.alone else self.identity
        self.generation = store.generation(self.lineage) + config.fresh
        self.key = identity.study_key(self.identity, self.generation, self.repeat)
        self._stored = store.summaries(self.key)
        self._deleted = self._stored.keys() & deleted
        self._again = self._deleted | _failed_by_gpu(store, self._stored)

        self._search = self._new_search(method)
        self.trials = int(min(config.trials, self._search.size)) if cell.space else 0
        self.searched: dict[int, Mapping[str, Any]] = {}
        self.winner = ""
        # Why a race gave it up, if one did.
        self.dropped = ""
        self.started = 0
        # Handed out, by this command or an earlier one.
        self.reruns_begun = 0
        # Of whole trainings, and of search trials, which may have been pruned.
        self.seconds: list[float] = []
        self._trial_seconds: list[float] = []
        for summary in self._stored.values():
            self._note_time(summary)
        self._numbers: deque[int] = deque()
        self._reruns: deque[tuple[str, int]] = deque()
        self.running = 0
        self._searching = not cell.skipped
        # How many stored trainings it uses, and how many it must do again.
        self.reused = self.redone = 0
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
    def next_trial(self) -> int:
        """The number of the trial to hand out next, or `trials` if none is left."""
        return self._numbers[0] if self._numbers else self.trials

    @property
    def reruns_left(self) -> int:
        """Reruns not yet handed out, though the winner may not be known."""
        return len(self.arms) * len(self.seeds) if self._searching else len(self._reruns)

    @property
    def has_job(self) -> bool:
        if self._numbers:
            return self._search.is_ready(self._numbers[0], self.searched)
        return bool(self._reruns)

    @property
    def trial_share(self) -> float:
        """How much of a whole training's time a search trial has taken."""
        if not (self._prunes and self.seconds and self._trial_seconds):
            return 1
        return fmean(self._trial_seconds) / fmean(self.seconds)

    def next_job(self) -> Job:
        self.started += 1
        if self._numbers:
            number = self._numbers.popleft()
            self.running += 1
            deleted = self._stored.get(identity.trial_key(self.key, number))
            point = deleted["point"] if deleted else self._search.ask(number, self.searched)
            return self._trial(number, point)
        self.reruns_begun += 1
        point = self.searched[int(self.winner)]["point"] if self.trials else {}
        return self._rerun(self.winner, point, *self._reruns.popleft())

    def job_of(self, record: Record, trial: str) -> Job | None:
        """The job that made one of this study's records; None if its settings do not show it."""
        point = {}
        for key, dimension in self._space.items():
            if key not in record.settings:
                return None
            # The space's own spelling of the value: 0 and 0.0 are told apart there.
            listed = dimension.values if isinstance(dimension, Choice) else ()
            point[key] = next(
                (v for v in listed if v == record.settings[key]), record.settings[key]
            )
        if record.stage == SEARCH:
            return self._trial(int(trial), point) if trial.isdecimal() else None
        return self._rerun(record.winner, point, record.arm, record.seed)

    def summary(self, job: Job, outcome: Outcome) -> dict[str, Any]:
        """What a later command needs of a training. The test score is not part of it."""
        scores, ends = outcome.curves.get("val_score", []), job.trial.checkpoints
        judged = self._prunes and job.number is not None
        return {
            "number": job.number,
            "point": {key: job.point[key] for key in self._space},
            "progress": progress(scores, ends, pruned=outcome.pruned) if judged else [],
            "pruned": outcome.pruned,
            "score": outcome.metrics.get("val_score"),
            "loss": outcome.metrics.get("val_loss"),
            "seconds": outcome.metrics.get("seconds"),
        }

    def finish(self, job: Job, summary: Mapping[str, Any]) -> None:
        self._note_time(summary)
        if job.number is not None:
            self.running -= 1
            if not job.replaces:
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

    def drop(self, reason: str) -> None:
        """Hand out nothing more."""
        self.dropped, self._searching = reason, False
        self.trials -= len(self._numbers)
        self._numbers.clear()
        self._reruns.clear()

    def plans(self) -> list[Plan]:
        cell, plain = self.cell, self.protocol == NO_SEARCH
        return [
            Plan(
                **cell.place(),
                protocol=self.protocol,
                axes={} if plain else cell.axes,
                method=cell.method,
                arm=arm,
                study=self.key,
                repeat=self.repeat,
                repeats=self._repeats,
                own_seeds=list(self.seeds) if self._repeats > 1 else [],
                setup=self._setup,
                winner=self.winner,
                time=time.time(),
                trials=self.trials,
                seeds=0 if self.dropped else len(self.seeds),
                dropped=self.dropped,
                drop_rate=cell.config.drop_rate if plain else None,
                skipped=cell.skipped,
            )
            for arm in self.arms
        ]

    def _new_search(self, method: str) -> Search:
        cell = self.cell
        seed = (
            cell.config.seed,
            self.generation,
            cell.shared.place(),
            *filter(None, [self.repeat]),
        )
        if method != "guided" or cell.skipped:
            return Search(self._space, seed, method, cell.alone.space if cell.alone else None)
        shared = cell.shared.space.keys() - {"drop_rate"}
        defaults, nodes = cell.trial().settings(), cell.graph.split.val.size
        return GuidedSearch(self._space, seed, shared, defaults, nodes)

    def _trial(self, number: int, point: Mapping[str, Any]) -> Job:
        point = {**point, **self._fixed}
        # No rerun has this seed, so the luck that made a trial win is not counted again.
        seed = self.cell.config.seed + MAX_SEEDS + self.repeat
        trial = self.cell.trial(point)
        ends = checkpoints(trial.train.epochs, often=self._guided)
        earlier = self._earlier_progress(number)
        return self._job(
            key=identity.trial_key(self.key, number),
            cell=self.cell,
            trial=replace(trial, seed=seed, score_test=False, earlier=earlier, checkpoints=ends),
            point=point,
            stage=SEARCH,
            arm=self.arms[0],
            number=number,
        )

    def _rerun(self, winner: str, point: Mapping[str, Any], arm: str, seed: int) -> Job:
        values = {**point, **(_NO_DROPPING if arm == ORIGINAL else {}), "seed": seed}
        return self._job(
            key=identity.rerun_key(self.key, winner, arm, seed),
            cell=self.cell.of_seed(seed),
            trial=self.cell.trial(values),
            point=values,
            stage=SINGLE if self.protocol == NO_SEARCH else CONFIRM,
            arm=arm,
            winner=winner,
            search_data_hash=self.cell.graph.fingerprint if self.cell.varies_split else "",
        )

    def _job(self, key: str, **fields: Any) -> Job:
        replaces = key in self._again
        fields |= {"protocol": self.protocol, "study": self.key, "repeat": self.repeat}
        return Job(key=key, replaces=replaces, **fields)

    def _is_done(self, key: str) -> bool:
        self.redone += key in self._deleted
        is_done = key in self._stored and key not in self._again
        self.reused += is_done
        return is_done

    def _note_time(self, summary: Mapping[str, Any]) -> None:
        if summary["score"] is None:
            return
        if not summary["pruned"]:
            self.seconds.append(summary["seconds"])
        if summary["number"] is not None:
            self._trial_seconds.append(summary["seconds"])

    def _earlier_progress(self, number: int) -> tuple[list[float], ...]:
        if not self._prunes:
            return ()
        visible = self._search.visible(number, self.searched)
        curves = [summary["progress"] for summary in visible.values() if summary["progress"]]
        return tuple(curves[-MAX_EARLIER_TRIALS:])

    def _resume(self) -> None:
        # Replay even the trials beyond today's budget, so that their points are not tried again.
        # A transient failure is stored under another key, so its point is proposed again.
        trials = [
            summary
            for key, summary in self._stored.items()
            if key == identity.trial_key(self.key, summary["number"])
        ]
        for summary in sorted(trials, key=lambda summary: summary["number"]):
            self._search.replay(summary["point"], summary["score"], summary["number"])
        for number in range(self.trials):
            key = identity.trial_key(self.key, number)
            if key in self._stored:  # A deleted trial's score stands until it has a new one.
                self.searched[number] = self._stored[key]
            if not self._is_done(key):
                self._numbers.append(number)
        self._choose_if_ready()

    def _choose_if_ready(self) -> None:
        """Once every trial has a result, choose the winner and queue its missing reruns."""
        if len(self.searched) < self.trials or self.dropped:
            return
        ranking = self._search.ranking(self.searched)
        winner = str(ranking[0]) if ranking else ""
        if not self.trials and self.protocol != NO_SEARCH:
            winner = _UNSEARCHED
        if not self._searching and winner == self.winner:
            return
        self._searching, self.winner = False, winner
        self._reruns.clear()
        if self.trials and not winner:
            return
        for seed in self.seeds:
            for arm in self.arms:
                if self._is_done(identity.rerun_key(self.key, self.winner, arm, seed)):
                    self.reruns_begun += 1
                else:
                    self._reruns.append((arm, seed))
