"""What a node's own edges say: their number, and the sums and spans of their columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from dropedge_lab.aggregates.block import Block, named, ratio
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph

_DAY = 86_400


def neighbourhoods(graph: Graph) -> dict[str, sp.csr_array]:
    """Matrices whose row i holds node i's neighbours: all of them, and each direction's apart."""
    arcs = graph.adjacency
    if not graph.directed:
        return {"": arcs}
    turned = arcs.T.tocsr()
    return {"": arcs.maximum(turned), "incoming ": turned, "outgoing ": arcs}


def degrees(views: dict[str, sp.csr_array], *, is_weighted: bool) -> Iterator[Block]:
    counts = {kind: np.diff(matrix.indptr) for kind, matrix in views.items()}
    for kind, matrix in views.items():
        yield named(f"the number of {kind}neighbours", np.log1p(counts[kind]))
        if is_weighted:
            yield named(f"the {kind}edges' weight", np.log1p(matrix.sum(1)))
    if len(views) > 1:
        yield named("the share of incoming neighbours", ratio(counts["incoming "], counts[""]))


def column_summaries(graph: Graph, names: Sequence[str]) -> Iterator[Block]:
    """Of the rows of the edge table, which keep their repeats. Sums and counts are compressed."""
    table, nodes = _table_of(graph), graph.num_nodes
    for name in (name for name in names if name not in table.columns):
        raise InputError(
            f"The model was trained with the edge column {name!r}, which {graph.name} lacks; give "
            "edges with the same columns."
        )
    sides = {"": [table.source, table.target]}
    if graph.directed:
        sides = {"incoming ": [table.target], "outgoing ": [table.source]}
    counts = {kind: _sums(ends, None, nodes) for kind, ends in sides.items()}
    yield from _totals("the number of {}edges", counts)
    for name in names:
        values = table.columns[name].astype(np.float64)
        is_known = ~np.isnan(values)
        known = {kind: [each[is_known] for each in ends] for kind, ends in sides.items()}
        values, title = values[is_known], "the {}edges' " + repr(name).replace("{}", "{ }")
        if name in table.dates:
            # Counted back from the latest edge, so that a later export looks like this one.
            values = (values.max(initial=-np.inf) - values) / _DAY
        else:
            sums = {kind: _sums(ends, values, nodes) for kind, ends in known.items()}
            yield from _totals(title, sums)
            values = np.arcsinh(values)
        for kind, ends in known.items():
            yield named(title.replace("{}", kind), *_spread(ends, values, nodes))


def _table_of(graph: Graph) -> EdgeTable:
    """Its own, even if that is empty, or else a row for each edge."""
    if graph.edge_table is not None:
        return graph.edge_table
    once = graph.adjacency.tocoo() if graph.directed else sp.triu(graph.adjacency)
    return EdgeTable(*once.coords)


def _totals(title: str, sums: dict[str, np.ndarray]) -> Iterator[Block]:
    for kind, values in sums.items():
        yield named(title.replace("{}", kind), np.arcsinh(values))
    if len(sums) > 1:
        incoming, outgoing = sums.values()
        balance = ratio(incoming - outgoing, abs(incoming) + abs(outgoing))
        yield named(f"{title.replace('{}', '')}, in against out", balance)


def _sums(ends: list[np.ndarray], values: np.ndarray | None, nodes: int) -> np.ndarray:
    return np.asarray(sum(np.bincount(each, values, nodes) for each in ends))


def _spread(ends: list[np.ndarray], values: np.ndarray, nodes: int) -> list[np.ndarray]:
    """Each node's mean, least and greatest value, and the span between those two."""
    low, high = np.full((2, nodes), np.nan)
    for each in ends:
        np.fmin.at(low, each, values)
        np.fmax.at(high, each, values)
    return [ratio(_sums(ends, values, nodes), _sums(ends, None, nodes)), low, high, high - low]
