"""A node table: each node's id, label, split and features."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from dropedge_lab.datasets.assembly.classes import merged, without
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.features import Feature
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import (
    as_integer,
    likeness,
    natural_order,
    quoted,
    quoted_list,
)
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.assembly.times import read_times
from dropedge_lab.datasets.splits import time_split
from dropedge_lab.datasets.tabular.columns import FREE_TEXT, SHORTENED, read_column
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.roles.nodes import (
    NodeColumns,
    asked_features,
    feature_columns,
    label_column,
)
from dropedge_lab.datasets.tabular.roles.split import GivenSplit, find_split
from dropedge_lab.datasets.tabular.sheet import Sheet, SomeRows
from dropedge_lab.graph import as_text
from dropedge_lab.tasks.task import UNLABELLED


@dataclass(frozen=True)
class Contents:
    """What a table holds beside its ids and labels.

    masks: its own split, 1×3×N.
    split: the columns that hold that split.
    times: read from the column `time`.
    """

    features: list[Feature]
    left_out: dict[str, str]
    masks: np.ndarray | None
    split: str | None
    times: Column | None
    time: str | None


def read_contents(
    sheet: Sheet, names: NodeColumns, taken: Collection[int], labels: np.ndarray, notes: Notes
) -> Contents:
    """Read the split, times and features, in the rows' order. `taken` has the id and label."""
    header, split, early, times, time = sheet.header, GivenSplit(), sheet, None, None
    if names.time and names.trained is None:
        place = header.find("dataset.time", names.time)
        times, time, taken = read_times(sheet.column(place)), header.title(place), [*taken, place]
        if names.periods is not None and (known := labels != UNLABELLED).any():
            # What a column holds is judged by the training period alone.
            rows = np.flatnonzero(
                time_split(times.codes, known, fractions=names.periods).periods == 0
            )
            early, labels = SomeRows(sheet, rows), labels[rows]
    if names.trained is None:
        others = {*taken, *asked_features(sheet, names)}
        free = [place for place in range(len(header.cells)) if place not in others]
        split = find_split(sheet, names.split, free, notes, wanted=names.splits)
    roles = [*taken, *split.places]
    kinds, reasons = feature_columns(early, names, roles, split.left_out, labels, notes)
    features, one_hot = [], 0
    for name, (place, kind) in zip(
        names.trained or map(header.title, kinds), kinds.items(), strict=True
    ):
        read = read_column(name, early, place, kind=kind, fills=names.fills)
        if early is not sheet and not isinstance(read, str):
            read = read_column(name, sheet, place, kind=read.kind, fills=names.fills)
        if isinstance(read, str):
            reasons[place] = read
            continue
        one_hot += len(read.categories)
        fix = f"leave out {quoted(name)} by listing the columns to use in dataset.columns"
        check_limit(sheet.name, "one-hot features", one_hot, fix)
        features.append(replace(read, is_asked_for=names.features is not None))
    left_out = {header.cells[at] or f"column {at + 1}": reasons[at] for at in sorted(reasons)}
    for reason, fix in [
        (FREE_TEXT, "dataset.categorical can name one that is not"),
        (SHORTENED, "write every value, or give them as dataset.features"),
    ]:
        if lost := [name for name, why in left_out.items() if why == reason]:
            notes.append(f"{sheet.name}: left out as {reason}: {quoted_list(lost)}; {fix}.")
    masks = None if split.masks is None else split.masks[None]
    titles = ", ".join(map(header.title, split.places)) or None
    return Contents(features, left_out, masks, titles, times, time)


