"""Where trials run: warm processes on this machine, behind an interface that a cluster can fill."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import LifoQueue
from typing import TYPE_CHECKING, Protocol

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.execution.signals import STOPS
from dropedge_lab.lab.execution.startup import DeviceError
from dropedge_lab.lab.execution.trial import Outcome, Task, Trial
from dropedge_lab.lab.execution.worker_process import BEGUN, PAUSED
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.graph import Graph

# Ctrl-C is the driver's to handle, from a worker's first moment.
_BOOT = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from dropedge_lab.lab.execution.worker_process import serve; serve()"
)
# By SIGKILL or SIGTERM.
_KILLED = (-9, -15)
# A trial fails once it has lost this many workers: it may be what exhausts their machines.
MOST_LOSSES = 3
_SECONDS_TO_HEAR_OF_A_STOP = 3


class _ProcessLostError(Exception):
    """A worker process ended in the middle of a trial, and not by our hand."""


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many trials run at once. It may change, and raises if none ever will again."""

    def submit(self, trial: Trial, graph: "Graph") -> Future[Outcome]:
        """Queue a trial. If its worker is lost it is run again, unseen by the search that asked.

        The last of MOST_LOSSES is an outcome, not an exception.
        The future raises DeviceError if no device is left that can start.
        """

    def close(self) -> None:
        """Stop at once, dropping whatever is queued or running."""


class LocalWorkers:
    """A process for each slot, started when first needed and replaced if it dies.

    They import what this process can. A trial that takes more than `minutes` is stopped.
    A slot whose GPU cannot start is left out, and the others take its trials.
    """

    def __init__(self, task: Task, slots: Sequence[Slot], minutes: float | None = None) -> None:
        self.size = len(slots)
        self._workers = [_Worker(task, slot, [*sys.path], minutes) for slot in slots]
        self._usable, self._lock = [*self._workers], threading.Lock()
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
        losses = 0
        while True:
            worker = self._idle.get()
            try:
                return worker.run(trial, graph)
            except _ProcessLostError as loss:
                if (losses := losses + 1) == MOST_LOSSES:
                    return Outcome(reason=str(loss), transient=True)
                say(f"{loss} Its trial starts again.")
            except DeviceError as error:
                if not self._leave_out(worker, error):
                    raise
            finally:
                if worker in self._usable:
                    self._idle.put(worker)

    def _leave_out(self, worker: "_Worker", error: DeviceError) -> bool:
        """Stop using a worker. The last one stays, to fail every waiting trial: return False."""
        with self._lock:
            if self.size == 1:
                return False
            self._usable.remove(worker)
            self.size -= 1
            if all(other.slot.device != worker.slot.device for other in self._usable):
                say(f"Leaving out {worker.slot.device}. {error}")
            return True


class _Worker:
    """One worker process, as the driver sees it.

    It does not use `multiprocessing`: a Dask worker may have no such children, and a GPU and a
    thread count are best chosen in the environment, before anything is imported.
    """

    def __init__(self, task: Task, slot: Slot, path: list[str], minutes: float | None) -> None:
        self._task, self.slot, self._path, self._minutes = task, slot, path, minutes
        self._fault: DeviceError | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._graphs: set[str] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def run(self, trial: Trial, graph: "Graph") -> Outcome:
        with self._lock:
            if self._closed.is_set():
                raise CancelledError
            if self._fault:
                raise self._fault
            if self._process and self._process.poll() is not None:
                self._retire()
            process = self._process or self._start()
        reply = self._exchange(process, trial, graph)
        if isinstance(reply, DeviceError):
            self._fault = reply
        # A new process gives back its memory, and an error on a GPU spoils every later call.
        on_gpu = self.slot.device != "cpu"
        if not isinstance(reply, Outcome) or reply.transient or (reply.details and on_gpu):
            with self._lock:
                self._retire()
        if not isinstance(reply, Outcome):
            raise reply
        return reply

    def kill(self) -> None:
        with self._lock:
            self._closed.set()
            if self._process:
                self._process.kill()

    def close(self) -> None:
        """End the process. No thread may be in `run`."""
        self._retire()

    def _exchange(
        self, process: subprocess.Popen[bytes], trial: Trial, graph: "Graph"
    ) -> Outcome | Exception:
        assert process.stdin and process.stdout
        key, begun, expired = graph.fingerprint, False, threading.Event()
        try:
            pickle.dump((trial, key, None if key in self._graphs else graph), process.stdin)
            process.stdin.flush()
            self._graphs.add(key)
            reply = pickle.load(process.stdout)
            begun, minutes = reply == BEGUN, self._minutes
            while reply == BEGUN:
                started = time.monotonic()
                with _time_limit(process, minutes, expired):
                    reply = pickle.load(process.stdout)
                if minutes is not None:
                    minutes -= (time.monotonic() - started) / 60
                if reply == PAUSED:
                    reply = pickle.load(process.stdout)
                if expired.is_set():  # It answered just in time, but has been killed.
                    process.wait()
            return reply
        except (EOFError, OSError, pickle.UnpicklingError):
            code = process.wait()
        # A batch system or a terminal signals every process, so the driver is about to stop too.
        if self._closed.wait(_SECONDS_TO_HEAR_OF_A_STOP if -code in STOPS else 0):
            return CancelledError()
        if expired.is_set():
            reason = f"It ran past trial_minutes={self._minutes:g}; raise that if it is only slow."
            return Outcome(reason=reason, transient=True)
        # A faulty driver can crash a process as it starts. A kill says nothing of the GPU.
        if not begun and self.slot.device != "cpu" and code not in _KILLED:
            return DeviceError.because(_exit_reason(code))
        return _ProcessLostError(_exit_reason(code))

    def _start(self) -> subprocess.Popen[bytes]:
        device, environment = self.slot.for_worker()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *self._path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )
        assert self._process.stdin
        pickle.dump((self._task, device, self.slot), self._process.stdin)
        return self._process

    def _retire(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            with suppress(BrokenPipeError), self._process:  # Closes its pipes.
                pass
        self._process = None
        self._graphs.clear()


@contextmanager
def _time_limit(
    process: subprocess.Popen[bytes], minutes: float | None, expired: threading.Event
) -> Iterator[None]:
    """Kill the process if the block outlasts `minutes`. Nothing milder stops a hang in C code."""
    if minutes is None:
        yield
        return

    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(min(60 * minutes, threading.TIMEOUT_MAX), expire)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _exit_reason(code: int) -> str:
    if code >= 0:
        return f"The worker exited with status {code}."
    name = signal.Signals(-code).name
    hint = "; if memory ran out, lower workers" if name == "SIGKILL" else ""
    return f"The worker was killed by {name}{hint}."
