from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.graph import REPEATED, Graph, Split, directed, undirected


def graph_of(source, target, **columns):
    adjacency, _ = undirected(4, source, target)
    table = EdgeTable(source, target, {name: np.array(each) for name, each in columns.items()})
    return Graph(adjacency, np.eye(4), [0, 1, 0, 1], Split([1, 3], [0], [2]), edge_table=table)


@pytest.mark.parametrize("repeated", REPEATED)
def test_repeated_edges_merge_as_asked_whenever_direction_is_dropped(repeated):
    source, target, weight = np.random.default_rng(0).integers([0, 0, 1], [6, 6, 4], (50, 3)).T
    merge, arcs = {"max": max, "sum": sum, "count": len}[repeated], np.zeros((6, 6))
    for s, t in zip(source, target, strict=True):
        arcs[s, t] = merge(weight[(source == s) & (target == t)]) * (s != t)
    both = (
        np.maximum(arcs, arcs.T)
        if repeated == "max"
        else np.where(arcs == arcs.T, arcs, arcs + arcs.T)
    )
    found = directed(6, source, target, weight, repeated)[0]
    graph = Graph(found, np.eye(6), [0] * 6, Split([], [], []), directed=True, repeated=repeated)
    assert np.array_equal(found.toarray(), arcs)
    assert np.array_equal(graph.as_undirected().adjacency.toarray(), both)
    assert np.array_equal(undirected(6, source, target, weight, repeated)[0].toarray(), both)


def test_the_fingerprint_has_what_the_adjacency_lacks_in_any_order_of_rows():
    mirrored = graph_of([0, 1, 1, 3], [1, 0, 3, 1])
    assert mirrored.fingerprint == replace(mirrored, edge_table=None).fingerprint
    paid = graph_of([0, 1], [1, 3], amount=[1.0, np.nan])
    assert paid.fingerprint == graph_of([1, 0], [3, 1], amount=[-np.nan, 1.0]).fingerprint
    others = [
        graph_of([0, 1], [1, 3]),
        graph_of([1, 1], [0, 3]),
        graph_of([0, 0, 1, 1], [1, 1, 3, 3]),
    ]
    others += [mirrored, paid, graph_of([0, 1], [1, 3], amount=[np.nan, 1.0])]
    assert len({each.fingerprint for each in others}) == len(others)


def test_training_sees_no_row_of_a_node_that_it_does_not_see():
    graph = replace(graph_of([0, 3, 2], [1, 1, 3], amount=[5.0, 6.0, 7.0]), inductive=True)
    table = graph.training_view().edge_table
    assert [each.tolist() for each in (table.source, table.target, table.columns["amount"])] == [
        [1],
        [0],
        [6],
    ]
