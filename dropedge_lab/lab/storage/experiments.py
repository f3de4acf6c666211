"""Opening what earlier commands recorded, for the commands that only read."""

from typing import TYPE_CHECKING

from dropedge_lab.errors import InputError
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.reading import ledger_summaries, read_runs
from dropedge_lab.records import Experiment
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker


def open_tracker(destination: Destination) -> "Tracker":
    """MLflow, first given whatever a stopped command had not yet sent it."""
    store = destination.store
    if not (destination.remote or store.exists or store.mlflow_file.exists()):
        raise InputError(f"There are no runs in {store.folder}; train first, or set store.")
    from dropedge_lab.lab.storage.tracking import Tracker

    tracker = Tracker(destination)
    try:
        tracker.deliver()
    except StoreError:
        tracker.experiments()  # Raises if MLflow is away. A store that is read-only can be read.
    return tracker


def read_or_recall(destination: Destination, name: str | None) -> Experiment:
    """An experiment from MLflow or, while that is away, as the ledger has it."""
    try:
        return open_tracker(destination).read(name)
    except StoreError as error:
        store = destination.store
        known = [
            a for a in store.outbox.addresses(destination.target) if name in (None, a.experiment)
        ]
        if not known:
            raise
        address = known[-1]
        say(f"{error}\nReading {address.experiment} from the store, without the dashboard's edits.")
        return read_runs(
            ledger_summaries(store, address, store.outbox.keys(address)), store, address
        )
