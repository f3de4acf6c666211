"""An edge list, read a block at a time so that its text is never all in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.features import LARGEST
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import distinct, natural_order, quoted
from dropedge_lab.datasets.tabular.edge_layout import EdgeColumns, find_layout
from dropedge_lab.datasets.tabular.id_index import UNKNOWN, IdIndex
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.numerals import plain_numbers, read_numbers
from dropedge_lab.datasets.tabular.text_file import Dialect, Table, decoded
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Cleaning, as_text, undirected


def read_edges(
    path: Path, dialect: Dialect, names: EdgeColumns, nodes: NodeTable | None, notes: list[str]
) -> tuple[sp.csr_array, Cleaning, np.ndarray]:
    """Read an edge list, and return its adjacency, what was cleaned, and the sorted node ids."""
    ids = None if nodes is None else nodes.ids[nodes.order]
    if ids is not None and dialect.comments is None and not np.strings.startswith(ids, "#").any():
        dialect = replace(dialect, comments=True)
    table = Table(path, dialect, names.is_header)
    numbers = IdIndex(None if ids is None else ids.tolist())
    layout = find_layout(table, names, None if ids is None else numbers, notes)
    table.check_length("edges")

    pairs, weights, count = [np.empty((0, 2), np.int32)], [np.empty(0, np.float32)], 0
    weight_reader = _WeightReader(table)
    for rows, cells in table.blocks(layout.after, layout.width, packed=True):
        named = cells[:, [layout.source, layout.target]].ravel()
        ends = numbers.nodes_of(named)
        if ends.min() == UNKNOWN:
            first = int(ends.argmin())
            raise table.error(rows[first // 2], _unknown_node_message(decoded(named), first, nodes))
        pairs.append(ends.reshape(-1, 2))
        if layout.weight is not None:
            weights.append(weight_reader.read(rows, decoded(cells[:, layout.weight])))
        check_limit(path, "edges", count := count + len(rows))
        check_limit(path, "nodes", len(numbers))

    edges, weight = np.concatenate(pairs), np.concatenate(weights)
    if not count:
        notes.append(f"{path} has no edges below its header.")
    if ids is None:
        if not count:
            raise InputError(notes[-1])
        found = as_text(np.array(list(numbers), object))
        order = natural_order(found)
        ids, edges = found[order], np.argsort(order).astype(np.int32)[edges]
    del numbers, pairs, weights
    if zeros := weight.size - np.count_nonzero(weight):
        notes.append(f"{path.name}: {zeros:,} rows have weight 0, and make no edge.")
    weighted = None if layout.weight is None else weight
    return *undirected(len(ids), edges[:, 0], edges[:, 1], weighted), ids


def _unknown_node_message(named: np.ndarray, place: int, nodes: NodeTable | None) -> str:
    name = named[place].strip()
    if not name:
        return "an end of the edge is empty; fill it in, or remove the row."
    if nodes is None or "\n" in name:
        return f"the id {quoted(name)} runs over a line's end; close its quotation weight_reader."
    advice = nodes.id_advice(name, map(str.strip, named[:200]))
    return f"node {quoted(name)} is not in {nodes.path}; {advice}."


class _WeightReader:
    """Reads the weight column, with one decimal mark for all its blocks."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._examples: list[str] = []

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
        if not (fine := (values >= 0) & (values <= LARGEST)).all():
            place = int(fine.argmin())
            text = cells[place].strip()
            problem = "negative" if values[place] < 0 else "not a finite number"
            raise table.error(
                rows[place],
                f"the weight {f'{quoted(text)} is {problem}' if text else 'is missing'}; give one "
                "of 0 or more, or ignore the weights with dataset.weight=false.",
            )
        return values.astype(np.float32)
