"""`search=guided` against `search=random` in equal training time, and the rules for a winner.

    python -m benchmarks.search trainings.jsonl

Only validation nodes are scored. Each cell has its sweep's space and patience, at width 32 and
200 epochs. The guided search was designed on other cells.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.stats import ttest_1samp

from benchmarks.timing import print_header, print_row
from benchmarks.trainings import Training, Trainings
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.entries import Job
from dropedge_lab.lab.sweep.guided import TIE
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report.aggregate.statistics import standard_error

# Each is a sweep, a data set, a model, a depth and any other settings.
CELLS = (
    "methods cora gcn_b 4 method=dropedge",
    "methods chameleon_filtered gcn_b 16 method=none",
    "auto cora appnp 8",
    "auto wisconsin graphsage 2",
    "methods cora gcn_b 16 method=none",
    "auto chameleon_filtered classic_sage 3",
    "methods citeseer gcn_b 2 method=none",
    "methods wisconsin resgcn 4 method=dropedge",
    "methods citeseer appnp 16 method=dropedge",
    "auto chameleon_filtered gcnii 16",
    "methods citeseer gcn_b 8 method=pairnorm",
    "auto citeseer graphsage 2",
    "methods chameleon_filtered jknet 4 method=none",
    "auto wisconsin classic_gcn 12",
    "methods squirrel_filtered appnp 2 method=none",
    "auto cora resgcn 8",
    "methods wisconsin gcn_b 16 method=pairnorm",
    "auto squirrel_filtered gcn_b 2",
    "methods cora jknet 8 method=none",
    "auto citeseer classic_sage 3",
)
BUDGETS, SEEDS, DRAWS = (8, 16, 32), 3, 200
# The winner has the lowest loss of the trials within this many standard errors of the best.
RULES = {"Score": 0, "Score, near ties by loss": TIE, "Loss": math.inf}

Trained = tuple[Job, Training]


def study_of(cell: str, search: str, trials: int) -> Study:
    sweep, dataset, model, depth, *words = cell.split()
    words += [f"dataset={dataset}", f"model={model}", f"depth={depth}", "model.hidden=32"]
    words += [f"search={search}", f"trials={trials}", "prune=false", "train.epochs=200"]
    words += ["repeats=1", "vary_split=false"]
    words += [] if dataset in ("cora", "citeseer") else ["dataset.split_index=0"]
    with TemporaryDirectory() as store:
        studies = plan(Composer.create(), attempt, sweep, [*words, f"store={store}"]).studies
    return studies[-1]


def trials_of(trainings: Trainings, study: Study) -> Iterator[Trained]:
    while study.trials_left:
        job = study.next_job()
        training = trainings.get(job.trial, job.cell.graph)
        study.finish(job, study.summary(job, training.outcome))
        yield job, training


def confirmed(trainings: Trainings, job: Job) -> float:
    """The mean validation score of a trial's reruns, in points. A failure scores 0."""
    reruns = (trainings.get(replace(job.trial, seed=n), job.cell.graph) for n in range(SEEDS))
    return 100 * fmean(each.outcome.metrics.get("val_score", 0) for each in reruns)


def merit(trained: Trained) -> tuple[float, float]:
    metrics = trained[1].outcome.metrics
    return metrics.get("val_score", 0), -metrics.get("val_loss", math.inf)


def within(seconds: float, trials: Iterator[Trained]) -> Iterator[Trained]:
    """The next trials, as many as come nearest to taking this long."""
    for job, training in trials:
        yield job, training
        seconds -= training.seconds
        if seconds < training.seconds / 2:
            return


def scores(trainings: Trainings, cell: str, budget: int) -> tuple[float, float]:
    """Of a guided search's winner, and of random searches' in the same time each."""
    study = study_of(cell, "guided", budget)
    guided = list(trials_of(trainings, study))
    seconds = sum(training.seconds for _, training in guided)
    draws = trials_of(trainings, study_of(cell, "random", 10 * max(BUDGETS)))
    winners = (max(within(seconds, draws), key=merit) for _ in range(max(BUDGETS) // budget))
    random = fmean(confirmed(trainings, job) for job, _ in winners)
    return confirmed(trainings, guided[int(study.winner)][0]), random


def with_interval(values: np.ndarray) -> str:
    low, high = ttest_1samp(values, 0).confidence_interval()
    return f"{values.mean():+.2f} [{low:+.2f}, {high:+.2f}]"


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


def start(description: str) -> tuple[Trainings, tuple[str, ...]]:
    """The trainings and the cells that the command line asks for."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("trainings", type=Path, help="a file that keeps them between runs")
    parser.add_argument("--cells", type=int, help="only the first so many")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    return Trainings(arguments.trainings), CELLS[: arguments.cells]


def main() -> None:
    trainings, cells = start(__doc__)
    columns = (f"{search}, {budget}" for budget in BUDGETS for search in ("Guided", "Random"))
    print_header("Validation score of the winner's reruns", *columns)
    rows, held_out = [], []
    for cell in cells:
        rows.append([score for budget in BUDGETS for score in scores(trainings, cell, budget)])
        print_row([cell, *rows[-1]])
        study = study_of(cell, "random", max(BUDGETS))
        trials = [training for _, training in trials_of(trainings, study)]
        held_out.append(held_out_scores(trials, 16, study.cell.graph.split.val.size))
    table = np.array(rows)
    print_row(["Mean", *table.mean(0)])

    print_header("Trials", "Guided − random [95% CI over cells]")
    for budget, gaps in zip(BUDGETS, (table[:, ::2] - table[:, 1::2]).T, strict=True):
        print_row([str(budget), with_interval(gaps)])
    print_header("Score on the held-out half, if the winner is chosen by", *RULES)
    print_row(["16 random trials", *(f"{score:.2f}" for score in np.mean(held_out, 0))])


if __name__ == "__main__":
    main()
