"""What `prune=true` saves and loses, in the cells of `benchmarks.search`.

    python -m benchmarks.pruning trainings.jsonl

Each trial is trained once, in full, and kept in that file, which the two benchmarks share. Pruning
only cuts a training short, so its curve can be replayed through the pruner. A guided search keeps
the trials that it chose unpruned. Random searches are drawn from one pool, in many orders.
"""

import random
from dataclasses import replace

import numpy as np

from benchmarks.search import BUDGETS, Trained, confirmed, start, study_of, trials_of, with_interval
from benchmarks.timing import print_header, print_row
from benchmarks.trainings import Trainings
from dropedge_lab import Epoch
from dropedge_lab.lab.execution.pruning import PruningCallback, progress
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.sweep.study import Study

TRIALS, ORDERS = 16, 100


def cut(whole: Outcome, pruner: PruningCallback) -> Outcome:
    """What is left of a training that this pruner watched."""
    if whole.reason:
        return whole
    losses, scores = whole.curves["val_loss"], whole.curves["val_score"]
    epochs = map(Epoch, range(len(scores)), whole.curves["train_loss"], losses, scores, scores)
    end = next((epoch.index + 1 for epoch in epochs if pruner(epoch)), len(scores))
    if not pruner.pruned:
        return whole
    kept = max(range(end), key=lambda index: (scores[index], -losses[index]))
    metrics = {"val_score": scores[kept], "val_loss": losses[kept]}
    return replace(whole, metrics=metrics, curves={"val_score": scores[:end]}, pruned=True)


def replay(study: Study, trials: list[Trained], *, prune: bool) -> tuple[Trained, int]:
    """The winner of these trials, run in this order on one worker, and the epochs that it took."""
    graph, ended, epochs = study.cell.graph, {}, 0
    chance = graph.task.trivial_score("accuracy", graph.labels[graph.split.val])
    for number, (job, training) in enumerate(trials):
        earlier = [each["progress"] for each in study._search.visible(number, ended).values()]
        ends, outcome = job.trial.checkpoints, training.outcome
        if prune:
            outcome = cut(outcome, PruningCallback(earlier, job.trial.train.epochs, ends, chance))
        scores = outcome.curves.get("val_score", [])
        ended[number] = study.summary(job, outcome)
        ended[number]["progress"] = progress(scores, ends, pruned=outcome.pruned)
        epochs += len(scores)
    return trials[study._search.ranking(ended)[0]], epochs


def measure(trainings: Trainings, cell: str) -> list[float]:
    """The share of the epochs and the points lost: by a guided search, then by random ones."""

    def compare(study: Study, trials: list[Trained]) -> tuple[Trained, Trained, list[float]]:
        (best, whole), (found, used) = (replay(study, trials, prune=each) for each in (False, True))
        lost = best[1].outcome.metrics["val_score"] - found[1].outcome.metrics["val_score"]
        return best, found, [100 * used / whole, 100 * lost]

    study = study_of(cell, "guided", TRIALS)
    (best, _), (found, _), guided = compare(study, list(trials_of(trainings, study)))
    guided.append(confirmed(trainings, best) - confirmed(trainings, found))
    study = study_of(cell, "random", max(BUDGETS))
    pool = list(trials_of(trainings, study))
    orders = (random.Random(seed).sample(pool, TRIALS) for seed in range(ORDERS))
    return [*guided, *np.mean([compare(study, order)[2] for order in orders], 0)]


def main() -> None:
    trainings, cells = start(__doc__)
    guided = "Guided: epochs, %", "points lost", "in reruns"
    print_header(f"{TRIALS} trials", *guided, "Random: epochs, %", "points lost")
    rows = []
    for cell in cells:
        rows.append(measure(trainings, cell))
        print_row([cell, *(f"{value:.2f}" for value in rows[-1])])
    print_row(["Mean [95% CI over cells]", *map(with_interval, np.transpose(rows))])


if __name__ == "__main__":
    main()
