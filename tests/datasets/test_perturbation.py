"""`label_share`, `label_noise` and `edge_noise`; and the traits that `groups=` reads."""

from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from dropedge_lab.datasets.perturbation import Perturbation
from dropedge_lab.datasets.traits import traits
from dropedge_lab.errors import InputError
from tests.graphs import directed_graph, small_graph, with_edge_table, with_task

TASKS = ("classes", "multilabel", "regression")


def changed(before, after):
    train = after.split.train
    return set(train[(before.labels[train] != after.labels[train]).reshape(len(train), -1).any(1)])


def edges(graph):
    return set(zip(*graph.adjacency.nonzero(), strict=True))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", range(3))
def test_validation_and_test_nodes_keep_their_labels(task, seed):
    graph = with_task(small_graph(seed), task)
    after = Perturbation(0.5, 0.4, 1).applied(graph, seed)
    for part in ("val", "test"):
        nodes = getattr(graph.split, part)
        assert np.array_equal(getattr(after.split, part), nodes)
        assert np.array_equal(after.labels[nodes], graph.labels[nodes])
    assert not after.is_labelled[np.setdiff1d(graph.split.train, after.split.train)].any()
    assert len(changed(graph, after)) == round(0.4 * after.split.train.size)


@pytest.mark.parametrize("seed", range(3))
def test_a_smaller_share_is_part_of_a_larger_one_and_keeps_every_class(seed):
    graph, shares = small_graph(seed, nodes=300), (0.001, 0.1, 0.35, 0.8, 1)
    kept = [Perturbation(share).applied(graph, seed).split.train for share in shares]
    assert all(set(fewer) < set(more) for fewer, more in pairwise(kept))
    counts = np.bincount(graph.labels[graph.split.train])
    for share, nodes in zip(shares, kept, strict=True):
        assert np.bincount(graph.labels[nodes]).tolist() == [
            max(round(share * n), 1) for n in counts
        ]


@pytest.mark.parametrize("task", TASKS)
def test_less_label_noise_is_part_of_more(task):
    graph = with_task(small_graph(nodes=200), task)
    less, more = (Perturbation(label_noise=noise).applied(graph, 1) for noise in (0.1, 0.5))
    nodes = list(changed(graph, less))
    assert nodes and np.array_equal(less.labels[nodes], more.labels[nodes])


def test_a_wrong_label_is_any_other_class_alike():
    graph = small_graph(nodes=3000, classes=4)
    train = graph.split.train
    steps = (Perturbation(label_noise=1).applied(graph, 0).labels - graph.labels)[train] % 4
    assert np.bincount(steps) / len(train) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.04)


@pytest.mark.parametrize("graph", [small_graph(), directed_graph(), small_graph(weighted=True)])
def test_random_edges_are_new_and_nested(graph):
    less, more = (Perturbation(edge_noise=noise).applied(graph, 0) for noise in (0.25, 2))
    assert edges(graph) < edges(less) < edges(more)
    assert less.num_edges == graph.num_edges + round(graph.num_edges / 4)
    assert more.num_edges == 3 * graph.num_edges
    assert np.array_equal(more.adjacency[graph.adjacency.nonzero()], graph.adjacency.data)


def test_trees_see_the_random_edges_too():
    graph = with_edge_table(small_graph())
    after = Perturbation(edge_noise=1).applied(graph, 0)
    rows = (
        after.edge_table.source[len(graph.edge_table) :],
        after.edge_table.target[len(graph.edge_table) :],
    )
    assert {*zip(*rows, strict=True), *zip(*rows[::-1], strict=True)} == edges(after) - edges(graph)


def test_the_runs_seed_draws_unless_noise_seed_is_set():
    graph = small_graph()

    def drawn(seed, **more):
        return Perturbation(0.5, 0.2, 0.5, **more).applied(graph, seed).fingerprint

    assert drawn(0) == drawn(0) == drawn(5, noise_seed=0) != drawn(5)


def test_inductive_training_still_sees_the_nodes_that_lose_their_labels():
    graph = replace(small_graph(), inductive=True)
    after = Perturbation(0.3).applied(graph, 0)
    assert np.array_equal(after.seen_in_training, graph.split.train)
    assert after.validation_view().num_nodes == graph.num_nodes


def test_no_effect_is_no_setting():
    assert Perturbation(1, 0, 0, noise_seed=3).settings() == {}
    assert Perturbation(label_noise=1).settings() == {"dataset.label_noise": 1.0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label_share": 0}, "above 0"),
        ({"label_share": 20}, "label_share must be a number, at least 0 and at most 1"),
        ({"label_noise": "some"}, "label_noise must be a number"),
        ({"edge_noise": 11}, "at most 10"),
        ({"edge_noise": 10}, "over half of the"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Perturbation(**settings).applied(small_graph(), 0)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("graph", [small_graph(weighted=True), directed_graph()])
def test_degree_and_homophily_agree_with_networkx(graph, task):
    graph = Perturbation(0.3).applied(with_task(graph, task), 0)  # Some neighbours lack a label.
    network, labels = nx.from_scipy_sparse_array(graph.adjacency), graph.labels

    def alike(a, b):
        if task == "multilabel":
            either = (labels[a] | labels[b]).sum()
            return (labels[a] & labels[b]).sum() / either if either else 1
        middle = np.nanmedian(labels)
        return (
            labels[a] == labels[b]
            if task == "classes"
            else (labels[a] > middle) == (labels[b] > middle)
        )

    found = traits(graph, graph.split.test)
    assert found["degree"].tolist() == [network.degree[node] for node in graph.split.test]
    shares = [[alike(a, b) for b in network[a] if graph.is_labelled[b]] for a in graph.split.test]
    expected = [np.mean(each) if each else np.nan for each in shares]
    assert found["homophily"] == pytest.approx(expected, nan_ok=True)
