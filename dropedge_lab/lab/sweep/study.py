"""One search in one cell, then its winner's reruns: which job is next, and what is left."""

import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from dropedge_lab.lab.config.overrides import Choice
from dropedge_lab.lab.config.schema import MAX_SEEDS
from dropedge_lab.lab.execution.pruning import MAX_EARLIER_TRIALS, checkpoints, progress
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.storage.definition import Definition, digest
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.catalogue import Catalogue
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.defaults import hidden_defaults
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.guided import GuidedSearch
from dropedge_lab.lab.sweep.search import Search
from dropedge_lab.records import (
    CONFIRM,
    FAIR,
    NO_SEARCH,
    PAPER,
    SEARCH,
    SINGLE,
    Plan,
    Record,
    repeat_suffix,
)
from dropedge_lab.tasks.metrics import METRICS

_UNSEARCHED = "fixed"
# Which of a study's trainings one is: a trial's number, or a rerun's winner, method and seed.
_Slot = int | tuple[str, str, int]


class Share(NamedTuple):
    """Which of an arm's `repeats` searches a study is, and the seeds that its winner reruns on."""

    repeat: int
    repeats: int
    seeds: tuple[int, ...]


def studies_of(
    cells: Iterable[Cell], catalogue: Catalogue, store: Store, deleted: Collection[str] = ()
) -> list["Study"]:
    """Each cell's search, as often as `repeats` asks and there are seeds for it."""
    studies: dict[str, Study] = {}
    has_reference: set[int] = set()
    for cell in cells:
        protocol, arms = _protocol(cell), [cell]
        if protocol == PAPER and cell.alone and id(cell.alone) not in has_reference:
            arms.append(_reference(cell, cell.alone))
            if not cell.tuned:  # With no winners to tell them apart, one reference serves all.
                has_reference.add(id(cell.alone))
        definition = catalogue.find(cell, protocol)
        # Even an arm with nothing to search follows the searches' splits and perturbations.
        varies_data = cell.noise_of(0) or (cell.tuned and cell.varies_split)
        is_repeated = (cell.space or varies_data) and not cell.skipped
        repeats = min(cell.config.repeats if is_repeated else 1, len(cell.seeds))
        for repeat in range(repeats):
            share = Share(repeat, repeats, cell.seeds[repeat::repeats])
            study = Study(arms, definition, store, share, deleted)
            studies.setdefault(study.key, study)
    return list(studies.values())


def _protocol(cell: Cell) -> str:
    if cell.config.protocol == PAPER:
        return PAPER
    # Plain runs are pooled only if they share their split.
    return FAIR if cell.tuned or cell.varies_split or cell.is_candidate else NO_SEARCH


def _reference(cell: Cell, alone: Cell) -> Cell:
    """The model alone, placed beside the method whose winner it reruns."""
    if cell.tuned:
        return replace(alone, axes=cell.axes, beside=cell.method)
    own = cell.values.keys() - alone.values.keys()
    return replace(alone, axes={key: value for key, value in cell.axes.items() if key not in own})


def _slot(summary: Mapping[str, Any]) -> _Slot:
    number: int | None = summary["number"]
    return (summary["winner"], summary["method"], summary["seed"]) if number is None else number


