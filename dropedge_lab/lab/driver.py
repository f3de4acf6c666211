"""The sweep's loop: keep the workers fed, and write down each result as it comes."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from statistics import fmean

from dropedge_lab.lab.courier import Courier
from dropedge_lab.lab.entries import Job, plans_entry, training_entry
from dropedge_lab.lab.estimate import epoch_size
from dropedge_lab.lab.progress import Bar, say
from dropedge_lab.lab.study import Study
from dropedge_lab.lab.trial import Outcome
from dropedge_lab.lab.workers import Workers


class Driver:
    """The only writer. Workers train, and the courier talks to MLflow in the background."""

    def __init__(
        self,
        sweep: str,
        studies: Sequence[Study],
        workers: Workers,
        courier: Courier,
        deadline: float,
    ) -> None:
        self._studies, self._workers, self._courier = studies, workers, courier
        self._deadline = deadline
        # Not if a trial should be chosen at the last moment, or `workers` caps a cluster.
        self._queues = not math.isfinite(deadline) and not any(
            study.adaptive or study.cell.config.cluster for study in studies
        )
        self._sweep = sweep
        self._running: dict[Future[Outcome], tuple[Study, Job]] = {}
        self._done = sum(study.reused for study in studies)
        self._reasons: set[str] = set()
        self._note = ""
        self._last_result = time.monotonic()
        self.failures = 0

    @property
    def left(self) -> int:
        waiting = sum(study.trials_left + study.reruns_left for study in self._studies)
        return waiting + len(self._running)

    def run(self) -> None:
        """Train until all is done or, after the deadline, until what has begun has ended."""
        store, address = self._courier.store, self._courier.address
        store.set_generations((study.identity, study.generation) for study in self._studies)
        self._announce(self._studies)
        store.queue_studies(address, (study.key for study in self._studies))
        with Bar("trainings") as bar:
            self._feed()
            while self._running:
                left = self._seconds(_trainings_left)
                bar.update(self._done, self._done + self.left, left, self._note)
                ended, _ = wait(self._running, timeout=1, return_when=FIRST_COMPLETED)
                for future in ended:
                    self._record(*self._running.pop(future), future.result())
                self._feed()

    def _feed(self) -> None:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            return
        timed = math.isfinite(remaining)
        if timed and (self._seconds(lambda study: study.reruns_left) or 0) >= remaining:
            for study in self._studies:  # Only the reruns make a table, so they get the rest.
                if study.trials_left:
                    study.cut_short()
                    if not study.trials_left:
                        self._announce([study])

        def urgency(study: Study) -> tuple[int, int]:
            # A first trial of every study shows faults and costs early. After that, finishing cell
            # by cell makes a part of the table; but a time limit is shared out evenly. TPE and
            # pruning learn from ended trials, so few of one study should run at once.
            return study.running * study.adaptive, study.started if timed else min(study.started, 1)

        # Each worker has its next trial queued, so none waits while a result is being written.
        while len(self._running) < self._workers.size * (2 if self._queues else 1):
            ready = [study for study in self._studies if study.has_job]
            if not ready:
                return
            study = min(ready, key=urgency)
            job = study.next_job()
            self._running[self._workers.submit(job.trial, study.cell.graph)] = study, job

    def _record(self, study: Study, job: Job, outcome: Outcome) -> None:
        summary, winner = study.summary(job, outcome), study.winner
        entry = training_entry(job, outcome, self._sweep)
        study.finish(job, self._courier.post(entry, study.key, summary, outcome.weights))
        if study.winner != winner:
            self._announce([study])
        self._done += 1
        self._last_result = time.monotonic()
        if outcome.reason:
            self.failures += 1
            if outcome.reason not in self._reasons:
                self._reasons.add(outcome.reason)
                say(f"{job.name} failed: {outcome.reason}")
        else:
            self._note = f"{job.name}: val {outcome.metrics['val_score']:.1%}"

    def _announce(self, studies: Sequence[Study]) -> None:
        plans = [plan for study in studies for plan in study.plans()]
        self._courier.post(plans_entry(self._sweep, self._courier.address.experiment, plans))

    def _seconds(self, count: Callable[[Study], float]) -> float | None:
        """The time that the running jobs and `count` more of each study will take."""
        measured = {study: fmean(study.seconds) for study in self._studies if study.seconds}
        if not measured:
            return None
        rate = sum(measured.values()) / sum(map(_size, measured))
        costs = {study: measured.get(study, rate * _size(study)) for study in self._studies}
        total = sum(count(study) * cost for study, cost in costs.items())
        total += sum(costs[study] for study, _ in self._running.values())
        return max(total / self._workers.size - (time.monotonic() - self._last_result), 0)


def _size(study: Study) -> float:
    """A guess at the relative cost of a training, for studies that have not had one."""
    return epoch_size(study.cell) * study.cell.config.train.epochs


def _trainings_left(study: Study) -> float:
    return study.trials_left * study.trial_share + study.reruns_left
