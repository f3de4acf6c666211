"""What stands around a table's data: comments, a title, the header, units and totals."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import plain, quoted, quoted_list
from dropedge_lab.datasets.tabular.column_values import read_values
from dropedge_lab.datasets.tabular.dialect import COMMENT
from dropedge_lab.datasets.tabular.header import Header, TextRow
from dropedge_lab.datasets.tabular.numerals import digit_pattern
from dropedge_lab.datasets.tabular.sheet import Cells, Sheet
from dropedge_lab.errors import InputError

_FIRST_ROWS = 50
_TITLE_ROWS = 12
_TOTAL = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|average|mean|итого|合计|合計)\W*"
)


@dataclass(frozen=True)
class FirstRow(TextRow):
    """One of the first rows. `cells` has no empty ones at its end; `fields` counts them too."""

    index: int
    fields: int


class Frame:
    """The rows of a text file or a workbook, before its header is known.

    rows:   the first rows that are neither empty nor comments.
    width:  how many cells most of them have.
    fields: the same, counting empty cells at their ends.
    count:  how many such rows there are in all.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, first = sheet, sheet.columns[0]
        # Only a row whose first cell sorts before & can be empty or a comment.
        suspects = np.flatnonzero(pc.less(first.values, "&").fill_null(True))
        starts = first[suspects].text()
        is_comment = [first.dialect.comments is not False and COMMENT.match(t) for t in starts]
        self._comments = suspects[np.array([*map(bool, is_comment)], bool)]
        self._empty = suspects[starts == ""]
        for cells in sheet.columns[1:]:
            self._empty = self._empty[cells[self._empty].text() == ""]
        skipped = np.union1d(self._comments, self._empty)
        self.count = len(sheet) - len(skipped)
        if not self.count:
            hint = " Set dataset.comments=false if its ids begin with #." if any(is_comment) else ""
            raise InputError(f"{sheet.name} has no rows.{hint}")
        top = np.arange(min(len(sheet), len(skipped) + _FIRST_ROWS))
        self.rows = self._rows(np.setdiff1d(top, skipped)[:_FIRST_ROWS])
        self.width = _commonest([len(row.cells) for row in self.rows])
        self.fields = _commonest([row.fields for row in self.rows])

    def error(self, row: FirstRow, message: str) -> InputError:
        return self.sheet.error(row.index, message)

    def spans(self, row: FirstRow) -> bool:
        """Whether a row could be the header: it has a place for each column, and names most."""
        return row.fields >= self.width and 2 * len(row.cells) > self.width

    def named_row(self, names_in: Callable[[FirstRow], int]) -> FirstRow | None:
        """The row with most known names. It may be the last comment above the data."""
        rows = self.rows[:_TITLE_ROWS]
        for row in self._rows(self._comments[self._comments < rows[0].index][-1:]):
            cells = [row.cells[0].lstrip("#% "), *row.cells[1:]]
            extra = int(not cells[0] and row.fields > self.fields)  # A space followed the mark.
            if row.fields - extra == self.fields:
                rows.append(FirstRow(cells[extra:], row.index, self.fields))
        named = [row for row in rows if self.spans(row) and names_in(row)]
        if not named:
            self._check_header_is_whole(names_in)
        return max(
            named,
            key=lambda row: (
                len(row.cells) >= self.width,
                row.fields == self.fields,
                row in self.rows,
                names_in(row),
            ),
            default=None,
        )

    def table(self, first: FirstRow, is_header: bool, notes: list[str], hint: str) -> Sheet:
        """The data from `first` on. `hint` says what else to try when a column is not found."""
        sheet, start = self.sheet, first.index + is_header
        where = sheet.columns[0].row(first.index)
        if self.rows[0].index < first.index:
            notes.append(f"{sheet.name}: rows above {where} were taken as a title.")
        width = max(self.width, len(first.cells))
        header = Header.of_numbers(width, sheet.name, hint)
        # In a single column, an empty row is a node with no label.
        skipped = [np.arange(start), self._comments, self._empty[: None if width > 1 else 0]]
        if is_header:
            titles = first.cells + [""] * (width - len(first.cells))
            header = Header(titles, f"{sheet.name}, {where}", hint=hint)
            skipped.append(self._repeats(first))
        self._check_comments(start, width)
        sheet = sheet.without(np.concatenate(skipped))
        for cells in sheet.columns[width:]:
            if cells.values.null_count < len(cells):
                for row in np.flatnonzero(pc.not_equal(cells.strings(), ""))[:1]:
                    raise sheet.error(
                        row,
                        f"there are more than the {width} cells of the first row; put quotation "
                        "marks around a cell that holds the separator, or set dataset.separator.",
                    )
        return replace(sheet, header=header, columns=sheet.columns[:width])

    def _rows(self, indices: np.ndarray) -> list[FirstRow]:
        top = int(indices.max(initial=0)) + 1
        columns = [cells.values[:top].take(indices).to_pylist() for cells in self.sheet.columns]
        rows = []
        for index, *values in zip(indices.tolist(), *columns, strict=True):
            cells = [value.strip() for value in values if value is not None]
            filled = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
            rows.append(FirstRow(cells[:filled], index, len(cells)))
        return rows

    def _repeats(self, header: FirstRow) -> np.ndarray:
        """The rows that repeat the header, as they do where parts were joined."""
        if {*map(digit_pattern, header.cells)} <= {"", "0"} or len(header.cells) < 2:
            return np.empty(0, int)
        columns = self.sheet.columns
        found = np.flatnonzero(pc.equal(columns[0].values, header.cells[0]).fill_null(False))
        for cells, title in zip(columns[1:], header.cells[1:], strict=False):
            found = found[cells[found].text() == title] if len(found) > 1 else found[:0]
        return found

    def _check_comments(self, start: int, width: int) -> None:
        if self.sheet.columns[0].dialect.comments is None:
            for row in self._rows(self._comments[self._comments >= start]):
                if width <= row.fields <= max(width, self.fields) and re.match(
                    r"#[^\s#]", row.cells[0]
                ):
                    raise self.error(
                        row,
                        f"{quoted(row.cells[0])} could begin a comment or be a cell; set "
                        "dataset.comments=true or false.",
                    )

    def _check_header_is_whole(self, names_in: Callable[[FirstRow], int]) -> None:
        """Refuse a header that is one cell short, as R's is. It would be taken for a title."""
        above = [*takewhile(lambda row: row.fields != self.fields, self.rows)]
        body = enumerate(self.rows[len(above) :], start=1)
        is_numbered = all(row.cells[0] == str(number) for number, row in body)
        for row in above[-1:]:
            if 1 < len(row.cells) == row.fields == self.fields - 1 and (
                is_numbered or names_in(row)
            ):
                raise self.error(
                    row,
                    f"{quoted_list(row.cells)} is one cell short of a header for the rows below; "
                    "name every column (in R, write with col.names=NA) or, if it is a title, "
                    "remove it.",
                )


