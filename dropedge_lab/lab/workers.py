"""Where trials run: warm processes on this machine, behind an interface that a cluster can fill."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import LifoQueue
from typing import TYPE_CHECKING, Protocol

from dropedge_lab.lab.hardware import Slot
from dropedge_lab.lab.trial import Outcome, Task, Trial

if TYPE_CHECKING:
    from dropedge_lab.graph import Graph


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many trials run at once."""

    def submit(self, trial: Trial, graph: "Graph") -> Future[Outcome]:
        """Queue a trial. The loss of its worker is an outcome too, not an exception."""

    def close(self) -> None:
        """Stop at once, dropping whatever is queued or running."""


class LocalWorkers:
    """A process for each slot, started when first needed and replaced if it dies."""

    def __init__(self, task: Task, slots: Sequence[Slot]) -> None:
        self.size = len(slots)
        self._workers = [_Worker(task, slot) for slot in slots]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._feeders = ThreadPoolExecutor(self.size)

    def submit(self, trial: Trial, graph: "Graph") -> Future[Outcome]:
        return self._feeders.submit(self._run, trial, graph)

    def close(self) -> None:
        self._feeders.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._feeders.shutdown()

    def _run(self, trial: Trial, graph: "Graph") -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(trial, graph)
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self, task: Task, slot: Slot) -> None:
        self._task, self._slot = task, slot
        self._process: BaseProcess | None = None
        self._graphs: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, trial: Trial, graph: "Graph") -> Outcome:
        with self._lock:
            if self._closed:
                return Outcome(reason="The sweep was stopped.", transient=True)
            process = self._process if self._process and self._process.is_alive() else self._start()
        key = graph.fingerprint
        try:
            self._pipe.send((trial, key, None if key in self._graphs else graph))
            self._graphs.add(key)
            return self._pipe.recv()
        except (EOFError, OSError):
            process.join()
            return Outcome(reason=_obituary(process.exitcode or 0), transient=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
                self._process.join()

    def _start(self) -> BaseProcess:
        # Not fork: it would copy the driver's threads' locks, and CUDA does not survive it.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._task, self._slot))
        self._process.start()
        theirs.close()
        self._graphs.clear()
        return self._process


def _obituary(code: int) -> str:
    if code >= 0:
        return f"The worker exited with status {code}."
    name = signal.Signals(-code).name
    hint = "; if memory ran out, lower workers" if name == "SIGKILL" else ""
    return f"The worker was killed by {name}{hint}."


def _serve(pipe: Connection, task: Task, slot: Slot) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle.
    threading.Thread(target=_die_with_driver, daemon=True).start()
    os.dup2(2, 1)  # Standard output is for results, whatever a user's model prints.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(slot.threads)
    import torch

    torch.set_num_threads(slot.threads)
    graphs = {}
    try:
        while True:
            trial, key, graph = pipe.recv()
            if graph is not None:
                graphs[key] = graph
            pipe.send(task(trial, graphs[key], slot.device))
    except (EOFError, ConnectionError):
        return


def _die_with_driver() -> None:
    driver = multiprocessing.parent_process()
    assert driver is not None
    driver.join()
    os._exit(1)
