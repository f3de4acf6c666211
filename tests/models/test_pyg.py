"""A PyG model as a backbone, against the same model run by hand."""

import copy
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import dropedge_lab as lab
from dropedge_lab.errors import NotApplicableError
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, assert_close, dense_features, small_graph

pyg = pytest.importorskip("torch_geometric.nn")

GRAPH = small_graph(weighted=True, sparse=True)
DATA = lab.to_pyg(GRAPH)


def trained(model, graph=GRAPH, epochs=3, **options):
    return lab.fit(graph, model, settings=lab.TrainSettings(epochs=epochs), device="cpu", **options)


class Net(nn.Module):
    """As in PyG's examples: two cached layers, and log-probabilities."""

    def __init__(self, in_channels, out_channels, cached=True, ending="log_softmax"):
        super().__init__()
        self.first = pyg.GCNConv(in_channels, 8, cached=cached)
        self.last, self.ending = pyg.GCNConv(8, out_channels, cached=cached), ending

    def forward(self, x, edge_index, edge_weight=None):
        h = self.first(x, edge_index, edge_weight).relu_()
        h = self.last(h, edge_index, edge_weight)
        return getattr(h, self.ending)(1) if self.ending else h


class Tutorial(Net):
    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.edge_weight)


class Shared(nn.Module):
    """Names of its own, lazy sizes, batch norm, one layer used many times, and a linear head."""

    def __init__(self, nclass, steps):
        super().__init__()
        self.start, self.conv = nn.LazyLinear(8), pyg.SAGEConv(-1, 8)
        self.norm, self.unused = nn.BatchNorm1d(8), pyg.Linear(-1, 4)
        self.head, self.steps = nn.Linear(8, nclass), steps

    def forward(self, x, edge_index):
        x = self.start(x)
        for _ in range(self.steps):
            x = self.norm(self.conv(x, edge_index)).relu()
        return self.head(x)


class ByHand(nn.Module):
    def __init__(self, in_channels, out_channels, remembers=False):
        super().__init__()
        self.linear, self.remembers, self.edges = (
            nn.Linear(in_channels, out_channels),
            remembers,
            {},
        )

    def forward(self, x, edge_index):
        source, target = self.edges.setdefault(0, edge_index) if self.remembers else edge_index
        return self.linear(x.index_add(0, target, x[source]))


class Propagated(nn.Module):
    def __init__(self, in_channels, out_channels, num_layers):
        super().__init__()
        self.linear, self.steps = nn.Linear(in_channels, out_channels), pyg.APPNP(num_layers, 0.1)

    def forward(self, x, edge_index):
        return self.steps(self.linear(x), edge_index)


def shared(depth=3):
    return lab.PyGModel(Shared, depth=depth, args={"nclass": "out_channels", "steps": "num_layers"})


class Upwards(lab.Sampler):
    """Keeps the edges from a lower node to a higher one."""

    def keep(self, edges, generator):
        return edges.column < edges.row


@pytest.mark.parametrize(
    ("name", "args"),
    [("GCN", {}), ("torch_geometric.nn.GIN", {}), ("GAT", {"heads": 4}), ("GraphSAGE", {})],
)
def test_training_on_one_direction_is_pygs_own(name, args):
    model = lab.PyGModel(name, depth=3, hidden=8, dropout=0, args=args)
    ours = trained(model, sampler=Upwards(drop_rate=0.5), normalization="bingge")
    torch.manual_seed(0)
    theirs = getattr(pyg, name.split(".")[-1])(24, 8, 3, 3, **args)
    optimizer = torch.optim.Adam(theirs.parameters(), lr=0.01, weight_decay=5e-4)
    kept = DATA.edge_index[0] < DATA.edge_index[1]
    for epoch in ours.history:
        scores = theirs(DATA.x, DATA.edge_index[:, kept], DATA.edge_weight[kept])
        loss = cross_entropy(scores[DATA.train_mask], DATA.y[DATA.train_mask])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scores = theirs(DATA.x, DATA.edge_index, DATA.edge_weight)
        val_loss = cross_entropy(scores[DATA.val_mask], DATA.y[DATA.val_mask])
        wanted = loss.item(), val_loss.item()
        assert (epoch.train_loss, epoch.val_loss) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        lab.PyGModel(Net),
        lab.PyGModel(Net, args={"ending": "softmax"}),
        lab.PyGModel(Tutorial),
        lab.PyGModel(lambda num_features, num_classes: Net(num_features, num_classes)),
    ],
    ids=["cached", "probabilities", "data", "function"],
)
def test_ways_of_writing_one_model_train_alike(model):
    plain = lab.PyGModel(Net, args={"cached": False, "ending": None})
    ours, wanted = (trained(m, sampler=lab.DropEdge(drop_rate=0.5)) for m in (model, plain))
    losses = [epoch.val_loss for epoch in wanted.history]
    assert [epoch.val_loss for epoch in ours.history] == pytest.approx(losses, rel=1e-4)


