import numpy as np
import pytest

from dropedge_lab import MLP, GCNb, InputError, TrainSettings, fit, make_sbm


@pytest.mark.parametrize(("nodes", "edges"), [(10, 0), (100, 612), (3000, 20_001)])
def test_has_exactly_the_sizes_asked_for(nodes, edges):
    graph = make_sbm(nodes=nodes, edges=edges, features=5, classes=2, homophily=1)
    sizes = graph.num_nodes, graph.num_edges, graph.num_features, graph.num_classes
    assert sizes == (nodes, edges, 5, 2)


def test_degrees_are_skewed_and_homophily_is_as_set():
    graph = make_sbm(homophily=0.6)
    degrees, entries = np.diff(graph.adjacency.indptr), graph.adjacency.tocoo()
    assert degrees.max() > 10 * degrees.mean() > 10 * np.median(degrees)
    within = (graph.labels[entries.row] == graph.labels[entries.col]).mean()
    assert within == pytest.approx(0.6 + 0.4 / 8, abs=0.02)


def test_the_seeds_decide_the_graph_and_the_split_apart():
    first, again, other, resplit = (
        make_sbm(nodes=500, edges=1000, **seeds)
        for seeds in ({}, {}, {"graph_seed": 1}, {"split_seed": 1})
    )
    assert first.fingerprint == again.fingerprint != resplit.fingerprint
    assert (
        (first.adjacency != resplit.adjacency).nnz == 0 < (first.adjacency != other.adjacency).nnz
    )


def test_the_edges_help_beyond_the_features():
    graph, settings = make_sbm(nodes=2000, edges=20_000, inductive=True), TrainSettings(epochs=30)
    mlp, gcn = (fit(graph, kind(depth=2), settings=settings).val_acc for kind in (MLP, GCNb))
    assert 0.3 < mlp < 0.6 < 0.9 < gcn


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"nodes": 100}, "at most 137 edges"), ({"nodes": 10**12}, "dataset.nodes")],
)
def test_impossible_sizes_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        make_sbm(**settings)
