"""Opening what earlier commands recorded, for the commands that only read."""

from typing import TYPE_CHECKING

from dropedge_lab.errors import InputError
from dropedge_lab.lab.destination import Destination

if TYPE_CHECKING:
    from dropedge_lab.lab.tracking import Tracker


def open_tracker(destination: Destination) -> "Tracker":
    """MLflow, first given whatever a stopped command had not yet sent it."""
    store = destination.store
    if not (destination.remote or store.exists or (store.folder / "mlflow.db").exists()):
        raise InputError(f"There are no runs in {store.folder}; train first, or set store.")
    from dropedge_lab.lab.tracking import Tracker

    tracker = Tracker(destination)
    tracker.deliver()
    return tracker
