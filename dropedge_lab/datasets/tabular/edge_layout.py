"""Where an edge list's rows begin, and which columns hold the ends and the weight."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import dropwhile

from dropedge_lab.datasets.assembly.names import listed, plain, quoted
from dropedge_lab.datasets.tabular.numerals import as_number
from dropedge_lab.datasets.tabular.text_file import Row, Table
from dropedge_lab.errors import InputError

_NODE = "(?:node|vertex)?(?:id|name)?"
_SOURCE = re.compile(f"{_NODE}(?:source|src|from|start){_NODE}|(?:node|vertex|.*id)[1a]")
_TARGET = re.compile(
    f"{_NODE}(?:target|tgt|dst|dest|destination|to|end){_NODE}|(?:node|vertex|.*id)[2b]"
)
_WEIGHT = re.compile("(?:edge)?weights?")
_OFF = ("false", "none")


@dataclass(frozen=True)
class EdgeColumns:
    """The user's names, or numbers from 1, for the columns; and whether there is a header."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool | None = None

    def is_header(self, row: Row) -> bool:
        """Whether a row names both the source column and the target column."""
        names = [plain(cell) for cell in row.cells]
        given = [name for name in (self.source, self.target) if name and not name.isdigit()]
        if given:
            return all(map(row.matching, given))
        ends = all(any(map(pattern.fullmatch, names)) for pattern in (_SOURCE, _TARGET))
        return ends or sum(name in ("node", "nodeid", "id") for name in names) == 2


@dataclass(frozen=True)
class Layout:
    """Where an edge list's data is: below line `after`, in rows of `width` cells.

    source, target, weight: the columns' indices, from 0.
    """

    after: int
    width: int
    source: int
    target: int
    weight: int | None


def find_layout(
    table: Table, names: EdgeColumns, ids: Container[str] | None, notes: list[str]
) -> Layout:
    """Infer the layout from the first rows, and add each assumption to `notes`.

    ids: the node table's ids, if there is one.
    """
    if names.header is not False:
        table.check_header_is_whole()
    first, is_header = _first_row(table, names, ids)
    header = first if is_header else None
    width = len(first.cells) if is_header else max(table.width, len(first.cells))
    if width < 2:
        raise table.error(
            first.number,
            f"{quoted(first.cells[0])} is one cell, but an edge needs a source and a target; set "
            "dataset.separator to what is between them.",
        )
    above = [row for row in table.rows if row.number < first.number]
    if above:
        notes.append(f"{table.path.name}: rows above row {first.number} were taken as a title.")
    if header and not names.is_header(header):
        notes.append(f"{table.path.name}: {listed(header.cells)} was taken as the header.")
    source, target, weight = _columns(table, header, width, names)
    titles = header.cells if header else [str(place + 1) for place in range(width)]
    if weight is not None:
        notes.append(f"{table.path.name}: column {quoted(titles[weight])} is the edge weight.")
    if unused := [name for at, name in enumerate(titles) if at not in (source, target, weight)]:
        notes.append(f"{table.path.name}: left out {listed(unused)}; dataset.weight can name one.")
    after = header.number if header else above[-1].number if above else 0
    return Layout(after, width, source, target, weight)


def _first_row(table: Table, names: EdgeColumns, ids: Container[str] | None) -> tuple[Row, bool]:
    """Skip any title, and return (the header, True) or (the first edge, False)."""

    def joins_nodes(row: Row) -> bool:
        if ids is None:
            return len(row.cells) > 1 and all(cell.isdigit() for cell in row.cells[:2])
        return len(row.cells) > 1 and all(cell in ids for cell in row.cells[:2])

    def fits(row: Row) -> bool:
        size = len(row.cells)
        return size == table.width or (size > table.width and row.fields == table.fields)

    first, *below = dropwhile(lambda row: not (fits(row) or joins_nodes(row)), table.rows)
    if len(below) > 1 and all(map(joins_nodes, below[1:])) and not joins_nodes(first):
        second = below[0]  # A title may have as many cells as the header under it.
        has_node = ids is not None and any(cell in ids for cell in first.cells + second.cells)
        if not (has_node or _resembles_rows_below(second, table)):
            first, *below = below if fits(second) else below[1:]
    known = table.header
    if names.header is not None:
        return (known or first) if names.header else first, names.header
    if known and not any(joins_nodes(row) for row in table.rows if row.number <= known.number):
        if ids is not None or not _resembles_rows_below(known, table):
            return known, True
        first = known
    elif joins_nodes(first) or _resembles_rows_below(first, table):
        return first, False
    elif ids is not None:
        return first, not any(cell in ids for cell in first.cells)
    else:
        if table.width < 2 or (
            below and _has_numbers(below) and _resembles_rows_below(below[0], table)
        ):
            return first, True
        if len(below) == 1 and _has_numbers(below):
            return first, True
    raise table.error(
        first.number,
        f"{listed(first.cells)} could be a header or an edge; set dataset.header=true or false.",
    )


def _digit_pattern(cell: str) -> str:
    """A cell with each number replaced by 0, so that n7 matches n12 but not `source`."""
    return "0" if not math.isnan(as_number(cell.replace(",", "."))) else re.sub(r"\d+", "0", cell)


def _resembles_rows_below(row: Row, table: Table) -> bool:
    below = {
        _digit_pattern(c) for other in table.rows if other.number > row.number for c in other.cells
    }
    return any(_digit_pattern(cell) in below for cell in row.cells if cell)


def _has_numbers(rows: list[Row]) -> bool:
    """Whether some column has a digit in every row."""
    columns = zip(*(row.cells for row in rows), strict=False)
    return any(all(re.search(r"\d", cell) for cell in column) for column in columns)


def _columns(
    table: Table, header: Row | None, width: int, names: EdgeColumns
) -> tuple[int, int, int | None]:
    titles = header.cells if header else []

    def place(setting: str, given: str | None, usual: re.Pattern[str]) -> int | None:
        if given is None:
            found = [at for at, title in enumerate(titles) if usual.fullmatch(plain(title))]
            return found[0] if len(found) == 1 else None
        places = header.matching(given) if header else []
        if len(places) == 2 and names.source == names.target:
            return places[setting == "dataset.target"]
        if not places and given.isdecimal() and 1 <= int(given) <= width:
            return int(given) - 1
        if header is None:
            raise InputError(
                f"{table.path} seems to have no header, so {setting} must be a column's number, "
                f"1 to {width}; got {quoted(given)}. If it has one, set dataset.header=true."
            )
        return table.find(header, setting, given)

    weighted = (names.weight or "").lower() not in _OFF
    weight = place("dataset.weight", names.weight, _WEIGHT) if weighted else None
    ends = [
        place("dataset.source", names.source, _SOURCE),
        place("dataset.target", names.target, _TARGET),
    ]
    free = [at for at in range(width) if at not in (*ends, weight) and (not titles or titles[at])]
    if None in ends and (len(free) < ends.count(None) or (header and len(free) > ends.count(None))):
        raise InputError(
            f"Which columns of {table.path} are an edge's ends? It has "
            f"{listed(titles) or width}; set dataset.source and dataset.target."
        )
    source, target = (free.pop(0) if end is None else end for end in ends)
    if len({source, target, weight}) < 3:
        raise InputError("dataset.source, dataset.target and dataset.weight must all differ.")
    if weighted and not header and width == 3 and free:
        last = table.rows[-1].cells
        weight = free[0] if _digit_pattern(last[min(free[0], len(last) - 1)]) == "0" else None
    return source, target, weight