def node_sheet(sheet: Sheet, has_header: bool, known: Collection[str], notes: list[str]) -> Sheet:
    """A table of nodes, under its header. `known` are names that tell that from a title."""
    if sheet.header.numbered:
        frame = Frame(sheet)
        if has_header:
            # A column's number is no sign of the header, since a node may have it as a value.
            names = {plain(name) for name in known if not name.isdecimal()} - {""}
            first = frame.named_row(lambda row: len(names & {*map(plain, row.cells)}))
            first = first or next(filter(frame.spans, frame.rows))
        else:
            # A title has one cell, or fewer fields. A node may end in empty cells.
            least = 1 + (frame.width > 2)
            body = [r for r in frame.rows if len(r.cells) >= least and r.fields >= frame.width]
            first, frame.width = body[0], max(len(row.cells) for row in body)
        hint = (
            " or, if they are split wrongly, set dataset.separator. If that row is a node, set "
            "dataset.nodes_header=false"
        )
        sheet = frame.table(first, has_header, notes, hint if has_header else "")
    if not (sheet.columns and len(sheet)):
        raise sheet.header.error("there are no nodes below this header.")
    check_limit(sheet.name, "nodes", len(sheet))
    return sheet


def without_remarks(sheet: Sheet, is_data: Callable[[list[str]], bool], notes: list[str]) -> Sheet:
    """Without the units, footers and totals among the first and last rows.

    is_data: whether the ids in a row show that it is a node or an edge, however odd it looks.
    """
    if len(sheet) < 6:
        return sheet
    top, bottom = sheet[:102], sheet[len(sheet) - 3 :]
    columns = [[*a.text(), *b.text()] for a, b in zip(top.columns, bottom.columns, strict=True)]
    forms = [{digit_pattern(c) for c in cells[2:-5] if not is_blank(c)} for cells in columns]
    first_version = sheet.columns[0].dialect.first_version
    numeric = [at for at, each in enumerate(forms) if each == {"0"}]

    def is_remark(index: int) -> bool:
        row = [cells[index] for cells in columns]
        names = [cell for cell in row if cell and digit_pattern(cell) != "0"]
        if any(digit_pattern(c) in forms[at] - {"0"} for at, c in enumerate(row)):
            return False
        if len(names) < sum(map(bool, row)):  # It has numbers.
            numbers = [sheet.columns[at] for at in numeric if row[at] and row[at] not in names]
            is_total = any(map(_TOTAL.fullmatch, names)) or (
                "" in row and bool(numbers) and all(_is_sum(cells, index) for cells in numbers)
            )
            is_odd = is_total and not first_version
        else:
            has_units = any(row[at] and not (row[0] and is_blank(row[at])) for at in numeric)
            is_footer = len(names) == 1 and bool(re.search(r"\s|--|^\W+$", names[0]))
            is_odd = is_footer or (has_units and (index >= 0 or "" in row))
            is_odd = is_odd or (first_version and bool(numeric) and "" in row)
        return is_odd and not is_data(row)

    odd = [*takewhile(is_remark, (0, 1)), *takewhile(is_remark, (-1, -2, -3))]
    if not odd:
        return sheet
    rows = ", ".join(sheet.columns[0].row(index) for index in odd)
    notes.append(f"{sheet.name}: left out as units, a footer or a total: {rows}.")
    return sheet.without(odd)


def _is_sum(cells: Cells, index: int) -> bool:
    try:
        values = read_values("", cells, "number", "")[:, 0]
    except InputError:  # It is reported when the column is read.
        return False
    is_sum = math.isclose(2 * values[index], np.nansum(values), rel_tol=1e-4)
    return bool(is_sum and values[index] != 0 and np.count_nonzero(values) > 3)


def _commonest(counts: list[int]) -> int:
    """The commonest count. In a tie the last one wins, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0]
