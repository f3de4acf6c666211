"""What a method of one's own can rely on."""

import copy
import pickle
import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

import dropedge_lab as lab
from dropedge_lab.methods import attach
from dropedge_lab.training.applicability import check_applicable
from dropedge_lab.training.rehearsal import rehearse
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, small_graph

GRAPH = small_graph()
GCN = lab.GCNb(depth=3, hidden=8)


def run(method, model=GCN, graph=GRAPH, epochs=3, **options):
    settings = lab.TrainSettings(epochs=epochs)
    return lab.fit(graph, model, method=method, settings=settings, device="cpu", **options)


class LayerNorm(lab.Method):
    def build(self, layers):
        self.norms = nn.ModuleList(nn.LayerNorm(layer.width) for layer in layers)

    def hidden(self, h, layer):
        return self.norms[layer.index](h)


class Idle(lab.Method):
    def hidden(self, h, layer):
        return h

    def loss(self, run):
        return run.loss


class Isolate(lab.Method):
    def keep(self, edges, generator):
        return torch.zeros(len(edges), dtype=torch.bool, device=edges.device)


class Halve(lab.Method):
    def weigh(self, matrix):
        return matrix.with_values(matrix.values / 2)


class Small(lab.Method):
    def loss(self, run):
        return run.loss + sum(h.square().mean() for h in run.hidden)


def spy(look):
    """A method that shows each of the real graph's passes to `look`."""

    class Spy(lab.Method):
        def loss(self, run):
            if len(run.scores) in (GRAPH.num_nodes, GRAPH.split.train.size):
                look(run)
            return run.loss

    return Spy()


class Own(lab.Backbone):
    def build(self, features, classes):
        self.first, self.last = lab.GraphConv(features, 8), lab.GraphConv(8, classes)

    def forward(self, x, adjacency):
        return self.last(self.first(x, adjacency).tanh(), adjacency).log_softmax(1)


class SGC(lab.Backbone):
    def build(self, features, classes):
        self.linear = nn.Linear(features, classes)

    def forward(self, x, adjacency):
        return self.linear(adjacency @ (adjacency @ x))


class Bypass(Own):
    def losses(self, x, adjacency, nodes, labels):
        yield self.first(x, adjacency).square().mean()


def test_no_method_leaves_the_model_as_it_is():
    plain, empty = run(None), run([])
    assert plain.history == empty.history
    assert list(empty.model.state_dict()) == [
        f"{layer}.{part}"
        for layer in ("layers.0", "layers.1", "output")
        for part in ("weight", "bias")
    ]


def test_a_method_leaves_the_weights_dropout_and_edges_of_its_seed_alone():
    sampler = lab.DropEdge(drop_rate=0.5)
    plain, idle = run(None, sampler=sampler), run(Idle(), sampler=sampler)
    assert [e.train_loss for e in idle.history] == pytest.approx(
        [e.train_loss for e in plain.history], rel=1e-5
    )


def test_parameters_are_learnt_saved_and_reloaded():
    method = LayerNorm()
    trained = run(method).model
    assert not list(method.parameters())
    state = trained.state_dict()
    assert (state["attached_methods.0.norms.1.weight"] != 1).all()

    again = copy.deepcopy(GCN)
    again.build(GRAPH.num_features, GRAPH.num_classes)
    attach(again, method)
    again.prepare(GRAPH)
    again.load_state_dict(state)
    scores = class_scores(GRAPH, trained, "aug_norm", CPU)
    copies = again, copy.deepcopy(trained), pickle.loads(pickle.dumps(trained))
    for weight in trained.parameters():
        weight.data.zero_()
    for model in copies:
        assert class_scores(GRAPH, model, "aug_norm", CPU).equal(scores)


def test_a_backbones_own_weight_decay_does_not_reach_a_method():
    class Strict(Own):
        def weight_decay(self, name, default):
            return {"first": 0.1, "last": 0.0}[name.partition(".")[0]]

    assert not run(LayerNorm(), Strict(depth=2)).diverged


def test_a_backbone_of_graphconvs_needs_no_change():
    norms = run(LayerNorm(), Own(depth=2)).model.attached_methods[0].norms
    assert [norm.normalized_shape for norm in norms] == [(8,)]


