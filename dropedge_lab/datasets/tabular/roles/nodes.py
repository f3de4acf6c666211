"""Which column of a node table is the label, and which are features."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.checks import NO_LABEL
from dropedge_lab.datasets.assembly.features import CATEGORY
from dropedge_lab.datasets.assembly.names import Names, as_number, name_list, quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.assembly.source import Preprocessing, trained_columns
from dropedge_lab.datasets.assembly.times import time_name
from dropedge_lab.datasets.tabular.roles.ids import is_named_like_an_id
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.tasks.task import UNLABELLED

LABEL_NAMES = ("label", "class", "target")
_GLANCE = 100


@dataclass(frozen=True)
class NodeColumns:
    """The user's settings for a node table.

    trained: each feature column's kind in training, when a saved model's columns are wanted.
    saved:   that model's roles.
    splits:  whether the table's own split is wanted.
    fills:   whether empty feature cells are filled.
    periods: the `fractions` of a split by time, if that is wanted.
    """

    id: str | None = None
    label: str | None = None
    split: str | None = None
    features: Names = None
    categorical: Names = None
    unlabelled: Names = None
    splits: bool = True
    fills: bool = False
    trained: Mapping[str, str] | None = None
    saved: Mapping[str, str | None] = field(default_factory=dict)
    time: str | None = None
    periods: Sequence[float] | None = None

    def for_split(self, split: object, time: object, fractions: Sequence[float]) -> "NodeColumns":
        """These settings, and what follows from a loader's `split`, `time` and `fractions`."""
        name = time_name(time, split)
        by_time = name is not None and split in (None, "time")
        splits = not by_time and split in (None, "given")
        return replace(self, time=name, splits=splits, periods=fractions if by_time else None)

    def checked(self, missing: str, preprocessing: Preprocessing | None) -> "NodeColumns":
        """These settings, and what follows from a loader's `missing` and `preprocessing`."""
        return replace(
            self,
            fills=check_choice("dataset.missing", missing, ("refuse", "fill")) == "fill",
            trained=trained_columns(preprocessing) if preprocessing else None,
            saved=(preprocessing or {}).get("roles", {}),
        )


def label_column(sheet: Sheet, names: NodeColumns, notes: Notes) -> int | None:
    """None only for a table to predict on, which needs no labels."""
    header, name = sheet.header, names.label or names.saved.get("label")
    if names.trained is not None and name and not header.matching(name):
        return None
    if name:
        return header.find("dataset.label", name)
    usual = [name for name in LABEL_NAMES if header.matching(name)]
    if names.trained is not None:
        return header.find("dataset.label", usual[0]) if usual else None
    if header.numbered:
        return _unnamed_label(sheet)
    if not usual:
        raise header.error(
            f"the header has {quoted_list(header.cells)}, and no column 'label'; name the column "
            "of labels in dataset.label"
            + (
                " or, if that row is a node, set dataset.nodes_header=false."
                if sheet.table
                else "."
            )
        )
    place, *others = (header.find("dataset.label", name) for name in usual)
    if others:
        notes.warn(
            f"{sheet.name}: {quoted(header.cells[place])} was taken as the label, and not "
            f"{quoted_list([header.cells[at] for at in others])}; set dataset.label to choose."
        )
    return place


def _unnamed_label(sheet: Sheet) -> int:
    """The column beside the id or, of several, the last if it alone is not numbers."""

    def is_text(cells: np.ndarray) -> bool:
        return any(cell and math.isnan(as_number(str(cell))) for cell in cells[:_GLANCE])

    last = len(sheet.columns) - 1
    if last > 1 and [*map(is_text, sheet.columns[1:])] != [False] * (last - 1) + [True]:
        raise sheet.header.error(
            f"which column has the classes? Set dataset.label to its number, 1 to {last + 1:,}."
        )
    return last


def asked_features(sheet: Sheet, names: NodeColumns) -> dict[int, str | None]:
    """The columns that the user or a saved model asks for, each with its kind if that is known."""
    header = sheet.header
    if names.trained is not None:
        setting = "the features that the model was trained with"
        return {header.find(setting, name): kind for name, kind in names.trained.items()}
    chosen, categorical = (
        [header.find(setting, name) for name in name_list(given, header.cells)]
        for setting, given in [
            ("dataset.columns", names.features),
            ("dataset.categorical", names.categorical),
        ]
    )
    return dict.fromkeys(chosen) | dict.fromkeys(categorical, CATEGORY)