def test_a_module_that_is_already_made_is_reset_by_the_seed_and_left_alone():
    made = Net(24, 3)
    made(DATA.x, DATA.edge_index[:, :5])
    before = copy.deepcopy(made.state_dict())
    first, same, other = (
        trained(lab.PyGModel(each), seed=seed).history
        for each, seed in [(made, 0), (Net(24, 3), 0), (made, 1)]
    )
    assert first == same != other
    assert all(before[name].equal(value) for name, value in made.state_dict().items())
    assert len(lab.diagnose(GRAPH, lab.PyGModel(made)).layers) == 2


def test_lazy_sizes_and_batch_norm_train_on_an_inductive_graph_and_reload():
    graph = replace(GRAPH, inductive=True)
    model = trained(shared(), graph, sampler=lab.DropEdge(drop_rate=0.3)).model
    again = shared()
    again.build(24, 3)
    again.load_state_dict(model.state_dict())
    wanted = model.network.eval()(dense_features(graph), DATA.edge_index)
    assert_close(class_scores(graph, again, "sym", CPU), wanted)


def test_layerwise_sampling_gives_each_layer_its_own_edges_or_is_refused():
    seen = []

    class Watched(pyg.GCNConv):
        def forward(self, x, edge_index, edge_weight):
            if self.training and len(x) == GRAPH.num_nodes:
                seen.append(edge_index)
                assert GRAPH.adjacency[*edge_index.numpy()].tolist() == edge_weight.tolist()
            return super().forward(x, edge_index, edge_weight)

    made = Net(24, 3)
    made.first, made.last = Watched(24, 8), Watched(8, 3)
    for layerwise in (False, True):
        sampler = lab.DropEdge(drop_rate=0.5, layerwise=layerwise)
        trained(lab.PyGModel(made), epochs=1, sampler=sampler)
        assert seen[-2].equal(seen[-1]) != layerwise
    with pytest.raises(NotApplicableError, match="each layer its own edges"):
        trained(lab.PyGModel(ByHand), sampler=sampler)


class Paired(Net):
    def forward(self, x, edge_index):
        return x, x


class Batched(Net):
    def forward(self, x, edge_index, batch): ...


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        ("gin", {}, "Did you mean GIN"),
        ("absent.Net", {}, "Cannot import absent.Net"),
        ("os.system", {}, "subclass of torch.nn.Module"),
        (Shared, {}, "needs a value for nclass, steps: add model.args.nclass="),
        (Net, {"args": {"heads": 2}}, "no argument heads"),
        (Net, {"args": 2}, "model.args.KEY=VALUE"),
        (Net, {"depth": 4}, "depth would have no effect: Net has no argument num_layers"),
        (Net(24, 3), {"dropout": 0.1}, "model.dropout would have no effect"),
        ("GIN", {"args": {"num_layers": 3}}, "Set depth=3"),
        ("GAT", {"args": {"heads": 5}}, "divisible"),
        (Paired, {}, "got a tuple"),
        (Batched, {}, "missing a required argument: 'batch'"),
    ],
)
def test_a_mistake_is_named(network, settings, message):
    with pytest.raises(lab.InputError, match=message):
        trained(lab.PyGModel(network, **settings))


