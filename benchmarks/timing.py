"""What the benchmarks share: our epoch, interleaved timing, and the table that they print."""

import copy
import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping

import torch

import dropedge_lab as lab
from dropedge_lab.methods import attach
from dropedge_lab.ops.device import hardware_name
from dropedge_lab.training.trainer import Trainer

DROP_RATE = 0.5
Step = Callable[[], object]


def our_epoch(
    graph: lab.Graph,
    model: lab.Backbone,
    drop_rate: float,
    device: torch.device,
    lr: float = 0.01,
    gain: float = 1,
) -> Step:
    """A function that runs one epoch as `fit` does. `gain` scales the first weights."""
    model = copy.deepcopy(model)
    model.build(graph.num_features, graph.num_classes)
    for weight in model.parameters():
        weight.data *= gain
    attach(model, lab.DropEdge(drop_rate=drop_rate))
    trainer = Trainer(graph, model, "aug_norm", lab.TrainSettings(lr=lr), 0, device)
    return lambda: trainer.epoch().tolist()


def seconds(step: Step) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def medians(steps: Mapping[str, Step], budget: float, at_least: int = 3) -> dict[str, float]:
    """Median milliseconds of each step. They take turns, so that noise falls on all alike.

    A turn is several calls of a short step, since a real run has the caches to itself.
    """
    for step in steps.values():
        step()
    times: dict[str, list[float]] = {name: [] for name in steps}
    deadline, turns = time.perf_counter() + budget, 0
    while turns < at_least or time.perf_counter() < deadline:
        turns += 1
        for name, step in steps.items():
            turn_ends = time.perf_counter() + 0.15
            times[name].append(seconds(step))
            while time.perf_counter() < turn_ends:
                times[name].append(seconds(step))
    return {name: 1000 * statistics.median(values) for name, values in times.items()}


def print_hardware(device: torch.device) -> None:
    print(f"{hardware_name(device)}, {os.cpu_count()} CPUs, torch {torch.__version__}")


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def print_row(cells: Iterable[object]) -> None:
    """One line of a Markdown table."""
    texts = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
