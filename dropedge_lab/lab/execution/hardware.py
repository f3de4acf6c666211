"""How many trials run at once, on which devices, with how many threads each."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_VISIBLE = "CUDA_VISIBLE_DEVICES"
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
            visible = os.environ.get(_VISIBLE)
            environment[_VISIBLE] = visible.split(",")[int(index)].strip() if visible else index
        return kind, environment


def usable_cores() -> int:
    """The cores that a batch scheduler or a container lets this process use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.exists() else ("max", "")
    limit = math.inf if quota == "max" else math.ceil(int(quota) / int(period))
    return int(min(cores or 1, limit))


def slots(device: str, workers: int | None, threads: int | None) -> list[Slot]:
    """One for each core or visible GPU, unless `workers` or `threads` say otherwise."""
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
