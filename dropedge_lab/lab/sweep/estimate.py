"""How long a sweep will take: from its earlier trainings, or from a few epochs timed now."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.execution.trial import failure, train
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.remarks import say

_SECONDS_OF_TIMING = 15
_EPOCHS_TIMED = 4
# Deep enough for the hidden layers to outweigh the first and the last.
_TYPICAL_DEPTH = 8
# An epoch's time on one core, by the multiplications of its forward pass.
_MULTIPLICATIONS_A_SECOND, _USUAL_WIDTH = 6e9, 64
_NODES_IN_CACHE, _BEYOND_CACHE = 100_000, 2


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
    trial, graph = cell.trial(), cell.graph
    if not trial.is_network:
        return 0
    width = trial.model.arguments.get("hidden")
    width = width if isinstance(width, int) else _USUAL_WIDTH
    entries = graph.adjacency.nnz * (2 if graph.directed else 1)
    products = trial.depth * (graph.num_nodes * width + entries) + graph.features.size
    slowing = _BEYOND_CACHE if graph.num_nodes > _NODES_IN_CACHE else 1
    return float(slowing * width * products / _MULTIPLICATIONS_A_SECOND)


def training_seconds(studies: Sequence[Study], slot: Slot) -> dict[Study, float]:
    """The time of one whole training in each study that has work left; none if it cannot tell."""
    busy = [study for study in studies if study.trials_left + study.reruns_left]
    measured = measured_seconds(studies)
    untimed = {id(study.cell): study.cell for study in busy if study not in measured}
    timed = _time_some(list(untimed.values()), slot)
    seconds = {}
    for study in busy:
        if study in measured:
            seconds[study] = measured[study]
        elif timed:
            seconds[study] = _scaled(study.cell, timed) * study.cell.config.train.epochs
    return seconds


def _time_some(cells: list[Cell], slot: Slot) -> list[tuple[Cell, float]]:
    """One cell of each model on each graph, then as many others as there is time for."""
    cells.sort(key=lambda cell: abs(cell.config.depth - _TYPICAL_DEPTH))
    typical = {(id(cell.graph), cell.names["model"]): id(cell) for cell in reversed(cells)}
    firsts = {*typical.values()}
    timed: list[tuple[Cell, float]] = []
    deadline = math.inf
    for cell in sorted(cells, key=lambda cell: (id(cell) not in firsts, cell.epoch_cost)):
        cost = 2 * _EPOCHS_TIMED * _scaled(cell, timed) if timed else 0
        if time.monotonic() + cost < deadline:
            try:
                timed.append((cell, _epoch_seconds(cell, slot)))
            except Exception as error:
                say(f"{cell.names['model']}-{cell.config.depth} fails: {failure(error).reason}")
        # The clock starts after the first cell, which may have compiled the kernels.
        deadline = min(deadline, time.monotonic() + _SECONDS_OF_TIMING)
    return timed


def _scaled(cell: Cell, timed: list[tuple[Cell, float]]) -> float:
    """The time of an epoch, from the timed cell that is most like this one."""

    def distance(other: Cell) -> tuple[bool, bool, int, bool]:
        return (
            other.names["model"] != cell.names["model"],
            other.graph is not cell.graph,
            abs(other.config.depth - cell.config.depth),
            other is not cell,
        )

    other, seconds = min(timed, key=lambda pair: distance(pair[0]))
    return seconds * cell.epoch_cost / other.epoch_cost


def _epoch_seconds(cell: Cell, slot: Slot) -> float:
    """The mean over two corners of the space: every first value, and every last."""
    import torch

    seconds = []
    ends: list[float] = []
    for corner in (0, -1) if cell.space else (0,):
        trial = cell.trial({key: dimension.values[corner] for key, dimension in cell.space.items()})
        brief = replace(trial.train, epochs=_EPOCHS_TIMED, patience=None)
        trial = replace(trial, train=brief, score_test=False)
        # Building a graph can take minutes.
        built = zip(trial.arm.methods, trial.build_methods(), strict=True)
        quick = tuple(part for part, method in built if not method.replaces_graph())
        trial = replace(trial, arm=replace(trial.arm, methods=quick))
        torch.set_num_threads(slot.threads_for(trial, cell.graph))
        ends.clear()
        with redirect_stdout(sys.stderr):
            train(trial, cell.graph, slot.device, lambda _: ends.append(time.perf_counter()))
        seconds.append(min((later - earlier for earlier, later in pairwise(ends)), default=0))
    return fmean(seconds)
