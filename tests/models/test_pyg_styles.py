"""Ways of writing a PyG model, each against a plain PyG training loop."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout
from torch.utils.checkpoint import checkpoint

import dropedge_lab as lab
from dropedge_lab.methods import attach
from tests.graphs import assert_close, small_graph

pyg = pytest.importorskip("torch_geometric.nn")

GRAPH = small_graph(weighted=True)
DATA = lab.to_pyg(GRAPH)
FEATURES, WIDTH, CLASSES = 24, 8, 3


def trained(model, epochs=4, lr=0.01, **options):
    settings = lab.TrainSettings(epochs=epochs, lr=lr)
    return lab.fit(GRAPH, model, settings=settings, device="cpu", **options)


def changed(h, index):
    """Differs from layer to layer, and mixes the nodes."""
    return (index + 1.5) * (h - h.mean(0)) / (h.square().mean() + 1e-3).sqrt()


class Changes(lab.Method):
    def hidden(self, h, layer):
        return changed(h, layer.index)


class Style(nn.Module):
    """`mark` shows where a method should act. Only the plain loop gives it anything to do."""

    edges = (DATA.edge_index,)

    def __init__(self, mark=lambda h, index: h, **options):
        super().__init__()
        vars(self).update(options, mark=mark)
        self.make()

    def make(self):
        self.first, self.last = pyg.SAGEConv(FEATURES, WIDTH), pyg.SAGEConv(WIDTH, CLASSES)

    def hidden(self, x, *edges):
        return dropout(self.mark(self.first(x, *edges), 0).relu(), 0.3, self.training)

    def forward(self, x, edge_index):
        return self.last(self.hidden(x, edge_index), edge_index)


class Checkpointed(Style):
    """The first layer is as it is, and the next two segments have two layers each."""

    def make(self):
        super().make()
        count = 1 if self.shared else 4
        self.middle = nn.ModuleList(pyg.GCNConv(WIDTH, WIDTH) for _ in range(count))

    def segment(self, h, edge_index, start):
        for index in (start, start + 1):
            h = self.middle[0 if self.shared else index - 1](h, edge_index)
            h = dropout(self.mark(h, index).relu(), 0.3, self.training)
        return h

    def forward(self, x, edge_index):
        h = self.hidden(x, edge_index)
        for start in (1, 3):
            h = checkpoint(self.segment, h, edge_index, start, use_reentrant=self.reentrant)
        return checkpoint(self.last, h, edge_index, use_reentrant=self.reentrant)


class Attributes(Style):
    edges = DATA.edge_index, DATA.edge_weight[:, None]

    def make(self):
        self.first, self.last = self.conv(FEATURES, WIDTH), self.conv(WIDTH, CLASSES)

    def forward(self, x, edge_index, edge_attr=None):
        return self.last(self.hidden(x, edge_index, edge_attr), edge_index, edge_attr)


class Vector(Attributes):
    edges = DATA.edge_index, DATA.edge_weight

    def forward(self, x, edge_index, edge_attr):
        return super().forward(x, edge_index, edge_attr.unsqueeze(-1).repeat(1, 2))


class Unattributed(Attributes):
    edges = (DATA.edge_index,)


class WholeData(Attributes):
    edges = None

    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.edge_attr)


class Skip(Style):
    def make(self):
        super().make()
        self.linear, self.norm = nn.Linear(WIDTH, CLASSES), nn.BatchNorm1d(CLASSES)

    def forward(self, x, edge_index):
        h = self.hidden(x, edge_index)
        return self.norm(self.last(h, edge_index) + self.linear(h)).log_softmax(1)


class TwoBranches(Style):
    def make(self):
        super().make()
        self.direct = pyg.GCNConv(FEATURES, CLASSES)

    def forward(self, x, edge_index):
        scores = self.direct(x, edge_index)
        scores += super().forward(x, edge_index)
        return scores


class MeanOfHeads(Style):
    def make(self):
        self.first, self.last = pyg.GATConv(FEATURES, WIDTH), pyg.GATConv(WIDTH, CLASSES, heads=2)

    def forward(self, x, edge_index):
        return super().forward(x, edge_index).view(-1, 2, CLASSES).mean(1)


class NarrowHidden(Style):
    """The hidden layer is as wide as the scores, and a bare matrix follows it."""

    def make(self):
        self.first = pyg.GCNConv(FEATURES, CLASSES)
        self.weight = nn.Parameter(torch.randn(CLASSES, CLASSES))

    def forward(self, x, edge_index):
        return self.hidden(x, edge_index) @ self.weight.T


class Jumping(Style):
    def make(self):
        self.first, self.last = pyg.GCNConv(FEATURES, WIDTH), pyg.GCNConv(WIDTH, WIDTH)
        self.jump, self.head = pyg.JumpingKnowledge("lstm", WIDTH, 2), nn.Linear(WIDTH, CLASSES)

    def forward(self, x, edge_index):
        h = self.hidden(x, edge_index)
        return self.head(self.jump([h, self.mark(self.last(h, edge_index), 1)]))


class Lazy(Style):
    def make(self):
        self.first, self.norm = pyg.SAGEConv(-1, WIDTH), nn.LazyBatchNorm1d()
        self.last = pyg.GCNConv(-1, CLASSES)

    def forward(self, x, edge_index):
        return self.last(self.norm(self.hidden(x, edge_index)), edge_index)


class InPlace(Style):
    def forward(self, x, edge_index):
        return super().forward(dropout(x, 0.5, self.training, inplace=True), edge_index)


def gine(inputs, outputs):
    return pyg.GINEConv(nn.Linear(inputs, outputs), edge_dim=1)


STYLES = {
    "plain": (Style, {}),
    "checkpoint": (Checkpointed, {"reentrant": False, "shared": False}),
    "reentrant checkpoint": (Checkpointed, {"reentrant": True, "shared": False}),
    "checkpoint of a shared layer": (Checkpointed, {"reentrant": False, "shared": True}),
    "reentrant checkpoint of a shared layer": (Checkpointed, {"reentrant": True, "shared": True}),
    "edge_attr as weights": (Attributes, {"conv": pyg.GCNConv}),
    "edge_attr as a column": (Attributes, {"conv": gine}),
    "edge_attr as a vector": (Vector, {"conv": lambda *sizes: pyg.GATConv(*sizes, edge_dim=2)}),
    "edge_attr that no layer takes": (Unattributed, {"conv": pyg.GATv2Conv}),
    "data.edge_attr": (WholeData, {"conv": gine}),
    "conv(x) + lin(x)": (Skip, {}),
    "two last layers": (TwoBranches, {}),
    "mean of heads": (MeanOfHeads, {}),
    "hidden layer as wide as the scores": (NarrowHidden, {}),
    "jumping knowledge": (Jumping, {}),
    "lazy batch norm": (Lazy, {}),
    "dropout in place": (InPlace, {}),
}


def plain_loop(kind, options, epochs=4):
    def scores():
        if network.edges:
            return network(DATA.x.clone(), *network.edges)
        return network(DATA.clone().update({"edge_attr": DATA.edge_weight[:, None]}))

    torch.manual_seed(0)
    network = kind(**options).eval()
    with torch.no_grad():
        scores()  # As PyG advises, to size lazy layers.
    optimizer, losses = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4), []
    for _ in range(epochs):
        network.train()
        loss = cross_entropy(scores()[DATA.train_mask], DATA.y[DATA.train_mask])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        network.eval()
        with torch.no_grad():
            losses += [
                loss.item(),
                cross_entropy(scores()[DATA.val_mask], DATA.y[DATA.val_mask]).item(),
            ]
    return losses


def model_of(style):
    kind, options = STYLES[style]
    return lab.PyGModel(lambda: kind(**options))


pytestmark = pytest.mark.filterwarnings("ignore:None of the inputs have requires_grad")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("method", [None, Changes()], ids=["alone", "with a method"])
@pytest.mark.slow
def test_it_trains_as_in_pyg(style, method):
    kind, options = STYLES[style]
    history = trained(model_of(style), method=method).history
    losses = [loss for epoch in history for loss in (epoch.train_loss, epoch.val_loss)]
    wanted = plain_loop(kind, options | ({"mark": changed} if method else {}))
    assert losses == pytest.approx(wanted, rel=1e-3)


class OwnBackbone(lab.Backbone):
    def __init__(self, *, reentrant, dropout=0):
        super().__init__(depth=4, dropout=dropout)
        self.reentrant = reentrant

    def build(self, features, classes):
        self.first, self.last = lab.GraphConv(features, WIDTH), lab.GraphConv(WIDTH, classes)
        self.middle = lab.GraphConv(WIDTH, WIDTH, relu=True, dropout=self.dropout)

    def forward(self, x, adjacency):
        h = self.first(x, adjacency)
        for layer in self.middle, self.middle, self.last:
            if self.reentrant is None:
                h = layer(h, adjacency)
            else:
                h = checkpoint(layer, h, adjacency, use_reentrant=self.reentrant)
        return h


class Penalty(lab.Method):
    def loss(self, run):
        return run.loss + run.again().hidden[1].square().mean()


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_nothing_in_a_backbone_of_ones_own(reentrant):
    methods = [Changes(), lab.SkipNode(), lab.DropMessage(), lab.Consistency()]
    methods += [lab.DropEdge(drop_rate=0.3)] + ([] if reentrant else [Penalty()])
    found, wanted = (
        [epoch.val_loss for epoch in trained(OwnBackbone(reentrant=each), method=methods).history]
        for each in (reentrant, None)
    )
    assert found == pytest.approx(wanted, rel=1e-4)


def test_a_trained_model_has_the_right_gradients_in_a_loop_of_ones_own():
    model = trained(model_of("reentrant checkpoint"), method=Changes()).model.eval()
    plain = Checkpointed(changed, reentrant=False, shared=False).eval()
    plain.load_state_dict(model.network.state_dict())
    model(DATA.x, lab.Adjacency.of(GRAPH)).sin().sum().backward()
    plain(DATA.x, DATA.edge_index).sin().sum().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        assert_close(ours.grad, theirs.grad)


@pytest.mark.parametrize(
    ("model", "method", "reason"),
    [
        (model_of("checkpoint"), lab.NestedDropEdge(drop_rate=0.5), "repeat a layer with other"),
        (OwnBackbone(reentrant=True), lab.NestedDropEdge(drop_rate=0.5), "repeat a layer"),
        (model_of("reentrant checkpoint"), Penalty(), "use_reentrant=False"),
        (OwnBackbone(reentrant=True, dropout=0.5), lab.SkipNode(), "before its dropout"),
    ],
)
def test_what_checkpointing_would_get_wrong_is_refused_and_spoils_nothing(model, method, reason):
    before = trained(OwnBackbone(reentrant=True)).history
    with pytest.raises(lab.NotApplicableError, match=reason) as _kept_alive:
        trained(model, method=[Changes(), method])
    assert trained(OwnBackbone(reentrant=True)).history == before


def test_layerwise_sampling_renews_the_edge_attributes():
    sampler = lab.NestedDropEdge(drop_rate=0.5)
    assert not trained(model_of("edge_attr as a column"), sampler=sampler).diverged


def test_a_loss_reads_hidden_features_from_before_an_activation_in_place():
    class Net(Style):
        def hidden(self, x, edge_index):
            return self.first(x, edge_index).relu_()

    class Lowest(lab.Method):
        def loss(self, run):
            return 0 * run.loss + run.hidden[0].min()

    assert trained(lab.PyGModel(lambda: Net()), method=Lowest()).history[0].train_loss < 0


def test_a_module_that_is_already_made_gets_new_random_weights_and_keeps_the_others():
    torch.manual_seed(0)
    made = NarrowHidden()
    fixed = {
        "ones": torch.ones(5),
        "identity": torch.eye(3),
        "series": torch.tensor([*(0.1 * 0.9 ** torch.arange(10)), 0.9**10]),
    }
    made.fixed = nn.ParameterDict(fixed)
    made.weight = nn.Parameter(torch.linspace(0, 40, 9).sin().view(3, 3))
    first, same, other = (
        trained(lab.PyGModel(made), epochs=1, lr=0, seed=seed).model.network for seed in (0, 0, 1)
    )
    assert first.weight.equal(same.weight) and not first.weight.equal(other.weight)
    assert first.weight.flatten().sort().values.equal(made.weight.flatten().sort().values)
    assert all(other.fixed[name].equal(value) for name, value in fixed.items())
    assert first.first.lin.weight.ne(other.first.lin.weight).all()


def test_a_module_that_is_already_made_may_be_lazy():
    assert trained(lab.PyGModel(Lazy())).model.network.norm.num_features == WIDTH


def test_a_model_from_release_0_2_computes_what_it_did_then():
    def reloaded(style):
        model = model_of(style)
        model.is_from_0_2 = True
        model.build(FEATURES, CLASSES)
        attach(model, Changes())
        model.prepare(GRAPH)
        return model.eval()(DATA.x, lab.Adjacency.of(GRAPH)), model.network

    found, net = reloaded("conv(x) + lin(x)")
    h = changed(net.first(DATA.x, DATA.edge_index), 0).relu()
    scores = changed(net.last(h, DATA.edge_index), 1) + net.linear(h)
    assert_close(found, net.norm(scores).log_softmax(1))
    found, net = reloaded("edge_attr as weights")
    net.mark = changed
    assert_close(found, net(DATA.x, DATA.edge_index))
