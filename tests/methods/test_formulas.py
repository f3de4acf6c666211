"""Each shipped method against its dense formula, with gradients."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy, elu

import dropedge_lab as lab
from dropedge_lab.methods import attach
from dropedge_lab.methods.attached import training_losses
from dropedge_lab.methods.method import Layer
from dropedge_lab.ops import messages
from tests.graphs import assert_close, assert_same_gradients, dense_features, small_graph

GRAPH = small_graph(weighted=True)
X = dense_features(GRAPH)
ADJACENCY = lab.Adjacency.of(GRAPH, "aug_rwalk")
A = ADJACENCY.draw().to_dense().double()
NODES = GRAPH.num_nodes


def pair_norm(h, scale=1.0, individually=False):
    centred = h - h.mean(0)
    squares = centred.square().sum(1, keepdim=True)
    return scale * centred / (1e-6 + (squares if individually else squares.mean())).sqrt()


def node_norm(h, root):
    return h / (1e-5 + h.var(1, correction=0, keepdim=True)).sqrt() ** (1 / root)


def with_methods(model, *methods):
    model.build(GRAPH.num_features, GRAPH.num_classes)
    attach(model, methods)
    model.prepare(GRAPH)
    return model


def doubles(model):
    """The weights in float64 by name, and each paired with the model's own."""
    weights = {k: v.detach().double().requires_grad_() for k, v in model.named_parameters()}
    return weights, list(zip(model.parameters(), weights.values(), strict=True))


@pytest.mark.parametrize("width", [7, 80])
@pytest.mark.parametrize(
    ("method", "formula"),
    [
        (lab.PairNorm(scale=3), lambda h: pair_norm(h, 3)),
        (lab.PairNorm(scale=3, individually=True), lambda h: pair_norm(h, 3, True)),
        (lab.NodeNorm(root=1), lambda h: node_norm(h, 1)),
        (lab.NodeNorm(root=3), lambda h: node_norm(h, 3)),
    ],
)
def test_the_norms(path, method, formula, width):
    h = (torch.randn(150, width) + 2 * torch.randn(width)).requires_grad_()
    exact = h.detach().double().requires_grad_()
    assert_same_gradients(method.hidden(h, Layer(0, width, None)), formula(exact), [(h, exact)])


@pytest.mark.parametrize(
    "method", [lab.PairNorm(), lab.PairNorm(individually=True), lab.NodeNorm()]
)
def test_a_collapsed_layer_stays_finite(path, method):
    h = torch.ones(50, 8, requires_grad=True)
    out = method.hidden(h, Layer(0, 8, None))
    assert out.isfinite().all()
    assert torch.autograd.grad(out.sin().sum(), h)[0].isfinite().all()


def gcn(w, between):
    h = X.double()
    for k in range(3):
        h = between(A @ h @ w[f"layers.{k}.weight"] + w[f"layers.{k}.bias"], h).relu()
    return A @ h @ w["output.weight"] + w["output.bias"]


def perceptron(w):
    h = (X.double() @ w["perceptron.1.weight"] + w["perceptron.1.bias"]).relu()
    return h @ w["perceptron.2.weight"] + w["perceptron.2.bias"]


def appnp(w, between):
    h = start = perceptron(w)
    for _ in range(2):
        h = between(0.9 * A @ h + 0.1 * start, h)
    return 0.9 * A @ h + 0.1 * start


def dagnn(w, between):
    hops = [perceptron(w)]
    for _ in range(3):
        hops.append(between(A @ hops[-1], hops[-1]))
    return sum((h @ w["retain.weight"] + w["retain.bias"]).sigmoid() * h for h in hops)


def gcnii(w, between):
    h = start = (X.double() @ w["input.weight"] + w["input.bias"]).relu()
    for k, weight in enumerate(w["weights"], 1):
        beta, support = torch.tensor(0.5 / k).log1p(), 0.9 * A @ h + 0.1 * start
        h = between((1 - beta) * support + beta * support @ weight, h).relu()
    return h @ w["output.weight"] + w["output.bias"]


