"""How many trials run at once, on which devices, with how many threads each."""

import os
from dataclasses import dataclass

from dropedge_lab.resources import usable_cores

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_HIP_VISIBLE = "HIP_VISIBLE_DEVICES"
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Slot:
    """Room for one trial. `device` is as this process names it, such as `cuda:1`."""

    device: str
    threads: int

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
    threads = threads or max(cores // workers, 1)
    return [Slot(devices[index % len(devices)], threads) for index in range(workers)]
