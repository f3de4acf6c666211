"""`search=guided` against a long random search and the defaults, and the rules for a winner.

    python -m benchmarks.search trainings.jsonl

Only validation nodes are scored. Each search is the `backbones` sweep's, on one worker, at width 64
and 200 epochs. The last five cells were not looked at until the search had been designed.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.timing import print_header, print_row
from benchmarks.trainings import Training, Trainings
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.guided import TIE
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report.aggregate.statistics import paired_difference, standard_error

CELLS = {
    "design": (
        "cora gcn_b 2",
        "cora gcn_b 8",
        "citeseer appnp 8",
        "chameleon_filtered gcn_b 2",
        "wisconsin jknet 4",
        "cora resgcn 4",
        "citeseer gcn_b 4",
        "chameleon_filtered appnp 8",
        "squirrel_filtered gcn_b 2",
        "wisconsin gcn 8",
    ),
    "unseen": (
        "cora appnp 4",
        "citeseer gcn 2",
        "chameleon_filtered jknet 4",
        "squirrel_filtered appnp 2",
        "wisconsin resgcn 4",
    ),
}
RANDOM_TRIALS, SEEDS, DRAWS = 64, 5, 200
# The winner has the lowest loss of the trials within this many standard errors of the best.
RULES = {"Score": 0, "Score, near ties by loss": TIE, "Loss": math.inf}


@dataclass(frozen=True)
class Searched:
    """A search's trials, and the validation score of each rerun of its winner."""

    trials: list[Training]
    reruns: dict[int, float]

    @property
    def seconds(self) -> float:
        return sum(trial.seconds for trial in self.trials)


def study_of(cell: str, *settings: str) -> Study:
    dataset, model, depth = cell.split()
    words = [f"dataset={dataset}", f"model={model}", f"depth={depth}", f"seeds={SEEDS}"]
    words += ["model.hidden=64", "train.epochs=200", *settings]
    words += [] if dataset in ("cora", "citeseer") else ["dataset.split_index=0"]
    with TemporaryDirectory() as store:
        (study,) = plan(Composer.create(), attempt, "backbones", [*words, f"store={store}"]).studies
    return study


def search(trainings: Trainings, study: Study) -> Searched:
    trials, reruns = [], {}
    while study.has_job:
        job = study.next_job()
        if job.cell.method == study.cell.method:
            training = trainings.get(job.trial, job.cell.graph)
            study.finish(job, study.summary(job, training.outcome))
            if job.number is None:
                reruns[job.trial.seed] = training.outcome.metrics["val_score"]
            else:
                trials.append(training)
    return Searched(trials, reruns)


def defaults(trainings: Trainings, study: Study) -> dict[int, float]:
    """The model's own settings, with no edges dropped."""
    trials = (replace(study.cell.trial(), seed=seed) for seed in range(SEEDS))
    found = {trial.seed: trainings.get(trial, study.cell.graph) for trial in trials}
    return {seed: each.outcome.metrics["val_score"] for seed, each in found.items()}


def held_out_scores(trials: list[Training], size: int, nodes: int) -> list[float]:
    """For each rule, the winner's score on the half that did not choose it, among `size` trials."""
    halves = np.array([trial.halves for trial in trials if trial.halves])
    rng, scores = np.random.default_rng(0), []
    for _ in range(DRAWS):
        for score, loss, other in halves[rng.permutation(len(halves))[:size]].transpose(1, 2, 0):
            error = max(standard_error(score.max(), nodes // 2), 1e-9)
            tied = (score >= score.max() - errors * error for errors in RULES.values())
            scores.append([other[np.where(each, loss, np.inf).argmin()] for each in tied])
    return list(100 * np.mean(scores, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trainings", type=Path, help="a file that keeps them between runs")
    parser.add_argument("--trials", type=int, default=36, help="of the guided search")
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    arguments = parser.parse_args()
    trainings, held_out = Trainings(arguments.trainings), defaultdict(list)
    torch.set_num_threads(1)

    columns = "Defaults", f"Random, {RANDOM_TRIALS}", f"Guided, {arguments.trials}", "Time, %"
    print_header("Validation score of the reruns", *columns, "Guided − defaults")
    for group in arguments.cells:
        rows = []
        for cell in CELLS[group]:
            study = study_of(cell, f"trials={RANDOM_TRIALS}")
            plain, random = defaults(trainings, study), search(trainings, study)
            guided = search(
                trainings, study_of(cell, "search=guided", f"trials={arguments.trials}")
            )
            scores = [100 * fmean(each.values()) for each in (plain, random.reruns, guided.reruns)]
            rows.append([*scores, 100 * guided.seconds / random.seconds])
            gap = paired_difference(guided.reruns, plain)
            low, high = gap.interval if gap and gap.interval else (0, 0)
            print_row([cell, *rows[-1], f"[{100 * low:+.1f}, {100 * high:+.1f}]"])
            for size in (16, RANDOM_TRIALS):
                found = held_out_scores(random.trials, size, study.cell.graph.split.val.size)
                held_out[f"{group}, {size} trials"].append(found)
        print_row([f"Mean, {group}", *np.mean(rows, 0), ""])

    print_header("Score on the held-out half, if the winner is chosen by", *RULES)
    for name, rows in held_out.items():
        print_row([name, *(f"{score:.2f}" for score in np.mean(rows, 0))])


if __name__ == "__main__":
    main()