def attention(w, name, h, factors=1):
    z = (h @ w[f"{name}.weight"]).unflatten(1, w[f"{name}.sender"].shape)
    scores = (z * w[f"{name}.receiver"]).sum(2)[:, None] + (z * w[f"{name}.sender"]).sum(2)
    scores = torch.nn.functional.leaky_relu(scores, 0.2).masked_fill(A[..., None] == 0, -torch.inf)
    sent = (scores.softmax(1)[..., None] * z).flatten(2)
    return (sent * factors).sum(1) + w[f"{name}.bias"]


def gat(w, between):
    h = X.double()
    for k in range(2):
        h = elu(between(attention(w, f"layers.{k}", h), h))
    return attention(w, "output", h)


@pytest.mark.parametrize(
    ("make", "formula"),
    [
        (lambda: lab.GCNb(depth=4, hidden=16), gcn),
        # As wide as the scores, so that only their place tells the layers apart.
        (lambda: lab.GCNb(depth=4, hidden=3), gcn),
        (lambda: lab.GCNII(depth=3, hidden=3), gcnii),
        (lambda: lab.APPNP(depth=3, hidden=16), appnp),
        (lambda: lab.DAGNN(depth=3, hidden=16), dagnn),
        (lambda: lab.GAT(depth=3, hidden=16, heads=2), gat),
    ],
)
def test_methods_act_in_order_before_each_hidden_activation(path, make, formula):
    model = with_methods(make(), lab.SkipNode(skip_rate=0.3), lab.PairNorm(scale=2)).eval()
    weights, pairs = doubles(model)

    def between(h, before):
        return pair_norm(0.7 * h + 0.3 * before if before.shape == h.shape else h, 2)

    assert_same_gradients(model(X, ADJACENCY), formula(weights, between), pairs, 1e-4)


@pytest.mark.parametrize("by_degree", [False, True])
def test_skipnode_passes_on_the_input_of_an_exact_share_of_nodes(path, by_degree):
    method = lab.SkipNode(skip_rate=0.3, by_degree=by_degree)
    method.prepare(GRAPH)
    h, before = (torch.randn(NODES, 5, requires_grad=True) for _ in range(2))
    out = method.hidden(h, Layer(1, 5, before))
    skipped = (out == before).all(1, keepdim=True)
    assert skipped.sum() == 27
    assert_same_gradients(out, before.where(skipped, h), [(h, h), (before, before)])

    chances = torch.stack([method.draw(NODES, h.device) for _ in range(300)]).float().mean(0)
    isolated = chances[-3:].mean()
    assert isolated < 0.15 if by_degree else 0.24 < isolated < 0.36


@pytest.fixture
def keys(monkeypatch):
    """The key of each product that drops messages."""
    drawn, draw = [], messages.draw_key
    monkeypatch.setattr(messages, "draw_key", lambda d: drawn.append(draw(d)) or drawn[-1])
    return drawn


def factors(key, channels, rate):
    """εᵢⱼc/(1−p), as N×N×channels."""
    row, column = torch.cartesian_prod(torch.arange(NODES), torch.arange(NODES)).T
    passed = messages.coins(key.cpu(), row, column, channels, rate)
    return passed.view(NODES, NODES, channels).double() / (1 - rate)


def dropped(h, key, rate=0.4):
    return torch.einsum("ij,jc,ijc->ic", A, h, factors(key, h.shape[1], rate))


DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


@DEVICES
@pytest.mark.parametrize("width", [1, 7, 115])
def test_dropped_product(path, keys, width, device):
    matrix = replace(lab.Adjacency.of(GRAPH, "aug_rwalk", device).draw(), message_dropout=0.4)
    h = torch.randn(NODES, width, device=device, requires_grad=True)
    exact = h.detach().cpu().double().requires_grad_()
    out = lab.Adjacency.fixed(matrix).mix(h, 0.5, h)
    assert_same_gradients(out, 0.5 * dropped(exact, keys[0]) + exact, [(h, exact)])


