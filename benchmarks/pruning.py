"""What `prune=true` saves and loses, in three cells of the `backbones` sweep on Cora.

    python -m benchmarks.pruning curves.jsonl

Each trial is trained once, in full, and kept in that file. Pruning only cuts a training short, so
replaying the curves through the pruner gives what a pruned search on one worker would do. Where
it picks another winner, both winners are rerun over seeds.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from benchmarks.trainings import Trainings
from dropedge_lab import Epoch
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.pruning import PruningCallback, checkpoints, progress
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.sweeper import plan

CELLS = (("gcn_b", 4, 32), ("appnp", 8, 32), ("gcn_b", 16, 32))
EPOCHS, SEEDS, ORDERS = 400, 5, 100
ENDS = checkpoints(EPOCHS)


def curve_of(trainings, trial, graph):
    curves = trainings.get(trial, graph).outcome.curves
    names = "val_score", "val_loss", "train_loss"
    return list(zip(*(curves.get(name, []) for name in names), strict=True))


def jobs_of(model, depth, trials):
    with TemporaryDirectory() as store:
        cell = ["dataset=cora", f"model={model}", f"depth={depth}", f"train.epochs={EPOCHS}"]
        arguments = [*cell, f"trials={trials}", f"store={store}"]
        (study,) = plan(Composer.create(), attempt, "backbones", arguments).studies
    return [study.next_job() for _ in range(trials)]


def pruned(curves, order, chance):
    """Each trial's curve, as far as it gets when they run in this order."""
    earlier, cut = [], {}
    for number in order:
        curve, pruner = curves[number], PruningCallback(earlier, EPOCHS, ENDS, chance)
        epochs = (Epoch(0, training, loss, score, score) for score, loss, training in curve)
        end = next((done for done, epoch in enumerate(epochs, 1) if pruner(epoch)), len(curve))
        cut[number] = curve[:end]
        earlier.append(progress([score for score, *_ in curve[:end]], ENDS, pruned=pruner.pruned))
    return cut


def kept(curve):
    """Ranks epochs as `fit` does, and trials as a study does."""
    return max(((score, -loss) for score, loss, _ in curve), default=(0, 0))


def winner(curves):
    return max(sorted(curves), key=lambda number: kept(curves[number]))


def share(cut, curves):
    return sum(map(len, cut.values())) / sum(map(len, curves.values()))


def measure(trainings, model, depth, trials):
    jobs = jobs_of(model, depth, trials)
    graph = jobs[0].cell.graph
    curves = {job.number: curve_of(trainings, job.trial, graph) for job in jobs}
    chance = graph.task.trivial_score("accuracy", graph.labels[graph.split.val])
    best, cut = winner(curves), pruned(curves, range(trials), chance)

    def confirmed(number):
        reruns = (replace(jobs[number].trial, seed=seed) for seed in range(SEEDS))
        return fmean(kept(curve_of(trainings, rerun, graph))[0] for rerun in reruns)

    verdict = "the same winner"
    if winner(cut) != best:
        verdict = f"winner confirmed at {confirmed(winner(cut)):.2%}, against {confirmed(best):.2%}"
    print(f"{model}-{depth}, {trials} trials: {share(cut, curves):.1%} of the epochs, {verdict}")

    orders = (random.Random(seed).sample(range(trials), trials) for seed in range(ORDERS))
    cuts = [pruned(curves, order, chance) for order in orders]
    losses = [kept(curves[best])[0] - kept(cut[winner(cut)])[0] for cut in cuts]
    print(
        f"  in {ORDERS} other orders: {fmean(share(cut, curves) for cut in cuts):.1%} of the "
        f"epochs, the same winner in {sum(winner(cut) == best for cut in cuts)}, and a search "
        f"score {100 * fmean(losses):.2f} points lower on average, {100 * max(losses):.1f} at most"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("curves", type=Path, help="a file that keeps the trainings between runs")
    trainings = Trainings(parser.parse_args().curves)
    torch.set_num_threads(1)
    for cell in CELLS:
        measure(trainings, *cell)


if __name__ == "__main__":
    main()
