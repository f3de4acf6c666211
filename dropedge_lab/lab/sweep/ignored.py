"""Leaves out the settings that have no effect on a model, and tells the user so."""

from collections.abc import Iterable
from dataclasses import replace

from dropedge_lab.errors import InputError
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.remarks import say


def without_ignored(cell: Cell) -> Cell:
    """The cell less the settings that its model ignores. The depth stays, as tables need one."""
    try:
        reasons = cell.trial().model.ignored
        ignored = {key: why for key, why in reasons.items() if _is_idle(cell, key)}
    except InputError:  # The cell's own check reports it.
        return cell
    if not ignored:
        return cell
    values = {k: v for k, v in cell.values.items() if k not in ignored or k == "depth"}
    space = {key: dimension for key, dimension in cell.space.items() if key not in ignored}
    return replace(cell, values=values, space=space, ignored=ignored)


def _is_idle(cell: Cell, key: str) -> bool:
    """Whether it is set, and reaches the model by no interpolation such as `${depth}` either."""
    if key in cell.space:
        others = [cell.trial({key: value}) for value in cell.space[key].values]
    elif key == "depth":
        others = [cell.trial({key: cell.config.depth + 1})]
    elif key in cell.values:
        others = [replace(cell, values={k: v for k, v in cell.values.items() if k != key}).trial()]
    else:
        return False
    own = cell.trial().model.settings("model")
    return all(other.model.settings("model") == own for other in others)


def skip_idle_depths(cells: Iterable[Cell]) -> None:
    """A model that ignores the depth runs at the first one only."""
    seen = set()
    for cell in cells:
        if "depth" in cell.ignored and not cell.skipped:
            rest = repr((sorted({**cell.values, "depth": 0}.items()), cell.space))
            cell.skipped = rest in seen
            seen.add(rest)


def note_ignored(cells: Iterable[Cell]) -> None:
    notes: dict[str, None] = {}
    for cell in (cell for cell in cells if not cell.skipped):
        for key, reason in cell.ignored.items():
            note = f"{key} has no effect on model={cell.names['model']}: {reason}."
            if key == "depth":
                note += f" It runs as it is, and is listed at depth {cell.config.depth} only."
            notes[note] = None
    for note in notes:
        say(note)