@pytest.mark.parametrize("self_weight", [False, True])
def test_dropmessage_in_a_gcn(path, keys, self_weight):
    model = lab.GCNb(depth=2, hidden=16, dropout=0, self_weight=self_weight)
    model = with_methods(model, lab.DropMessage(message_rate=0.4))
    (w, pairs), x = doubles(model), X.double()
    scores = model(X, ADJACENCY)

    def rest(name, h):
        return w[f"{name}.bias"] + (h @ w[f"{name}.self_weight"] if self_weight else 0)

    h = (dropped(x @ w["layers.0.weight"], keys[0]) + rest("layers.0", x)).relu()
    expected = dropped(h, keys[1]) @ w["output.weight"] + rest("output", h)
    assert_same_gradients(scores, expected, pairs)
    model.eval()(X, ADJACENCY)
    assert len(keys) == 2


@DEVICES
def test_dropmessage_in_a_gat(path, keys, device):
    model = lab.GAT(depth=2, hidden=15, heads=3, dropout=0)
    model = with_methods(model, lab.DropMessage(message_rate=0.4))
    w, _ = doubles(model)
    scores = model.to(device)(X.to(device), lab.Adjacency.of(GRAPH, "aug_rwalk", device))
    h = elu(attention(w, "layers.0", X.double(), factors(keys[0], 15, 0.4)))
    expected = attention(w, "output", h, factors(keys[1], 3, 0.4))
    assert_same_gradients(scores, expected, list(zip(model.parameters(), w.values(), strict=True)))


def test_the_coins_are_fair_and_independent():
    first, second = (factors(messages.draw_key(X.device), 16, 0.3) > 0 for _ in range(2))
    assert first.double().mean() == pytest.approx(0.7, abs=0.005)
    neighbours = [first.roll(shift, axis) for axis in range(3) for shift in (1, 2)]
    for other in (second, first.transpose(0, 1), *neighbours):
        assert (first & other).double().mean() == pytest.approx(0.49, abs=0.008)


def test_dropmessage_makes_no_tensor_of_all_the_messages(path):
    matrix = replace(ADJACENCY.draw(), message_dropout=0.5)
    h, sizes = torch.randn(NODES, 64, requires_grad=True), []

    class Sizes(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    with Sizes():
        messages.dropped_product(matrix, h).sum().backward()
    assert max(sizes) <= h.numel()


def test_consistency(path):
    model = lab.GCNb(depth=4, hidden=16, dropout=0)
    model = with_methods(model, lab.Consistency(passes=3, strength=0.7, temperature=0.3))
    w, pairs = doubles(model)
    nodes = torch.tensor(GRAPH.split.train)
    labels = torch.tensor(GRAPH.labels)[nodes]
    draws = [lab.Adjacency.of(small_graph(seed)) for seed in range(3)]
    (loss,) = training_losses(model, lambda: (X, nodes, labels), iter(draws).__next__)

    def scores(a):
        h = X.double()
        for name in ("layers.0", "layers.1", "layers.2"):
            h = (a @ h @ w[f"{name}.weight"] + w[f"{name}.bias"]).relu()
        return a @ h @ w["output.weight"] + w["output.bias"]

    passes = [scores(each.draw().to_dense().double()) for each in draws]
    sharp = (sum(each.softmax(1) for each in passes) / 3).detach() ** (1 / 0.3)
    target = sharp / sharp.sum(1, keepdim=True)
    expected = sum(
        cross_entropy(each[nodes], labels) + 0.7 * (each.softmax(1) - target).square().sum(1).mean()
        for each in passes
    )
    assert_close(loss, expected / 3)
    assert_same_gradients(loss, expected / 3, pairs)
