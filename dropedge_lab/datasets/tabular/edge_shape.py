"""Recognise text that would pass for an edge list: matrices, adjacency lists and count lines."""

import math
from dataclasses import dataclass

from dropedge_lab.datasets.assembly.limits import LIMITS
from dropedge_lab.datasets.assembly.names import as_number
from dropedge_lab.datasets.tabular.numerals import digit_pattern
from dropedge_lab.datasets.tabular.text_file import PreviewRow, TextFile
from dropedge_lab.errors import InputError

# An edge list with no header is seldom this wide.
_WIDE = 5


def check_shape(table: TextFile) -> None:
    """Refuse a table that does not have an edge in each row."""
    width, rows = table.width, table.rows
    if max(len(row.cells) for row in rows) < 3:
        return
    count = table.count_rows(width + 2)
    numbers = [[as_number(cell.replace(",", ".")) for cell in row.cells] for row in rows]
    if width < _WIDE:
        is_square = count == width and all(
            row[at : at + 1] == [0] for at, row in enumerate(numbers)
        )
    else:  # It may have the nodes' names above it and beside it.
        is_square = abs(count - width) <= 1 and not any(map(math.isnan, numbers[-1][1:]))
    patterns = {digit_pattern(cell.rstrip(":")) for row in rows for cell in row.cells}
    if is_square:
        shape = "a square table, like an adjacency matrix"
        fix = "save it as Matrix Market, by scipy.io.mmwrite('edges.mtx', matrix)"
    elif count <= 3 and width >= _WIDE:
        shape = f"{count} rows of {width:,} columns, like a 2×E edge_index"
        fix = "transpose it"
    elif len({len(row.cells) for row in rows} - {1}) >= 3 and len(patterns) == 1:
        shape = "rows of many lengths, like an adjacency list"
        fix = "convert it, by networkx.read_adjlist and write_edgelist"
    else:
        return
    raise InputError(
        f"{table.path} has {shape}, but an edge list has one edge in each row; {fix}. If it is an "
        "edge list, set dataset.source and dataset.target."
    )


@dataclass(frozen=True)
class Counts:
    """A first row that may be the numbers of nodes and of edges. `edges` is as it is written."""

    row: PreviewRow
    nodes: int
    edges: str


def count_line(table: TextFile) -> Counts | None:
    """The first row, if it is like `4 5` or `4 4 5`, with 5 the number of rows below it."""
    first = table.rows[0]
    cells = [cell for cell in first.cells if cell.isdecimal() and len(cell) < 12]
    if len(table.rows) < 3 or len(cells) != len(first.cells) or len(cells) not in (2, 3):
        return None
    numbers = [int(cell) for cell in cells]
    if (len(cells) == 3 and numbers[0] != numbers[1]) or max(numbers) > LIMITS["edges"]:
        return None
    below = table.count_rows(max(numbers) + 2) - 1
    for edges, nodes in ((-1, 0), (0, -1)):
        if numbers[edges] == below:
            return Counts(first, numbers[nodes], cells[edges])
    return None
