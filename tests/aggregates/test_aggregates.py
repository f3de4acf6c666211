"""The aggregates, against loops over a dense matrix and pandas."""

from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.aggregates import edges, neighbours
from dropedge_lab.aggregates.aggregator import Aggregator
from dropedge_lab.aggregates.block import joined
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.tasks import TASKS
from tests.graphs import relabelled, small_graph, varied_graph, with_edge_table


def aggregator(hops=2, labels=True):
    return Aggregator(hops, in_and_out=True, edge_columns=True, labels=labels)


def titled(block, name):
    return block.values[:, [each == name for each in block.names]]


@pytest.mark.parametrize("form", ["dense", "directed"])
@pytest.mark.parametrize("task", TASKS)
def test_a_nodes_own_label_never_reaches_its_aggregates(task, form):
    graph = varied_graph(task, form)
    # A number's scale is all training nodes', and the same in every row.
    graph = replace(graph, task=graph.task.restored(graph.task.as_json()))
    before = joined(aggregator().blocks(graph)).values
    for node in graph.split.train[:8]:
        after = joined(aggregator().blocks(relabelled(graph, [node]))).values
        assert after[node].tobytes() == before[node].tobytes()
        assert after.tobytes() != before.tobytes() or node >= 87


@pytest.mark.parametrize("task", TASKS)
def test_label_means_are_the_dense_formula(task):
    graph = varied_graph(task, "directed")
    found = joined(neighbours.label_means(graph, edges.neighbourhoods(graph), 2))
    arcs = graph.adjacency.toarray() > 0
    either = (arcs | arcs.T).astype(float)
    paths = either / np.maximum(either.sum(1), 1) @ either
    groups, is_known = np.random.PCG64(0).random_raw(90) % 5, np.isin(range(90), graph.split.train)
    paths *= np.where(is_known[:, None], groups[:, None] != groups, 0.8)
    for name, weights in {
        "the neighbours' labels": either,
        "the incoming neighbours' labels": arcs.T,
        "the outgoing neighbours' labels": arcs,
        "the labels two hops away": paths,
    }.items():
        known = weights[:, graph.split.train]
        count = known.sum(1, keepdims=True)
        means = known @ graph.known_labels()[graph.split.train] / np.where(count, count, np.nan)
        wanted = np.hstack([means, np.log1p(count)])
        np.testing.assert_allclose(titled(found, name), wanted, atol=1e-5)


def test_a_hubs_neighbours_cannot_be_told_apart_by_their_own_labels():
    leaves, labels = np.arange(1, 200), np.random.default_rng(0).integers(2, size=200)
    star, _ = undirected(200, leaves, 0 * leaves)
    graph = Graph(star, np.ones((200, 1)), labels, Split(leaves, [0], []))
    values = joined(aggregator().blocks(graph)).values[leaves]
    lacking, having = ({row.tobytes() for row in values[labels[leaves] == y]} for y in range(2))
    assert lacking == having


def test_the_neighbours_features_are_the_dense_formula():
    graph = varied_graph("classes", "directed")
    x, arcs = graph.features, graph.adjacency.toarray()
    either = np.maximum(arcs, arcs.T)

    def mean(a, values):
        return a @ values / np.maximum(a.sum(1, keepdims=True), 1e-9)

    def extreme(which):
        return [which(x[row > 0], 0) if row.any() else np.zeros(24) for row in either]

    wanted = [mean(either, x), mean(arcs.T, x), mean(arcs, x), mean(either, mean(either, x))]
    _, *found = aggregator(labels=False).blocks(graph)
    for block, values in zip(found, [*wanted, extreme(np.max), extreme(np.min)], strict=True):
        np.testing.assert_allclose(block.values[:, :24], values, atol=1e-5)


@pytest.mark.parametrize(("kind", "end"), [("incoming", "target"), ("outgoing", "source")])
def test_the_edges_columns_are_a_group_by(kind, end):
    pd = pytest.importorskip("pandas")
    graph = varied_graph("classes", "directed")
    table = graph.edge_table
    amount, date = table.columns.values()
    frame = pd.DataFrame({"sum": amount, "size": np.arcsinh(amount)})
    groups = frame.assign(age=(np.nanmax(date) - date) / 86_400).groupby(getattr(table, end))

    def spread(name):
        found = groups[name].agg(["mean", "min", "max"]).reindex(range(90))
        return found.assign(span=found["max"] - found["min"]).to_numpy()

    def total(sums):
        return np.arcsinh(sums.reindex(range(90), fill_value=0).to_numpy())[:, None]

    found = joined(aggregator(0).blocks(graph))
    for name, wanted in {
        f"the number of {kind} edges": total(groups.size()),
        f"the {kind} edges' 'amount {{ }} %s'": np.c_[total(groups["sum"].sum()), spread("size")],
        f"the {kind} edges' 'wann?'": spread("age"),
    }.items():
        np.testing.assert_allclose(titled(found, name), wanted, atol=1e-5)


def test_another_graph_gets_the_same_columns_or_an_error():
    graph, fitted = with_edge_table(small_graph()), aggregator()
    names = joined(fitted.blocks(graph)).names
    empty = graph.edge_table.renumbered(np.full(90, -1))
    for other in (with_edge_table(small_graph(1, weighted=True)), replace(graph, edge_table=empty)):
        assert joined(fitted.blocks(other)).names == names
    with pytest.raises(InputError, match="edge column 'amount"):
        fitted.blocks(small_graph())


def test_wide_features_give_the_same_aggregates_dense_or_sparse():
    pytest.importorskip("sklearn")
    sparse = small_graph(features=150, sparse=True)
    fitted = aggregator()
    first = joined(fitted.blocks(sparse)).values
    second = joined(fitted.blocks(replace(sparse, features=sparse.features.toarray()))).values
    assert fitted.arrays["basis"].shape == (150, 32)
    np.testing.assert_allclose(first, second, atol=1e-5)
