"""The loss curves of a plain grid, from the store, after training whatever it lacks."""

from dropedge_lab.errors import DropEdgeLabError
from dropedge_lab.figures.losses import Training
from dropedge_lab.lab.sweep.sweeper import Sweep
from dropedge_lab.records import FINISHED
from dropedge_lab.remarks import say

_CURVES = {"training": "curve/train_loss", "validation": "curve/val_loss"}


def trainings(sweep: Sweep) -> tuple[list[Training], int]:
    """Those asked for, in the grid's order, and how many of them failed or were not reached."""
    records, _ = sweep.run()
    ids = {(each.study, each.seed): each.run_id for each in records if each.status == FINISHED}
    found, missing = [], 0
    for study in sweep.studies:
        cell = study.cell
        for seed in () if cell.skipped else cell.seeds:
            if entry := sweep.destination.store.entry_of_run(ids.get((study.key, seed), "")):
                edges = {"sampler": cell.names["sampler"], "drop_rate": cell.config.drop_rate}
                settings = {**cell.place(), **cell.axes, **edges}
                losses = {loss: entry.curves[key] for loss, key in _CURVES.items()}
                found.append(Training(settings, losses))
            else:
                missing += 1
    if not found:
        raise DropEdgeLabError(f"No training of {sweep.name} finished, so nothing can be drawn.")
    if missing:
        say(f"{missing} of the trainings of {sweep.name} did not finish, and are not drawn.")
    return found, missing
