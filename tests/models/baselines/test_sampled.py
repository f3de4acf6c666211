"""The sampled estimators against the full product, and the steps that are made of them."""

import pytest
import scipy.sparse as sp
import torch
from torch.nn.functional import cross_entropy

from dropedge_lab import make_sbm
from dropedge_lab.models.baselines.asgcn import ASGCN
from dropedge_lab.models.baselines.fastgcn import FastGCN, enough_draws
from dropedge_lab.models.baselines.graphsage_sampled import SampledGraphSAGE
from dropedge_lab.models.baselines.minibatch import batches
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from tests.graphs import (
    CPU,
    assert_close,
    assert_same_gradients,
    dense_features,
    dense_kept,
    dense_normalized,
    small_graph,
)

TARGETS = torch.tensor([31, 4, 89, 17, 60, 5, 42, 73])  # 89 is isolated.
SMALL = {"hidden": 8, "dropout": 0.0}
FEW_DRAWS = {
    "graphsage": lambda **more: SampledGraphSAGE(input_fanout=3, fanout=2, **SMALL, **more),
    "fastgcn": lambda **more: FastGCN(samples=40, exact_input=False, **SMALL, **more),
    "asgcn": lambda **more: ASGCN(samples=20, **SMALL, **more),
}


class Setup:
    """A built model on one unsymmetric draw of a weighted graph."""

    def __init__(self, model, *, sparse=False):
        graph = small_graph(weighted=True, sparse=sparse)
        model.build(graph.num_features, graph.num_classes)
        edges = Edges(graph.adjacency, CPU)
        keep = torch.rand(len(edges)) > 0.3
        self.model, self.labels = model, torch.as_tensor(graph.labels)
        self.matrix = edges.normalized(model.normalization or NORMALIZATIONS["aug_rwalk"], keep)
        name = "mean" if model.normalization else "aug_rwalk"
        self.a = dense_normalized(dense_kept(graph, keep), name)
        self.x, self.dense_x = input_features(graph, model, CPU), dense_features(graph).double()

    def blocks(self, count, layer=1):
        sample = self.model.block_sampler(self.matrix, self.x, layer)
        return (sample(TARGETS) for _ in range(count))

    def losses(self, nodes=TARGETS):
        return self.model.losses(self.x, Adjacency.fixed(self.matrix), nodes, self.labels[nodes])


def widened(block):
    """The block with a column for every node."""
    wide = torch.zeros(block.matrix.shape[0], 90, dtype=torch.float64)
    wide[:, block.sources] = block.matrix.to_dense().double()
    return wide


def assert_mean_is(samples, expected):
    """Within five standard errors in every entry, with errors small enough to show a bias."""
    samples = torch.stack(samples).detach().double()
    error = samples.std(0) / len(samples) ** 0.5
    assert 0 < error.norm() < 0.12 * expected.norm()
    assert ((samples.mean(0) - expected).abs() <= 5 * error + 1e-6).all()
    # A common factor hides in each entry's noise, but not in their projection.
    along = (samples * expected).reshape(len(samples), -1).sum(1) / expected.square().sum()
    assert abs(along.mean() - 1) <= 4 * along.std() / len(samples) ** 0.5 + 1e-6


@pytest.mark.parametrize("name", FEW_DRAWS)
def test_sampled_product_is_unbiased(path, name):
    setup = Setup(FEW_DRAWS[name](depth=2))
    samples = [widened(block) @ setup.dense_x for block in setup.blocks(600)]
    assert_mean_is(samples, (setup.a @ setup.dense_x)[TARGETS])


@pytest.mark.parametrize(("layer", "fanout"), [(0, 3), (1, 2), (2, 2)])
def test_graphsage_draws_distinct_neighbours_up_to_the_fanout(path, layer, fanout):
    setup = Setup(FEW_DRAWS["graphsage"](depth=3))
    for block in setup.blocks(5, layer):
        drawn, neighbours = widened(block) > 0, setup.a[TARGETS] > 0
        assert not (drawn & ~neighbours).any()
        assert torch.equal(drawn.sum(1), neighbours.sum(1).clamp(max=fanout))
        assert torch.equal(block.sources[block.own], TARGETS)


def adaptive_chance(setup, weight):
    importance = setup.a[TARGETS].norm(dim=0) * (1 + (setup.dense_x @ weight).relu()[:, 0])
    return importance / importance.sum()


@pytest.mark.parametrize("name", ["fastgcn", "asgcn"])
def test_layer_wise_weights_are_counts_over_the_stated_chances(path, name):
    setup = Setup(FEW_DRAWS[name](depth=2))
    model, rows = setup.model, setup.a[TARGETS]
    if name == "fastgcn":
        chance = setup.a.square().sum(0) / setup.a.square().sum()
    else:
        chance = adaptive_chance(setup, model.score.weight.double())
    for block in setup.blocks(5):
        counts = (widened(block).sum(0) / rows.sum(0) * chance * model.samples)[block.sources]
        assert_close(counts, counts.round(), 1e-4)
        assert counts.round().min() >= 1
        # FastGCN also spends draws on nodes that no target reads.
        assert (counts.round().sum() == model.samples) == (name == "asgcn")


