import pytest
import torch
from scipy.stats import chi2

from dropedge_lab import EdgeDropout, InputError

# 45 pairs in both directions, and 10 self-loops.
EDGES = torch.cartesian_prod(torch.arange(10), torch.arange(10)).T


def kept(edge_index):
    return torch.zeros(10, 10).index_put(tuple(edge_index), torch.tensor(1.0), accumulate=True)


@pytest.mark.parametrize("drop_rate", [0, 0.35, 1])
def test_keeps_the_rounded_share_and_every_self_loop(drop_rate):
    matrix = kept(EdgeDropout(drop_rate=drop_rate)(EDGES))
    assert (matrix.trace(), matrix.sum() - 10) == (10, round(90 * (1 - drop_rate)))


def test_symmetric_keeps_both_directions_together():
    matrix = kept(EdgeDropout(drop_rate=0.4, symmetric=True)(EDGES))
    assert torch.equal(matrix, matrix.T)
    assert matrix.sum() == 10 + 2 * 27


@pytest.mark.parametrize("symmetric", [False, True])
def test_every_edge_is_equally_likely_to_stay(symmetric):
    drop = EdgeDropout(drop_rate=0.4, symmetric=symmetric)
    counts = sum(kept(drop(EDGES)) for _ in range(500))[*torch.triu_indices(10, 10, 1)]
    assert 0.001 < chi2.cdf(((counts - 300) ** 2 / (500 * 0.24)).sum(), 45) < 0.999


def test_weights_follow_their_edges_and_a_generator_repeats():
    drops = [EdgeDropout(drop_rate=0.5, generator=torch.Generator().manual_seed(1)) for _ in "ab"]
    edge_index, weight, absent = drops[0](EDGES, torch.arange(100), None)
    assert torch.equal(weight, edge_index[0] * 10 + edge_index[1])
    assert torch.equal(edge_index, drops[1](EDGES))
    assert absent is None


def test_a_pyg_model_drops_in_training_only():
    layers = pytest.importorskip("torch_geometric.nn")
    conv, x = layers.GCNConv(3, 2), torch.randn(10, 3)
    drop = (EdgeDropout(drop_rate=0.5), "edge_index -> edge_index")
    model = layers.Sequential("x, edge_index", [drop, (conv, "x, edge_index -> x")])
    assert not torch.allclose(model(x, EDGES), model(x, EDGES))
    assert torch.equal(model.eval()(x, EDGES), conv(x, EDGES))


@pytest.mark.parametrize("arguments", [[EDGES.T], [EDGES.float()], [EDGES, torch.ones(3)]])
def test_wrong_shapes_and_types_are_refused(arguments):
    with pytest.raises(InputError):
        EdgeDropout(drop_rate=0.5)(*arguments)
