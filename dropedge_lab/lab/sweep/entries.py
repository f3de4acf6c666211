"""Turns a training into a ledger entry, which becomes an MLflow run."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dropedge_lab.graph import Graph
from dropedge_lab.lab.execution.trial import Outcome, Trial
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_files import path_of
from dropedge_lab.lab.storage.run_tags import RECORD_TAG, SEARCH_DATA_TAG
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.identity import identifying_settings
from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH, REFIT, SEARCH

# Search trials are many and short; logging their every epoch would cost more than it tells.
SEARCH_CURVE_POINTS = 50
_LONGEST_AXES, _LONGEST_NAME = 100, 250


@dataclass(frozen=True, kw_only=True)
class Job:
    """A trial, and where its result belongs. `point` is what it adds to the cell's values.

    replaces: the ledger has this training, but the user deleted its run.
    """

    key: str
    cell: Cell
    trial: Trial
    point: Mapping[str, Any]
    stage: str
    protocol: str = NO_SEARCH
    study: str = ""
    repeat: int = 0
    number: int | None = None
    winner: str = ""
    replaces: bool = False

    @property
    def order(self) -> tuple[Trial, Graph]:
        """What a worker is given: the first graph, if only the split differs from that."""
        graph, first = self.cell.graph, self.cell.first_graph
        if first and all(
            np.may_share_memory(getattr(graph, name).data, getattr(first, name).data)
            for name in ("adjacency", "features")
        ):
            return replace(self.trial, split=graph.split), first
        return self.trial, graph

    @property
    def name(self) -> str:
        """Such as `gcn_b-4 drop=0.3 seed=1 cora`: the dashboard cuts names off at the right."""
        trial, graph = self.trial, self.cell.graph
        which = f"trial={self.number}" if self.stage == SEARCH else f"seed={trial.seed}"
        which += f" fold={trial.fold}" * bool(trial.fold)
        which += f" repeat={self.repeat}" * bool(self.repeat)
        if self.cell.is_candidate:
            stage = f"{REFIT} " * (self.stage == REFIT)
            return f"{stage}{self.cell.title} {which} {graph.name}"[:_LONGEST_NAME]
        axes = f" {self.cell.method}" * (self.cell.method not in (NO_METHOD, DROPEDGE))
        axes += "".join(
            f" {key.rpartition('.')[2]}={_text(value)}"
            for key, value in self.cell.axes.items()
            if key != "drop_rate"
        )
        return (
            f"{trial.model.name}-{trial.depth}{axes[:_LONGEST_AXES]} "
            f"drop={trial.arm.drop_rate:.3g} {which} {graph.name}/{graph.split.name}"
        )[:_LONGEST_NAME]


def training_entry(
    job: Job, outcome: Outcome, parent: str = "", paths: Mapping[str, str] | None = None
) -> Entry:
    """`paths` are those of its files in the store, for an outcome that no longer holds them."""
    paths = paths or {kind: path_of(kind, content) for kind, content in outcome.files.items()}
    cell, trial = job.cell, job.trial
    cut_short = outcome.transient and not outcome.reason
    record = {
        **cell.arm_place(),
        "protocol": job.protocol,
        "axes": {} if job.protocol == NO_SEARCH else cell.axes,
        "study": job.study,
        "repeat": job.repeat,
        "winner": job.winner,
        "time": outcome.ended,
        "seed": trial.seed,
        "drop_rate": trial.arm.drop_rate,
        "settings": identifying_settings(cell, trial),
        "smoothing": outcome.smoothing,
    }
    if cut_short:
        record["cut_short"] = True
    if outcome.importance:
        record["importance"] = outcome.importance
    if cell.first_graph:
        split, given = cell.graph.split, cell.dataset.arguments
        record["split_index"] = given["split_index" if split.count > 1 else "split_seed"]
        record["test_ratio"] = split.test.size / split.train.size
    params = {f"dataset.{key}": value for key, value in cell.dataset.arguments.items()}
    params |= cell.place() | trial.settings()
    if "recipe" in cell.names:
        params["recipe"] = cell.names["recipe"]
    tags = {
        "stage": job.stage,
        "arm": "original" if cell.method == NO_METHOD else cell.method,
        "protocol": job.protocol,
        "study": job.study,
        "trial": job.winner if job.number is None else str(job.number),
        "repeat": str(job.repeat or ""),
        "data_hash": cell.graph.fingerprint,
        SEARCH_DATA_TAG: cell.first_graph.fingerprint if cell.first_graph else "",
        "command": _command(job, outcome, ended_early=cut_short or outcome.pruned),
        "diverged": "true" if outcome.diverged else "",
        "search": cell.config.search if job.stage == SEARCH else "",
        "pruned": "true" if outcome.pruned else "",
        **paths,
        "reason": outcome.reason[:1000],
        "traceback": outcome.details[-4000:],
        RECORD_TAG: json.dumps(record),
        **outcome.environment,
    }
    # A transient failure leaves the job's key free for the next try.
    key = uuid.uuid4().hex if outcome.transient else job.key
    curves = {
        f"curve/{name.replace('score', cell.metric)}": _curve(values, job.stage == SEARCH)
        for name, values in outcome.curves.items()
    }
    return Entry(
        key=key,
        run=key,
        parent=parent,
        name=job.name,
        started=outcome.ended - outcome.metrics.get("seconds", 0),
        ended=outcome.ended,
        failed=bool(outcome.reason),
        params={key: _text(value) for key, value in params.items()},
        tags={key: value for key, value in tags.items() if value},
        metrics=dict(outcome.metrics),
        curves=curves,
        saved=_saved(job) if "weights" in paths else {},
    )


def _command(job: Job, outcome: Outcome, *, ended_early: bool) -> str:
    """What gives this result: the job's settings, and all that its sweep or its machine decided."""
    words = [job.cell.command({**job.point, "seed": job.trial.seed})]
    if ended_early:  # Not `train.epochs`, which the learning rate's schedule follows.
        words.append(f"stop_after={outcome.metrics['epochs']:.0f}")
    if threads := outcome.environment.get("threads"):
        words.append(f"threads={threads}")
    if job.cell.config.device != "auto":  # A CPU and a GPU draw different random numbers.
        words.append(f"device={job.cell.config.device.partition(':')[0]}")
    return " ".join(words)


def _saved(job: Job) -> dict[str, Any]:
    """Every setting is written out, so that later defaults cannot change what is rebuilt."""
    cell, task = job.cell, job.trial.on(job.cell.graph).task
    settings = {k: v for k, v in job.trial.settings().items() if not k.endswith("_code")}
    return {
        "settings": cell.data_source() | settings,
        "config_dirs": [str(folder) for folder in cell.composer.config_dirs],
        "features": cell.graph.num_features,
        "classes": cell.graph.task.width,
        **task.as_json(),
        "directed": cell.graph.directed,
        "preprocessing": cell.graph.preprocessing,
    }


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _curve(values: list[float], thin: bool) -> list[tuple[int, float]]:
    stride = -(-len(values) // SEARCH_CURVE_POINTS) if thin else 1
    steps = sorted({*range(0, len(values), stride), len(values) - 1}) if values else []
    return [(step, float(f"{values[step]:.6g}")) for step in steps]
