"""How long a sweep will take: from its earlier trainings, or from short ones that are timed now."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, median
from typing import Any, NamedTuple

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.execution.trial import Trial, failure, train
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.search import spread_points
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.remarks import say
from dropedge_lab.resources import usable_cores

_SECONDS_OF_TIMING = 15
# Each cell is timed so many times, on points from all over its space.
_POINTS = 4
# A timed training is stopped once it has had both.
_LEAST_EPOCHS, _LEAST_SECONDS = 4, 0.1
# Deep enough for the hidden layers to outweigh the first and the last.
_TYPICAL_DEPTH = 8
# Outside what a training records as its time: checking the model, and the ledger and MLflow.
SETTING_UP, _RECORDING = 0.05, 0.05
# Outside the trainings: a worker's imports; and MLflow's, with the reports.
_WORKER_START, _PUBLISHING = 3, 6
# Two workers on two cores are 1.7 times as fast as one.
_CROWDING = 1.2
# The share of its time that a search trial takes on average, where it may be pruned.
_PRUNED_SHARE = 0.7
# An epoch's time on one core, by the multiplications of its forward pass.
_MULTIPLICATIONS_A_SECOND = 6e9
_NODES_IN_CACHE, _BEYOND_CACHE = 100_000, 2


class _Timing(NamedTuple):
    """The seconds of a training before and after its epochs, and of one epoch."""

    fixed: float
    epoch: float


def measured_seconds(studies: Sequence[Study]) -> dict[Study, float]:
    """The mean time of a whole training, in each study that has had one or whose repeats have."""
    of_search: dict[str, list[float]] = defaultdict(list)
    for study in studies:
        of_search[study.definition.key] += study.seconds
    means = {search: fmean(seconds) for search, seconds in of_search.items() if seconds}
    return {
        study: means[study.definition.key] for study in studies if study.definition.key in means
    }


def guessed_epoch_seconds(cell: Cell) -> float:
    """Good to a factor of a few: enough to tell whether a network can be trained at all."""
    if not cell.trial().is_network:
        return 0
    slowing = _BEYOND_CACHE if cell.graph.num_nodes > _NODES_IN_CACHE else 1
    return slowing * cell.epoch_cost / _MULTIPLICATIONS_A_SECOND


def training_seconds(studies: Sequence[Study], slot: Slot) -> dict[Study, float]:
    """The mean time of the trainings that each study has left; none if it cannot tell."""
    busy = [study for study in studies if study.trials_left + study.reruns_left]
    measured = measured_seconds(studies)
    untimed = {id(study.cell): study.cell for study in busy if study not in measured}
    timed = _time_some(list(untimed.values()), slot)
    seconds = {}
    for study in busy:
        trials, reruns = study.trials_left, study.reruns_left
        if study in measured:
            fixed, epochs, share = SETTING_UP, measured[study], study.trial_share
        elif timed:
            fixed, epoch = _scaled(study.cell, timed)
            epochs = epoch * _expected_epochs(study.cell)
            share = _PRUNED_SHARE if study.cell.config.prune else 1
        else:
            continue
        seconds[study] = _RECORDING + fixed + epochs * (trials * share + reruns) / (trials + reruns)
    return seconds


def sweep_seconds(each: Mapping[Study, float], slots: Sequence[Slot], *, local: bool) -> float:
    """From its workers' start to its reports, by the `training_seconds` of its studies.

    local: the workers share this machine's cores.
    """
    if not each:
        return 0
    counts = {study: study.trials_left + study.reruns_left for study in each}
    workers, slowing = min(len(slots), sum(counts.values())), 1.0
    if local and workers > 1 and slots[0].device == "cpu":
        slowing = _CROWDING * max(workers / usable_cores(), 1)
    work = sum(counts[study] * each[study] for study in each)
    # A study's reruns wait for its search.
    stages = (each[s] * (bool(s.trials_left) + bool(s.reruns_left)) for s in each)
    return slowing * (_WORKER_START + max(work / workers, *stages)) + _PUBLISHING


def _expected_epochs(cell: Cell) -> float:
    """With patience, the geometric mean of an early end and the last epoch."""
    fixed, epochs = cell.config.train, []
    for point in spread_points(cell.space, _POINTS):
        most = point.get("train.epochs", fixed.epochs)
        patience = point.get("train.patience", fixed.patience)
        epochs.append(math.sqrt(min(2 * patience, most) * most) if patience else most)
    return fmean(epochs)


def _time_some(cells: list[Cell], slot: Slot) -> list[tuple[Cell, _Timing]]:
    """One cell of each model on each graph, then as many others as there is time for."""
    cells.sort(key=lambda cell: abs(cell.config.depth - _TYPICAL_DEPTH))
    typical = {(id(cell.graph), cell.names["model"]): id(cell) for cell in reversed(cells)}
    firsts = {*typical.values()}
    timed: list[tuple[Cell, _Timing]] = []
    spent = 0.0
    for cell in sorted(cells, key=lambda cell: (id(cell) not in firsts, cell.epoch_cost)):
        if not timed or spent + _cost_of_timing(_scaled(cell, timed)) < _SECONDS_OF_TIMING:
            try:
                timed.append((cell, _timing(cell, slot)))
                # Not by the clock, or compiling a kernel would use the time up.
                spent += _cost_of_timing(timed[-1][1])
            except Exception as error:
                say(f"{cell.names['model']}-{cell.config.depth} fails: {failure(error).reason}")
    return timed


def _cost_of_timing(timing: _Timing) -> float:
    return _POINTS * (timing.fixed + max(_LEAST_EPOCHS * timing.epoch, _LEAST_SECONDS))


def _scaled(cell: Cell, timed: list[tuple[Cell, _Timing]]) -> _Timing:
    """From the timed cell that is most like this one."""

    def distance(other: Cell) -> tuple[bool, bool, int, bool, bool]:
        return (
            other.names["model"] != cell.names["model"],
            other.graph is not cell.graph,
            abs(other.config.depth - cell.config.depth),
            other.method != cell.method,
            other is not cell,
        )

    other, timing = min(timed, key=lambda pair: distance(pair[0]))
    return timing._replace(epoch=timing.epoch * cell.epoch_cost / other.epoch_cost)


def _timing(cell: Cell, slot: Slot) -> _Timing:
    """The least fixed time, since a first training loads kernels and transforms the graph."""
    timings = []
    for point in spread_points(cell.space, _POINTS if cell.space else 2):
        timings.append(_time_training(cell, point, slot))
        if _LEAST_EPOCHS * sum(each.epoch for each in timings) > _SECONDS_OF_TIMING / 2:
            break
    return _Timing(min(each.fixed for each in timings), fmean(each.epoch for each in timings))


def _time_training(cell: Cell, point: Mapping[str, Any], slot: Slot) -> _Timing:
    import torch

    trial, ends = _for_timing(cell.trial(point)), list[float]()

    def is_enough(_: object) -> bool:
        ends.append(time.perf_counter())
        return len(ends) >= _LEAST_EPOCHS and ends[-1] - ends[0] > _LEAST_SECONDS

    torch.set_num_threads(slot.threads_for(trial, cell.graph))
    began = time.perf_counter()
    with redirect_stdout(sys.stderr):
        train(trial, cell.graph, slot.device, is_enough)
    gaps = [later - earlier for earlier, later in pairwise(ends)]
    epoch = median(gaps or [0])
    return _Timing(max(time.perf_counter() - began - sum(gaps) - epoch, 0), epoch)


def _for_timing(trial: Trial) -> Trial:
    """Without the methods that build another graph, which can take minutes."""
    built = zip(trial.arm.methods, trial.build_methods(), strict=True)
    quick = tuple(part for part, method in built if not method.replaces_graph())
    settings = replace(trial.train, epochs=max(trial.train.epochs, _LEAST_EPOCHS), patience=None)
    return replace(trial, train=settings, score_test=False, arm=replace(trial.arm, methods=quick))
