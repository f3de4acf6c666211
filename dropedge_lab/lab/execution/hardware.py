"""How many trials run at once, on which devices, with how many threads each."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dropedge_lab.resources import usable_cores

if TYPE_CHECKING:
    from dropedge_lab.graph import Graph
    from dropedge_lab.lab.execution.trial import Trial

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_HIP_VISIBLE = "HIP_VISIBLE_DEVICES"
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# About a millisecond of a layer. With less, a thread waits for the others longer than it works.
_MULTIPLICATIONS_A_THREAD = 40_000_000
_USUAL_WIDTH = 128


@dataclass(frozen=True)
class Slot:
    """Room for one trial. `device` is as this process names it, such as `cuda:1`.

    by_size: whether `threads` is only a limit, which a small problem stays under.
    """

    device: str
    threads: int
    by_size: bool = False

    def threads_for(self, trial: "Trial", graph: "Graph") -> int:
        """How many threads this trial gets.

        It never depends on the machine's load, since the thread count changes how sums round.
        """
        if not self.by_size:
            return self.threads
        layer = int(multiplications(trial, graph, 1, graph.adjacency.nnz))
        return max(min(layer // _MULTIPLICATIONS_A_THREAD, self.threads), 1)

    def for_worker(self) -> tuple[str, dict[str, str]]:
        """The device and environment of its process, which sees no GPU but its own."""
        environment = dict.fromkeys(_THREAD_COUNTS, str(self.threads))
        kind, _, index = self.device.partition(":")
        if index:
            names = _gpu_lists()
            visible = next(filter(None, map(os.environ.get, names)), None)
            card = visible.split(",")[int(index)].strip() if visible else index
            environment |= dict.fromkeys(names, card)
        return kind, environment


def multiplications(trial: "Trial", graph: "Graph", layers: float, entries: int) -> float:
    """A guess at those of a forward pass, in which each layer sums over so many entries."""
    width = trial.model.arguments.get("hidden")
    width = width if isinstance(width, int) else _USUAL_WIDTH
    return float(width * (layers * (graph.num_nodes * width + entries) + graph.features.size))


def _gpu_lists() -> list[str]:
    """The variables that list the visible GPUs. PyTorch obeys the first that is set."""
    import torch

    return [_HIP_VISIBLE, _VISIBLE] if torch.version.hip else [_VISIBLE]


def slots(device: str, workers: int | None, threads: int | None) -> list[Slot]:
    """A slot for each core or visible GPU, unless `workers` or `threads` say otherwise."""
    import torch

    from dropedge_lab.ops.device import resolve_device

    resolved, cores = resolve_device(device), usable_cores()
    devices = [str(resolved)]
    if resolved.type == "cuda" and ":" not in device:
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    fitting = max(cores // (threads or 1), 1)
    workers = workers or (len(devices) if resolved.type == "cuda" else fitting)
    asked, share = _omp_threads(), max(cores // workers, 1)
    count, by_size = threads or min(asked or share, share), not (threads or asked)
    return [Slot(devices[index % len(devices)], count, by_size) for index in range(workers)]


def _omp_threads() -> int:
    """OMP_NUM_THREADS, or 0 if it is no count. In a list, the first is for the outermost loops."""
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(first) if first.isdecimal() else 0
