"""A node table: each node's id, label, split and feature columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dropedge_lab.datasets.assembly.features import CATEGORY, VECTOR, Feature
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import (
    distinct,
    likeness,
    listed,
    natural_order,
    plain,
    quoted,
)
from dropedge_lab.datasets.tabular.columns import FREE_TEXT, is_identifier, read_column
from dropedge_lab.datasets.tabular.numerals import plain_numbers
from dropedge_lab.datasets.tabular.text_file import Dialect, Table
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, UNLABELLED, as_text

Names = str | Sequence[str] | None

_ID_NAMES = ("id", "node_id", "node")
_LABEL_NAMES = ("label", "class", "target")
_BLANK_LABELS = {"na", "n/a", "#n/a", "nan", "null", "?", "-1", "-1.0"}
_SETS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys(("none", "unused", "unlabelled", "unlabeled", "predict"), -1),
}
_MARKS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass(frozen=True)
class NodeColumns:
    """The user's names for the columns.

    trained: each feature column's kind in training, when a saved model's columns are wanted.
    """

    id: str | None = None
    label: str | None = None
    split: str | None = None
    features: Names = None
    categorical: Names = None
    trained: Mapping[str, str] | None = None


class NodeTable:
    """Reads a node table. Its arrays are in the order of the rows; `order` sorts them by id."""

    def __init__(self, path: Path, dialect: Dialect, names: NodeColumns) -> None:
        self.path, self._names = path, names
        given = [names.id, names.label, *_ID_NAMES, *_LABEL_NAMES, *(names.trained or ())]
        known = {plain(name) for name in given if name} - {""}
        table = Table(path, dialect, lambda row: len(known & {*map(plain, row.cells)}))
        table.check_header_is_whole()
        self._table = table
        full = next(row for row in table.rows if len(row.cells) >= table.width)
        self._header = header = table.header or full
        table.check_length("nodes")

        label = self._label_column()
        self._id = self._column("dataset.id", names.id, _ID_NAMES) or 0
        if self._id == label:
            raise table.error(
                header.number,
                f"column {quoted(header.cells[self._id])} cannot be both the id and the label; "
                "set dataset.id and dataset.label.",
            )
        split = self._split_columns(taken={self._id, label})
        roles = {self._id, *split} | ({label} if label is not None else set())
        kinds = self._feature_kinds(roles)
        categorical = {place for place, kind in kinds.items() if kind == CATEGORY}
        self.rows, self._cells = self._read(roles | categorical, set(kinds) - categorical)

        self.ids, self.order = self._ids()
        self.origin = str(path)
        self.labels, self.class_names = np.full(len(self.rows), UNLABELLED), list[str]()
        if label is not None:
            self.origin = f"{path} (label {quoted(header.cells[label])})"
            self.labels, self.class_names = distinct(self._cells[label])
        self.masks = self._masks(split)
        self.features, self.left_out = self._features(kinds, roles)

    def notes(self) -> Iterator[str]:
        """Yield what was assumed, and what looks like a mistake."""
        if self._table.rows[0].number < (first := self._header.number):
            yield f"{self.path.name}: rows above row {first} were taken as a title."
        if text := [name for name, reason in self.left_out.items() if reason == FREE_TEXT]:
            yield (
                f"{self.path.name}: left out as free text: {listed(text)}; dataset.categorical "
                "can name one that is not."
            )
        if blanks := [name for name in self.class_names if name.lower() in _BLANK_LABELS]:
            yield (
                f"{self.path.name}: the label {listed(blanks)} is taken as a class; for a node to "
                "predict, leave the cell empty."
            )
        if copies := [each.name for each in self.features if self._copies_label(each)]:
            yield (
                f"{self.path.name}: {listed(copies)} matches the label in every labelled row; if "
                "it is a copy, list the other columns in dataset.columns."
            )

    def id_advice(self, missing: str, others: Iterable[str]) -> str:
        """Say how to fix an edge to the unknown node `missing`.

        others: some other ids from the edge list, to see whether another column holds them all.
        """
        wanted = {missing, *others}
        for place, cells in self._cells.items():
            found = {f"{cell:.0f}" if isinstance(cell, float) else cell for cell in cells.tolist()}
            if place != self._id and len(found) == len(cells) and wanted <= found:
                return f"if its ids are in another column, set dataset.id={self._name(place)}"
        like = likeness(missing)
        for place, other in enumerate(self.ids.tolist()):
            if likeness(other) == like:
                return (
                    f"row {self.rows[place]} there has {other!a}, and this is "
                    f"{missing!a}: write them alike, or add the node"
                )
        return f"add it to column {quoted(self._name(self._id))} there, or remove the edge"

    def _copies_label(self, feature: Feature) -> bool:
        if feature.kind == VECTOR or len(self.class_names) < 2:
            return False
        labelled = self.labels != UNLABELLED
        labels, values = self.labels[labelled], np.ravel(feature.values)[labelled]
        of_class = np.empty(len(self.class_names))
        of_class[labels] = values
        return np.unique(of_class).size == of_class.size and (of_class[labels] == values).all()

    def _name(self, place: int) -> str:
        return self._header.cells[place]

    def _error(self, place: int, message: str) -> InputError:
        return self._table.error(self.rows[place], message)

    def _column(self, setting: str, given: str | None, defaults: Sequence[str]) -> int | None:
        usual = (name for name in defaults if self._header.matching(name))
        name = given or next(usual, None)
        return None if name is None else self._table.find(self._header, setting, name)

    def _label_column(self) -> int | None:
        names, cells = self._names, self._header.cells
        if names.trained is not None and names.label and not self._header.matching(names.label):
            return None
        label = self._column("dataset.label", names.label, _LABEL_NAMES)
        if label is None and names.trained is None:
            raise self._table.error(
                self._header.number,
                f"the header has {listed(cells)}, and no column 'label'; name the column of "
                "classes in dataset.label, or add a header if this is none.",
            )
        return label

    def _split_columns(self, taken: set[int | None]) -> list[int]:
        """The columns that give the split: one of set names, three of masks, or none."""
        if self._names.trained is not None:
            return []
        column = self._column("dataset.split_column", self._names.split, ["split"])
        if column is not None and (self._names.split or column not in taken):
            return [column]
        for suffix in ("_mask", ""):
            masks = [self._header.matching(part + suffix) for part in SPLIT_PARTS]
            if all(masks):
                return [places[0] for places in masks]
        return []

    def _column_indices(self, setting: str, names: Names) -> list[int]:
        if isinstance(names, str):
            whole = "," in names and names in self._header.cells
            names = [names] if whole else re.sub(r"^\[(.*)\]$", r"\1", names).split(",")
        wanted = filter(None, (str(name).strip() for name in names or ()))
        return [self._table.find(self._header, setting, name) for name in wanted]

    def _feature_kinds(self, roles: set[int]) -> dict[int, str | None]:
        """The columns to read as features, each with its kind if that is known already."""
        names, find = self._names, self._table.find
        if names.trained is not None:
            setting = "the features that the model was trained with"
            return {find(self._header, setting, name): kind for name, kind in names.trained.items()}
        chosen = self._column_indices("dataset.columns", names.features)
        categorical = self._column_indices("dataset.categorical", names.categorical)
        for place in roles.intersection([*chosen, *categorical]):
            raise InputError(
                f"Column {quoted(self._name(place))} of {self.path} is the id, label or split, so "
                "it cannot be a feature; take it out of dataset.columns and dataset.categorical."
            )
        if names.features is None:
            chosen = [place for place in range(len(self._header.cells)) if place not in roles]
        kinds: dict[int, str | None] = dict.fromkeys(chosen)
        counts = Counter(filter(None, self._header.cells))
        for place in kinds:
            if counts[self._name(place)] > 1:
                find(self._header, "a feature", self._name(place))
        return kinds | dict.fromkeys(categorical, CATEGORY)

    def _read(self, text: set[int], rest: set[int]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Read the row numbers, and the cells of each column.

        text: the columns to keep as text.
        rest: those to keep as floats, in an eighth of the memory, if they hold only plain numbers.
        """
        table, rows, late = self._table, [], set()
        parts: dict[int, list[np.ndarray]] = {place: [] for place in text | rest}
        numeric = set(rest)
        for numbers, cells in table.blocks(self._header.number, len(self._header.cells)):
            for place, kept in parts.items():
                values = plain_numbers(table, cells[:, place]) if place in numeric else None
                if values is None and place in numeric:
                    numeric.remove(place)
                    late |= {place} if kept else set()
                kept.append(cells[:, place].copy() if values is None else values)
            rows.append(numbers)
        if not rows:
            raise table.error(self._header.number, "there are no nodes below this header.")
        if late:  # A column that began with numbers is text after all, so read it again as text.
            parts.clear()
            return self._read(text | (rest - numeric), numeric)
        check_limit(self.path, "nodes", sum(map(len, rows)))
        return np.concatenate(rows), {key: np.concatenate(parts.pop(key)) for key in sorted(parts)}

    def _ids(self) -> tuple[np.ndarray, np.ndarray]:
        ids = np.strings.strip(as_text(self._cells[self._id]))
        column = quoted(self._name(self._id))
        if (empty := np.flatnonzero(ids == "")).size:
            message = f"the id in column {column} is empty; fill it in, or remove the row."
            raise self._error(empty[0], message)
        order = natural_order(ids)
        ordered = ids[order]
        if (same := np.flatnonzero(ordered[1:] == ordered[:-1])).size:
            first = same[order[same + 1].argmin()]
            raise self._error(
                order[first + 1],
                f"the id {quoted(ordered[first])} is also in row {self.rows[order[first]]}; keep "
                f"one row for each node or, if {column} is not the id column, set dataset.id.",
            )
        return ids, order

    def _masks(self, columns: list[int]) -> np.ndarray | None:
        if not columns:
            return None
        if len(columns) == 1:
            fix = "write one of train, val and test, or nothing; a node is in one set at most"
            return self._read_split_column(columns[0], _SETS, -1, fix) == np.arange(3)[:, None]
        masks = np.array(
            [self._read_split_column(at, _MARKS, False, "write 1 or 0") for at in columns]
        )
        if (shared := np.flatnonzero(masks.sum(0) > 1)).size:
            sets = " and ".join(np.array(SPLIT_PARTS)[masks[:, shared[0]]])
            raise self._error(shared[0], f"the node is in the {sets} sets; keep it in one at most.")
        return masks

    def _read_split_column(
        self, place: int, known: Mapping[str, int], empty: int, fix: str
    ) -> np.ndarray:
        codes, texts = distinct(self._cells[place])
        for code, text in enumerate(texts):
            if text.lower() not in known:
                message = f"the split column {quoted(self._name(place))} has {quoted(text)}; {fix}."
                raise self._error(int(np.argmax(codes == code)), message)
        return np.array([*(known[text.lower()] for text in texts), empty])[codes]

    def _features(
        self, kinds: dict[int, str | None], roles: set[int]
    ) -> tuple[list[Feature], dict[str, str]]:
        features, left_out, one_hot = [], {}, 0
        trained = list(self._names.trained or ())
        for index, (place, kind) in enumerate(kinds.items()):
            name, cells = trained[index] if trained else self._name(place), self._cells[place]
            if kind is None and self._names.features is None and is_identifier(name, cells):
                read: Feature | str = "an identifier"
            elif name:
                read = read_column(name, cells, self._error, kind=kind, table=self._table)
            else:
                read = "it has no name"
            if isinstance(read, str):
                left_out[name or f"column {place + 1}"] = read
                continue
            one_hot += len(read.categories)
            fix = f"leave out {quoted(name)} by listing the columns to use in dataset.columns"
            check_limit(self.path, "one-hot features", one_hot, fix)
            features.append(read)
        for place, name in enumerate(self._header.cells):
            if name and place not in kinds and place not in roles:
                left_out[name] = "not in dataset.columns"
        return features, left_out
