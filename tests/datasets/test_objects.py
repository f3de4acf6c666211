import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import InputError, Split, from_networkx, from_scipy
from tests.datasets.files import dense, weights


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.coo_array, sp.lil_array])
def test_from_scipy(form):
    adjacency = form(np.eye(6, k=4) * 3 + np.eye(6))
    labels = ["b", "a", "b", "a", None, np.nan]
    graph = from_scipy(
        adjacency, np.eye(6) * 9, labels, ids=list("uvwxyz"), split=Split([0, 1], [2], [3])
    )
    assert weights(graph) == {("u", "y"): 3, ("v", "z"): 3}
    assert (graph.class_names, graph.labels.tolist()) == (("a", "b"), [1, 0, 1, 0, -1, -1])
    np.testing.assert_array_equal(dense(graph.features), np.eye(6) * 9)
    assert (graph.cleaning.self_loops, graph.split.test.tolist()) == (6, [3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.ones((2, 3))], "square"),
        ([-np.ones((2, 2))], "weight -1"),
        ([np.ones((2, 2)), np.ones((3, 1))], "one row for each of 2"),
        ([np.ones((3, 3)), None, [1, 2, 3]], "dataset.task"),
        ([np.ones((2, 2)), None, np.eye(3)], "one label each"),
        ([[[0], [1, 0]]], "The adjacency: the rows differ in length"),
        ([np.ones((2, 2)), None, [[0], [1, 0]]], "labels: the rows differ in length"),
        ([np.ones((2, 2)), [[0], [1, 0]]], "features: the rows differ in length"),
        ([np.ones((2, 2)), None, [np.eye(2), np.eye(2, 3)]], "labels: the rows differ in length"),
    ],
)
def test_from_scipy_refuses(arguments, message):
    with pytest.raises(InputError, match=message):
        from_scipy(*arguments)


def test_from_networkx_refuses_a_list_as_one_weight():
    with pytest.raises(InputError, match="edge weights: the rows differ in length"):
        from_networkx(nx.Graph([(0, 1, {"weight": [1, 2]}), (1, 2)]))


def test_from_networkx_agrees_with_its_own_matrix():
    karate = nx.karate_club_graph()
    graph = from_networkx(karate, label="club")
    np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(karate))
    clubs = [club for _, club in karate.nodes(data="club")]
    assert [graph.class_names[label] for label in graph.labels] == clubs
    assert [each["kind"] for each in graph.preprocessing["features"]] == ["structure"]
    assert from_networkx(karate, weight=None).adjacency.max() == 1
    with pytest.raises(InputError, match="No node has the attribute 'clb'; they have 'club'"):
        from_networkx(karate, label="clb")


def test_attributes_are_encoded_as_columns_are_and_a_graph_can_grow():
    ring = nx.cycle_graph(10, nx.MultiDiGraph)
    for node, record in ring.nodes(data=True):
        record.update(y=node % 2, age=20 + node, kind="ab"[node < 3], x=[node == 1, node == 2])
    graph = from_networkx(ring, label="y")
    features, ages = dense(graph.features), np.arange(10.0)
    scaled = np.unique(features[:, 0])
    expected = np.column_stack([scaled, ages >= 3, ages < 3, ages == 1, ages == 2])
    np.testing.assert_allclose(features, expected, atol=1e-6)
    ring.add_node("new", age=99, kind="a", x=[0, 0])
    grown = from_networkx(ring, label="y", preprocessing=graph.preprocessing)
    np.testing.assert_array_equal(dense(grown.features)[:10], features)
    assert (grown.ids[-1], grown.labels[-1]) == ("new", -1)
    del ring.nodes["new"]["age"]
    with pytest.raises(InputError, match="node 'new': column 'age' has a gap"):
        from_networkx(ring, label="y", missing="refuse")


def test_attributes_get_the_roles_that_columns_do():
    ring = nx.cycle_graph(12)
    nx.set_edge_attributes(ring, 2.0, "strength")
    for node, record in ring.nodes(data=True):
        part = ["train", "train", "val", "test"][node // 3]
        record.update(y="ab?"[node % 3], part=part, age=node or None)
    graph = from_networkx(ring, label="y", unlabelled="?", missing="fill")
    assert (graph.num_features, graph.split.test.tolist()) == (2, [9, 10])
    assert graph.edge_table.columns["strength"].tolist() == [2] * 12
    with pytest.raises(InputError, match="attribute 'strenght'; they have 'strength'"):
        from_networkx(ring, weight="strenght")
