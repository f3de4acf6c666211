"""How many trials run at once, on which devices, with how many threads each."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from dropedge_lab.lab.schema import Options

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class Slot:
    device: str
    threads: int


def usable_cores() -> int:
    """The cores that a batch scheduler or a container lets this process use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.exists() else ("max", "")
    limit = math.inf if quota == "max" else math.ceil(int(quota) / int(period))
    return int(min(cores or 1, limit))


def slots(options: Options) -> list[Slot]:
    """One for each core or GPU, unless `workers` or `threads` say otherwise."""
    import torch

    from dropedge_lab.ops.device import resolve_device

    device, cores = resolve_device(options.device), usable_cores()
    devices = [str(device)]
    if device.type == "cuda" and ":" not in options.device:
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    fitting = max(cores // (options.threads or 1), 1)
    workers = options.workers or (len(devices) if device.type == "cuda" else fitting)
    threads = options.threads or max(cores // workers, 1)
    return [Slot(devices[index % len(devices)], threads) for index in range(workers)]
