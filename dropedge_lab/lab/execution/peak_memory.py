"""The most memory that a training held, beyond the libraries and the graph."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")
_PROCESS = Path("/proc/self")
_RESET_PEAK = "5"


def with_peak_bytes(work: Callable[[], _Result], device: str) -> tuple[_Result, int | None]:
    """What `work` returns, which should be small, and its peak; on a CPU, only Linux can tell."""
    import torch

    from dropedge_lab.ops.device import return_freed_memory

    if device.startswith("cuda"):
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        return work(), torch.cuda.max_memory_allocated(device) - before
    return_freed_memory()
    try:
        (_PROCESS / "clear_refs").write_text(_RESET_PEAK)
    except OSError:
        return work(), None
    gc.freeze()  # So that the collection below need not visit the libraries' objects.
    try:
        result = work()
        gc.collect()
    finally:
        gc.unfreeze()
    # What stays is measured last, since a process's first training loads libraries.
    return_freed_memory()
    lines = (line.split() for line in (_PROCESS / "status").read_text().splitlines())
    kib = {words[0]: int(words[1]) for words in lines if words[-1] == "kB"}
    return result, 1024 * (kib["VmHWM:"] - kib["VmRSS:"])
