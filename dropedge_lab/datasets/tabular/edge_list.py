"""Read a table with one edge in each row."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.features import NUMBER
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.tabular.column_values import read_values
from dropedge_lab.datasets.tabular.database import places_in
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.edge_header import edge_sheet
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows, checked_weights, edge_columns
from dropedge_lab.datasets.tabular.files import open_table
from dropedge_lab.datasets.tabular.framing import Frame, without_remarks
from dropedge_lab.datasets.tabular.id_checks import check_ids
from dropedge_lab.datasets.tabular.roles.ends import check_one_kind, choose_ends
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.settings import EdgeColumns
from dropedge_lab.datasets.tabular.sheet import Cells, Sheet, as_strings
from dropedge_lab.graph import as_text

_WORTH_A_JOIN = 1_000_000


def read_edges(
    path: Path, dialect: Dialect, names: EdgeColumns, nodes: IdChoice | None, notes: list[str]
) -> EdgeRows:
    """`nodes` helps to tell the header from the first edge."""
    if nodes and dialect.comments is None and "\n#" not in "\n".join(["", *nodes.text()]):
        dialect = replace(dialect, comments=True)
    sheet = _under_header(open_table(path, dialect, "edges"), names, nodes, notes)
    check_limit(path, "edges", len(sheet))
    header, ends = sheet.header, choose_ends(sheet, names)
    sides = ends.source, ends.target
    ids, pairs = _numbered(path, [sheet.columns[side] for side in sides], nodes)
    for side in sides:  # Their text is most of the file, and what follows can use its room.
        sheet.columns[side] = replace(sheet.columns[side], values=pa.chunked_array([], pa.null()))
    pa.default_memory_pool().release_unused()
    check_limit(path, "nodes", len(ids))
    weights = None
    if ends.weight is not None:
        cells, fix = sheet.columns[ends.weight], "give a weight, or set dataset.weight=false"
        values = read_values(header.title(ends.weight), cells, NUMBER, fix)[:, 0]
        weights = checked_weights(values, cells.error)
    columns, left_out = edge_columns(sheet, (*sides, ends.weight), names.types)
    rows, locate = sheet.columns[0].rows, sheet.columns[0].locate
    edges = EdgeRows(
        str(path),
        ids,
        pairs,
        weights,
        ends.roles(header),
        lambda index: locate(int(rows[index])),
        header,
        columns,
        left_out,
    )
    if not dialect.first_version:
        check_ids(as_text(ids), edges.error)
    if names.bipartite is None and names.saved is None:
        check_one_kind(header, ends, ids, pairs)
    return _with_kinds(edges) if names.bipartite else edges


def _under_header(
    sheet: Sheet, names: EdgeColumns, nodes: IdChoice | None, notes: list[str]
) -> Sheet:
    if not sheet.header.numbered:
        return sheet
    sheet = edge_sheet(Frame(sheet), names, nodes, notes)

    def is_node(cell: str) -> bool:
        if nodes:
            return bool(nodes.known([cell]))
        return any(pc.any(pc.equal(each.values[1:-1], cell)).as_py() for each in sheet.columns)

    def is_edge(row: list[str]) -> bool:
        return "" not in row[:2] and any(is_node(cell) for cell in row if cell)

    return without_remarks(sheet, is_edge, notes)


def _numbered(
    path: Path, sides: list[Cells], nodes: IdChoice | None
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids as text, and each row's two indices among them. A missing id is empty."""
    values = [side.values for side in sides]
    if values[0].type != values[1].type or pa.types.is_nested(values[0].type):
        values = [side.strings() for side in sides]
    cells = pa.chunked_array([chunk for side in values for chunk in side.chunks], values[0].type)
    is_long = len(cells) > _WORTH_A_JOIN and cells.type == pa.string()
    if is_long and nodes and nodes.index(nodes.key).is_unique:
        # Most ends are written as the node table writes them, and a join finds those.
        known = nodes.text()
        codes = places_in(known, cells, path)
        is_other = codes < 0
        others, numbers = _encoded(cells.filter(pa.array(is_other)))
        codes[is_other] = len(known) + numbers
        ids, is_used = np.append(known, others), np.zeros(len(known) + len(others), bool)
        is_used[codes] = True
        if not is_used.all():
            ids, codes = ids[is_used], (is_used.cumsum(dtype=np.int32) - 1)[codes]
    else:
        ids, codes = _encoded(cells)
    return ids, codes.reshape(2, -1).T


def _encoded(cells: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    encoded = cells.dictionary_encode("encode").chunks
    found = pa.chunked_array([each.dictionary for each in encoded[-1:]], cells.type)
    codes = np.concatenate([np.empty(0, np.int32), *(each.indices.to_numpy() for each in encoded)])
    return as_strings(found).to_numpy(), codes


def _with_kinds(edges: EdgeRows) -> EdgeRows:
    """With each id after its column's name, as `user:1` and `item:1`."""
    names, ends = list[str](), []
    for role, side in zip(("source", "target"), edges.ends.T, strict=True):
        used, codes = np.unique(side, return_inverse=True)
        ends.append(codes + len(names))
        kind = role if edges.roles["source"] == edges.roles["target"] else edges.roles[role]
        names += (name and f"{kind}:{name}" for name in edges.names[used])
    return replace(edges, names=np.array(names, object), ends=np.column_stack(ends))
