"""All of a graph's aggregates, in the same columns for every graph that a model meets."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import scipy.sparse as sp

from dropedge_lab.aggregates import edges, neighbours
from dropedge_lab.aggregates.block import Block, joined
from dropedge_lab.aggregates.fitted import Fitted
from dropedge_lab.graph import Graph

# Of wider features, the fullest columns are aggregated, and the others' principal directions.
_FULLEST, _DIRECTIONS = 64, 32
# A column that is mostly zeros has no telling minimum or maximum.
_FULL_SHARE = 0.5
# 600 MB. On a larger graph, the later kinds of aggregate are left out.
_MOST_VALUES, _FEWEST_KINDS = 150_000_000, 5


class Aggregator(Fitted):
    """The first graph that it is given settles the columns.

    hops:         how far to aggregate the features; 0 keeps to the node's own edges.
    in_and_out:   whether to aggregate a directed graph's two directions apart.
    edge_columns: whether to read the edge table.
    labels:       whether to aggregate the other nodes' training labels.
    """

    def __init__(self, hops: int, *, in_and_out: bool, edge_columns: bool, labels: bool) -> None:
        super().__init__()
        self._hops, self._in_and_out = hops, in_and_out
        self._edge_columns, self._labels = edge_columns, labels

    def blocks(self, graph: Graph) -> list[Block]:
        if self.arrays:
            return [*islice(self._blocks(graph), int(self.arrays["blocks"]))]
        self._fit(graph)
        blocks, size = [], 0
        for block in self._blocks(graph):
            blocks.append(block)
            if (size := size + block.values.size) + block.values.size > _MOST_VALUES:
                break
        self.arrays["blocks"] = np.array(len(blocks))
        return blocks

    def _fit(self, graph: Graph) -> None:
        table = graph.edge_table
        filled = fullness(graph)
        kept = _FULLEST if filled.size > _FULLEST + _DIRECTIONS else filled.size
        # On a large graph, a few columns get every kind of aggregate rather than many only one.
        room = _MOST_VALUES // (_FEWEST_KINDS * graph.num_nodes)
        has_room, kept = room >= _FULLEST + _DIRECTIONS, min(kept, max(room, 1))
        fullest = np.sort(np.argsort(-filled, kind="stable")[:kept])
        self.arrays = {
            "directed": np.array(graph.directed and self._in_and_out),
            "weighted": np.array((graph.adjacency.data != 1).any()),
            "edge_columns": np.array([*table.columns] if table and self._edge_columns else [], str),
            "has_rows": np.array(table is not None and self._edge_columns),
            "fullest": fullest,
            "full": np.flatnonzero(filled[fullest] > _FULL_SHARE),
            "basis": _basis(graph.features, fullest) if self._hops and has_room else np.empty(0),
        }

    def _blocks(self, graph: Graph) -> Iterator[Block]:
        """The most telling come first."""
        fitted = self.arrays
        graph = graph.oriented("forward" if fitted["directed"] else "undirected")
        views = edges.neighbourhoods(graph)
        own = [*edges.degrees(views, is_weighted=bool(fitted["weighted"]))]
        if fitted["has_rows"]:
            own += edges.column_summaries(graph, fitted["edge_columns"].tolist())
        yield joined(own)
        if self._labels:
            yield joined(neighbours.label_means(graph, views, self._hops))
        if not self._hops:
            return
        names: Sequence[str] = graph.feature_names
        summary = [
            Block(columns(graph.features, fitted["fullest"]), [names[i] for i in fitted["fullest"]])
        ]
        if (basis := fitted["basis"]).size:
            # Each direction is named after the column that weighs most in it.
            summary.append(Block(graph.features @ basis, [names[i] for i in abs(basis).argmax(0)]))
            yield summary[-1]
        values, names = joined([*summary, own[0]])
        del summary

        def titled(kind: str, values: np.ndarray, names: Sequence[str]) -> Block:
            return Block(values, [f"{name} of {kind}neighbours" for name in names])

        near = neighbours.mean(views[""], values)
        yield titled("", near, names)
        for kind in filter(None, views):
            yield titled(kind, neighbours.mean(views[kind], values), names)
        for _ in range(1, self._hops):
            yield titled("", near := neighbours.mean(views[""], near), names)
        full = [*fitted["full"], -1]
        for which in ("amax", "amin"):
            found = neighbours.extreme(views[""], values[:, full], which)
            yield titled("", found, [names[i] for i in full])


def fullness(graph: Graph) -> np.ndarray:
    """For each feature, the share of the nodes in which it is not zero."""
    features = graph.features
    if isinstance(features, np.ndarray):
        return np.asarray(np.count_nonzero(features, 0) / graph.num_nodes)
    return np.bincount(features.indices, minlength=graph.num_features) / graph.num_nodes


def columns(features: np.ndarray | sp.csr_array, chosen: np.ndarray) -> np.ndarray:
    """These features, in order, as a dense matrix."""
    values = features if chosen.size == features.shape[1] else features[:, chosen]
    return values if isinstance(values, np.ndarray) else values.toarray()


def _basis(features: np.ndarray | sp.csr_array, fullest: np.ndarray) -> np.ndarray:
    """The principal directions of the features that are not among the `fullest`."""
    from sklearn.utils.extmath import randomized_svd

    rest = np.setdiff1d(np.arange(features.shape[1]), fullest)
    if not rest.size:
        return np.empty(0)
    *_, directions = randomized_svd(features[:, rest], _DIRECTIONS, n_iter=3, random_state=0)
    basis = np.zeros((features.shape[1], len(directions)), np.float32)
    basis[rest] = directions.T
    return basis
