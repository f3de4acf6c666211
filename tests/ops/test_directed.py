"""Every operation on a matrix that is not symmetric, against the dense formula."""

from dataclasses import replace

import pytest
import torch

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.attention import attend
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.messages import coins, draw_key
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN, NORMALIZATIONS, UNNORMALIZED
from dropedge_lab.ops.plain import Activation
from tests.graphs import CPU, assert_close, assert_same_gradients, dense_normalized, directed_graph

GRAPH = directed_graph()
NODES = GRAPH.num_nodes
# Row t holds the arcs that reach node t.
RECEIVED = torch.as_tensor(GRAPH.adjacency.toarray()).T.double()
EVERY_NORMALIZATION = NORMALIZATIONS | {"mean": NEIGHBOUR_MEAN, "none": UNNORMALIZED}
on_every_device = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)


def sampled(name="aug_norm", device=CPU):
    """Â of a sample of the arcs, and the same as a dense matrix."""
    edges = Edges(GRAPH.adjacency, torch.device(device), directed=True)
    keep = torch.rand(len(edges), generator=torch.Generator().manual_seed(0)) < 0.7
    kept = RECEIVED.clone()
    kept[edges.row.cpu()[~keep], edges.column.cpu()[~keep]] = 0
    dense = kept if name == "none" else dense_normalized(kept, name, directed=True)
    return edges.normalized(EVERY_NORMALIZATION[name], keep.to(device)), dense


def leaves(*shapes, device=CPU):
    """For each shape, a random tensor and its twin in float64."""
    torch.manual_seed(0)
    made = [torch.randn(shape) for shape in shapes]
    return [(t.to(device).requires_grad_(), t.detach().double().requires_grad_()) for t in made]


@on_every_device
@pytest.mark.parametrize("name", EVERY_NORMALIZATION)
def test_a_sample_is_renormalised_by_in_and_out_degrees(path, name, device):
    matrix, dense = sampled(name, device)
    assert_close(matrix.to_dense(), dense)
    assert_close(matrix.transposed.to_dense(), dense.T)
    pairs = ((h, twin),) = leaves((NODES, 20), device=device)
    assert_same_gradients(functional.propagate(matrix, h), dense @ twin, pairs)


@on_every_device
@pytest.mark.parametrize(("inputs", "outputs"), [(32, 32), (40, 3), (5, 48)])
def test_a_layer_and_its_gradients(path, inputs, outputs, device):
    matrix, dense = sampled(device=device)
    pairs = leaves((NODES, inputs), *[(inputs, outputs)] * 2, (outputs,), device=device)
    ours, (x, weight, own, bias) = zip(*pairs, strict=True)
    found = functional.convolve(matrix, *ours, Activation(relu=True))
    assert_same_gradients(found, (dense @ x @ weight + x @ own + bias).relu(), pairs)


@on_every_device
def test_attention_reads_only_the_sources(path, device):
    matrix, dense = sampled("aug_rwalk", device)
    pairs = leaves((NODES, 3, 4), (3, 4), (3, 4), device=device)
    ours, (z, receiver, sender) = zip(*pairs, strict=True)
    scores = (z * receiver).sum(2)[:, None] + (z * sender).sum(2)[None]
    scores = torch.nn.functional.leaky_relu(scores, 0.2)
    shares = scores.masked_fill(dense[..., None] == 0, -torch.inf).softmax(1)
    expected = torch.einsum("ijh,jhw->ihw", shares, z)
    assert_same_gradients(attend(matrix, *ours, 0), expected, pairs)


@on_every_device
@pytest.mark.parametrize("turned", [False, True])
def test_dropped_messages_have_the_same_coins_in_the_gradient(path, turned, device):
    matrix, dense = sampled(device=device)
    matrix = replace(matrix, message_dropout=0.25)
    matrix, dense = (matrix.transposed, dense.T) if turned else (matrix, dense)
    pairs = ((h, twin),) = leaves((NODES, 6), device=device)
    torch.manual_seed(1)
    every_pair = torch.cartesian_prod(*[torch.arange(NODES)] * 2).T
    passed = coins(draw_key(h.device).cpu(), *every_pair, 6, 0.25).view(NODES, NODES, 6)
    torch.manual_seed(1)
    expected = (dense[..., None] * passed * twin).sum(1) / 0.75
    assert_same_gradients(functional.propagate(matrix, h), expected, pairs)


def test_messages_flow_in_the_direction_asked_for():
    arcs = {*zip(*(ends.tolist() for ends in GRAPH.adjacency.tocoo().coords), strict=True)}
    turned = {(target, source) for source, target in arcs}
    for direction, wanted in {
        "forward": arcs,
        "reverse": turned,
        "undirected": arcs | turned,
    }.items():
        index = Adjacency.of(GRAPH, direction=direction).edge_index()
        assert {*map(tuple, index.T.tolist())} == wanted


def test_an_arc_has_no_mirror():
    with pytest.raises(NotApplicableError, match="need not have a reverse"):
        _ = Edges(GRAPH.adjacency, CPU, directed=True).mirror