def feature_columns(
    sheet: Sheet,
    names: NodeColumns,
    roles: Collection[int],
    splits: Collection[int],
    labels: np.ndarray,
    notes: Notes,
) -> tuple[dict[int, str | None], dict[int, str]]:
    """The columns to read as features with their kinds, and why each other one is left out.

    roles:  the id, the label, the split and the time.
    splits: the columns that hold a split which is not used.
    """
    titles, asked = sheet.header.cells, asked_features(sheet, names)
    if names.trained is not None:
        return asked, {}
    for place in asked.keys() & {*roles}:
        raise InputError(
            f"Column {quoted(titles[place])} of {sheet.name} is the id, label, split or time, so "
            "it cannot be a feature; take it out of dataset.columns and dataset.categorical."
        )
    others = [at for at in range(len(titles)) if at not in roles and at not in asked]
    left_out = {}
    for place in others:
        cells = sheet.columns[place]
        if place in splits:
            left_out[place] = "a split"
        elif names.features is not None:
            left_out[place] = "not in dataset.columns"
        elif is_named_like_an_id(titles[place]) and cells.ndim == 1 and _all_differ(cells):
            left_out[place] = "an identifier"
        elif not titles[place]:
            left_out[place] = "it has no name"
    places = [*asked]
    if names.features is None:
        places = [at for at in range(len(titles)) if at not in roles and at not in left_out]
    counts = Counter(titles)
    for place in (place for place in places if counts[titles[place]] > 1):
        sheet.header.find("a feature", sheet.header.title(place))
    if copies := _copies(sheet, places, labels):
        unasked = [place for place in copies if place not in asked]
        left_out |= dict.fromkeys(unasked, "a copy of the label")
        fate = "was left out; dataset.columns can ask for it" if unasked else "gives it away"
        shown = quoted_list([titles[place] for place in unasked or copies])
        notes.warn(f"{sheet.name}: {shown} matches the label in every labelled row, and {fate}.")
    for place in sorted({*places} - {*asked, *left_out}):
        cells = sheet.columns[place]
        if cells.ndim == 1 and len(cells) >= 20 and _counts_rows(cells):
            notes.warn(
                f"{sheet.name}: {quoted(titles[place])} only counts the rows, but is a feature; "
                "to leave it out, list the others in dataset.columns."
            )
    return {place: asked.get(place) for place in places if place not in left_out}, left_out


def _counts_rows(cells: np.ndarray) -> bool:
    return any(all(as_number(str(c)) == n for n, c in enumerate(cells, first)) for first in (0, 1))


def _all_differ(cells: np.ndarray) -> bool:
    return len({*cells.tolist()}) == len(cells)


def _copies(sheet: Sheet, places: list[int], labels: np.ndarray) -> list[int]:
    """The columns that have one value for each class, if together they tell the classes apart.

    That is the label under other names, or its one-hot columns.
    """
    rows = np.flatnonzero(labels != UNLABELLED)
    classes, found = pd.factorize(labels[rows])
    if np.count_nonzero(np.bincount(classes) > 1) < 2:
        return []
    values = {}
    for place in places:
        cells = sheet.columns[place]
        if _by_class(cells[rows[:_GLANCE]], classes[:_GLANCE]) is not None:
            each = _by_class(cells[rows], classes)
            if each is not None and len(each) == len(found) and len({*each.values()}) > 1:
                values[place] = [each[code] for code in range(len(found))]
    # Among measurements, a few repeated rows would make a copy of every column.
    if len(values) == len(places) and 2 * len(found) > len(rows) > _GLANCE:
        return []
    return [*values] if len({*zip(*values.values(), strict=True)}) == len(found) else []


def _by_class(cells: np.ndarray, classes: np.ndarray) -> dict[int, object] | None:
    """Each class's value, or None if one has two. A cell such as −1 may hide a node's class."""
    if cells.ndim > 1:
        cells = np.array([row.tobytes() for row in cells], object)
    codes, values = pd.factorize(cells)
    pairs = pd.unique((classes * len(values) + codes)[codes >= 0])
    if len(pairs) > 2 * (classes.max() + 1):
        return None
    shown = [(int(pair) // len(values), values[pair % len(values)]) for pair in pairs]
    shown = [(code, value) for code, value in shown if value != ""]
    if len(dict(shown)) < len(shown):
        shown = [(code, value) for code, value in shown if not NO_LABEL.fullmatch(str(value))]
    return dict(shown) if len(dict(shown)) == len(shown) else None
