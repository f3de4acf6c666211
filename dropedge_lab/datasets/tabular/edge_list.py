"""An edge list in text, read a block at a time so that its text is never all in memory."""

import copy
import math
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import numpy as np

from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import distinct, quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.edge_layout import find_layout
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows, checked_weights
from dropedge_lab.datasets.tabular.edge_shape import check_shape, count_line
from dropedge_lab.datasets.tabular.id_index import UNKNOWN, IdIndex
from dropedge_lab.datasets.tabular.numerals import plain_numbers, read_numbers
from dropedge_lab.datasets.tabular.roles.ends import (
    EdgeColumns,
    check_first_two,
    choose_ends,
    note_guessed_weight,
    note_two_kinds,
)
from dropedge_lab.datasets.tabular.roles.ids import IdChoice
from dropedge_lab.datasets.tabular.text_file import Dialect, TextFile, decoded


def read_edges(
    path: Path, dialect: Dialect, names: EdgeColumns, nodes: IdChoice | None, notes: Notes
) -> EdgeRows:
    """Read an edge list. `nodes` helps to tell its header from its first edge."""
    if nodes and dialect.comments is None and not any(n.lstrip()[:1] == "#" for n in nodes.text()):
        dialect = replace(dialect, comments=True)
    table = TextFile(path, dialect, names.is_header)
    table.check_length("edges")
    ids = nodes.known(cell for row in table.rows for cell in row.cells) if nodes else None
    if not (names.names_ends or table.header):
        check_shape(table)
    if names.header is None and (counts := count_line(table)):
        tried = copy.copy(notes)
        edges = _read(table.below(counts.row), names, ids, tried)
        if len(edges.names) <= counts.nodes <= 2 * len(edges.names):
            said = f"{path}, row {counts.row.number}: {quoted_list(counts.row.cells)}"
            is_edge = len(counts.row.cells) == table.width and (
                counts.edges in edges.names or (ids is not None and counts.edges in ids)
            )
            if not is_edge:
                notes[:] = tried
                notes.append(f"{said} was taken to count the nodes and the edges.")
                return edges
            notes.warn(
                f"{said} was taken as an edge, but may count the nodes and the edges; "
                "dataset.header=true skips it."
            )
    return _read(table, names, ids, notes)


def _read(
    table: TextFile, names: EdgeColumns, ids: Container[str] | None, notes: Notes
) -> EdgeRows:
    layout, file = find_layout(table, names, ids, notes), str(table.path)
    header, width = layout.header, len(layout.header.cells)
    if header.numbered and width > 2 and not names.names_ends:
        check_first_two(file, next(table.blocks(layout.after, width))[1], notes)
    columns = choose_ends(header, names, notes, layout.numeric)

    numbers, weight_reader, count = IdIndex(), _WeightReader(table), 0
    pairs, lines = [np.empty((0, 2), np.int32)], [np.empty(0, np.int32)]
    weights = [np.empty(0, np.float32)]
    for rows, cells in table.blocks(layout.after, width, packed=True):
        named = cells[:, [columns.source, columns.target]].ravel()
        ends = numbers.nodes_of(named)
        if ends.min() == UNKNOWN:
            first = int(ends.argmin())
            name = decoded(named)[first].strip()
            unclosed = f"the id {quoted(name)} runs over a line's end; close its quotation mark."
            raise table.error(rows[first // 2], unclosed)
        pairs.append(ends.reshape(-1, 2))
        lines.append(rows.astype(np.int32))
        if columns.weight is not None:
            weights.append(weight_reader.read(rows, decoded(cells[:, columns.weight])))
        check_limit(file, "edges", count := count + len(rows))
        check_limit(file, "nodes", len(numbers))

    edges = EdgeRows(
        file,
        np.array(list(numbers), object),
        np.concatenate(pairs),
        None if columns.weight is None else np.concatenate(weights),
        columns.roles,
        np.concatenate(lines),
    )
    if columns.guesses_weight:
        note_guessed_weight(columns, weight_reader.low, weight_reader.high, notes)
    note_two_kinds(edges, header, notes)
    return edges


class _WeightReader:
    """Reads the weight column, with one decimal mark for all its blocks."""

    def __init__(self, table: TextFile) -> None:
        self._table = table
        self._examples: list[str] = []
        self.low, self.high = math.inf, -math.inf

    def read(self, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        table = self._table
        values = None if self._examples else plain_numbers(table, cells)
        if values is None:
            codes, texts = distinct(cells)
            numbers = read_numbers(
                texts + self._examples,
                table,
                lambda code, message: table.error(rows[np.argmax(codes == code)], message),
            )
            values = np.append(numbers[: len(texts)], np.nan)[codes]
            self._examples = self._examples or [t for t in texts if "," in t or "." in t][:100]
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
        return checked_weights(values, lambda at, message: table.error(rows[at], message), cells)
