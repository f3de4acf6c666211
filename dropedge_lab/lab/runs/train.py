"""One training, recorded once it has ended."""

import shlex
import sys
import time
import uuid
from contextlib import closing, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dropedge_lab.datasets.folds import ALL
from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.lab.config.overrides import as_argument
from dropedge_lab.lab.config.sources import gather
from dropedge_lab.lab.execution.hardware import Slot, slots
from dropedge_lab.lab.execution.pool import LocalWorkers
from dropedge_lab.lab.execution.startup import check_device
from dropedge_lab.lab.execution.trial import Outcome, Trial, failure, train
from dropedge_lab.lab.progress import Bar
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import check_writable
from dropedge_lab.lab.storage.snapshots import keep_snapshot
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.entries import Job, training_entry
from dropedge_lab.records import REFIT, SINGLE
from dropedge_lab.remarks import say
from dropedge_lab.tasks.metrics import METRICS

if TYPE_CHECKING:
    from dropedge_lab.graph import Graph

_CLEAR_LINE_AND_SHOW_CURSOR = "\r\x1b[2K\x1b[?25h"


def train_once(cell: Cell, stop_after: int | None = None) -> tuple[str, Job, Outcome]:
    """Train and record; return MLflow's run id too. A failure is recorded, then raised.

    stop_after: cuts it short after so many epochs, as pruning or a time limit did another run.
    """
    cell.check()
    (slot,) = slots(cell.config.device, 1, cell.config.threads)
    destination = Destination.of(cell.config)
    check_writable("store", destination.store.folder)
    if refusal := cell.refusal():
        raise refusal
    graph, trial = cell.graph, cell.training()
    for note in cell.remarks():
        say(note)
    job = Job(
        key=uuid.uuid4().hex,
        cell=cell,
        trial=trial,
        point={},
        stage=REFIT if trial.fold == ALL else SINGLE,
    )

    arguments = shlex.split(" ".join(as_argument(*pair) for pair in cell.values.items()))
    sources = gather(cell.composer.config_dirs, arguments, [cell.names])
    outcome = _train_within(cell.config.trial_minutes, trial, graph, slot, stop_after)

    destination.store.create()
    sync = MlflowSync(destination, cell.config.name or "train")
    entry = training_entry(job, outcome)
    keep_snapshot(destination.store, sources, sync.address.experiment, [entry.key])
    sync.post(entry, files=outcome.files)
    sync.flush()
    if outcome.reason:
        raise DropEdgeLabError(outcome.details or outcome.reason)
    return destination.store.outbox.run_id(sync.address, entry.run) or entry.key, job, outcome


def _train_within(
    minutes: float | None, trial: Trial, graph: "Graph", slot: Slot, stop_after: int | None = None
) -> Outcome:
    """In this process, where a debugger works; with a time limit, in one that can be killed."""
    import torch

    task = partial(_train_with_progress, stop_after=stop_after)
    if minutes is None:
        torch.set_num_threads(slot.threads_for(trial, graph))
        check_device(slot.device)
        return task(trial, graph, slot.device)
    try:
        with closing(LocalWorkers(task, [slot], minutes=minutes)) as workers:
            return workers.submit(trial, graph).result()
    finally:
        # A killed worker leaves its bar on the terminal, and the cursor hidden.
        if sys.stderr.isatty():
            sys.stderr.write(_CLEAR_LINE_AND_SHOW_CURSOR)


def _train_with_progress(
    trial: Trial, graph: "Graph", device: str, stop_after: int | None
) -> Outcome:
    with Bar("epochs") as bar, redirect_stdout(sys.stderr):
        ends: list[float] = []
        metric = METRICS[graph.task.metric(trial.train.metric)]

        def show(epoch: Any) -> bool:
            ends.append(time.monotonic())
            done, total = len(ends), trial.train.epochs
            left = (ends[-1] - ends[0]) / (done - 1) * (total - done) if done > 1 else None
            note = "" if trial.fold == ALL else f"val {metric.text(epoch.val_score)}"
            bar.update(done, total, left, note)
            return done == stop_after

        try:
            outcome = train(trial, graph, device, show)
            return replace(outcome, transient=len(ends) == stop_after != trial.train.epochs)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            return failure(error)
