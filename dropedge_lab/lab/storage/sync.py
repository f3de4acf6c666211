"""Carries entries from the ledger to MLflow in the background, so that no training waits."""

import threading
import time
from typing import TYPE_CHECKING, Any

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import Address, Entry, StoreError
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker

_SECONDS_BETWEEN_RETRIES = 30
_SECONDS_BETWEEN_WRITES = 2
_HELD = "Finished work is held in memory until the store can be written; Ctrl-C gives it up."
_KEPT = "Results are kept in the store, and the next command sends them."


class MlflowSync:
    def __init__(self, destination: Destination, experiment: str) -> None:
        self._destination = destination
        self.store = destination.store
        self.address = Address(destination.target, experiment)
        self._tracker: Tracker | None = None
        self._mail, self._leaving = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def post(self, entry: Entry, study: str = "", summary: Any = None, weights: bytes = b"") -> Any:
        """Once this returns, the entry survives a kill. It returns the summary that counts.

        While the store cannot be written, as on a full disk, it waits: to stop would lose work.
        """
        failing = False
        while True:
            try:
                if weights:
                    self.store.add_weights(weights)
                kept = self.store.add(self.address, entry, study, summary)
                break
            except StoreError as error:
                if not failing:
                    say(f"{error}\n{_HELD}")
                failing = True
                time.sleep(_SECONDS_BETWEEN_WRITES)
        if failing:
            say("The store can be written again.")
        self._mail.set()
        return kept

    def start(self) -> None:
        self._thread.start()

    def stop(self, patience: float | None = None) -> None:
        """End the background work, after the entry in hand."""
        self._leaving.set()
        self._mail.set()
        if self._thread.is_alive():
            self._thread.join(patience)

    def flush(self) -> "Tracker":
        """Send all that is left, in this thread."""
        self.stop()
        try:
            tracker = self._connect()
            tracker.deliver()
        except StoreError as error:
            raise StoreError(f"{error}\n{_KEPT}") from error
        return tracker

    def _connect(self) -> "Tracker":
        from dropedge_lab.lab.storage.tracking import Tracker

        self._tracker = self._tracker or Tracker(self._destination)
        return self._tracker

    def _work(self) -> None:
        failing = False
        while self._mail.wait() and not self._leaving.is_set():
            self._mail.clear()
            try:
                self._connect().deliver(until=self._leaving.is_set)
                failing = False
            except StoreError as error:
                if not failing:
                    say(f"{error}\nThe sweep goes on, and keeps its results in the store.")
                failing = True
                self._leaving.wait(_SECONDS_BETWEEN_RETRIES)
                self._mail.set()
