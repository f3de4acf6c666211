"""Trials on a Dask cluster, whose workers may come and go and share no files with the driver."""

import logging
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client

from dropedge_lab import __version__
from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.execution.cluster_node import open_sweep, run_trial
from dropedge_lab.lab.execution.pool import MOST_LOSSES
from dropedge_lab.lab.execution.startup import DeviceError
from dropedge_lab.lab.execution.trial import Outcome, Task, Trial
from dropedge_lab.remarks import say

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass
class _Order:
    trial: Trial
    graph: Graph
    outcome: Future[Outcome] = field(default_factory=Future)
    losses: int = 0


@dataclass
class _Member:
    """A Dask worker, and the futures of what it has been sent."""

    address: str
    cores: int
    size: int = 0
    refusal: str = ""
    gone: bool = False
    token: Any = None
    graphs: dict[str, Any] = field(default_factory=dict)
    sending: threading.Lock = field(default_factory=threading.Lock)

    @property
    def sweep(self) -> bytes:
        """The key of its token; as text, Dask would replace it by the token itself."""
        return self.token.key.encode()


class ClusterWorkers:
    """Runs trials on Dask. Each is pinned to a worker, so a graph is sent to each at most once."""

    def __init__(self, task: Task, options: Options) -> None:
        self._task, self._options = task, options
        # We say what went wrong. Dask gives its client's logger a level apart from the parent's.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(
                options.cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise DropEdgeLabError(
                f"No Dask scheduler answers at {options.cluster}: {str(error).rstrip('.')}."
            ) from None
        self._members: dict[str, _Member] = {}
        self._orders: SimpleQueue[_Order] = SimpleQueue()
        self._failure: DropEdgeLabError | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def size(self) -> int:
        if self._failure:
            raise self._failure
        offered = sum(member.size for member in list(self._members.values()))
        return max(min(offered, self._options.workers or offered), 1)

    def submit(self, trial: Trial, graph: Graph) -> Future[Outcome]:
        order = _Order(trial, graph)
        self._orders.put(order)
        return order.outcome

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):
            self._client.close(timeout=2)

    def _watch(self) -> None:
        """Take on workers as they join, and let go of those that have left."""
        waiting = False
        while not self._closed.is_set():
            try:
                present = self._client.nthreads(callback_timeout=6 * _SECONDS_TO_CONNECT)
            except Exception:  # Dask has many errors for a closed connection.
                self._failure = DropEdgeLabError(
                    f"The scheduler at {self._options.cluster} has gone. Finished trials are "
                    "kept; run the same command to go on."
                )
                return
            for address, member in list(self._members.items()):
                if member.gone or address not in present:
                    member.gone = True
                    del self._members[address]
            for address in present.keys() - self._members.keys():
                self._members[address] = member = _Member(address, present[address])
                threading.Thread(target=self._open, args=[member], daemon=True).start()
            refusals = [member.refusal for member in self._members.values()]
            if refusals and all(refusals):
                self._failure = InputError(f"No worker of the cluster can train. {refusals[0]}")
            if not present and not waiting:
                say("The cluster has no workers; waiting for some.")
            waiting = not present
            self._closed.wait(_SECONDS_BETWEEN_LOOKS)

    def _open(self, member: _Member) -> None:
        device, threads = self._options.device, self._options.threads or 1
        try:
            member.token = self._send(member, "open")
            setup = (device, threads, member.cores, __version__, self._options.trial_minutes)
            member.size = self._call(member, open_sweep, member.sweep, self._task, *setup)
        except (InputError, ImportError) as error:
            self._leave_out(member, error)
        except Exception as error:
            self._lose(member, error)
        for _ in range(member.size):
            threading.Thread(target=self._feed, args=[member], daemon=True).start()

    def _feed(self, member: _Member) -> None:
        while not (member.gone or member.refusal or self._closed.is_set()):
            try:
                order = self._orders.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except Empty:
                continue
            if member.gone:
                self._orders.put(order)
                return
            try:
                order.outcome.set_result(self._run(member, order))
            except DeviceError as error:
                self._orders.put(order)
                self._leave_out(member, error)
            except Exception as error:
                self._lose(member, error)
                order.losses += 1
                if order.losses < MOST_LOSSES:
                    self._orders.put(order)
                else:
                    reason = f"The cluster lost {MOST_LOSSES} workers as they ran this trial."
                    order.outcome.set_result(Outcome(reason=reason, transient=True))

    def _run(self, member: _Member, order: _Order) -> Outcome:
        key = order.graph.fingerprint
        with member.sending:
            if key not in member.graphs:
                member.graphs[key] = self._send(member, order.graph)
        return self._call(member, run_trial, member.sweep, order.trial, member.graphs[key])

    def _send(self, member: _Member, value: object) -> Any:
        return self._client.scatter([value], [member.address], direct=False, hash=False)[0]

    def _call(self, member: _Member, function: Any, *arguments: Any) -> Any:
        key = f"{function.__name__}-{uuid.uuid4().hex}"
        future = self._client.submit(function, *arguments, key=key, workers=[member.address])
        ended = threading.Event()
        future.add_done_callback(lambda _: ended.set())
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            if member.gone or self._closed.is_set():
                raise ConnectionError
        return future.result()

    def _leave_out(self, member: _Member, error: Exception) -> None:
        with member.sending:
            if not member.refusal:
                say(f"Leaving out the worker {member.address}: {error}")
            member.refusal, member.size = str(error), 0

    def _lose(self, member: _Member, error: Exception) -> None:
        """Give a worker up as lost. If it is in fact still there, it is taken on afresh."""
        member.gone = True
        if not self._closed.is_set():
            say(f"Lost the worker {member.address} ({type(error).__name__}); others take its work.")
