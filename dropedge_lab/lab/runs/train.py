"""One training, in this process. MLflow is imported only once it has ended."""

import sys
import time
import uuid
from contextlib import redirect_stdout
from typing import Any

from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.lab.execution.hardware import slots
from dropedge_lab.lab.execution.trial import Outcome, failure, train
from dropedge_lab.lab.progress import Bar
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import check_writable
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.entries import Job, training_entry
from dropedge_lab.records import DROPEDGE, ORIGINAL, SINGLE
from dropedge_lab.remarks import say


def train_once(cell: Cell) -> tuple[str, Job, Outcome]:
    """Train and record; return MLflow's run id too. A failure is recorded, then raised."""
    import torch

    trial = cell.trial()
    trial.check()
    (slot,) = slots(cell.config.device, 1, cell.config.threads)
    destination = Destination.of(cell.config)
    check_writable("store", destination.store.folder)
    if sampler_error := cell.sampler_error():
        raise sampler_error
    graph = cell.graph
    for note in graph.notes:
        say(note)
    arm = DROPEDGE if trial.drop_rate else ORIGINAL
    job = Job(key=uuid.uuid4().hex, cell=cell, trial=trial, point={}, stage=SINGLE, arm=arm)

    torch.set_num_threads(slot.threads)
    with Bar("epochs") as bar, redirect_stdout(sys.stderr):
        ends: list[float] = []

        def show(epoch: Any) -> None:
            ends.append(time.monotonic())
            done, total = len(ends), trial.train.epochs
            left = (ends[-1] - ends[0]) / (done - 1) * (total - done) if done > 1 else None
            bar.update(done, total, left, f"val {epoch.val_score:.1%}")

        try:
            outcome = train(trial, graph, slot.device, show)
        except InputError:
            raise
        except Exception as error:
            outcome = failure(error)

    destination.store.create()
    sync = MlflowSync(destination, cell.config.name or "train")
    entry = training_entry(job, outcome)
    sync.post(entry, weights=outcome.weights)
    sync.flush()
    if outcome.reason:
        raise DropEdgeLabError(outcome.details or outcome.reason)
    return destination.store.run_id(sync.address, entry.run) or "", job, outcome
