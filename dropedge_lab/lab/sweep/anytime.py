"""The loop of a sweep that recommends a model: good whenever it ends, and on time."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from dropedge_lab.lab.execution.pool import Workers
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.progress import Bar
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.driver import Driver
from dropedge_lab.lab.sweep.entries import Job, training_entry
from dropedge_lab.lab.sweep.estimate import guessed_epoch_seconds
from dropedge_lab.lab.sweep.finale import REFIT_COST, Finale
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.lab.sweep.sweep_run import SweepRun
from dropedge_lab.remarks import say

# For the reports and MLflow after the last training, and on a large graph for `predict` too.
_ENDING_SECONDS, _ENDING_SECONDS_A_NODE = 8, 1e-4
_LEAST_SECONDS = 2
# On a graph where one takes more seconds, further seeds add little, and slow every `predict`.
_LONGEST_FURTHER_REFIT = 40
# A neural network with time for fewer epochs is not worth starting.
_FEWEST_EPOCHS = 80
# A further seed that takes under this share of the time left does not wait for other candidates.
_CHEAP_SHARE = 0.02


class Anytime(Driver):
    """Takes the candidates in their order, and keeps time back to train the winner on all labels.

    Each training is told when to end. One that is cut short counts, and a later command redoes it.
    """

    def __init__(
        self,
        sweep: SweepRun,
        studies: Sequence[Study],
        workers: Workers,
        sync: MlflowSync,
        deadline: float,
        finales: Sequence[Finale],
        races: bool,
    ) -> None:
        super().__init__(sweep, studies, workers, sync, deadline, races)
        if self._timed:
            nodes = max(study.cell.graph.num_nodes for study in studies)
            ending = _ENDING_SECONDS + _ENDING_SECONDS_A_NODE * nodes
            self._deadline -= min(ending, max(deadline - time.monotonic(), 0) / 4)
        self._finales = finales
        self._guesses: dict[Study, float] = {}
        self._turns = {study: turn for turn, study in enumerate(studies)}
        # The least that makes a recommendation: a control, and a model that reads the edges.
        # They get a trial and a rerun even after the deadline.
        usable = [study for study in studies if not (study.cell.skipped or study.dropped)]
        self._essential = [*{s.cell.is_control: s for s in usable[::-1]}.values()]

    def _train(self, bar: Bar) -> None:
        super()._train(bar)
        # Each round is another seed, and is done only if there is time.
        rounds = zip(*(finale.refits() for finale in self._finales), strict=True)
        for seed, refits in enumerate(rounds):
            waiting = sorted((each for own in refits for each in own), key=lambda each: -each[1])
            waiting = [each for each in waiting if not seed or each[1] < _LONGEST_FURTHER_REFIT]
            while waiting or self._running:
                while waiting and len(self._running) < self._workers.size:
                    job, seconds = waiting.pop(0)
                    # A member's first refit is worth a try, and half of what is kept for the end.
                    end = self._deadline if seed else (self._deadline + self._asked_end) / 2
                    left = end - time.monotonic()
                    if seconds / (1 if seed else 2) <= max(left, _LEAST_SECONDS):
                        job = _ending(job, left)
                        self._running[self._workers.submit(*job.order)] = job
                self._note = "training the winner on all known labels"
                self._await(bar, sum(seconds for _, seconds in waiting) / self._workers.size)
        for finale in self._finales:
            finale.post()

    def _remaining(self) -> float:
        if not self._timed:
            return math.inf
        costs = [seconds for finale in self._finales for seconds in finale.refit_seconds()]
        return super()._remaining() - max([sum(costs) / self._workers.size, *costs])

    def _searches_must_end(self, remaining: float) -> bool:
        if remaining > 0:
            return super()._searches_must_end(remaining)
        return any(study.trials_left and not study.reruns_begun for study in self._essential)

    def _may_start(self, study: Study, remaining: float) -> bool:
        if study in self._essential and study.reruns_begun < study.cell.folds:
            return True
        if remaining <= 0 or not self._timed:
            return remaining > 0
        if study.seconds:
            return min(study.seconds) <= self._allowance(study, remaining)
        return max(self._least_seconds(study), _LEAST_SECONDS) <= self._allowance(study, remaining)

    def _least_seconds(self, study: Study) -> float:
        """A guess, for a candidate that has not run: by its size, or by others of its model."""
        if study not in self._guesses:
            self._guesses[study] = guessed_epoch_seconds(study.cell)
        if epoch := self._guesses[study]:
            return min(_FEWEST_EPOCHS, study.cell.config.train.epochs) * epoch
        alike = (s for s in self._studies if s.cell.names["model"] == study.cell.names["model"])
        return min((seconds for each in alike for seconds in each.seconds), default=0) / 2

    def _allowance(self, study: Study, remaining: float) -> float:
        """The seconds for one training, if its other folds and its refit are to follow."""
        lacking = study.cell.folds - study.reruns_begun
        if lacking <= 0:
            return remaining
        return remaining / (math.ceil(lacking / self._workers.size) + REFIT_COST)

    def _next_job(self, study: Study, remaining: float) -> Job:
        seconds = self._allowance(study, remaining)
        return _ending(study.next_job(), seconds)

    def _urgency(self, study: Study) -> tuple[int, ...]:
        if study.trials_left or not self._timed:
            return super()._urgency(study)
        turn = study.reruns_begun // study.cell.folds
        if study.seconds and fmean(study.seconds) < _CHEAP_SHARE * super()._remaining():
            turn = 0
        # Its first run may get it dropped, so other candidates go ahead until that has ended.
        is_unjudged = bool(study.reruns_begun and not (study.ended_heats or study.seconds))
        return (
            is_unjudged and study not in self._essential,
            2 * bool(turn),
            turn,
            self._turns[study],
        )

    def _record(self, job: Job, outcome: Outcome) -> None:
        if study := self._by_key.get(job.study):  # A refit has none.
            super()._record(job, outcome)
            for finale in self._finales:
                finale.note(study)
        elif outcome.reason or outcome.diverged:
            say(f"{job.name} failed: {outcome.reason or 'its loss stopped being finite.'}")
        elif not outcome.transient:
            entry = training_entry(job, outcome, self._sweep.key)
            self._sync.post(entry, files=outcome.files, replace=job.replaces)


def _ending(job: Job, seconds: float) -> Job:
    """The job, told to stop after these seconds."""
    return replace(job, trial=replace(job.trial, seconds=max(seconds, _LEAST_SECONDS)))
