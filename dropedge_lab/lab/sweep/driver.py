"""The sweep's loop: keep the workers fed, and write down each result as it comes."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress

from dropedge_lab.lab.execution.pool import Workers
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.progress import Bar
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.entries import Job, training_entry
from dropedge_lab.lab.sweep.estimate import SETTING_UP, measured_seconds
from dropedge_lab.lab.sweep.outline import cell_name
from dropedge_lab.lab.sweep.race import Race
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.lab.sweep.sweep_run import Progress, SweepRun
from dropedge_lab.remarks import say
from dropedge_lab.tasks.metrics import METRICS

# A training's recorded time leaves out its setting up, and a winner tends to stop later than most.
_OVERHEAD = 1.15


class Driver:
    """Hands out the studies' jobs and records their outcomes. Workers train, and write nothing.

    races: whether to drop the cells that are far behind.
    """

    def __init__(
        self,
        sweep: SweepRun,
        studies: Sequence[Study],
        workers: Workers,
        sync: MlflowSync,
        deadline: float,
        races: bool = False,
    ) -> None:
        self._studies, self._workers, self._sync = studies, workers, sync
        self._deadline = self._asked_end = deadline
        self._by_key = {study.key: study for study in studies}
        self._turns = _turns(studies)
        self._timed = math.isfinite(deadline)
        self._race = Race(studies if races else [], waits=not self._timed)
        # Queue a second job for each worker, except with a deadline, TPE, pruning or a cluster.
        self._queues = not self._timed and not any(
            study.adaptive or study.cell.config.cluster for study in studies
        )
        self._sweep = sweep
        self._running: dict[Future[Outcome], Job] = {}
        self._done = sum(study.reused for study in studies)
        self._reasons: set[str] = set()
        self._note = ""
        self._last_result = time.monotonic()
        self._overtime = False
        self.failures = 0
        self._show(None)

    @property
    def left(self) -> int:
        waiting = sum(study.trials_left + study.reruns_left for study in self._studies)
        return waiting + len(self._running)

    def run(self) -> None:
        """Train until all is done or, after the deadline, until what has begun has ended."""
        store, address = self._sync.store, self._sync.address
        store.define(study.definition for study in self._studies)
        store.outbox.queue_studies(address, (study.key for study in self._studies))
        try:
            with Bar("trainings") as bar:
                self._train(bar)
        except KeyboardInterrupt:
            self._keep_ended()
            raise
        finally:
            self._show(None)

    def _keep_ended(self) -> None:
        """Record what had finished when the sweep was stopped, without waiting for a full disk."""
        for future, job in self._running.items():
            if future.done() and not future.exception():
                outcome, study = future.result(), self._by_key.get(job.study)
                if not (outcome.reason or outcome.transient):
                    entry = training_entry(job, outcome, self._sweep.key)
                    summary = study.summary(job, outcome) if study else None
                    with suppress(StoreError):
                        self._sync.keep(
                            entry, job.study, summary, outcome.files, replace=job.replaces
                        )

    def _train(self, bar: Bar) -> None:
        self._feed()
        while self._running:
            if (left := self._seconds(_trainings_left)) is not None:
                left += SETTING_UP * self.left / self._workers.size
            self._await(bar, left and min(left, max(self._deadline - time.monotonic(), 0)))
            self._feed()

    def _await(self, bar: Bar, seconds_left: float | None) -> None:
        """Show the progress, and record what ends within a second."""
        bar.update(self._done, self._done + self.left, seconds_left, self._note)
        self._show(seconds_left)
        ended, _ = wait(self._running, timeout=1, return_when=FIRST_COMPLETED)
        for future in ended:
            self._record(self._running[future], future.result())
            del self._running[future]
        if self._running and not ended:
            self._explain_overtime()

    def _explain_overtime(self) -> None:
        """Say once why the sweep outlasts `minutes`, since a training may have hung."""
        if not self._overtime and time.monotonic() > self._asked_end:
            self._overtime = True
            names = ", ".join(job.name for job in self._running.values())
            say(
                f"Time is up; waiting for {names}. If a training hangs, press Ctrl-C, which keeps "
                "finished trials, and run the command again with trial_minutes set."
            )

    def _show(self, seconds_left: float | None) -> None:
        training = [job.name for job in self._running.values()][: self._workers.size]
        self._sweep.progress = Progress(self._done, self._done + self.left, seconds_left, training)

    def _feed(self) -> None:
        self._judge()
        remaining = self._remaining()
        if self._timed and self._searches_must_end(remaining):
            self._end_searches()
            self._judge()
        while len(self._running) < self._workers.size * (2 if self._queues else 1):
            ready = [s for s in self._studies if s.has_job and not self._race.holds(s)]
            if not (ready := [s for s in ready if self._may_start(s, remaining)]):
                return
            study = min(ready, key=self._urgency)
            job = self._next_job(study, remaining)
            self._running[self._workers.submit(*job.order)] = job

    def _remaining(self) -> float:
        """The seconds that are left for the studies."""
        return self._deadline - time.monotonic()

    def _may_start(self, study: Study, remaining: float) -> bool:
        return remaining > 0

    def _next_job(self, study: Study, remaining: float) -> Job:
        return study.next_job()

    def _judge(self) -> None:
        dropped = self._race.judge()
        for name, reason in {cell_name(each.cell): each.dropped for each in dropped}.items():
            say(f"Dropping {name}, far behind in validation: {reason}.")
        if dropped:
            self._sweep.announce(dropped)

    def _urgency(self, study: Study) -> tuple[int, ...]:
        # TPE and pruning learn from ended trials, so few of one study should run at once.
        crowding = study.running * study.adaptive
        if not self._timed:
            # A first trial of every study shows faults and costs early. After that, finishing
            # cell by cell makes a part of the table.
            return crowding, min(study.started, 1)
        # Time is shared out in rounds. A first rerun waits for none, since it makes a result.
        if study.trials_left:
            return crowding, 1, study.trials_begun, self._turns[study]
        return crowding, 2 if study.reruns_begun else 0, study.reruns_begun, self._turns[study]

    def _searches_must_end(self, remaining: float) -> bool:
        """Whether the time that is left is needed for the reruns, which alone make a table."""
        searching = [study for study in self._studies if study.trials_left]
        if remaining <= 0:
            return False
        if all(study.searched for study in searching):
            needed = self._seconds(lambda s: 0 if self._race.is_trailing(s) else s.reruns_left)
        else:
            # Untried studies' times are guesses, too rough to end every search by unless dire.
            needed = self._seconds(lambda study: min(_trainings_left(study), 2))
        return bool(searching) and _OVERHEAD * (needed or 0) >= remaining

    def _end_searches(self) -> None:
        """All arms of a cell end with the same number of trials, and with one at least."""
        most: Counter[int] = Counter()
        for study in self._studies:
            most[id(study.cell.shared)] = max(most[id(study.cell.shared)], study.trials_begun, 1)
        cut = [s for s in self._studies if s.trials_left and s.trials > most[id(s.cell.shared)]]
        for study in cut:
            study.cut_short(most[id(study.cell.shared)])
        if cut:
            self._sweep.announce(cut)

    def _record(self, job: Job, outcome: Outcome) -> None:
        study = self._by_key[job.study]
        summary, winner = study.summary(job, outcome), study.winner
        entry = training_entry(job, outcome, self._sweep.key)
        kept = self._sync.post(entry, study.key, summary, outcome.files, replace=job.replaces)
        study.finish(job, kept)
        if study.winner != winner:
            self._sweep.announce([study])
        self._done += 1
        self._last_result = time.monotonic()
        if outcome.reason:
            self.failures += 1
            if outcome.reason not in self._reasons:
                self._reasons.add(outcome.reason)
                say(f"{job.name} failed: {outcome.reason}")
        else:
            score = METRICS[job.cell.metric].text(outcome.metrics["val_score"])
            self._note = f"{job.name}: val {score}"

    def _seconds(self, count: Callable[[Study], float]) -> float | None:
        """The time that the running jobs and `count` more of each study will take."""
        measured = measured_seconds(self._studies)
        if not measured:
            return None
        rate = sum(measured.values()) / sum(map(_size, measured))
        costs = {study: measured.get(study, rate * _size(study)) for study in self._studies}
        total = sum(count(study) * cost for study, cost in costs.items())
        total += sum(costs[self._by_key[job.study]] for job in self._running.values())
        return max(total / self._workers.size - (time.monotonic() - self._last_result), 0)


def _turns(studies: Sequence[Study]) -> dict[Study, int]:
    """Each model's first cell comes before any model's second."""
    cells: dict[str, dict[int, int]] = {}
    turns = {}
    for study in studies:
        own = cells.setdefault(study.cell.names["model"], {})
        turns[study] = own.setdefault(id(study.cell.shared), len(own))
    return turns


def _size(study: Study) -> float:
    """A guess at the relative cost of a training, for studies that have not had one."""
    return study.cell.epoch_cost * study.cell.config.train.epochs


def _trainings_left(study: Study) -> float:
    return study.trials_left * study.trial_share + study.reruns_left