class NodeTable:
    """A node table. `labels` and `ids` are in the order of the rows; `order` sorts them by id.

    The edges help to find the id column, so `ids` and `order` are set by `settle`.
    """

    ids: np.ndarray
    order: np.ndarray

    def __init__(self, sheet: Sheet, names: NodeColumns, notes: Notes) -> None:
        self.sheet, self.names, self._notes = sheet, names, notes
        notes += sheet.notes
        self._label = label_column(sheet, names, notes)
        self._read_rows()

    def _read_rows(self) -> None:
        sheet, names, label = self.sheet, self.names, self._label
        self.labels = Column(np.full(len(sheet.rows), UNLABELLED), (), str)
        if label is not None:
            self.labels = sheet.column(label)
        if names.trained is None:  # A saved model's classes are matched by name.
            codes, values = merged(self.labels.codes, list(self.labels.values))
            self.labels = replace(self.labels, codes=codes, values=values)
        self._known_labels = without(self.labels, names.unlabelled).codes
        taken = {*asked_features(sheet, names), *([] if label is None else [label])}
        self.id = IdChoice(sheet, names.id, names.saved.get("id"), taken)

    @property
    def label(self) -> str | None:
        return None if self._label is None else self.sheet.header.title(self._label)

    def settle(self, edges: EdgeRows) -> None:
        """Choose the id column, and check it."""
        sheet = self.sheet
        # Without an id column, a row that is dropped would renumber the nodes below it.
        if isinstance(self.id.key, int) and (rows := sheet.drop_remarks(edges.names)):
            self._notes.warn(
                f"{sheet.name}: row {', '.join(map(str, rows))} has no number and no edge, and was "
                "left out as units or a footer; if it is a node, give it a value."
            )
            self._read_rows()
        self.id.settle(edges, self._known_labels, self._notes)
        column = quoted(self.id.title)

        def other_id() -> str:
            return self.id.advice(edges.names) or "set dataset.id, or dataset.id=row for none"

        if self.id.key == self._label:
            fix = self._no_header() or f"set dataset.label, or {other_id()}"
            raise sheet.header.error(f"column {column} cannot be both the id and the label; {fix}.")
        self.ids = ids = as_text([*map(str.strip, self.id.text())])
        for empty in np.flatnonzero(ids == "")[:1]:
            message = f"the id in column {column} is empty; fill it in, or remove the row."
            raise sheet.error(empty, message)
        # If only the table writes 2 as 2.0, its nodes are in the order of a clean one.
        respelt = as_integer(ids[0]) != ids[0] and any(map(str.isdigit, edges.names))
        respelt = respelt and not np.strings.isdigit(ids).any()
        self.order = order = natural_order(as_text([*map(as_integer, ids)]) if respelt else ids)
        ordered = ids[order]
        if (same := np.flatnonzero(ordered[1:] == ordered[:-1])).size:
            first = same[order[same + 1].argmin()]
            raise sheet.error(
                order[first + 1],
                f"the id {quoted(ordered[first])} is also in row {sheet.rows[order[first]]}; keep "
                f"one row for each node or, if {column} is not the id column, {other_id()}.",
            )

    def contents(self) -> Contents:
        """The split and the features, in the order of the sorted ids."""
        taken = [place for place in (self.id.key, self._label) if isinstance(place, int)]
        read = read_contents(self.sheet, self.names, taken, self._known_labels, self._notes)
        return replace(
            read,
            features=[replace(each, values=each.values[self.order]) for each in read.features],
            masks=None if read.masks is None else read.masks[..., self.order],
            times=None if read.times is None else read.times.reordered(self.order),
        )

    def advice(self, missing: str, names: np.ndarray) -> str:
        """Say how to fix an edge to the unknown node `missing`. `names` are all the edges' ids."""
        if fix := self._no_header(missing):
            return fix
        if other := self.id.advice(names):
            return f"if its ids are not in column {quoted(self.id.title)}, {other}"
        if self.id.is_off_by_one(names):
            return "one file may count from 0 and the other from 1; number them alike"
        like = likeness(missing) if missing else None
        for place, other in enumerate(self.ids.tolist()):
            if likeness(other) == like:
                return (
                    f"row {self.sheet.rows[place]} there has {other!a}, and this is "
                    f"{missing!a}: write them alike, or add the node"
                )
        return f"add it to column {quoted(self.id.title)} there"

    def _no_header(self, missing: str | None = None) -> str:
        """Advice for a header that may be a node: it begins with an id, or names no label."""
        header = self.sheet.header
        is_node = missing == header.cells[0] or (self.label or "").isdecimal()
        if is_node and self.sheet.table and not header.numbered:
            return "if its first row is a node, set dataset.nodes_header=false"
        return ""
