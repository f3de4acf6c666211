"""Opening what earlier commands recorded, for the commands that only read."""

from contextlib import suppress
from typing import TYPE_CHECKING

from dropedge_lab.errors import InputError
from dropedge_lab.lab.storage.damage import is_damaged
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.readers import LedgerCopy, OwnDatabase, Reader
from dropedge_lab.records import Experiment
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker

_SECONDS_TO_ANSWER = 5


def open_tracker(destination: Destination) -> "Tracker":
    """MLflow, first given whatever a stopped command had not yet sent it."""
    store = destination.store
    if not (destination.remote or store.exists or store.mlflow_file.exists()):
        raise InputError(f"There are no runs in {store.folder}; train first, or set store.")
    if destination.uri.startswith("http"):
        _check_answers(destination.public)
    from dropedge_lab.lab.storage.tracking import Tracker

    tracker = Tracker(destination)
    with suppress(StoreError):  # A store that is read-only can be read.
        tracker.deliver()
    tracker.experiments()  # Raises if MLflow is away.
    return tracker


def open_reader(destination: Destination) -> Reader:
    """MLflow's experiments or, while it is away, the ledger's copy of them."""
    with suppress(StoreError):
        if _is_own_and_current(destination) and (own := OwnDatabase(destination)).experiments():
            return own
    try:
        return open_tracker(destination)
    except StoreError as error:
        if not (copy := LedgerCopy(destination)).experiments():
            raise
        say(f"{error}\nReading from the store, without the dashboard's edits or others' runs.")
        return copy


def read_or_recall(destination: Destination, name: str | None) -> Experiment:
    return open_reader(destination).read(name)


def _is_own_and_current(destination: Destination) -> bool:
    """Whether it is the store's own database, sound, and with nothing left to be sent to it."""
    store = destination.store
    if destination.remote or not store.mlflow_file.is_file() or is_damaged(store.mlflow_file):
        return False
    store.outbox.release_abandoned(destination.target)
    return not store.outbox.unsent(destination.target)


def _check_answers(server: str) -> None:
    """MLflow's client takes seconds to import, and a minute to give up on a silent server."""
    import requests

    try:
        requests.head(f"{server}/health", timeout=_SECONDS_TO_ANSWER)
    except requests.exceptions.SSLError:
        pass  # Something answered, and the client may have the certificates that it takes.
    except requests.RequestException:
        raise StoreError(f"MLflow at {server} does not answer.") from None