def test_fastgcn_can_leave_the_input_layer_exact():
    setup = Setup(FastGCN(depth=2, samples=5))
    assert_close(widened(*setup.blocks(1, layer=0)), setup.a[TARGETS])
    assert len(next(setup.blocks(1, layer=1)).sources) <= 5


@pytest.mark.parametrize(("nodes", "edges"), [(300, 600), (20_000, 40_000), (3_000, 90_000)])
def test_by_default_a_node_finds_two_of_fastgcns_draws_among_its_neighbours(nodes, edges):
    graph = make_sbm(nodes=nodes, edges=edges, features=2)
    links = Edges(graph.adjacency, CPU)
    matrix = links.normalized(NORMALIZATIONS["aug_rwalk"], torch.rand(len(links)) > 0.3)
    a = sp.csr_array(tuple(part.numpy() for part in reversed(matrix.rows)), dtype=float)
    chance = a.power(2).sum(0) / a.power(2).sum()
    assert enough_draws(matrix) * ((a != 0) @ chance).mean() == pytest.approx(2, rel=0.02)
    block = FastGCN(depth=2).block_sampler(matrix, None, 1)(torch.arange(nodes))
    assert (block.matrix.rows.indptr.diff() > 0).float().mean() > 0.6


def test_asgcn_variance_term_and_its_gradient_are_unbiased():
    setup = Setup(ASGCN(depth=1, samples=12, variance_weight=2.0))
    model, rows, labels = setup.model, setup.a[TARGETS], setup.labels[TARGETS]
    weights = model.score.weight, model.output.weight
    score, weight = (w.detach().double().requires_grad_() for w in weights)
    messages, chance = setup.dense_x @ weight, adaptive_chance(setup, score)
    read = rows.any(0)
    moment = rows[:, read].square() @ (messages[read].square() / chance[read, None])
    variance = (moment - (rows @ messages).square()).mean() / model.samples

    found = []
    for block in setup.blocks(800):
        loss = model.batch_loss(block, setup.x[block.sources], labels)
        scores = widened(block).float() @ setup.x @ model.output.weight + model.output.bias
        term = (loss - cross_entropy(scores, labels)) / 2
        found.append((term.detach(), *torch.autograd.grad(term, weights)))
    expected = variance.detach(), *torch.autograd.grad(variance, (score, weight))
    for samples, value in zip(zip(*found, strict=True), expected, strict=True):
        assert_mean_is(samples, value)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", FEW_DRAWS)
def test_step_follows_the_equation_on_its_blocks(path, name, sparse, monkeypatch):
    more = {"variance_weight": 0.0} if name == "asgcn" else {}
    setup = Setup(FEW_DRAWS[name](depth=3, **more), sparse=sparse)
    model, make_sampler, drawn = setup.model, setup.model.block_sampler, []

    def recording(*arguments):
        def sample(targets):
            drawn.append((targets, make_sampler(*arguments)(targets)))
            return drawn[-1][1]

        return sample

    monkeypatch.setattr(model, "block_sampler", recording)
    (loss,) = setup.losses()
    h, layers = setup.dense_x, [*model.layers, model.output]
    for layer, (targets, block) in zip(layers, reversed(drawn), strict=True):
        scores = widened(block) @ h @ layer.weight.double() + layer.bias
        if layer.self_weight is not None:
            scores = scores + h[targets] @ layer.self_weight.double()
        h = scores.new_zeros(90, scores.shape[1]).index_copy(0, targets, scores.relu())
    pairs = [(weight, weight) for layer in layers for weight in layer.parameters()]
    assert_same_gradients(loss, cross_entropy(scores, setup.labels[targets]), pairs)


def test_graphsage_with_room_for_every_neighbour_is_the_full_model(path):
    setup = Setup(SampledGraphSAGE(depth=3, input_fanout=90, fanout=90, **SMALL), sparse=True)
    scores = setup.model(setup.x, Adjacency.fixed(setup.matrix))
    full = cross_entropy(scores[TARGETS], setup.labels[TARGETS])
    assert_same_gradients(*setup.losses(), full, [(w, w) for w in setup.model.parameters()])


@pytest.mark.parametrize("name", FEW_DRAWS)
def test_step_reads_no_row_beyond_the_batch_s_reach(path, name):
    setup, batch = Setup(FEW_DRAWS[name](depth=2)), TARGETS[:2]
    beyond = (setup.a + torch.eye(90)).matrix_power(2)[batch].sum(0) == 0
    assert beyond.sum() > 20
    # A full product would carry these into the first layer's gradient, as 0·NaN.
    setup.x = setup.x.masked_fill(beyond[:, None], torch.nan)
    (loss,) = setup.losses(batch)
    loss.backward()
    assert all(weight.grad.isfinite().all() for weight in setup.model.parameters())


def test_batches_are_even_shuffled_and_cover_each_node_once():
    nodes = torch.arange(100, 133)
    parts, labels = zip(*batches(nodes, -nodes, 16), strict=True)
    assert [len(part) for part in parts] == [11, 11, 11]
    assert torch.equal(torch.cat(labels), -torch.cat(parts))
    assert torch.cat(parts).tolist() != sorted(torch.cat(parts).tolist()) == nodes.tolist()
