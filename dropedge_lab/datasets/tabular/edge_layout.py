"""Where an edge list's rows begin, and whether it has a header."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import dropwhile, pairwise

from dropedge_lab.datasets.assembly.names import as_number, quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.datasets.tabular.numerals import digit_pattern, is_numeral
from dropedge_lab.datasets.tabular.roles.ends import EdgeColumns
from dropedge_lab.datasets.tabular.text_file import PreviewRow, TextFile


@dataclass(frozen=True)
class Layout:
    """An edge list's data is below line `after`. The columns in `numeric` could be weights."""

    after: int
    header: Header
    numeric: frozenset[int]


def find_layout(
    table: TextFile, names: EdgeColumns, ids: Container[str] | None, notes: Notes
) -> Layout:
    """Infer the layout from the first rows, and add each assumption to `notes`.

    ids: the node table's ids, if there is one.
    """
    if names.header is not False:
        table.check_header_is_whole()
    first, is_header = _first_row(table, names, ids)
    width = len(first.cells) if is_header else max(table.width, len(first.cells))
    if width < 2:
        raise table.error(
            first.number,
            f"{quoted(first.cells[0])} is one cell, but an edge needs a source and a target; set "
            "dataset.separator to what is between them.",
        )
    path, above = table.path, [row.number for row in table.rows if row.number < first.number]
    if above:
        notes.append(f"{path.name}: rows above row {first.number} were taken as a title.")
    last = table.rows[-1].cells
    cells = (last[min(at, len(last) - 1)] for at in range(table.width if is_header else width))
    numeric = {
        at for at, cell in enumerate(cells) if digit_pattern(cell) == "0" or is_numeral(cell)
    }
    if is_header:
        if not names.is_header(first):
            notes.append(f"{path.name}: {quoted_list(first.cells)} was taken as the header.")
        hint = " or, if they are split wrongly, set dataset.separator"
        header = Header(table.titles(first), f"{path}, row {first.number}", hint=hint)
        return Layout(first.number, header, frozenset(at for at in numeric if at >= width))
    # A sorted list that begins with the edge 0,1 goes on with node 0 or 1.
    second = [row.cells[0] for row in table.rows if row.number > first.number][:1]
    if names.header is None and _counts_columns(first.cells) and second not in (["0"], ["1"], []):
        notes.warn(
            f"{path}: {quoted_list(first.cells)} was taken as an edge; if it is the header that "
            "pandas writes for columns with no names, set dataset.header=true."
        )
    starts = [as_number(row.cells[0]) for row in table.rows if row.number >= first.number]
    if len(starts) > 2 and all(b == a + 1 for a, b in pairwise(starts)):
        numeric.discard(0)  # It numbers the edges.
    header = Header.of_numbers(width, str(path), " or, if it has one, set dataset.header=true")
    return Layout(max(above, default=table.start), header, frozenset(numeric))


def _counts_columns(cells: list[str]) -> bool:
    return len(cells) > 1 and cells == [str(place) for place in range(len(cells))]


def _first_row(
    table: TextFile, names: EdgeColumns, ids: Container[str] | None
) -> tuple[PreviewRow, bool]:
    """Skip any title, and return (the header, True) or (the first edge, False)."""

    def joins_nodes(row: PreviewRow) -> bool:
        if ids is None:
            return len(row.cells) > 1 and all(cell.isdigit() for cell in row.cells[:2])
        return len(row.cells) > 1 and all(cell in ids for cell in row.cells[:2])

    def fits(row: PreviewRow) -> bool:
        size = len(row.cells)
        return size == table.width or (size > table.width and row.fields == table.fields)

    first, *below = dropwhile(lambda row: not (fits(row) or joins_nodes(row)), table.rows)
    if not first.cells[0] and _counts_columns(first.cells[1:]):  # pandas, with its index.
        return first, names.header is not False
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
    shown = quoted_list(first.cells)
    raise table.error(
        first.number, f"{shown} could be a header or an edge; set dataset.header=true or false."
    )


def _resembles_rows_below(row: PreviewRow, table: TextFile) -> bool:
    below = {
        digit_pattern(c) for other in table.rows if other.number > row.number for c in other.cells
    }
    return any(digit_pattern(cell) in below for cell in row.cells if cell)


def _has_numbers(rows: list[PreviewRow]) -> bool:
    """Whether some column has a digit in every row."""
    columns = zip(*(row.cells for row in rows), strict=False)
    return any(all(re.search(r"\d", cell) for cell in column) for column in columns)