class Study:
    """The first of `arms` is searched, and the winner is rerun in all of them.

    It finds its earlier trainings in the store, and does only what is missing.

    deleted: the keys of stored trainings to do again, since the user deleted their runs.
    """

    def __init__(
        self,
        arms: Sequence[Cell],
        definition: Definition,
        store: Store,
        share: Share,
        deleted: Collection[str] = (),
    ) -> None:
        self.cell = cell = arms[0]
        self.arms = {arm.method: arm for arm in arms}
        self.definition = definition
        self.repeat, self._repeats, self.seeds = share
        self.key = definition.key + repeat_suffix(self.repeat)
        self.protocol: str = definition.settings["protocol"]
        self._prunes: bool = definition.settings["prune"]
        search: str = definition.settings["search"]
        self._guided = search == "guided"
        # Whether a trial depends on the results of those before it.
        self.adaptive = self._prunes or search == "tpe"
        summaries = store.summaries(self.key)
        # A transient failure does not count as done, so the next command tries it again.
        lasting = {key: each for key, each in summaries.items() if not each["transient"]}
        self._stored = {_slot(each): each for each in lasting.values()}
        self._keys = {_slot(each): key for key, each in lasting.items()}
        self._deleted = lasting.keys() & deleted

        self._search = self._new_search(search)
        self.trials = int(min(cell.config.trials, self._search.size)) if cell.space else 0
        self.searched: dict[int, Mapping[str, Any]] = {}
        self._first_rerun: dict[int, Mapping[str, Any]] = {}
        self.winner = ""
        # Why a race gave it up, if one did.
        self.dropped = ""
        self.started = 0
        # Handed out, by this command or an earlier one.
        self.reruns_begun = 0
        # Of whole trainings, and of search trials, which may have been pruned.
        self.seconds: list[float] = []
        self._trial_seconds: list[float] = []
        for summary in lasting.values():
            self._note(summary)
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

    # A race judges a study by its heats: its trials or, with nothing to search, its first rerun.

    @property
    def heats(self) -> int:
        return self.trials if self.cell.space else 1

    @property
    def ended_heats(self) -> Mapping[int, Mapping[str, Any]]:
        return self.searched if self.cell.space else self._first_rerun

    @property
    def next_heat(self) -> int:
        """The number of the one to hand out next, or `heats` if none is left."""
        if not self.cell.space:
            return int(not self._reruns or self._reruns[0][1] != self.seeds[0])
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
            deleted = self._stored.get(number)
            point = deleted["point"] if deleted else self._search.ask(number, self.searched)
            return self._trial(number, point)
        self.reruns_begun += 1
        return self._rerun(self.winner, self._winning_point, *self._reruns.popleft())

    def rerun_of(self, summary: Mapping[str, Any]) -> Job | None:
        """The job that ended with this summary, if that is a rerun that counts today."""
        winner, method, seed = summary["winner"], summary["method"], summary["seed"]
        is_current = winner == self.winner and method == self.cell.method and seed in self.seeds
        if summary["number"] is not None or summary["score"] is None or not is_current:
            return None
        return self._rerun(winner, self._winning_point, method, seed)

    @property
    def _winning_point(self) -> Mapping[str, Any]:
        return self.searched[int(self.winner)]["point"] if self.trials else {}

    def job_of(self, record: Record, trial: str) -> Job | None:
        """The job that made one of this study's records; None if its settings do not show it."""
        point = {}
        for key, dimension in self.cell.space.items():
            if key not in record.settings:
                if record.beside:  # The model alone has none of the method's settings.
                    continue
                return None
            # The space's own spelling of the value: 0 and 0.0 are told apart there.
            choices = dimension.values if isinstance(dimension, Choice) else ()
            point[key] = next(
                (v for v in choices if v == record.settings[key]), record.settings[key]
            )
        if record.stage == SEARCH:
            return self._trial(int(trial), point) if trial.isdecimal() else None
        if record.method not in self.arms:
            return None
        return self._rerun(record.winner, point, record.method, record.seed)

    def summary(self, job: Job, outcome: Outcome) -> dict[str, Any]:
        """What a later command needs of a training. The test score is not part of it.

        Its `score` and `progress` are merits, so no search or race needs to know the metric.
        """
        score, ends = outcome.metrics.get("val_score"), job.trial.checkpoints
        trivial = outcome.metrics.get("majority_val_score", 0)
        merit = partial(METRICS[job.cell.metric].merit, trivial=trivial)
        scores = [*map(merit, outcome.curves.get("val_score", []))]
        judged = self._prunes and job.number is not None
        return {
            "number": job.number,
            "winner": job.winner,
            "method": job.cell.method,
            "seed": job.trial.seed,
            "transient": outcome.transient,
            "point": {key: job.point[key] for key in job.cell.space},
            "progress": progress(scores, ends, pruned=outcome.pruned) if judged else [],
            "pruned": outcome.pruned,
            "score": None if score is None else merit(score),
            "val_score": score,
            "loss": outcome.metrics.get("val_loss"),
            "seconds": outcome.metrics.get("seconds"),
        }

    def finish(self, job: Job, summary: Mapping[str, Any]) -> None:
        self._note(summary)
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
        plain = self.protocol == NO_SEARCH
        return [
            Plan(
                **cell.arm_place(),
                protocol=self.protocol,
                axes={} if plain else cell.axes,
                study=self.key,
                repeat=self.repeat,
                repeats=self._repeats,
                own_seeds=list(self.seeds) if self._repeats > 1 else [],
                # Each candidate has its own settings, and none outdates another.
                setup="" if cell.is_candidate else self.definition.setup,
                winner=self.winner,
                time=time.time(),
                trials=self.trials,
                seeds=0 if self.dropped else len(self.seeds),
                dropped=self.dropped,
                drop_rate=cell.config.drop_rate if plain else None,
                skipped=self.cell.skipped,
            )
            for cell in self.arms.values()
        ]

    def _new_search(self, search: str) -> Search:
        cell = self.cell
        # Any change to this seed would change every search's draws.
        place = cell.shared.place() | {"sampler": "uniform"}
        seed = (cell.config.seed, self.definition.generation, place, *filter(None, [self.repeat]))
        if search != "guided" or cell.skipped:
            return Search(cell.space, seed, search, cell.shared.space)
        defaults, nodes = cell.trial().settings() | hidden_defaults(cell), cell.graph.split.val.size
        return GuidedSearch(cell.space, seed, cell.shared.space, defaults, nodes)

    def _trial(self, number: int, point: Mapping[str, Any]) -> Job:
        # No rerun has this seed, so the luck that made a trial win is not counted again.
        seed = self.cell.config.seed + MAX_SEEDS + self.repeat
        point = {**point, **self.cell.noise_of(self.repeat)}
        trial = self.cell.training(point)
        ends = checkpoints(trial.train.epochs, often=self._guided)
        earlier = self._earlier_progress(number)
        return self._job(
            number,
            cell=self.cell.on_split(self.repeat, seed),
            trial=replace(trial, seed=seed, score_test=False, earlier=earlier, checkpoints=ends),
            point=point,
            stage=SEARCH,
            number=number,
        )

    def _rerun(self, winner: str, point: Mapping[str, Any], method: str, seed: int) -> Job:
        cell = self.arms[method]
        values = {key: point[key] for key in cell.space} | {"seed": seed}
        values |= cell.noise_of(self.repeat)
        if cell.folds > 1:
            values["fold"] = seed % cell.folds
        return self._job(
            (winner, method, seed),
            cell=cell.on_split(self.repeat, seed),
            trial=cell.training(values),
            point=values,
            stage=SINGLE if self.protocol == NO_SEARCH else CONFIRM,
            winner=winner,
        )

    def _job(self, slot: _Slot, **fields: Any) -> Job:
        key = self._keys.get(slot) or digest(self.key, [slot])
        fields |= {"protocol": self.protocol, "study": self.key, "repeat": self.repeat}
        return Job(key=key, replaces=key in self._deleted, **fields)

    def _is_done(self, slot: _Slot) -> bool:
        is_deleted = self._keys.get(slot) in self._deleted
        is_done = slot in self._stored and not is_deleted
        self.redone += is_deleted
        self.reused += is_done
        return is_done

    def _note(self, summary: Mapping[str, Any]) -> None:
        was_cut_short = summary["transient"] and summary["score"] is not None
        if summary["number"] is None and summary["seed"] == self.seeds[0] and not was_cut_short:
            self._first_rerun[0] = summary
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
        for number in sorted(slot for slot in self._stored if isinstance(slot, int)):
            summary = self._stored[number]
            self._search.replay(summary["point"], summary["score"], number)
        for number in range(self.trials):
            if number in self._stored:  # A deleted trial's score stands until it has a new one.
                self.searched[number] = self._stored[number]
            if not self._is_done(number):
                self._numbers.append(number)
        self._choose_if_ready()

    def _choose_if_ready(self) -> None:
        """Once every trial has a result, choose the winner and queue its missing reruns."""
        if len(self.searched) < self.trials or self.dropped:
            return
        ranking = self._search.ranking(self.searched)
        winner = str(ranking[0]) if ranking else ""
        if not self.trials and self.protocol != NO_SEARCH:
            named = (each["winner"] for each in self._stored.values() if each["winner"])
            winner = next(named, _UNSEARCHED)
        if not self._searching and winner == self.winner:
            return
        self._searching, self.winner = False, winner
        self._reruns.clear()
        if self.trials and not winner:
            return
        for seed in self.seeds:
            for method in self.arms:
                if self._is_done((self.winner, method, seed)):
                    self.reruns_begun += 1
                else:
                    self._reruns.append((method, seed))
