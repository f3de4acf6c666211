"""Real trainings, kept in a file, so that a benchmark can be stopped and run again."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from dropedge_lab.graph import Graph
from dropedge_lab.lab.execution.trial import Outcome, Trial, attempt
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.tasks.classes import Classes

_HALVINGS = 20


@dataclass(frozen=True)
class Training:
    """No test node is scored.

    seconds: of the processor, so that a busy machine does not count.
    halves:  for each random half of the validation nodes, at the epoch that this half would keep:
             its accuracy, its loss, and the other half's accuracy.
    """

    outcome: Outcome
    seconds: float
    halves: list[list[float]]


class Trainings:
    """Trains what the file does not have yet."""

    def __init__(self, file: Path) -> None:
        self._file = file
        lines = file.read_text().splitlines() if file.exists() else []
        self._known = {each.pop("key"): each for each in map(json.loads, lines)}

    def get(self, trial: Trial, graph: Graph) -> Training:
        key = digest(graph.fingerprint, trial.settings())
        if key not in self._known:
            self._known[key] = _train(trial, graph)
            with self._file.open("a") as file:
                print(json.dumps({"key": key, **self._known[key]}), file=file)
        known = self._known[key]
        return Training(Outcome(**known["outcome"]), known["seconds"], known["halves"])


def _train(trial: Trial, graph: Graph) -> dict[str, object]:
    epochs, score = [], Classes.score

    def watched(task: Classes, metric: str, scores: torch.Tensor, labels: torch.Tensor) -> object:
        if metric == "accuracy" and scores.stride(0):  # Not the trivial predictor's one row.
            epochs.append(scores)
        return score(task, metric, scores, labels)

    # One epoch first, so that loading code is not timed.
    attempt(replace(trial, train=replace(trial.train, epochs=1), score_test=False), graph, "cpu")
    started = time.process_time()
    with patch.object(Classes, "score", watched):
        outcome = attempt(replace(trial, score_test=False), graph, "cpu")
    seconds = time.process_time() - started
    kept = {name: getattr(outcome, name) for name in ("metrics", "curves", "reason")}
    labels = torch.as_tensor(graph.labels[graph.split.val])
    del epochs[len(outcome.curves.get("val_score", [])) :]  # An epoch that diverged is not kept.
    halves = _halves(torch.stack(epochs), labels) if epochs else []
    return {"outcome": kept, "seconds": seconds, "halves": halves}


def _halves(scores: torch.Tensor, labels: torch.Tensor) -> list[list[float]]:
    right = (scores.argmax(-1) == labels).double().numpy()
    losses = -scores.log_softmax(-1)[:, torch.arange(len(labels)), labels].numpy()
    found = []
    for seed in range(_HALVINGS):
        first, second = np.array_split(np.random.default_rng(seed).permutation(len(labels)), 2)
        for own, other in ((first, second), (second, first)):
            score, loss = right[:, own].mean(1), losses[:, own].mean(1)
            kept = np.lexsort((loss, -score))[0]
            found.append([score[kept], float(loss[kept]), right[kept, other].mean()])
    return found
