"""Carries a command's entries to the ledger at once, and on to MLflow in the background.

No training waits for MLflow, and no failure of MLflow is raised from here.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from dropedge_lab.lab.storage import direct
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.readers import LedgerCopy
from dropedge_lab.lab.storage.reading import ledger_summaries, read_runs
from dropedge_lab.lab.storage.run_tags import RunSummary
from dropedge_lab.records import Experiment
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker

_SECONDS_BETWEEN_RETRIES = 30
_SECONDS_BETWEEN_WRITES = 2
_SECONDS_BETWEEN_NEWS = 5
_HELD = "Finished work is held in memory until the store can be written; Ctrl-C gives it up."
_KEPT = "Results are kept in the store, and the first command that reaches MLflow sends them."


class MlflowSync:
    """One command's writing to one experiment, and its reading back from it."""

    def __init__(self, destination: Destination, experiment: str) -> None:
        self._destination = destination
        self.store = destination.store
        self.address = Address(destination.target, experiment)
        self.curve = LedgerCopy(destination).curve
        self._tracker: Tracker | None = None
        self._mail, self._leaving = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        # Whether the last request failed. Each one may take a minute to, so few are made then.
        self.away = False

    def post(
        self,
        entry: Entry,
        study: str = "",
        summary: Any = None,
        files: Mapping[str, bytes] | None = None,
        *,
        replace: bool = False,
    ) -> Any:
        """Write an entry to the ledger, as `Store.add` does. From then on it survives a kill.

        While the store cannot be written, as on a full disk, it waits: to stop would lose work.
        """
        failing = False
        while True:
            try:
                kept = self.keep(entry, study, summary, files, replace=replace)
                break
            except StoreError as error:
                if not failing:
                    say(f"{error}\n{_HELD}")
                failing = True
                time.sleep(_SECONDS_BETWEEN_WRITES)
        if failing:
            say("The store can be written again.")
        return kept

    def keep(
        self,
        entry: Entry,
        study: str,
        summary: Any,
        files: Mapping[str, bytes] | None,
        *,
        replace: bool,
    ) -> Any:
        """Try once what `post` does."""
        for kind, content in (files or {}).items():
            self.store.add_file(kind, content)
        kept = self.store.add(self.address, entry, study, summary, replace=replace)
        self._mail.set()
        return kept

    def start(self, tell: Callable[[], None]) -> None:
        """Send in the background; every few seconds, `tell` how the sweep is doing too."""
        self._leaving.clear()
        self._thread = threading.Thread(target=self._work, args=[tell], daemon=True)
        self._thread.start()

    def leave(self, patience: float, last: Callable[[], object]) -> None:
        """After an interruption, send what is left and do `last`, as far as `patience` lasts."""

        def end() -> None:
            self._stop()
            if not self.away:
                self._deliver()
            if not self.away:
                with suppress(StoreError):
                    last()

        thread = threading.Thread(target=end, daemon=True)
        thread.start()
        thread.join(patience)

    def flush(self) -> None:
        """Send all that is left, in this thread."""
        self._stop()
        with self.tolerating():
            if self._tracker or not direct.deliver(self._destination):
                self.tracker.delivery.start_over()
                self.tracker.deliver()

    @property
    def tracker(self) -> "Tracker":
        """The connection to MLflow, opened at first use. Use it within `tolerating`."""
        from dropedge_lab.lab.storage.tracking import Tracker

        self._tracker = self._tracker or Tracker(self._destination)
        return self._tracker

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        """If MLflow fails, leave the block and say so, once."""
        try:
            yield
            self.away = False
        except StoreError as error:
            if not self.away:
                say(f"{error}\n{_KEPT}")
            self.away = True

    def runs(self) -> list[RunSummary] | None:
        """The experiment's runs in MLflow; None if they cannot be read."""
        if not self.away:
            with self.tolerating():
                experiment = self.tracker.find(self.address.experiment)
                return self.tracker.runs(experiment) if experiment else []
        return None

    def results(self, runs: list[RunSummary] | None) -> Experiment:
        """The records and plans of these runs, with those that only the ledger has."""
        keys = self.store.outbox.keys(self.address, only_unsent=runs is not None)
        unsent = ledger_summaries(self.store, self.address, keys)
        return read_runs([*(runs or []), *unsent], self.store, self.address)

    def _stop(self) -> None:
        self._leaving.set()
        self._mail.set()
        if self._thread:
            self._thread.join()

    def _deliver(self) -> None:
        with self.tolerating():
            self.tracker.deliver()

    def _work(self, tell: Callable[[], None]) -> None:
        due = 0.0
        while not self._leaving.is_set():
            self._mail.clear()
            self._deliver()
            if time.monotonic() >= due and not self._leaving.is_set():
                with suppress(StoreError):
                    tell()
                due = time.monotonic() + _SECONDS_BETWEEN_NEWS
            if self.away:
                self._leaving.wait(_SECONDS_BETWEEN_RETRIES)
            elif not self._leaving.is_set():
                self._mail.wait(_SECONDS_BETWEEN_NEWS)
