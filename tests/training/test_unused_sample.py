import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.training.unused_sample import ignores_sample
from tests.graphs import CPU, small_graph
from tests.test_contract import MODELS, small_model

GRAPH = small_graph(sparse=True)


class Precomputed(lab.GCNb):
    def prepare(self, graph):
        self.whole = lab.Adjacency.of(graph)

    def forward(self, x, adjacency):
        return super().forward(x, self.whole)


class Remembering(lab.GCNb):
    def forward(self, x, adjacency):
        first = vars(self).setdefault("first", adjacency.draw())
        return super().forward(x, lab.Adjacency.fixed(first))


class Gated(lab.Backbone):
    def build(self, features, classes):
        self.linear, self.gate = lab.Linear(features, classes), torch.nn.Parameter(torch.zeros(()))

    def forward(self, x, adjacency):
        return self.linear(x + self.gate * (adjacency @ x))


class Regularised(lab.MLP):
    def losses(self, x, adjacency, nodes, labels):
        yield (adjacency @ self(x, adjacency)).square().mean()


@pytest.mark.parametrize("name", MODELS)
def test_of_the_shipped_models_only_the_perceptron_ignores_the_sample(name):
    assert bool(ignores_sample(GRAPH, small_model(name), CPU)) == (name == "mlp")


@pytest.mark.parametrize(
    "model",
    [
        Gated(depth=1),
        Regularised(depth=2),
        lab.GCNb(depth=64, hidden=16, dropout=0),
        lab.GCN(depth=128, hidden=16),
    ],
)
def test_a_closed_gate_an_own_loss_or_a_collapse_is_no_cause_for_warning(model):
    assert not ignores_sample(GRAPH, model, CPU)


@pytest.mark.parametrize("model", [Precomputed(depth=2), Remembering(depth=2)])
def test_a_cache_is_refused_only_if_edges_are_dropped(model):
    options = {"settings": lab.TrainSettings(epochs=2), "device": "cpu"}
    lab.fit(GRAPH, model, sampler=lab.DropEdge(drop_rate=0), **options)
    with pytest.raises(lab.NotApplicableError, match=type(model).__name__):
        lab.fit(GRAPH, model, sampler=lab.DropEdge(drop_rate=1), **options)
