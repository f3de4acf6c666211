"""The drawn numbers show what §5.1 of Huang et al. says of them."""

import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab.figures import small_cora


@pytest.fixture(scope="module")
def graph():
    return lab.load_small_cora()


def curves(data, by):
    return data.dropna(subset="distance").pivot(index="depth", columns=by, values="distance")


def test_the_graph_is_two_pieces_of_cora_with_its_two_leading_singular_directions(graph):
    assert sorted(np.bincount(lab.Smoothing(graph).component)) == [26, 654]
    cora, nodes = lab.load_planetoid("cora"), graph.ids.astype(int)
    assert not (graph.adjacency != cora.adjacency[nodes][:, nodes]).nnz
    x = cora.features[nodes].toarray().astype(float)
    values, vectors = np.linalg.eigh(x @ x.T)
    leading = (vectors[:, -2:] * np.sqrt(values[-2:]))[:, ::-1]
    np.testing.assert_allclose(np.abs(graph.features), np.abs(leading), atol=1e-6)


def test_gcn_and_resgcn_reach_the_subspace_while_a_bias_or_a_teleport_keeps_away(graph):
    data, smoothing = small_cora.models_table(graph, 0), lab.Smoothing(graph)
    distance = curves(data, "model")
    left = distance.iloc[-1] / distance.iloc[0]
    assert left[["GCN", "ResGCN"]].max() < 1e-2 < 0.1 < left[["GCN-b", "APPNP"]].min()
    steps = {
        "GCN": smoothing.contraction(),
        "GCN-b": smoothing.contraction(bias=[0.05, 0.05]),
        "ResGCN": smoothing.contraction(alpha=0.2),
        "APPNP": smoothing.contraction(teleport=0.5, start=graph.features),
    }
    for model, step in steps.items():
        values = distance[model].to_numpy()
        assert (values[1:] <= step.bound(values[:-1]) * (1 + 1e-9)).all()
    last = data[(data.model == "GCN") & (data.depth == 400) & data.node.notna()]
    for _, part in last.groupby("component"):
        scaled = np.hypot(part.x, part.y) / np.sqrt(part.degree + 1)
        assert np.ptp(scaled) < 0.01 * scaled.mean()


def test_dropping_more_edges_makes_more_components_and_slower_convergence(graph):
    data = small_cora.dropedge_table(graph, 0)
    assert (np.diff(curves(data, "drop_rate").iloc[-1]) > 0).all()
    assert (np.diff(data.groupby("drop_rate").components.max()) > 0).all()
