"""Where trials run: warm processes on this machine, behind an interface that a cluster can fill."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import LifoQueue
from typing import TYPE_CHECKING, Protocol

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.execution.trial import Outcome, Task, Trial

if TYPE_CHECKING:
    from dropedge_lab.graph import Graph

# Ctrl-C is the driver's to handle, from a worker's first moment.
_BOOT = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from dropedge_lab.lab.execution.worker_process import serve; serve()"
)


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many trials run at once. It may change, and raises if none ever will again."""

    def submit(self, trial: Trial, graph: "Graph") -> Future[Outcome]:
        """Queue a trial. The loss of its worker is an outcome too, not an exception."""

    def close(self) -> None:
        """Stop at once, dropping whatever is queued or running."""


class LocalWorkers:
    """A process for each slot, started when first needed and replaced if it dies.

    They import what this process can, and from `folders`.
    """

    def __init__(self, task: Task, slots: Sequence[Slot], *folders: str) -> None:
        self.size = len(slots)
        self._workers = [_Worker(task, slot, [*sys.path, *folders]) for slot in slots]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._feeders = ThreadPoolExecutor(self.size)

    def submit(self, trial: Trial, graph: "Graph") -> Future[Outcome]:
        return self._feeders.submit(self._run, trial, graph)

    def close(self) -> None:
        self._feeders.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._feeders.shutdown()
        for worker in self._workers:
            worker.close()

    def _run(self, trial: Trial, graph: "Graph") -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(trial, graph)
        finally:
            self._idle.put(worker)


class _Worker:
    """Not `multiprocessing`: a Dask worker may have no such children, and a GPU and a thread count
    are best chosen in the environment, before anything is imported."""

    def __init__(self, task: Task, slot: Slot, path: list[str]) -> None:
        self._task, self._slot, self._path = task, slot, path
        self._process: subprocess.Popen[bytes] | None = None
        self._graphs: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, trial: Trial, graph: "Graph") -> Outcome:
        with self._lock:
            if self._closed:
                return Outcome(reason="The sweep was stopped.", transient=True)
            if self._process and self._process.poll() is not None:
                self._retire()
            process = self._process or self._start()
        assert process.stdin and process.stdout
        key = graph.fingerprint
        try:
            pickle.dump((trial, key, None if key in self._graphs else graph), process.stdin)
            process.stdin.flush()
            self._graphs.add(key)
            outcome: Outcome = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            outcome = Outcome(reason=_exit_reason(process.wait()), transient=True)
        # A new process gives back its memory, and an error on a GPU spoils every later call.
        if outcome.transient or (outcome.details and self._slot.device != "cpu"):
            with self._lock:
                self._retire()
        return outcome

    def kill(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        """Once no thread is in `run`."""
        self._retire()

    def _start(self) -> subprocess.Popen[bytes]:
        device, environment = self._slot.for_worker()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *self._path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )
        assert self._process.stdin
        pickle.dump((self._task, device, self._slot.threads), self._process.stdin)
        return self._process

    def _retire(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            with suppress(BrokenPipeError), self._process:  # Closes its pipes.
                pass
        self._process = None
        self._graphs.clear()


def _exit_reason(code: int) -> str:
    if code >= 0:
        return f"The worker exited with status {code}."
    name = signal.Signals(-code).name
    hint = "; if memory ran out, lower workers" if name == "SIGKILL" else ""
    return f"The worker was killed by {name}{hint}."