def test_diagnose_sees_the_method():
    diagnosis = lab.diagnose(GRAPH, run(lab.PairNorm(), lab.APPNP(depth=3)).model)
    assert diagnosis.layers[0].norm == pytest.approx(GRAPH.num_nodes**0.5, rel=1e-2)
    assert not diagnosis.covered
    assert lab.diagnose(GRAPH, run(lab.Consistency()).model).covered


@pytest.mark.parametrize("kind", [lab.DropEdge, lab.NestedDropEdge, lab.ErdosRenyi])
def test_a_sampler_is_the_last_method_of_the_list(kind):
    apart = run(LayerNorm(), sampler=kind(drop_rate=0.5))
    together = run([LayerNorm(), kind(drop_rate=0.5)])
    assert apart.history == together.history != run(LayerNorm()).history
    assert list(apart.model.state_dict()) == list(run(LayerNorm()).model.state_dict())


def test_keep_joins_the_sampler():
    alone = run(None, sampler=lab.DropEdge(drop_rate=1)).history
    assert run(Isolate()).history == alone
    assert run(Isolate(), sampler=lab.DropEdge(drop_rate=0.2, layerwise=True)).history == alone


def test_weigh_changes_every_product_and_its_gradient(path):
    model = lab.GCN(depth=2, hidden=8)
    model.build(GRAPH.num_features, GRAPH.num_classes)
    halved = copy.deepcopy(model)
    attach(halved, Halve())
    halved.prepare(GRAPH)
    given = torch.tensor(GRAPH.features), lab.Adjacency.of(GRAPH, "aug_rwalk")
    for each in (model, halved):
        each.eval()(*given).sum().backward()
    for whole, part in zip(model.parameters(), halved.parameters(), strict=True):
        torch.testing.assert_close(part.grad, whole.grad / 4, atol=1e-4, rtol=1e-4)


def test_each_pass_draws_its_own_edges_and_shows_its_layers():
    seen = []
    run(spy(lambda first: seen.extend([first, first.again()])), sampler=lab.DropEdge(drop_rate=0.5))
    first, second = seen[:2]
    assert not first.adjacency.draw().to_dense().equal(second.adjacency.draw().to_dense())
    assert [h.shape for h in second.hidden] == [(90, 8)] * 2
    assert first.hidden[0].min() < 0


def test_a_further_pass_includes_the_methods_before():
    pairs = []
    model = lab.GCNb(depth=3, hidden=8, dropout=0)
    result = run([Small(), spy(lambda run: pairs.append((run.loss, run.again().loss)))], model)
    assert pairs[0][0] == pairs[0][1] == result.history[0].train_loss
    assert result.history[0].train_loss > run(None, model).history[0].train_loss


def test_a_skipped_node_meets_dropout_once_however_many_layers_it_skips():
    seen = []
    run([lab.SkipNode(skip_rate=1), spy(seen.append)], lab.GCNb(depth=5, hidden=8), epochs=1)
    first, *_, last = seen[0].hidden
    torch.testing.assert_close(last, first.relu())


def test_an_inductive_pass_has_only_the_training_nodes():
    sizes = set()
    methods = [spy(lambda run: sizes.add(len(run.scores))), lab.SkipNode(by_degree=True)]
    run(methods, graph=replace(GRAPH, inductive=True))
    assert sizes == {GRAPH.split.train.size}


def test_the_memory_estimate_counts_every_pass():
    one, four = (rehearse(GRAPH, GCN, [lab.Consistency(passes=n)], CPU) for n in (1, 4))
    assert four.products == 4 * one.products
    assert four.per_node > 3 * one.per_node


def test_declarations_are_off_by_default_and_not_inherited():
    class Changed(lab.NodeNorm):
        pass

    for method, fast in [(lab.NodeNorm(), True), (Changed(), False), (LayerNorm(), False)]:
        model = run(method, epochs=1).model
        assert model.reads_neighbours_only == model.cuda_graph_safe == fast
    assert not run(lab.NodeNorm(), Own(depth=2), epochs=1).model.reads_neighbours_only