def test_a_subclass_gets_the_sizes_through_its_keywords():
    class Scaled(pyg.GIN):
        def __init__(self, scale=1, **sizes):
            super().__init__(**sizes)

    assert len(trained(lab.PyGModel(Scaled, depth=3), epochs=1).model.network.convs) == 3


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (lab.PyGModel("GAT", depth=4), 4),
        (lab.PyGModel(Net), 2),
        (shared(), 4),
        (lab.PyGModel(Propagated, depth=5), 5),
    ],
)
def test_diagnose_sees_each_message_passing_layer(model, count):
    found = lab.diagnose(GRAPH, trained(model, epochs=1).model)
    assert len(found.layers) == count
    assert found.verdict and all(layer.gradient > 0 for layer in found.layers)


def test_diagnose_measures_a_deep_gcns_layers_as_by_hand():
    model = trained(lab.PyGModel("GCN", depth=32, hidden=16), epochs=2).model
    found, h = lab.diagnose(GRAPH, model), DATA.x
    assert found.verdict == "over-smoothed"
    for layer, conv in zip(found.layers, model.network.convs, strict=True):
        h = conv(h.relu(), DATA.edge_index, DATA.edge_weight)
        assert layer.norm == pytest.approx(h.norm().item(), rel=1e-4)


class Own(lab.Backbone):
    def build(self, features, classes):
        self.net = Net(features, classes)

    def forward(self, x, adjacency):
        return self.net(x, adjacency.edge_index())


def test_diagnose_sees_pyg_layers_in_any_backbone_and_gives_no_verdict_without_them():
    assert len(lab.diagnose(GRAPH, trained(Own(depth=2)).model).layers) == 2
    found = lab.diagnose(GRAPH, trained(lab.PyGModel(ByHand), epochs=30).model)
    assert (found.verdict, found.layers) == (None, ())


@pytest.mark.parametrize("model", [Own(depth=2), lab.PyGModel(ByHand, args={"remembers": True})])
def test_a_cache_that_cannot_be_turned_off_is_refused(model):
    with pytest.raises(NotApplicableError, match="Turn its cache off"):
        trained(model, sampler=lab.DropEdge(drop_rate=0.5))


class Doubled(lab.Method):
    def hidden(self, h, layer):
        return 2 * h


class Counted(lab.Method):
    def loss(self, run):
        return run.loss * 0 + len(run.hidden) + 10 * len(run.again().hidden)


class Downwards(lab.Method):
    def keep(self, edges, generator):
        return edges.column > edges.row


def test_a_method_acts_after_every_layer_but_the_one_that_gives_the_scores():
    model = trained(lab.PyGModel(Net), method=Doubled()).model
    edges, net = (DATA.edge_index, DATA.edge_weight), model.network
    hidden = 2 * net.first(DATA.x, *edges)
    wanted = net.last(hidden.relu(), *edges).log_softmax(1)
    assert_close(class_scores(GRAPH, model, "sym", CPU), wanted)
    assert lab.diagnose(GRAPH, model).layers[0].norm == pytest.approx(hidden.norm().item())
    assert not trained(lab.PyGModel(Net), method=lab.PairNorm()).diverged
    with pytest.raises(NotApplicableError, match="between layers"):
        trained(lab.PyGModel(ByHand), method=Doubled())


def test_a_lazy_layers_bias_is_drawn_and_not_left_as_it_was_in_memory():
    model = shared()
    model.build(5, 3)
    bias = model.network.conv.lin_l.bias
    assert ((bias.abs() > 1e-6) & (bias.abs() <= 8**-0.5)).all()


def test_methods_act_on_the_loss_and_on_the_edges():
    assert trained(shared(3), method=Counted()).history[0].train_loss == 33
    both = trained(lab.PyGModel(Net), method=Downwards(), sampler=Upwards(drop_rate=0.5))
    assert both.history == trained(lab.PyGModel(Net), sampler=lab.DropEdge(drop_rate=1)).history
    with pytest.raises(NotApplicableError, match="DropMessage"):
        trained(lab.PyGModel(Net), method=lab.DropMessage())


@pytest.mark.slow
def test_only_using_a_pyg_model_imports_pyg():
    code = (
        "import sys, dropedge_lab as lab; lab.PyGModel, lab.fit, lab.diagnose; print(*sys.modules)"
    )
    assert b"torch_geometric" not in subprocess.check_output([sys.executable, "-c", code])
