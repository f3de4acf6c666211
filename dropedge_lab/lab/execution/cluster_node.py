"""What runs inside a Dask worker: for each sweep, the same warm processes as on one machine.

Trials never run in Dask's own threads. `fit` seeds PyTorch's process-wide generator, a module
once imported would outlive its author's edits, and a thread cannot be stopped mid-trial.
"""

import threading
import time
from contextlib import closing

from distributed import Worker, get_worker

from dropedge_lab import __version__
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.execution.hardware import slots
from dropedge_lab.lab.execution.pool import LocalWorkers
from dropedge_lab.lab.execution.trial import Outcome, Task, Trial

_sweeps: dict[bytes, LocalWorkers] = {}


def open_sweep(
    name: bytes,
    task: Task,
    device: str,
    threads: int,
    cores: int,
    version: str,
    minutes: float | None,
) -> int:
    """Get ready for a sweep, and say how many trials can run here at once.

    `name` is the key of a scattered token. Dask forgets that when the driver goes,
    however it goes, and then the sweep's processes end.
    """
    if version != __version__:
        raise InputError(f"It has dropedge-lab {__version__}; install {version} there.")
    room = slots(device, max(cores // threads, 1), threads)
    _sweeps[name] = LocalWorkers(task, room, minutes=minutes)
    threading.Thread(target=_close_later, args=(name, get_worker()), daemon=True).start()
    return len(room)


def run_trial(name: bytes, trial: Trial, graph: Graph) -> Outcome:
    return _sweeps[name].submit(trial, graph).result()


def _close_later(name: bytes, worker: Worker) -> None:
    with closing(_sweeps[name]):
        while name.decode() in worker.data:
            time.sleep(0.5)
        del _sweeps[name]
