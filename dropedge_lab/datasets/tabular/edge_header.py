"""Where an edge list's rows begin, and whether it has a header."""

import math
from itertools import dropwhile

import numpy as np
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.names import as_number, quoted, quoted_list
from dropedge_lab.datasets.tabular.dialect import SPACE
from dropedge_lab.datasets.tabular.framing import FirstRow, Frame
from dropedge_lab.datasets.tabular.numerals import digit_pattern
from dropedge_lab.datasets.tabular.roles.ends import names_ends
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.settings import EdgeColumns
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError

# An edge list with no header is seldom this wide.
_WIDE = 5


def edge_sheet(frame: Frame, names: EdgeColumns, nodes: IdChoice | None, notes: list[str]) -> Sheet:
    """The edges, under their header."""
    known = None if names.header is False else frame.named_row(lambda row: names_ends(row, names))
    if not (known or names.source or names.target):
        _check_shape(frame)
    if names.header is None and _counts_the_rest(frame, names):
        notes.append(f"{frame.sheet.name}: its first row was taken to count the nodes and edges.")
        frame = Frame(frame.sheet[frame.rows[1].index :])
    first, is_header = _first_row(frame, known, names, nodes)
    if max(len(first.cells), frame.width) < 2:
        raise frame.error(
            first,
            f"{quoted(first.cells[0])} is one cell, but an edge needs a source and a target; set "
            "dataset.separator to what is between them.",
        )
    if is_header and first is not known:
        notes.append(f"{frame.sheet.name}: {quoted_list(first.cells)} was taken as the header.")
    hint = " or, if it has one, set dataset.header=true"
    if is_header:
        hint = " or, if they are split wrongly, set dataset.separator"
    return frame.table(first, is_header, notes, hint)


def _first_row(
    frame: Frame, known: FirstRow | None, names: EdgeColumns, nodes: IdChoice | None
) -> tuple[FirstRow, bool]:
    """Skip any title, and return (the header, True) or (the first edge, False)."""
    ids = nodes.known(cell for row in frame.rows for cell in row.cells) if nodes else set()

    def is_edge(row: FirstRow) -> bool:
        ends = row.cells[:2]
        if len(ends) == 2 and all(cell in ids or cell.isdigit() for cell in ends):
            return True
        others = (r for r in frame.rows if r.index > row.index and r.cells != row.cells)
        below = {digit_pattern(cell) for other in others for cell in other.cells}
        return len(ends) == 2 and all(digit_pattern(cell) in below for cell in row.cells if cell)

    def fits(row: FirstRow) -> bool:
        size = len(row.cells)
        return size == frame.width or (size > frame.width and row.fields == frame.fields)

    first, *below = dropwhile(lambda row: not (fits(row) or is_edge(row)), frame.rows)
    if not first.cells[0] and _counts_columns(first.cells[1:]):  # pandas, with its index.
        return first, names.header is not False
    has_node = any(cell in ids for row in (first, *below[:1]) for cell in row.cells)
    are_names = len(below) > 1 and not (has_node or is_edge(first) or is_edge(below[0]))
    if are_names and all(map(is_edge, below[1:-1] or below[1:])):  # A title as wide as the header.
        first, *below = below if fits(below[0]) else below[1:]
    if names.header is not None:
        return (known or first) if names.header else first, names.header
    if known and not any(is_edge(row) for row in frame.rows if row.index <= known.index):
        return known, True
    if below and names.saved is None and _may_be_pandas_header(frame, first, names, nodes):
        raise frame.error(
            first,
            f"{quoted_list(first.cells)} could be an edge, or the header that pandas writes for "
            "columns with no names; set dataset.header=true or false.",
        )
    if is_edge(first) or any(cell in ids for cell in first.cells[:2]):
        return first, False
    # A header has no number where the rows below it have one.
    pairs = zip(first.cells, below[0].cells if below else (), strict=False)
    is_title = any("0" in digit_pattern(b) and "0" not in digit_pattern(a) for a, b in pairs)
    has_nodes_below = bool(below) and all(row.cells[0] in ids for row in below[:5])
    if is_title or has_nodes_below or frame.width < 2 or (below and is_edge(below[0]) and ids):
        return first, True
    shown = quoted_list(first.cells)
    raise frame.error(
        first, f"{shown} could be a header or an edge; set dataset.header=true or false."
    )


def _counts_columns(cells: list[str]) -> bool:
    return len(cells) > 1 and cells == [str(place) for place in range(len(cells))]


def _may_be_pandas_header(
    frame: Frame, first: FirstRow, names: EdgeColumns, nodes: IdChoice | None
) -> bool:
    """Whether it is 0,1 as pandas writes that, and the rest does not show it to be an edge."""
    source, *others = frame.sheet.columns
    if first.index or source.dialect.separator == SPACE or not _counts_columns(first.cells):
        return False
    tails, heads = source.values[1:], others[0].values[1:]
    # If the edge is listed again, either reading gives one graph.
    may_repeat = names.repeated == "max" and len(first.cells) == 2
    again = [("1", "0"), ("0", "1")] if may_repeat else [("1", "0")]
    if any(pc.any(pc.and_(pc.equal(tails, a), pc.equal(heads, b))).as_py() for a, b in again):
        return False
    # As in a path or a tree, whose first row is the only edge of a node.
    linked = (cell for side in (tails, heads) for cell in side.unique().to_pylist())
    return not nodes or {*nodes.text()}.difference(linked) not in ({"0"}, {"1"}, {"0", "1"})


def _counts_the_rest(frame: Frame, names: EdgeColumns) -> bool:
    """Whether the first row is like `4 5` or `4 4 5`, above 5 edges among about 4 nodes."""
    first, count = frame.rows[0], str(frame.count - 1)
    if frame.count < 3 or len(first.cells) > 3 or count not in (first.cells[0], first.cells[-1]):
        return False
    nodes = {*first.cells[:-1]} if first.cells[-1] == count else {*first.cells[1:]}
    if len(nodes) != 1 or not (size := nodes.pop()).isdecimal():
        return False
    ends = [cells[first.index + 1 :].strings().unique() for cells in frame.sheet.columns[:2]]
    ids = {cell for side in ends for cell in side.to_pylist() if cell.isdigit()}
    if not len(ids) <= int(size[:19]) <= 2 * len(ids):
        return False
    if len(first.cells) != frame.width or count not in ids:
        return True
    if names.saved is not None:
        return False
    raise frame.error(
        first,
        f"{quoted_list(first.cells)} could be an edge, or count the nodes and the edges; set "
        "dataset.header=true to skip it, or dataset.header=false.",
    )


def _check_shape(frame: Frame) -> None:
    """Refuse a table that does not have an edge in each row."""
    width, rows, count = frame.width, frame.rows, frame.count
    if max(len(row.cells) for row in rows) < 3:
        return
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
        shape, fix = f"{count} rows of {width:,} columns, like a 2×E edge_index", "transpose it"
    elif len({len(row.cells) for row in rows} - {1}) >= 3 and len(patterns) == 1:
        shape = "rows of many lengths, like an adjacency list"
        fix = "convert it, by networkx.read_adjlist and write_edgelist"
    elif 2 * np.count_nonzero([not row.cells[0] for row in rows]) > len(rows):
        shape = "blank cells down its first column, as if each source were written only once"
        fix = "fill them in from above"
    else:
        return
    raise InputError(
        f"{frame.sheet.name} has {shape}, but an edge list has one edge in each row; {fix}. If it "
        "is an edge list, set dataset.source and dataset.target."
    )
