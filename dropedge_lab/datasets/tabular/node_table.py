"""A node table, with its ids checked and put in order."""

from dataclasses import replace

import numpy as np

from dropedge_lab.datasets.assembly.classes import merged
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import as_integer, likeness, natural_order, quoted
from dropedge_lab.datasets.tabular.contents import feature_places
from dropedge_lab.datasets.tabular.framing import without_remarks
from dropedge_lab.datasets.tabular.id_checks import check_ids
from dropedge_lab.datasets.tabular.numerals import is_numeral
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.roles.label import label_column
from dropedge_lab.datasets.tabular.settings import NodeColumns
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.graph import as_text
from dropedge_lab.tasks.task import UNLABELLED


class NodeTable:
    """The edges help to find the id column, so `ids` and `order` are set by `settle`.

    ids:   in the order of the rows.
    order: the rows, sorted by id.
    """

    ids: np.ndarray
    order: np.ndarray

    def __init__(self, sheet: Sheet, names: NodeColumns) -> None:
        self.sheet, self.names = sheet, names
        self.label = label_column(sheet, names)
        self.id = self._id_choice()

    def _id_choice(self) -> IdChoice:
        taken = feature_places(self.sheet, self.names)
        taken.update([] if self.label is None else [self.label])
        return IdChoice(self.sheet, self.names.id, self.names.saved.get("id"), taken)

    @property
    def label_title(self) -> str | None:
        return None if self.label is None else self.sheet.header.title(self.label)

    def labels(self, sheet: Sheet) -> Column:
        """The labels of `sheet`, which has this table's columns."""
        if self.label is None:
            return Column(np.full(len(sheet), UNLABELLED), (), str)
        column = sheet.column(self.label)
        if self.names.trained is not None:  # A saved model's classes are matched by name.
            return column
        codes, values = merged(column.codes, list(column.values))
        return replace(column, codes=codes, values=values)

    def settle(self, ends: np.ndarray, notes: list[str]) -> None:
        """Choose the id column, and check it. `ends` are the edges' distinct ids."""

        def has_edge(row: list[str]) -> bool:
            return any(cell and not is_numeral(cell) and cell in ends for cell in row)

        if self.sheet.header.hint or self.sheet.header.numbered:  # It was text, or a workbook.
            sheet = without_remarks(self.sheet, has_edge, notes)
            if sheet is not self.sheet:
                self.sheet = sheet
                self.id = self._id_choice()
        self.id.settle(ends)
        sheet, column = self.sheet, quoted(self.id.title)

        def other_id() -> str:
            return self.id.advice(ends) or "set dataset.id, or dataset.id=row for none"

        if self.id.key == self.label:
            fix = self._no_header() or f"set dataset.label, or {other_id()}"
            raise sheet.header.error(f"column {column} cannot be both the id and the label; {fix}.")
        text, index = self.id.text(), self.id.index(self.id.key)
        self.ids = ids = as_text(text)
        for empty in np.flatnonzero(ids == "")[:1]:
            message = f"the id in column {column} is empty; fill it in, or remove the row."
            raise sheet.error(empty, message)
        if self.names.trained is None:
            check_ids(ids, sheet.error)
        for again in np.flatnonzero(index.duplicated())[:1] if not index.is_unique else ():
            first = sheet.columns[0].row(int(np.argmax(text == text[again])))
            raise sheet.error(
                again,
                f"the id {quoted(text[again])} is also in {first}; keep one row for each node or, "
                f"if {column} is not the id column, {other_id()}.",
            )
        # If only the table writes 2 as 2.0, its nodes are in the order of a clean one.
        respelt = as_integer(ids[0]) != ids[0] and any(map(str.isdigit, ends))
        respelt = respelt and not np.strings.isdigit(ids).any()
        self.order = natural_order(as_text([*map(as_integer, ids)]) if respelt else ids)

    def doubt(self, missing: str, ends: np.ndarray) -> str:
        """Why the unknown node `missing` may be in the table after all, and the fix; or nothing."""
        if fix := self._no_header(missing):
            return fix
        if other := self.id.advice(ends):
            return f"if its ids are not in column {quoted(self.id.title)}, {other}"
        if self.id.is_off_by_one(ends):
            return "one file may count from 0 and the other from 1; number them alike"
        like = likeness(missing) if missing else None
        for place, other in enumerate(self.ids.tolist()):
            if likeness(other) == like:
                return (
                    f"{self.sheet.columns[0].row(place)} there has {other!a}, and this is "
                    f"{missing!a}: write them alike, or add the node"
                )
        return ""

    def _no_header(self, missing: str | None = None) -> str:
        """Advice for a header that may be a node: it begins with an id, or names no label."""
        header = self.sheet.header
        is_node = missing == header.cells[0] or (self.label_title or "").isdecimal()
        if is_node and header.hint:
            return "if its first row is a node, set dataset.nodes_header=false"
        return ""