@pytest.mark.parametrize("method", [lab.PairNorm(), lab.NodeNorm(), lab.SkipNode()])
def test_validation_scores_are_those_of_the_whole_graph(method):
    graph = lab.make_sbm(nodes=600, edges=700)
    graph = replace(graph, split=replace(graph.split, val=graph.split.val[:8]))
    result = run(method, graph=graph, epochs=4)
    assert result.best_epoch > 0
    scores = class_scores(graph, result.model, "aug_norm", CPU)[graph.split.val]
    loss = nn.functional.cross_entropy(scores, torch.tensor(graph.labels[graph.split.val]))
    assert loss.item() == pytest.approx(result.val_loss, rel=1e-5)


@pytest.mark.parametrize(
    ("method", "model", "reason"),
    [
        (lab.DropMessage(), lab.MLP(depth=2), "never reads"),
        (Isolate(), lab.MLP(depth=2), "never reads"),
        (Halve(), lab.GAT(depth=2), "no effect"),
        (lab.PairNorm(), lab.GCNb(depth=1), "no hidden layer"),
        (lab.PairNorm(), lab.APPNP(depth=1), "no hidden layer"),
        (lab.PairNorm(), SGC(depth=2), "between_layers"),
        (Small(), SGC(depth=2), "between_layers"),
        (lab.SkipNode(), lab.GCNb(depth=2), "same width"),
        (lab.PairNorm(), Bypass(depth=2), "whole forward passes"),
        (lab.Consistency(), lab.FastGCN(depth=2), "mini-batch"),
        (lab.Consistency(), lab.KLED(), "learns nothing"),
    ],
)
def test_a_pair_that_would_do_nothing_is_refused(method, model, reason):
    state = torch.get_rng_state()
    with pytest.raises(lab.NotApplicableError, match=reason):
        check_applicable(model, [method])
    assert torch.get_rng_state().equal(state)
    with pytest.raises(lab.NotApplicableError, match=reason):
        run(method, model)


def test_a_model_that_needs_its_own_graph_is_judged_on_that():
    class Fixed(SGC):
        def build(self, features, classes):
            super().build(GRAPH.num_features, classes)

    check_applicable(Fixed(depth=2), [lab.PairNorm()])
    with pytest.raises(lab.NotApplicableError):
        run(lab.PairNorm(), Fixed(depth=2))


class Forgetful(lab.Method):
    def hidden(self, h, layer):
        h.relu()


class Unreduced(lab.Method):
    def loss(self, run):
        return run.loss + run.scores.sum(1)


class Learnt(lab.Method):
    def build(self, layers):
        self.gain = nn.Parameter(torch.ones(()))

    def weigh(self, matrix):
        return matrix.with_values(self.gain * matrix.values)


class Misspelt(lab.Method):
    def forward(self, h):
        return h


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Forgetful(), "Forgetful.hidden must return a Tensor"),
        (Unreduced(), r"Unreduced.loss must return a Tensor of shape \(\)"),
        (Learnt(), "treat Â as a constant"),
        (Misspelt(), "Define one of transform, rewire, keep, .*, loss, correct"),
        (lab.PairNorm, "must be a Method"),
    ],
)
def test_a_mistake_is_named(method, message):
    with pytest.raises(lab.InputError, match=message):
        run(method)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (lab.PairNorm, "scale", -1),
        (lab.NodeNorm, "root", 0),
        (lab.DropMessage, "message_rate", 1),
        (lab.SkipNode, "skip_rate", 50),
        (lab.Consistency, "temperature", 0),
    ],
)
def test_a_wrong_setting_is_named(kind, name, value):
    with pytest.raises(lab.InputError, match=f"method.{name}"):
        kind(**{name: value})


@pytest.mark.parametrize(("place", "name"), [(0, "Noise"), (1, "Nearest")])
def test_the_manuals_example_trains(place, name):
    if name == "Nearest":
        pytest.importorskip("sklearn")
    page = (Path(__file__).parents[2] / "docs/models.md").read_text("utf-8")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[place], names)
    result = run(names[name]())
    assert not result.diverged and result.history != run(None).history


def test_pairnorm_trains_alike_whether_or_not_it_is_fused_with_the_activation(path):
    class Unfused(lab.PairNorm):
        pass

    graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=4)
    fused, unfused = (
        lab.fit(graph, lab.GCNb(depth=4, hidden=16), method=kind(), settings=settings, device="cpu")
        for kind in (lab.PairNorm, Unfused)
    )
    losses = [[epoch.train_loss for epoch in result.history] for result in (fused, unfused)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
